package replay

import (
	"testing"

	"github.com/pleasetest/pleasetest/examples"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestEachExpectationCanBeMetAndUnmet(t *testing.T) {
	busy := blankObservation()
	busy.Labels, busy.State, busy.Reaction, busy.Abort, busy.Precheck = []string{"a", "b"}, stateMerged, new("+1"), true, true
	busy.Announce, busy.Text, busy.GPUJobs = []string{"hold", "result"}, "Held by signer", []string{"amd_mi300x"}
	busy.check, busy.mergeMethod, busy.milestone = success, "squash", "v2"
	busy.Triage = map[string]map[string]string{"amd_mi300x": {"fit": "new"}}
	busy.Run = &observedRun{
		Enable: []string{"gpu"}, GPUs: []string{"amd"}, With: []string{"a/b#2", "a/b#1"}, Release: "r", Arch: "x",
		Workflows: []string{"10.0", "4.53"}, BuildOnly: true, Params: map[string]string{"A": "true"},
	}
	quiet, refused, plainRun := blankObservation(), blankObservation(), blankObservation()
	refused.Reaction, plainRun.Run = new("-1"), &observedRun{}

	cases := []struct {
		expect     string
		met, unmet observation
	}{
		{"labels: [b, a]", busy, quiet}, {"labels: []", quiet, busy}, {"has: a", busy, quiet}, {"lacks: [a]", quiet, busy},
		{"state: merged", busy, quiet}, {`state: ""`, quiet, busy},
		{"reaction: +1", busy, quiet}, {"reaction: -1", refused, busy}, {"reaction: null", refused, busy}, {"reaction: none", quiet, refused},
		{"run: null", quiet, busy}, {"run: {}", busy, quiet},
		{"run: {enable: [GPU]}", busy, plainRun}, {"run: {gpus: [amd]}", busy, plainRun}, {`run: {with: ["a/b#2", "a/b#1"]}`, busy, plainRun},
		{"run: {release: r}", busy, plainRun}, {`run: {arch: ""}`, plainRun, busy}, {"run: {workflows: [4.53, 10.0]}", busy, plainRun},
		{"run: {build_only: false}", plainRun, busy}, {"run: {params: {A: true}}", busy, plainRun},
		{"abort: false", quiet, busy}, {"precheck: true", busy, quiet}, {"announce: [result, hold]", busy, quiet}, {"announce: []", quiet, busy},
		{"says: [Held by]", busy, quiet}, {"never_says: [Held by]", quiet, busy}, {"gpu_jobs: []", quiet, busy}, {"triage: {}", quiet, busy},
		{"check: success", busy, quiet}, {"merge_method: squash", busy, quiet}, {"milestone: v2", busy, quiet}, {"milestone: null", quiet, busy},
	}
	configuration := parseConfig(t, examples.Minimal)
	for _, c := range cases {
		s, err := parse("s.yaml", []byte("steps: [open: {}, {comment: {by: a, body: b}, expect: {"+c.expect+"}}]"), Options{Config: configuration})
		must.OK(t, err)
		expect := s.Steps.V[1].Expect
		if got := expect.compare(&c.met); len(got) != 0 {
			t.Errorf("%s should be met: %v", c.expect, got)
		}
		if got := expect.compare(&c.unmet); len(got) != 1 {
			t.Errorf("%s should be unmet once: %v", c.expect, got)
		}
	}
}

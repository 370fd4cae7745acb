package triage

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	hip      = "hipErrorInvalidValue: invalid argument at Layout.cc:88"
	segfault = "Segmentation fault in Buffer::copy"
	exitCode = "exit status 1"
	// pass and named stand in the place of a headline.
	pass  = "pass"
	named = "named"
)

// gpuJob takes pairs of a test and its headline.
func gpuJob(pairs ...string) Result {
	r := Result{Job: queue.Job{ID: 1, JobKey: ci.JobKey{Stage: "test", Flavour: "amd_mi300x"}, Outcome: queue.OutcomePassed}}
	var passed []string
	for i := 0; i < len(pairs); i += 2 {
		test, headline := pairs[i], pairs[i+1]
		if headline == pass {
			passed = append(passed, test)
			continue
		}
		r.Outcome = queue.OutcomeFailed
		r.Results.Failures = append(r.Results.Failures,
			report.Case{Test: test, Status: report.Failed, Finding: report.Finding{Headline: headline, NamedOnly: headline == named}})
	}
	r.Results.Passed, r.Results.Counts = report.NewTestSet(passed...), report.Counts{Passed: len(passed), Failed: len(r.Results.Failures)}
	return r
}

func (r Result) with(change func(*Result)) Result {
	change(&r)
	return r
}

func (r Result) ending(outcome queue.Outcome) Result {
	return r.with(func(r *Result) { r.Outcome = outcome })
}

func brokenJob(headline string) Result {
	return gpuJob().ending(queue.OutcomeFailed).with(func(r *Result) { r.Results.Log.Headline = headline })
}

// evidence makes a build of each past job, each on a commit of its own. The newest comes first.
func evidence(job Result, past ...Result) Evidence {
	e := Evidence{Policy: &config.Repository{}, Compared: true, Jobs: []Result{job}}
	for i, result := range past {
		e.Builds = append(e.Builds, Build{Baseline: Baseline{RunID: int64(i + 1)}, Sources: fmt.Sprint(i), Jobs: []Result{result}})
	}
	return e
}

// history has a build for each letter, oldest first: F fails with hip, S otherwise, P passes, and - lacks the test.
func history(letters string) (past []Result) {
	jobs := map[rune]Result{'F': gpuJob("t", hip), 'S': gpuJob("t", segfault), 'P': gpuJob("t", pass), '-': gpuJob("other", pass)}
	for _, letter := range letters {
		past = append([]Result{jobs[letter]}, past...)
	}
	return past
}

func classes(r Report) string {
	var words []string
	for _, f := range r.Jobs[0].Failures {
		words = append(words, f.Test+":"+string(f.Class)+map[bool]string{true: "?"}[f.CauseNotCompared])
	}
	for _, test := range r.Jobs[0].Fixed {
		words = append(words, test+":fixed")
	}
	return strings.Join(words, " ")
}

func TestClasses(t *testing.T) {
	failing := gpuJob("t", hip)
	withProblem := func(r *Result) { r.Results.Problems = []string{"b.xml is broken"} }
	exit := func(code int) func(*Result) { return func(r *Result) { r.ExitCode = &code } }
	firstError := func(r *Result) { r.Results.Log.Headline = segfault }
	hung := gpuJob().ending(queue.OutcomeTimedOut)
	var many []string
	for i := range report.MaxFailures {
		many = append(many, fmt.Sprint(i), hip)
	}
	cut := gpuJob(many...).with(func(r *Result) { r.Results.Counts.Failed++ })
	for _, c := range []struct {
		name     string
		evidence Evidence
		classes  string
		doubt    Doubt
	}{
		{"same cause", evidence(failing, failing), "t:also-in-ib", NoDoubt},
		{"other cause", evidence(failing, gpuJob("t", segfault)), "t:new", DoubtUnexplained},
		{"same cause in another test", evidence(failing, gpuJob("t", pass, "u", hip)), "t:new", DoubtUnexplained},
		{"test that the build lacks", evidence(failing, gpuJob("u", pass)), "t:new", DoubtUnexplained},
		{"only an older build has it", evidence(failing, history("FP")...), "t:new", DoubtUnexplained},
		{"bare exit code", evidence(gpuJob("t", exitCode), gpuJob("t", exitCode)), "t:new", DoubtUnexplained},
		{"no headline", evidence(gpuJob("t", ""), gpuJob("t", "")), "t:new", DoubtUnexplained},
		{"named only", evidence(gpuJob("t", named), gpuJob("t", named)), "t:also-in-ib?", DoubtNameOnly},
		{"named only there", evidence(failing, gpuJob("t", named)), "t:also-in-ib?", DoubtNameOnly},
		{"named only against an exit code", evidence(gpuJob("t", named), gpuJob("t", exitCode)), "t:new", DoubtUnexplained},
		{"fixed", evidence(gpuJob("t", pass), gpuJob("t", hip, "gone", hip)), "t:fixed", DoubtUnexplained},

		{"no build", evidence(failing), "t:unknown", DoubtUnexplained},
		{"other flavour", evidence(failing, failing.with(func(r *Result) { r.Flavour = "amd_w7900" })), "t:unknown", DoubtUnexplained},
		{"other stage", evidence(failing, failing.with(func(r *Result) { r.Stage = "other" })), "t:unknown", DoubtUnexplained},
		{"newest build had no runner", evidence(failing, gpuJob().ending(queue.OutcomeNoRunner), failing), "t:also-in-ib", NoDoubt},
		{"build never came to the test", evidence(failing, brokenJob(segfault)), "t:unknown", DoubtUnexplained},
		{"build passed it before timing out", evidence(failing, gpuJob("t", pass).ending(queue.OutcomeTimedOut)), "t:new", DoubtUnexplained},

		{"two recoveries", evidence(failing, history("FPFP")...), "t:flaky", DoubtFlaky},
		{"one long outage", evidence(failing, history("PFFFP")...), "t:new", DoubtUnexplained},
		{"one recovery from another cause", evidence(failing, history("SPFP")...), "t:new", DoubtUnexplained},
		{"absence is no recovery", evidence(failing, history("F-FP")...), "t:new", DoubtUnexplained},
		{"tenth build counts", evidence(failing, history("FPFPPPPPPP")...), "t:flaky", DoubtFlaky},
		{"eleventh does not", evidence(failing, history("FPFPPPPPPPP")...), "t:new", DoubtUnexplained},
		{"flaky and failing now", evidence(failing, history("FPFPF")...), "t:also-in-ib", NoDoubt},

		{"job fails as the build's", evidence(brokenJob(segfault), brokenJob(segfault)), ":also-in-ib", DoubtNoTest},
		{"job fails otherwise", evidence(brokenJob(hip), brokenJob(segfault)), ":new", DoubtUnexplained},
		{"job fails without a word", evidence(brokenJob(""), brokenJob("")), ":new", DoubtUnexplained},
		{"job fails like a known test", evidence(brokenJob(hip), failing), ":new", DoubtUnexplained},
		{"timed out", evidence(failing.ending(queue.OutcomeTimedOut), failing), ":new t:also-in-ib", DoubtUnexplained},
		{"broken report", evidence(failing.with(withProblem), failing.with(withProblem)), "t:also-in-ib", DoubtUnexplained},
		{"failures cut", evidence(cut, cut), classes(Classify(evidence(gpuJob(many...), cut))), DoubtUnexplained},
		{"infrastructure error", evidence(failing.ending(queue.OutcomeInfraError), failing), "", DoubtUnexplained},
		{"other exit code", evidence(failing.with(exit(139)), failing.with(exit(1))), "t:also-in-ib", DoubtEnding},
		{"other first error", evidence(failing.with(firstError), failing), "t:also-in-ib", DoubtEnding},
		{"fewer tests ran", evidence(failing, gpuJob("t", hip, "u", pass)), "t:also-in-ib", DoubtEnding},
		{"another test in the place of one", evidence(gpuJob("t", hip, "v", pass), gpuJob("t", hip, "u", pass)), "t:also-in-ib", DoubtEnding},
		{"a test was added", evidence(gpuJob("t", hip, "u", pass, "v", pass), gpuJob("t", hip, "u", pass)), "t:also-in-ib", NoDoubt},
		{"both hang before any test", evidence(hung, hung, gpuJob("t", pass)), ":unknown", DoubtUnexplained},
		{"Jenkins left no report there", evidence(brokenJob(hip), brokenJob("").with(func(r *Result) { r.External = true })), ":unknown", DoubtUnexplained},
		{"same first error", evidence(failing.with(firstError), failing.with(firstError)), "t:also-in-ib", NoDoubt},
	} {
		r := Classify(c.evidence)
		if got := classes(r); got != c.classes || r.Doubt() != c.doubt {
			t.Errorf("%s: got %.80q with doubt %q, want %.80q with %q", c.name, got, r.Doubt(), c.classes, c.doubt)
		}
	}
}

func TestPassAndFailureOnOneCommitIsFlaky(t *testing.T) {
	for letters, want := range map[string]string{"FP": "t:flaky", "SP": "t:new", "PP": "t:new"} {
		e := evidence(gpuJob("t", hip), history(letters)...)
		e.Builds[0].Sources = e.Builds[1].Sources
		if got := classes(Classify(e)); got != want {
			t.Errorf("%s: got %s, want %s", letters, got, want)
		}
	}
}

func TestOtherJobsOfTheRunCount(t *testing.T) {
	for _, c := range []struct {
		outcome  queue.Outcome
		optional bool
		want     Doubt
	}{
		{queue.OutcomePassed, false, NoDoubt},
		{queue.OutcomeSkipped, false, DoubtBlocked},
		{queue.OutcomeNoRunner, false, DoubtUnexplained},
		{queue.OutcomeInfraError, false, DoubtUnexplained},
		{queue.OutcomeConflict, false, DoubtUnexplained},
		{queue.OutcomeCancelled, false, DoubtUnexplained},
		{queue.OutcomeFailed, false, DoubtUnexplained},
		{queue.OutcomeFailed, true, NoDoubt},
	} {
		e := evidence(gpuJob("t", hip), gpuJob("t", hip))
		e.Jobs = append(e.Jobs, Result{Job: queue.Job{ID: 2, JobKey: ci.JobKey{Stage: "later"}, Outcome: c.outcome, Optional: c.optional}})
		if got := new(Classify(e)).Doubt(); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestWithoutBuildsFailuresHaveNoClass(t *testing.T) {
	e := evidence(gpuJob("t", hip))
	e.Compared = false
	if r := Classify(e); classes(r) != "t:" || r.Doubt() != DoubtUnexplained {
		t.Errorf("got %q with doubt %q", classes(r), r.Doubt())
	}
}

func TestOnlyLinesOfTheLogAreKept(t *testing.T) {
	for fromLog, want := range map[bool]int{true: 7, false: 0} {
		job := gpuJob("t", hip).with(func(r *Result) { r.Results.FromLog, r.Results.Failures[0].Line = fromLog, 7 })
		if got := Classify(evidence(job)).Jobs[0].Failures[0].Line; got != want {
			t.Errorf("from the log %t: got line %d", fromLog, got)
		}
	}
}

func TestDifferencesLeaveOutCardIDs(t *testing.T) {
	on := func(environment map[string]string) Result {
		return gpuJob().with(func(r *Result) { r.Environment = environment })
	}
	here := on(map[string]string{"rocm": "6.4", "kernel": "5.14", "card GPU-1": "amd_mi300x", "iommu": "on"})
	there := on(map[string]string{"rocm": "6.3", "kernel": "5.14", "card GPU-2": "amd_mi300x"})
	want := []Difference{{"iommu", "on", ""}, {"rocm", "6.4", "6.3"}}
	if got := Classify(evidence(here, there)).Jobs[0].Differences; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestNumbers(t *testing.T) {
	cfg, err := config.Parse("pleasetest.yaml", []byte(`
repositories: [acme/widgets]
categories: {core: {signers: [signer], paths: [src/]}}
pipelines: {default: {stages: {test: make}}}
comparisons:
  - {numbers: "memory *", increase: 10%, fail: true}
  - {numbers: time, increase: 5}
`))
	must.OK(t, err)
	leaving := func(numbers map[string]float64) Result {
		return gpuJob("t", hip).with(func(r *Result) { r.Results.Numbers = numbers })
	}
	e := evidence(
		leaving(map[string]float64{"memory a": 110, "memory b": 111, "memory new": 1e9, "time": 16, "lines": 900}),
		leaving(map[string]float64{"memory a": 100, "memory b": 100, "memory gone": 1, "time": 10, "lines": 1, "unasked": 1}))
	e.Policy = cfg.Repository("acme/widgets")
	want := []Number{
		{Name: "lines", Value: new(900.0), Baseline: new(1.0)},
		{Name: "memory a", Value: new(110.0), Baseline: new(100.0), Limited: true},
		{Name: "memory b", Value: new(111.0), Baseline: new(100.0), Limited: true, Over: true, Rejects: true},
		{Name: "memory gone", Baseline: new(1.0), Limited: true},
		{Name: "memory new", Value: new(1e9), Limited: true},
		{Name: "time", Value: new(16.0), Baseline: new(10.0), Limited: true, Over: true},
	}
	r := Classify(e)
	if !reflect.DeepEqual(r.Jobs[0].Numbers, want) || r.Doubt() != DoubtUnexplained {
		t.Errorf("got %+v with doubt %q", r.Jobs[0].Numbers, r.Doubt())
	}

	e.Builds[0].Confidential = true
	for _, n := range Classify(e).Jobs[0].Numbers {
		if n.Baseline != nil || n.Value == nil {
			t.Errorf("%s tells of a private build", n.Name)
		}
	}
}

func TestAnOlderBaselineIsNotAcceptedAutomatically(t *testing.T) {
	for commit, want := range map[string]Doubt{"same": NoDoubt, "newer": "older"} {
		e := evidence(gpuJob("t", hip), gpuJob().ending(queue.OutcomeNoRunner), gpuJob("t", hip))
		e.Builds[0].Commit, e.Builds[1].Commit = commit, "same"
		if r := Classify(e); classes(r) != "t:also-in-ib" || r.Doubt() != want {
			t.Errorf("%s: got %q with doubt %q", commit, classes(r), r.Doubt())
		}
	}
}

func TestMissingNumbersExcuseNothing(t *testing.T) {
	cfg, err := config.Parse("pleasetest.yaml", []byte(`
repositories: [acme/widgets]
categories: {core: {signers: [signer], paths: [src/]}}
pipelines: {default: {stages: {test: make}}}
comparisons: [{numbers: memory, increase: 10%, fail: true}]
`))
	must.OK(t, err)
	using := func(r Result, memory float64) Result {
		return r.with(func(r *Result) { r.Results.Numbers = map[string]float64{"memory": memory} })
	}
	good, known := gpuJob("t", pass), gpuJob("t", hip)
	for name, c := range map[string]struct {
		evidence Evidence
		rejected bool
		doubt    Doubt
	}{
		"the baseline broke before it measured": {evidence(using(good, 200), brokenJob(hip), using(good, 100)), true, DoubtUnexplained},
		"the baseline no longer measures":       {evidence(using(good, 200), good, using(good, 100)), false, DoubtUnexplained},
		"the job stopped before it measured":    {evidence(known, using(known, 100)), false, "number"},
		"the job passed without measuring":      {evidence(good, using(good, 100)), true, DoubtUnexplained},
		"neither measures":                      {evidence(good, good, using(good, 100)), false, DoubtUnexplained},
		"both measured":                         {evidence(using(known, 100), using(known, 100), using(good, 1)), false, NoDoubt},
	} {
		c.evidence.Policy = cfg.Repository("acme/widgets")
		if r := Classify(c.evidence); r.Jobs[0].Rejected() != c.rejected || r.Doubt() != c.doubt {
			t.Errorf("%s: got %+v with doubt %q", name, r.Jobs[0].Numbers, r.Doubt())
		}
	}
}

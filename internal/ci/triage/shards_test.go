package triage

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func asShards(shards ...Result) []Result {
	for i := range shards {
		shards[i].ID, shards[i].Shard, shards[i].Shards = int64(i+1), i, len(shards)
	}
	return shards
}

func shardedEvidence(here []Result, past ...[]Result) Evidence {
	var merged []Result
	for _, shards := range past {
		merged = append(merged, Merge(shards))
	}
	e := evidence(Result{}, merged...)
	e.Jobs = here
	return e
}

func allClasses(r Report) (words []string) {
	for _, job := range r.Jobs {
		for _, f := range job.Failures {
			words = append(words, f.Test+":"+string(f.Class))
		}
		for _, test := range job.Fixed {
			words = append(words, test+":fixed")
		}
	}
	slices.Sort(words)
	return append(words, "concern:"+string(r.Concern()))
}

func TestTriageDoesNotCareWhichShardRanATest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// tests gives a run as one job, and the same dealt out to some shards.
	tests := func() (Result, []Result) {
		var all []string
		dealt := make([][]string, 1+random.IntN(4))
		for i := range 4 {
			if result := []string{pass, pass, pass, hip, hip, segfault, ""}[random.IntN(7)]; result != "" {
				shard := random.IntN(len(dealt))
				all, dealt[shard] = append(all, fmt.Sprint(i), result), append(dealt[shard], fmt.Sprint(i), result)
			}
		}
		var shards []Result
		for _, pairs := range dealt {
			shards = append(shards, gpuJob(pairs...))
		}
		return gpuJob(all...), asShards(shards...)
	}
	concerns := map[Concern]bool{}
	for range 2000 {
		job, shards := tests()
		var past []Result
		var pastShards [][]Result
		for range random.IntN(6) {
			whole, parts := tests()
			past, pastShards = append(past, whole), append(pastShards, parts)
		}
		want := Classify(evidence(job, past...))
		must.Equal(t, allClasses(Classify(shardedEvidence(shards, pastShards...))), allClasses(want))
		concerns[want.Concern()] = true
	}
	must.Equal(t, concerns, map[Concern]bool{NoConcern: true, ConcernUnexplained: true, ConcernFlaky: true, ConcernEnding: true})
}

func TestShardsThatDidNotEndWell(t *testing.T) {
	known := func() []Result { return asShards(gpuJob("t", hip), gpuJob("u", pass)) }
	for name, test := range map[string]struct {
		here, there []Result
		want        []string
	}{
		"a lost shard":        {asShards(gpuJob("t", hip), gpuJob().ending(ci.OutcomeInfraError)), known(), []string{"t:also-in-ib", "concern:unexplained"}},
		"a crashed shard":     {asShards(gpuJob("t", hip), brokenJob(segfault)), known(), []string{":new", "t:also-in-ib", "concern:unexplained"}},
		"a shard ran nothing": {asShards(gpuJob("t", hip), gpuJob()), known(), []string{"t:also-in-ib", "concern:ending"}},
		"the baseline's crashed before the test": {
			asShards(gpuJob("u", hip), gpuJob("t", pass)), asShards(gpuJob("t", pass), brokenJob(segfault)), []string{"u:unknown", "concern:unexplained"},
		},
		"the same crash in another shard": {
			asShards(brokenJob(segfault), gpuJob("t", hip)), asShards(brokenJob(hip), gpuJob("t", hip), brokenJob(segfault)),
			[]string{":also-in-ib", "t:also-in-ib", "concern:no-test"},
		},
		"an entry that fails in one shard is not fixed by another": {
			asShards(gpuJob("e", pass), gpuJob("e", hip)), asShards(gpuJob("e", hip), gpuJob("e", pass), gpuJob("e", pass)), []string{"e:also-in-ib", "concern:"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			must.Equal(t, allClasses(Classify(shardedEvidence(test.here, test.there))), test.want)
		})
	}
}

func TestANumberIsComparedWhicheverShardGaveIt(t *testing.T) {
	giving := func(numbers map[string]float64) Result {
		return gpuJob().with(func(r *Result) { r.Results.Numbers = numbers })
	}
	e := shardedEvidence(
		asShards(giving(map[string]float64{"each": 1}), giving(map[string]float64{"each": 5, "sort": 30})),
		asShards(giving(map[string]float64{"each": 3, "sort": 10}), giving(nil)))
	cfg := must.Get(config.Parse("", []byte("repositories: [a/b]\npipelines: {p: {stages: {s: make}}}\ncategories: {c: [signer]}\ncomparisons: [{numbers: ['*'], increase: 10%, fail: true}]")))
	e.Policy = cfg.Repositories[0]
	r := Classify(e)
	var got []string
	for _, n := range slices.Concat(r.Jobs[0].Numbers, r.Jobs[1].Numbers) {
		got = append(got, fmt.Sprintf("%s %v %v %v", n.Name, *n.Value, *n.Baseline, n.Rejects))
	}
	must.Equal(t, got, []string{"each 3 3 false", "sort 30 10 true"})
	must.Equal(t, r.Apply(ci.Verdict{Outcome: ci.OutcomePassed}).Rejected, []int64{1, 2})
}

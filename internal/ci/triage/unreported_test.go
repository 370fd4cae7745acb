package triage

import "testing"

func TestAKnownFailureDoesNotHideOneThatOnlyTheLogHas(t *testing.T) {
	logged := func(r Result, pairs ...string) Result {
		return r.with(func(r *Result) { r.Results.Unreported = gpuJob(pairs...).Results.Failures })
	}
	known, passing := logged(gpuJob("t", hip), "outer", hip), gpuJob("t", pass)
	for name, c := range map[string]struct {
		e      Evidence
		listed int
		want   Concern
	}{
		"another test":         {evidence(logged(known, "outer", hip, "other", named), known), 2, ConcernUnexplained},
		"another cause":        {evidence(logged(known, "outer", segfault), known), 2, ConcernUnexplained},
		"only in an older IB":  {evidence(known, gpuJob("t", hip), known), 2, ConcernUnexplained},
		"as in the IB":         {evidence(known, known), 1, NoConcern},
		"as when it was flaky": {evidence(known, passing, known, passing, known), 1, ConcernFlaky},
		"beside a new failure": {evidence(known, passing), 1, ConcernUnexplained},
	} {
		if r := Classify(c.e); r.Concern() != c.want || len(r.Jobs[0].Failures) != c.listed {
			t.Errorf("%s: %q, with %+v", name, r.Concern(), r.Jobs[0].Failures)
		}
	}
}

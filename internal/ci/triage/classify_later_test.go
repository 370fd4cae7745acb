package triage

import "testing"

func TestOnlyAFailureThatTheBranchHadIsFixedLater(t *testing.T) {
	for _, c := range []struct {
		past, later string
		want        int
	}{
		{"F", "P", 1}, {"F", "FP", 1}, {"P", "FP", 1}, {"", "FP", 1},
		{"F", "", 0}, {"F", "PF", 0}, {"P", "P", 0}, {"S", "P", 0}, {"P", "SP", 0},
		{"F", "-", 1},   // the test was removed
		{"FPF", "P", 0}, // flaky
	} {
		e := evidence(gpuJob("t", hip), append(history(c.later), history(c.past)...)...)
		e.Later, e.Builds = e.Builds[:len(c.later)], e.Builds[len(c.later):]
		if got := new(Classify(e)).FixedLater(); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestATestThatALaterBuildNeverReachedIsNotFixed(t *testing.T) {
	for _, later := range []Result{brokenJob(segfault), gpuJob("other", segfault)} {
		e := evidence(gpuJob("t", hip), later, gpuJob("t", hip))
		e.Later, e.Builds = e.Builds[:1], e.Builds[1:]
		if got := new(Classify(e)).FixedLater(); got != 0 {
			t.Errorf("got %d", got)
		}
	}
}

func TestABrokenJobIsFixedLaterOnceItRunsItsTests(t *testing.T) {
	for want, later := range []Result{brokenJob(segfault), gpuJob("t", hip)} {
		e := evidence(brokenJob(hip), later, brokenJob(hip))
		e.Later, e.Builds = e.Builds[:1], e.Builds[1:]
		if got := new(Classify(e)).FixedLater(); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestARunThatNeverFinishedIsNotExplained(t *testing.T) {
	e := evidence(gpuJob("t", hip), gpuJob("t", hip))
	e.Unfinished = true
	if got := new(Classify(e)).Concern(); got != ConcernUnexplained {
		t.Errorf("got %q", got)
	}
}

package triage

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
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

// finding has a cause for each line.
func finding(text string) report.Finding {
	f := report.Finding{NamedOnly: text == named}
	f.Headline, _, _ = strings.Cut(text, "\n")
	for line := range strings.Lines(text) {
		if !f.NamedOnly {
			f.Causes = append(f.Causes, report.Cause{Text: strings.TrimSpace(line)})
		}
	}
	return f
}

// released is a result as the released version stores it.
func released(r *Result) {
	r.Results.Failures, r.Results.Log.Causes = slices.Clone(r.Results.Failures), nil
	for i := range r.Results.Failures {
		r.Results.Failures[i].Causes = nil
	}
}

// inEntry puts all failures but the first within that one.
func inEntry(r *Result) {
	for i := 1; i < len(r.Results.Failures); i++ {
		r.Results.Failures[i].Within = r.Results.Failures[0].Test
	}
}

// gpuJob takes pairs of a test and its failure.
func gpuJob(pairs ...string) Result {
	r := Result{Job: ci.Job{ID: 1, JobKey: ci.JobKey{Stage: "test", Flavour: "amd_mi300x"}, Outcome: ci.OutcomePassed}}
	var passed []string
	for i := 0; i < len(pairs); i += 2 {
		test, headline := pairs[i], pairs[i+1]
		if headline == pass {
			passed = append(passed, test)
			continue
		}
		r.Outcome = ci.OutcomeFailed
		r.Results.Failures = append(r.Results.Failures,
			report.Case{Test: test, Status: report.Failed, Finding: finding(headline)})
	}
	r.Results.Passed, r.Results.Counts = report.NewTestSet(passed...), report.Counts{Passed: len(passed), Failed: len(r.Results.Failures)}
	return r
}

func (r Result) with(change func(*Result)) Result {
	change(&r)
	return r
}

func (r Result) ending(outcome ci.Outcome) Result {
	return r.with(func(r *Result) { r.Outcome = outcome })
}

func brokenJob(headline string) Result {
	return gpuJob().ending(ci.OutcomeFailed).with(func(r *Result) { r.Results.Log = finding(headline) })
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
	firstError := func(r *Result) { r.Results.Log = finding(segfault) }
	hung := gpuJob().ending(ci.OutcomeTimedOut)
	const both = hip + "\n" + segfault
	oneCase := func() Result { return gpuJob("e", hip, "a", hip).with(inEntry) }
	twoCases := gpuJob("e", both, "a", hip, "b", segfault).with(inEntry)
	retried := func(text string) Result {
		return gpuJob("t", pass).with(func(r *Result) { r.Results.Retried = []report.Case{{Test: "t", Finding: finding(text)}} })
	}
	var many []string
	for i := range report.MaxFailures {
		many = append(many, fmt.Sprint(i), hip)
	}
	cut := gpuJob(many...).with(func(r *Result) { r.Results.Counts.Failed++ })
	for _, c := range []struct {
		name     string
		evidence Evidence
		classes  string
		concern  Concern
	}{
		{"same cause", evidence(failing, failing), "t:also-in-ib", NoConcern},
		{"other cause", evidence(failing, gpuJob("t", segfault)), "t:new", ConcernUnexplained},
		{"same cause in another test", evidence(failing, gpuJob("t", pass, "u", hip)), "t:new", ConcernUnexplained},
		{"test that the build lacks", evidence(failing, gpuJob("u", pass)), "t:new", ConcernUnexplained},
		{"only an older build has it", evidence(failing, history("FP")...), "t:new", ConcernUnexplained},
		{"bare exit code", evidence(gpuJob("t", exitCode), gpuJob("t", exitCode)), "t:new", ConcernUnexplained},
		{"no headline", evidence(gpuJob("t", ""), gpuJob("t", "")), "t:new", ConcernUnexplained},
		{"named only", evidence(gpuJob("t", named), gpuJob("t", named)), "t:also-in-ib?", ConcernNameOnly},
		{"named only there", evidence(failing, gpuJob("t", named)), "t:also-in-ib?", ConcernNameOnly},
		{"named only against an exit code", evidence(gpuJob("t", named), gpuJob("t", exitCode)), "t:new", ConcernUnexplained},
		{"fixed", evidence(gpuJob("t", pass), gpuJob("t", hip, "gone", hip)), "t:fixed", ConcernUnexplained},

		{"a further cause", evidence(gpuJob("t", both), failing), "t:new", ConcernUnexplained},
		{"fewer causes", evidence(gpuJob("t", segfault), gpuJob("t", both)), "t:also-in-ib", NoConcern},
		{"a further error outside the tests", evidence(brokenJob(both), brokenJob(hip)), ":new", ConcernUnexplained},
		{"a further error beside the tests", evidence(failing.with(func(r *Result) { r.Results.Log = finding(both) }), failing), "t:also-in-ib", ConcernEnding},
		{"a second case of an entry", evidence(twoCases, oneCase()), "e:new a:also-in-ib b:new", ConcernUnexplained},
		{"a case of an entry that passes", evidence(gpuJob("e", pass), oneCase()), "e:fixed a:fixed", ConcernUnexplained},
		{"a flaky case of an entry", evidence(oneCase(), gpuJob("e", pass), oneCase(), gpuJob("e", pass), oneCase()), "e:flaky a:flaky", ConcernFlaky},

		{"released build with the whole cause", evidence(failing, failing.with(released)), "t:also-in-ib", NoConcern},
		{"released build with the first cause", evidence(gpuJob("t", both), gpuJob("t", both).with(released)), "t:also-in-ib?", ConcernNameOnly},
		{"released build with another cause", evidence(failing, gpuJob("t", segfault).with(released)), "t:new", ConcernUnexplained},
		{"released build without the cases", evidence(twoCases, gpuJob("e", hip).with(released)), "e:also-in-ib? a:also-in-ib? b:also-in-ib?", ConcernNameOnly},
		{"released build without the tests", evidence(gpuJob("t", hip, "u", segfault), brokenJob(hip).with(released)), "t:also-in-ib? u:unknown", ConcernUnexplained},
		{"released runner", evidence(failing.with(released), failing), "t:also-in-ib?", ConcernNameOnly},

		{"no build", evidence(failing), "t:unknown", ConcernUnexplained},
		{"other flavour", evidence(failing, failing.with(func(r *Result) { r.Flavour = "amd_w7900" })), "t:unknown", ConcernUnexplained},
		{"other stage", evidence(failing, failing.with(func(r *Result) { r.Stage = "other" })), "t:unknown", ConcernUnexplained},
		{"newest build had no runner", evidence(failing, gpuJob().ending(ci.OutcomeNoRunner), failing), "t:also-in-ib", NoConcern},
		{"build never came to the test", evidence(failing, brokenJob(segfault)), "t:unknown", ConcernUnexplained},
		{"build passed it before timing out", evidence(failing, gpuJob("t", pass).ending(ci.OutcomeTimedOut)), "t:new", ConcernUnexplained},

		{"two recoveries", evidence(failing, history("FPFP")...), "t:flaky", ConcernFlaky},
		{"passed there on a retry", evidence(failing, retried(hip)), "t:flaky", ConcernFlaky},
		{"retried there for another cause", evidence(failing, retried(segfault)), "t:new", ConcernUnexplained},
		{"retried there for an unknown cause", evidence(failing, retried("")), "t:new", ConcernUnexplained},
		{"one long outage", evidence(failing, history("PFFFP")...), "t:new", ConcernUnexplained},
		{"one recovery from another cause", evidence(failing, history("SPFP")...), "t:new", ConcernUnexplained},
		{"absence is no recovery", evidence(failing, history("F-FP")...), "t:new", ConcernUnexplained},
		{"tenth build counts", evidence(failing, history("FPFPPPPPPP")...), "t:flaky", ConcernFlaky},
		{"eleventh does not", evidence(failing, history("FPFPPPPPPPP")...), "t:new", ConcernUnexplained},
		{"flaky and failing now", evidence(failing, history("FPFPF")...), "t:also-in-ib", NoConcern},

		{"job fails as the build's", evidence(brokenJob(segfault), brokenJob(segfault)), ":also-in-ib", ConcernNoTest},
		{"job fails otherwise", evidence(brokenJob(hip), brokenJob(segfault)), ":new", ConcernUnexplained},
		{"job fails without a word", evidence(brokenJob(""), brokenJob("")), ":new", ConcernUnexplained},
		{"job fails like a known test", evidence(brokenJob(hip), failing), ":new", ConcernUnexplained},
		{"timed out", evidence(failing.ending(ci.OutcomeTimedOut), failing), ":new t:also-in-ib", ConcernUnexplained},
		{"broken report", evidence(failing.with(withProblem), failing.with(withProblem)), "t:also-in-ib", ConcernUnexplained},
		{"failures cut", evidence(cut, cut), classes(Classify(evidence(gpuJob(many...), cut))), ConcernUnexplained},
		{"infrastructure error", evidence(failing.ending(ci.OutcomeInfraError), failing), "", ConcernUnexplained},
		{"other exit code", evidence(failing.with(exit(139)), failing.with(exit(1))), "t:also-in-ib", ConcernEnding},
		{"other first error", evidence(failing.with(firstError), failing), "t:also-in-ib", ConcernEnding},
		{"fewer tests ran", evidence(failing, gpuJob("t", hip, "u", pass)), "t:also-in-ib", ConcernEnding},
		{"another test in the place of one", evidence(gpuJob("t", hip, "v", pass), gpuJob("t", hip, "u", pass)), "t:also-in-ib", ConcernEnding},
		{"a test was added", evidence(gpuJob("t", hip, "u", pass, "v", pass), gpuJob("t", hip, "u", pass)), "t:also-in-ib", NoConcern},
		{"both hang before any test", evidence(hung, hung, gpuJob("t", pass)), ":unknown", ConcernUnexplained},
		{"Jenkins left no report there", evidence(brokenJob(hip), brokenJob("").with(func(r *Result) { r.External = true })), ":unknown", ConcernUnexplained},
		{"same first error", evidence(failing.with(firstError), failing.with(firstError)), "t:also-in-ib", NoConcern},
	} {
		r := Classify(c.evidence)
		if got := classes(r); got != c.classes || r.Concern() != c.concern {
			t.Errorf("%s: got %.80q with concern %q, want %.80q with %q", c.name, got, r.Concern(), c.classes, c.concern)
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
		outcome  ci.Outcome
		optional bool
		want     Concern
	}{
		{ci.OutcomePassed, false, NoConcern},
		{ci.OutcomeSkipped, false, ConcernBlocked},
		{ci.OutcomeNoRunner, false, ConcernUnexplained},
		{ci.OutcomeInfraError, false, ConcernUnexplained},
		{ci.OutcomeConflict, false, ConcernUnexplained},
		{ci.OutcomeCancelled, false, ConcernUnexplained},
		{ci.OutcomeFailed, false, ConcernUnexplained},
		{ci.OutcomeFailed, true, NoConcern},
	} {
		e := evidence(gpuJob("t", hip), gpuJob("t", hip))
		e.Jobs = append(e.Jobs, Result{Job: ci.Job{ID: 2, JobKey: ci.JobKey{Stage: "later"}, Outcome: c.outcome, Optional: c.optional}})
		if got := new(Classify(e)).Concern(); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestWithoutBuildsFailuresHaveNoClass(t *testing.T) {
	e := evidence(gpuJob("t", hip))
	e.Compared = false
	if r := Classify(e); classes(r) != "t:" || r.Concern() != ConcernUnexplained {
		t.Errorf("got %q with concern %q", classes(r), r.Concern())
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
	must.Equal(t, Classify(evidence(here, there)).Jobs[0].Differences, want)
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
	if !reflect.DeepEqual(r.Jobs[0].Numbers, want) || r.Concern() != ConcernUnexplained {
		t.Errorf("got %+v with concern %q", r.Jobs[0].Numbers, r.Concern())
	}

	e.Builds[0].Confidential = true
	for _, n := range Classify(e).Jobs[0].Numbers {
		if n.Baseline != nil || n.Value == nil {
			t.Errorf("%s tells of a private build", n.Name)
		}
	}
}

func TestAnOlderBaselineIsNotAcceptedAutomatically(t *testing.T) {
	for commit, want := range map[string]Concern{"same": NoConcern, "newer": "older"} {
		e := evidence(gpuJob("t", hip), gpuJob().ending(ci.OutcomeNoRunner), gpuJob("t", hip))
		e.Builds[0].Commit, e.Builds[1].Commit = commit, "same"
		if r := Classify(e); classes(r) != "t:also-in-ib" || r.Concern() != want {
			t.Errorf("%s: got %q with concern %q", commit, classes(r), r.Concern())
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
		concern  Concern
	}{
		"the baseline broke before it measured": {evidence(using(good, 200), brokenJob(hip), using(good, 100)), true, ConcernUnexplained},
		"the baseline no longer measures":       {evidence(using(good, 200), good, using(good, 100)), false, ConcernUnexplained},
		"the job stopped before it measured":    {evidence(known, using(known, 100)), false, "number"},
		"the job passed without measuring":      {evidence(good, using(good, 100)), true, ConcernUnexplained},
		"neither measures":                      {evidence(good, good, using(good, 100)), false, ConcernUnexplained},
		"both measured":                         {evidence(using(known, 100), using(known, 100), using(good, 1)), false, NoConcern},
	} {
		c.evidence.Policy = cfg.Repository("acme/widgets")
		if r := Classify(c.evidence); r.Jobs[0].Rejected() != c.rejected || r.Concern() != c.concern {
			t.Errorf("%s: got %+v with concern %q", name, r.Jobs[0].Numbers, r.Concern())
		}
	}
}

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
	must.Equal(t, new(Classify(e)).Concern(), ConcernUnexplained)
}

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

func TestAnotherCauseIsShownBesideTheBaselinesUnlessThatIsPrivate(t *testing.T) {
	e := evidence(gpuJob("t", hip), gpuJob("t", segfault))
	must.Equal(t, Classify(e).Jobs[0].Failures[0].Contrast, []report.ContrastRow{{Here: hip, Baseline: segfault, Differs: true}})
	e.Builds[0].Confidential = true
	must.Equal(t, Classify(e).Jobs[0].Failures[0].Contrast, nil)
}

func TestFixesAreNotedByAllCausesThoughTheTriageKeepsNone(t *testing.T) {
	job := gpuJob("t", hip+"\n"+segfault)
	for there, want := range map[string]bool{hip: false, hip + "\n" + segfault: true} {
		stored := Classify(evidence(job, gpuJob("t", pass))).Jobs[0]
		stored.NoteFixes(job, evidence(job, gpuJob("t", pass), gpuJob("t", there)).Builds, nil)
		if f := stored.Failures[0]; f.FixedLater != want || f.Causes != nil {
			t.Errorf("%q: got %+v", there, f)
		}
	}
}

package harness

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// Fleet is runners that do jobs by a rule. "cpu" takes those without a card, and each other has one card of Flavour.
type Fleet struct {
	w       *World
	Runners []string
	// Do says how a job goes.
	Do func(FleetJob) Outcome
	// Takes is how long each job with a card lasts.
	Takes time.Duration
	// Environment is what each runner reports of its machine.
	Environment map[string]string
	// Done are the jobs so far.
	Done []FleetJob
}

// Flavour is that of a Fleet's cards.
const Flavour = "nvidia_h100"

// FleetJob is an assignment, with the runner that got it.
type FleetJob struct {
	*protocol.Assignment
	Runner string
}

// WithPR tells whether it merges a pull request.
func (j FleetJob) WithPR() bool { return j.Env["PLEASETEST_PULL_REQUEST"] != "" }

// Tests are those that it is told to run.
func (j FleetJob) Tests() []string { return strings.Fields(j.Env["PLEASETEST_TESTS"]) }

// String is such as "test pr a", for a stage with a pull request on the runner a.
func (j FleetJob) String() string {
	if j.WithPR() {
		return j.Stage + " pr " + j.Runner
	}
	return j.Stage + " base " + j.Runner
}

// Outcome is what a job's script does. The zero value passes without any test.
type Outcome struct {
	// Tests has the error of each that fails, and "" for each that passes.
	Tests map[string]string
	// Error fails the job outside any test, and Exit replaces the exit code of a failure.
	Error string
	Exit  int
	// NamesOnlyFailures counts the tests that pass without naming them, and Unreported are failures that only the log has.
	NamesOnlyFailures bool
	Unreported        []report.Case
}

// NewFleet connects the runner "cpu", and one with a card for each name.
func (w *World) NewFleet(do func(FleetJob) Outcome, withCards ...string) *Fleet {
	return &Fleet{w: w, Runners: append([]string{"cpu"}, withCards...), Do: do}
}

// Take returns the job that a runner gets, which has no Assignment if there is none.
func (f *Fleet) Take(runner string) FleetJob {
	claim := protocol.Claim{Runner: runner, Session: runner, Key: fmt.Sprint(f.w.Serial.Add(1)), CPUSlotFree: strings.HasPrefix(runner, "cpu"), ChecksLog: true}
	if claim.Environment = f.Environment; !claim.CPUSlotFree {
		claim.Cards = []protocol.Card{{ID: "0", Flavour: Flavour}}
	}
	return FleetJob{must.Get(f.w.Runner.Claim(f.w.Context(), claim)), runner}
}

// Round gives each runner one turn and then runs the bot until it is idle. It tells whether any job was done.
func (f *Fleet) Round() (worked bool) {
	f.w.Helper()
	var jobs []FleetJob
	for _, runner := range f.Runners {
		if job := f.Take(runner); job.Assignment != nil {
			jobs = append(jobs, job)
		}
	}
	if slices.ContainsFunc(jobs, func(job FleetJob) bool { return len(job.Cards) > 0 }) {
		f.w.Advance(f.Takes)
	}
	for _, job := range jobs {
		f.End(job)
	}
	f.w.RunUntilIdle()
	return len(jobs) > 0
}

// Run does every job that waits, and all that follow from them.
func (f *Fleet) Run() {
	f.w.Helper()
	for f.w.RunUntilIdle(); f.Round(); {
		if len(f.Done) > 1000 {
			f.w.Fatal("the jobs do not end")
		}
	}
}

// End does a job that was taken.
func (f *Fleet) End(job FleetJob) {
	f.w.Helper()
	f.Done = append(f.Done, job)
	if len(job.Artifacts) > 0 {
		f.w.OK(f.w.Runner.UploadArtifacts(f.w.Context(), job.Lease, strings.NewReader(job.String())))
	}
	outcome := f.Do(job)
	results, result := outcome.results(), protocol.Result{Outcome: protocol.OutcomePassed, ExitCode: new(0)}
	if outcome.Error != "" || len(results.Failures) > 0 {
		result = protocol.Result{Outcome: protocol.OutcomeFailed, ExitCode: new(max(outcome.Exit, 1))}
	}
	f.w.OK(f.w.Runner.SendResults(f.w.Context(), job.Lease, results))
	f.w.OK(f.w.Runner.Finish(f.w.Context(), job.Lease, result))
}

func (o Outcome) results() (results report.Results) {
	finding := func(text string) report.Finding {
		return report.Finding{Headline: text, Excerpt: text, Causes: []report.Cause{{Text: text}}}
	}
	var passed []string
	for _, test := range slices.Sorted(maps.Keys(o.Tests)) {
		if text := o.Tests[test]; text == "" {
			passed = append(passed, test)
		} else {
			results.Failures = append(results.Failures, report.Case{Test: test, Status: report.Failed, Finding: finding(text)})
		}
	}
	results.Passed, results.Counts = report.NewTestSet(passed...), report.Counts{Passed: len(passed), Failed: len(results.Failures)}
	if results.Unreported = o.Unreported; o.NamesOnlyFailures {
		results.Passed = report.NewTestSet()
	}
	if o.Error != "" {
		results.Log = finding(o.Error)
	}
	return results
}

// Since returns the jobs after the first n, each as its String.
func (f *Fleet) Since(n int) (jobs []string) {
	for _, job := range f.Done[n:] {
		jobs = append(jobs, job.String())
	}
	return jobs
}

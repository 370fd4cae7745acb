package web

import (
	"cmp"
	"slices"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	// unclassified is the class of a failure that was compared with nothing.
	unclassified = "failed"
	// failuresPerClass bounds a run's list. A job lists all of its own.
	failuresPerClass = 100
)

// failureClasses puts first what a pull request may have caused.
var failureClasses = []string{
	unclassified, string(triage.New), string(triage.Unknown), string(triage.Machine),
	string(triage.Flaky), string(triage.AlsoInBase), string(triage.AlsoInIB), string(triage.Fixed),
}

// findings are a run's stored triage, if it has one, and those of its baselines that the viewer may see.
type findings struct {
	report    triage.Report
	baselines []api.Baseline
	// change names what the run tests, in the evidence of an investigation.
	change string
}

func (c Call) findingsOf(run ci.Run) (found findings, err error) {
	found.change = wording.Change(len(run.With))
	if found.report, err = baseline.TriageOf(c.tx, run.ID); err == nil {
		found.baselines, err = describeVisible(found.report.Baselines, c.describeBaseline)
	}
	return found, err
}

func (c Call) describeBaseline(b triage.Baseline) (api.Baseline, error) {
	described := api.Baseline{Name: b.Name, Run: b.RunID, Commit: b.Commit, CreatedAt: b.CreatedAt, Commits: []api.ListedCommit{}}
	if _, err := c.run(b.RunID); err != nil {
		return described, err
	}
	if b.Since != nil {
		described.CommitsSince = &b.Since.Count
		described.Commits = lists.MapNonNil(b.Since.Listed, func(commit triage.Commit) api.ListedCommit { return api.ListedCommit(commit) })
	}
	build, err := c.tx.IBOfRun(b.RunID)
	described.Repository = build.Series.Repository
	return described, err
}

func jobState(job ci.Job) string { return cmp.Or(string(job.Outcome), string(job.State)) }

// resultOf has no results for a job that is still at work, as they are not final.
func (c Call) resultOf(job ci.Job) (result triage.Result, err error) {
	result.Job = job
	if job.AttemptID != 0 && job.State == ci.StateEnded {
		result.Results, err = c.queue.Results(c.tx, job.AttemptID)
	}
	return result, err
}

func (c Call) summarizeJob(job ci.Job, found findings) (api.JobSummary, []api.Failure, error) {
	result, err := c.resultOf(job)
	if err != nil {
		return api.JobSummary{}, nil, err
	}
	var judged triage.Job
	if i := slices.IndexFunc(found.report.Jobs, func(j triage.Job) bool { return j.ID == job.ID }); i >= 0 {
		judged = found.report.Jobs[i]
	} else {
		judged = triage.Alone(result)
	}
	waits := job.State == ci.StateWaiting || job.State == ci.StateQueued
	summary := api.JobSummary{
		ID: job.ID, JobKey: job.JobKey, Optional: job.Optional, Needs: listOf(job.Needs),
		State: jobState(job), Detail: job.Detail, ExitCode: job.ExitCode, Runner: job.Runner, Simulated: job.Simulated, URL: job.URL,
		Place: job.Place, Unserved: waits && job.LiveRunners+job.Launchers == 0, Paused: job.Paused,
		QueuedAt: job.QueuedAt, StartedAt: job.StartedAt, EndedAt: job.EndedAt,
		Tests: api.TestCounts(result.Results.Counts), Problems: listOf(judged.Problems), Summary: judged.Summary,
		Retried: lists.Map(result.Results.Retried, func(test report.Case) string { return test.Test }),
		Numbers: []api.Number{}, Differences: []api.Difference{}, FailedAttempts: failedAttemptsOf(job),
	}
	if job.Conflict != nil {
		summary.Conflicts = job.Conflict.Files
	}
	if job.Outcome == ci.OutcomePassed && judged.Rejected() {
		summary.State = api.StateRejected
	}
	seesBaseline := slices.ContainsFunc(found.baselines, func(b api.Baseline) bool { return b.Run == judged.Baseline })
	if seesBaseline {
		summary.Baseline = judged.Baseline
		summary.Differences = lists.MapNonNil(judged.Differences, func(d triage.Difference) api.Difference { return api.Difference(d) })
	}
	for _, n := range judged.Numbers {
		if !seesBaseline {
			n.Baseline = nil
		}
		if n.Value != nil || n.Baseline != nil || n.Rejects {
			summary.Numbers = append(summary.Numbers, api.Number{Name: n.Name, Value: n.Value, Baseline: n.Baseline, Over: n.Over, Rejects: n.Rejects})
		}
	}
	return summary, failuresOf(job, judged, seesBaseline, found.change), nil
}

func failedAttemptsOf(job ci.Job) []api.FailedAttempt {
	return lists.Map(job.FailedAttempts, func(a ci.FailedAttempt) api.FailedAttempt {
		return api.FailedAttempt{Number: a.Number, State: string(a.Outcome), Detail: a.Detail, Runner: a.Runner, Tests: a.Tests, MoreTests: a.MoreTests}
	})
}

func failuresOf(job ci.Job, judged triage.Job, seesBaseline bool, change string) []api.Failure {
	failures := []api.Failure{}
	of := api.Failure{Job: job.ID, JobKey: job.JobKey, Optional: job.Optional}
	for _, failed := range judged.Failures {
		f := of
		f.Test, f.Class, f.Excerpt, f.Line = failed.Test, cmp.Or(string(failed.Class), unclassified), failed.Excerpt, failed.Line
		f.Within, f.CauseNotCompared, f.OtherCause = failed.Within, failed.CauseNotCompared, failed.OtherCause
		f.Quarantine = describeQuarantine(failed.Quarantine)
		if f.Known = failed.Known(); failed.Proof != nil {
			f.Proven, f.Evidence = failed.Proof.Class != "", wording.Evidence(*failed.Proof, *judged.Investigated, change, unquoted)
		}
		if seesBaseline {
			f.Contrast = lists.Map(failed.Contrast, func(row report.ContrastRow) api.ContrastRow { return api.ContrastRow(row) })
		}
		if !failed.NamedOnly {
			f.Headline = failed.Headline
		}
		if f.Test == "" {
			f.Headline = cmp.Or(f.Headline, job.Detail)
		}
		failures = append(failures, f)
	}
	for _, test := range judged.Fixed {
		f := of
		f.Test, f.Class = test, string(triage.Fixed)
		failures = append(failures, f)
	}
	slices.SortStableFunc(failures, compareFailures)
	return failures
}

// compareFailures orders them by class. Within one, those that are not known come first, so that no limit hides them,
// and the proven ones last, so that what a limit leaves out is never taken for proven.
func compareFailures(a, b api.Failure) int {
	place := func(f api.Failure) int {
		place := 4 * slices.Index(failureClasses, f.Class)
		if f.Known {
			place += 2
		}
		if f.Proven {
			place++
		}
		return place
	}
	return place(a) - place(b)
}

func firstOfEachClass(failures []api.Failure) (first []api.Failure, counts map[string]int) {
	first, counts = []api.Failure{}, map[string]int{}
	for _, f := range slices.SortedStableFunc(slices.Values(failures), compareFailures) {
		if counts[f.Class]++; counts[f.Class] <= failuresPerClass {
			first = append(first, f)
		}
	}
	return first, counts
}

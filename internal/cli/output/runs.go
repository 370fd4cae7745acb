package output

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// Subject names the pull request, integration build or branch that a run is for.
func Subject(r api.RunSummary) string {
	if r.Trial != nil {
		return trialSubject(r)
	}
	if r.PullRequest != 0 {
		return r.Repository + "#" + strconv.Itoa(r.PullRequest)
	}
	if r.Origin == "merge_group" {
		return r.Repository + " merge queue of " + r.Branch
	}
	return r.Repository + " " + cmp.Or(r.IB, r.Branch)
}

// Run prints a run with its jobs and failed tests.
func Run(out io.Writer, run api.Run) error {
	fact := func(name string, values ...string) {
		if text := Join(", ", values...); text != "" {
			fmt.Fprintf(out, "%s: %s\n", name, safetext.Printable(text))
		}
	}
	fact(fmt.Sprintf("Run %d", run.ID), run.State, run.Detail)
	fact("Of", Subject(run.RunSummary)+" at "+run.Commit)
	fact("Asked", Join(" by ", run.CreatedAt.Local().Format(time.DateTime), run.Requester))
	fact("Jenkins", strings.ReplaceAll(run.External, "_", " "))
	if !run.DeadlineAt.IsZero() {
		fact("Deadline", run.DeadlineAt.Local().Format(time.DateTime))
	}
	fact("Target", run.Release, run.Arch)
	fact("Only the stages", run.Stages...)
	if run.Trial != nil {
		fact("Only the tests", run.Trial.Tests...)
	}
	fact("Enabled", run.Enabled...)
	fact("Workflows", run.Workflows...)
	for _, name := range slices.Sorted(maps.Keys(run.Variables)) {
		fact("Variable", name+"="+run.Variables[name])
	}
	if run.Investigation != nil {
		fact("Investigation", investigationFact(run.Investigation))
	}
	for _, o := range run.Omissions {
		fact("Left out of "+safetext.Printable(o.Repository), o.Path+": "+o.Reason)
	}
	var jobs, failures, quarantined, retried [][]string
	for _, j := range run.Jobs {
		for _, a := range j.FailedAttempts {
			retried = append(retried, []string{strconv.FormatInt(j.ID, 10), strconv.Itoa(a.Number), a.State, whatFailed(a.Tests, a.MoreTests, a.Detail)})
		}
		jobs = append(jobs, []string{
			strconv.FormatInt(j.ID, 10), j.Label(), j.Flavour, jobState(onRetry(j.State, len(j.FailedAttempts)), j.Optional, j.Simulated),
			testCounts(j.Tests.Passed, j.Tests.Failed+j.Tests.Errored, j.Tests.Skipped), timeTaken(j.StartedAt, j.EndedAt), j.Runner, jobDetail(j),
		})
	}
	for _, f := range run.Failures {
		failures = append(failures, []string{f.Class, strconv.FormatInt(f.Job, 10), f.Test, f.Headline})
		if q := f.Quarantine; q != nil {
			quarantined = append(quarantined, []string{f.Test, strconv.FormatInt(f.Job, 10), q.By, q.Until, q.Reason})
		}
	}
	err := cmp.Or(
		printSection(out, jobs, "JOB", "STAGE", "FLAVOUR", "STATE", "TESTS", "TIME", "RUNNER", "DETAIL"),
		printSection(out, failures, "CLASS", "JOB", "TEST", "HEADLINE"),
		printSection(out, quarantined, "QUARANTINED TEST", "JOB", "BY", "UNTIL", "REASON"),
		printSection(out, retried, "RETRIED JOB", "ATTEMPT", "STATE", "WHAT FAILED"),
	)
	if run.MoreFailures > 0 {
		fmt.Fprintf(out, "and %d more\n", run.MoreFailures)
	}
	return cmp.Or(err, printInvestigation(out, run.Investigation))
}

func onRetry(state string, failedAttempts int) string {
	if state == string(ci.OutcomePassed) && failedAttempts > 0 {
		return state + " on a retry"
	}
	return state
}

// whatFailed names the tests of an attempt, or else gives its detail.
func whatFailed(tests []string, more int, detail string) string {
	if more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(tests, ", "), more)
	}
	return cmp.Or(strings.Join(tests, ", "), detail)
}

func jobState(state string, optional, simulated bool) string {
	if optional {
		state += " (optional)"
	}
	if simulated {
		state += " (simulated card)"
	}
	return state
}

func jobDetail(j api.JobSummary) string {
	switch {
	case j.Paused != "":
		return "its flavour is paused: " + j.Paused
	case j.Unserved:
		return "no live runner can take it; see `pleasetest runner list`"
	case j.Place > 0:
		return Join("; ", fmt.Sprintf("number %d in the queue", j.Place), j.Detail)
	}
	return Join(" ", j.Detail, j.URL)
}

func testCounts(passed, failed, skipped int) string {
	part := func(n int, what string) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n) + " " + what
	}
	return Join(", ", part(failed, "failed"), part(passed, "passed"), part(skipped, "skipped"))
}

func timeTaken(start, end time.Time) string {
	if start.IsZero() || end.IsZero() {
		return ""
	}
	return end.Sub(start).Round(time.Second).String()
}

// JobStatus is one line on a job's state.
func JobStatus(job api.JobSummary) string {
	return safetext.Printable(fmt.Sprintf("Job %d, %s: %s", job.ID, job.Name(), Join(", ", onRetry(job.State, len(job.FailedAttempts)), jobDetail(job))))
}

// Runs prints a list of runs.
func Runs(out io.Writer, runs []api.RunSummary) error {
	var rows [][]string
	for _, r := range runs {
		rows = append(rows, []string{
			strconv.FormatInt(r.ID, 10), Subject(r), ShortSHA(r.Commit), r.Kind, r.State, r.Requester, r.CreatedAt.Local().Format(time.DateTime), r.Detail,
		})
	}
	return Table(out, []string{"RUN", "OF", "COMMIT", "KIND", "STATE", "BY", "ASKED", "DETAIL"}, rows)
}

package cmsbot

import (
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/labels"
)

// stagesAppearWithin is how long after the build's success further stages may still be announced.
const stagesAppearWithin = time.Minute

// Runs returns the pre-check, the runs and the request that stand on the head, oldest first.
func (t Traces) Runs() []labels.AdoptedRun {
	read := ReadStatuses(t.Statuses, t.Source)
	var runs []labels.AdoptedRun
	if read.Precheck.ID != 0 {
		runs = append(runs, t.precheck(read.Precheck))
	}
	request, abort := t.requestBefore(1<<63 - 1)
	answered := slices.ContainsFunc(read.Refusals, func(r Refusal) bool { return r.ID > request.ID })
	for _, run := range read.Runs {
		answered = answered || run.Began > request.ID
		if !run.Over && abort > run.Began || t.isOverruled(run) {
			continue
		}
		asked, _ := t.requestBefore(run.Began)
		adopted := labels.AdoptedRun{
			Kind: labels.TestRun, Phase: t.phaseOf(run), Required: run.Marker == Required,
			Target: config.Target{Release: run.Flavour, Arch: run.Arch}, Request: commentOf(asked),
		}
		if run.Build {
			adopted.Kind = labels.BuildRun
		}
		runs = append(runs, adopted)
	}
	// Once cms-bot has taken the label off, a request that no job announced is over, or was never one.
	labelled := slices.Contains(t.Thread.Labels, "tests-started")
	if request.ID != 0 && !answered && abort == 0 && (labelled || !t.relabelledSince(request.CreatedAt)) {
		runs = append(runs, labels.AdoptedRun{
			Kind: labels.TestRun, Phase: labels.RunWaiting, Required: true, Request: commentOf(request), Since: request.CreatedAt,
		})
	}
	return runs
}

// isOverruled tells whether this App has since taken back a run's pass, as after a run of its own that failed.
func (t Traces) isOverruled(run Run) bool {
	return run.Over && !run.Failed() && run.ChangedAt.Before(t.OwnApprovalsAt) && !slices.Contains(t.Thread.Labels, "tests-approved")
}

// relabelledSince tells whether cms-bot has given a verdict on tests at or after a time.
func (t Traces) relabelledSince(at time.Time) bool {
	return slices.ContainsFunc(t.Events, func(e forge.IssueEvent) bool {
		verdict := e.Label == "tests-approved" || e.Label == "tests-rejected"
		return verdict && e.Kind == forge.EventLabeled && t.IsBot(e.Actor) && !e.At.Before(at)
	})
}

// requestBefore returns the status by which cms-bot last handed a request over before
// another status, and the id of an abort that followed it, or 0.
func (t Traces) requestBefore(id int64) (request forge.Status, abort int64) {
	for _, status := range t.bookkeeping(t.Statuses) {
		switch {
		case status.Context != "jenkins" || status.ID >= id:
		case status.State != forge.StatusSuccess:
			if request.ID != 0 {
				abort = status.ID
			}
		// It may say the same of one request twice.
		case request.ID == 0 || abort != 0 || status.URL != request.URL:
			request, abort = status, 0
		}
	}
	return request, abort
}

func (t Traces) phaseOf(run Run) labels.Phase {
	switch {
	case !run.Over:
		return labels.RunStarted
	case run.Failed():
		return labels.RunFailed
	}
	builtLast := !slices.ContainsFunc(run.Stages[1:], func(s Stage) bool { return s.ID > run.Stages[0].ID })
	if builtLast && !run.Build && t.Thread.ReadAt.Sub(run.ChangedAt) < stagesAppearWithin && !t.relabelledSince(run.ChangedAt) {
		return labels.RunStarted
	}
	return labels.RunPassed
}

// precheck also reads the job's comment, which a stopped cms-bot no longer copies to the status.
func (t Traces) precheck(status forge.Status) labels.AdoptedRun {
	run := labels.AdoptedRun{Kind: labels.PrecheckRun, Phase: labels.RunStarted, Since: status.CreatedAt}
	if status.State != forge.StatusPending {
		run.Phase = phaseFor(!isError(status))
		return run
	}
	for _, c := range t.Comments {
		result, isResult := ReadResult(c.Body)
		genuine := t.isAccount(c.Author) && c.UpdatedAt.Equal(c.CreatedAt) && !result.Contradicts(t.Thread.HeadSHA)
		if isResult && result.Precheck && genuine && c.CreatedAt.After(status.CreatedAt) {
			run.Phase = phaseFor(result.Passed)
		}
	}
	return run
}

func phaseFor(passed bool) labels.Phase {
	if passed {
		return labels.RunPassed
	}
	return labels.RunFailed
}

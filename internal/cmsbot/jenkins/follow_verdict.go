package jenkins

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
	"github.com/pleasetest/pleasetest/labels"
)

func outcomeOf(passed bool) ci.Outcome {
	if passed {
		return ci.OutcomePassed
	}
	return ci.OutcomeFailed
}

func noVerdict(why string) queue.ExternalEnd {
	return queue.ExternalEnd{Outcome: ci.OutcomeCancelled, Detail: why}
}

// followRun finds out how far a run has come. head is the pull request's present one.
func (f *follower) followRun(ctx context.Context, run *externalRun, head string) error {
	reported, err := f.reportedFor(ctx, run)
	if run.Kind == labels.PrecheckRun {
		if err != nil {
			// What it died of may be among the statuses.
			run.died = ""
		}
		f.followPrecheck(run, reported.Precheck)
		return err
	}
	if err != nil {
		return err
	}
	found, begun := reported.RunFor(f.requestOf(run))
	if begun && f.isOvertaken(ctx, run, found) {
		if run.note.Overtaken = true; run.open() {
			run.end = noVerdict(cmsbot.WhyOvertaken)
		}
		return nil
	}
	if !run.open() {
		if !begun || found.Over && outcomeOf(!found.Failed()) == run.queued.Outcome {
			return nil
		}
		f.reopen(run)
	}
	run.note.Optional, run.stages = found.Marker == cmsbot.Optional, f.stagesOf(found)
	switch {
	case run.Head != head && len(found.Stages) == 0:
		run.end = noVerdict(cmsbot.WhyHeadMovedFirst(head))
	case !begun:
		run.end = f.endWithoutStatuses(ctx, run, reported.Refusals)
	case found.Over:
		if !found.Failed() {
			run.settlesIn = run.queued.External.Settle - f.statuses[run.Head].at.Sub(found.ChangedAt)
		}
		if run.settlesIn <= 0 {
			run.end = f.endOf(ctx, run, found)
		}
	}
	return nil
}

func (f *follower) reopen(run *externalRun) {
	run.reopened = true
	f.addHistory(run, history.RunStarted, "", cmsbot.WhyReopened)
	f.thread.Apply(labels.RunReopened{Run: run.Number, Round: run.Round})
}

// siblings returns the other runs that statuses of the same sort, on the same commit, could be about.
func (f *follower) siblings(run *externalRun) []*externalRun {
	return slices.DeleteFunc(slices.Clone(f.externals), func(other *externalRun) bool {
		return other == run || other.Kind != run.Kind || other.Head != run.Head
	})
}

func (f *follower) requestOf(run *externalRun) cmsbot.Request {
	request := cmsbot.Request{Build: run.Kind == labels.BuildRun, Target: run.Target, Asked: run.Asked}
	for _, other := range f.siblings(run) {
		request.OtherArchs = append(request.OtherArchs, other.Target.Arch)
	}
	return request
}

// isOvertaken tells whether found is the answer to a newer request. Two releases can share a root.
func (f *follower) isOvertaken(ctx context.Context, run *externalRun, found cmsbot.Run) bool {
	return slices.ContainsFunc(f.siblings(run), func(other *externalRun) bool {
		theirs, begun := f.runFor(ctx, other)
		return other.Number > run.Number && begun && theirs.Began == found.Began
	})
}

// runFor is for a sibling, whose statuses have been read without an error already.
func (f *follower) runFor(ctx context.Context, sibling *externalRun) (cmsbot.Run, bool) {
	reported, _ := f.reportedFor(ctx, sibling)
	return reported.RunFor(f.requestOf(sibling))
}

// awaitsFirstStatus tells whether another run on the same commit still waits for its first status.
func (f *follower) awaitsFirstStatus(ctx context.Context, other *externalRun) bool {
	_, begun := f.runFor(ctx, other)
	return other.open() && other.end.Outcome == "" && !begun
}

func (f *follower) stagesOf(found cmsbot.Run) (stages []queue.ExternalStage) {
	for _, stage := range found.Stages {
		reported := stageOf(stage.Status)
		if reported.Stage, reported.Flavour = stage.Split(f.thread.Policy.GPUs); stage.Dropped {
			reported.Outcome = ci.OutcomeSkipped
		}
		stages = append(stages, reported)
	}
	// A marker's own error needs a job as well, or triage could find that the integration build explains all.
	marker := queue.ExternalStage{JobKey: ci.JobKey{Stage: "schedule"}, Outcome: ci.OutcomeSkipped}
	if found.MarkerError.ID != 0 {
		marker = stageOf(found.MarkerError)
		marker.Stage = "schedule"
	}
	if found.Began != 0 {
		stages = append(stages, marker)
	}
	return stages
}

func stageOf(status forge.Status) queue.ExternalStage {
	stage := queue.ExternalStage{Detail: status.Description, URL: status.URL}
	if status.State != forge.StatusPending {
		stage.Outcome = outcomeOf(status.State == forge.StatusSuccess)
	}
	return stage
}

// endWithoutStatuses finds the end, if there is one, of a run that no marker has announced.
func (f *follower) endWithoutStatuses(ctx context.Context, run *externalRun, refusals []cmsbot.Refusal) queue.ExternalEnd {
	if end, commented := f.endByComment(ctx, run); commented {
		return end
	}
	refusals = slices.DeleteFunc(refusals, func(r cmsbot.Refusal) bool { return r.Build != (run.Kind == labels.BuildRun) })
	// A refusal does not say what it refuses. It is this run's once the others have begun, or there is one for each.
	candidates := 1
	for _, other := range f.siblings(run) {
		if f.awaitsFirstStatus(ctx, other) {
			candidates++
		}
	}
	refusals = slices.DeleteFunc(refusals, func(r cmsbot.Refusal) bool { return slices.Contains(f.notes.Refusals, r.ID) })
	if len(refusals) == 0 && run.died != "" {
		return noVerdict(cmsbot.WhyBuildDied(run.died))
	} else if len(refusals) < candidates {
		return queue.ExternalEnd{}
	}
	f.notes.Refusals = lastFew(append(f.notes.Refusals, refusals[0].ID))
	return noVerdict(cmsbot.WhyNoRelease(refusals[0].Description))
}

// endOf adds the result text to a run that is over. Failing to get it never loses the verdict.
func (f *follower) endOf(ctx context.Context, run *externalRun, found cmsbot.Run) queue.ExternalEnd {
	end, base := queue.ExternalEnd{Outcome: outcomeOf(!found.Failed())}, run.queued.External.Results
	address := found.ResultAddress(base)
	if address == "" || run.Outdated {
		return end
	}
	text, err := cmsbot.FetchResult(ctx, address, base)
	if err != nil {
		f.Log.Warn("a result goes without Jenkins's text", zap.String("address", address), zap.Error(err))
		end.Detail = cmsbot.WhyNoResultText(err)
	}
	if result, _ := cmsbot.ReadResult(text); result.Contradicts(run.Head) {
		end = noVerdict(cmsbot.WhyOtherCommit(result.Commit))
	}
	end.ResultText = text
	return end
}

// followPrecheck goes by the pre-check's status, which names its commit, and without one by the comments.
func (f *follower) followPrecheck(run *externalRun, status forge.Status) {
	stage, answers := stageOf(status), run.note.Answers
	stage.Stage = "code-checks"
	switch decided := status.ID != 0 && stage.Outcome != ""; {
	case !run.open():
		// A status that is pending may be older than the comment that ended the run.
		if !decided || stage.Outcome == run.queued.Outcome || !status.CreatedAt.After(answers.At) {
			return
		}
		f.reopen(run)
	case decided:
	case answers.Own && answers.Passed != answers.Failed:
		stage.Outcome = outcomeOf(answers.Passed)
	case answers.Own:
		run.end = noVerdict(cmsbot.WhyPrechecksDiffer)
		return
	case !answers.At.IsZero() && f.thread.Now().Sub(answers.At) >= precheckWait:
		// Jenkins has probably dropped the earlier request, so nothing more is awaited.
		f.notes.Prechecks, run.end = nil, noVerdict(cmsbot.WhyPrecheckUnbound)
		return
	case run.died != "" && answers.At.IsZero():
		run.end = noVerdict(cmsbot.WhyBuildDied(run.died))
		return
	case status.ID == 0:
		return
	}
	run.stages, run.end.Outcome = []queue.ExternalStage{stage}, stage.Outcome
}

// precheckWait is how long a comment that may be about an earlier head waits for a second one.
const precheckWait = 15 * time.Minute

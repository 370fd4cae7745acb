package wording

import (
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/labels"
)

// The comments on a run that Jenkins left without a verdict, and on one that it could not be made to stop.
const (
	KindNoResult   = "no-result"
	KindNotStopped = "not-stopped"
)

// Why a run of Jenkins's has no verdict, as plain text.
const (
	WhyOvertaken       = "a newer request for the same architecture has taken over its commit statuses"
	WhyPrechecksDiffer = "Jenkins reported both a pass and a failure, and does not say which is about this commit"
	WhyResultsDiffer   = "Jenkins reported both a pass and a failure of this commit, and does not say which is about this request"
	WhyPrecheckUnbound = "Jenkins's only report may be about an earlier commit"
)

// WhyReopened is for the history of a run that had ended.
const WhyReopened = "Jenkins is at work on it again, which takes back its verdict."

// WhyHeadMovedFirst is for a run that Jenkins had not begun.
func WhyHeadMovedFirst(head string) string {
	return fmt.Sprintf("the head moved to %.7s before Jenkins began, so whatever it tests for this request does not count", head)
}

// WhyOtherCommit is for a result text that names another commit.
func WhyOtherCommit(tested string) string {
	return fmt.Sprintf("Jenkins says that it tested %.7s, which is not the commit that was asked for", tested)
}

// WhyNoRelease passes on the scheduler's refusal.
func WhyNoRelease(description string) string {
	return strings.TrimSuffix("Jenkins found no release to test it with: "+strings.TrimSpace(description), ": ")
}

// WhyNoResultText goes with a verdict that stands all the same.
func WhyNoResultText(err error) string {
	return "Jenkins's result text could not be fetched, as " + err.Error()
}

// WhyBuildDied takes how the build that was started has ended.
func WhyBuildDied(ending string) string { return ending + " and reported nothing" }

// NotStopped is for the page of a run whose abort has failed, as plain text.
func NotStopped(why string) string { return "It may still be running in Jenkins, because " + why + "." }

// NotStoppedComment tells a pull request that the abort of one of its runs has failed.
func NotStoppedComment(links Links, run queue.Run, why string) string {
	name := link(runName(labels.Run{Kind: labels.RunKind(run.Kind), Target: run.Target, Required: true}), links.Run(run.ID))
	return fmt.Sprintf("**%s** at %s: cancelled here, and its result will not count. %s", name, commit(run.Checkouts[0].Heads[0].SHA), plain(NotStopped(why)))
}

// NoResult says that a run has ended without a verdict, and how to get one.
func (t Thread) NoResult(run labels.Run, why string) string {
	again := map[labels.RunKind]commands.Kind{labels.TestRun: commands.Test, labels.BuildRun: commands.Build, labels.PrecheckRun: commands.Precheck}
	name := link(runName(run), t.Links.Run(t.Runs[run.Number].ID))
	return fmt.Sprintf("**%s** at %s: no result, because %s. Comment %s to ask again.",
		name, commit(run.Head), plain(strings.TrimSuffix(why, ".")), code(commands.Command{Kind: again[run.Kind]}.Line("")))
}

func externalJobState(job queue.Job) string {
	switch {
	case job.State != queue.StateEnded:
		return "pending in Jenkins"
	case job.Outcome == queue.OutcomePassed, job.Outcome == queue.OutcomeSkipped:
		// When we heard of a stage says little of how long it took.
		return string(job.Outcome)
	}
	return "**" + OutcomeWords(job.Outcome) + "**"
}

func externalProgress(queued queue.Run) string {
	switch {
	case len(queued.Jobs) > 0:
		return "running in Jenkins"
	case queued.Detail != "" && !queued.Ended():
		return plain(queued.Detail)
	case queued.External.HandedOver:
		return "handed to Jenkins, which has not reported yet"
	}
	return "left to Jenkins, which has not reported yet"
}

// addExternalNotes says what a result rests on, where that is Jenkins's word.
func addExternalNotes(p *page, run labels.Run, queued queue.Run) {
	if queued.Outcome != queue.OutcomePassed && queued.Detail != "" {
		p.add(plain(queued.Detail) + ".")
	}
	if run.Kind == labels.TestRun && run.Phase == labels.RunPassed && !run.Required {
		p.add("An optional run does not allow a merge.")
	}
}

// addResultText shows Jenkins's own account as text: it mentions people, and anyone's code may have written it.
func addResultText(p *page, queued queue.Run) {
	text := strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(queued.ResultText, "\uFEFF"), "\r\n", "\n"))
	if text != "" {
		p.fold("Jenkins's result", fittedBlock(text, maxBody-p.text.Len()-foldFrame))
	}
}

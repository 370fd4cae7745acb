package wording

import (
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/textfile"
	"github.com/pleasetest/pleasetest/labels"
)

// The comments on a run that an external executor left without a verdict, and on one that it could not be made to stop.
const (
	KindNoResult   = "no-result"
	KindNotStopped = "not-stopped"
)

// CancelledHere tells a pull request that the abort of one of its external runs has failed. The detail is plain text.
func CancelledHere(links Links, run ci.Run, detail string) string {
	name := link(runName(labels.Run{Kind: labels.RunKind(run.Kind), Target: run.Target, Required: true}), links.run(run.ID))
	return fmt.Sprintf("**%s** at %s: cancelled here, and its result will not count. %s", name, Commit(run.Checkouts[0].Heads[0].SHA), plain(detail))
}

// NoResult says that a run has ended without a verdict, and how to get one.
func (t Thread) NoResult(run labels.Run, why string) string {
	again := map[labels.RunKind]commands.Kind{labels.TestRun: commands.Test, labels.BuildRun: commands.Build, labels.PrecheckRun: commands.Precheck}
	name := link(runName(run), t.Links.run(t.Runs[run.Number].ID))
	return fmt.Sprintf("**%s** at %s: no result, because %s. Comment %s to ask again.",
		name, Commit(run.Head), plain(strings.TrimSuffix(why, ".")), Code(commands.Command{Kind: again[run.Kind]}.Line("")))
}

func externalJobState(job ci.Job) string {
	switch {
	case job.State != ci.StateEnded:
		return "pending in " + ci.Executor
	case job.Outcome == ci.OutcomePassed, job.Outcome == ci.OutcomeSkipped:
		// When we heard of a stage says little of how long it took.
		return string(job.Outcome)
	}
	return "**" + outcomeWords(job.Outcome) + "**"
}

func externalProgress(queued ci.Run) string {
	switch {
	case len(queued.Jobs) > 0:
		return "running in " + ci.Executor
	case queued.Detail != "" && !queued.Ended():
		return plain(queued.Detail)
	case queued.External.HandedOver:
		return "handed to " + ci.Executor + ", which has not reported yet"
	}
	return "left to " + ci.Executor + ", which has not reported yet"
}

// addExternalNotes says what a result rests on, where that is the external executor's word.
func addExternalNotes(p *page, run labels.Run, queued ci.Run) {
	if queued.Outcome != ci.OutcomePassed && queued.Detail != "" {
		p.add(plain(queued.Detail) + ".")
	}
	if run.Kind == labels.TestRun && run.Phase == labels.RunPassed && !run.Required {
		p.add("An optional run does not allow a merge.")
	}
}

// addResultText shows the external executor's own account as text: it mentions people, and anyone's code may have written it.
func addResultText(p *page, queued ci.Run) {
	text := strings.TrimSpace(textfile.Normalize(queued.ResultText))
	if text != "" {
		p.fold(ci.Executor+"'s result", fittedBlock(text, maxBody-p.text.Len()-foldFrame))
	}
}

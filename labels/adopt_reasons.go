package labels

import (
	"fmt"

	"github.com/pleasetest/pleasetest/config"
)

// The reasons that have to do with adoption. The rules of reasons.go hold here too.

const (
	whyAdopted         = "The repository has been adopted."
	whyLabelAlone      = "The label says so, and no comment tells who asked."
	whyFollowsTests    = "Nobody signed it, so it stays approved while the tests are."
	whyNoContent       = "What the pull request changes cannot be read, so nothing can be bound to it."
	whyNeverHandedOver = "The request waited for the pre-check and was never handed over. Have it written again."
	whyAdoptedRetest   = "That run was made before the adoption, so its jobs cannot be repeated one by one."
	whyMergeSuspended  = "All was approved before the adoption, which merges nothing. Comment `merge`, or sign once more, to have it merged."
)

func whyGivenBy(login string) string { return "Asked for by " + code(login) + "." }

func whyNoLabel(login string) string {
	return code(login) + " asked for it, but it has no label any more."
}

func whyUnanswered(login string) string {
	return code(login) + " wrote this and got no answer. Have it written again."
}

func whyPushedSinceLook(head string) string {
	return code(short(head)) + " was pushed after the last write of the bot that made the labels."
}

func whyNoSuchCategory(name string) string {
	return "The configuration has no category " + code(name) + "."
}

func whyAdoptedRun(r run, phase Phase) string {
	what := "the run"
	if r.Target != (target{}) && !r.isKind(PrecheckRun) {
		what += " for " + code(config.Target(r.Target).String())
	}
	state := map[Phase]string{
		RunWaiting: "was asked for, and is followed to its end", RunStarted: "is under way, and is followed to its end",
		RunPassed: "passed", RunFailed: "failed",
	}[phase]
	source := "statuses"
	if r.ByLabel {
		source = "label"
	}
	text := fmt.Sprintf("By the %s at %s: %s %s.", source, code(short(r.Head)), what, state)
	if len(r.With) > 0 {
		text += " " + whyExternal(r.companions())
	}
	return text
}

// AdoptionNote is a sentence for the status comment, and is empty unless the thread was adopted.
func (v View) AdoptionNote() string {
	if v.AdoptedAt.IsZero() {
		return ""
	}
	return "Adopted from cms-bot on " + v.AdoptedAt.Format("2 January 2006 at 15:04 UTC") + "; commands written before then are not carried out."
}

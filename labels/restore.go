package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/commands"
)

// A restored database lacks the commands written since its backup, and finds them again on GitHub. They must change
// the state, as a hold does, but must not repeat their actions.

func (f Restored) apply(st *step) {
	if f.At.Unix() <= st.Restore.At {
		return
	}
	st.Restore = restore{At: f.At.Unix(), CatchingUp: true}
	st.Merge.Asked, st.Merge.By = stamp{}, person{}
	if st.Thread.Known {
		Refresh{}.apply(st)
	}
}

func (f Answered) apply(st *step) {
	for i, p := range st.Queue {
		if p.Stamp.source() == f.Source {
			st.Queue[i].Answered, st.Queue[i].AnswerKnown = string(f.Verdict), true
		}
	}
}

func (r *reading) predatesRestore(p pending) bool {
	return p.Stamp.At <= r.Restore.At && Origin(p.Stamp.Origin) != FromPush
}

// judgeAgain judges a command that may have been judged before the restore. The bot's reaction to it shows whether it was.
func (j *judging) judgeAgain() *outcome {
	kind, origin := j.command.Kind, Origin(j.stamp().Origin)
	if origin == FromButton {
		return noAnswer()
	}
	if origin != FromReview && !j.pending.AnswerKnown {
		return &outcome{need: NeedAnswer{Source: j.stamp().source()}}
	}
	acts := slices.Contains([]commands.Kind{commands.Close, commands.Reopen, commands.Merge}, kind)
	switch answer := Verdict(j.pending.Answered); {
	case origin == FromReview:
	case answer == "" || answer == Waiting:
		// The action may have reached GitHub although the reaction did not.
		if acts && j.command.Mistake == nil && j.standing() != Ignored {
			return refuse(whyBeforeRestore)
		}
		return j.judgeOnce()
	case j.command.IsVeto():
		if kind == commands.Hold && answer == Done {
			// Its writer had the right then, and a hold outlasts the right.
			j.hold()
			return noAnswer()
		}
	case answer != Done, acts, kind == commands.Build, kind == commands.Retest, kind == commands.Revert:
		return noAnswer()
	case kind == commands.Test, kind == commands.Precheck:
		j.forgetReplacedRun()
		return noAnswer()
	}
	result := j.judgeOnce()
	return &outcome{need: result.need, waitUntil: result.waitUntil}
}

// forgetReplacedRun drops the run that a request replaced. The request's own is lost, and may have failed.
func (j *judging) forgetReplacedRun() {
	if j.branch() == nil {
		return
	}
	replaced := func(r run) bool { return r.isKind(PrecheckRun) }
	if j.command.Kind == commands.Test {
		wanted := j.plan(j.command.Options).Target
		replaced = func(r run) bool { return r.isKind(TestRun) && r.Target == wanted }
	}
	j.removeRuns(func(r run) bool { return replaced(r) && r.Stamp.before(j.stamp()) }, CancelRun{Why: whyReplaced}, Done)
}

// announceUnlessRestored announces only run results while a restored thread catches up. The rest was announced before the restore.
func (st *step) announceUnlessRestored() {
	said := len(st.effects)
	st.announce()
	if st.Restore.CatchingUp {
		results := without(st.effects[said:], func(e Effect) bool {
			a, _ := e.(Announce)
			return a.Run.Number == 0
		})
		st.effects = append(st.effects[:said], results...)
		st.Restore.CatchingUp = st.Feed.Stale || slices.ContainsFunc(st.Queue, st.predatesRestore)
	}
}

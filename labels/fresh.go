package labels

import (
	"cmp"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/commands"
)

// fromRepeat is the origin of a run that the bot starts because the last passing one is stale.
const fromRepeat = "repeat"

// mergesAutomatically tells whether the next merge would happen without a `merge` command.
func (r *reading) mergesAutomatically() bool {
	return r.Thread.PullRequest && r.isOpen() && r.policy.Merge.Automatic && !r.policy.Shadow && !r.Merge.Asked.set() && r.Merge.RetryAt == 0 &&
		!r.isWithGitHub() && r.Merge.Removed.Why == ""
}

// queuedToMerge tells whether the pull request needs its base branch's merge slot. With fresh_for 0, each merge
// invalidates the runs of the others, so they are tested and merged one at a time.
func (r *reading) queuedToMerge() bool {
	stalled := r.Recheck.Answers.Failure != "" || slices.ContainsFunc(r.Queue, func(p pending) bool { return p.Failure != "" })
	if r.policy.Merge.FreshFor > 0 || !r.mergesAutomatically() || stalled {
		return false
	}
	// A pull request keeps the slot while its repeat runs, so the repeat counts as passed here.
	assumed := *r
	assumed.Runs = slices.Clone(r.Runs)
	for i, run := range r.Runs {
		if run.isRepeat() && run.is(RunStarted) {
			assumed.Runs[i].Phase = string(RunPassed)
		}
	}
	return !assumed.blocked()
}

func (r run) isRepeat() bool { return r.Stamp.Origin == fromRepeat }

func (f MergeSlot) apply(st *step) {
	if f.First && !st.Merge.HasSlot {
		st.Recheck.begin()
		st.Recheck.Unconfirmed = true
	}
	st.Merge.HasSlot = f.First
}

// testedAt is when the oldest of the jobs that a verdict rests on had ended.
func (r run) testedAt() int64 { return cmp.Or(r.FirstEndedAt, r.HandedAt, r.EndedAt) }

// longWait is after how many seconds a request no longer starts on the base that it was made on.
const longWait = 3600

// renewWaitingRuns moves runs that have waited long to the newest base. Otherwise their result would be stale from the start.
func (st *step) renewWaitingRuns() Need {
	if !st.isOpen() || st.standing() != Ready || st.awaitsPrecheck() {
		return nil
	}
	failed := st.failure != ""
	for i, r := range st.Runs {
		switch {
		case !r.is(RunWaiting) || st.now-r.Stamp.At <= longWait:
		case st.pipelineNeed(r) != nil:
			// It was renewed, and waits for that base's pipeline file.
		case st.newestBase != "":
			st.Runs[i].BaseTip = st.newestBase
		case failed:
			// It starts all the same, and its pass counts as being as old as its base.
			st.Runs[i].FirstEndedAt, st.failure = r.Stamp.At, ""
		default:
			return NeedBaseTip{Branch: st.Head.Base}
		}
	}
	return nil
}

// repeatOldPass starts the tests again if all that is left is to merge, and
// their pass is old and was on a base that has moved.
func (j *judging) repeatOldPass() Need {
	freshFor := j.policy.Merge.FreshFor
	if !j.mergesAutomatically() || freshFor == 0 && !j.Merge.HasSlot || j.blocked() {
		return nil
	}
	old := j.decidingRuns()[0]
	if freshFor > 0 && time.Duration(max(j.now, j.Thread.SeenAt)-old.testedAt())*time.Second <= freshFor {
		return nil
	}
	return j.repeat(old)
}

// repeat starts a run like an old one on the newest base, unless that would be the same run.
func (j *judging) repeat(old run) Need {
	tip, stop := j.baseTip()
	if stop != nil {
		return stop.need
	}
	pinned, stop := j.pinBeside()
	switch {
	case stop != nil && stop.need != nil:
		return stop.need
	case stop != nil:
		// The next request is told why it cannot be repeated.
		j.Runs = without(j.Runs, func(r run) bool { return r.Number == old.Number })
		return nil
	case j.onHead(old) && tip == old.BaseTip && slices.Equal(pinned, old.Beside) && !old.Adopted:
		// Another bot's run does not say which base it had.
		return nil
	}
	again := run{
		Kind: old.Kind, Stamp: stamp{At: j.now, Origin: fromRepeat}, By: old.By, BaseTip: tip, Beside: pinned,
		Target: old.Target, Asked: old.Asked, Required: true, Enabled: old.Enabled, ByPath: old.ByPath, EnablesNone: old.EnablesNone,
		GPUs: old.GPUs, Workflows: old.Workflows, Variables: old.Variables,
	}
	for _, companion := range old.With {
		now, known := j.pending.Others[companion.Ref.String()]
		if !known {
			return NeedOther{Ref: commands.Ref(companion.Ref)}
		}
		// Nobody has asked for its newer commits, so it gets only those that are merged.
		if ThreadState(now.State) == Merged {
			companion = now
		} else if now.Base == companion.Base {
			companion.BaseTip = now.BaseTip
		}
		again.With = append(again.With, companion)
	}
	if j.fitToPolicy(&again); again.lacksFlavours() {
		j.Runs = without(j.Runs, func(r run) bool { return r.Number == old.Number })
		return nil
	}
	if need := j.pipelineNeed(again); need != nil {
		return need
	}
	j.start(j.addRun(again))
	return nil
}

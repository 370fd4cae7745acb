package labels

import (
	"cmp"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
)

// headWait is how many seconds a command waits for the webhook that would say
// when an unannounced head arrived.
const headWait = 5

// changeHead records a new commit or base branch, and ends what belonged to the old one.
func (st *step) changeHead(f Snapshot) {
	old := st.Head
	if st.isOwnMove(f) {
		// Whatever was written before the move was meant for the branch it leads to.
		st.Head.Base, st.Thread.Routed = f.Base, false
		return
	}
	st.leaveHeadInStack()
	st.Head = head{
		SHA: f.Head, Base: f.Base, Epoch: old.Epoch + 1, Since: f.At.Unix(),
		OtherAt: st.Thread.SeenAt, OtherBaseAt: old.OtherBaseAt, PrecheckDue: true, Former: old.Former, UpdatedAt: old.UpdatedAt,
	}
	if f.Head != old.SHA {
		st.Head.addFormer(old.SHA)
	}
	if !st.Thread.Known {
		return
	}
	if f.Base != old.Base {
		// Changing the base does not show that the person trusts the commit.
		st.Head.AutoTested = f.Head == old.SHA
		st.Head.OtherBaseAt = f.At.Unix()
		st.Thread.Routed = false
		st.lapseForNewBase(old.Base)
	}
	st.cancelMerge(whyHeadMoved(f.Head))
	st.Merge = merge{}
	st.dropRunsOfOldHead(f.Head)
}

func (st *step) isOwnMove(f Snapshot) bool {
	branch := st.branch()
	return branch != nil && branch.RetargetTo == f.Base && f.Head == st.Head.SHA && !st.Thread.Active
}

// learnHeadTime uses any snapshot, however late, to tell when the present head arrived.
func (st *step) learnHeadTime(f Snapshot) {
	h, at := &st.Head, f.At.Unix()
	if f.Head != h.SHA || f.Base != h.Base {
		if at > h.Since {
			// The head left and came back without our seeing it, or the last read lagged.
			st.Thread.Stale = true
			h.Since, h.Pusher, h.Opening = st.Thread.SeenAt, person{}, false
			h.OtherAt = max(h.OtherAt, at)
		} else if at < h.Since {
			h.OtherAt = max(h.OtherAt, at)
		}
		return
	}
	if at < h.OtherAt {
		return
	}
	switch f.Cause {
	case Pushed, Retargeted:
		if f.Cause == Retargeted && !st.Thread.Active && h.Epoch == 1 {
			return
		}
		h.Since, h.OtherAt, h.Pusher, h.Opening = at, at, person(f.Sender), false
		if f.Cause == Retargeted {
			h.OtherBaseAt = at
		}
	case Opened:
		h.Since, h.Pusher, h.Opening = at, person(f.Sender), h.OtherAt == 0
	default:
		if at > h.OtherAt {
			h.Since = min(h.Since, at)
		}
		h.Opening = h.Opening || h.OtherAt == 0 && f.untouched()
	}
	h.OtherBaseAt = min(h.OtherBaseAt, h.Since)
}

// testOnPush queues the request that a tester's push stands for.
func (st *step) testOnPush(f Snapshot) {
	if !st.policy.Rules.TestOnPush || st.Head.AutoTested || f.Head != st.Head.SHA || !st.isOpen() {
		return
	}
	var by Person
	switch {
	case f.Cause == Opened || f.Cause == Pushed:
		by = f.Sender
	case f.Cause == Read && !f.FromFork && st.policy.Rules.WritersTest:
		// No webhook names the pusher, but only writers can push to this branch.
		by = f.Author
	default:
		return
	}
	if f.ByApp && by.ID == f.Author.ID {
		// The App's own push is nobody's request, whatever access GitHub reports for it.
		return
	}
	st.Head.AutoTested = true
	st.enqueue(pending{
		Stamp: stamp{At: st.Head.Since, Origin: string(FromPush)},
		By:    person(by), Body: "test", Commit: f.Head, Read: f.Cause == Read,
	})
}

// requireFreshRead has the pull request read before a command is judged, because the webhook of an earlier change may
// still be on its way.
func (j *judging) requireFreshRead() *outcome {
	if j.Thread.PullRequest && !j.pending.Read {
		return &outcome{need: NeedThread{}}
	}
	return nil
}

// invalidateHeadUntil has commands written up to a time refused, even if they name the commit.
func (st *step) invalidateHeadUntil(until int64) {
	h := &st.Head
	h.Since, h.OtherAt, h.OtherBaseAt, h.Opening = until, until, until, false
}

// bindToHead lets a command go on only if its writer can have seen the present head.
func (j *judging) bindToHead() *outcome {
	if !j.Thread.PullRequest {
		return nil
	}
	if stop := j.requireFreshRead(); stop != nil {
		return stop
	}
	if !j.isOpen() {
		return refuse(whyClosed)
	}
	h, written := j.Head, j.stamp().At
	named, quiet := cmp.Or(j.pending.Commit, j.command.At), int64(j.policy.Rules.PushQuietTime.Seconds())
	switch {
	case named != "" && !strings.HasPrefix(h.SHA, named):
		return j.askAgain(whyOtherCommit(named, h.SHA))
	case named != "" && !j.pending.Listed && written >= h.OtherBaseAt, h.Opening:
		return nil
	case written <= h.Since && written >= h.OtherAt && j.awaitsHead():
		return &outcome{waitUntil: j.pending.HeadWait}
	case written < h.OtherAt:
		return j.askAgain(whyHeadMoved(h.SHA))
	case written <= h.Since:
		return j.askAgain(whyOrderUnknown(h.SHA))
	case quiet == 0, written-max(h.Since, h.HiddenUntil) > quiet:
		return nil
	case j.awaitsHead():
		return &outcome{waitUntil: j.pending.HeadWait}
	}
	return j.bindInQuietTime()
}

func (j *judging) namesHead() bool { return strings.HasPrefix(j.Head.SHA, j.command.At) }

// awaitsHead tells whether the webhook of the last push may yet arrive.
func (j *judging) awaitsHead() bool {
	if j.Head.Pusher.ID != 0 {
		return false
	}
	if j.pending.HeadWait == 0 {
		j.pending.HeadWait = j.now + headWait
	}
	return j.now < j.pending.HeadWait
}

// bindInQuietTime covers a push timed to land while someone types their approval.
func (j *judging) bindInQuietTime() *outcome {
	if j.Head.Pusher.ID != 0 {
		trusted, need := j.has(j.Head.Pusher, commands.Tester)
		if need != nil {
			return &outcome{need: need}
		}
		if trusted {
			return nil
		}
	}
	if j.Head.HiddenUntil > j.Head.Since {
		return j.askAgain(whyShownLate(j.Head.SHA))
	}
	return j.askAgain(whyJustPushed(j.Head.SHA))
}

func (j *judging) askAgain(why string) *outcome {
	return &outcome{verdict: Refused, why: why, retry: j.command.Line(j.Head.SHA)}
}

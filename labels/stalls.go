package labels

import (
	"cmp"
	"slices"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// A thread is stalled while GitHub does not give the thread, its comments or its changes, or while its head is in
// doubt. Commands that only stop something or ask are carried out all the same. Their stamps keep the written order.

// ReadFailed says that NeedThread, NeedComments or NeedContent got no answer.
// The machine does what it can without one, and asks again at the next Tick.
type ReadFailed struct {
	Need   Need
	Reason string
	// Lasting failures are shown. A first one is usually over before anyone could read of it.
	Lasting bool
}

func (f ReadFailed) apply(st *step) {
	if st.Unread.paused = true; f.Lasting && st.Thread.Known {
		st.Unread.Why, st.Unread.Failure = whyNotGiven(f.Need, f.Reason), f.Reason
		st.Thread.Shown = st.Thread.Shown || !st.Thread.Active && st.isOpen() && st.isHandled()
	}
}

// IsRead tells whether the failure of a need is a ReadFailed.
func IsRead(need Need) bool {
	switch need.(type) {
	case NeedThread, NeedComments, NeedContent:
		return true
	}
	return false
}

func (r *reading) isHandled() bool { return r.standing() != Ignored && r.standing() != Misdirected }

// stall returns the failure that commands are told, which is empty for one that is not shown yet.
func (r *reading) stall() (failure string, stalled bool) {
	if r.Head.Doubt.SHA != "" {
		return cmp.Or(r.Unread.Failure, failureOldHead), true
	}
	return r.Unread.Failure, r.Unread.paused
}

// advancePaused is all that can be done after a ReadFailed.
func (st *step) advancePaused() Need {
	if !st.Thread.Known {
		return nil
	}
	need := st.judgeQueue()
	if st.isOpen() && st.isHandled() && !st.awaitsPrecheck() && !st.Restore.CatchingUp {
		st.announceHolds()
	}
	return need
}

// endStall forgets a failed read once the machine has got past its reads.
func (st *step) endStall(need Need) {
	if _, jobs := need.(NeedJobs); !st.Unread.paused && !jobs && !IsRead(need) {
		st.Unread = unread{}
	}
}

// goesAhead tells whether a command is carried out even while earlier ones wait.
func (j *judging) goesAhead() bool {
	return slices.Contains([]commands.Kind{
		commands.Hold, commands.Reject, commands.Close, commands.Abort, commands.Status, commands.Help,
	}, j.command.Kind)
}

// judgeAhead judges a command out of turn, or returns nil if it has to wait.
func (j *judging) judgeAhead() *outcome {
	_, stalled := j.stall()
	kind := j.command.Kind
	switch {
	case j.goesAhead() && kind != commands.Reject, stalled && (kind == "" || j.command.Mistake != nil):
		return j.judge()
	case !j.isHandled() || j.isMerged() || j.predatesRestore(*j.pending) || j.pending.Unverified || j.command.Mistake != nil:
		return nil
	case kind == commands.Reject:
		return j.rejectAhead()
	case kind == commands.Approve && stalled:
		// From someone who signs nothing it is prose, which must not be told to wait.
		return j.checkRights()
	}
	return nil
}

// rejectAhead has a rejection count at once, for each category that it may turn out to be for.
// It stays in the queue, and is judged in its turn against the changes as they then are.
func (j *judging) rejectAhead() *outcome {
	if j.pending.Rejects != nil || j.command.At != "" && !j.namesHead() {
		return nil
	}
	if stop := j.checkRights(); stop != nil {
		return stop
	}
	possible := j.required()
	if !j.contentCurrent() {
		possible = sortedSet(append(possible, j.policy.CategoryNames()...))
	}
	var own []string
	for _, category := range firstSet(j.command.Categories, possible) {
		signs, need := j.isAmong(j.by(), j.signersOf(category))
		switch {
		case need != nil:
			return &outcome{need: need}
		case signs && slices.Contains(possible, category):
			own = append(own, category)
		case len(j.command.Categories) > 0:
			return nil
		}
	}
	if own != nil {
		j.answer(done())
		j.pending.Rejects = own
	}
	return nil
}

// signature returns the latest decision on a category, which may be a rejection that is still in the queue.
func (r *reading) signature(category string) (latest signature, queued bool) {
	latest = r.Signatures[category]
	for _, p := range r.Queue {
		if slices.Contains(p.Rejects, category) && !p.Stamp.before(latest.Stamp) {
			latest, queued = signature{Stamp: p.Stamp, Status: string(Rejected), By: p.By, Commit: r.Head.SHA}, true
		}
	}
	return latest, queued
}

// abortQueued refuses the requests that were written before an `abort`, and still wait for GitHub.
func (j *judging) abortQueued() (dropped bool) {
	j.Queue = without(j.Queue, func(p pending) bool {
		kind := j.parse(p.Body).Kind
		if !p.Stamp.before(j.stamp()) || !slices.Contains([]commands.Kind{commands.Test, commands.Build, commands.Retest}, kind) {
			return false
		}
		j.answerLater(p.Stamp, p.By, kind, Refused, whyAbortedWaiting(j.by().Login))
		dropped = true
		return true
	})
	return dropped
}

// stallBlockers puts a stall that is shown before the other blockers.
func (r *reading) stallBlockers(v View, others []Blocker) ([]Blocker, bool) {
	why := r.Unread.Why
	if why == "" && r.Head.Doubt.SHA != "" {
		why = whyHeadInDoubt(r.Head.Doubt.SHA, r.Head.SHA)
	}
	if why == "" || !r.isOpen() || !r.isHandled() {
		return nil, false
	}
	if len(others) > 0 && others[0].Kind == BlockedByStanding {
		others = append(r.holdBlockers(v), lists.Filter(r.signatureBlockers(v), func(b Blocker) bool { return b.Failed })...)
	}
	blockers := append([]Blocker{{Kind: BlockedByRecheck, Why: why}}, others...)
	if waiting := without(r.Queue, func(p pending) bool { return p.Failure == "" || p.Rejects != nil }); len(waiting) > 0 {
		blockers = append(blockers, Blocker{Kind: BlockedByCommand, Why: whyUnjudged(waiting)})
	}
	return blockers, true
}

package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
)

const (
	// A merge that GitHub refused is tried again after firstMergeRetry seconds,
	// doubling up to lastMergeRetry: another check may turn green without a webhook to us.
	firstMergeRetry = 60
	lastMergeRetry  = 3600
	// One that may only have come too soon first gets tooSoonTries more, after tooSoonWait seconds and then twice as long each time.
	tooSoonWait  = 5
	tooSoonTries = 4
)

func (j *judging) merge() *outcome {
	if stop := j.mayRunOnHead(); stop != nil {
		return stop
	}
	written := j.stamp()
	precheck, _ := j.precheckRun()
	switch {
	case j.Thread.Draft || written.At < j.Thread.DraftAt:
		return refuse(whyDraft)
	case j.awaitsPrecheck(), j.precheckStatus() != "" && precheck.EndedAt > written.At+clockSlack:
		return refuse(whyPrecheckFirst)
	case j.heldAfter(written) != "":
		return refuse(whyHeldSince(j.heldAfter(written)))
	case j.rejectedAfter(written) != "":
		return refuse(whyRejectedSince(j.rejectedAfter(written)))
	case j.isRaised():
		return refuse(j.whyRaised())
	}
	coordinator, need := j.isAmong(j.by(), j.policy.Coordinators())
	if need != nil {
		return &outcome{need: need}
	}
	if coordinator && !j.signsOwnWork() {
		j.setSignature(j.policy.ReleaseCategory, Approved)
	}
	if j.Merge.Asked.before(written) {
		j.Merge = merge{Asked: written, By: j.by(), Request: j.Merge.Request}
		j.Merge.Waived = j.waivers()
	}
	return done()
}

// cancelMerge takes back a `merge` command that has not been carried out yet.
func (st *step) cancelMerge(why string) {
	if m := &st.Merge; m.Asked.set() {
		st.answerLater(m.Asked, m.By, commands.Merge, Refused, why)
		m.Asked, m.By, m.TooSoon = stamp{}, person{}, 0
	}
}

func (MergeDone) apply(st *step) {
	st.Thread.State, st.Merge = string(Merged), merge{}
	st.dropWaitingRuns(whyMerged)
}

func (f MergeAccepted) apply(st *step) {
	switch {
	case !st.isOpen() || st.isEnqueued():
		st.Merge.Request = ""
	case f.Request == "":
		if st.joinQueue(""); f.Head != st.Head.SHA {
			st.leaveQueue(whyChangedInQueue)
		}
	case f.Head == st.Head.SHA:
		st.Merge.Request = f.Request
	}
}

func (f MergeRefused) apply(st *step) {
	m := &st.Merge
	if f.Head != st.Head.SHA || !st.isOpen() {
		return
	}
	if m.Request = ""; st.now < m.RetryAt {
		return
	}
	if f.TooSoon && m.TooSoon < tooSoonTries && m.Refusals == 0 {
		m.AgainAt = st.now + tooSoonWait<<m.TooSoon
		m.TooSoon++
		return
	}
	news := m.Refusal != f.Reason
	m.Refusal, m.LacksWorkflows = f.Reason, f.LacksWorkflows
	if m.Asked.set() {
		st.cancelMerge(m.whyRefused())
	} else if news {
		st.emit(Announce{Topic: NotMerged, Why: m.whyRefused()})
	}
	m.RetryAt = st.now + min(int64(firstMergeRetry)<<min(m.Refusals, 10), lastMergeRetry)
	m.Refusals++
}

func (m merge) whyRefused() string {
	if !m.LacksWorkflows {
		return whyGitHubRefused(m.Refusal)
	}
	return whyGitHubRefused(m.Refusal) + " The App lacks the permission `workflows: write`, which a change to `.github/workflows` needs." +
		" Merge it with GitHub's button, or have an admin grant that; `pleasetest doctor` says where."
}

// mayMerge tells whether nothing stands against a merge, whoever makes it.
func (r *reading) mayMerge(blockers []Blocker) bool {
	able := r.Thread.PullRequest && r.isOpen() && !r.Thread.Draft && r.standing() == Ready && !r.isRaised() &&
		r.contentCurrent() && r.oversize() == nil && !r.Thread.Stale && !r.Feed.Stale && r.Unread.Failure == ""
	switch {
	case !able:
		return false
	case r.Merge.Asked.set():
		return !slices.ContainsFunc(r.Queue, r.mayStopMerge)
	}
	return len(blockers) == 0 && !r.Recheck.Due
}

// mergeDue tells whether the bot should merge now.
func (r *reading) mergeDue(blockers []Blocker) bool {
	return r.wantsMerge() && r.Merge.AgainAt == 0 && !r.isWithGitHub() && r.mayMerge(blockers)
}

func (r *reading) wantsMerge() bool {
	return r.Merge.Asked.set() || r.policy.Merge.Automatic && r.Merge.RetryAt == 0 && r.Merge.Removed.Why == ""
}

// isWithGitHub tells whether GitHub has taken the merge, to make it later.
func (r *reading) isWithGitHub() bool { return r.Merge.Request != "" || r.isEnqueued() }

func (r *reading) isMerging(blockers []Blocker) bool {
	triedAgain := r.Merge.TooSoon > 0 && r.Merge.Refusals == 0 && r.wantsMerge() && r.Unread.Failure == ""
	underWay := r.isWithGitHub() && r.Enqueued.Leaving == "" || triedAgain
	return underWay && (len(blockers) == 0 || r.Merge.Asked.set() && !slices.ContainsFunc(r.Queue, r.mayStopMerge))
}

// mayStopMerge tells whether `merge` has to wait for a command. A look-up can
// fail for days, so of those that it delays only the ones that could cancel it count.
func (r *reading) mayStopMerge(p pending) bool {
	if p.Failure == "" {
		return true
	}
	kind := commands.Parse(p.Body, r.policy).Kind
	return kind == commands.Hold || kind == commands.Reject || kind == commands.Close
}

// dropImpossibleMerge keeps a `merge` that can no longer act from firing days later.
func (st *step) dropImpossibleMerge() {
	switch standing := st.standing(); {
	case !st.Merge.Asked.set():
	case standing == Ignored:
		st.cancelMerge(whyIgnored)
	case standing == Misdirected:
		st.cancelMerge(whyMisdirected(st.Head.Base, st.branch()))
	case st.oversize() != nil:
		st.cancelMerge(whyOversize(st.oversize()))
	case st.isRaised():
		st.cancelMerge(st.whyRaised())
	}
}

func (j *judging) setOpen(open bool) *outcome {
	switch {
	case j.isMerged():
		return refuse(whyMerged)
	case open && j.standing() == Misdirected && j.branch().Closed:
		return refuse(whyMisdirected(j.Head.Base, j.branch()))
	case j.stamp().before(j.Thread.Toggled):
		return refuse(whyToggledSince)
	}
	j.Thread.Toggled = j.stamp()
	if !open {
		j.cancelMerge(whyClosed)
	}
	if !open && j.isEnqueued() && j.Enqueued.Leaving == "" {
		// The closing may wait for the budget, and leaving the queue does not.
		j.leaveQueue(whyClosing)
	}
	j.emit(SetOpen{Open: open})
	return done()
}

func (j *judging) waiveLimit(over *excess, allowed *bool) *outcome {
	if stop := j.requireFreshRead(); stop != nil {
		return stop
	}
	switch {
	case over == nil && !*allowed:
		return refuse(whyNotOversize)
	case over != nil && over.final:
		return refuse(whyOversize(over))
	}
	*allowed = true
	return done()
}

func (r *reading) mayWaive(over *excess) config.People {
	if over.final {
		return config.People{}
	}
	return r.policy.IssueTrackers
}

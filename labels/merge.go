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
	}
	coordinator, need := j.isAmong(j.by(), j.policy.Coordinators())
	if need != nil {
		return &outcome{need: need}
	}
	if coordinator && !j.signsOwnWork() {
		j.setSignature(j.policy.ReleaseCategory, Approved)
	}
	if j.Merge.Asked.before(written) {
		j.Merge = merge{Asked: written, By: j.by()}
	}
	return done()
}

// cancelMerge takes back a `merge` command that has not been carried out yet.
func (st *step) cancelMerge(why string) {
	if m := &st.Merge; m.Asked.set() {
		st.answerLater(m.Asked, m.By, commands.Merge, Refused, why)
		m.Asked, m.By = stamp{}, person{}
	}
}

func (MergeDone) apply(st *step) {
	st.Thread.State, st.Merge = string(Merged), merge{}
	st.dropWaitingRuns(whyMerged)
}

func (f MergeRefused) apply(st *step) {
	m := &st.Merge
	if f.Head != st.Head.SHA || !st.isOpen() || st.now < m.RetryAt {
		return
	}
	if m.Asked.set() {
		st.cancelMerge(whyGitHubRefused(f.Reason))
	} else if m.Refusal != f.Reason {
		st.emit(Announce{Topic: NotMerged, Why: whyGitHubRefused(f.Reason)})
	}
	m.Refusal, m.RetryAt = f.Reason, st.now+min(int64(firstMergeRetry)<<min(m.Refusals, 10), lastMergeRetry)
	m.Refusals++
}

// mergeDue tells whether the bot should merge now.
func (r *reading) mergeDue(blockers []Blocker) bool {
	able := r.Thread.PullRequest && r.isOpen() && !r.Thread.Draft && r.standing() == Ready &&
		r.contentCurrent() && r.oversize() == nil && !r.Thread.Stale && !r.Feed.Stale && r.Unread.Failure == ""
	switch {
	case !able:
		return false
	case r.Merge.Asked.set():
		return !slices.ContainsFunc(r.Queue, r.mayStopMerge)
	}
	return r.policy.Merge.Automatic && len(blockers) == 0 && r.Merge.RetryAt == 0 && !r.Recheck.Due
}

// mayStopMerge tells whether `merge` has to wait for a command. A look-up can
// fail for days, so of those that it delays only the ones that could cancel it count.
func (r *reading) mayStopMerge(p pending) bool {
	if p.Failure == "" {
		return true
	}
	kind := commands.Parse(p.Body, r.policy).Kind
	return kind == commands.Hold || kind == commands.Close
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

package labels

// A comment, a team or the base branch can change without a webhook. So they are checked again when the last blocker
// goes, and at each Refresh, which precedes every merge.

func (c *recheck) begin() { c.Due, c.Answers = true, pending{} }

// rechecking lets the recheck use the same look-ups as a command.
func (st *step) rechecking() *judging { return &judging{step: st, pending: &st.Recheck.Answers} }

func (st *step) recheck() Need {
	c := &st.Recheck
	if !st.isOpen() || st.standing() != Ready {
		return nil
	}
	// A result is announced before a repeat can replace its run.
	st.announceResults()
	if st.noteBlockers(); st.Feed.Stale {
		return st.threadNeed()
	}
	if !c.Due && st.hasPassToRepeat() {
		c.begin()
	}
	if !c.Due || st.now < c.Answers.RetryAt {
		return nil
	}
	j := st.rechecking()
	need := j.checkSigners()
	if need == nil {
		need = j.repeatOldPass()
	}
	if need == nil {
		need = j.repeatAtBottom()
	}
	if need == nil {
		need = j.checkNewestPipeline()
	}
	switch {
	case need == nil:
		c.Due, c.Unconfirmed, c.Answers = false, false, pending{}
	case st.failure != "":
		c.Answers = pending{Failure: st.failure, Failures: c.Answers.Failures + 1, RetryAt: st.retryAt(c.Answers.Failures)}
		return nil
	}
	return need
}

// blocked tells whether a pull request lacks anything but the bot's own last steps.
func (r *reading) blocked() bool {
	return r.testStatus() != Approved || r.isMerged() || len(r.obstacles(r.outline())) > 0
}

// noteBlockers begins a recheck if the last blocker has gone.
func (st *step) noteBlockers() {
	if !st.Thread.PullRequest {
		return
	}
	if st.Merge.Unblocked {
		// Unblocked stays set only while nothing else blocks the merge.
		st.Merge.Unblocked = false
		st.Merge.Unblocked = !st.blocked()
	}
	c, blocked := &st.Recheck, st.blocked()
	if c.Blocked && !blocked {
		c.begin()
		st.Feed.Stale = st.Feed.Stale || len(st.grants()) > 0
	}
	c.Blocked, c.Unconfirmed = blocked, !blocked && (c.Blocked || c.Unconfirmed)
	st.Merge.HasSlot = st.Merge.HasSlot && st.queuedToMerge()
}

func (r *reading) recheckBlockers() []Blocker {
	switch c := r.Recheck; {
	case !c.Due || !r.isOpen():
	case c.Answers.Failure != "":
		return []Blocker{{Kind: BlockedByRecheck, Why: whyRecheckFailed(c.Answers.Failure)}}
	case c.Unconfirmed:
		return []Blocker{{Kind: BlockedByRecheck, Why: whyRechecking}}
	}
	return nil
}

package labels

import (
	"slices"
	"time"
)

// For a while after a push, GitHub's reads and the payloads of other webhooks can still show the head before it.
// A force-push back to that head looks the same. Until the two can be told apart the head stays, and commands wait.

const (
	// headLag is for how many seconds after a push a pull request may show its old head, and branchLag its branch.
	headLag   = 60
	branchLag = 15
	// A doubted head is read again after firstReread seconds, doubling up to lastReread.
	firstReread = 2
	lastReread  = 300
	// maxFormerHeads bounds how many are remembered.
	maxFormerHeads = 20
)

// HeadLag is for how long after a push a read may show the old head, unless something proves that it lasts longer.
const HeadLag = headLag * time.Second

// ShowsFormerHead tells whether a read needs its BranchTip.
func (s State) ShowsFormerHead(f Snapshot) bool { return s.stored.Head.wasOnce(f.Head) }

func (h head) wasOnce(sha string) bool { return sha != h.SHA && slices.Contains(h.Former, sha) }

func (h *head) addFormer(sha string) {
	if sha != "" && !slices.Contains(h.Former, sha) {
		h.Former = append(slices.Clone(h.Former[max(0, len(h.Former)+1-maxFormerHeads):]), sha)
	}
}

// isOlder tells whether a read is of an older version of the pull request than one that had the present head.
func (h head) isOlder(f Snapshot) bool {
	return f.Cause == Read && f.PullRequest && f.UpdatedAt.Unix() < h.UpdatedAt
}

// doubts tells whether a snapshot may show what has already been replaced.
func (st *step) doubts(f Snapshot) bool {
	h := st.Head
	age := f.At.Unix() - h.Since
	switch {
	case h.isOlder(f):
		return st.contradicts(f)
	case f.Cause == Pushed || !h.wasOnce(f.Head):
		return false
	case f.Cause != Read:
		return age >= 0
	case f.BranchTip == "":
		return age < headLag
	}
	return f.BranchTip != f.Head || age < branchLag
}

// takeDoubted takes all of a snapshot but its head, and has the pull request read again.
func (st *step) takeDoubted(f Snapshot) {
	shown := f
	if f.Head = st.Head.SHA; !st.Head.isOlder(f) {
		st.takeIfNewest(f)
	}
	st.Thread.Stale = true
	switch h := &st.Head; {
	case f.Cause == Read:
		if h.Doubt.SHA == "" {
			h.Doubt.Since = st.now
		}
		h.Doubt.SHA, h.Doubt.RetryAt = shown.Head, st.now+min(max(st.now-h.Doubt.Since, firstReread), lastReread)
	case f.Cause == Retargeted:
		st.learnHeadTime(f)
	case f.At.Unix()-h.Since >= headLag:
		// So long after the push it was probably there, and someone may have written a command for it.
		st.learnHeadTime(shown)
	}
}

// isOvertakenPush tells whether a push's webhook has come after a later snapshot that still showed the old head.
func (st *step) isOvertakenPush(f Snapshot) bool {
	h, at := st.Head, f.At.Unix()
	switch {
	case f.Cause != Pushed || f.Before != h.SHA || f.Head == h.SHA || f.Base != h.Base || st.Thread.SeenAt-at > headLag:
		return false
	case h.wasOnce(f.Head):
		return at > h.Since || at == h.Since && h.Doubt.SHA == f.Head
	}
	// A head that no webhook announced is dated by a read, which may be the one that lagged.
	return at >= h.Since || h.Pusher.ID == 0
}

// takeOvertakenPush takes only the head: the rest of the webhook is out of date.
func (st *step) takeOvertakenPush(f Snapshot) {
	st.changeHead(f)
	st.Head.OtherAt, st.Head.HiddenUntil, st.Thread.Stale = f.At.Unix(), st.Thread.SeenAt, true
}

// noteHeads keeps what later snapshots are held against.
func (st *step) noteHeads(f Snapshot) {
	h := &st.Head
	h.addFormer(f.Before)
	if f.Head == h.SHA {
		h.UpdatedAt = max(h.UpdatedAt, f.UpdatedAt.Unix())
	}
	if f.Cause != Read {
		return
	}
	if h.Doubt.SHA != "" && h.Doubt.SHA != h.SHA {
		h.HiddenUntil = f.At.Unix()
	}
	h.Doubt = headDoubt{}
}

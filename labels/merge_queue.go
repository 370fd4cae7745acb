package labels

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Under GitHub's merge queue a merge takes as long as the tests do. So what allowed it has to hold
// all that time, and the pull request leaves the queue when it no longer does.

// entryLag is for how many seconds a read of the queue may lack a pull request that GitHub says it has enqueued.
const entryLag = 60

// queueEntry is the pull request's stay in GitHub's merge queue. It is stored data, like the types in stored.go.
type queueEntry struct {
	Since int64 `json:"since"`
	// ID is GitHub's, and is empty until a read of the queue has shown the entry.
	ID string `json:"id,omitempty"`
	// Epoch is that of the head that joined.
	Epoch int `json:"epoch"`
	// ByCommand says that a `merge` command has put it there.
	ByCommand bool `json:"by_command,omitempty"`
	// Leaving is why it must not merge. Only the end of the stay takes that back.
	Leaving string `json:"leaving,omitempty"`
}

// removal keeps a pull request that the queue has failed from joining it again and again. It is stored data.
type removal struct {
	Why string `json:"why"`
	// Runs is the RunCount at the time. A later test run is someone's word to try again.
	Runs int `json:"runs,omitempty"`
}

// QueueEntry is what a read of GitHub's merge queue shows of the pull request.
type QueueEntry struct {
	// ID is empty if it is not in the queue, and Removal is then GitHub's word for why it left.
	ID, Removal string
	// RemovedByBot says that the bot itself took it out.
	RemovedByBot bool
}

// GroupFailed says that the pull request's merge group must not merge. Why is a sentence.
type GroupFailed struct{ Why string }

// Queue is where a pull request stands with GitHub's merge queue.
type Queue struct {
	// In says that it is in the queue, and Leaving that it must be taken out.
	In, Leaving bool
	// Cleared says that, as far as this pull request goes, a group that holds its head may merge now.
	Cleared bool
	// Why says why it is leaving, or why it has left and does not join again by itself.
	Why string
	// Run has the settings that a group must be tested with, and Paths are the changed files.
	Run   Run
	Paths []string
	// AcceptsIBFailures lets its group pass with failures that the integration build has too.
	AcceptsIBFailures bool
}

func (r *reading) isEnqueued() bool { return r.Enqueued.Since != 0 }

// HasMergeToFollow tells, without a View, whether the pull request is in a stack or its merge is with GitHub.
func (s State) HasMergeToFollow() bool {
	r := reading{state: s.stored}
	return r.isWithGitHub() || r.isRaised()
}

func (r *reading) joinedBeforeRestore() bool { return r.Enqueued.Since <= r.Restore.At }

func (st *step) joinQueue(id string) {
	st.Enqueued = queueEntry{Since: st.now, ID: id, Epoch: st.Head.Epoch, ByCommand: st.Merge.Asked.set()}
	st.Merge = merge{Asked: st.Merge.Asked, By: st.Merge.By, Waived: st.Merge.Waived}
}

func (f QueueEntry) apply(st *step) {
	switch e := &st.Enqueued; {
	case !st.isOpen() || st.branch() == nil:
	case f.ID != "" && st.isEnqueued() && (e.ID == "" || e.ID == f.ID):
		e.ID = f.ID
	case f.ID != "":
		st.joinQueue(f.ID)
	case !st.isEnqueued(), e.ID == "" && st.now < e.Since+entryLag:
	case e.ID != "" && e.Leaving == "" && isMergeRemoval(f.Removal):
		// The pull request shows as merged a moment later.
		e.ID, e.Since = "", st.now
	default:
		if e.Leaving == "" {
			st.failInQueue(st.whyGone(f))
		}
		*e = queueEntry{}
	}
}

// whyGone explains a removal that the state did not ask for. The bot's own was made without the state, or by one that is lost.
func (r *reading) whyGone(f QueueEntry) string {
	switch {
	case !f.RemovedByBot:
		return whyDequeued(f.Removal)
	case r.joinedBeforeRestore():
		return whyRemovalLost
	}
	return whyRemovedUnread
}

func isMergeRemoval(reason string) bool {
	return slices.Contains([]string{"merge", "merged", "already_merged"}, strings.ToLower(reason))
}

func (f GroupFailed) apply(st *step) {
	if st.isEnqueued() && st.Enqueued.Leaving == "" {
		st.failInQueue(f.Why)
	}
}

func (st *step) failInQueue(why string) {
	st.Merge.Removed = removal{Why: why, Runs: st.RunCount}
	st.leaveQueue(why)
}

func (st *step) leaveQueue(why string) {
	st.Enqueued.Leaving = why
	if m := &st.Merge; m.Asked.set() {
		// The announcement is the reply.
		st.emit(Answer{Source: m.Asked.source(), To: Person(m.By), Command: commands.Command{Kind: commands.Merge}, Head: st.Head.SHA, Verdict: Refused, Why: why})
		m.Asked, m.By = stamp{}, person{}
	}
	if !st.Thread.OptedOut {
		st.emit(Announce{Topic: LeftQueue, Why: why})
	}
}

// followQueue ends each step, so that no look-up comes between a veto and leaving the queue.
func (st *step) followQueue() {
	if m := &st.Merge; m.Removed.Why != "" && slices.ContainsFunc(st.decidingRuns(), func(r run) bool { return r.Number > m.Removed.Runs }) {
		m.Removed = removal{}
	}
	if !st.isOpen() {
		st.Enqueued, st.Merge.Request = queueEntry{}, ""
	}
	// It may have merged since a backup was made. Until it has been read, no group that holds it is green.
	if !st.isEnqueued() || st.Enqueued.Leaving != "" || st.Restore.CatchingUp && st.Thread.Stale {
		return
	}
	why := st.whyMustLeave()
	if e := &st.Enqueued; e.ByCommand && !st.Merge.Asked.set() && st.joinedBeforeRestore() {
		if e.ByCommand = false; why != "" {
			why = whyMergeRestored
		}
	}
	if why != "" {
		st.leaveQueue(why)
	}
}

// whyMustLeave is empty if the pull request may stay in the queue.
func (r *reading) whyMustLeave() string {
	e := r.Enqueued
	if e.Epoch != r.Head.Epoch {
		return whyChangedInQueue
	}
	if b, stopped := r.unwaivedBlocker(); stopped {
		return b.Why
	}
	if e.ByCommand && !r.Merge.Asked.set() && !r.policy.Merge.Automatic {
		return whyMergeWithdrawn
	}
	return ""
}

func (r *reading) queue(v View) Queue {
	if !r.isEnqueued() {
		return Queue{Why: r.Merge.Removed.Why}
	}
	q := Queue{In: true, Leaving: r.Enqueued.Leaving != "", Why: r.Enqueued.Leaving, Run: v.Next, Paths: r.paths()}
	q.Cleared = !q.Leaving && r.mayMerge(v.Blockers) && !r.Recheck.Due
	// `merge` can have gone past the tests. Companions that no request has pinned are left out.
	q.Run.With = nil
	ran, tested := lists.Find(r.decidingRuns(), r.isRequired)
	if tested {
		q.Run = r.exportRun(ran)
	}
	q.AcceptsIBFailures = r.policy.AcceptIBFailures || ran.is(RunFailed)
	return q
}

const (
	whyChangedInQueue = "It has changed since it joined the queue."
	whyMergeWithdrawn = "The command `merge` has been withdrawn."
	whyClosing        = "It is being closed."
	whyMergeRestored  = "The bot's database was restored from a backup, which ends the command `merge`."
	whyRemovalLost    = "The bot took it out. Its database has been restored from a backup, and does not say why."
	whyRemovedUnread  = "The bot took it out while it could not process this pull request's events, which might have included a hold."
)

func whyDequeued(reason string) string {
	switch strings.ToLower(reason) {
	case "manual":
		return "Someone took it out."
	case "merge_conflict":
		return "It conflicts with its base branch, or with a pull request ahead of it."
	case "ci_failure", "failed_checks":
		return "A check that the branch requires failed on its merge group."
	case "ci_timeout", "checks_timed_out":
		return "The checks of its merge group did not end within the queue's time limit, which an admin can raise."
	case "":
		return "GitHub gave no reason."
	}
	return "GitHub's reason is " + code(reason) + "."
}

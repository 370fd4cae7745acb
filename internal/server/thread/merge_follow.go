package thread

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// This file follows a merge that GitHub makes later. A webhook is only a reason to read, so a lost one costs only time.

const (
	// A merge in the background is polled after firstMergePoll, and then half as often each time, down to mergePoll.
	firstMergePoll = 2 * time.Second
	// mergePoll is also how often a pull request reads the merge queue, among the first placesPerPoll. Those behind read less often.
	mergePoll     = time.Minute
	placesPerPoll = 10
)

// queueNotes are what a thread notes of a merge that is with GitHub. They are stored data.
type queueNotes struct {
	// DueAt is when GitHub is asked next, and Stale has the queue read before then.
	DueAt time.Time `json:"due_at,omitzero"`
	Stale bool      `json:"stale,omitempty"`
	Polls int       `json:"polls,omitempty"`
	// Problem is why the last read failed.
	Problem string `json:"problem,omitempty"`
	// Swept is the last group that a sweep has told of.
	Swept string `json:"swept,omitempty"`
	// PullRequestID is set while a read has shown the pull request in the queue.
	PullRequestID string `json:"pull_request_id,omitempty"`
	Group         group  `json:"group,omitzero"`
	// Runs counts the runs of all its groups.
	Runs int `json:"runs,omitempty"`
	// Cleared is what the pull requests behind it were last woken for, and Shown a digest of what the outbox was last given.
	Cleared bool   `json:"cleared,omitempty"`
	Shown   string `json:"shown,omitempty"`
}

// forgetShown has the group's check earned and written again.
func (q *queueNotes) forgetShown() { q.Shown, q.Group.Verdict, q.Group.ReadAt = "", "", time.Time{} }

func queueNotesOf(thread store.Thread) queueNotes {
	var stored notes
	_ = json.Unmarshal([]byte(thread.Notes), &stored) // the thread's own reconciliation reports that
	return stored.Queue
}

// readMergeGroup takes a hint that the queue has changed.
func (r *Reconciliation) readMergeGroup(swept string) labels.Fact {
	r.notes.Queue.Stale, r.notes.Queue.DueAt = true, time.Time{}
	if swept != "" {
		r.notes.Queue.Swept = swept
	}
	if r.state.ThreadState() == "" {
		r.Stored.PullRequest = true
		return labels.Refresh{}
	}
	return labels.Tick{}
}

// SweepMergeGroups finds the groups that no webhook has told of, as when a person enqueues and the server only polls.
func (t *Reconciler) SweepMergeGroups(ctx context.Context, repo store.Repository) error {
	if policy := repo.ServedPolicy(t.Config()); policy == nil || t.Gate.Repository(policy, repo).ReadOnly() {
		return nil
	}
	groups, err := t.Repos.Client(repo).MergeGroups(ctx)
	switch {
	case forge.IsRefusal(err): // an empty repository answers 409
		return nil
	case err != nil || len(groups) == 0:
		return err
	}
	return t.Store.Write(ctx, func(tx *store.Tx) error {
		for number, commit := range groups {
			id := store.ThreadID{RepositoryID: repo.ID, Number: number}
			thread, err := tx.Thread(id)
			if known := queueNotesOf(thread); thread.Open && commit != known.Swept && commit != known.Group.Commit {
				err = inbox.Enqueue(tx, id, inbox.KindMergeGroup, inbox.MergeGroup{Commit: commit})
			}
			if store.IgnoreNotFound(err) != nil {
				return err
			}
		}
		return nil
	})
}

// followMerge comes after the thread's own reads, and passes their failure on. A failure of its own is only
// noted and tried again later, since it must not park an inbox that may yet get a veto.
func (r *Reconciliation) followMerge(ctx context.Context, failure error) error {
	q := &r.notes.Queue
	if !q.Stale && !r.state.HasMergeToFollow() {
		return failure
	}
	view := r.View()
	served := view.PullRequest && view.State == labels.Open && r.Policy.Branch(view.Base) != nil
	if r.ReadOnly() || !served && (view.State != "" || r.IsGone(failure)) {
		q.Stale, q.DueAt = false, time.Time{}
		return failure
	}
	isLeaving := func(effect labels.Effect) bool {
		announced, ok := effect.(labels.Announce)
		return ok && announced.Topic == labels.LeftQueue
	}
	if failure != nil || r.need != nil || q.PullRequestID != "" && slices.ContainsFunc(r.Effects, isLeaving) {
		// A veto waits for no read.
		q.DueAt = r.Now().Add(mergePoll)
		return failure
	}
	r.readStack(ctx, view)
	if q.Stale && q.Problem == "" || !r.Now().Before(q.DueAt) {
		q.Problem = ""
		r.noteProblem(r.readProgress(ctx))
	}
	if q.Problem == "" {
		r.noteProblem(r.advanceGroup(ctx))
	}
	return r.fetchOrStall(ctx)
}

func (r *Reconciliation) noteProblem(err error) {
	if err != nil {
		r.notes.Queue.Problem = publicReason(err)
		r.deps.Log.Warn("cannot follow a merge; it will be tried again", zap.String("repository", r.Repo.Name), zap.Int("number", r.ID.Number), zap.Error(err))
	}
}

// readStack only serves to name the pull request that this one waits for, so it can do without an answer.
func (r *Reconciliation) readStack(ctx context.Context, view labels.View) {
	if !view.Stack.Raised || view.Stack.BelowKnown {
		return
	}
	var read labels.StackRead
	if below, _ := r.Client().OpenBelow(ctx, r.ID.Number); len(below) > 0 {
		read.Below = below[len(below)-1]
	}
	r.Apply(read)
}

// readProgress asks about a merge in the background, and then about the queue, which is where that may have led.
func (r *Reconciliation) readProgress(ctx context.Context) error {
	q := &r.notes.Queue
	q.DueAt = r.Now().Add(mergePoll)
	if view := r.View(); view.MergeRequest != "" {
		if err := r.pollMerge(ctx, view); err != nil {
			return err
		}
	}
	if !q.Stale && !r.View().Queue.In {
		return nil
	}
	return r.readQueue(ctx)
}

func (r *Reconciliation) pollMerge(ctx context.Context, view labels.View) error {
	q := &r.notes.Queue
	progress, err := r.Client().PollMerge(ctx, r.ID.Number, view.MergeRequest)
	switch refused, isRefused := errors.AsType[*forge.RefusedError](err); {
	case isRefused:
		r.Apply(labels.MergeRefused{Head: view.Head, Reason: refused.Message, TooSoon: refused.MayBeTooSoon(), LacksWorkflows: refused.IsAboutWorkflows()})
		r.Apply(labels.Refresh{})
	case err != nil:
		return err
	case progress.Merged:
		r.Apply(labels.MergeDone{Head: view.Head})
	case progress.Request == "":
		r.Apply(labels.MergeAccepted{Head: view.Head})
	default:
		q.DueAt = r.Now().Add(min(firstMergePoll<<min(q.Polls, 5), mergePoll))
		q.Polls++
	}
	return nil
}

func (r *Reconciliation) readQueue(ctx context.Context) error {
	q, view := &r.notes.Queue, r.View()
	queue, err := r.Client().MergeQueueOf(ctx, r.ID.Number)
	if err != nil {
		return err
	}
	place := slices.IndexFunc(queue.Entries, func(e forge.QueueEntry) bool { return e.Number == r.ID.Number })
	if q.Stale = queue.Closed || place >= 0 && queue.Entries[place].Head != view.Head; q.Stale {
		r.Apply(labels.Refresh{})
		return nil
	}
	bySelf, err := r.deps.GitHub.IsSelf(ctx, queue.RemovedBy)
	if err != nil {
		return err
	}
	r.Apply(labels.QueueEntry{ID: queue.EntryID, Removal: queue.LastRemoval, RemovedByBot: bySelf})
	q.PullRequestID = ""
	if queue.EntryID != "" {
		q.PullRequestID = queue.PullRequestID
	}
	if place < 0 && queue.EntryID != "" {
		place = len(queue.Entries)
	}
	q.DueAt = r.Now().Add(mergePoll * time.Duration(1+place/placesPerPoll))
	// A group that is being tested keeps the pull requests that it was built with, also once those have merged.
	// So does one that GitHub has taken out of the queue to merge it, while the pull request still shows as open.
	if built := groupAt(queue.Entries, place); built.Commit != q.Group.Commit && queue.EntryID != "" || q.Group.Run == 0 {
		q.Group = built
	}
	if !queue.UpdatedAt.Before(q.Group.ReadAt) {
		// A green group can wait long for other checks, and the webhook of a veto may be lost.
		q.Group.ReadAt = time.Time{}
	}
	return nil
}

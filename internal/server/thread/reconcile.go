package thread

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// maxMessages bounds the memory that one reconciliation takes.
	maxMessages = 100
	// maxNeeds makes a thread with a long backlog commit now and then.
	maxNeeds = 200
	// triesOfMissing is how often a thread that GitHub does not know is asked for.
	triesOfMissing = 5
)

// Reconciliation is the work under one claim on a thread's inbox: messages become
// facts, the facts are applied, and one transaction stores all that follows.
type Reconciliation struct {
	ID       store.ThreadID
	Repo     store.Repository
	Policy   *config.Repository
	Stored   store.Thread
	Messages []store.Message
	// Effects are those of the facts applied so far.
	Effects []labels.Effect
	// Merging is set if the reconciliation decides on a merge that is being sent.
	Merging bool
	// ReadAt and ListedAt are GitHub's times at the reads of the thread and of its comments, if there were any.
	ReadAt, ListedAt time.Time
	Hook             Hook

	deps     *Reconciler
	executor Executor
	// claim is nil in a dry run, which only looks.
	claim *lane.Claim
	// cfg is the configuration that the whole reconciliation goes by.
	cfg *config.Config
	// startedAt is the database's time at the start, and localStart this machine's.
	startedAt, localStart time.Time

	notes notes
	// restoredAt is the database's last restore, and firstToMerge the thread's place in its merge queue.
	restoredAt   time.Time
	firstToMerge bool
	// begun is set once the state has been told of those, and of a new configuration.
	begun bool
	// unreadable is set if GitHub has kept failing to tell what the thread needs.
	unreadable bool

	state   labels.State
	need    labels.Need
	audit   []store.Fact
	triaged []triaged
	// storedGroup is the merge group that was stored, and groupRun the run to start for the present one.
	storedGroup group
	groupRun    *labels.StartRun
	// readOnlyEffects is how many of the Effects came while the thread was still read-only.
	readOnlyEffects int
	// seenState is set by a webhook that closes or reopens the pull request, and is passed on to its watchers.
	seenState labels.ThreadState
	// readLabels are those that a full read showed, if there was one.
	readLabels []string
	// accountIDs holds the ids of the accounts seen so far, by lower-case login.
	accountIDs map[string]int64
}

// beforeMerge marks the reconciliation that decides on a merge, and holds the facts that it adds.
type beforeMerge struct{ facts []labels.Fact }

// reconcile works on a claimed thread, and returns the view that it committed.
func (t *Reconciler) reconcile(ctx context.Context, claim *lane.Claim, merge *beforeMerge) (labels.View, error) {
	r, err := t.loadClaimed(ctx, claim)
	if err != nil {
		return labels.View{}, err
	}
	r.Merging = merge != nil
	fetching, stop := claim.KeepAlive(ctx)
	defer stop()
	if err := r.readMessages(fetching); err != nil {
		return labels.View{}, err
	}
	if r.Policy == nil {
		stop()
		return labels.View{}, claim.Commit(ctx, r.commitUnserved)
	}
	if len(r.Messages) == 0 || r.notes.Unanswered {
		// The tick brings back the unanswered need, which not every message does.
		r.Apply(labels.Tick{})
	}
	if merge != nil {
		for _, fact := range merge.facts {
			r.Apply(fact)
		}
	}
	// What has been learnt is committed even if GitHub fails to tell the rest.
	failure := r.fetchOrStall(fetching)
	if err := r.executor.Poll(fetching); err != nil {
		failure = err
	}
	failure = r.followMerge(fetching, failure)
	stop()
	r.unreadable = failure != nil && claim.Failures >= triesOfMissing
	if r.IsGone(failure) {
		t.Log.Warn("GitHub does not have what this thread needs; waiting for its next event",
			zap.String("repository", r.Repo.Name), zap.Int("number", r.ID.Number), zap.Error(failure))
		failure, r.need = nil, nil
	}
	view := r.View()
	if err := t.Store.WriteRepeatable(ctx, func(tx *store.Tx) error { return r.commit(tx, view, failure) }); err != nil {
		return labels.View{}, err
	}
	r.logAnswers()
	if failure != nil {
		return labels.View{}, lane.Released(failure)
	}
	if r.need != nil {
		view.MergeDue = false
	}
	return view, nil
}

func (r *Reconciliation) readMessages(ctx context.Context) error {
	if err := r.Hook.BeforeMessages(ctx); err != nil {
		return err
	}
	for _, message := range r.Messages {
		if err := r.read(ctx, message); err != nil {
			return fmt.Errorf("%s: %w", message.Kind, err)
		}
	}
	if r.Policy == nil {
		return nil
	}
	return r.Hook.AfterMessages(ctx)
}

func (t *Reconciler) loadClaimed(ctx context.Context, claim *lane.Claim) (*Reconciliation, error) {
	r, err := store.Get(ctx, t.Store, func(tx *store.Tx) (*Reconciliation, error) { return t.Load(tx, claim.Thread) })
	if err == nil {
		r.claim = claim
	}
	return r, err
}

// Load reads a thread and the messages that are due. Without a claim that is a dry run, which stores nothing.
func (t *Reconciler) Load(tx *store.Tx, id store.ThreadID) (r *Reconciliation, err error) {
	r = &Reconciliation{deps: t, ID: id, cfg: t.Config(), startedAt: tx.Now(), localStart: t.Now(), accountIDs: map[string]int64{}}
	if r.Messages, err = tx.DueMessages(id, maxMessages); err != nil {
		return nil, err
	}
	if r.Repo, err = tx.Repository(id.RepositoryID); store.IgnoreNotFound(err) != nil {
		return nil, err
	}
	r.Policy = r.Repo.ServedPolicy(r.cfg)
	if r.restoredAt, err = tx.RestoredAt(); err != nil {
		return nil, err
	}
	if err := r.loadThread(tx); err != nil {
		return nil, err
	}
	if r.Hook, err = t.NewHook(r); err != nil {
		return nil, err
	}
	r.executor, err = t.NewExecutor(r)
	return r, err
}

func (r *Reconciliation) loadThread(tx *store.Tx) (err error) {
	if r.Stored, err = tx.Thread(r.ID); err != nil {
		return store.IgnoreNotFound(err)
	}
	err = errors.Join(r.state.UnmarshalJSON([]byte(r.Stored.State)), r.LoadNotes(&r.notes))
	r.notes.endFutureWaits(r.startedAt)
	r.storedGroup = r.notes.Queue.Group
	if err != nil || r.notes.MergeQueue == "" {
		return err
	}
	first, err := tx.FirstToMerge(r.ID.RepositoryID, r.notes.MergeQueue)
	r.firstToMerge = first == r.ID.Number
	return err
}

// View is what the state amounts to, after the facts applied so far.
func (r *Reconciliation) View() labels.View { return r.state.View(r.Policy) }

// Complete tells whether the state machine has been told all that it asked for.
func (r *Reconciliation) Complete() bool { return r.need == nil }

// IsGone tells whether err is a "not found" from GitHub that has been retried often enough to be final.
func (r *Reconciliation) IsGone(err error) bool {
	tries := triesOfMissing
	if _, changes := r.need.(labels.NeedContent); changes {
		tries = forge.TriesOfNewCommit
	}
	return (errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrNoCommit)) && r.claim != nil && r.claim.Failures >= tries
}

// Record adds entries to the thread's audit trail.
func (r *Reconciliation) Record(entries ...store.Fact) { r.audit = append(r.audit, entries...) }

// begin applies what has changed around the thread, before any message can be judged without it.
func (r *Reconciliation) begin() {
	r.begun = true
	known := r.Stored.State != ""
	if known && r.Stored.RenderedUnder != r.cfg.Fingerprint {
		r.Apply(labels.Reloaded{})
	}
	if r.restoredAt.After(r.notes.RestoredAt) {
		if r.notes.RestoredAt = r.restoredAt; known {
			r.notes.forgetShown()
		}
		r.Apply(labels.Restored{At: r.restoredAt})
	}
	if known && r.Policy.Merge.FreshFor == 0 && r.Policy.Merge.Automatic {
		r.Apply(labels.MergeSlot{First: r.firstToMerge})
	}
}

// Now is the database's time, without asking it again.
func (r *Reconciliation) Now() time.Time { return r.startedAt.Add(r.deps.Now().Sub(r.localStart)) }

// Apply gives the state machine a fact.
func (r *Reconciliation) Apply(fact labels.Fact) {
	if !r.begun {
		r.begin()
	}
	result := labels.Apply(r.state, fact, r.Policy, r.Now())
	// A reload asks only for what it needs itself.
	if _, reloaded := fact.(labels.Reloaded); !reloaded || result.Need != nil {
		r.need = result.Need
	}
	stateChange, changed := history.OfStateChange(fact, r.state.ThreadState(), result.State.ThreadState())
	r.state = result.State
	r.Effects = append(r.Effects, result.Effects...)
	r.audit = append(r.audit, auditEntries(fact, result.Effects, r.Policy)...)
	if changed {
		r.audit = append(r.audit, stateChange.Stored())
	}
}

func (r *Reconciliation) fetchNeeds(ctx context.Context) error {
	for range maxNeeds {
		if r.need == nil {
			return nil
		}
		fact, err := r.fetch(ctx, r.need)
		if err != nil {
			return err
		}
		r.Apply(fact)
	}
	return nil
}

// Client returns the GitHub client for the thread's repository.
func (r *Reconciliation) Client() *forge.Repo { return r.deps.Repos.Client(r.Repo) }

func (r *Reconciliation) logAnswers() {
	for _, effect := range r.Effects {
		if a, ok := effect.(labels.Answer); ok && a.Command.Kind != "" {
			r.deps.Metrics.Commands.WithLabelValues(string(a.Command.Kind), string(a.Verdict)).Inc()
			r.deps.Log.Info("command", zap.String("repository", r.Repo.Name), zap.Int("number", r.ID.Number),
				zap.String("by", a.To.Login), zap.String("command", string(a.Command.Kind)),
				zap.String("verdict", string(a.Verdict)), zap.String("why", a.Why))
		}
	}
}

// Package thread reconciles pull requests and issues. It turns the messages in a thread's inbox into
// facts for the state machine in labels, and commits the new state with its jobs and writes. It also merges.
package thread

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/investigate"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/metrics"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/repos"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

// Reconciler works on the threads' inboxes.
type Reconciler struct {
	Store        *store.Store
	GitHub       *forge.App
	Queue        *queue.Queue
	Repos        *repos.Directory
	Lanes        *lane.Pool
	Gate         gate.Gate
	Config       func() *config.Config
	Baselines    *baseline.Baselines
	Investigator *investigate.Investigator
	Links        wording.Links
	AppID        int64
	Metrics      *metrics.Set
	Log          *zap.Logger
	Now          func() time.Time
	// NewHook and NewExecutor are called once for each reconciliation, when it has been loaded.
	NewHook     func(*Reconciliation) (Hook, error)
	NewExecutor func(*Reconciliation) (Executor, error)
	// Listeners each get every webhook that is about no one thread.
	Listeners []Listener
}

// Lane reads the inboxes. onRepeatedFailure is told of one that keeps failing, which may hold a veto.
func (t *Reconciler) Lane(onRepeatedFailure func(*store.Tx, store.ThreadID) error) lane.Handler {
	return lane.Handler{Kind: store.InboxLane, Workers: 16, Handle: t.handle, OnRepeatedFailure: func(tx *store.Tx, id store.ThreadID) error {
		return errors.Join(onRepeatedFailure(tx, id), dequeueUnread(tx, id))
	}}
}

func (t *Reconciler) handle(ctx context.Context, claim *lane.Claim) error {
	if claim.Thread.Number == 0 {
		return t.readRepositoryInbox(ctx, claim)
	}
	_, err := t.reconcile(ctx, claim, nil)
	return err
}

// rerenderBatch is how many threads one transaction wakes.
const rerenderBatch = 200

// ApplyConfig stores a configuration, and wakes the open threads that were rendered under another.
func (t *Reconciler) ApplyConfig(ctx context.Context, cfg *config.Config) error {
	var open []store.ThreadID
	err := t.Store.Write(ctx, func(tx *store.Tx) (err error) {
		open, err = tx.OpenThreadsNotUnder(cfg.Fingerprint)
		return errors.Join(err, tx.SaveConfiguration(cfg.Source()), wakeLeftUnfinished(tx))
	})
	for batch := range slices.Chunk(open, rerenderBatch) {
		err = errors.Join(err, t.Store.Write(ctx, func(tx *store.Tx) (err error) {
			for _, id := range batch {
				err = errors.Join(err, tx.EnqueueMessageBehind(id, inbox.KindReloaded, nil, store.Bulk))
			}
			return err
		}))
	}
	return err
}

// Hook takes part in one reconciliation, to take the thread over from another bot or to compare with it.
type Hook interface {
	// BeforeMessages is called first. The Policy is nil if the repository is not served.
	BeforeMessages(context.Context) error
	AfterMessages(context.Context) error
	// OnEvent sees each webhook, OnRead each full read of the thread, and OnSnapshot each form of it that the state machine gets.
	OnEvent(forge.Event)
	OnRead(forge.Thread)
	OnSnapshot(forge.Thread)
	// OnLabelChange sees each change of a label by someone else.
	OnLabelChange(by forge.User, at time.Time)
	// Commit may be called twice, so it must not change the Hook.
	Commit(*Commit) error
}

// Executor takes part in one reconciliation, to follow the runs that another system carries out.
type Executor interface {
	// External returns nil for a run that is for our own runners.
	External(*Commit, labels.StartRun) *ci.External
	// IsReport tells whether a comment is the other system's report, and so no command.
	IsReport(author labels.Person, comment forge.Comment) bool
	// IsOptional tells whether the other system has said that a run does not count for the merge.
	IsOptional(run int) bool
	// OnComment sees each new or listed comment.
	OnComment(context.Context, forge.Comment) error
	// OnStatuses is called when the head's commit statuses may have changed.
	OnStatuses()
	// Poll reads what has been reported. Its error holds up a merge.
	Poll(context.Context) error
	// Commit may be called twice, so it must not change the Executor.
	Commit(*Commit) error
}

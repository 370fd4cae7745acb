package jenkins

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/repos"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread"
	"github.com/pleasetest/pleasetest/internal/server/upkeep"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// Executor hands runs to Jenkins, and follows them by the statuses and comments that cms-bot's jobs post.
type Executor struct {
	Store  *store.Store
	Queue  *queue.Queue
	Repos  *repos.Directory
	Gate   gate.Gate
	Config func() *config.Config
	Links  wording.Links
	Log    *zap.Logger
	Now    func() time.Time
}

// Lane sends the requests. They have a lane of their own, so that a slow Jenkins delays no label.
func (x *Executor) Lane() lane.Handler {
	return lane.Handler{Kind: store.ExecutorLane, Workers: 8, Handle: x.serve}
}

// Follow returns the Executor's part in one reconciliation.
func (x *Executor) Follow(r *thread.Reconciliation) (thread.Executor, error) {
	var stored threadNotes
	err := r.LoadNotes(&stored)
	return &follower{Executor: x, thread: r, notes: stored.Following}, err
}

// HandleEvent passes a status's webhook, which names only a commit, on to the pull requests on it.
func (x *Executor) HandleEvent(ctx context.Context, event forge.Event, repo store.Repository, _ time.Time) error {
	e, isStatus := event.(forge.StatusEvent)
	policy := repo.ServedPolicy(x.Config())
	if !isStatus || policy == nil || policy.Reporters().Empty() {
		return nil
	}
	sender, err := x.Repos.People.Identify(ctx, e.Sender)
	if err != nil || !policy.Reporters().HasLogin(sender.ListedAs) {
		return err
	}
	return x.Store.Write(ctx, func(tx *store.Tx) error {
		numbers, err := tx.OpenWithHead(repo.ID, e.SHA)
		for _, number := range numbers {
			err = errors.Join(err, tx.EnqueueMessage(store.ThreadID{RepositoryID: repo.ID, Number: number}, inbox.KindStatuses, nil, time.Time{}))
		}
		return err
	})
}

// AfterRestore drops the requests that waited at the backup.
func (x *Executor) AfterRestore(tx *store.Tx, restore *upkeep.Restore) error {
	runs, err := tx.PresumeHandedOver()
	for _, id := range runs {
		restore.Report(zap.Int64("run", id), zap.String("write", "jenkins"))
		if remarkErr := x.Queue.Remark(tx, id, "not handed to Jenkins, as "+upkeep.MayBeDone); !errors.Is(remarkErr, queue.ErrRunEnded) {
			err = errors.Join(err, remarkErr)
		}
	}
	return err
}

package thread

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Listener gets a webhook that is about a repository or an installation. repo is empty if it is not stored.
type Listener func(ctx context.Context, event forge.Event, repo store.Repository, receivedAt time.Time) error

// readRepositoryInbox handles the deliveries that are about no one thread.
func (t *Reconciler) readRepositoryInbox(ctx context.Context, claim *lane.Claim) error {
	r, err := t.loadClaimed(ctx, claim)
	if err != nil {
		return err
	}
	for _, message := range r.Messages {
		event, err := forge.ParseEvent(strings.TrimPrefix(message.Kind, inbox.WebhookPrefix), message.Body)
		if err != nil {
			t.Log.Warn("dropping a delivery that cannot be read", zap.String("event", message.Kind), zap.Error(err))
			continue
		}
		if rerun, ok := event.(forge.CheckRerunEvent); ok {
			err = t.rerunSuite(ctx, rerun)
		}
		for _, listen := range t.Listeners {
			err = errors.Join(err, listen(ctx, event, r.Repo, message.ReceivedAt))
		}
		if err != nil {
			return err
		}
	}
	return claim.Commit(ctx, r.commitUnserved)
}

// rerunSuite passes "Re-run all checks", which names only a commit, to the pull requests on it.
func (t *Reconciler) rerunSuite(ctx context.Context, e forge.CheckRerunEvent) error {
	if e.AppID != t.AppID {
		return nil
	}
	return t.Store.Write(ctx, func(tx *store.Tx) error {
		numbers, err := tx.OpenWithHead(e.Repository.ID, e.HeadSHA)
		for _, number := range numbers {
			id := store.ThreadID{RepositoryID: e.Repository.ID, Number: number}
			err = errors.Join(err, inbox.Enqueue(tx, id, inbox.KindRerun, inbox.Rerun{UserID: e.Sender.ID, Login: e.Sender.Login, Head: e.HeadSHA}))
		}
		return err
	})
}

package upkeep

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// checkpointEvery bounds how old a copy can be without being behind the database's record.
	checkpointEvery = time.Minute
	// LostWithin is how long after a restore the bot may meet a comment or a check of its own that the database has lost.
	LostWithin = 24 * time.Hour

	// MayBeDone is the reason given for work that is dropped after a restore.
	MayBeDone = "the database was restored, and this may have been done before"
)

// keepCheckpoints renews the database's record: in time, when an admin changes something, and at the end.
func (k *Keeper) keepCheckpoints(ctx context.Context) {
	changed, unsubscribe := k.Store.Subscribe(store.RecordTopic)
	defer unsubscribe()
	for last := false; !last; {
		select {
		case <-ctx.Done():
			last = true
		case <-changed:
		case <-time.After(checkpointEvery):
		}
		bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		if err := k.Checkpoint(bounded); err != nil {
			k.Log.Warn("the database could not be checked for a restore, and will be later", zap.Error(err))
		}
		cancel()
	}
}

// Checkpoint deals with a restore, if there has been one. The store has withdrawn what may have been revoked.
func (k *Keeper) Checkpoint(ctx context.Context) error {
	err := k.Store.Checkpoint(ctx)
	if _, unwritten := errors.AsType[store.RecordError](err); unwritten {
		k.Log.Warn("the database's record could not be written", zap.Error(err))
	} else if err != nil {
		return err
	}
	var r Restore
	err = k.Store.Write(ctx, func(tx *store.Tx) (err error) {
		r = Restore{}
		if r.sign, err = tx.TakeRestore(); err != nil || r.sign == "" {
			return err
		}
		r.unconfirmed, err = tx.UnconfirmedTokens()
		for _, step := range k.AfterRestore {
			err = errors.Join(err, step(tx, &r))
		}
		return errors.Join(err, dropRequests(tx), r.rereadThreads(tx))
	})
	if err == nil && r.sign != "" {
		r.logTo(k.Log)
	}
	return err
}

// Restore collects what was dropped after a restore, because it may have been done between the backup and now.
type Restore struct {
	sign        string
	unconfirmed []string
	reread      []store.ThreadID
	dropped     [][]zap.Field
}

// Report logs, once the transaction has committed, dropped work that will not come again by itself.
func (r *Restore) Report(fields ...zap.Field) { r.dropped = append(r.dropped, fields) }

// Reread has a thread read and rendered again even if it is closed.
func (r *Restore) Reread(id store.ThreadID) { r.reread = append(r.reread, id) }

// dropRequests drops the requests for integration builds, and for tests by a check's button. They carry no date, so they may have been served.
func dropRequests(tx *store.Tx) (err error) {
	for _, kind := range []string{inbox.KindRerun, inbox.WebhookPrefix + "check_run", inbox.WebhookPrefix + "check_suite"} {
		err = errors.Join(err, tx.DropMessages(kind))
	}
	// A delivery that GitHub lists as failed may have been stored all the same.
	_, checkedErr := tx.DeliveriesCheckedUntil()
	return errors.Join(err, checkedErr, tx.MarkDeliveriesChecked(tx.Now()), tx.SkipPastIBs(MayBeDone))
}

// rereadThreads has the threads read and rendered again, since GitHub no longer shows what the database remembers.
func (r *Restore) rereadThreads(tx *store.Tx) error {
	open, err := tx.OpenThreads()
	if err != nil {
		return err
	}
	done := map[store.ThreadID]bool{}
	for _, id := range append(open, r.reread...) {
		thread, err := tx.Thread(id)
		if done[id] || errors.Is(err, store.ErrNotFound) {
			continue
		}
		done[id] = true
		err = errors.Join(err, tx.EnqueueMessage(id, inbox.KindRestored, nil, time.Time{}),
			inbox.Enqueue(tx, id, inbox.KindRefresh, inbox.Refresh{PullRequest: thread.PullRequest}))
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Restore) logTo(log *zap.Logger) {
	log.Warn("the database was restored: old commands are not carried out again", zap.String("sign", r.sign))
	for _, fields := range r.dropped {
		log.Warn("not sending a write that waited at the backup; if it was never done, ask for it again", fields...)
	}
	if len(r.unconfirmed) > 0 {
		log.Error("tokens are refused until an admin has repeated the revocations, drains and pauses since the backup, "+
			"and has run `pleasetest token confirm --all`", zap.Strings("tokens", r.unconfirmed))
	}
}

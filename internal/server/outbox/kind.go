package outbox

import (
	"context"
	"encoding/json"
	"errors"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/upkeep"
)

// Kind is a kind of write with the body T. Its name and the JSON of T are stored data.
type Kind[T any] struct {
	Rules
	// Send makes the write. It may be called again after a failure or a crash.
	Send func(context.Context, *Sender, T) error
	// OnRestoreDrop, if set, commits with the dropping of a write after a restore.
	OnRestoreDrop func(tx *store.Tx, body T, why string) error
}

// Rules say how the outbox treats a kind of write.
type Rules struct {
	Name string
	// Latest marks desired state: a new value replaces the one that waits. Other writes are sent once each.
	Latest bool
	// WaitsFor is for writes that only say or show something. A close or a merge that came days
	// late could undo what people have done since, so for those GitHub's refusal is final.
	WaitsFor Permission
	// EditsComment keeps it behind a comment that waits to be posted.
	EditsComment bool
	// ShowsState has the thread rendered again if the write is dropped because its repository is not served.
	ShowsState   bool
	AfterRestore RestoreRule
}

// Permission is one that a write can wait for, if the App's installation lacks it.
type Permission int

// The permissions. ThreadPermission is that for pull requests or for issues, whichever the thread is.
const (
	ThreadPermission Permission = iota + 1
	ChecksPermission
)

// RestoreRule says what becomes of a write that waited at a backup, and so may have been sent since.
type RestoreRule int

const (
	// DropAndReport leaves it to an admin to ask again.
	DropAndReport RestoreRule = iota
	// Drop is for a write that is enqueued again by itself.
	Drop
	// Resend is for a write that is safe to repeat.
	Resend
)

// Enqueue adds a write to a thread's outbox. Number 0 is the repository's own.
func (k Kind[T]) Enqueue(tx *store.Tx, id store.ThreadID, priority store.Priority, body T) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return tx.EnqueueWrite(id, store.Write{Kind: k.Name, Priority: priority, Desired: k.Latest, Body: string(encoded)})
}

// SentBy returns the kind with its Send, for a sender that needs more than a Sender holds.
func (k Kind[T]) SentBy(send func(context.Context, *Sender, T) error) Kind[T] {
	k.Send = send
	return k
}

// AnyKind is a Kind with any body.
type AnyKind interface{ erase() registered }

// registered is a Kind that takes stored bodies.
type registered struct {
	Rules
	send          func(context.Context, *Sender) error
	onRestoreDrop func(*store.Tx, store.Write, string) error
}

func (k Kind[T]) erase() registered {
	return registered{
		Rules: k.Rules,
		send: func(ctx context.Context, s *Sender) error {
			body, err := bodyOf[T](s.write)
			if err != nil {
				return err
			}
			return k.Send(ctx, s, body)
		},
		onRestoreDrop: func(tx *store.Tx, write store.Write, why string) error {
			if k.OnRestoreDrop == nil {
				return nil
			}
			body, err := bodyOf[T](write)
			return errors.Join(err, k.OnRestoreDrop(tx, body, why))
		},
	}
}

func bodyOf[T any](write store.Write) (body T, err error) {
	err = json.Unmarshal([]byte(write.Body), &body)
	return body, err
}

// AfterRestore treats each write that waited at the backup as its kind says.
func (o *Outbox) AfterRestore(tx *store.Tx, restore *upkeep.Restore) error {
	writes, err := tx.MarkAllTried()
	for _, w := range writes {
		kind, known := o.kinds[w.Kind]
		if kind.AfterRestore == Resend {
			continue
		}
		if known {
			err = errors.Join(err, kind.onRestoreDrop(tx, w.Write, upkeep.MayBeDone))
		}
		if kind.AfterRestore == DropAndReport {
			repo, _ := tx.Repository(w.Thread.RepositoryID)
			restore.Report(zap.String("repository", repo.Name), zap.Int("number", w.Thread.Number), zap.String("write", w.Kind), zap.String("body", w.Body))
		}
		if err = errors.Join(err, tx.AckWrite(w.Write)); w.Thread.Number != 0 {
			restore.Reread(w.Thread)
		}
	}
	return err
}

package store

import (
	"errors"
	"strings"
	"time"
)

// The kinds of write that are known outside their sender. They are stored data.
const (
	WriteCheck = "check"
	// WriteVeto is a check that takes green away. A thread never has both it and a WriteCheck pending.
	WriteVeto  = "veto"
	WriteMerge = "merge"
	WriteOpen  = "open"
	WriteBase  = "base"
	WriteTag   = "tag"
)

// Write is a thread's pending write to GitHub.
type Write struct {
	ID   int64
	Kind string
	// Desired marks state, of which only the newest value matters.
	Desired  bool
	Version  int64
	Priority Priority
	// Tried means that the write may already have happened.
	Tried     bool
	CreatedAt time.Time
	Body      string
}

// EnqueueWrite adds a write to a thread's outbox. Desired state replaces what waits of its kind, and keeps the more pressing priority.
func (tx *Tx) EnqueueWrite(id ThreadID, w Write) error {
	// The lane is locked first, as its holder does.
	if err := tx.wake(id.Lane(OutboxLane), tx.Now(), w.Priority); err != nil {
		return err
	}
	return tx.do(`INSERT INTO outbox (repository_id, number, kind, desired, priority, created_at, body)
		VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (repository_id, number, kind) WHERE desired
		DO UPDATE SET body = excluded.body, version = outbox.version + 1,
			priority = CASE WHEN excluded.priority < outbox.priority THEN excluded.priority ELSE outbox.priority END`,
		id.RepositoryID, id.Number, w.Kind, w.Desired, w.Priority, millis(tx.Now()), w.Body)
}

// RaiseBulkWrites makes a thread's bulk writes Essential, or Cosmetic if they are of that kind.
func (tx *Tx) RaiseBulkWrites(id ThreadID, cosmeticKind string) error {
	waiting, err := column[string](tx, `SELECT kind FROM outbox WHERE repository_id = $1 AND number = $2 AND priority = $3`, id.RepositoryID, id.Number, Bulk)
	for _, kind := range waiting {
		priority := Essential
		if kind == cosmeticKind {
			priority = Cosmetic
		}
		// The lane is locked first, as its holder does.
		err = errors.Join(err, tx.wake(id.Lane(OutboxLane), tx.Now(), priority),
			tx.do(`UPDATE outbox SET priority = $4 WHERE repository_id = $1 AND number = $2 AND kind = $3`, id.RepositoryID, id.Number, kind, priority))
	}
	return err
}

// Lane returns the one that sends the write.
func (w Write) Lane() LaneKind {
	if w.Kind == WriteVeto {
		return VetoLane
	}
	return OutboxLane
}

// MakeVeto turns a thread's pending WriteCheck into a veto, which is due now even if its lane is parked.
func (tx *Tx) MakeVeto(id ThreadID, priority Priority) error {
	if err := errors.Join(tx.wake(id.Lane(VetoLane), tx.Now(), priority), tx.RetryNow(id.Lane(VetoLane))); err != nil {
		return err
	}
	return tx.do(`UPDATE outbox SET kind = $4, priority = $5, tried = FALSE, created_at = $6 WHERE repository_id = $1 AND number = $2 AND kind = $3`,
		id.RepositoryID, id.Number, WriteCheck, WriteVeto, priority, millis(tx.Now()))
}

// RenewVeto makes a thread's veto, if it has one, due now. One that is in flight is sent again.
func (tx *Tx) RenewVeto(id ThreadID) error {
	priority, err := value[Priority](tx, `UPDATE outbox SET version = version + 1
		WHERE repository_id = $1 AND number = $2 AND kind = $3 RETURNING priority`, id.RepositoryID, id.Number, WriteVeto)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return errors.Join(err, tx.wake(id.Lane(VetoLane), tx.Now(), priority))
}

const writeColumns = `id, kind, desired, version, tried, created_at, body`

// sendingOrder takes Cosmetic as $3.
const sendingOrder = `ORDER BY CASE WHEN priority < $3 THEN 0 ELSE priority END, id`

func writeFields(w *Write) []any {
	return []any{&w.ID, &w.Kind, &w.Desired, &w.Version, &w.Tried, instant{&w.CreatedAt}, &w.Body, &w.Priority}
}

// NextWrite returns the write that a thread's OutboxLane should send next, or ErrNotFound.
// Writes go in the order of enqueueing, but cosmetic and then bulk ones last. One that holds up a more
// pressing write takes on its priority. Those of the kinds in except are passed over.
func (tx *Tx) NextWrite(id ThreadID, except ...string) (Write, error) {
	const candidates = `FROM outbox WHERE repository_id = $1 AND number = $2 AND $4 NOT LIKE '% ' || kind || ' %'`
	return first(tx, writeFields, `SELECT `+writeColumns+`, (SELECT MIN(priority) `+candidates+`) `+candidates+` `+sendingOrder+` LIMIT 1`,
		id.RepositoryID, id.Number, Cosmetic, " "+WriteVeto+" "+strings.Join(except, " ")+" ")
}

// Desired returns the desired state of one kind that waits, or ErrNotFound.
func (tx *Tx) Desired(id ThreadID, kind string) (Write, error) {
	return first(tx, writeFields, `SELECT `+writeColumns+`, priority FROM outbox WHERE repository_id = $1 AND number = $2 AND kind = $3 AND desired`,
		id.RepositoryID, id.Number, kind)
}

// PendingWrites returns all of a thread's, in the order of sending within each lane.
func (tx *Tx) PendingWrites(id ThreadID) ([]Write, error) {
	return collect(tx, writeFields, `SELECT `+writeColumns+`, priority FROM outbox WHERE repository_id = $1 AND number = $2 `+sendingOrder,
		id.RepositoryID, id.Number, Cosmetic)
}

// HasWrite tells whether a write of some kind waits in a thread's outbox.
func (tx *Tx) HasWrite(id ThreadID, kind string) (bool, error) {
	return value[bool](tx, `SELECT COUNT(*) > 0 FROM outbox WHERE repository_id = $1 AND number = $2 AND kind = $3`,
		id.RepositoryID, id.Number, kind)
}

// MarkTried records that a write is about to be sent.
func (tx *Tx) MarkTried(w Write) error {
	return tx.do(`UPDATE outbox SET tried = TRUE WHERE id = $1`, w.ID)
}

// AckWrite removes a write, unless a newer value has replaced it.
func (tx *Tx) AckWrite(w Write) error {
	return tx.do(`DELETE FROM outbox WHERE id = $1 AND version = $2`, w.ID, w.Version)
}

// DropWrites removes the desired state of some kinds that waits, whatever its value.
func (tx *Tx) DropWrites(id ThreadID, kinds ...string) error {
	for _, kind := range kinds {
		tx.step(`DELETE FROM outbox WHERE repository_id = $1 AND number = $2 AND kind = $3 AND desired`, id.RepositoryID, id.Number, kind)
	}
	return tx.failed
}

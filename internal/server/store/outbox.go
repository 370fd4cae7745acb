package store

import (
	"errors"
	"fmt"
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

// EnqueueWrite adds a write to a thread's outbox. Desired state replaces what waits of its kind.
func (tx *Tx) EnqueueWrite(id ThreadID, w Write) error {
	// The lane is locked first, as its holder does.
	if err := tx.wake(id.Lane(OutboxLane), tx.Now(), w.Priority); err != nil {
		return err
	}
	return tx.do(`INSERT INTO outbox (repository_id, number, kind, desired, priority, created_at, body)
		VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (repository_id, number, kind) WHERE desired
		DO UPDATE SET body = excluded.body, priority = excluded.priority, version = outbox.version + 1`,
		id.RepositoryID, id.Number, w.Kind, w.Desired, w.Priority, millis(tx.Now()), w.Body)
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

func writeFields(w *Write) []any {
	return []any{&w.ID, &w.Kind, &w.Desired, &w.Version, &w.Tried, instant{&w.CreatedAt}, &w.Body, &w.Priority}
}

// NextWrite returns the write that a thread's OutboxLane should send next, or ErrNotFound.
// Writes go in the order of enqueueing, but cosmetic ones last. One that holds up a more
// pressing write takes on its priority. Those of the kinds in except are passed over.
func (tx *Tx) NextWrite(id ThreadID, except ...string) (Write, error) {
	const candidates = `FROM outbox WHERE repository_id = $1 AND number = $2 AND $4 NOT LIKE '% ' || kind || ' %'`
	return first(tx, writeFields, `SELECT `+writeColumns+`, (SELECT MIN(priority) `+candidates+`) `+candidates+` ORDER BY priority = $3, id LIMIT 1`,
		id.RepositoryID, id.Number, Cosmetic, " "+WriteVeto+" "+strings.Join(except, " ")+" ")
}

// Desired returns the desired state of one kind that waits, or ErrNotFound.
func (tx *Tx) Desired(id ThreadID, kind string) (Write, error) {
	return first(tx, writeFields, `SELECT `+writeColumns+`, priority FROM outbox WHERE repository_id = $1 AND number = $2 AND kind = $3 AND desired`,
		id.RepositoryID, id.Number, kind)
}

// PendingWrites returns all of a thread's, in the order of sending within each lane.
func (tx *Tx) PendingWrites(id ThreadID) ([]Write, error) {
	return collect(tx, writeFields, `SELECT `+writeColumns+`, priority FROM outbox WHERE repository_id = $1 AND number = $2 ORDER BY priority = $3, id`,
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

// WritesSent counts the writes of the last while, for each installation that has a served repository.
func (tx *Tx) WritesSent(within time.Duration) (map[int64]int, error) {
	return collectMap[int64, int](tx, `SELECT id, (SELECT COUNT(*) FROM sent_writes WHERE installation_id = served.id AND at > $1)
		FROM (SELECT DISTINCT installation_id AS id FROM repositories WHERE served_since > 0) AS served`, millis(tx.Now().Add(-within)))
}

// Allowance is how many writes may be sent in a sliding window of at most an hour.
type Allowance struct {
	Writes int
	Window time.Duration
}

// SpendWrite counts one write against an installation if every allowance has room.
// Otherwise it returns the time at which they will.
func (tx *Tx) SpendWrite(installationID int64, allowances ...Allowance) (notBefore time.Time, err error) {
	// Replicas count one at a time.
	tx.lockName(fmt.Sprint("writes ", installationID))
	last, err := value[int64](tx, `SELECT COALESCE(MAX(number), 0) FROM sent_writes WHERE installation_id = $1`, installationID)
	if err != nil {
		return notBefore, err
	}
	for _, a := range allowances {
		// The window is full while it still holds the write that many back.
		filledAt, err := tx.queryTime(`SELECT at FROM sent_writes WHERE installation_id = $1 AND number = $2 AND at > $3`,
			installationID, last+1-int64(max(a.Writes, 1)), millis(tx.Now().Add(-a.Window)))
		if err != nil {
			return notBefore, err
		}
		if free := filledAt.Add(a.Window); !filledAt.IsZero() && free.After(notBefore) {
			notBefore = free
		}
	}
	if !notBefore.IsZero() {
		return notBefore, nil
	}
	return notBefore, tx.do(`INSERT INTO sent_writes (installation_id, number, at) VALUES ($1, $2, $3)`, installationID, last+1, millis(tx.Now()))
}

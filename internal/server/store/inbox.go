package store

import (
	"errors"
	"time"
)

// Message is one thing in a thread's inbox: a delivery from GitHub, or a message
// from another part of the bot.
type Message struct {
	ID         int64
	Kind       string
	Body       []byte
	ReceivedAt time.Time
}

// AcceptDelivery records a delivery's GUID, and tells whether it is new.
func (tx *Tx) AcceptDelivery(guid string) (bool, error) {
	return tx.changes(`INSERT INTO deliveries (guid, received_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`, guid, millis(tx.Now()))
}

// EnqueueMessage puts a message in a thread's inbox, to be read at due, or at once if that is zero.
func (tx *Tx) EnqueueMessage(id ThreadID, kind string, body []byte, due time.Time) error {
	if due.IsZero() {
		due = tx.Now()
	}
	if body == nil {
		body = []byte{}
	}
	tx.step(`INSERT INTO inbox (repository_id, number, kind, received_at, due_at, body) VALUES ($1, $2, $3, $4, $5, $6)`,
		id.RepositoryID, id.Number, kind, millis(tx.Now()), millis(due), body)
	return tx.wake(id.Lane(InboxLane), due, Essential)
}

// deferredUntil is the due time of messages that wait for ResumeDeferred.
var deferredUntil = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// DeferMessage is EnqueueMessage for a message that cannot be read until its repository is served again.
func (tx *Tx) DeferMessage(id ThreadID, kind string, body []byte) error {
	return tx.EnqueueMessage(id, kind, body, deferredUntil)
}

// ResumeDeferred makes a repository's deferred messages due.
func (tx *Tx) ResumeDeferred(repositoryID int64) error {
	numbers, err := column[int](tx, `UPDATE inbox SET due_at = $2 WHERE repository_id = $1 AND due_at = $3 RETURNING number`,
		repositoryID, millis(tx.Now()), millis(deferredUntil))
	for _, number := range numbers {
		err = errors.Join(err, tx.wake(ThreadID{RepositoryID: repositoryID, Number: number}.Lane(InboxLane), tx.Now(), Essential))
	}
	return err
}

// DueMessages returns up to limit of a thread's messages that are due, oldest first.
func (tx *Tx) DueMessages(id ThreadID, limit int) ([]Message, error) {
	fields := func(m *Message) []any { return []any{&m.ID, &m.Kind, &m.Body, instant{&m.ReceivedAt}} }
	return collect(tx, fields, `SELECT id, kind, body, received_at FROM inbox WHERE repository_id = $1 AND number = $2 AND due_at <= $3
		ORDER BY due_at, id LIMIT $4`, id.RepositoryID, id.Number, millis(tx.Now()), limit)
}

// AckMessages removes messages that have been dealt with.
func (tx *Tx) AckMessages(messages []Message) error {
	for _, message := range messages {
		tx.step(`DELETE FROM inbox WHERE id = $1`, message.ID)
	}
	return tx.failed
}

// NextMessageDue returns when a thread's next message is due, or the zero time.
func (tx *Tx) NextMessageDue(id ThreadID) (time.Time, error) {
	return tx.queryTime(`SELECT MIN(due_at) FROM inbox WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
}

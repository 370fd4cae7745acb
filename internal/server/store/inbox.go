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
	return tx.enqueueMessage(id, kind, body, due, Essential)
}

// EnqueueMessageBehind is EnqueueMessage for one that is due now, but lets other threads' webhooks go first.
func (tx *Tx) EnqueueMessageBehind(id ThreadID, kind string, body []byte, priority Priority) error {
	return tx.enqueueMessage(id, kind, body, time.Time{}, priority)
}

func (tx *Tx) enqueueMessage(id ThreadID, kind string, body []byte, due time.Time, priority Priority) error {
	if due.IsZero() {
		due = tx.Now()
	}
	if body == nil {
		body = []byte{}
	}
	tx.step(`INSERT INTO inbox (repository_id, number, kind, received_at, due_at, body) VALUES ($1, $2, $3, $4, $5, $6)`,
		id.RepositoryID, id.Number, kind, millis(tx.Now()), millis(due), body)
	return tx.wake(id.Lane(InboxLane), due, priority)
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

// redeliveryMark holds how far GitHub's list of deliveries has been dealt with.
const redeliveryMark = "deliveries checked"

// DeliveriesCheckedUntil returns the time before which no failed delivery is still wanted.
// For a new database that is now.
func (tx *Tx) DeliveriesCheckedUntil() (until time.Time, err error) {
	tx.step(`INSERT INTO turns (name, taken_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`, redeliveryMark, millis(tx.Now()))
	return tx.mark(redeliveryMark)
}

// MarkDeliveriesChecked moves that time forward, and never back.
func (tx *Tx) MarkDeliveriesChecked(until time.Time) error {
	return tx.do(`UPDATE turns SET taken_at = $2 WHERE name = $1 AND taken_at < $2`, redeliveryMark, millis(until))
}

// Redelivery is what has been done about a delivery that GitHub lists as failed.
type Redelivery struct {
	// Held means that it was stored all the same.
	Held    bool
	Asks    int
	AskedAt time.Time
}

// Redelivery returns the zero value for a GUID that is not known.
func (tx *Tx) Redelivery(guid string) (r Redelivery, err error) {
	if r.Held, err = value[bool](tx, `SELECT COUNT(*) > 0 FROM deliveries WHERE guid = $1`, guid); err != nil {
		return r, err
	}
	err = tx.queryRow(`SELECT asks, asked_at FROM redeliveries WHERE guid = $1`, guid).Scan(&r.Asks, instant{&r.AskedAt})
	return r, IgnoreNotFound(err)
}

// CountRedelivery adds one to the asks that were read, and tells whether this replica was the first to.
func (tx *Tx) CountRedelivery(guid string, asks int) (bool, error) {
	return tx.changes(`INSERT INTO redeliveries (guid, asks, asked_at) VALUES ($1, $2, $3)
		ON CONFLICT (guid) DO UPDATE SET asks = excluded.asks, asked_at = excluded.asked_at WHERE redeliveries.asks < excluded.asks`,
		guid, asks+1, millis(tx.Now()))
}

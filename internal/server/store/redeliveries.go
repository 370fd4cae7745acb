package store

import (
	"time"
)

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

package store

import (
	"slices"
	"time"
)

// CardDrain is a card that gets no job. Its JSON form, in the record, is stored data.
type CardDrain struct {
	Runner       string    `json:"runner"`
	Card         string    `json:"card"`
	Flavour      string    `json:"flavour"`
	Reason       string    `json:"reason"`
	RunID        int64     `json:"run,omitempty"`
	RepositoryID int64     `json:"repository,omitempty"`
	Number       int       `json:"number,omitempty"`
	Since        time.Time `json:"since"`
}

// CardDrains lists them by runner and card.
func (tx *Tx) CardDrains() ([]CardDrain, error) {
	fields := func(d *CardDrain) []any {
		return []any{&d.Runner, &d.Card, &d.Flavour, &d.Reason, &d.RunID, &d.RepositoryID, &d.Number, instant{&d.Since}}
	}
	return collect(tx, fields, `SELECT runner, card, flavour, reason, run_id, repository_id, number, drained_at FROM card_drains ORDER BY runner, card`)
}

// SetCardDrain adds a drain. Of one that is there, it changes only the reason.
func (tx *Tx) SetCardDrain(d CardDrain) error {
	tx.Notify(RecordTopic)
	return tx.do(`INSERT INTO card_drains (runner, card, flavour, reason, run_id, repository_id, number, drained_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (runner, card) DO UPDATE SET reason = excluded.reason`,
		d.Runner, d.Card, d.Flavour, d.Reason, d.RunID, d.RepositoryID, d.Number, millis(d.Since))
}

// DeleteCardDrain ends a drain, if there is one.
func (tx *Tx) DeleteCardDrain(runner, card string) error {
	tx.Notify(RecordTopic)
	return tx.do(`DELETE FROM card_drains WHERE runner = $1 AND card = $2`, runner, card)
}

// restoreCardDrains repeats those of a record. The run of a drain that the backup lacks may be gone too, and its id be
// given to another. Its reason goes with it, since that run said who may read it.
func (tx *Tx) restoreCardDrains(recorded []CardDrain, complete bool) {
	stored, _ := tx.CardDrains()
	for _, d := range stored {
		if complete && !slices.ContainsFunc(recorded, d.sameCard) {
			_ = tx.DeleteCardDrain(d.Runner, d.Card)
		}
	}
	for _, d := range recorded {
		if slices.ContainsFunc(stored, d.sameCard) {
			continue
		}
		if d.RunID != 0 {
			d.RunID, d.Reason = 0, "an investigation found it at fault; its evidence was lost in a restore"
		}
		_ = tx.SetCardDrain(d)
	}
}

func (d CardDrain) sameCard(other CardDrain) bool {
	return d.Runner == other.Runner && d.Card == other.Card
}

// LockRunner keeps a runner from claiming, and returns it with what it last reported.
func (tx *Tx) LockRunner(id int64) (r SeenRunner, report string, err error) {
	err = tx.queryRow(`SELECT id, ability, equipment, report FROM runners WHERE id = $1`+tx.forUpdate(), id).Scan(&r.ID, &r.Ability, &r.Equipment, &report)
	return r, report, err
}

package store

import "time"

// CardTime is for how many milliseconds the cards of a flavour were there, and ran scripts.
type CardTime struct {
	Flavour       string
	Present, Busy int64
}

func dayOf(t time.Time) int64 { return millis(t.Truncate(24 * time.Hour)) }

// AddCardTime adds to today's.
func (tx *Tx) AddCardTime(t CardTime) error { return tx.addCardTime(t, dayOf(tx.Now())) }

func (tx *Tx) addCardTime(t CardTime, day int64) error {
	return tx.do(`INSERT INTO card_time (flavour, day, present, busy) VALUES ($1, $2, $3, $4)
		ON CONFLICT (flavour, day) DO UPDATE SET present = card_time.present + excluded.present, busy = card_time.busy + excluded.busy`,
		t.Flavour, day, t.Present, t.Busy)
}

// CardTimeSince adds up each flavour's from the start of that day. The zero time takes all.
func (tx *Tx) CardTimeSince(since time.Time) ([]CardTime, error) {
	fields := func(t *CardTime) []any { return []any{&t.Flavour, &t.Present, &t.Busy} }
	return collect(tx, fields, `SELECT flavour, CAST(SUM(present) AS BIGINT), CAST(SUM(busy) AS BIGINT) FROM card_time
		WHERE day >= $1 GROUP BY flavour`, dayOf(since))
}

// SessionCardTime is what SetSessionCardTime last stored, or "".
func (tx *Tx) SessionCardTime(runnerID int64, session string) (string, error) {
	return value[string](tx, `SELECT card_time FROM runner_sessions WHERE runner_id = $1 AND session = $2`, runnerID, session)
}

// SetSessionCardTime records how much of a session's card time has been counted.
func (tx *Tx) SetSessionCardTime(runnerID int64, session, counted string) error {
	return tx.do(`UPDATE runner_sessions SET card_time = $1 WHERE runner_id = $2 AND session = $3`, counted, runnerID, session)
}

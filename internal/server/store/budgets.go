package store

import (
	"fmt"
	"time"
)

// Tally is a count of an installation's writes to GitHub. A write is in AllWrites, and in each other that it belongs to.
type Tally int64

// The tallies. They are stored data.
const (
	AllWrites Tally = iota
	ContentWrites
	OtherWrites
	BulkContentWrites
	BulkOtherWrites
)

// numbers returns the range in which sent_writes numbers a tally's writes, without its ends.
func (t Tally) numbers() (above, below int64) {
	const size = 1 << 48
	return -int64(t) * size, (1 - int64(t)) * size
}

// lastWrite is the number of the tally's newest write. It takes an installation and the tally's numbers.
const lastWrite = `(SELECT COALESCE(MAX(number), $2) FROM sent_writes WHERE installation_id = $1 AND number > $2 AND number < $3)`

// Allowance is how many writes a tally may hold in a sliding window of at most an hour.
type Allowance struct {
	Tally  Tally
	Writes int
	Window time.Duration
}

// LockWrites has replicas count an installation's writes one at a time. The next statement returns its error.
func (tx *Tx) LockWrites(installationID int64) { tx.lockName(fmt.Sprint("writes ", installationID)) }

// RoomAt returns when all the allowances will have room for a write, or the zero time if they have now.
func (tx *Tx) RoomAt(installationID int64, allowances ...Allowance) (at time.Time, err error) {
	for _, a := range allowances {
		above, below := a.Tally.numbers()
		// The window is full while it still holds the write that many back.
		filledAt, err := tx.queryTime(`SELECT at FROM sent_writes WHERE installation_id = $1 AND number = `+lastWrite+` - $4 AND at > $5`,
			installationID, above, below, min(int64(max(a.Writes, 1)), below-above)-1, millis(tx.Now().Add(-a.Window)))
		if err != nil {
			return at, err
		}
		if free := filledAt.Add(a.Window); !filledAt.IsZero() && free.After(at) {
			at = free
		}
	}
	return at, nil
}

// CountWrite adds a write to some tallies.
func (tx *Tx) CountWrite(installationID int64, tallies ...Tally) error {
	for _, tally := range tallies {
		above, below := tally.numbers()
		tx.step(`INSERT INTO sent_writes (installation_id, number, at) VALUES ($1, `+lastWrite+` + 1, $4)`, installationID, above, below, millis(tx.Now()))
	}
	return tx.failed
}

// WritesSent counts a tally's writes of the last while.
func (tx *Tx) WritesSent(installationID int64, tally Tally, within time.Duration) (int, error) {
	above, below := tally.numbers()
	return value[int](tx, `SELECT COUNT(*) FROM sent_writes WHERE installation_id = $1 AND number > $2 AND number < $3 AND at > $4`,
		installationID, above, below, millis(tx.Now().Add(-within)))
}

// ForgetWrites empties a tally.
func (tx *Tx) ForgetWrites(installationID int64, tally Tally) error {
	above, below := tally.numbers()
	return tx.do(`DELETE FROM sent_writes WHERE installation_id = $1 AND number > $2 AND number < $3`, installationID, above, below)
}

// ServedInstallations returns those that have a served repository.
func (tx *Tx) ServedInstallations() ([]int64, error) {
	return column[int64](tx, `SELECT DISTINCT installation_id FROM repositories WHERE served_since > 0`)
}

func oneBudgetMark(installationID int64) string { return fmt.Sprint("one budget for ", installationID) }

// OneBudgetUntil returns when the installation's last fall-back to one budget ends or ended, or the zero time.
func (tx *Tx) OneBudgetUntil(installationID int64) (time.Time, error) {
	return tx.mark(oneBudgetMark(installationID))
}

// KeepOneBudget has all replicas count all of the installation's writes as new content, until some time.
func (tx *Tx) KeepOneBudget(installationID int64, until time.Time) error {
	return tx.setMark(oneBudgetMark(installationID), until)
}

package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// RecordTopic is notified of each change that the record must show.
const RecordTopic = "record"

// record is a file outside the database, with what a restore must not undo. Its JSON form is stored data.
type record struct {
	// Database tells databases apart, and is the same in all copies of one.
	Database  string `json:"database"`
	CheckedAt int64  `json:"checked_at"`
	// Birth is that of the record's own file.
	Birth string `json:"birth"`
	// Instance is that of the PostgreSQL server.
	Instance string `json:"instance,omitempty"`
	// Working and Revoked are hashes of tokens.
	Working []string      `json:"working"`
	Revoked []string      `json:"revoked"`
	Drains  []recordedOff `json:"drains"`
	Pauses  []recordedOff `json:"pauses"`
	// Cards are the drained ones.
	Cards []CardDrain `json:"cards,omitempty"`
	// Pins say whose rights the configured logins are.
	Pins map[string]int64 `json:"pins"`

	// original and copied are both false if the file system cannot tell.
	original, copied bool
}

// recordedOff is a runner or a flavour that an admin has taken out of service.
type recordedOff struct {
	Name   string    `json:"name"`
	Reason string    `json:"reason"`
	By     string    `json:"by,omitempty"`
	Since  time.Time `json:"since,omitzero"`
}

// readRecord returns an empty one, which vouches for nothing, if the file is missing or damaged.
// Of another database's, only the revoked tokens count.
func readRecord(path, database string) (r record) {
	file, err := os.Open(path)
	if err != nil {
		return record{}
	}
	defer file.Close()
	if err := json.NewDecoder(file).Decode(&r); err != nil || r.Database != database {
		return record{Revoked: r.Revoked}
	}
	if birth := birthOf(int(file.Fd()), ""); birth != "" && r.Birth != "" {
		r.original, r.copied = birth == r.Birth, birth != r.Birth
	}
	return r
}

// saveRecord locks out other writers of the record, so that an older state never replaces a newer.
// The database must have committed checkedAt, or a crash would look like a restore.
func (tx *Tx) saveRecord(checkedAt int64) error {
	c, err := tx.lockRestoreCheck()
	if err != nil {
		return err
	}
	r := record{Database: c.database, Instance: c.instance, CheckedAt: max(checkedAt, c.record.CheckedAt)}
	r.Working, _ = column[string](tx, `SELECT hash FROM tokens WHERE launcher_id = 0 AND revoked_at = 0 AND NOT unconfirmed`)
	r.Revoked, _ = column[string](tx, `SELECT hash FROM tokens WHERE launcher_id = 0 AND revoked_at > 0`)
	// A token that this copy of the database lacks may come back with a later copy.
	r.Revoked = slices.Compact(slices.Sorted(slices.Values(append(r.Revoked, c.record.Revoked...))))
	fields := func(off *recordedOff) []any { return []any{&off.Name, &off.Reason, &off.By, instant{&off.Since}} }
	r.Drains, _ = collect(tx, fields, `SELECT runner, reason, '', 0 FROM drains`)
	r.Pauses, _ = collect(tx, fields, `SELECT flavour, reason, paused_by, paused_at FROM pauses`)
	r.Cards, _ = tx.CardDrains()
	r.Pins, _ = tx.Pins()
	if tx.failed != nil {
		return tx.failed
	}
	return r.write(tx.store.record, !tx.store.volatile)
}

func (r record) write(path string, durable bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	directory, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer directory.Close()
	file, err := os.CreateTemp(directory.Name(), ".pleasetest-record-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if old, err := os.Stat(path); err == nil {
		// The server must still be able to read it after root has run a command.
		owner := old.Sys().(*syscall.Stat_t)
		_ = file.Chown(int(owner.Uid), int(owner.Gid))
	}
	r.Birth = birthOf(int(file.Fd()), "")
	if err = json.NewEncoder(file).Encode(r); err == nil && durable {
		err = file.Sync()
	}
	if err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil || !durable {
		return err
	}
	return directory.Sync()
}

// dropRecord removes a record that could not be brought up to date, as it might vouch for a revoked token.
// That of PostgreSQL never does.
func (s *Store) dropRecord(cause error) error {
	if err := os.Remove(s.record); err != nil && s.isFile && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the change is made, but a restore could undo it; remove %s: %w", s.record, errors.Join(cause, err))
	}
	return nil
}

// applyRecord repeats what admins did since the backup. A complete record also tells what they did not do.
func (tx *Tx) applyRecord(r record, complete bool) error {
	if complete {
		for _, hash := range r.Working {
			tx.step(`UPDATE tokens SET unconfirmed = FALSE WHERE hash = $1`, hash)
		}
		tx.step(`DELETE FROM drains`)
		tx.step(`DELETE FROM pauses`)
	}
	tx.restoreCardDrains(r.Cards, complete)
	for _, d := range r.Drains {
		tx.step(`INSERT INTO drains (runner, reason) VALUES ($1, $2) ON CONFLICT DO NOTHING`, d.Name, d.Reason)
	}
	for _, p := range r.Pauses {
		tx.step(`INSERT INTO pauses (flavour, reason, paused_by, paused_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			p.Name, p.Reason, p.By, millis(p.Since))
	}
	return tx.failed
}

// replacePins takes those of a record that is no older than the database.
func (tx *Tx) replacePins(r record) error {
	tx.step(`DELETE FROM accounts`)
	for login, id := range r.Pins {
		_ = tx.Pin(login, id)
	}
	return tx.failed
}

// revokeRecorded revokes the tokens that the record has as revoked.
func (tx *Tx) revokeRecorded(r record) error {
	hashes, err := column[string](tx, `SELECT hash FROM tokens WHERE launcher_id = 0 AND revoked_at = 0`)
	for _, hash := range hashes {
		if err == nil && slices.Contains(r.Revoked, hash) {
			err = tx.revoke(`hash`, hash)
		}
	}
	return err
}

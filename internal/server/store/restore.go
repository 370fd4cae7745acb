package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// restoredMark holds the time of the latest restore.
	restoredMark = "restored"
	// backupPlace is what Backup writes for its copy's place.
	backupPlace = "backup"
)

// RestoredAt returns when the database was first opened after its latest restore, or the zero time.
func (tx *Tx) RestoredAt() (time.Time, error) { return tx.mark(restoredMark) }

// restoreCheck is the evidence of whether a database has been restored.
type restoreCheck struct {
	// These are stored, and are empty before the first check.
	place, pending string
	checkedAt      int64

	placeNow, database string
	// instance tells one database in one PostgreSQL process. No file can be restored under that.
	instance string
	// shifted is the only mark in a backup of a database that had never been checked.
	shifted bool
	record  record
}

func (tx *Tx) readRestoreCheck() (c restoreCheck, err error) {
	if err := tx.queryRow(`SELECT CAST(MIN(tstamp) AS TEXT) FROM ` + versionTable).Scan(&c.database); err != nil {
		return c, err
	}
	if !tx.store.isFile {
		_ = tx.queryRow(`SELECT oid || ' ' || EXTRACT(EPOCH FROM pg_postmaster_start_time()) FROM pg_database WHERE datname = current_database()`).Scan(&c.instance)
	}
	c.record, c.placeNow = readRecord(tx.store.record, c.database), tx.store.birth
	err = tx.queryRow(`SELECT place, pending, checked_at FROM restore_check`).Scan(&c.place, &c.pending, &c.checkedAt)
	switch {
	case IgnoreNotFound(err) != nil:
		return c, err
	case tx.store.isFile:
		err = tx.queryRow(`SELECT COUNT(*) > 0 FROM sqlite_sequence WHERE name = 'runs' AND seq >= $1 + (SELECT COALESCE(MAX(id), 0) FROM runs)`,
			idGap).Scan(&c.shifted)
	case err == nil:
		// A dump keeps neither number. Physical replicas, VACUUM FULL and pg_upgrade keep both.
		err = tx.queryRow(`SELECT tableoid::text || ' ' || xmin::text FROM restore_check`).Scan(&c.placeNow)
	default:
		err = nil
	}
	return c, err
}

func (tx *Tx) lockRestoreCheck() (restoreCheck, error) {
	tx.step(`INSERT INTO restore_check (id) VALUES (1) ON CONFLICT DO NOTHING`)
	_ = tx.queryRow(`SELECT id FROM restore_check` + tx.forUpdate()).Scan(new(int))
	return tx.readRestoreCheck()
}

// saveRestoreCheck is the only update of the row, since each one changes its place on PostgreSQL.
func (tx *Tx) saveRestoreCheck(c restoreCheck) error {
	if !tx.store.isFile {
		_ = tx.queryRow(`SELECT tableoid::text || ' ' || txid_current() % 4294967296 FROM restore_check`).Scan(&c.placeNow)
	}
	return tx.do(`UPDATE restore_check SET place = $1, pending = $2, checked_at = $3`, c.placeNow, c.pending, c.checkedAt)
}

// ownSign and recordSign say what shows a restore, in the database and outside it.
func (c restoreCheck) ownSign() string {
	switch {
	case c.place == backupPlace, c.checkedAt == 0 && c.shifted:
		return "it was written by `pleasetest backup`"
	case c.place != "" && c.placeNow != "" && c.place != c.placeNow:
		return "it is a copy"
	}
	return ""
}

func (c restoreCheck) recordSign() string {
	switch {
	case c.record.CheckedAt > c.checkedAt:
		return "it is older than its record"
	case c.record.copied && (c.instance == "" || c.instance != c.record.Instance):
		return "its record is a copy"
	}
	return ""
}

// checkOnOpening reads first, so that a command which only reads works on a full disk.
func (s *Store) checkOnOpening(ctx context.Context) error {
	c, err := Get(ctx, s, (*Tx).readRestoreCheck)
	if err != nil || c.checkedAt != 0 && c.ownSign() == "" && c.recordSign() == "" {
		return err
	}
	return s.checkpoint(ctx, false)
}

// Checkpoint looks for a restore, and renews the record, after which every earlier copy of the database is behind it.
func (s *Store) Checkpoint(ctx context.Context) error { return s.checkpoint(ctx, false) }

// MarkRestored takes an admin's word for a restore that left no sign. The record is then not trusted either.
func (s *Store) MarkRestored(ctx context.Context) error { return s.checkpoint(ctx, true) }

func (s *Store) checkpoint(ctx context.Context, declared bool) error {
	var checkedAt int64
	_, err := s.commit(ctx, true, func(tx *Tx) (err error) {
		checkedAt, err = tx.checkForRestore(declared)
		return err
	})
	if err != nil {
		return fmt.Errorf("checking whether the database was restored: %w", err)
	}
	if s.record == "" {
		return nil
	}
	if _, err := s.commit(ctx, true, func(tx *Tx) error { return tx.saveRecord(checkedAt) }); err != nil {
		return RecordError{err}
	}
	return nil
}

// RecordError means that the database was checked, but its record could not be written.
type RecordError struct{ error }

func (e RecordError) Unwrap() error { return e.error }

func (tx *Tx) checkForRestore(declared bool) (checkedAt int64, err error) {
	c, err := tx.lockRestoreCheck()
	if err != nil {
		return 0, err
	}
	sign := c.ownSign()
	// On PostgreSQL a command has no record. If one came first, the server keeps what the admin has confirmed since.
	if sign == "" && (tx.store.isFile || c.pending == "") {
		sign = c.recordSign()
	}
	if declared {
		sign = "an admin said so"
	}
	if sign != "" {
		c.pending = sign
		err = tx.distrustCopy()
	}
	if err == nil && (sign != "" || c.recordSign() != "") {
		// Only beside a SQLite file does every command write to the record.
		complete := tx.store.isFile && !declared && c.record.original && c.record.CheckedAt >= c.checkedAt
		err = tx.applyRecord(c.record, complete)
		if err == nil && c.record.Pins != nil && c.record.CheckedAt >= c.checkedAt {
			err = tx.replacePins(c.record)
		}
	}
	if c.checkedAt = max(c.checkedAt, c.record.CheckedAt) + 1; tx.store.record != "" {
		c.checkedAt = max(c.checkedAt, millis(tx.Now()))
	}
	return c.checkedAt, errors.Join(err, tx.revokeRecorded(c.record), tx.saveRestoreCheck(c))
}

// distrustCopy withdraws all that may have been withdrawn since the backup.
func (tx *Tx) distrustCopy() error {
	tx.step(`UPDATE tokens SET revoked_at = $1 WHERE launcher_id > 0 AND revoked_at = 0`, millis(tx.Now()))
	tx.step(`UPDATE tokens SET unconfirmed = TRUE WHERE revoked_at = 0`)
	// No runner holds these any more, so their leases run out.
	tx.step(`UPDATE attempts SET token_id = 0, detail = 'the database was restored' WHERE ended_at = 0 AND token_id > 0`)
	tx.step(`DELETE FROM sessions`)
	tx.step(`DELETE FROM team_members`)
	// One may have turned private. The next sweep tells.
	tx.step(`UPDATE repositories SET unreachable = TRUE`)
	return errors.Join(tx.assumeChecksGreen(), tx.skipIDs(), tx.setMark(restoredMark, tx.Now()))
}

// skipIDs passes over the ids that were given out since the backup. Used again, they would let a runner's old
// job report for a new one, and lead to other runs' files. Only the clock differs between two restores of one copy.
func (tx *Tx) skipIDs() error {
	floor := int64(time.Since(time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)) / (10 * time.Millisecond))
	for _, table := range []string{"runs", "jobs", "attempts", "tokens"} {
		if tx.store.isFile {
			tx.step(`INSERT INTO sqlite_sequence (name, seq) SELECT $1, 0 WHERE $1 NOT IN (SELECT name FROM sqlite_sequence)`, table)
			tx.step(`UPDATE sqlite_sequence SET seq = MAX(seq + $2, $3) WHERE name = $1`, table, idGap, floor)
		} else {
			tx.step(`SELECT setval(ids, GREATEST(nextval(ids) + $2, $3)) FROM pg_get_serial_sequence($1, 'id') AS ids`, table, idGap, floor)
		}
	}
	return tx.failed
}

// TakeRestore returns the sign of a restore that no server has dealt with, or "". The caller deals with it in
// this transaction. RestoredAt becomes now, as a command may have opened the copy while the original still ran.
func (tx *Tx) TakeRestore() (sign string, err error) {
	c, err := tx.lockRestoreCheck()
	if err != nil || c.pending == "" || c.ownSign() != "" {
		return "", err
	}
	sign, c.pending = c.pending, ""
	return sign, errors.Join(tx.setMark(restoredMark, tx.Now()), tx.saveRestoreCheck(c))
}

// ThreadWrite is a pending write, with its thread.
type ThreadWrite struct {
	Thread ThreadID
	Write
}

// MarkAllTried marks every write as one that may have been sent, and lists them.
func (tx *Tx) MarkAllTried() ([]ThreadWrite, error) {
	fields := func(w *ThreadWrite) []any {
		return []any{&w.Thread.RepositoryID, &w.Thread.Number, &w.ID, &w.Version, &w.Kind, &w.Body}
	}
	return collect(tx, fields, `UPDATE outbox SET tried = TRUE RETURNING repository_id, number, id, version, kind, body`)
}

// DropMessages removes the messages of one kind from every inbox.
func (tx *Tx) DropMessages(kind string) error {
	return tx.do(`DELETE FROM inbox WHERE kind = $1`, kind)
}

// OpenThreads lists those of every repository.
func (tx *Tx) OpenThreads() ([]ThreadID, error) {
	return collect(tx, threadIDFields, `SELECT repository_id, number FROM threads WHERE is_open ORDER BY repository_id, number`)
}

// PresumeHandedOver takes the requests that wait for the external executor as sent, and returns their runs.
func (tx *Tx) PresumeHandedOver() (runIDs []int64, err error) {
	return column[int64](tx, `UPDATE handovers SET sent_at = $1, due_at = 0 WHERE due_at > 0 AND sent_at = 0 RETURNING run_id`, millis(tx.Now()))
}

// SkipPastIBs skips the builds that wait, and every slot up to now.
func (tx *Tx) SkipPastIBs(reason string) error {
	tx.step(`UPDATE ibs SET skipped_at = $1, detail = $2 WHERE run_id = 0 AND skipped_at = 0`, millis(tx.Now()), reason)
	return tx.do(`UPDATE ib_clocks SET served_until = $1 WHERE served_until < $1`, millis(tx.Now()))
}

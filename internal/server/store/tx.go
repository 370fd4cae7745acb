package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"
)

// executor runs statements inside a transaction, and keeps them prepared.
type executor interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Tx is a transaction, valid only inside the function that it was given to.
// As on PostgreSQL, so on SQLite: once a statement has failed, all of it fails.
type Tx struct {
	ctx    context.Context
	db     executor
	store  *Store
	writes bool
	clock  Clock
	topics []string
	failed error
}

func (tx *Tx) run(work func(*Tx) error) error {
	if err := work(tx); err != nil {
		return err
	}
	return tx.failed
}

// Notify wakes the subscribers of topic, on every replica, after the commit.
func (tx *Tx) Notify(topic string) {
	if !slices.Contains(tx.topics, topic) {
		tx.topics = append(tx.topics, topic)
	}
}

func (tx *Tx) fail(err error) error {
	if tx.failed == nil {
		tx.failed = err
	}
	return err
}

// exec runs a statement and returns the number of rows that it changed.
func (tx *Tx) exec(query string, args ...any) (int64, error) {
	if tx.failed != nil {
		return 0, tx.failed
	}
	result, err := tx.db.ExecContext(tx.ctx, query, args...)
	if err != nil {
		return 0, tx.fail(err)
	}
	return result.RowsAffected()
}

// do is exec for a statement whose count of rows does not matter.
func (tx *Tx) do(query string, args ...any) error {
	_, err := tx.exec(query, args...)
	return err
}

// step is do for a statement that others follow. They return its error, as does tx.failed.
func (tx *Tx) step(query string, args ...any) { _ = tx.do(query, args...) }

// changes is exec that tells whether any row was changed.
func (tx *Tx) changes(query string, args ...any) (bool, error) {
	changed, err := tx.exec(query, args...)
	return changed > 0, err
}

// query returns rows, which must be closed before the next statement. Prefer collect.
func (tx *Tx) query(query string, args ...any) (*sql.Rows, error) {
	if tx.failed != nil {
		return nil, tx.failed
	}
	rows, err := tx.db.QueryContext(tx.ctx, query, args...)
	return rows, tx.fail(err)
}

// queryRow runs its query at Scan, which returns ErrNotFound if there is no row.
func (tx *Tx) queryRow(query string, args ...any) firstRow {
	return firstRow{tx, query, args}
}

type firstRow struct {
	tx    *Tx
	query string
	args  []any
}

func (r firstRow) Scan(dest ...any) error {
	rows, err := r.tx.query(r.query, r.args...)
	if err != nil {
		return err
	}
	found := rows.Next()
	if found {
		err = rows.Scan(dest...)
	}
	if err := errors.Join(err, rows.Close(), rows.Err()); err != nil {
		return r.tx.fail(err)
	}
	if !found {
		return ErrNotFound
	}
	return nil
}

// first returns the first row of a query, or ErrNotFound. Fields says where its columns go.
func first[T any](tx *Tx, fields func(*T) []any, query string, args ...any) (T, error) {
	var row T
	err := tx.queryRow(query, args...).Scan(fields(&row)...)
	return row, err
}

// collect is first for all the rows.
func collect[T any](tx *Tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := tx.query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, tx.fail(err)
		}
		all = append(all, row)
	}
	return all, tx.fail(rows.Err())
}

func onlyField[T any](row *T) []any { return []any{row} }

// value is first for a query of one column.
func value[T any](tx *Tx, query string, args ...any) (T, error) {
	return first(tx, onlyField[T], query, args...)
}

// column is collect for a query of one column.
func column[T any](tx *Tx, query string, args ...any) ([]T, error) {
	return collect(tx, onlyField[T], query, args...)
}

// collectMap is collect for a query of a key and a value.
func collectMap[K comparable, V any](tx *Tx, query string, args ...any) (map[K]V, error) {
	type entry struct {
		key   K
		value V
	}
	entries, err := collect(tx, func(e *entry) []any { return []any{&e.key, &e.value} }, query, args...)
	values := make(map[K]V, len(entries))
	for _, e := range entries {
		values[e.key] = e.value
	}
	return values, err
}

// queryTime returns the zero time for NULL, and if there is no row.
func (tx *Tx) queryTime(query string, args ...any) (time.Time, error) {
	ms, err := value[sql.NullInt64](tx, query, args...)
	return fromMillis(ms.Int64), IgnoreNotFound(err)
}

// forUpdate ends a SELECT that locks its rows. SQLite has one writer and needs no lock.
func (tx *Tx) forUpdate() string {
	if tx.writes && !tx.store.isFile {
		return " FOR UPDATE"
	}
	return ""
}

// skipLocked is forUpdate, but passes over the rows that others have locked.
func (tx *Tx) skipLocked() string {
	if lock := tx.forUpdate(); lock != "" {
		return lock + " SKIP LOCKED"
	}
	return ""
}

// millis is a time as it is stored: Unix milliseconds, and 0 for the zero time.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

// instant scans a stored time: row.Scan(instant{&t}). NULL is the zero time.
type instant struct{ time *time.Time }

func (i instant) Scan(value any) error {
	var ms sql.NullInt64
	err := ms.Scan(value)
	*i.time = fromMillis(ms.Int64)
	return err
}

// insertUnique runs an INSERT ... ON CONFLICT DO NOTHING RETURNING id.
func (tx *Tx) insertUnique(query string, args ...any) (int64, error) {
	id, err := value[int64](tx, query, args...)
	if errors.Is(err, ErrNotFound) {
		return 0, ErrExists
	}
	return id, err
}

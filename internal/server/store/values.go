package store

import (
	"context"
	"errors"
	"strings"
)

// Get reads one value in a transaction of its own.
func Get[T any](ctx context.Context, s *Store, read func(*Tx) (T, error)) (value T, err error) {
	err = s.Read(ctx, func(tx *Tx) (err error) {
		value, err = read(tx)
		return err
	})
	return value, err
}

// IgnoreNotFound returns nil for ErrNotFound, and any other error as it is.
func IgnoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// Text makes any text fit for a column of either database.
func Text(text string) string {
	const most = 1000
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), most)], "\x00", ""), "")
}

// Convert makes a value of each row that a query returned, unless that failed with err. It stops at the first error.
func Convert[Row, T any](rows []Row, err error, convert func(Row) (T, error)) ([]T, error) {
	values := make([]T, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		values[i], err = convert(rows[i])
	}
	if err != nil {
		return nil, err
	}
	return values, nil
}

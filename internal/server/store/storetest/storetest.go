// Package storetest runs a test on each kind of database.
package storetest

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// Each runs test on an empty SQLite database and on an empty PostgreSQL one.
func Each(t *testing.T, test func(t *testing.T, location string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// EachMigrated is Each with a MigratedSQLite, for tests that are not about how a database is made.
func EachMigrated(t *testing.T, test func(t *testing.T, location string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, MigratedSQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// SQLite returns the location of an empty SQLite database.
func SQLite(t testing.TB) string {
	return filepath.Join(t.TempDir(), "pleasetest.db")
}

// MigratedSQLite returns the location of a SQLite database that has its tables and no data.
// It is a copy, since migrating takes longer than most tests do.
func MigratedSQLite(t testing.TB) string {
	t.Helper()
	location := SQLite(t)
	must.OK(t, os.WriteFile(location, migrated(), 0o600))
	return location
}

var migrated = sync.OnceValue(func() []byte {
	dir := must.Get(os.MkdirTemp("", "pleasetest-template-"))
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "pleasetest.db")
	must.Get(0, must.Get(store.Open(context.Background(), path, store.Options{Volatile: true})).Close())
	// With this row, each copy would be taken for a restored database.
	db := must.Get(sql.Open("sqlite", path))
	must.Get(db.Exec(`DELETE FROM restore_check`))
	must.Get(0, db.Close())
	return must.Get(os.ReadFile(path))
})

// Postgres returns the location of an empty PostgreSQL schema, or skips the test.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv("PLEASETEST_TEST_POSTGRES")
	if server == "" {
		t.Skip("needs PostgreSQL: set PLEASETEST_TEST_POSTGRES")
	}
	location, drop, err := store.Scratch(t.Context(), server)
	must.OK(t, err)
	t.Cleanup(drop)
	return location
}

// Open opens a volatile store until the test ends. The clock may be nil.
func Open(t testing.TB, location string, clock func() time.Time) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), location, store.Options{Clock: clock, Volatile: true})
	must.OK(t, err)
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// MarkUpgraded makes all that a database holds count as from before there were limits on it.
func MarkUpgraded(t testing.TB, location string) {
	t.Helper()
	db := must.Get(sql.Open(map[bool]string{true: "sqlite", false: "pgx"}[store.IsFile(location)], location))
	defer db.Close()
	must.Get(db.Exec(`UPDATE storage SET upgraded = TRUE, last_old_run = (SELECT COALESCE(MAX(id), 0) FROM runs)`))
}

// Clock stands still until it is advanced. Its zero value is ready to use.
type Clock struct {
	mu      sync.Mutex
	elapsed time.Duration
}

// Now is the clock's time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC).Add(c.elapsed)
}

// Advance moves the clock forward.
func (c *Clock) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.elapsed += d
}

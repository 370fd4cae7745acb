package store

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/stdlib"
)

// Schema counts migrations: those that a database has had, and those that this program has.
type Schema struct{ Applied, Known int }

// Inspect reads a database's schema, and neither creates nor migrates it.
func Inspect(ctx context.Context, location string) (Schema, error) {
	names, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return Schema{}, err
	}
	schema := Schema{Known: len(names)}
	db, hasTable, err := openUntouched(strings.TrimSpace(location))
	if db == nil {
		return schema, err
	}
	defer db.Close()
	var used bool
	if err = db.QueryRowContext(ctx, hasTable).Scan(&used); err == nil && used {
		err = db.QueryRowContext(ctx, `SELECT COUNT(*) FROM `+versionTable+` WHERE version_id > 0`).Scan(&schema.Applied)
	}
	if err != nil {
		return schema, fmt.Errorf("the database cannot be read: %w", err)
	}
	return schema, nil
}

// openUntouched also returns a query for whether the table of versions exists.
// For a file that is still to be made, it returns nothing.
func openUntouched(location string) (db *sql.DB, hasTable string, err error) {
	postgres, err := isPostgres(location)
	if err != nil {
		return nil, "", err
	}
	if postgres {
		config, err := parsePostgres(location)
		if err != nil {
			return nil, "", err
		}
		return stdlib.OpenDB(*config), `SELECT to_regclass('` + versionTable + `') IS NOT NULL`, nil
	}
	path, err := filepath.Abs(location)
	if err != nil {
		return nil, "", err
	}
	if _, err := os.Stat(path); os.IsNotExist(err) {
		_, err = os.Stat(filepath.Dir(path))
		return nil, "", err
	}
	// Opened read-only, SQLite could not remove the files that it makes beside this one.
	db, err = sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=rw&_pragma=query_only(ON)&_pragma=busy_timeout(10000)"}).String())
	return db, `SELECT COUNT(*) > 0 FROM sqlite_master WHERE name = '` + versionTable + `'`, err
}

package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// idGap is how many ids a backup leaves to the runs, jobs and attempts that come after it.
const idGap = 1_000_000

// Backup copies the SQLite database at location, which may be in use, to a file that
// only its owner can read. The file appears whole and checked, or not at all. Unless
// replace is set, an existing one is an error that matches fs.ErrExist.
func Backup(ctx context.Context, location, destination string, replace bool) error {
	location = strings.TrimSpace(location)
	if err := checkBackupSource(ctx, location); err != nil {
		return err
	}
	if err := checkBackupDestination(location, destination, replace); err != nil {
		return err
	}
	directory, err := os.Open(filepath.Dir(destination))
	if err != nil {
		return fmt.Errorf("the backup's directory cannot be opened: %w", err)
	}
	defer directory.Close()
	partial, err := os.CreateTemp(directory.Name(), ".pleasetest-backup-*")
	if err != nil {
		return fmt.Errorf("the backup cannot be written: %w", err)
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	if err := copySQLite(ctx, location, partial.Name()); err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	// A link, unlike a rename, fails if the name has been taken meanwhile.
	publish := os.Link
	if replace {
		publish = os.Rename
	}
	if err := publish(partial.Name(), destination); err != nil {
		return err
	}
	return directory.Sync()
}

func checkBackupSource(ctx context.Context, location string) error {
	if postgres, err := isPostgres(location); err != nil {
		return err
	} else if postgres {
		return errors.New("only a SQLite file can be backed up this way; for PostgreSQL use pg_dump")
	}
	switch schema, err := Inspect(ctx, location); {
	case err != nil:
		return fmt.Errorf("database %s: %w", location, err)
	case schema.Applied == 0:
		return fmt.Errorf("there is no database of pleasetest's at %s; give the server's --database", location)
	case schema.Applied > schema.Known:
		return fmt.Errorf("database %s: %w", location, errNewer(int64(schema.Applied), int64(schema.Known)))
	}
	return nil
}

func checkBackupDestination(location, destination string, replace bool) error {
	existing, err := os.Stat(destination)
	for _, suffix := range []string{"", "-wal", "-shm", "-record"} {
		if live, _ := os.Stat(location + suffix); os.SameFile(live, existing) {
			return fmt.Errorf("%s is part of the database itself; name another file", destination)
		}
	}
	if _, err := os.Stat(destination + "-wal"); err == nil {
		return fmt.Errorf("%s-wal belongs to another database, and would damage the copy; name another file", destination)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !existing.Mode().IsRegular():
		return fmt.Errorf("%s is a directory or a device; name a file", destination)
	case !replace:
		return fmt.Errorf("%s: %w", destination, fs.ErrExist)
	}
	return nil
}

func copySQLite(ctx context.Context, from, to string) error {
	to, err := filepath.Abs(to)
	if err != nil {
		return err
	}
	err = withSQLiteFile(from, func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, `VACUUM INTO $1`, to)
		return err
	})
	if err != nil {
		return err
	}
	return withSQLiteFile(to, func(db *sql.DB) error {
		if err := markAsBackup(ctx, db); err != nil {
			return err
		}
		return verifySQLite(ctx, db)
	})
}

func withSQLiteFile(path string, use func(*sql.DB) error) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=rw&_pragma=busy_timeout(10000)"}).String())
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

// markAsBackup lets Open tell the copy from its original. A database that has not been
// migrated yet has no place for a mark, and is told by the gap in its ids.
func markAsBackup(ctx context.Context, db *sql.DB) error {
	const numbered = `('runs'), ('jobs'), ('attempts')`
	var markable bool
	if err := db.QueryRowContext(ctx, `SELECT COUNT(*) > 0 FROM sqlite_master WHERE name = 'restore_check'`).Scan(&markable); err != nil {
		return err
	}
	statements := fmt.Sprintf(`UPDATE outbox SET tried = TRUE;
		INSERT INTO sqlite_sequence (name, seq) SELECT column1, 0 FROM (VALUES %[1]s) WHERE column1 NOT IN (SELECT name FROM sqlite_sequence);
		UPDATE sqlite_sequence SET seq = seq + %[2]d WHERE name IN (VALUES %[1]s);`, numbered, idGap)
	if markable {
		statements += `UPDATE restore_check SET place = '` + backupPlace + `'`
	}
	_, err := db.ExecContext(ctx, statements)
	return err
}

func verifySQLite(ctx context.Context, db *sql.DB) error {
	var verdict string
	var orphans int
	err := db.QueryRowContext(ctx, `SELECT (SELECT * FROM pragma_integrity_check LIMIT 1), (SELECT COUNT(*) FROM pragma_foreign_key_check)`).
		Scan(&verdict, &orphans)
	switch {
	case err != nil:
		return err
	case verdict != "ok":
		return fmt.Errorf("the database is damaged: %s", verdict)
	case orphans > 0:
		return fmt.Errorf("the database is damaged: %d rows refer to rows that are missing", orphans)
	}
	return nil
}

package harness

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"errors"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// ReadStore runs a transaction that only reads.
func (w *World) ReadStore(work func(*store.Tx) error) {
	w.Helper()
	w.OK(w.Bot.Parts().Store.Read(w.Context(), work))
}

// WriteStore runs a transaction.
func (w *World) WriteStore(work func(*store.Tx) error) {
	w.Helper()
	w.OK(w.Bot.Parts().Store.Write(w.Context(), work))
}

// OpenSQL opens a database of either kind, past the store.
func OpenSQL(location string) *sql.DB {
	if store.IsFile(location) {
		return must.Get(sql.Open("sqlite", location))
	}
	return must.Get(sql.Open("pgx", location))
}

// CountRows counts the rows of each table.
func CountRows(t testing.TB, location string) map[string]int {
	db := OpenSQL(location)
	defer db.Close()
	query := `SELECT string_agg(tablename, ' ') FROM pg_tables WHERE schemaname = current_schema()`
	if store.IsFile(location) {
		query = `SELECT string_agg(name, ' ') FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'`
	}
	var tables string
	must.OK(t, db.QueryRow(query).Scan(&tables))
	counts := map[string]int{}
	for table := range strings.FieldsSeq(tables) {
		var count int
		must.OK(t, db.QueryRow(`SELECT COUNT(*) FROM `+table).Scan(&count))
		counts[table] = count
	}
	return counts
}

// BackUp copies the database. The function that it returns follows the steps of a restore, and may be called again.
func (w *World) BackUp() (restore func()) {
	w.Helper()
	live, backup := w.Options.Database, filepath.Join(w.TempDir(), "backup")
	if store.IsFile(live) {
		w.OK(store.Backup(w.Context(), live, backup, false))
	} else {
		SaveDatabase(w, backup)
	}
	return func() {
		w.Helper()
		w.OK(w.Bot.Close())
		w.Advance(time.Minute)
		if store.IsFile(live) {
			w.OK(errors.Join(os.Remove(live), os.WriteFile(live, must.Get(os.ReadFile(backup)), 0o600)))
		} else {
			w.Options.Database = storetest.Postgres(w.TB)
			LoadDatabase(w, backup, w.Options.Database)
		}
		w.Start()
		w.Advance(time.Second)
	}
}

// dumpSettings matches what ties a dump to one schema's name, or to one version of PostgreSQL.
var dumpSettings = regexp.MustCompile(`(?m)^(\\(un)?restrict |SET \w+ = |SELECT pg_catalog\.set_config|CREATE SCHEMA |--( Name| Data| Dumped| PostgreSQL|$)).*\n`)

// SaveDatabase compresses a closed SQLite file, or PostgreSQL's own dump.
func SaveDatabase(w *World, path string) {
	var content []byte
	if location := w.Options.Database; store.IsFile(location) {
		content = must.Get(os.ReadFile(location))
	} else {
		address := must.Get(url.Parse(location))
		query := address.Query()
		schema := query.Get("search_path")
		query.Del("search_path")
		address.RawQuery = query.Encode()
		dump := exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", "--schema", schema, address.String())
		dump.Stderr = os.Stderr
		content = bytes.ReplaceAll(dumpSettings.ReplaceAll(must.Get(dump.Output()), nil), []byte(schema+"."), nil)
	}
	var packed bytes.Buffer
	zipped := must.Get(gzip.NewWriterLevel(&packed, gzip.BestCompression))
	must.Get(zipped.Write(content))
	w.OK(zipped.Close())
	w.OK(os.WriteFile(path, packed.Bytes(), 0o644))
}

// LoadDatabase writes what SaveDatabase saved to an empty location.
func LoadDatabase(w *World, path, location string) {
	content := must.Get(io.ReadAll(must.Get(gzip.NewReader(bytes.NewReader(must.Get(os.ReadFile(path)))))))
	if store.IsFile(location) {
		w.OK(os.WriteFile(location, content, 0o600))
		return
	}
	db := OpenSQL(location)
	defer db.Close()
	must.Get(db.Exec(string(content)))
}

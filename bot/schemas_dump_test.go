package bot

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"io"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// dumpSettings matches what ties a dump to one schema's name, or to one version of PostgreSQL.
var dumpSettings = regexp.MustCompile(`(?m)^(\\(un)?restrict |SET \w+ = |SELECT pg_catalog\.set_config|CREATE SCHEMA |--( Name| Data| Dumped| PostgreSQL|$)).*\n`)

func openSQL(location string) *sql.DB {
	if store.IsFile(location) {
		return must(sql.Open("sqlite", location))
	}
	return must(sql.Open("pgx", location))
}

func countRows(t *testing.T, location string) map[string]int {
	db := openSQL(location)
	defer db.Close()
	query := `SELECT string_agg(tablename, ' ') FROM pg_tables WHERE schemaname = current_schema()`
	if store.IsFile(location) {
		query = `SELECT string_agg(name, ' ') FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'`
	}
	var tables string
	if err := db.QueryRow(query).Scan(&tables); err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for table := range strings.FieldsSeq(tables) {
		var count int
		if err := db.QueryRow(`SELECT COUNT(*) FROM ` + table).Scan(&count); err != nil {
			t.Fatal(err)
		}
		counts[table] = count
	}
	return counts
}

// saveDatabase compresses a closed SQLite file, or PostgreSQL's own dump.
func saveDatabase(w *world, path string) {
	var content []byte
	if location := w.options.Database; store.IsFile(location) {
		content = must(os.ReadFile(location))
	} else {
		address := must(url.Parse(location))
		query := address.Query()
		schema := query.Get("search_path")
		query.Del("search_path")
		address.RawQuery = query.Encode()
		dump := exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", "--schema", schema, address.String())
		dump.Stderr = os.Stderr
		content = bytes.ReplaceAll(dumpSettings.ReplaceAll(must(dump.Output()), nil), []byte(schema+"."), nil)
	}
	var packed bytes.Buffer
	zipped := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))
	must(zipped.Write(content))
	w.ok(zipped.Close())
	w.ok(os.WriteFile(path, packed.Bytes(), 0o644))
}

func loadDatabase(w *world, path, location string) {
	content := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path)))))))
	if store.IsFile(location) {
		w.ok(os.WriteFile(location, content, 0o600))
		return
	}
	db := openSQL(location)
	defer db.Close()
	must(db.Exec(string(content)))
}

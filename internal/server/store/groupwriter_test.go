package store

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// writeAsOneGroup runs the statements, each as a write of its own, in one SQLite transaction.
func writeAsOneGroup(t *testing.T, s *Store, statements ...string) []error {
	writer := s.engine.(*sqliteEngine).writer
	results := make([]chan error, len(statements))
	writer.lock <- struct{}{}
	for i, statement := range statements {
		results[i] = make(chan error, 1)
		go func() {
			results[i] <- s.Write(t.Context(), func(tx *Tx) error {
				writer.group.began = writer.group.began.AddDate(1, 0, 0) // A slow machine must not split the group.
				_, err := tx.exec(statement)
				return err
			})
		}()
		for writer.waiting.Load() <= int64(i) {
			runtime.Gosched()
		}
	}
	<-writer.lock
	errs := make([]error, len(results))
	for i, result := range results {
		errs[i] = <-result
	}
	return errs
}

func TestAFailedGroupLosesNothingThatItAcknowledged(t *testing.T) {
	const insert = `INSERT INTO notes (text) VALUES ('kept')`
	for name, test := range map[string]struct{ statement, want string }{
		"full disk":     {`INSERT INTO notes (text) VALUES (zeroblob(4000000))`, "full"},
		"failed commit": {`INSERT INTO notes (text, parent) VALUES ('orphan', 404)`, "FOREIGN KEY"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := Open(t.Context(), filepath.Join(t.TempDir(), "x.db"), Options{Volatile: true})
			must.OK(t, err)
			defer s.Close()
			for _, err := range writeAsOneGroup(t, s, `PRAGMA max_page_count = 300`,
				`CREATE TABLE notes (id INTEGER PRIMARY KEY, text, parent REFERENCES notes (id) DEFERRABLE INITIALLY DEFERRED)`) {
				must.OK(t, err)
			}
			errs := writeAsOneGroup(t, s, insert, test.statement, insert)
			if errs[1] == nil || !strings.Contains(errs[1].Error(), test.want) {
				t.Errorf("got %v, want %q", errs[1], test.want)
			}
			after := writeAsOneGroup(t, s, insert)[0]
			if after != nil {
				t.Errorf("the next write: %v", after)
			}
			acknowledged := 0
			for _, err := range append(errs, after) {
				if err == nil {
					acknowledged++
				}
			}
			var stored int
			err = s.Read(t.Context(), func(tx *Tx) error { return tx.queryRow(`SELECT COUNT(*) FROM notes`).Scan(&stored) })
			if err != nil || stored != acknowledged {
				t.Errorf("%d writes acknowledged, %d stored (%v)", acknowledged, stored, err)
			}
		})
	}
}

func TestADurableWriteNeverSharesACommitThatIsNot(t *testing.T) {
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "x.db"), Options{})
	must.OK(t, err)
	defer s.Close()
	const normal, full = 1, 2
	writer := s.engine.(*sqliteEngine).writer
	durable := []bool{false, false, true, false, true}
	settings := make([]int, len(durable))
	var writing sync.WaitGroup
	writer.lock <- struct{}{}
	for i := range durable {
		writing.Go(func() {
			if err := s.write(t.Context(), durable[i], func(tx *Tx) error {
				return tx.queryRow(`SELECT synchronous FROM pragma_synchronous`).Scan(&settings[i])
			}); err != nil {
				t.Error(err)
			}
		})
		for writer.waiting.Load() <= int64(i) {
			runtime.Gosched()
		}
	}
	<-writer.lock
	writing.Wait()
	for i, setting := range settings {
		if durable[i] && setting != full {
			t.Errorf("write %d was committed with synchronous = %d", i, setting)
		}
	}
	if !slices.Contains(settings, normal) {
		t.Errorf("every write waited for the disk: %v", settings)
	}
}

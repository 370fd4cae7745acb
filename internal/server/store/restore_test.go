package store_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// installation is a database that is opened for each use, as by commands and by a server that restarts.
type installation struct {
	*testing.T
	location, dataDir string
}

func (i installation) open(use func(*store.Store) error) {
	i.Helper()
	s, err := store.Open(i.Context(), i.location, store.Options{DataDir: i.dataDir, Volatile: true})
	must.OK(i, err)
	must.OK(i, errors.Join(use(s), s.Close()))
}

func (i installation) write(work func(*store.Tx) error) {
	i.Helper()
	i.open(func(s *store.Store) error { return errors.Join(s.Write(i.Context(), work), s.Checkpoint(i.Context())) })
}

func newInstallation(t *testing.T, location string) installation {
	if runtime.GOOS != "linux" {
		t.Skip("needs the creation times of Linux")
	}
	i := installation{t, location, t.TempDir()}
	i.write(func(tx *store.Tx) error {
		err := errors.Join(tx.AddToken(store.Token{Name: "kept"}, "k"), tx.AddToken(store.Token{Name: "leaked"}, "l"))
		_, ticketErr := tx.AddTicket(store.Token{Name: "kept/1", LauncherID: 1}, "t")
		_, runnerErr := tx.SeeRunner(1, "node", "{}", false)
		return errors.Join(err, ticketErr, runnerErr, tx.SaveTeamMember("admins", 7, "member", true), tx.SetPause(store.Pause{Flavour: "old", Reason: "r"}))
	})
	return i
}

// liveOn does what a restore must not undo.
func (i installation) liveOn() {
	// The creation times of files are only as fine as the kernel's tick.
	time.Sleep(20 * time.Millisecond)
	i.write(func(tx *store.Tx) error {
		return errors.Join(tx.RevokeToken("leaked"), tx.SetDrain("node", "r"), tx.DeletePause("old"), tx.SetPause(store.Pause{Flavour: "new", Reason: "r"}))
	})
}

// expect takes what is in force.
func (i installation) expect(want string) {
	i.Helper()
	var got []string
	note := func(word string, holds bool) {
		if holds {
			got = append(got, word)
		}
	}
	i.open(func(s *store.Store) error {
		return s.Read(i.Context(), func(tx *store.Tx) error {
			at, _ := tx.RestoredAt()
			note("restored", !at.IsZero())
			for _, hash := range []string{"k", "l", "t"} {
				token, err := tx.TokenByHash(hash)
				note(token.Name, err == nil && !token.Unconfirmed)
				note(token.Name+"?", token.Unconfirmed)
			}
			member, _ := tx.TeamMember("admins", 7, time.Hour)
			note("member", member)
			drained, _ := tx.IsDrained("node")
			note("drained", drained)
			pauses, err := tx.Pauses()
			for _, p := range pauses {
				note(p.Flavour, true)
			}
			return err
		})
	})
	if strings.Join(got, " ") != want {
		i.Errorf("got %q, want %q", strings.Join(got, " "), want)
	}
}

// keep copies files. The function that it returns writes them back, over any that are there.
func (i installation) keep(paths ...string) (putBack func()) {
	copies := map[string][]byte{}
	for _, path := range paths {
		content := must.Get(os.ReadFile(path))
		copies[path] = content
	}
	return func() {
		for path, content := range copies {
			must.OK(i, os.WriteFile(path, content, 0o600))
		}
	}
}

const (
	untouched = "kept kept/1 member drained new"
	known     = "restored kept drained new"
	unknown   = "restored kept? leaked? old"
)

func TestEachWayOfRestoringAFile(t *testing.T) {
	for _, c := range []struct {
		name         string
		backup       bool
		kept, remove []string
		want         string
	}{
		{"a backup", true, []string{""}, []string{""}, known},
		{"a backup on a new machine", true, []string{""}, []string{"", "-record"}, unknown},
		{"a backup written over the file, with no record", true, []string{""}, []string{"-record"}, unknown},
		{"a backup with its record", true, []string{"", "-record"}, []string{"", "-record"}, unknown},
		{"a plain copy", false, []string{""}, []string{""}, known},
		{"a plain copy on a new machine", false, []string{""}, []string{"", "-record"}, unknown},
		{"a plain copy written over the file", false, []string{""}, nil, known},
		{"the directory written over itself", false, []string{"", "-record"}, nil, unknown},
	} {
		t.Run(c.name, func(t *testing.T) {
			i := newInstallation(t, storetest.SQLite(t))
			paths := lists.Map(c.kept, func(suffix string) string { return i.location + suffix })
			putBack, backup := i.keep(paths...), filepath.Join(t.TempDir(), "copy")
			must.OK(t, store.Backup(t.Context(), i.location, backup, false))
			content := must.Get(os.ReadFile(backup))
			i.liveOn()
			var lastID int64
			for round := range 2 {
				for _, suffix := range c.remove {
					must.OK(t, os.Remove(i.location+suffix))
				}
				if putBack(); c.backup {
					must.OK(t, os.WriteFile(i.location, content, 0o600))
				}
				i.expect(c.want)
				i.write(func(tx *store.Tx) error {
					id, err := tx.AddTicket(store.Token{Name: "new", LauncherID: 1}, "n")
					if id <= lastID {
						t.Errorf("restore %d gave out the id %d after %d", round+1, id, lastID)
					}
					lastID = id
					return err
				})
				time.Sleep(30 * time.Millisecond)
			}
		})
	}
}

func TestABackupOfARestoredDatabase(t *testing.T) {
	i, backup := newInstallation(t, storetest.SQLite(t)), filepath.Join(t.TempDir(), "copy")
	i.open(func(s *store.Store) error { return s.MarkRestored(t.Context()) })
	i.expect(unknown)
	i.write(func(tx *store.Tx) error { return errors.Join(tx.ConfirmToken("kept"), tx.ConfirmToken("leaked")) })
	i.expect("restored kept leaked old")
	must.OK(t, store.Backup(t.Context(), i.location, backup, false))
	i.liveOn()
	must.OK(t, os.Rename(backup, i.location))
	i.expect(known)
}

func TestARecordVouchesOnlyForOlderCopies(t *testing.T) {
	first := newInstallation(t, storetest.SQLite(t))
	second := installation{t, storetest.SQLite(t), ""}
	must.OK(t, store.Backup(t.Context(), first.location, second.location, false))
	// The second machine takes over for a while, and its backup then goes to the first.
	second.write(func(tx *store.Tx) error { return tx.ConfirmToken("leaked") })
	must.OK(t, store.Backup(t.Context(), second.location, first.location, true))
	first.expect(unknown)
}

func TestACopyFromBeforeTheFirstCheck(t *testing.T) {
	for name, want := range map[string]string{"backup": unknown, "plain copy": known, "original": "kept leaked kept/1 member old"} {
		t.Run(name, func(t *testing.T) {
			i := newInstallation(t, storetest.SQLite(t))
			db := rawSQL(t, i.location)
			_, err := db.Exec(`DELETE FROM restore_check`)
			must.OK(t, errors.Join(err, db.Close(), os.Remove(i.location+"-record")))
			switch name {
			case "backup":
				backup := storetest.SQLite(t)
				must.OK(t, store.Backup(t.Context(), i.location, backup, false))
				i.location = backup
			case "plain copy":
				putBack := i.keep(i.location)
				i.liveOn()
				putBack()
			}
			i.expect(want)
		})
	}
}

func TestRestoresOfPostgres(t *testing.T) {
	// A dump brings each row back as a new one.
	const dumped = `UPDATE restore_check SET id = 1`
	for name, c := range map[string]struct {
		statement      string
		loseRecord     bool
		confirmedFirst bool
		want           string
	}{
		"a dump":                      {dumped, false, false, "restored kept? drained new old"},
		"a dump on a new machine":     {dumped, true, false, unknown},
		"a dump that a command opens": {dumped, false, true, "restored kept drained new old"},
		"a base backup":               {`SELECT 1`, false, false, "restored kept? drained new old"},
	} {
		t.Run(name, func(t *testing.T) {
			// A second database stands for the first as it was at the backup.
			live, old := newInstallation(t, storetest.Postgres(t)), newInstallation(t, storetest.Postgres(t))
			var born time.Time
			must.OK(t, rawSQL(t, live.location).QueryRow(`SELECT MIN(tstamp) FROM schema_versions`).Scan(&born))
			db := rawSQL(t, old.location)
			_, err := db.Exec(`UPDATE schema_versions SET tstamp = $1`, born)
			must.OK(t, err)
			live.liveOn()
			_, err = db.Exec(c.statement)
			must.OK(t, err)
			if c.confirmedFirst {
				installation{t, old.location, ""}.write(func(tx *store.Tx) error { return errors.Join(tx.ConfirmToken("kept"), tx.ConfirmToken("leaked")) })
			}
			if old.dataDir = live.dataDir; c.loseRecord {
				old.dataDir = t.TempDir()
			}
			old.expect(c.want)
		})
	}
}

func TestACopiedDataDirectoryIsNoRestoreWhilePostgresKeepsRunning(t *testing.T) {
	for instance, want := range map[string]string{`"instance":"`: untouched, `"instance":"earlier`: "restored kept? drained new"} {
		i := newInstallation(t, storetest.Postgres(t))
		i.liveOn()
		record := must.Get(os.ReadFile(filepath.Join(i.dataDir, "database-record")))
		time.Sleep(20 * time.Millisecond)
		i.dataDir = t.TempDir()
		must.OK(t, os.WriteFile(filepath.Join(i.dataDir, "database-record"), []byte(strings.Replace(string(record), `"instance":"`, instance, 1)), 0o600))
		i.expect(want)
	}
}

func TestWhatIsNoRestore(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		i, record := newInstallation(t, location), location+"-record"
		if !store.IsFile(location) {
			record = filepath.Join(i.dataDir, "database-record")
		}
		// A crash between a commit and the record's renewal leaves the older record.
		must.OK(t, os.Link(record, record+".old"))
		i.liveOn()
		must.OK(t, os.Rename(record+".old", record))
		i.expect(untouched)

		var replicas sync.WaitGroup
		for n := range 4 {
			replicas.Go(func() {
				for m := range 3 {
					i.write(func(tx *store.Tx) error { return tx.AddToken(store.Token{Name: fmt.Sprint(n, m)}, fmt.Sprint(n, m)) })
				}
			})
		}
		replicas.Wait()
		i.expect(untouched)

		vacuum := `VACUUM (FULL, FREEZE) restore_check`
		if store.IsFile(location) {
			vacuum = `VACUUM`
			must.OK(t, os.Chmod(location, 0o640))
		}
		_, err := rawSQL(t, location).Exec(vacuum)
		must.OK(t, errors.Join(err, os.Chmod(record, 0o640)))
		i.expect(untouched)

		must.OK(t, os.WriteFile(record, []byte(`{"checked_at": 9`), 0o600))
		i.expect(untouched)
		must.OK(t, os.Remove(record))
		i.expect(untouched)
	})
}

func TestARevocationThatCannotBeRecordedStandsAndSaysSo(t *testing.T) {
	i := newInstallation(t, storetest.SQLite(t))
	record := i.location + "-record"
	must.OK(t, errors.Join(os.Remove(record), os.MkdirAll(filepath.Join(record, "in the way"), 0o700)))
	err := storetest.Open(t, i.location, nil).Write(t.Context(), func(tx *store.Tx) error { return tx.RevokeToken("leaked") })
	must.Fail(t, err, "remove "+record)
	i.expect("kept kept/1 member old")
}

func TestARestoreRepeatsTheDrainsOfCardsAndTheirEnds(t *testing.T) {
	i := newInstallation(t, storetest.SQLite(t))
	drain := func(card string, run int64) store.CardDrain {
		return store.CardDrain{Runner: "node", Card: card, Reason: "fails Sort", RunID: run}
	}
	i.write(func(tx *store.Tx) error {
		return errors.Join(tx.SetCardDrain(drain("kept", 1)), tx.SetCardDrain(drain("mended", 2)))
	})
	putBack := i.keep(i.location)
	i.liveOn()
	i.write(func(tx *store.Tx) error {
		return errors.Join(tx.DeleteCardDrain("node", "mended"), tx.SetCardDrain(drain("new", 3)))
	})
	putBack()
	i.open(func(s *store.Store) error {
		drains, err := store.Get(t.Context(), s, (*store.Tx).CardDrains)
		lost := store.CardDrain{Runner: "node", Card: "new", Reason: "an investigation found it at fault; its evidence was lost in a restore"}
		must.Equal(t, drains, []store.CardDrain{drain("kept", 1), lost})
		return err
	})
}

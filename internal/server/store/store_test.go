package store_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func addNamed(tx *store.Tx, name string) error {
	return tx.AddToken(store.Token{Name: name, Role: "runner"}, name)
}

func storedNames(t *testing.T, s *store.Store) (names []string) {
	t.Helper()
	must.OK(t, s.Read(t.Context(), func(tx *store.Tx) error {
		tokens, err := tx.Tokens()
		for _, token := range tokens {
			names = append(names, token.Name)
		}
		return err
	}))
	slices.Sort(names)
	return names
}

func awaitSignal(t *testing.T, signal <-chan struct{}) {
	t.Helper()
	select {
	case <-signal:
	case <-time.After(20 * time.Second):
		t.Fatal("no signal came")
	}
}

// rawSQL reaches the database behind the store's back.
func rawSQL(t *testing.T, location string) *sql.DB {
	t.Helper()
	driver := "pgx"
	if store.IsFile(location) {
		driver = "sqlite"
	}
	db := must.Get(sql.Open(driver, location))
	t.Cleanup(func() { db.Close() })
	return db
}

func notify(t *testing.T, s *store.Store, topic string) {
	t.Helper()
	must.OK(t, s.Write(t.Context(), func(tx *store.Tx) error { tx.Notify(topic); return nil }))
}

func TestAFailingWriteHurtsNoOther(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s := storetest.Open(t, location, nil)
		var want []string
		var writers sync.WaitGroup
		for i := range 60 {
			name := fmt.Sprintf("t%02d", i)
			if i%4 == 0 {
				want = append(want, name)
			}
			writers.Go(func() {
				defer func() {
					if panicked := recover() != nil; panicked != (i%4 == 2) {
						t.Errorf("%s: panicked = %v", name, panicked)
					}
				}()
				err := s.Write(t.Context(), func(tx *store.Tx) error {
					err := addNamed(tx, name)
					switch i % 4 {
					case 1:
						return errors.New("refused")
					case 2:
						panic("broken")
					case 3:
						_ = tx.AddJob(store.Job{RunID: 404}) // An ignored failure still counts.
					}
					return err
				})
				if (err == nil) != (i%4 == 0) {
					t.Errorf("%s: error = %v", name, err)
				}
				if err == nil && !slices.Contains(storedNames(t, s), name) {
					t.Errorf("%s returned before its commit", name)
				}
			})
		}
		writers.Wait()
		if got := storedNames(t, s); !slices.Equal(got, want) {
			t.Errorf("stored %v, want %v", got, want)
		}
	})
}

func TestReadsCannotWriteAndSeeOneView(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s := storetest.Open(t, location, nil)
		if s.Read(t.Context(), func(tx *store.Tx) error { return addNamed(tx, "a") }) == nil {
			t.Error("a read wrote")
		}
		must.OK(t, s.Read(t.Context(), func(tx *store.Tx) error {
			for range 2 {
				if _, err := tx.TokenByHash("b"); !errors.Is(err, store.ErrNotFound) {
					t.Errorf("got %v, want ErrNotFound", err)
				}
				_ = s.Write(t.Context(), func(tx *store.Tx) error { return addNamed(tx, "b") })
			}
			return nil
		}))
		if got := storedNames(t, s); !slices.Equal(got, []string{"b"}) {
			t.Errorf("stored %v", got)
		}
	})
}

func TestEndedContextsAndClosedStoresAreRefused(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s := storetest.Open(t, location, nil)
		work := func(*store.Tx) error { t.Error("the work was run"); return nil }
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		must.FailWith(t, s.Write(ctx, work), context.Canceled)
		must.OK(t, s.Ping(t.Context()))
		must.OK(t, s.Close())
		if s.Write(t.Context(), work) == nil || s.Read(t.Context(), work) == nil || s.Ping(t.Context()) == nil {
			t.Error("a closed store answered")
		}
	})
}

func TestTheClockIsReadOncePerTransaction(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		var clock storetest.Clock
		must.OK(t, storetest.Open(t, location, clock.Now).Write(t.Context(), func(tx *store.Tx) error {
			want := clock.Now()
			first := tx.Now()
			clock.Advance(time.Hour)
			if !first.Equal(want) || !tx.Now().Equal(want) {
				t.Errorf("got %v then %v, want %v", first, tx.Now(), want)
			}
			return nil
		}))
		must.OK(t, storetest.Open(t, location, nil).Read(t.Context(), func(tx *store.Tx) error {
			if off := time.Since(tx.Now()).Abs(); off > time.Hour {
				t.Errorf("the database's clock is off by %v", off)
			}
			return nil
		}))
	})
}

func TestOnlyACommitNotifies(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s := storetest.Open(t, location, nil)
		signal, cancel := s.Subscribe("news")
		_ = s.Write(t.Context(), func(tx *store.Tx) error { tx.Notify("news"); return errors.New("undone") })
		notify(t, s, "other")
		if len(signal) > 0 {
			t.Fatal("signalled without cause")
		}
		notify(t, s, "news")
		awaitSignal(t, signal)
		cancel()
		notify(t, s, "news")
		if len(signal) > 0 {
			t.Fatal("signalled after cancel")
		}
	})
}

func TestNotificationsReachReplicasButNotOtherSchemas(t *testing.T) {
	name := fmt.Sprintf("listener%d", os.Getpid())
	location := storetest.Postgres(t)
	sender, replica := storetest.Open(t, location, nil), storetest.Open(t, location+"&application_name="+name, nil)
	foreign, _ := replica.Subscribe("foreign")
	news, _ := replica.Subscribe("news")
	notify(t, storetest.Open(t, storetest.Postgres(t), nil), "foreign")
	notify(t, sender, "news")
	awaitSignal(t, news)
	if len(foreign) > 0 {
		t.Error("a notification crossed schemas")
	}

	_, err := rawSQL(t, location).Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1`, name)
	must.OK(t, err)
	awaitSignal(t, news) // Reconnecting wakes everyone, for what they may have missed.
	notify(t, sender, "news")
	awaitSignal(t, news)
}

func TestADeadlockIsRetried(t *testing.T) {
	s := storetest.Open(t, storetest.Postgres(t), nil)
	var holding sync.WaitGroup
	holding.Add(2)
	var runs atomic.Int64
	var writers errgroup.Group
	for _, names := range [][2]string{{"a", "b"}, {"b", "a"}} {
		held := sync.OnceFunc(holding.Done)
		writers.Go(func() error {
			return s.Write(t.Context(), func(tx *store.Tx) error {
				runs.Add(1)
				_ = addNamed(tx, names[0])
				held()
				holding.Wait()
				_ = addNamed(tx, names[1])
				return nil
			})
		})
	}
	must.OK(t, writers.Wait())
	if got := storedNames(t, s); runs.Load() < 3 || len(got) != 2 {
		t.Errorf("%d runs stored %v", runs.Load(), got)
	}
}

func TestReplicasCanStartTogether(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		var replicas errgroup.Group
		for i := range 4 {
			replicas.Go(func() error {
				s, err := store.Open(t.Context(), location, store.Options{})
				if err != nil {
					return err
				}
				return errors.Join(s.Write(t.Context(), func(tx *store.Tx) error { return addNamed(tx, fmt.Sprint(i)) }), s.Close())
			})
		}
		must.OK(t, replicas.Wait())
		if got := storedNames(t, storetest.Open(t, location, nil)); len(got) != 4 {
			t.Errorf("stored %v", got)
		}
	})
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		must.OK(t, storetest.Open(t, location, nil).Close())
		_, err := rawSQL(t, location).Exec(`INSERT INTO schema_versions (version_id, is_applied) VALUES (9999, TRUE)`)
		must.OK(t, err)
		_, err = store.Open(t.Context(), location, store.Options{})
		must.Fail(t, err, "newer pleasetest")
	})
}

func TestErrorsKeepThePasswordSecret(t *testing.T) {
	// A socket in an empty directory keeps every one of these off the network.
	nowhere := "host=" + t.TempDir()
	for _, location := range []string{
		"postgres://user:sesame@/db?" + nowhere,
		"postgres://user:sesame@/db?sslmode=wrong&" + nowhere,
		"postgres://user:sesame%zz@/db?" + nowhere,
		"postgres://user:12/sesame@/db?" + nowhere,
		"postgres:///db?password=sesame&" + nowhere,
		"mysql://user:sesame@/db",
		"password=sesame " + nowhere,
	} {
		_, openErr := store.Open(t.Context(), location, store.Options{})
		_, _, scratchErr := store.Scratch(t.Context(), location)
		for _, err := range []error{openErr, scratchErr} {
			if err == nil || strings.Contains(err.Error(), "sesame") {
				t.Errorf("%s: got %v", location, err)
			}
		}
	}
}

func TestSQLiteFiles(t *testing.T) {
	directory := t.TempDir()
	path := filepath.Join(directory, "odd name?#%41.db")
	s := storetest.Open(t, path, nil)
	must.OK(t, s.Write(t.Context(), func(tx *store.Tx) error { return addNamed(tx, "a") }))
	for _, suffix := range []string{"", "-wal", "-shm"} {
		info := must.Get(os.Stat(path + suffix))
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", info.Name(), info.Mode())
		}
	}
	notes := filepath.Join(directory, "notes.txt")
	must.OK(t, os.WriteFile(notes, []byte(strings.Repeat("some notes\n", 50)), 0o600))
	for location, want := range map[string]string{
		directory: "is a directory",
		notes:     "not a database",
		filepath.Join(directory, "absent", "x.db"): "directory cannot be opened",
		"": "path of a SQLite file",
	} {
		if _, err := store.Open(t.Context(), location, store.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", location, err, want)
		}
	}
}

func TestScratchLeavesTheOriginalAlone(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		original := storetest.Open(t, location, nil)
		must.OK(t, original.Write(t.Context(), func(tx *store.Tx) error { return addNamed(tx, "kept") }))
		scratchLocation, drop, err := store.Scratch(t.Context(), location)
		must.OK(t, err)
		scratch := storetest.Open(t, scratchLocation, nil)
		if got := storedNames(t, scratch); len(got) > 0 {
			t.Errorf("the scratch database holds %v", got)
		}
		must.OK(t, scratch.Close())
		drop()
		if _, err := store.Open(t.Context(), scratchLocation, store.Options{}); err == nil {
			t.Error("the scratch database outlived drop")
		}
		if got := storedNames(t, original); len(got) != 1 {
			t.Errorf("the original holds %v", got)
		}
	})
}

func BenchmarkDurableWrites(b *testing.B) {
	for _, writers := range []int{1, 64} {
		b.Run(fmt.Sprint(writers, "-at-once"), func(b *testing.B) {
			s, err := store.Open(b.Context(), storetest.SQLite(b), store.Options{})
			must.OK(b, err)
			defer s.Close()
			var group errgroup.Group
			group.SetLimit(writers)
			b.ResetTimer()
			for i := range b.N {
				group.Go(func() error {
					return s.Write(b.Context(), func(tx *store.Tx) error { return addNamed(tx, fmt.Sprint(i)) })
				})
			}
			must.OK(b, group.Wait())
		})
	}
}

func TestInspectMigratesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		for range 2 {
			if schema, err := store.Inspect(t.Context(), location); err != nil || schema.Applied != 0 {
				t.Fatalf("before use: %+v, %v", schema, err)
			}
		}
		s, err := store.Open(t.Context(), location, store.Options{})
		must.OK(t, err)
		defer s.Close()
		if schema, err := store.Inspect(t.Context(), location); err != nil || schema.Applied != schema.Known || schema.Known == 0 {
			t.Errorf("in use: %+v, %v", schema, err)
		}
	})
}

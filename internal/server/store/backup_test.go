package store_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestBackupOfABusyDatabaseHoldsWholeTransactions(t *testing.T) {
	location, backup := storetest.SQLite(t), filepath.Join(t.TempDir(), "copy.db")
	live, thread := storetest.Open(t, location, nil), store.ThreadID{RepositoryID: 1, Number: 1}
	writePair := func(tx *store.Tx) error {
		return errors.Join(tx.EnqueueMessage(thread, "tick", nil, time.Time{}), tx.EnqueueWrite(thread, store.Write{Kind: "comment", Body: "{}"}))
	}
	must.OK(t, live.Write(t.Context(), writePair))
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for live.Write(ctx, writePair) == nil {
			time.Sleep(time.Millisecond)
		}
	})
	for round := range 3 {
		must.OK(t, store.Backup(t.Context(), location, backup, round > 0))
		if info, err := os.Stat(backup); err != nil || info.Mode().Perm() != 0o600 {
			t.Fatalf("the copy: %v, %v", info, err)
		}
		restored := storetest.Open(t, backup, nil)
		must.OK(t, restored.Read(t.Context(), func(tx *store.Tx) error {
			messages, inboxErr := tx.Backlog(store.InboxLane)
			writes, outboxErr := tx.Backlog(store.OutboxLane)
			next, err := tx.NextWrite(thread)
			if messages.Items == 0 || messages.Items != writes.Items || !next.Tried {
				t.Errorf("%d messages, %d writes, and the first is %+v", messages.Items, writes.Items, next)
			}
			return errors.Join(inboxErr, outboxErr, err)
		}))
		must.OK(t, restored.Close())
	}
}

func TestBackupRefusesAndLeavesNothing(t *testing.T) {
	location, dir := storetest.SQLite(t), t.TempDir()
	storetest.Open(t, location, nil)
	taken, fresh, damaged := filepath.Join(dir, "taken"), filepath.Join(dir, "fresh"), storetest.SQLite(t)
	must.OK(t, os.WriteFile(taken, []byte("Precious, and no database."), 0o600))
	must.OK(t, storetest.Open(t, damaged, nil).Close())
	_, err := rawSQL(t, damaged).Exec(`INSERT INTO results (attempt_id, results) VALUES (7, '{}')`)
	must.OK(t, err)
	must.FailWith(t, store.Backup(t.Context(), location, taken, false), fs.ErrExist)
	for i, c := range []struct{ from, to, want string }{
		{"postgres://user:secret@127.0.0.1:1/ci", fresh, "pg_dump"},
		{filepath.Join(dir, "missing.db"), fresh, "there is no database"},
		{taken, fresh, "cannot be read"},
		{damaged, taken, "damaged"},
		{location, location, "the database itself"},
		{location, location + "-wal", "the database itself"},
		{location, dir, "name a file"},
		{location, filepath.Join(fresh, "copy"), "directory"},
	} {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			must.Fail(t, store.Backup(t.Context(), c.from, c.to, true), c.want)
		})
	}
	left, _ := os.ReadDir(dir)
	if text, _ := os.ReadFile(taken); len(left) != 1 || !strings.HasPrefix(string(text), "Precious") {
		t.Errorf("left %v, and %.20q", left, text)
	}
}

package queue

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// measure counts the files anew. It removes those of uploads that a crash cut off, and old ones that no run has.
func (q *Queue) measure(ctx context.Context) error {
	var used int64
	storage := q.storage()
	for name, keep := range map[string]time.Duration{"artifacts": storage.KeepArtifacts, "logs": storage.KeepLogs, "caches": 0} {
		cutoff, err := store.Get(ctx, q.store, func(tx *store.Tx) (time.Time, error) { return q.orphansEnd(tx, keep) })
		if err != nil {
			return err
		}
		// The separator follows a link, so that one of these can be on another disk.
		dir := filepath.Join(q.options.DataDir, name) + string(filepath.Separator)
		eachFile(func(path string, info fs.FileInfo) {
			orphaned := info.ModTime().Before(cutoff) && q.isOrphan(ctx, strings.TrimPrefix(path, dir))
			if !removeIfAbandoned(path) && (!orphaned || q.remove(path) != nil) {
				used += info.Size()
			}
		}, dir)
	}
	q.room.mu.Lock()
	defer q.room.mu.Unlock()
	q.room.unshared.Store(0)
	q.room.shared.UsedBytes = used
	return q.store.WriteRepeatable(ctx, func(tx *store.Tx) error { return tx.SetUsedBytes(used) })
}

// orphansEnd returns the time before which files that no run has are removed, or the zero time.
// Earlier versions kept them for ever, so after an upgrade they stay until the operator sets a limit.
func (q *Queue) orphansEnd(tx *store.Tx, keep time.Duration) (time.Time, error) {
	stored, err := tx.Storage()
	if err != nil || keep == 0 || keepsOldFiles(q.storage(), stored) {
		return never, err
	}
	return filesOlderThan(tx, keep), nil
}

// filesOlderThan is Tx.OlderThan for the times of files. Those are by this machine's clock, which may have jumped either way.
func filesOlderThan(tx *store.Tx, age time.Duration) time.Time {
	return tx.OlderThan(age).Add(min(0, time.Since(tx.Now())))
}

// isOrphan tells whether a path such as 7/7001.log is of an attempt that the database lacks, as after a restore.
func (q *Queue) isOrphan(ctx context.Context, path string) bool {
	group, name, _ := strings.Cut(path, string(filepath.Separator))
	number, _, _ := strings.Cut(name, ".")
	id, err := strconv.ParseInt(number, 10, 64)
	if err != nil || group != strconv.FormatInt(id/attemptsPerDirectory, 10) {
		return false
	}
	_, err = store.Get(ctx, q.store, func(tx *store.Tx) (store.Attempt, error) { return tx.AttemptByID(id) })
	return errors.Is(err, store.ErrNotFound)
}

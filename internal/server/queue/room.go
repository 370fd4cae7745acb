package queue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Every write to the data directory asks for room first. The reserve is held against the file system's own
// figure, which all replicas see. The quota is held against a count in the database, to which each replica adds.

const (
	// measureEvery is how often the count is corrected for crashes, and for files that people have deleted.
	measureEvery = 5 * time.Minute
	// retryEvictionAfter spares the search for files while there are known to be too few.
	retryEvictionAfter = 15 * time.Second
	// filledGrace is how long writers are told to come back when something else has filled the disk.
	filledGrace = 15 * time.Second
	// freeingLag is how long a file system may take to show that a file is gone.
	freeingLag = 30 * time.Second
)

// NoRoomError refuses a write to the data directory, for which evicting would not make room.
type NoRoomError struct{ space Space }

func (e *NoRoomError) Error() string {
	s := e.space
	limit := fmt.Sprintf("it keeps %s of its disk free (storage.reserve)", sizeText(s.Reserve))
	if s.QuotaIsNearer() {
		limit = fmt.Sprintf("it stores at most %s (storage.max_total)", sizeText(s.Quota))
	}
	return "the server has no room: " + limit + ", and cannot evict enough; its operator can see why with `pleasetest doctor`"
}

// Unwrap keeps runners from sending it again. ErrTooLarge would have them blame the job.
func (*NoRoomError) Unwrap() error { return protocol.ErrBadRequest }

// IsNoRoom tells whether an error is a NoRoomError, or a full disk that may yet be cleared.
func IsNoRoom(err error) bool {
	return isRefused(err) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func isRefused(err error) bool {
	_, refused := errors.AsType[*NoRoomError](err)
	return refused
}

func sizeText(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// room is one replica's account of the data directory.
type room struct {
	// unshared is what this replica has written, less what it has removed, since it last told the database.
	unshared atomic.Int64
	// granted is about to be written, so the file system does not show it yet.
	granted atomic.Int64
	// noneAtAll is set while neither an eviction nor the end of a run could make room for artifacts.
	noneAtAll atomic.Pointer[NoRoomError]

	// mu is held while room is looked for and made. It is never taken inside a transaction.
	mu     sync.Mutex
	shared store.Storage
	// lagging is what was evicted but did not show as free at once, such as a file that was being downloaded.
	lagging      int64
	laggingUntil time.Time
	// filledSince is when a write was first turned away because something else had filled the disk.
	filledSince time.Time
}

// need says what a write may cost.
type need struct {
	// deepest is the last tier that is evicted for it.
	deepest tier
	isLog   bool
}

var (
	needOfArtifacts = need{deepest: baselineLogs}
	needOfLog       = need{deepest: baselineLogs, isLog: true}
	needOfCache     = need{deepest: caches}
	// needOfGuess is that of a write which may be in vain, or is only a convenience.
	needOfGuess = need{deepest: oldArtifacts}
)

func (q *Queue) limitsRoom() bool { return q.options.Disk != nil && q.options.DataDir != "" }

// space needs the room's lock, as do share and evictFor.
func (q *Queue) space() (Space, error) {
	disk, err := q.options.Disk(q.options.DataDir)
	s := SpaceOf(q.storage(), disk, q.room.shared)
	s.Used, s.Free = max(0, s.Used+q.room.unshared.Load()), s.Free-q.room.granted.Load()
	if time.Now().Before(q.room.laggingUntil) {
		s.Free += min(q.room.lagging, s.Reserve/4)
	}
	return s, err
}

// share tells the other replicas of this one's writes, and learns of theirs. Writes can go on if it fails.
func (q *Queue) share(ctx context.Context) {
	change, transaction := q.room.unshared.Load(), q.store.Read
	if change != 0 {
		transaction = q.store.WriteRepeatable
	}
	var stored store.Storage
	err := transaction(ctx, func(tx *store.Tx) (err error) {
		if change != 0 {
			err = tx.AddUsedBytes(change)
		}
		if err == nil {
			stored, err = tx.Storage()
		}
		return err
	})
	if err == nil {
		q.room.shared = stored
		q.room.unshared.Add(-change)
	}
}

// sharedSpace is for the start and the end of an upload, which may be the last that another replica hears before its own.
func (q *Queue) sharedSpace(ctx context.Context) (Space, error) {
	if !q.limitsRoom() {
		return SpaceOf(q.storage(), Disk{}, store.Storage{}), nil
	}
	q.room.mu.Lock()
	defer q.room.mu.Unlock()
	q.share(ctx)
	return q.space()
}

// evictFor makes room for some bytes. It evicts nothing unless that is enough.
func (q *Queue) evictFor(ctx context.Context, bytes int64, n need) error {
	lacking := func(s Space) int64 {
		if n.isLog {
			s = s.forLogs()
		}
		return bytes - s.Left()
	}
	s, err := q.space()
	if err == nil && (lacking(s) > 0 || q.room.unshared.Load() > s.Quota/100) {
		q.share(ctx)
		s, err = q.space()
	}
	if err != nil {
		return err
	}
	if lacking(s) <= 0 {
		q.room.filledSince = never
		return nil
	}
	if bytes <= s.forLogs().capacity() {
		victims, size, err := q.findVictims(ctx, s, lacking(s), n.deepest)
		if err != nil {
			return err
		} else if size >= lacking(s) {
			return q.evict(ctx, victims)
		}
	}
	// The server itself never goes this far into the reserve.
	if s.Free < s.forLogs().Reserve {
		if q.room.filledSince.IsZero() {
			q.room.filledSince = time.Now()
		}
		if time.Since(q.room.filledSince) < filledGrace {
			return fmt.Errorf("the server's disk is full: %w", syscall.ENOSPC)
		}
	}
	return &NoRoomError{s}
}

// makeRoom is for a file whose size is known before it is written.
func (q *Queue) makeRoom(ctx context.Context, bytes int64, n need) error {
	if !q.limitsRoom() {
		return nil
	}
	q.room.mu.Lock()
	defer q.room.mu.Unlock()
	return q.evictFor(ctx, bytes, n)
}

// writeInRoom makes one write. If there is no room it calls giveUp first, before any other writer
// looks, so that of several uploads that do not fit together some succeed.
func (q *Queue) writeInRoom(ctx context.Context, w io.Writer, p []byte, n need, giveUp func()) (written int, err error) {
	if !q.limitsRoom() {
		return w.Write(p)
	}
	bytes := int64(len(p))
	q.room.mu.Lock()
	if err = q.evictFor(ctx, bytes, n); err != nil {
		defer q.room.mu.Unlock()
		giveUp()
		return 0, err
	}
	q.room.granted.Add(bytes)
	q.room.unshared.Add(bytes)
	q.room.mu.Unlock()
	written, err = w.Write(p)
	q.room.granted.Add(-bytes)
	q.room.unshared.Add(int64(written) - bytes)
	return written, err
}

// noteRefusal leaves a trace for the operator, if err is a lack of room.
func (q *Queue) noteRefusal(ctx context.Context, what string, err error) {
	if isRefused(err) {
		q.refusals.WithLabelValues(what).Inc()
		q.log.Warn("an upload was refused", zap.String("upload", what), zap.Error(errors.Join(err, q.store.Write(ctx, (*store.Tx).NoteRefusal))))
	}
}

// eachFile visits the files at and under some paths. Those that vanish meanwhile are left out.
func eachFile(visit func(path string, info fs.FileInfo), paths ...string) {
	for _, path := range paths {
		_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					visit(path, info)
				}
			}
			return nil
		})
	}
}

func sizeOf(paths ...string) (size int64) {
	eachFile(func(_ string, info fs.FileInfo) { size += info.Size() }, paths...)
	return size
}

// remove deletes files and directories, and counts only those that no other replica deleted first.
func (q *Queue) remove(paths ...string) (problems error) {
	eachFile(func(path string, info fs.FileInfo) {
		if os.Remove(path) == nil {
			q.room.unshared.Add(-info.Size())
		}
	}, paths...)
	for _, path := range paths {
		problems = errors.Join(problems, os.RemoveAll(path))
	}
	return problems
}

// KeepRoom evicts whenever logs, the database or something else has taken the data directory past a limit, until ctx ends.
func (q *Queue) KeepRoom(ctx context.Context) {
	for measured := never; q.limitsRoom(); {
		var err error
		if time.Since(measured) > measureEvery {
			measured, err = time.Now(), q.measure(ctx)
		}
		pause := tickInterval
		if err = errors.Join(err, q.restoreLimits(ctx)); err != nil && ctx.Err() == nil {
			q.log.Warn("the data directory is not within its limits", zap.Error(err))
			pause = retryEvictionAfter
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// restoreLimits takes logs and baselines only if that is enough: a disk that something else has filled stays full without them.
func (q *Queue) restoreLimits(ctx context.Context) error {
	q.room.mu.Lock()
	defer q.room.mu.Unlock()
	q.share(ctx)
	s, err := q.space()
	var none *NoRoomError
	if err == nil && s.capacity() <= 0 {
		none = &NoRoomError{s}
	}
	q.room.noneAtAll.Store(none)
	if err != nil || s.Left() >= 0 {
		return err
	}
	victims, size, err := q.findVictims(ctx, s, -s.Left(), baselineLogs)
	if err != nil {
		return err
	} else if size >= -s.Left() {
		return q.evict(ctx, victims)
	}
	return errors.Join(&NoRoomError{s}, q.evict(ctx, victims.upTo(caches)))
}

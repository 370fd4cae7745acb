package queue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	attemptsPerDirectory = 1000
	logCut               = "\n[pleasetest: the log is cut here, at its limit of %d bytes]\n"
	logCutForRoom        = "\n[pleasetest: the log is cut here, at the end of the server's room for logs]\n"
)

var errNoDataDir = errors.New("the queue has no data directory")

func (q *Queue) attemptPath(directory string, attemptID int64, suffix string) string {
	return filepath.Join(q.options.DataDir, directory,
		strconv.FormatInt(attemptID/attemptsPerDirectory, 10), strconv.FormatInt(attemptID, 10)+suffix)
}

func (q *Queue) logPath(attemptID int64) string { return q.attemptPath("logs", attemptID, ".log") }

// OpenLog opens an attempt's log, which grows while the attempt is live. It
// returns store.ErrNotFound if nothing has been logged, or if it has been pruned.
func (q *Queue) OpenLog(attemptID int64) (*os.File, error) {
	return openStored(q.logPath(attemptID), "the log", attemptID)
}

func openStored(path, what string, attemptID int64) (*os.File, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s of attempt %d: %w", what, attemptID, store.ErrNotFound)
	}
	return file, err
}

// removeStaleFiles clears the way for a new attempt: a database that was replaced
// or restored uses ids again.
func (q *Queue) removeStaleFiles(attemptID int64) {
	if q.options.DataDir == "" {
		return
	}
	if err := q.remove(slices.Concat(q.pathsOf(store.RunLogs, attemptID), q.pathsOf(store.RunArtifacts, attemptID))...); err != nil {
		q.log.Warn("cannot remove an old file", zap.Error(err))
	}
}

// takeLog cuts a log for which no room can be made, so that its job's result is not held up.
func (q *Queue) takeLog(ctx context.Context, from caller, lease protocol.Lease, offset int64, chunk []byte) (protocol.LogState, error) {
	attempt, err := q.readHeldAttempt(ctx, from, lease)
	if err != nil {
		return protocol.LogState{}, err
	}
	cut := protocol.LogState{Size: offset, Full: true}
	if inputs, err := decode[attemptInputs](attempt.Inputs); err != nil || inputs.NoRoom.LogCut {
		return cut, err
	}
	state, err := q.appendLog(ctx, lease.Attempt, offset, chunk)
	if !isRefused(err) {
		return state, err
	}
	q.noteRefusal(ctx, "log", err)
	if err := q.writeShortage(ctx, from, lease, func(s *shortage) { s.LogCut = true }); err != nil {
		return state, err
	}
	if file, err := os.OpenFile(q.logPath(lease.Attempt), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = file.WriteString(logCutForRoom) // the disk may not even hold this
		_ = file.Close()
	}
	return cut, nil
}

// appendLog keeps the part of chunk that lies past the end of the log. It needs no
// lock: a repeated request writes the same bytes at the same place.
func (q *Queue) appendLog(ctx context.Context, attemptID, offset int64, chunk []byte) (state protocol.LogState, err error) {
	if q.options.DataDir == "" {
		return state, errNoDataDir
	}
	path := q.logPath(attemptID)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return state, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return state, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return state, err
	}
	size, limit := info.Size(), q.storage().MaxLogBytes
	if size <= limit && offset <= size && size-offset < int64(len(chunk)) {
		fresh := chunk[size-offset:]
		if room := limit - size; int64(len(fresh)) > room {
			fresh = fmt.Appendf(fresh[:room:room], logCut, limit)
		}
		if _, err := q.writeInRoom(ctx, io.NewOffsetWriter(file, size), fresh, needOfLog, func() {}); err != nil {
			return state, err
		}
		size += int64(len(fresh))
	}
	return protocol.LogState{Size: min(size, limit), Full: size > limit}, nil
}

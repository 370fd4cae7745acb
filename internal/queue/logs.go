package queue

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/store"
)

const logsPerDirectory = 1000

func (q *Queue) logPath(attemptID int64) string {
	return filepath.Join(q.options.DataDir, "logs", strconv.FormatInt(attemptID/logsPerDirectory, 10), strconv.FormatInt(attemptID, 10)+".log")
}

// OpenLog opens an attempt's log, which grows while the attempt is live. It
// returns store.ErrNotFound if nothing has been logged.
func (q *Queue) OpenLog(attemptID int64) (*os.File, error) {
	file, err := os.Open(q.logPath(attemptID))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the log of attempt %d: %w", attemptID, store.ErrNotFound)
	}
	return file, err
}

// removeStaleLog clears the way for a new attempt: a database that was replaced
// or restored uses ids again.
func (q *Queue) removeStaleLog(attemptID int64) {
	if q.options.DataDir == "" {
		return
	}
	if err := os.Remove(q.logPath(attemptID)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		q.log.Warn("cannot remove an old log", zap.Error(err))
	}
}

// appendLog keeps the part of chunk that lies past the end of the log. It needs no
// lock: a repeated request writes the same bytes at the same place.
func (q *Queue) appendLog(attemptID, offset int64, chunk []byte) (state protocol.LogState, err error) {
	if q.options.DataDir == "" {
		return state, errors.New("the queue has no data directory for logs")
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
	size, limit := info.Size(), q.options.MaxLogBytes
	if size <= limit && offset <= size && size-offset < int64(len(chunk)) {
		fresh := chunk[size-offset:]
		if room := limit - size; int64(len(fresh)) > room {
			fresh = fmt.Appendf(fresh[:room:room], "\n[pleasetest: the log is cut here, at its limit of %d bytes]\n", limit)
		}
		if _, err := file.WriteAt(fresh, size); err != nil {
			return state, err
		}
		size += int64(len(fresh))
	}
	return protocol.LogState{Size: min(size, limit), Full: size > limit}, nil
}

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
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	attemptsPerDirectory = 1000
	logCut               = "\n[pleasetest: the log is cut here, at its limit of %d bytes]\n"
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

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// removeStaleFiles clears the way for a new attempt: a database that was replaced
// or restored uses ids again.
func (q *Queue) removeStaleFiles(attemptID int64) {
	if q.options.DataDir == "" {
		return
	}
	if err := errors.Join(q.removeLog(attemptID), q.removeArtifacts(attemptID)); err != nil {
		q.log.Warn("cannot remove an old file", zap.Error(err))
	}
}

// appendLog keeps the part of chunk that lies past the end of the log. It needs no
// lock: a repeated request writes the same bytes at the same place.
func (q *Queue) appendLog(attemptID, offset int64, chunk []byte) (state protocol.LogState, err error) {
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
		if _, err := file.WriteAt(fresh, size); err != nil {
			return state, err
		}
		size += int64(len(fresh))
	}
	return protocol.LogState{Size: min(size, limit), Full: size > limit}, nil
}

package queue

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// partialFile takes an archive as a runner sends it. The caller renames it once it is whole.
type partialFile struct{ *os.File }

// uploadsPath is a directory of uploads under way, which goes with the artifacts even after a crash.
func (q *Queue) uploadsPath(attemptID int64) string {
	return q.attemptPath("artifacts", attemptID, ".uploads")
}

func (q *Queue) newPartialFile(attemptID int64) (partialFile, error) {
	uploads := q.uploadsPath(attemptID)
	if err := os.MkdirAll(uploads, 0o700); err != nil {
		return partialFile{}, err
	}
	file, err := os.CreateTemp(uploads, "")
	return partialFile{file}, err
}

// receive fills and closes the file. It returns tooLarge for content that is over the limit.
func (f partialFile) receive(content io.Reader, limit int64, tooLarge error) (int64, error) {
	size, err := copyDurably(f.File, io.LimitReader(content, limit+1))
	if err == nil && size > limit {
		err = tooLarge
	}
	return size, errors.Join(err, f.Close())
}

func (f partialFile) discard() {
	// The first fails after a rename, and the second while another upload is under way.
	_, _ = os.Remove(f.Name()), os.Remove(filepath.Dir(f.Name()))
}

// copyDurably has the disk take each part while the next arrives, so that little is left to wait for at the end.
func copyDurably(file *os.File, content io.Reader) (size int64, err error) {
	const part = 8 << 20
	var syncing errgroup.Group
	syncing.SetLimit(1)
	for n, buffer := int64(part), make([]byte, 256<<10); n == part && err == nil; size += n {
		// The wrapper hides ReadFrom, whose buffer is small.
		if n, err = io.CopyBuffer(struct{ io.Writer }{file}, io.LimitReader(content, part), buffer); n == part {
			syncing.TryGo(file.Sync)
		}
	}
	if err := errors.Join(err, syncing.Wait()); err != nil {
		return size, err
	}
	return size, file.Sync()
}

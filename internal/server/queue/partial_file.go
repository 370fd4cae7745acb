package queue

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	uploadsSuffix = ".uploads"
	// writeBytes is how much is written at once. Each write asks for room.
	writeBytes = 256 << 10
)

// errSendAgain answers an upload whose size had to be learnt before room could be made for it.
var errSendAgain = errors.New("room has been made for the upload, which must be sent again")

// partialFile takes a file as it arrives. It is locked until it is discarded, which tells it from what a crash has left.
type partialFile struct {
	ctx   context.Context
	queue *Queue
	file  *os.File
	need  need
	size  int64
}

// uploadsPath is a directory of uploads under way.
func (q *Queue) uploadsPath(attemptID int64) string {
	return q.attemptPath("artifacts", attemptID, uploadsSuffix)
}

func (q *Queue) newPartialFile(ctx context.Context, attemptID int64, n need) (*partialFile, error) {
	uploads := q.uploadsPath(attemptID)
	if err := os.MkdirAll(uploads, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(uploads, "")
	if err != nil {
		return nil, err
	}
	_ = unix.Flock(int(file.Fd()), unix.LOCK_EX) // where there are no locks, none is taken for abandoned either
	return &partialFile{ctx: ctx, queue: q, file: file, need: n}, nil
}

// removeIfAbandoned tells whether a path was that of a partial file which no replica is writing.
func removeIfAbandoned(path string) bool {
	if filepath.Ext(filepath.Dir(path)) != uploadsSuffix {
		return false
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil && os.Remove(path) == nil
}

func (f *partialFile) Write(p []byte) (int, error) {
	written, err := f.queue.writeInRoom(f.ctx, f.file, p, f.need, f.drop)
	f.size += int64(written)
	return written, err
}

// receive fills the file with an upload of a stated size, or -1. It returns tooLarge for one that is over the limit.
//
// Runners pack as they send, so most sizes are unknown, and one that can never fit must not evict others first.
// Such an upload evicts only old artifacts, and none where the limit is large for the room. If it needs more,
// the rest is read to learn its size. It is then refused, or room is made and it is asked for again.
func (f *partialFile) receive(content io.Reader, stated, limit int64, tooLarge error) error {
	if stated > limit {
		return tooLarge
	}
	space, err := f.queue.sharedSpace(f.ctx)
	whole := f.need
	switch {
	case err != nil:
	case stated >= 0:
		err = f.queue.makeRoom(f.ctx, stated, whole)
	case limit <= space.capacity()/2:
		f.need = needOfGuess
	default:
		f.need = need{deepest: noTier}
	}
	if err != nil {
		return err
	}
	rest := &io.LimitedReader{R: content, N: limit + 1}
	err = f.copyDurably(rest)
	measures := stated < 0 && isRefused(err)
	if measures {
		f.drop()
		_, err = io.Copy(io.Discard, io.LimitReader(rest, space.capacity()+1))
	}
	switch size := limit + 1 - rest.N; {
	case size > limit:
		return tooLarge
	case err != nil || !measures:
		return err
	default:
		if err := f.queue.makeRoom(f.ctx, size, whole); err != nil {
			return err
		}
		return errSendAgain
	}
}

// copyDurably has the disk take each part while the next arrives, so that little is left to wait for at the end.
func (f *partialFile) copyDurably(content io.Reader) error {
	const part = 8 << 20
	var syncing errgroup.Group
	syncing.SetLimit(1)
	var err error
	for n := int64(part); n == part && err == nil; {
		if n, err = copyInBlocks(f, io.LimitReader(content, part)); n == part {
			syncing.TryGo(f.file.Sync)
		}
	}
	if err := errors.Join(err, syncing.Wait()); err != nil {
		return err
	}
	return f.file.Sync()
}

// copyInBlocks is io.Copy with few writes, however little each read gives.
func copyInBlocks(w io.Writer, content io.Reader) (int64, error) {
	blocks := bufio.NewWriterSize(struct{ io.Writer }{w}, writeBytes)
	size, err := blocks.ReadFrom(content)
	return size, cmp.Or(err, blocks.Flush())
}

// moveTo gives the whole file its name, in place of any other.
func (f *partialFile) moveTo(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	replaced := sizeOf(path)
	if err := os.Rename(f.file.Name(), path); err != nil {
		return err
	}
	f.queue.room.unshared.Add(-replaced)
	return nil
}

// drop gives the file's room back at once, unless it has been moved.
func (f *partialFile) drop() {
	if _, err := os.Stat(f.file.Name()); err == nil {
		_, _ = f.queue.remove(f.file.Name()), f.file.Truncate(0)
	}
}

func (f *partialFile) discard() {
	f.drop()
	// The directory stays while another upload is under way.
	_, _ = f.file.Close(), os.Remove(filepath.Dir(f.file.Name()))
	_, _ = f.queue.sharedSpace(context.WithoutCancel(f.ctx))
}

package queue

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/protocol/tarball"
)

// Archives are stored as they were uploaded. Downloads, and runners whose claim lacks Zstd, get gzip.

const (
	// maxCompressing is how many conversions use a core at once.
	maxCompressing = 2
	// outsideMark starts a link that stands for an absolute one, which such a runner would refuse to unpack.
	outsideMark = ".pleasetest-outside"
	// restoreLinks goes before the script of its job, on the same line, so that the lines keep their numbers.
	restoreLinks = `find "$PLEASETEST_WORKSPACE" "$HOME/.pleasetest" -name .git -prune -o -type l -exec sh -ec 'for link; do ` +
		`to=$(readlink "$link"); case $to in ` + outsideMark + `*) to=${to#` + outsideMark + `}; ln -sfn "${to:-/}" "$link";; esac; done' sh {} +; `
)

var errDamaged = errors.New("the archive is damaged")

// gzipForm names a kind of copy, and its directory.
type gzipForm string

const (
	forDownload gzipForm = "download"
	forRunner   gzipForm = "runner"
)

// gzipCopy describes a converted archive. Its JSON is kept beside that.
type gzipCopy struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Marked says that it has links with outsideMark.
	Marked bool `json:"marked,omitempty"`
}

type conversions struct {
	running singleflight.Group
	cores   *semaphore.Weighted
}

// gzipPath is a directory of an archive's copies, which goes with it.
func (q *Queue) gzipPath(attemptID int64) string {
	return q.attemptPath("artifacts", attemptID, ".gzip")
}

// WriteGzip writes an archive of OpenArtifacts as the bytes that OpenGzip would give, and keeps no copy.
func (q *Queue) WriteGzip(ctx context.Context, w io.Writer, stored io.Reader) error {
	_, err := q.convert(ctx, w, stored, forDownload)
	return err
}

// OpenGzip is OpenArtifacts for a zstd archive that is wanted as gzip. The first call makes a copy.
func (q *Queue) OpenGzip(ctx context.Context, attemptID int64) (*os.File, error) {
	return q.openCopy(ctx, attemptID, forDownload)
}

func (q *Queue) openCopy(ctx context.Context, attemptID int64, form gzipForm) (*os.File, error) {
	if _, err := q.awaitCopy(ctx, attemptID, form); err != nil {
		return nil, err
	}
	return openStored(filepath.Join(q.gzipPath(attemptID), string(form), "archive"), "the artifacts", attemptID)
}

// awaitCopy makes a copy if there is none. The work outlasts ctx, since a caller that times out comes back.
func (q *Queue) awaitCopy(ctx context.Context, attemptID int64, form gzipForm) (gzipCopy, error) {
	dir := filepath.Join(q.gzipPath(attemptID), string(form))
	select {
	case <-ctx.Done():
		return gzipCopy{}, ctx.Err()
	case result := <-q.conversions.running.DoChan(dir, func() (any, error) { return q.findCopy(attemptID, form, dir) }):
		return result.Val.(gzipCopy), result.Err
	}
}

func (q *Queue) findCopy(attemptID int64, form gzipForm, dir string) (made gzipCopy, err error) {
	about := filepath.Join(dir, "about")
	if _, missing := os.Stat(about); missing != nil {
		err = q.makeCopy(attemptID, form, dir)
	}
	// Another replica may have been first.
	data, readErr := os.ReadFile(about)
	if readErr != nil {
		return made, cmp.Or(err, readErr)
	}
	err = json.Unmarshal(data, &made)
	return made, err
}

// makeCopy fills a new directory and then renames it, so a copy is whole, and is never replaced.
func (q *Queue) makeCopy(attemptID int64, form gzipForm, dir string) error {
	stored, err := q.OpenArtifacts(attemptID)
	if err != nil {
		return err
	}
	defer stored.Close()
	n := needOfArtifacts
	if form == forDownload {
		n = needOfGuess
	}
	ctx := context.Background()
	// The copy is about as large as the archive.
	if err := q.makeRoom(ctx, sizeOf(stored.Name()), n); err != nil {
		return err
	}
	file, err := q.newPartialFile(ctx, attemptID, n)
	if err != nil {
		return err
	}
	defer file.discard()
	digest, blocks := sha256.New(), bufio.NewWriterSize(file, writeBytes)
	marked, err := q.convert(ctx, io.MultiWriter(blocks, digest), stored, form)
	if err != nil {
		return err
	}
	if err := cmp.Or(blocks.Flush(), file.file.Sync(), os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
		return err
	}
	partial, err := os.MkdirTemp(filepath.Dir(dir), "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = q.remove(partial) }()
	made := gzipCopy{Size: file.size, SHA256: hex.EncodeToString(digest.Sum(nil)), Marked: marked}
	if err := cmp.Or(writeSynced(filepath.Join(partial, "about"), made), file.moveTo(filepath.Join(partial, "archive"))); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

func writeSynced(path string, made gzipCopy) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(made), file.Sync(), file.Close())
}

// convert writes an archive again as gzip. It holds a core only between writes, so a slow reader delays nobody.
func (q *Queue) convert(ctx context.Context, w io.Writer, stored io.Reader, form gzipForm) (marked bool, err error) {
	cores, lasting := q.conversions.cores, context.WithoutCancel(ctx)
	if err := cores.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer cores.Release(1)
	var writeErr error
	marked, err = recompress(writerFunc(func(p []byte) (n int, _ error) {
		cores.Release(1)
		n, writeErr = w.Write(p)
		return n, cmp.Or(cores.Acquire(lasting, 1), writeErr)
	}), stored, form, q.maxUnpackedBytes())
	if _, unread := errors.AsType[*fs.PathError](err); err != nil && writeErr == nil && !unread {
		err = fmt.Errorf("%w: %w", errDamaged, err)
	}
	return marked, err
}

func (q *Queue) maxUnpackedBytes() int64 {
	return min(q.storage().MaxArtifactBytes, math.MaxInt64/unpackRatio) * unpackRatio
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// recompress leaves the gzip stream without its end after an error, so that no reader takes it for whole.
func recompress(w io.Writer, stored io.Reader, form gzipForm, limit int64) (marked bool, err error) {
	const maxEntries = 2_000_000 // as in package archive
	plain, head, err := tarball.NewReader(stored)
	if err != nil {
		return false, err
	}
	defer plain.Close()
	compressed, err := tarball.NewWriter(w, tarball.Gzip, head)
	if err != nil {
		return false, err
	}
	in, out, buffer := tar.NewReader(plain), tar.NewWriter(compressed), make([]byte, 64<<10)
	for entries := 0; ; entries++ {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return false, err
		}
		if limit -= max(0, header.Size); limit < 0 || entries == maxEntries {
			return false, errors.New("it holds more than the limits allow (storage.max_artifacts)")
		}
		if form == forRunner && header.Typeflag == tar.TypeSymlink && path.IsAbs(header.Linkname) {
			header.Linkname, marked = path.Join(outsideMark, path.Clean(header.Linkname)), true
		}
		header.Format = tar.FormatPAX
		if err := out.WriteHeader(header); err != nil {
			return false, err
		}
		if _, err := io.CopyBuffer(out, in, buffer); err != nil {
			return false, err
		}
	}
	// The checksum comes after the last entry, and after any padding.
	if _, err := io.Copy(io.Discard, io.LimitReader(plain, 1<<20)); err != nil {
		return false, err
	}
	return marked, cmp.Or(out.Close(), compressed.Close())
}

// isZstd is false for an archive that is gone, which its runner hears of when it asks for it.
func (q *Queue) isZstd(attemptID int64) bool {
	file, err := q.OpenArtifacts(attemptID)
	if err != nil {
		return false
	}
	defer file.Close()
	return tarball.FormatOf(file) == tarball.Zstd
}

// withGzipInputs fits an assignment to a runner that knows only gzip. If no runner could
// unpack an input, it ends the job, and there is then no assignment.
func (q *Queue) withGzipInputs(ctx context.Context, from caller, h *claimedJob, assignment *protocol.Assignment) (*protocol.Assignment, error) {
	lists := [][]protocol.Input{assignment.Inputs}
	if assignment.Baseline != nil {
		lists = append(lists, assignment.Baseline.Inputs)
	}
	marked := false
	for _, inputs := range lists {
		for i, input := range inputs {
			if !q.isZstd(input.Attempt) {
				continue
			}
			made, err := q.awaitCopyLeased(ctx, from, assignment.Lease, input.Attempt)
			switch {
			case errors.Is(err, errDamaged):
				return nil, q.failJob(ctx, h.attempt, fmt.Sprintf("the artifacts of %s: %v", input.Stage, err))
			case isRefused(err):
				q.noteRefusal(ctx, "artifacts", err)
				return nil, q.failJob(ctx, h.attempt, fmt.Sprintf("this runner is an older one, and needs a gzip copy of the artifacts of %s, but %v", input.Stage, err))
			case err != nil:
				// Not wrapped: a refusal would tell the runner never to send this claim again.
				return nil, errors.New("converting artifacts to gzip: " + err.Error())
			}
			inputs[i].Size, inputs[i].SHA256, marked = made.Size, made.SHA256, marked || made.Marked
		}
	}
	if marked {
		assignment.Script = restoreLinks + assignment.Script
	}
	return assignment, nil
}

// awaitCopyLeased keeps the lease meanwhile, which the runner cannot before it has its assignment.
func (q *Queue) awaitCopyLeased(ctx context.Context, from caller, lease protocol.Lease, attemptID int64) (gzipCopy, error) {
	for {
		waiting, cancel := context.WithTimeout(ctx, min(q.options.Lease/3, 10*time.Second))
		made, err := q.awaitCopy(waiting, attemptID, forRunner)
		cancel()
		if _, leaseErr := q.extendLease(ctx, from, lease); leaseErr != nil || !errors.Is(err, context.DeadlineExceeded) {
			return made, cmp.Or(leaseErr, err)
		}
	}
}

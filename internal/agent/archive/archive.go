// Package archive carries part of a workspace from one job to another, as a compressed tar stream.
//
// Packing follows links as the job would have, but only within the job's own directories. Unpacking follows none.
// An unpacked link may lead anywhere, so whatever touches those files outside a sandbox must use an os.Root or a View.
package archive

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/pleasetest/pleasetest/internal/protocol/tarball"
)

// MaxNote is the most bytes that Selection.Note may have.
const MaxNote = tarball.MaxNote

// The limits that apply where none is given.
const (
	DefaultBytes   = 64 << 30
	defaultEntries = 2_000_000
)

const (
	maxNameBytes = 4096
	maxNameDepth = 128
	// maxTrailer allows for the padding that tar programs add.
	maxTrailer = 1 << 20
	bufferSize = 256 << 10
)

var (
	// ErrTooLarge says that an archive is past its Limits.
	ErrTooLarge = errors.New("the artifacts are too large")
	// ErrUnsafe says that an entry would reach where it may not.
	ErrUnsafe = errors.New("unsafe path")
)

// Limits bound an archive. Zero means the default.
type Limits struct {
	// Bytes is the size of all files, uncompressed.
	Bytes   int64
	Entries int
	// verbatim admits git's directories, and links with any target.
	verbatim bool
}

type budget struct {
	Limits
	bytes   int64
	entries int
}

func (b *budget) spend(size int64) error {
	if limit := cmp.Or(b.Bytes, DefaultBytes); size > limit-b.bytes {
		return fmt.Errorf("%w: more than %d bytes before compression", ErrTooLarge, limit)
	}
	if limit := cmp.Or(b.Entries, defaultEntries); b.entries >= limit {
		return fmt.Errorf("%w: more than %d files, directories and links", ErrTooLarge, limit)
	}
	b.bytes += size
	b.entries++
	return nil
}

// each visits the entries, with their names checked and cleaned.
func each(plain io.Reader, limits Limits, visit func(*tar.Header, io.Reader) error) error {
	entries, spent := tar.NewReader(plain), budget{Limits: limits}
	check := checkName
	if limits.verbatim {
		check = checkPlace
	}
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			// The checksum comes after the last entry.
			if _, err = io.Copy(io.Discard, io.LimitReader(plain, maxTrailer)); err == nil {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("reading the archive: %w", err)
		}
		header.Name = path.Clean(header.Name)
		if err := cmp.Or(check(header.Name), spent.spend(max(0, header.Size))); err != nil {
			return err
		}
		if err := visit(header, entries); err != nil {
			return err
		}
	}
}

func checkPlace(name string) error {
	switch {
	case len(name) > maxNameBytes || strings.Count(name, "/") >= maxNameDepth:
		return fmt.Errorf("%w: %.80q is over %d bytes long or %d levels deep", ErrTooLarge, name, maxNameBytes, maxNameDepth)
	case leadsOut(name):
		return fmt.Errorf("%w: %q is outside the workspace", ErrUnsafe, name)
	}
	return nil
}

func checkName(name string) error {
	if err := checkPlace(name); err != nil {
		return err
	}
	for part := range strings.SplitSeq(name, "/") {
		if isGit(part) {
			return fmt.Errorf("%w: %q is in git's own directory", ErrUnsafe, name)
		}
	}
	return nil
}

// isGit ignores case, as some file systems do.
func isGit(name string) bool { return strings.EqualFold(name, ".git") }

func leadsOut(clean string) bool {
	return path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../")
}

// linkStaysInside requires a clean target, since ".." after a link is resolved from the link's target.
func linkStaysInside(name, target string) bool {
	return target == path.Clean(target) && !path.IsAbs(target) && !leadsOut(path.Join(path.Dir(name), target))
}

func within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return dir == "." || ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// contextReader ends a long copy with its context.
type contextReader struct {
	ctx context.Context
	io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

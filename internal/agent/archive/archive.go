// Package archive carries part of a workspace from one job to another, as a
// gzipped tar stream. Neither direction follows a link or leaves the workspace.
package archive

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// The limits that apply where none is given.
const (
	DefaultBytes   = 64 << 30
	DefaultEntries = 2_000_000
)

const (
	longestName = 4096
	deepestName = 128
	// longestTrailer allows for the padding that tar programs add.
	longestTrailer = 1 << 20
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
	if limit := cmp.Or(b.Entries, DefaultEntries); b.entries >= limit {
		return fmt.Errorf("%w: more than %d files, directories and links", ErrTooLarge, limit)
	}
	b.bytes += size
	b.entries++
	return nil
}

// Entry is a file, directory or link in an archive.
type Entry struct {
	Name string
	Size int64
	Mode fs.FileMode
	// Link is where a link leads.
	Link string
}

// List calls visit for each entry until it returns an error. fs.SkipAll ends
// the listing without one.
func List(r io.Reader, visit func(Entry) error) error {
	err := each(r, Limits{}, func(header *tar.Header, _ io.Reader) error { return visit(entryOf(header)) })
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

// Open reads r as far as the regular file called name, and returns its content.
// The error is fs.ErrNotExist if there is none.
func Open(r io.Reader, name string) (io.Reader, Entry, error) {
	var found io.Reader
	var entry Entry
	err := each(r, Limits{}, func(header *tar.Header, content io.Reader) error {
		if header.Name != name || header.Typeflag != tar.TypeReg {
			return nil
		}
		found, entry = content, entryOf(header)
		return fs.SkipAll
	})
	if found != nil {
		return found, entry, nil
	}
	return nil, Entry{}, cmp.Or(err, fmt.Errorf("%q: %w", name, fs.ErrNotExist))
}

func entryOf(header *tar.Header) Entry {
	return Entry{Name: header.Name, Size: header.Size, Mode: header.FileInfo().Mode(), Link: header.Linkname}
}

// each visits the entries, with their names checked and cleaned.
func each(r io.Reader, limits Limits, visit func(*tar.Header, io.Reader) error) error {
	plain, err := gzip.NewReader(r)
	if err != nil {
		return fmt.Errorf("reading the archive: %w", err)
	}
	return eachOf(plain, limits, visit)
}

func eachOf(plain io.Reader, limits Limits, visit func(*tar.Header, io.Reader) error) error {
	entries, spent := tar.NewReader(plain), budget{Limits: limits}
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			// The checksum comes after the last entry.
			if _, err = io.Copy(io.Discard, io.LimitReader(plain, longestTrailer)); err == nil {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("reading the archive: %w", err)
		}
		header.Name = path.Clean(header.Name)
		if err := cmp.Or(checkName(header.Name), spent.spend(max(0, header.Size))); err != nil {
			return err
		}
		if err := visit(header, entries); err != nil {
			return err
		}
	}
}

func checkName(name string) error {
	switch {
	case len(name) > longestName || strings.Count(name, "/") >= deepestName:
		return fmt.Errorf("%w: %.80q is over %d bytes long or %d levels deep", ErrTooLarge, name, longestName, deepestName)
	case leadsOut(name):
		return fmt.Errorf("%w: %q is outside the workspace", ErrUnsafe, name)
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

// linkStaysInside wants a clean target, since ".." after a link does not go
// where it seems to.
func linkStaysInside(name, target string) bool {
	return target == path.Clean(target) && !path.IsAbs(target) && !leadsOut(path.Join(path.Dir(name), target))
}

func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// interruptible ends a long copy with its context.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

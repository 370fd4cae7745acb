package archive

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol/tarball"
)

type unpacker struct {
	// open are the root and the directories above the current entry, outermost first. None is a link.
	open     []directory
	buffer   []byte
	verbatim bool
}

type directory struct {
	*os.Root
	name string
	// modified is set once the directory is filled. Zero leaves it alone.
	modified time.Time
}

// Contents describe what an archive held.
type Contents struct {
	// Note is the one that it was packed with.
	Note []byte
	// Lacks has a sentence for each thing that was named, but not packed.
	Lacks []string
	// Files are the files and directories, without the links.
	Files []Unpacked
	// Outside are the names of the absolute links.
	Outside []string
}

// Unpacked is a file or a directory.
type Unpacked struct {
	Name     string
	Modified time.Time
	// Sum is the CRC-32 of the content.
	Sum uint32
}

// Unpack writes an archive over what is in root. After an error, some of the entries may be there.
func Unpack(ctx context.Context, r io.Reader, root string, limits Limits) (Contents, error) {
	opened, err := os.OpenRoot(root)
	if err != nil {
		return Contents{}, err
	}
	defer opened.Close()
	plain, head, err := tarball.NewReader(contextReader{ctx, r})
	if err != nil {
		return Contents{}, fmt.Errorf("reading the archive: %w", err)
	}
	defer plain.Close()
	ahead := readAhead(plain)
	defer ahead.Close()
	contents, sum := Contents{Note: head.Note, Lacks: head.Lacks}, crc32.NewIEEE()
	u := unpacker{open: []directory{{Root: opened, name: "."}}, buffer: make([]byte, bufferSize), verbatim: limits.verbatim}
	err = each(ahead, limits, func(header *tar.Header, content io.Reader) error {
		sum.Reset()
		if err := cmp.Or(u.write(header, contextReader{ctx, io.TeeReader(content, sum)}), ctx.Err()); err != nil {
			return fmt.Errorf("unpacking %q: %w", header.Name, err)
		}
		switch {
		case header.Name == ".":
		case header.Typeflag != tar.TypeSymlink:
			contents.Files = append(contents.Files, Unpacked{header.Name, header.ModTime, sum.Sum32()})
		case path.IsAbs(header.Linkname):
			contents.Outside = append(contents.Outside, header.Name)
		}
		return nil
	})
	return contents, cmp.Or(err, u.leave("."))
}

func (u *unpacker) write(header *tar.Header, content io.Reader) error {
	if header.Name == "." {
		return nil
	}
	if err := u.enter(path.Dir(header.Name)); err != nil {
		return err
	}
	dir, name := u.current().Root, path.Base(header.Name)
	switch header.Typeflag {
	case tar.TypeDir:
		return u.writeDirectory(header)
	case tar.TypeReg:
		return u.writeFile(header, content)
	case tar.TypeSymlink:
		// A relative link that climbs out would mean one thing in a sandbox, and the runner's own files without one.
		if !u.verbatim && !path.IsAbs(header.Linkname) && !linkStaysInside(header.Name, header.Linkname) {
			return fmt.Errorf("%w: the link to %q may climb out of the workspace", ErrUnsafe, header.Linkname)
		}
		return replace(dir, name, func() error { return dir.Symlink(header.Linkname, name) })
	}
	return fmt.Errorf("%w: it is not a file, a directory or a symbolic link", ErrUnsafe)
}

func (u *unpacker) current() *directory { return &u.open[len(u.open)-1] }

// leave finishes the open directories that are not above dir.
func (u *unpacker) leave(dir string) (err error) {
	for !within(dir, u.current().name) {
		last := u.current()
		if !last.modified.IsZero() {
			err = cmp.Or(err, last.Chtimes(".", time.Time{}, last.modified))
		}
		last.Close()
		u.open = u.open[:len(u.open)-1]
	}
	return err
}

// enter makes dir the current directory.
func (u *unpacker) enter(dir string) error {
	if err := u.leave(dir); err != nil || dir == u.current().name {
		return err
	}
	for _, part := range strings.Split(dir, "/")[len(u.open)-1:] {
		parent := u.current()
		name := path.Join(parent.name, part)
		err := parent.Mkdir(part, 0o755)
		if errors.Is(err, fs.ErrExist) {
			var info fs.FileInfo
			if info, err = parent.Lstat(part); err == nil && !info.IsDir() {
				err = fmt.Errorf("%w: %q is a link or a file, not a directory", ErrUnsafe, name)
			}
		}
		if err != nil {
			return err
		}
		opened, err := parent.OpenRoot(part)
		if err != nil {
			return err
		}
		u.open = append(u.open, directory{Root: opened, name: name})
	}
	return nil
}

func (u *unpacker) writeDirectory(header *tar.Header) error {
	parent, name := u.current().Root, path.Base(header.Name)
	if info, err := parent.Lstat(name); err == nil && !info.IsDir() {
		if err := parent.Remove(name); err != nil {
			return err
		}
	}
	if err := u.enter(header.Name); err != nil {
		return err
	}
	u.current().modified = header.ModTime
	// The owner keeps every right, or the directory could not be filled or removed.
	return parent.Chmod(name, fs.FileMode(header.Mode).Perm()|0o700)
}

func (u *unpacker) writeFile(header *tar.Header, content io.Reader) error {
	dir, name := u.current().Root, path.Base(header.Name)
	var file *os.File
	// Writing in place would go through a link, hard or symbolic. With O_NONBLOCK, os has fewer calls to make.
	err := replace(dir, name, func() (err error) {
		file, err = dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o600)
		return err
	})
	if err != nil {
		return err
	}
	// The wrapper hides ReadFrom, which would make a buffer for each file.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, u.buffer)
	return cmp.Or(err, file.Chmod(fs.FileMode(header.Mode).Perm()), file.Close(), dir.Chtimes(name, time.Time{}, header.ModTime))
}

// replace creates an entry, if need be in the place of another.
func replace(root *os.Root, name string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := remove(root, name); err != nil {
		return err
	}
	return create()
}

// remove makes room for an entry, but refuses to remove a directory that holds a git repository.
func remove(root *os.Root, name string) error {
	if err := root.Remove(name); err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	err := fs.WalkDir(root.FS(), name, func(found string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, checkName(found))
	})
	if err != nil {
		return err
	}
	return root.RemoveAll(name)
}

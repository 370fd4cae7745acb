package archive

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
)

type unpacker struct {
	root *os.Root
	// open are the directories above the current entry, outermost first. Each is
	// known not to be a link.
	open   []directory
	buffer []byte
}

type directory struct {
	name string
	// modified is set once the directory is filled. Zero leaves it alone.
	modified time.Time
}

// Contents describe what an archive held.
type Contents struct {
	// Note is the one that it was packed with.
	Note []byte
	// Files are the files and directories, without the links.
	Files []Unpacked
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
	plain, err := gzip.NewReader(contextReader{ctx, r})
	if err != nil {
		return Contents{}, fmt.Errorf("reading the archive: %w", err)
	}
	contents, sum := Contents{Note: noteIn(plain.Extra)}, crc32.NewIEEE()
	u := unpacker{root: opened, buffer: make([]byte, 64<<10)}
	err = each(plain, limits, func(header *tar.Header, content io.Reader) error {
		sum.Reset()
		if err := cmp.Or(u.write(header, contextReader{ctx, io.TeeReader(content, sum)}), ctx.Err()); err != nil {
			return fmt.Errorf("unpacking %q: %w", header.Name, err)
		}
		if header.Name != "." && header.Typeflag != tar.TypeSymlink {
			contents.Files = append(contents.Files, Unpacked{header.Name, header.ModTime, sum.Sum32()})
		}
		return nil
	})
	return contents, cmp.Or(err, u.enter("."))
}

func (u *unpacker) write(header *tar.Header, content io.Reader) error {
	if header.Name == "." {
		return nil
	}
	if err := u.enter(path.Dir(header.Name)); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return u.writeDirectory(header)
	case tar.TypeReg:
		return u.writeFile(header, content)
	case tar.TypeSymlink:
		if !linkStaysInside(header.Name, header.Linkname) {
			return fmt.Errorf("%w: the link to %q may lead outside the workspace", ErrUnsafe, header.Linkname)
		}
		if err := u.remove(header.Name); err != nil {
			return err
		}
		return u.root.Symlink(header.Linkname, header.Name)
	}
	return fmt.Errorf("%w: it is not a file, a directory or a symbolic link", ErrUnsafe)
}

// enter finishes the open directories that are not above dir, and opens those that are.
func (u *unpacker) enter(dir string) error {
	for len(u.open) > 0 && !within(dir, u.open[len(u.open)-1].name) {
		last := u.open[len(u.open)-1]
		u.open = u.open[:len(u.open)-1]
		if err := u.root.Chtimes(last.name, time.Time{}, last.modified); err != nil {
			return err
		}
	}
	if dir == "." {
		return nil
	}
	for parts := strings.Split(dir, "/"); len(u.open) < len(parts); {
		name := path.Join(parts[:len(u.open)+1]...)
		info, err := u.root.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) {
			err = u.root.Mkdir(name, 0o755)
		} else if err == nil && !info.IsDir() {
			err = fmt.Errorf("%w: %q is a link or a file, not a directory", ErrUnsafe, name)
		}
		if err != nil {
			return err
		}
		u.open = append(u.open, directory{name: name})
	}
	return nil
}

func (u *unpacker) writeDirectory(header *tar.Header) error {
	if info, err := u.root.Lstat(header.Name); err == nil && !info.IsDir() {
		if err := u.root.Remove(header.Name); err != nil {
			return err
		}
	}
	if err := u.enter(header.Name); err != nil {
		return err
	}
	u.open[len(u.open)-1].modified = header.ModTime
	// The owner keeps every right, or the directory could not be filled or removed.
	return u.root.Chmod(header.Name, fs.FileMode(header.Mode).Perm()|0o700)
}

func (u *unpacker) writeFile(header *tar.Header, content io.Reader) error {
	// Writing in place would go through a link, hard or symbolic.
	if err := u.remove(header.Name); err != nil {
		return err
	}
	file, err := u.root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	// The wrapper hides ReadFrom, which would make a buffer for each file.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, u.buffer)
	return cmp.Or(err, file.Chmod(fs.FileMode(header.Mode).Perm()), file.Close(),
		u.root.Chtimes(header.Name, time.Time{}, header.ModTime))
}

// remove makes room for an entry, but refuses to remove a directory that holds a git repository.
func (u *unpacker) remove(name string) error {
	if err := u.root.Remove(name); err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	err := fs.WalkDir(u.root.FS(), name, func(found string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, checkName(found))
	})
	if err != nil {
		return err
	}
	return u.root.RemoveAll(name)
}

package archive

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"
)

// Move takes what Unpack wrote to a directory in root, and lays it over root itself, as if it had been unpacked there.
// An archive can so be unpacked before root is ready for it. A directory that root lacks is moved in one step.
func Move(ctx context.Context, root, from string, contents Contents) error {
	opened, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer opened.Close()
	m := mover{root: opened, from: from, merged: map[string]fs.FileMode{}}
	if err := m.merge(ctx, "."); err != nil {
		return err
	}
	// Only the directories that the archive lists take its permissions and times.
	for _, file := range contents.Files {
		if mode, ok := m.merged[file.Name]; ok {
			if err := cmp.Or(opened.Chmod(file.Name, mode), opened.Chtimes(file.Name, time.Time{}, file.Modified)); err != nil {
				return err
			}
		}
	}
	return opened.RemoveAll(from)
}

type mover struct {
	root *os.Root
	from string
	// merged has the archive's permissions for the directories that both sides have.
	merged map[string]fs.FileMode
}

// merge enters only real directories, so nothing is moved through a link.
func (m *mover) merge(ctx context.Context, dir string) error {
	file, err := m.root.OpenFile(path.Join(m.from, dir), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	entries, err := file.Readdir(-1)
	file.Close()
	for i := 0; i < len(entries) && err == nil; i++ {
		name := path.Join(dir, entries[i].Name())
		if present, _ := m.root.Lstat(name); present != nil && present.IsDir() && entries[i].IsDir() {
			m.merged[name] = entries[i].Mode().Perm()
			err = m.merge(ctx, name)
		} else if err = m.move(name, present != nil); err != nil {
			err = fmt.Errorf("unpacking %q: %w", name, err)
		}
	}
	return cmp.Or(err, ctx.Err())
}

func (m *mover) move(name string, occupied bool) error {
	if occupied {
		if err := remove(m.root, name); err != nil {
			return err
		}
	}
	return m.root.Rename(path.Join(m.from, name), name)
}

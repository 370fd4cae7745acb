package dates

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"time"
)

// errNoDirectory says that a job or an artifact has put something else in a directory's place.
var errNoDirectory = errors.New("its directory cannot be opened")

// tree reaches the files below a directory, and no link leads it outside. It keeps
// the last file's directory open, as the next is mostly there too.
type tree struct {
	path    string
	dirName string
	dir     *os.Root
}

func (t *tree) close() {
	if t.dir != nil {
		t.dir.Close()
	}
	t.dir = nil
}

func (t *tree) lstat(name string) (fs.FileInfo, error) {
	if parent := path.Dir(name); t.dir == nil || parent != t.dirName {
		t.close()
		root, err := os.OpenRoot(t.path)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		if info, err := root.Stat(parent); err != nil || !info.IsDir() { // opening a pipe would block
			return nil, errNoDirectory
		}
		if t.dir, err = root.OpenRoot(parent); err != nil {
			return nil, err
		}
		t.dirName = parent
	}
	return t.dir.Lstat(path.Base(name))
}

// setDate passes over a file that is gone, and a link, which setting its time would follow.
func (t *tree) setDate(name string, date stamp) error {
	switch info, err := t.lstat(name); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errNoDirectory):
		return nil
	case err != nil || info.Mode().Type() == fs.ModeSymlink:
		return err
	}
	return t.dir.Chtimes(path.Base(name), time.Time{}, date.time())
}

func apply(ctx context.Context, dir string, dates map[string]stamp) error {
	files := tree{path: dir}
	defer files.close()
	for _, name := range slices.Sorted(maps.Keys(dates)) {
		if err := cmp.Or(files.setDate(name, dates[name]), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

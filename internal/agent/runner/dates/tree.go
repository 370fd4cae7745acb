package dates

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// minPart is the fewest files that are worth a goroutine.
const minPart = 1000

// errNoDirectory says that a job or an artifact has put something else in a directory's place.
var errNoDirectory = errors.New("its directory cannot be opened")

// tree reaches the files below a directory, and no link leads it outside. It keeps
// the last file's directory open, as the next is mostly there too.
type tree struct {
	path    string
	root    *os.Root
	dirName string
	dir     *os.File
}

func (t *tree) close() {
	t.leave()
	if t.root != nil {
		t.root.Close()
	}
}

func (t *tree) leave() {
	if t.dir != nil {
		t.dir.Close()
	}
	t.dir = nil
}

// enter returns the descriptor of a file's directory.
func (t *tree) enter(name string) (_ int, err error) {
	if t.root == nil {
		if t.root, err = os.OpenRoot(t.path); err != nil {
			return 0, err
		}
	}
	if parent := path.Dir(name); t.dir == nil || parent != t.dirName {
		t.leave()
		if t.dir, err = t.root.OpenFile(parent, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NONBLOCK, 0); err != nil {
			if info, statErr := t.root.Stat(parent); statErr != nil || !info.IsDir() {
				err = errNoDirectory
			}
			return 0, err
		}
		t.dirName = parent
	}
	return int(t.dir.Fd()), nil
}

func (t *tree) date(name string) (stamp, error) {
	var info unix.Stat_t
	dir, err := t.enter(name)
	if err == nil {
		err = unix.Fstatat(dir, path.Base(name), &info, unix.AT_SYMLINK_NOFOLLOW)
	}
	return stampOf(time.Unix(info.Mtim.Unix())), err
}

// setDate passes over a file that is gone. Of a link it dates the link itself.
func (t *tree) setDate(name string, date stamp) error {
	dir, err := t.enter(name)
	if err == nil {
		at := unix.NsecToTimespec(int64(date))
		err = unix.UtimesNanoAt(dir, path.Base(name), []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoDirectory) {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

// apply dates several parts of the tree at once, since nothing else can run before the script.
func apply(ctx context.Context, dir string, dates map[string]stamp) error {
	parts, ctx := errgroup.WithContext(ctx)
	for names := range slices.Chunk(slices.Sorted(maps.Keys(dates)), max(minPart, len(dates)/runtime.GOMAXPROCS(0)+1)) {
		parts.Go(func() error {
			files := tree{path: dir}
			defer files.close()
			for _, name := range names {
				if err := cmp.Or(files.setDate(name, dates[name]), ctx.Err()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return parts.Wait()
}

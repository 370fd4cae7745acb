package dates

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// mountScanLimit bounds the search of a writable mount, which may be a whole file server.
const mountScanLimit = 3 * time.Second

// walk visits the files and directories below dir. It follows no link, and passes over
// what it cannot read, since a job cannot either.
func walk(ctx context.Context, dir string, visit func(name string, modified stamp) error) error {
	dir = path.Clean(dir) + "/"
	return filepath.WalkDir(dir, func(name string, entry fs.DirEntry, _ error) error {
		if entry == nil || name == dir || entry.Type() == fs.ModeSymlink {
			return ctx.Err()
		}
		// Bazel dates its own installation ten years ahead, and takes any other date for damage.
		if entry.IsDir() && entry.Name() == "install" && strings.HasPrefix(path.Base(path.Dir(name)), "_bazel_") {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil {
			if err := visit(strings.TrimPrefix(name, dir), stampOf(info.ModTime())); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// scan dates back the files in dir that are from the future, since no source could be
// newer than those. It returns the newest time that it found, or 0 if dir is empty.
func scan(ctx context.Context, dir string, clock *clock, note func(string, ...any)) (newest stamp, err error) {
	now, err := clock.now()
	if err != nil {
		return 0, err
	}
	var moved, stuck int
	files := tree{path: dir}
	defer files.close()
	err = walk(ctx, dir, func(name string, modified stamp) (err error) {
		newest = max(newest, modified, 1)
		if modified > now { // another job may have just written it
			now, err = clock.now()
		}
		if err != nil || modified <= now {
			return err
		}
		if files.setDate(name, now) == nil {
			moved++
		} else {
			stuck++
		}
		return nil
	})
	if moved+stuck > 0 {
		note("Files dated in the future in a cache or mount: %d, of which %d got the present time", moved+stuck, moved)
	}
	return newest, err
}

func scanMount(ctx context.Context, dir string, clock *clock, note func(string, ...any)) error {
	bounded, cancel := context.WithTimeout(ctx, mountScanLimit)
	defer cancel()
	_, err := scan(bounded, dir, clock, note)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		note("Only a part of %s was searched for files dated in the future: it is too large", dir)
		return nil
	}
	return err
}

// HoldsBuildTree tells whether make, ninja, CMake or cargo has built in one of the directories, as far as it is searched.
func HoldsBuildTree(ctx context.Context, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		bounded, cancel := context.WithTimeout(ctx, mountScanLimit)
		defer cancel()
		return errors.Is(walk(bounded, dir, func(name string, _ stamp) error {
			if path.Ext(name) == ".o" || slices.Contains([]string{".ninja_log", "CMakeCache.txt", ".fingerprint"}, path.Base(name)) {
				return fs.ErrExist
			}
			return nil
		}), fs.ErrExist)
	})
}

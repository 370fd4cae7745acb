package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// Find lists, in order, all but the directories that one pattern of a Selection
// takes. It follows links to directories only before the pattern's first
// wildcard, and never out of root. More than most names are ErrTooLarge.
func Find(ctx context.Context, root *os.Root, dir, written string, most int) ([]string, error) {
	p, err := parsePattern(dir, written)
	if err != nil {
		return nil, err
	}
	f := finder{root: root, pattern: p, limit: most}
	start := p.base
	beforeWildcard, _ := doublestar.SplitPattern(p.glob)
	for _, named := range []string{beforeWildcard, p.glob} {
		if info, err := root.Stat(path.Join(p.dir, named)); err == nil && info.IsDir() && within(path.Join(p.dir, named), start) {
			start = path.Join(p.dir, named)
		}
	}
	err = f.walk(ctx, start, p.matches(start))
	return f.names, err
}

type finder struct {
	root    *os.Root
	pattern pattern
	limit   int
	names   []string
}

func (f *finder) walk(ctx context.Context, dir string, selected bool) error {
	file, err := f.root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	} else if err != nil {
		return err
	}
	entries, err := file.ReadDir(-1)
	file.Close()
	if err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		taken := selected || f.pattern.matches(name)
		switch {
		case isGit(entry.Name()):
		case entry.IsDir() && (taken || f.pattern.mayMatchBelow(name)):
			err = f.walk(ctx, name, taken)
		case taken && len(f.names) == f.limit:
			err = fmt.Errorf("%w: it matches more than %d files", ErrTooLarge, f.limit)
		case taken:
			f.names = append(f.names, name)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

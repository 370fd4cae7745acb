package archive

import (
	"context"
	"fmt"
	"path"
)

// Find lists, in order, all but the directories that one pattern of a Selection takes. The names are as the pattern
// reaches them, for View.Open, which tells of a link that leads nowhere. More than most names are ErrTooLarge.
func Find(ctx context.Context, view *View, dir, written string, most int) ([]string, error) {
	p, err := parsePattern(dir, written)
	if err != nil {
		return nil, err
	}
	f := finder{links: newLinks(view), limit: most, listed: map[string]bool{}}
	s := search{links: f.links, pattern: p, found: func(m match) error { return f.add(ctx, m.path, m.entry) }}
	err = s.run(ctx)
	return f.names, err
}

type finder struct {
	*links
	limit int
	names []string
	// listed are the sources of the directories so far.
	listed map[string]bool
}

func (f *finder) add(ctx context.Context, name string, e entry) error {
	if e.isLink() {
		if c := f.cross(e); c.err == nil {
			e = c.to
		}
	}
	switch {
	case f.listed[e.source]:
		return nil
	case !e.info.IsDir() && len(f.names) == f.limit:
		return fmt.Errorf("%w: it matches more than %d files", ErrTooLarge, f.limit)
	case !e.info.IsDir():
		f.names = append(f.names, name)
		return nil
	}
	f.listed[e.source] = true
	entries, err := f.view.list(e.source)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = f.add(ctx, path.Join(name, entries[i].Name()), e.child(entries[i]))
	}
	if err != nil {
		return err
	}
	return ctx.Err()
}

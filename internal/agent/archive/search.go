package archive

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
)

// maxSearched bounds the entries that one pattern is compared with behind links, which can multiply a tree.
const maxSearched = 2_000_000

// match is an entry that a pattern has reached.
type match struct {
	entry
	// path is how it was reached, and via what an archive must hold for that path to work.
	path string
	via  []entry
}

// search finds what one pattern matches.
type search struct {
	*links
	pattern pattern
	// found takes each match. That includes a link which the pattern spells out, and behind which nothing can be read.
	found    func(match) error
	searched int
}

func (s *search) run(ctx context.Context) error {
	root, err := s.root()
	if err != nil {
		return err
	}
	return s.visit(ctx, match{entry: root, path: "."}, nil)
}

// visit gets the sources of the directories above, to tell a link that leads back to one.
func (s *search) visit(ctx context.Context, m match, above []string) error {
	if len(m.via) > 0 {
		s.searched++
	}
	switch {
	case s.searched > maxSearched || len(above) > maxNameDepth:
		return fmt.Errorf("%w: %q has to search over %d files behind links, or %d levels deep", ErrTooLarge, s.pattern.written, maxSearched, maxNameDepth)
	case s.pattern.matches(m.path):
		return s.found(m)
	case !m.info.IsDir() && !m.isLink(), m.path != "." && !s.pattern.mayMatchBelow(m.path):
		return nil
	case m.isLink():
		return s.visitLink(ctx, m, above)
	}
	entries, err := s.view.list(m.source)
	above = append(above, m.source)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = s.visit(ctx, match{m.child(entries[i]), path.Join(m.path, entries[i].Name()), m.via}, above)
	}
	if err != nil {
		return err
	}
	return ctx.Err()
}

func (s *search) visitLink(ctx context.Context, m match, above []string) error {
	if !s.pattern.crosses(m.path) {
		return nil
	}
	c, named := s.cross(m.entry), s.pattern.spellsOut(m.path)
	switch {
	case dangles(c.err):
		return nil
	case errors.Is(c.err, errOutside), errors.Is(c.err, errGit):
		if named {
			return s.found(m)
		}
		return nil
	case c.err != nil:
		return c.err
	case !named && slices.Contains(above, c.to.source):
		return nil
	}
	return s.visit(ctx, match{c.to, m.path, slices.Concat(m.via, c.kept)}, above)
}

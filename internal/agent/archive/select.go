package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/pleasetest/pleasetest/internal/protocol/tarball"
)

// maxReported bounds Report.LeftOut.
const maxReported = 50

// Selection says what to pack.
type Selection struct {
	// Dir is where the patterns start, relative to the root.
	Dir string
	// Patterns are globs or plain paths, and may start with one "..". A
	// directory stands for all that is in it, and a link for what it leads to.
	Patterns []string
	// Workspace is the root's path as the job saw it, if that was another. Mounts are the job's other directories.
	Workspace string
	Mounts    []Mount
	// CheckedOut, if set, tells whether a name is a source, or a directory with one. The next job has
	// those, so they are packed for a link that leads to them only if a pattern spells it out.
	CheckedOut func(name string) bool
	// Format Gzip also leaves out absolute links, which those who know no other format refuse.
	Format tarball.Format
	// Note, of at most MaxNote bytes, comes back in Contents.
	Note []byte
	// Inspector, if set, returns a writer for each name, link's target and file's content that is packed.
	// A write error ends the packing, and is reported with the name of what was refused.
	Inspector func() io.Writer
}

// Report says what an archive holds.
type Report struct {
	Entries int
	// Bytes is the size of the files before compression.
	Bytes int64
	// Unmatched are the patterns that matched nothing.
	Unmatched []string
	// LeftOut has a sentence for each of the first things that were left out, and LeftOutCount counts them all.
	LeftOut      []string
	LeftOutCount int
}

// Plan is what a Selection takes, found but not yet read.
type Plan struct {
	Report
	selection Selection
	view      *View
	limits    Limits
	// entries are in the order of a walk.
	entries []entry
}

// Select finds what to pack in root. The caller must close the plan.
func Select(ctx context.Context, root string, selection Selection, limits Limits) (*Plan, error) {
	view, err := OpenView(Mount{Inside: cmp.Or(selection.Workspace, root), Host: root}, selection.Mounts...)
	if err != nil {
		return nil, err
	}
	s := selector{Selection: selection, links: newLinks(view), budget: budget{Limits: limits}, entries: map[string]entry{}, taken: map[string]bool{}}
	for _, written := range selection.Patterns {
		if err := s.addPattern(ctx, written); err != nil {
			view.Close()
			return nil, err
		}
	}
	s.report.Entries, s.report.Bytes = len(s.entries), s.budget.bytes
	entries := slices.SortedFunc(maps.Values(s.entries), func(a, b entry) int { return compareNames(a.name, b.name) })
	return &Plan{Report: s.report, selection: selection, view: view, limits: limits, entries: entries}, nil
}

// Close lets go of the job's directories.
func (p *Plan) Close() { p.view.Close() }

// compareNames puts what is in a directory right after it.
func compareNames(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

type selector struct {
	Selection
	*links
	budget budget
	report Report
	// entries are by name. taken are the directories among them that are packed whole, and the names left out.
	entries map[string]entry
	taken   map[string]bool
}

func (s *selector) addPattern(ctx context.Context, written string) error {
	p, err := parsePattern(s.Dir, written)
	if err != nil {
		return err
	}
	matched := false
	matches := search{links: s.links, pattern: p, found: func(m match) error {
		named := m.isLink() && p.spellsOut(m.path)
		if err := s.add(m.via...); err != nil {
			return err
		}
		if !named {
			matched = true
			return s.take(ctx, m.entry)
		}
		c := s.cross(m.entry)
		if err := s.follow(ctx, m.entry, c, true); err != nil {
			return err
		}
		if dangles(c.err) {
			return nil
		}
		if matched = true; c.err != nil {
			s.leaveOut("what is behind %.200q: %v", m.path, c.err)
		}
		return nil
	}}
	if err := matches.run(ctx); err != nil {
		return err
	}
	if !matched {
		s.report.Unmatched = append(s.report.Unmatched, written)
	}
	return nil
}

// take adds an entry with all that is in it or behind it.
func (s *selector) take(ctx context.Context, e entry) error {
	if e.isLink() {
		c := s.cross(e)
		if m, rest := s.view.mountOf(c.to.source); c.err == nil && rest == "." && m.Scratch {
			e.target = m.Inside // the next job has its own
			return s.add(e)
		}
		return s.follow(ctx, e, c, false)
	}
	if err := s.add(e); err != nil || !e.info.IsDir() || s.taken[e.name] {
		return err
	}
	s.taken[e.name] = true
	if _, known := s.copies[e.source]; !known && s.isCopy(e) {
		s.copies[e.source] = e.name
	}
	entries, err := s.view.list(e.source)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = s.take(ctx, e.child(entries[i]))
	}
	return cmp.Or(err, ctx.Err())
}

// follow adds a link, and what it leads to.
func (s *selector) follow(ctx context.Context, link entry, c crossing, named bool) error {
	switch err := s.add(c.kept...); {
	case err != nil, dangles(c.err), errors.Is(c.err, errOutside), errors.Is(c.err, errGit):
		return err
	case c.err != nil:
		return c.err
	case !named && !s.isCopy(c.to) && (c.to.name == "." || s.CheckedOut != nil && s.CheckedOut(c.to.name)):
		return nil
	}
	if _, known := s.copies[c.to.source]; !known && c.to.name == link.name {
		s.copies[c.to.source] = link.name
	}
	return s.take(ctx, c.to)
}

// add adds entries by themselves. A directory takes the place of a link of the same name.
func (s *selector) add(entries ...entry) error {
	for _, e := range entries {
		if earlier, known := s.entries[e.name]; e.name == "." || s.taken[e.name] || known && (e.isLink() || !earlier.isLink()) {
			continue
		}
		// The name comes first, since other errors show it.
		if err := cmp.Or(s.inspect(e.name, "the name", e.name), checkName(e.name)); err != nil {
			return err
		}
		reason, err := s.unfit(e)
		if reason != "" {
			s.taken[e.name] = true
			s.leaveOut("%s", reason)
			continue
		}
		size := int64(0)
		if e.info.Mode().IsRegular() {
			size = e.info.Size()
		}
		if err := cmp.Or(err, s.budget.spend(size)); err != nil {
			return err
		}
		s.entries[e.name] = e
	}
	return nil
}

// unfit says why an entry is left out, if it is.
func (s *selector) unfit(e entry) (reason string, err error) {
	if e.info.Mode().IsRegular() || e.info.IsDir() {
		return "", nil
	} else if !e.isLink() {
		return fmt.Sprintf("%.200q is not a file, a directory or a link", e.name), nil
	}
	written, err := s.view.readlink(e.source)
	switch {
	case err != nil:
		return "", err
	case path.IsAbs(e.target) && s.Format == tarball.Gzip:
		return fmt.Sprintf("the link %q leads to %q, and only a newer server keeps links that lead outside", e.name, written), nil
	}
	// Cleaning a target can make a secret in it unrecognisable.
	return "", cmp.Or(s.inspect(written, "the target of the link", e.name), s.inspect(e.target, "the target of the link", e.name))
}

func (s *selector) leaveOut(format string, args ...any) {
	if s.report.LeftOutCount++; s.report.LeftOutCount <= maxReported {
		s.report.LeftOut = append(s.report.LeftOut, fmt.Sprintf(format, args...))
	}
}

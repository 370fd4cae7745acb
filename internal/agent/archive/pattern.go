package archive

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/pathglob"
)

// pattern is a glob, or a plain path, below a directory of the workspace.
type pattern struct {
	written   string
	dir, glob string
	compiled  pathglob.Glob
	// base is the deepest directory that holds every match.
	base string
}

func parsePattern(dir, written string) (pattern, error) {
	p := pattern{written: written, dir: path.Clean(dir), glob: path.Clean(written)}
	if !path.IsAbs(p.glob) && leadsOut(p.glob) {
		p.dir, p.glob = path.Join(p.dir, ".."), path.Clean("."+p.glob[len(".."):])
	}
	if written == "" || leadsOut(p.dir) || leadsOut(p.glob) {
		return p, fmt.Errorf("%w: the pattern %q names nothing inside the workspace", ErrUnsafe, written)
	}
	p.compiled = pathglob.Compile(p.glob)
	// A name with an accent may be spelt another way on disk, so it is matched and not opened.
	names := strings.Split(p.compiled.Prefix, "/")
	known := slices.IndexFunc(names, func(name string) bool { return !pathglob.IsASCII(name) })
	if known < 0 {
		known = len(names) - 1
	}
	p.base = path.Join(p.dir, path.Join(names[:known]...))
	return p, nil
}

func (p *pattern) matches(name string) bool {
	if name == path.Join(p.dir, p.glob) {
		return true
	}
	if name == p.dir || !within(name, p.dir) {
		return false
	}
	return slices.ContainsFunc(pathglob.Spellings(strings.TrimPrefix(name, p.dir+"/")), p.compiled.Match)
}

func (p *pattern) mayMatchBelow(dir string) bool {
	if within(p.base, dir) {
		return true
	}
	deepEnough := strings.Contains(p.glob, "**") || strings.Count(dir, "/") < strings.Count(path.Join(p.dir, p.glob), "/")
	return within(dir, p.base) && deepEnough
}

// spellsOut tells whether the pattern names this path, or one below it, before any wildcard.
func (p *pattern) spellsOut(name string) bool {
	return within(p.base, name) || within(path.Join(p.dir, p.glob), name)
}

// crosses tells whether matches are sought behind a link. As in a shell, "**" stands for no link.
func (p *pattern) crosses(link string) bool {
	before, after, deep := strings.Cut(path.Join(p.dir, p.glob), "**")
	return !deep || strings.Count(link, "/") < strings.Count(before, "/") || strings.Contains(after, "/"+path.Base(link)+"/")
}

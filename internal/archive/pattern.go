package archive

import (
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// pattern is a glob, or a plain path, below a directory of the workspace.
type pattern struct {
	written   string
	dir, glob string
	// base is the deepest directory that holds every match.
	base string
	used bool
}

func parsePattern(dir, written string) (pattern, error) {
	p := pattern{written: written, dir: path.Clean(dir), glob: path.Clean(written)}
	if !path.IsAbs(p.glob) && leadsOut(p.glob) {
		p.dir, p.glob = path.Join(p.dir, ".."), path.Clean("."+p.glob[len(".."):])
	}
	if written == "" || leadsOut(p.dir) || leadsOut(p.glob) {
		return p, fmt.Errorf("%w: the pattern %q names nothing inside the workspace", ErrUnsafe, written)
	}
	base, _ := doublestar.SplitPattern(p.glob)
	p.base = path.Join(p.dir, base)
	return p, nil
}

func (p *pattern) matches(name string) bool {
	if name == path.Join(p.dir, p.glob) {
		return true
	}
	if name == p.dir || !within(name, p.dir) {
		return false
	}
	matched, _ := doublestar.Match(p.glob, strings.TrimPrefix(name, p.dir+"/")) // a bad glob is a plain path
	return matched
}

func (p *pattern) mayMatchBelow(dir string) bool {
	if within(p.base, dir) {
		return true
	}
	deepEnough := strings.Contains(p.glob, "**") || strings.Count(dir, "/") < strings.Count(path.Join(p.dir, p.glob), "/")
	return within(dir, p.base) && deepEnough
}

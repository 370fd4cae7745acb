package archive

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// entry is a file, a directory or a link.
type entry struct {
	// name is its place in an archive, and source its path as the job saw it, with no link above it.
	// They are the same place, unless it is a copy of something outside the workspace.
	name, source string
	info         fs.FileInfo
	// target is that of a link, as it is packed.
	target string
}

func (e entry) isLink() bool { return e.info.Mode().Type() == fs.ModeSymlink }

func (e entry) child(info fs.FileInfo) entry {
	return entry{name: path.Join(e.name, info.Name()), source: path.Join(e.source, info.Name()), info: info}
}

// crossing is where a link leads, and what an archive must hold for the link's name to lead there too.
type crossing struct {
	to   entry
	kept []entry
	// err is errOutside, or says that the link dangles, or that it cannot be read.
	err error
}

// links decides what becomes of each link in an archive:
//   - One into the workspace stays a link, and is relative.
//   - One into the job's other directories, which the next job will not have, gives way to what it leads to.
//   - Any other stays a link, and is absolute.
type links struct {
	view    *View
	crossed map[string]crossing
	// copies has, by its source, the name of all that is packed whole in a link's place.
	copies map[string]string
}

func newLinks(view *View) *links {
	clear(view.dirs)
	return &links{view: view, crossed: map[string]crossing{}, copies: map[string]string{}}
}

func (l *links) root() (entry, error) {
	info, err := l.view.lstat(l.view.workspace.Inside)
	return entry{name: ".", source: l.view.workspace.Inside, info: info}, err
}

func (l *links) isCopy(e entry) bool { return e.source != path.Join(l.view.workspace.Inside, e.name) }

// cross decides once for each link, since all that is packed behind it depends on that.
func (l *links) cross(link entry) crossing {
	c, decided := l.crossed[link.name]
	if !decided {
		l.crossed[link.name] = crossing{err: syscall.ELOOP}
		c = l.decide(link)
		l.crossed[link.name] = c
	}
	return c
}

func (l *links) decide(link entry) crossing {
	written, err := l.view.readlink(link.source)
	if err != nil {
		return crossing{err: err}
	}
	workspace, first := l.view.workspace.Inside, path.Clean(written)
	if !path.IsAbs(first) {
		first = path.Join(path.Dir(link.source), first)
	}
	// Where its text can stay, a link that is checked in does not show as changed.
	if within(first, workspace) && !climbsLate(written) {
		if link.target = path.Clean(written); l.isCopy(link) || !linkStaysInside(link.name, link.target) {
			link.target = relative(link.name, below(workspace, first))
		}
		return l.locate(link, below(workspace, first))
	}
	source, info, err := l.view.resolve(link.source)
	if within(source, workspace) {
		link.target = relative(link.name, below(workspace, source))
		return l.locate(link, below(workspace, source))
	}
	if err != nil {
		link.target = source
		return crossing{kept: []entry{link}, err: err}
	}
	for dir := source; dir != "/"; dir = path.Dir(dir) {
		if copied, ok := l.copies[dir]; ok {
			to := entry{name: path.Join(copied, below(dir, source)), source: source, info: info}
			link.target = relative(link.name, to.name)
			return crossing{to: to, kept: []entry{link}}
		}
	}
	c := crossing{to: entry{name: link.name, source: source, info: info}}
	if info.IsDir() {
		c.kept = []entry{c.to} // the next job's checkout may have the link
	}
	return c
}

// locate finds the target of a link, given as a name in the workspace, which may have more links in it.
func (l *links) locate(link entry, name string) crossing {
	c := crossing{kept: []entry{link}}
	c.to, c.err = l.root()
	for part := range strings.SplitSeq(name, "/") {
		if c.err != nil || part == "." {
			break
		}
		if isGit(part) {
			c.err = errGit
			break
		}
		c.to = entry{name: path.Join(c.to.name, part), source: path.Join(c.to.source, part)}
		if c.to.info, c.err = l.view.lstat(c.to.source); c.err == nil && c.to.isLink() {
			next := l.cross(c.to)
			if c.to, c.kept, c.err = next.to, append(c.kept, next.kept...), next.err; len(c.kept) > maxHops {
				c.kept, c.err = c.kept[:1], syscall.ELOOP
			}
		}
	}
	return c
}

// climbsLate tells whether a target has ".." after a name. If that is a link, cleaning the target changes its meaning.
func climbsLate(target string) bool {
	return strings.Contains(strings.TrimLeft(target, "./")+"/", "/../")
}

// relative is the target of a link that leads to a name in the same archive.
func relative(link, name string) string {
	target, _ := filepath.Rel(path.Dir(link), name) // neither leads out
	return target
}

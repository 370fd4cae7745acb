package archive

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// maxHops is how many links one path may cross, as in Linux.
const maxHops = 40

var (
	errOutside = errors.New("a link leads out of the job's own directories")
	errGit     = errors.New("a link leads into git's own directory")
)

// Mount is a directory that a job has for itself.
type Mount struct {
	// Inside is its path as the job sees it.
	Inside, Host string
	// Scratch marks one that every job gets anew, such as /tmp.
	Scratch bool
}

type openMount struct {
	Mount
	root *os.Root
	// alias is another spelling of Inside: without a sandbox, the one that `pwd -P` gives.
	alias string
}

// View reads a job's files from outside its sandbox. It resolves each link as the job would,
// and reaches nothing on the host but its mounts. It is for one goroutine at a time.
type View struct {
	workspace Mount
	// mounts are innermost first.
	mounts []openMount
	// dirs remembers the directories that one search has resolved.
	dirs map[string]fs.FileInfo
}

// OpenView opens the mounts, so that moving them later changes nothing.
func OpenView(workspace Mount, others ...Mount) (*View, error) {
	v := &View{dirs: map[string]fs.FileInfo{}}
	for _, m := range append([]Mount{workspace}, others...) {
		root, err := os.OpenRoot(m.Host)
		if err != nil {
			v.Close()
			return nil, err
		}
		opened := openMount{Mount: m, root: root}
		if opened.Inside = path.Join("/", m.Inside); m.Inside == m.Host {
			opened.alias, _ = filepath.EvalSymlinks(m.Host) // without it, such links count as leading outside
		}
		v.mounts = append(v.mounts, opened)
	}
	v.workspace = v.mounts[0].Mount
	slices.SortStableFunc(v.mounts, func(a, b openMount) int { return len(b.Inside) - len(a.Inside) })
	return v, nil
}

// Close closes the mounts.
func (v *View) Close() {
	for _, m := range v.mounts {
		m.root.Close()
	}
}

// Path is the job's absolute path for a name. A relative one starts at the workspace.
func (v *View) Path(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(v.workspace.Inside, name)
}

// Open opens a file for reading, and returns its Path without links too. No pipe holds it up.
func (v *View) Open(name string) (file *os.File, resolved string, err error) {
	if resolved, _, err = v.resolve(v.Path(name)); err == nil {
		m, rest := v.mountOf(resolved)
		file, err = m.root.OpenFile(rest, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	}
	return file, resolved, err
}

// The methods below take absolute paths as the job sees them.

// mountOf returns nil for a path in no mount.
func (v *View) mountOf(name string) (m *openMount, rest string) {
	for i := range v.mounts {
		if m = &v.mounts[i]; within(name, m.Inside) {
			return m, below(m.Inside, name)
		}
	}
	return nil, ""
}

// below is the relative path of a name that is within dir.
func below(dir, name string) string {
	if name == dir {
		return "."
	}
	return strings.TrimPrefix(name[len(dir):], "/")
}

func (v *View) lstat(name string) (fs.FileInfo, error) {
	if info := v.dirs[name]; info != nil {
		return info, nil
	}
	m, rest := v.mountOf(name)
	info, err := m.root.Lstat(rest)
	if err == nil && info.IsDir() {
		v.dirs[name] = info
	}
	return info, err
}

func (v *View) readlink(name string) (string, error) {
	m, rest := v.mountOf(name)
	target, err := m.root.Readlink(rest)
	for _, m := range v.mounts {
		if m.alias != "" && within(target, m.alias) {
			return m.Inside + target[len(m.alias):], err
		}
	}
	return target, err
}

// list returns a directory's entries in order, without git's own directory.
func (v *View) list(dir string) ([]fs.FileInfo, error) {
	m, rest := v.mountOf(dir)
	file, err := m.root.OpenFile(rest, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	entries, err := file.Readdir(-1)
	entries = slices.DeleteFunc(entries, func(entry fs.FileInfo) bool { return isGit(entry.Name()) })
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// resolve follows every link in a path. With an error it returns the path as far as it could be resolved.
func (v *View) resolve(name string) (string, fs.FileInfo, error) {
	at, rest := "/", name
	for hops := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(at, part)
		if m, _ := v.mountOf(next); m == nil {
			if !slices.ContainsFunc(v.mounts, func(m openMount) bool { return within(m.Inside, next) }) {
				// The rest is not cleaned, since links that are unknown here decide what ".." means.
				return strings.TrimSuffix(next+"/"+rest, "/"), nil, errOutside
			}
			at = next
			continue
		}
		info, err := v.lstat(next)
		switch {
		case err != nil:
		case info.Mode().Type() != fs.ModeSymlink:
			if at = next; !info.IsDir() && rest != "" {
				err = syscall.ENOTDIR
			}
		case hops == maxHops:
			err = syscall.ELOOP
		default:
			var target string
			if target, err = v.readlink(next); path.IsAbs(target) {
				at = "/"
			}
			rest, hops = target+"/"+rest, hops+1
		}
		if err != nil {
			return path.Join(next, rest), nil, err
		}
	}
	if m, _ := v.mountOf(at); m == nil {
		return at, nil, errOutside
	}
	info, err := v.lstat(at)
	return at, info, err
}

// dangles tells whether an error of resolve says that there is nothing at the path.
func dangles(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) || errors.Is(err, syscall.ENAMETOOLONG)
}

package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type mount struct {
	host, inside string
	writable     bool
}

var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/opt", "/etc", "/sys", "/nix/store",
}

// within says that path is dir, or below it.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func withinAny(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}

func isDevice(path string) bool { return strings.HasPrefix(filepath.Clean(path), "/dev/") }

// resolve gives the absolute paths, without links, of those that exist.
func resolve(paths ...string) []string {
	var resolved []string
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if path == "" || err != nil {
			continue
		}
		if actual, err := filepath.EvalSymlinks(absolute); err == nil {
			resolved = append(resolved, actual)
		}
	}
	return resolved
}

// hidden includes the paths that the runner has yet to make.
func (s *Sandbox) hidden() []string {
	var hidden []string
	for _, path := range s.options.Hidden {
		if absolute, err := filepath.Abs(path); path != "" && err == nil {
			hidden = append(hidden, resolveExistingPart(absolute))
		}
	}
	return hidden
}

func resolveExistingPart(absolute string) string {
	if actual, err := filepath.EvalSymlinks(absolute); err == nil || absolute == "/" {
		return actual
	}
	return filepath.Join(resolveExistingPart(filepath.Dir(absolute)), filepath.Base(absolute))
}

func parseMount(declared string, hidden []string) (mount, error) {
	path, writable := strings.CutSuffix(declared, ":rw")
	path = filepath.Clean(strings.TrimSuffix(path, ":ro"))
	if err := checkPlace(path); err != nil {
		return mount{}, err
	}
	host, err := filepath.EvalSymlinks(path)
	if err != nil {
		return mount{}, err
	}
	if withinAny(host, hidden...) {
		return mount{}, errors.New("it is among the runner's own files, which jobs must not see")
	}
	// A job could rename a directory above the cover, which would expose the files to the next job.
	if i := slices.IndexFunc(hidden, func(h string) bool { return within(h, host) }); writable && i >= 0 {
		return mount{}, fmt.Errorf("it holds the runner's own %s, so it can only be read-only", hidden[i])
	}
	return mount{host, path, writable}, nil
}

// checkPlace refuses a path inside the job that the sandbox itself provides.
func checkPlace(path string) error {
	switch {
	case !filepath.IsAbs(path):
		return errors.New("the path must be absolute")
	case path == "/" || path == tmpDir || withinAny(path, Workspace, filepath.Dir(homeDir), "/proc"):
		return errors.New("each job has its own at that path")
	case within(path, "/dev"):
		return errors.New("use --device for paths below /dev")
	}
	return nil
}

// hostMounts are what a job sees of the host without anyone asking.
func hostMounts(job Job, hidden []string) []mount {
	var mounts []mount
	// These are often links into /run or /var.
	paths := slices.Concat(systemPaths, linkTargets("/etc/resolv.conf"), linkTargets("/etc/ssl/certs"),
		linkTargets("/etc/ssl/ca-bundle.pem"), toolchains(), slices.DeleteFunc(slices.Clone(job.Devices), isDevice))
	for _, path := range paths {
		host := resolve(path)
		if len(host) == 0 || withinAny(host[0], hidden...) {
			continue
		}
		// Under a mount, the path may be a link whose target is still to be mounted.
		covered := func(m mount) bool { return within(path, m.inside) }
		if slices.ContainsFunc(mounts, covered) {
			path = host[0]
		}
		if !slices.ContainsFunc(mounts, covered) {
			mounts = append(mounts, mount{host[0], path, false})
		}
	}
	return mounts
}

// linkTargets gives where a link points, if it is one.
func linkTargets(link string) []string {
	target, err := os.Readlink(link)
	if err != nil {
		return nil
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(link), target)
	}
	return []string{filepath.Clean(target)}
}

// toolchains follow the runner's own search paths. Following a job's would let
// it choose what to see.
func toolchains() []string {
	var dirs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH") + ":" + os.Getenv("LD_LIBRARY_PATH")) {
		dir = filepath.Clean(dir)
		switch prefix := filepath.Dir(dir); filepath.Base(dir) {
		case "shims": // of a version manager, such as pyenv
			dirs = append(dirs, prefix)
		case "bin":
			// A conda environment, a Python one and Go need all of their directory.
			if len(resolve(prefix+"/conda-meta", prefix+"/pyvenv.cfg", prefix+"/pkg/tool")) > 0 {
				dirs = append(dirs, prefix)
			}
			for _, sibling := range []string{"lib", "lib64", "libexec", "include"} {
				dirs = append(dirs, filepath.Join(prefix, sibling))
			}
		}
		dirs = append(dirs, dir)
	}
	private := resolve(os.Getenv("HOME"), os.TempDir(), "/home", "/root", "/run", "/var/lib", "/var/tmp")
	return slices.DeleteFunc(dirs, func(dir string) bool {
		host := resolve(dir)
		return checkPlace(dir) != nil || len(host) == 0 ||
			slices.ContainsFunc(private, func(p string) bool { return within(p, host[0]) })
	})
}

// secretsIn lists what not every user may read. A job of a runner that is root
// owns those files, even without capabilities.
func secretsIn(dir string) []string {
	var secrets []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o004 == 0 {
			secrets = append(secrets, path)
			if entry.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
	return secrets
}

// cover is a place inside the job where a hidden path would show.
type cover struct {
	inside string
	isDir  bool
}

func covers(mounts []mount, hidden []string) []cover {
	var all []cover
	for _, path := range slices.Sorted(slices.Values(hidden)) {
		info, err := os.Stat(path)
		for _, m := range mounts {
			if err != nil || !within(path, m.host) {
				continue
			}
			inside := filepath.Join(m.inside, strings.TrimPrefix(path, m.host))
			if !slices.ContainsFunc(all, func(c cover) bool { return within(inside, c.inside) }) {
				all = append(all, cover{inside, info.IsDir()})
			}
		}
	}
	return all
}

// outermostFirst orders mounts so that none hides another.
func outermostFirst(mounts ...[]mount) []mount {
	all := slices.Concat(mounts...)
	slices.SortStableFunc(all, func(a, b mount) int { return strings.Compare(a.inside, b.inside) })
	return all
}

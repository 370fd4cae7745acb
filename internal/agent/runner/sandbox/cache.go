package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

func (o Options) checkCache(path string) error {
	rest, inHome := strings.CutPrefix(path, "~/")
	path = filepath.Clean(path)
	switch {
	case o.CacheDir == "":
		return errors.New("there is no directory to keep caches in")
	case inHome && (!filepath.IsLocal(rest) || filepath.Clean(rest) == "."):
		return errors.New("the path must be below the job's home")
	case inHome:
		return nil
	case o.Off && o.Container == "":
		return errors.New("without a sandbox a cache must be in the job's home, such as '~/.cache'")
	case withinAny(path, systemPaths...) && len(resolve(path)) == 0:
		return errors.New("it is in a read-only directory of the host, so it has to exist there")
	}
	return checkPlace(path)
}

// checkCaches refuses one cache in another: a job could put a link where the next mounts it.
func (o Options) checkCaches() error {
	for i, path := range o.Caches {
		if err := o.checkCache(path); err != nil {
			return fmt.Errorf("--cache %s: %w", path, err)
		}
		for _, other := range o.Caches[:i] {
			if a, b := cachePlace(path), cachePlace(other); within(a, b) || within(b, a) {
				return fmt.Errorf("--cache %s: it overlaps %s; keep only the outer one", path, other)
			}
		}
	}
	return nil
}

func cachePlace(declared string) string {
	if rest, ok := strings.CutPrefix(declared, "~/"); ok {
		return filepath.Join(homeDir, rest)
	}
	return filepath.Clean(declared)
}

// hasOwnCache tells whether a place inside the job overlaps a cache of its stage, which then takes precedence.
func (job Job) hasOwnCache(inside string) bool {
	return slices.ContainsFunc(job.OwnCaches, func(own string) bool {
		return within(inside, cachePlace(own)) || within(cachePlace(own), inside)
	})
}

// CacheName is the name on disk of a scope, or of a cache in one.
func CacheName(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// cacheSet is one directory for each declared cache. A scope gets another set when
// all of its own are in use for other sources.
type cacheSet struct {
	dir string
	// version is that of the jobs that use it, or last did.
	version string
	users   int
}

func (c *cacheSet) inUse() bool { return c.users > 0 }

// chooseSet prefers the set that last had the same sources, and then the first that is free.
func (s *Sandbox) chooseSet(scope, version string) *cacheSet {
	name := filepath.Base(scope)
	sets := s.cacheSets[name]
	i := slices.IndexFunc(sets, func(c *cacheSet) bool { return c.version == version })
	if i < 0 {
		i = slices.IndexFunc(sets, func(c *cacheSet) bool { return !c.inUse() })
	}
	if i < 0 {
		if i = len(sets); i > 0 {
			scope = filepath.Join(scope, strconv.Itoa(i))
		}
		s.cacheSets[name] = append(sets, &cacheSet{dir: scope})
	}
	return s.cacheSets[name][i]
}

// lendsCaches tells whether the job gets any of the runner's own.
func (s *Sandbox) lendsCaches(job Job) bool {
	return job.CacheScope != "" && slices.ContainsFunc(s.options.Caches, func(path string) bool { return !job.hasOwnCache(cachePlace(path)) })
}

// openCaches keeps the job's caches from jobs with other sources until release is called.
func (s *Sandbox) openCaches(job Job) (mounts []mount, release func(), err error) {
	if !s.lendsCaches(job) {
		return nil, func() {}, nil
	}
	scope, err := filepath.Abs(filepath.Join(s.options.CacheDir, CacheName(job.CacheScope)))
	if err != nil {
		return nil, nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forgetRemoved()
	set := s.chooseSet(scope, job.Version)
	for _, declared := range s.options.Caches {
		inside := cachePlace(declared)
		m := mount{filepath.Join(set.dir, CacheName(inside)), inside, true}
		if err := os.MkdirAll(m.host, 0o700); err != nil {
			return nil, nil, err
		}
		mounts = append(mounts, m)
	}
	set.version = job.Version
	set.users++
	return mounts, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		set.users--
	}, nil
}

// forgetRemoved drops the sets of the scopes whose directories are gone.
func (s *Sandbox) forgetRemoved() {
	maps.DeleteFunc(s.cacheSets, func(_ string, sets []*cacheSet) bool {
		return !slices.ContainsFunc(sets, (*cacheSet).inUse) && len(resolve(sets[0].dir)) == 0
	})
}

// RemoveTree also removes read-only directories, such as Go's module cache. It
// follows no links.
func RemoveTree(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	// Whatever this cannot open up, the second removal reports.
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

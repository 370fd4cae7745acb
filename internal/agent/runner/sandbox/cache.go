package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A scope's caches go when unused for cacheLife, or when maxScopes others are newer.
const (
	cacheLife = 14 * 24 * time.Hour
	maxScopes = 32
	// discarded starts the name of a scope that is being removed.
	discarded = "discarded-"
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

func digest(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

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

// openCaches keeps the job's caches from jobs with other sources, and from being pruned, until release is called.
func (s *Sandbox) openCaches(job Job) (mounts []mount, release func(), err error) {
	if job.CacheScope == "" || len(s.options.Caches) == 0 {
		return nil, func() {}, nil
	}
	scope, err := filepath.Abs(filepath.Join(s.options.CacheDir, digest(job.CacheScope)))
	if err != nil {
		return nil, nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	set := s.chooseSet(scope, job.Version)
	for _, declared := range s.options.Caches {
		inside := cachePlace(declared)
		m := mount{filepath.Join(set.dir, digest(inside)), inside, true}
		if err := os.MkdirAll(m.host, 0o700); err != nil {
			return nil, nil, err
		}
		mounts = append(mounts, m)
	}
	if err := os.Chtimes(scope, time.Time{}, time.Now()); err != nil {
		return nil, nil, err
	}
	set.version = job.Version
	set.users++
	// Removing takes long, and must delay neither this job nor the end of another.
	go func(stale []string) {
		for _, dir := range stale {
			_ = RemoveTree(dir)
		}
	}(s.discardStale())
	return mounts, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		set.users--
	}, nil
}

// discardStale moves old scopes out of use. What fails is tried again with the next job.
func (s *Sandbox) discardStale() (stale []string) {
	entries, _ := os.ReadDir(s.options.CacheDir)
	var scopes []fs.FileInfo
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), discarded) {
			stale = append(stale, filepath.Join(s.options.CacheDir, entry.Name()))
		} else if info, err := entry.Info(); err == nil && len(entry.Name()) == len(digest("")) {
			scopes = append(scopes, info)
		}
	}
	slices.SortFunc(scopes, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, scope := range scopes {
		if slices.ContainsFunc(s.cacheSets[scope.Name()], (*cacheSet).inUse) || (i < maxScopes && time.Since(scope.ModTime()) < cacheLife) {
			continue
		}
		aside := filepath.Join(s.options.CacheDir, discarded+scope.Name())
		if os.Rename(filepath.Join(s.options.CacheDir, scope.Name()), aside) == nil {
			stale = append(stale, aside)
			delete(s.cacheSets, scope.Name())
		}
	}
	return stale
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

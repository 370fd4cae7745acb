package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/digest"
)

// Cache keeps a bare mirror of each repository, so that a job fetches only what
// is new. One process uses a cache at a time; its jobs may do so side by side.
type Cache struct {
	dir string

	mu      sync.Mutex
	mirrors map[string]*mirror
}

// OpenCache makes or reopens the cache in dir, an absolute path.
func OpenCache(ctx context.Context, dir string) (*Cache, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := (git{dir: dir}).checkVersion(ctx); err != nil {
		return nil, err
	}
	return &Cache{dir: dir, mirrors: map[string]*mirror{}}, nil
}

type mirror struct {
	git
	// lock keeps other jobs off the mirror. Unlike a mutex, it lets a waiter be cancelled.
	lock *semaphore.Weighted
}

func (c *Cache) mirrorOf(spec protocol.Checkout) *mirror {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := path.Base(spec.Repository) + "-" + digest.Of(spec.CloneURL) + ".git"
	if c.mirrors[name] == nil {
		c.mirrors[name] = &mirror{git: git{dir: filepath.Join(c.dir, name)}, lock: semaphore.NewWeighted(1)}
	}
	return c.mirrors[name]
}

// copyTo brings the pinned commits into the mirror and clones it to dest. The
// clone shares no file with the mirror, so nothing done in it reaches the cache.
func (m *mirror) copyTo(ctx context.Context, spec protocol.Checkout, dest string, log io.Writer) error {
	if err := m.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.lock.Release(1)
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return err
	}
	if err := m.removeStaleLocks(); err != nil {
		return err
	}
	if err := m.run(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return err
	}
	for _, p := range pinsOf(spec) {
		if err := m.obtain(ctx, spec, p, log); err != nil {
			return err
		}
	}
	return m.run(ctx, "clone", "--quiet", "--template=", "--no-hardlinks", "--no-checkout", "--", m.dir, dest)
}

// removeStaleLocks clears what a killed git left, which would stop every fetch.
func (m *mirror) removeStaleLocks() error {
	return filepath.WalkDir(m.dir, func(name string, _ fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == filepath.Join(m.dir, "objects"):
			return filepath.SkipDir
		case strings.HasSuffix(name, ".lock"):
			return os.Remove(name)
		}
		return nil
	})
}

// pin is a commit that a job needs.
type pin struct {
	sha string
	// source is a remote ref that should lead to it.
	source string
	// keepRef is the mirror's ref that saves it from garbage collection.
	keepRef string
}

func pinsOf(spec protocol.Checkout) []pin {
	pins := []pin{{spec.BaseSHA, "refs/heads/" + spec.BaseBranch, "refs/pinned/branch/" + digest.Of(spec.BaseBranch)}}
	for _, head := range spec.Heads {
		n := head.PullRequest
		pins = append(pins, pin{head.SHA, fmt.Sprintf("refs/pull/%d/head", n), fmt.Sprintf("refs/pinned/pull/%d", n)})
	}
	return pins
}

func (m *mirror) obtain(ctx context.Context, spec protocol.Checkout, p pin, log io.Writer) error {
	if m.has(ctx, p.sha) {
		return m.run(ctx, "update-ref", p.keepRef, p.sha)
	}
	fmt.Fprintf(log, "Fetching %s (%s) from %s\n", p.sha, p.source, spec.Repository)
	remote := git{dir: m.dir, token: spec.CloneToken}
	fetch := func(source string) error {
		return remote.run(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
			"--", spec.CloneURL, "+"+source+":"+p.keepRef)
	}
	// Not every server hands out a commit by its id.
	if fetch(p.sha) != nil {
		if err := fetch(p.source); err != nil {
			return fmt.Errorf("commit %s could not be fetched: %w", p.sha, err)
		}
	}
	if !m.has(ctx, p.sha) {
		return fmt.Errorf("commit %s could not be fetched, and %s no longer leads to it", p.sha, p.source)
	}
	return nil
}

// has reports whether the commit is here with its whole history. An interrupted
// fetch can leave the commit alone.
func (m *mirror) has(ctx context.Context, sha string) bool {
	return m.run(ctx, "rev-list", "--quiet", "--objects", sha+"^{commit}", "--not", "--all", "--") == nil
}

// discardIfDamaged keeps a broken mirror from failing every later job.
func (m *mirror) discardIfDamaged(ctx context.Context) (discarded bool) {
	if m.lock.Acquire(ctx, 1) != nil {
		return false
	}
	defer m.lock.Release(1)
	_, damaged := errors.AsType[*gitError](m.run(ctx, "fsck", "--connectivity-only", "--no-dangling"))
	return damaged && os.RemoveAll(m.dir) == nil
}

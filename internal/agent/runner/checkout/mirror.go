package checkout

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/pleasetest/pleasetest/internal/protocol"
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
	// lock is a lock whose waiters can be cancelled.
	lock chan struct{}
}

func (c *Cache) mirrorOf(spec protocol.Checkout) *mirror {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := path.Base(spec.Repository) + "-" + digest(spec.CloneURL) + ".git"
	if c.mirrors[name] == nil {
		c.mirrors[name] = &mirror{git: git{dir: filepath.Join(c.dir, name)}, lock: make(chan struct{}, 1)}
	}
	return c.mirrors[name]
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:12])
}

// locked runs use while no other job touches the mirror.
func (m *mirror) locked(ctx context.Context, use func() error) error {
	select {
	case m.lock <- struct{}{}:
		defer func() { <-m.lock }()
		return use()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// copyTo brings the pinned commits into the mirror and clones it to dest. The
// clone shares no file with the mirror, so nothing done in it reaches the cache.
func (m *mirror) copyTo(ctx context.Context, spec protocol.Checkout, dest string, log io.Writer) error {
	return m.locked(ctx, func() error {
		if err := m.prepare(ctx); err != nil {
			return err
		}
		for _, p := range pinsOf(spec) {
			if err := m.obtain(ctx, spec, p, log); err != nil {
				return err
			}
		}
		return m.run(ctx, "clone", "--quiet", "--template=", "--no-hardlinks", "--no-checkout", "--", m.dir, dest)
	})
}

func (m *mirror) prepare(ctx context.Context) error {
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return err
	}
	if err := m.removeStaleLocks(); err != nil {
		return err
	}
	return m.run(ctx, "init", "--quiet", "--bare", "--template=")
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
	pins := []pin{{spec.BaseSHA, "refs/heads/" + spec.BaseBranch, "refs/pinned/branch/" + digest(spec.BaseBranch)}}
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
	_ = m.locked(ctx, func() error {
		err := m.run(ctx, "fsck", "--connectivity-only", "--no-dangling")
		if _, damaged := errors.AsType[*gitError](err); damaged {
			discarded = os.RemoveAll(m.dir) == nil
		}
		return nil
	})
	return discarded
}

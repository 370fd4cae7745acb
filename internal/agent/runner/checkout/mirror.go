package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// Cache keeps a bare mirror of each repository, and its LFS objects, so that a job fetches only
// what is new. One process uses a cache at a time; its jobs may do so side by side.
type Cache struct {
	dir string
	// used wakes Tidy.
	used chan struct{}
	// lfsUsers is read-locked by each job that is getting its LFS files.
	lfsUsers sync.RWMutex
	// tokenPause is remote's.
	tokenPause time.Duration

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
	return &Cache{dir: dir, used: make(chan struct{}, 1), tokenPause: 500 * time.Millisecond, mirrors: map[string]*mirror{}}, nil
}

const (
	// alone is the weight of whoever removes objects from a mirror.
	alone   = math.MaxInt32
	tagRefs = "refs/tags/"
	// rememberedRuns bounds mirror.taggedRuns.
	rememberedRuns = 100
)

// The locks of a mirror are semaphores, since those let a waiter be cancelled.
type mirror struct {
	git
	// users is held by every job that reads the mirror.
	users *semaphore.Weighted
	// stopTidying, if set, makes Tidy give way to a job.
	stopTidying atomic.Pointer[context.CancelFunc]
	tidying     tidying

	// lock is held by one user at a time, to change the mirror or to list its objects. It guards the rest.
	lock *semaphore.Weighted
	// refs give the id of each ref, or are nil until they are read.
	refs map[string]string
	// taggedRuns are the latest runs for which the tags were fetched.
	taggedRuns []int64
	// grown says that something was fetched since it was tidied.
	grown bool
}

var notInFileName = regexp.MustCompile(`[^\w.-]`)

func (c *Cache) mirrorOf(r remote) *mirror {
	return c.mirrorNamed(fmt.Sprintf("%.100s-%s.git", notInFileName.ReplaceAllString(path.Base(r.name), "_"), r.cacheKey()))
}

func (c *Cache) mirrorNamed(name string) *mirror {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.mirrors[name] == nil {
		c.mirrors[name] = &mirror{git: git{dir: filepath.Join(c.dir, name)}, users: semaphore.NewWeighted(alone), lock: semaphore.NewWeighted(1)}
	}
	return c.mirrors[name]
}

// use keeps every object of the mirror in its place during work.
func (m *mirror) use(ctx context.Context, work func(*mirror) error) error {
	if !m.users.TryAcquire(1) {
		if stop := m.stopTidying.Load(); stop != nil {
			(*stop)()
		}
		if err := m.users.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	defer m.users.Release(1)
	return work(m)
}

// locked runs work with the lock held and the refs known. It makes the mirror if there is none.
func (m *mirror) locked(ctx context.Context, work func() error) (err error) {
	if err := m.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.lock.Release(1)
	// The time of the directory says when it was last used.
	if os.Chtimes(m.dir, time.Time{}, time.Now()) != nil {
		m.forget()
	}
	if m.refs == nil {
		if err = os.MkdirAll(m.dir, 0o700); err == nil {
			err = m.change(ctx, func() error { return m.run(ctx, "init", "--quiet", "--bare", "--template=") })
		}
	}
	if err == nil {
		err = work()
	}
	if err != nil {
		m.refs = nil
	}
	return err
}

func (m *mirror) forget() { m.refs, m.taggedRuns = nil, nil }

// change lets work change the refs, and reads them again.
func (m *mirror) change(ctx context.Context, work func() error) error {
	if err := m.removeStaleLocks(); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	var listing strings.Builder
	if _, err := m.copyOutput(ctx, &listing, "for-each-ref", "--format=%(objectname) %(refname)"); err != nil {
		return err
	}
	refs := map[string]string{}
	for line := range strings.Lines(listing.String()) {
		if id, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); shaPattern.MatchString(id) {
			refs[ref] = id
		}
	}
	m.refs, m.grown = refs, m.grown || !maps.Equal(refs, m.refs)
	return nil
}

// removeStaleLocks clears what a killed git left, which would stop every fetch.
func (m *mirror) removeStaleLocks() error {
	return filepath.WalkDir(m.dir, func(name string, _ fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case filepath.Dir(name) == filepath.Join(m.dir, "objects") && filepath.Base(name) != "info":
			return filepath.SkipDir
		case strings.HasSuffix(name, ".lock"):
			return os.Remove(name)
		}
		return nil
	})
}

// tags returns the remote's tags by their refs. They are fetched once for each run.
func (m *mirror) tags(ctx context.Context, from remote, run int64) (tags map[string]string, err error) {
	err = m.locked(ctx, func() error {
		if !slices.Contains(m.taggedRuns, run) {
			if err := m.change(ctx, func() error { return from.fetch(ctx, m.dir, "+"+tagRefs+"*:"+tagRefs+"*") }); err != nil {
				return fmt.Errorf("fetching the tags: %w", err)
			}
			m.taggedRuns = append(m.taggedRuns[max(0, len(m.taggedRuns)-rememberedRuns):], run)
		}
		tags = maps.Clone(m.refs)
		maps.DeleteFunc(tags, func(ref, _ string) bool { return !strings.HasPrefix(ref, tagRefs) })
		return nil
	})
	return tags, err
}

var objectFile = regexp.MustCompile(`^([0-9a-f]{2}/[0-9a-f]{38}|pack/pack-[0-9a-f]+\.(pack|idx|rev))$`)

// copyObjects needs the lock only to see no fetch half done. Later ones just add files.
func (m *mirror) copyObjects(ctx context.Context, dest string) error {
	objects := filepath.Join(m.dir, "objects")
	var names []string
	err := m.locked(ctx, func() error {
		return fs.WalkDir(os.DirFS(objects), ".", func(name string, _ fs.DirEntry, err error) error {
			if objectFile.MatchString(name) {
				names = append(names, name)
			}
			return err
		})
	})
	for i := 0; i < len(names) && err == nil; i++ {
		err = errors.Join(ctx.Err(), copyFile(filepath.Join(objects, names[i]), filepath.Join(dest, names[i]), 0o444))
	}
	return err
}

// copyFile leaves the work to the kernel, which shares the blocks where the file system can.
func copyFile(from, to string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	dest, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(dest, source)
	return errors.Join(err, dest.Close())
}

// discardIfDamaged keeps a broken mirror from failing every later job.
func (m *mirror) discardIfDamaged(ctx context.Context) (discarded bool) {
	if m.users.Acquire(ctx, alone) != nil {
		return false
	}
	defer m.users.Release(alone)
	m.forget()
	_, damaged := errors.AsType[*gitError](m.run(ctx, "fsck", "--connectivity-only", "--no-dangling"))
	return damaged && os.RemoveAll(m.dir) == nil
}

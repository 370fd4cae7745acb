package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// keepUnused is how long a mirror or an LFS object outlasts its last use.
	keepUnused = 30 * 24 * time.Hour
	// tidyDelay lets the job that has just used the cache start first.
	tidyDelay = 2 * time.Second
	// pruneEvery spaces the pruning of a mirror, which writes all of it again.
	pruneEvery = time.Hour
	// maxInterruptions is how often in a row tidying gives way to a job. Then jobs wait for it.
	maxInterruptions = 5
	// garbageMark is a file in a mirror that has lost refs since it was pruned.
	garbageMark = "pleasetest-garbage"
)

// tidying is what only Tidy knows of a mirror.
type tidying struct {
	pruned        time.Time
	interruptions int
}

func (c *Cache) wakeTidy() {
	select {
	case c.used <- struct{}{}:
	default:
	}
}

// Tidy removes from the cache what jobs no longer need, beside them, until ctx ends. It tells warn of its failures.
func (c *Cache) Tidy(ctx context.Context, warn func(error)) {
	ticker := time.NewTicker(pruneEvery / 4)
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			err = c.removeUnusedLFS()
		case <-c.used:
		}
		select {
		case <-ctx.Done():
		case <-time.After(tidyDelay):
			err = errors.Join(err, c.tidyMirrors(ctx))
		}
		if err != nil && ctx.Err() == nil {
			warn(err)
		}
	}
}

func (c *Cache) tidyMirrors(ctx context.Context) error {
	entries, err := os.ReadDir(c.dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".git") {
			err = errors.Join(err, c.mirrorNamed(entry.Name()).tidy(ctx))
		}
	}
	return err
}

// tidy leaves alone a mirror that a job is reading. A job that has its checkout no longer needs it.
func (m *mirror) tidy(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if m.tidying.interruptions < maxInterruptions {
		m.stopTidying.Store(&stop)
		defer m.stopTidying.Store(nil)
	}
	if !m.users.TryAcquire(alone) {
		return nil
	}
	defer m.users.Release(alone)
	err := m.collectGarbage(ctx)
	if ctx.Err() != nil {
		m.tidying.interruptions++
		return nil
	}
	m.tidying.interruptions = 0
	return err
}

func (m *mirror) collectGarbage(ctx context.Context) error {
	if isUnused(m.dir) {
		m.forget()
		return os.RemoveAll(m.dir)
	}
	mark := filepath.Join(m.dir, garbageMark)
	_, err := os.Stat(mark)
	prune := err == nil && time.Since(m.tidying.pruned) >= pruneEvery
	if !prune && !m.grown {
		return nil
	}
	if err := m.removeStaleLocks(); err != nil {
		return err
	}
	if !prune {
		err := m.run(ctx, "gc", "--quiet", "--auto")
		m.grown = ctx.Err() != nil
		return err
	}
	err = m.run(ctx, "gc", "--quiet", "--force", "--prune=now")
	if ctx.Err() == nil {
		m.tidying.pruned = time.Now()
	}
	if err != nil {
		return err
	}
	return os.Remove(mark)
}

func (c *Cache) removeUnusedLFS() error {
	err := filepath.WalkDir(filepath.Join(c.dir, lfsDir), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && isUnused(name) {
			err = os.Remove(name)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func isUnused(path string) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) > keepUnused
}

// Package caches keeps what jobs leave for later jobs of a runner, and puts a stage's directories in their places.
package caches

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

const (
	// DefaultLimit bounds all caches of a runner together.
	DefaultLimit = 20 << 30
	// life is how long an entry is kept that no job uses.
	life = 14 * 24 * time.Hour
	// discarded starts the name of an entry that is being removed.
	discarded = "discarded-"
	// sizeFile holds an entry's size when it was last used. Jobs do not see it.
	sizeFile = "size"
	// block is about the least room that a file takes on a disk.
	block = 4 << 10
)

// Store is a directory of entries, each a directory whose time is that of its last use.
// Past its limit it removes the least recently used, but none that a job has.
type Store struct {
	dir   string
	limit int64
	// removing can take long, and must delay no job.
	removing sync.WaitGroup

	mu sync.Mutex
	// held is by the entry's path.
	held map[string]*holders
}

type holders struct {
	count int
	// alone is taken by the one holder that may fill the entry.
	alone chan struct{}
}

// Open takes over what an earlier runner left in dir.
func Open(dir string, limit int64) (*Store, error) {
	s := &Store{dir: dir, limit: limit, held: map[string]*holders{}}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if strings.HasPrefix(entry.Name(), discarded) {
			s.discard(path)
		} else if info, err := entry.Info(); err == nil && isEntry(entry) && recordedSize(path) == 0 {
			recordSize(path, info.ModTime())
		}
	}
	s.trim()
	return s, err
}

// Close waits until what was discarded is gone.
func (s *Store) Close() { s.removing.Wait() }

// Limit is the most bytes that all entries may have together.
func (s *Store) Limit() int64 { return s.limit }

func (s *Store) path(name string) string { return filepath.Join(s.dir, sandbox.CacheName(name)) }

func isEntry(entry fs.DirEntry) bool {
	return entry.IsDir() && len(entry.Name()) == len(sandbox.CacheName(""))
}

// Has tells whether Take would find the entry now.
func (s *Store) Has(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

// Take moves an entry out of the store, if it is there. So one job has it at a time, and
// if the runner is killed meanwhile, no later job finds it half written.
func (s *Store) Take(name, to string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return os.Rename(s.path(name), to) == nil
}

// Put moves a directory into the store, in the place of any entry of that name.
func (s *Store) Put(name, from string) error {
	if size := recordSize(from, time.Now()); size > s.limit {
		return fmt.Errorf("its %d bytes are over the runner's limit of %d (--cache-size)", size, s.limit)
	}
	defer s.trim()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.discard(s.path(name))
	return os.Rename(from, s.path(name))
}

// Hold keeps an entry where it is until release is called. Several jobs can hold one.
func (s *Store) Hold(name string) (release func()) {
	_, release = s.hold(s.path(name))
	return release
}

func (s *Store) hold(path string) (h *holders, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h = s.held[path]; h == nil {
		h = &holders{alone: make(chan struct{}, 1)}
		s.held[path] = h
	}
	h.count++
	return h, func() {
		recordSize(path, time.Now())
		defer s.trim()
		s.mu.Lock()
		defer s.mu.Unlock()
		if h.count--; h.count == 0 {
			delete(s.held, path)
		}
	}
}

// File opens an entry that is one file. Unless the store has that version, fetch writes it first; jobs that
// ask meanwhile wait for it.
func (s *Store) File(ctx context.Context, name, version string, fetch func(path string) error) (*os.File, error) {
	dir := s.path(name)
	h, release := s.hold(dir)
	defer release()
	select {
	case h.alone <- struct{}{}:
		defer func() { <-h.alone }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	path, partial := filepath.Join(dir, sandbox.CacheName(version)), filepath.Join(dir, "partial")
	if file, err := os.Open(path); err == nil {
		return file, nil
	}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	defer os.Remove(partial)
	if err := fetch(partial); err != nil {
		return nil, err
	}
	if err := os.Rename(partial, path); err != nil {
		return nil, err
	}
	return os.Open(path)
}

// trim counts an entry that is held with the size that it had before.
func (s *Store) trim() {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries, _ := os.ReadDir(s.dir) // the next job tries again
	var idle []fs.FileInfo
	var total int64
	for _, entry := range entries {
		path := filepath.Join(s.dir, entry.Name())
		if s.held[path] != nil {
			total += recordedSize(path)
		} else if info, err := entry.Info(); err == nil && isEntry(entry) {
			idle = append(idle, info)
		}
	}
	slices.SortFunc(idle, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, entry := range idle {
		path := filepath.Join(s.dir, entry.Name())
		// One that could never fit must not take the older ones with it.
		size := recordedSize(path)
		if size <= s.limit {
			total += size
		}
		if size > s.limit || total > s.limit || time.Since(entry.ModTime()) > life {
			s.discard(path)
		}
	}
}

func (s *Store) discard(path string) {
	aside := filepath.Join(s.dir, discarded+rand.Text())
	if os.Rename(path, aside) == nil {
		s.removing.Go(func() { _ = sandbox.RemoveTree(aside) }) // the next runner tries again
	}
}

func recordedSize(dir string) int64 {
	text, _ := os.ReadFile(filepath.Join(dir, sizeFile))
	size, _ := strconv.ParseInt(string(text), 10, 64)
	return size
}

// recordSize measures an entry, and notes that it was used then. If that fails, the next runner measures it.
func recordSize(dir string, used time.Time) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error {
		if entry == nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			size += max(block, min(info.Size(), 1<<50))
		}
		return nil
	})
	_ = os.WriteFile(filepath.Join(dir, sizeFile), []byte(strconv.FormatInt(size, 10)), 0o600)
	_ = os.Chtimes(dir, time.Time{}, used)
	return size
}

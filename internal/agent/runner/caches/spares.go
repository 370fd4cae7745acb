package caches

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/runner/disk"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// Spares lists the entries, and what is left of discarded ones.
func (s *Store) Spares() (spares []disk.Spare) {
	entries, _ := os.ReadDir(s.dir) // what cannot be listed cannot be removed
	for _, entry := range entries {
		path := filepath.Join(s.dir, entry.Name())
		if strings.HasPrefix(entry.Name(), discarded) {
			spares = append(spares, disk.Spare{Kind: "leftovers", Remove: func() bool { return sandbox.RemoveTree(path) == nil }})
		} else if info, err := entry.Info(); err == nil && isEntry(entry) {
			spares = append(spares, disk.Spare{Kind: "caches", Used: info.ModTime(), Remove: func() bool { return s.removeIdle(path) }})
		}
	}
	return spares
}

func (s *Store) removeIdle(path string) bool {
	aside := filepath.Join(s.dir, discarded+rand.Text())
	s.mu.Lock()
	if s.held[path] != nil {
		s.mu.Unlock()
		return false
	}
	err := os.Rename(path, aside)
	if disk.IsFull(err) { // even a new name can need a block
		err = sandbox.RemoveTree(path)
	}
	s.mu.Unlock()
	return err == nil && sandbox.RemoveTree(aside) == nil
}

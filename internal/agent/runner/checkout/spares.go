package checkout

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/runner/disk"
)

// Spares lists the mirrors and the LFS objects. A job that has its checkout needs neither.
func (c *Cache) Spares() (spares []disk.Spare) {
	entries, _ := os.ReadDir(c.dir) // what cannot be listed cannot be removed
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), ".git") {
			spares = append(spares, disk.Spare{Kind: "mirrors", Used: info.ModTime(), Remove: c.mirrorNamed(entry.Name()).removeIdle})
		}
	}
	_ = filepath.WalkDir(filepath.Join(c.dir, lfsDir), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if info, err := entry.Info(); err == nil {
			spares = append(spares, disk.Spare{Kind: "LFS objects", Used: info.ModTime(), Remove: func() bool { return c.removeIdleLFS(name) }})
		}
		return nil
	})
	return spares
}

func (m *mirror) removeIdle() bool {
	// Tidying writes the mirror again, so it may be what takes the room.
	if stop := m.stopTidying.Load(); stop != nil {
		(*stop)()
	}
	if !m.users.TryAcquire(alone) {
		return false
	}
	defer m.users.Release(alone)
	m.forget()
	return os.RemoveAll(m.dir) == nil
}

func (c *Cache) removeIdleLFS(name string) bool {
	if !c.lfsUsers.TryLock() {
		return false
	}
	defer c.lfsUsers.Unlock()
	err := os.Remove(name)
	for dir := filepath.Dir(name); dir != c.dir && os.Remove(dir) == nil; {
		dir = filepath.Dir(dir)
	}
	return err == nil
}

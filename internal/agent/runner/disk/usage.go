package disk

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"
)

// block is the unit of a file's Blocks.
const block = 512

// Usage counts as du does: a sparse file by its blocks, and one with several names once. It follows no link.
func Usage(ctx context.Context, dirs ...string) (used Amount) {
	linked := map[uint64]bool{}
	for _, dir := range dirs {
		// Files come and go meanwhile, so only the end of ctx stops the walk.
		_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
			if err != nil {
				return ctx.Err()
			}
			if info, err := entry.Info(); err == nil {
				stat := info.Sys().(*syscall.Stat_t)
				if !linked[stat.Ino] {
					used = used.Plus(Amount{stat.Blocks * block, 1})
				}
				if stat.Nlink > 1 && !entry.IsDir() {
					linked[stat.Ino] = true
				}
			}
			return ctx.Err()
		})
	}
	return used
}

// Unlinked counts the files without a name that these processes have open, on the disks of dirs.
func Unlinked(processes []int, dirs ...string) (used Amount) {
	counted := map[[2]uint64]bool{}
	disks := map[uint64]bool{}
	var stat syscall.Stat_t
	for _, dir := range dirs {
		if syscall.Stat(dir, &stat) == nil {
			disks[device(&stat)] = true
		}
	}
	for _, pid := range processes {
		open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // the pattern is valid
		for _, path := range open {
			if syscall.Stat(path, &stat) != nil || stat.Nlink > 0 || !disks[device(&stat)] {
				continue
			}
			if file := [2]uint64{device(&stat), stat.Ino}; !counted[file] {
				counted[file], used = true, used.Plus(Amount{stat.Blocks * block, 1})
			}
		}
	}
	return used
}

func device(stat *syscall.Stat_t) uint64 { return uint64(stat.Dev) } //nolint:unconvert // its type differs by system

// Spare is something that is kept for later jobs, and can go to make room.
type Spare struct {
	// Kind is for the log.
	Kind string
	// Used is when a job last had it.
	Used time.Time
	// Remove returns once its room is free. It returns false if a job uses it, or it cannot be removed.
	Remove func() bool
}

package disk

import (
	"context"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"
)

// Usage counts as du does: a sparse file by its blocks, and one with several names once. It follows no link.
func Usage(ctx context.Context, dirs ...string) (used Amount) {
	const block = 512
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
					used = Amount{used.Bytes + stat.Blocks*block, used.Inodes + 1}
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

// Spare is something that is kept for later jobs, and can go to make room.
type Spare struct {
	// Kind is for the log.
	Kind string
	// Used is when a job last had it.
	Used time.Time
	// Remove returns once its room is free. It returns false if a job uses it, or it cannot be removed.
	Remove func() bool
}

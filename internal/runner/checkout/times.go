package checkout

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// sourceTime is older than any artifact, so make does not rebuild what an
// earlier job built from the same sources.
var sourceTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

func backdate(ctx context.Context, tree git) error {
	err := filepath.WalkDir(tree.dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path == filepath.Join(tree.dir, ".git"):
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			return nil // setting its time would follow it
		}
		if err := os.Chtimes(path, sourceTime, sourceTime); err != nil {
			return err
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	// Otherwise git's plumbing takes every file for changed.
	return tree.run(ctx, "update-index", "-q", "--refresh")
}

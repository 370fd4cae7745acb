package checkout

import (
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Source is a file that was checked out.
type Source struct {
	// Path starts at the workspace.
	Path string
	// ID is the same for the same mode and content.
	ID string
	// Link marks a symbolic link.
	Link bool
}

// Sources lists what was checked out, in the same order on every runner. It also notes for
// RefreshIndex which files are still as git wrote them, so call it last before their times are set.
func (t Tree) Sources() []Source {
	var sources []Source
	for _, c := range t.clones {
		c.eachFile(func(e *entry, stat *unix.Stat_t) { e.intact = e.sameFile(stat) && e.sameTimes(stat) })
		prefix := strings.TrimPrefix(c.dir, filepath.Clean(t.workspace)+"/") + "/"
		sources = slices.Grow(sources, len(c.index.entries))
		for _, e := range c.index.entries {
			if e.mode() == modeSubmodule {
				continue
			}
			id := strconv.FormatUint(uint64(e.mode()), 8) + " " + e.id() + " 0"
			if e.lfs {
				id += " lfs"
			}
			sources = append(sources, Source{Path: prefix + e.path, ID: id, Link: e.mode() == modeLink})
		}
	}
	return sources
}

// RefreshIndex is for after the files got new times, and nothing else, since Sources.
// Git's plumbing would take them all for changed.
func (t Tree) RefreshIndex(ctx context.Context) error {
	for _, c := range t.clones {
		var replaced atomic.Bool
		c.eachFile(func(e *entry, stat *unix.Stat_t) {
			if e.intact && e.sameFile(stat) {
				e.setTimes(stat)
			} else {
				replaced.Store(true)
			}
		})
		err := c.index.write(c.indexPath())
		if err == nil && replaced.Load() {
			// An artifact may have put the same content there. Git must not look for a repository among artifacts.
			own := git{dir: c.gitDir, env: []string{"GIT_DIR=" + c.gitDir, "GIT_WORK_TREE=" + c.dir}}
			err = own.run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachFile visits, several at once, the files that exist and that git compares with its index.
func (c *clone) eachFile(visit func(*entry, *unix.Stat_t)) {
	var workers sync.WaitGroup
	for part := range slices.Chunk(c.index.entries, max(500, len(c.index.entries)/runtime.GOMAXPROCS(0)+1)) {
		workers.Go(func() {
			var stat unix.Stat_t
			for i := range part {
				if e := &part[i]; e.mode() != modeSubmodule && !e.lfs && unix.Lstat(c.dir+"/"+e.path, &stat) == nil {
					visit(e, &stat)
				}
			}
		})
	}
	workers.Wait()
}

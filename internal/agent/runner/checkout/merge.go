package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

// ConflictError says that a head does not merge.
type ConflictError struct {
	protocol.Conflict
	// Unrelated says that the head and the base share no history.
	Unrelated bool
}

func (e *ConflictError) Error() string {
	name := fmt.Sprintf("%s#%d", e.Repository, e.PullRequest)
	if e.Unrelated {
		return name + " shares no history with its base"
	}
	return name + " conflicts in " + strings.Join(e.Files, ", ")
}

func (b *builder) mergeHeads(ctx context.Context, c *clone) error {
	if len(b.spec.Heads) == 0 {
		return nil
	}
	for _, head := range b.spec.Heads {
		// To look at a submodule git reads .gitmodules, and dies on a broken one, which the head may mend.
		if c.index.assumeSubmodulesUnchanged(true) {
			if err := c.index.write(c.indexPath()); err != nil {
				return err
			}
		}
		// Git reads every file again that is no older than its index, in case it changed within that second. None has.
		if err := os.Chtimes(c.indexPath(), time.Time{}, time.Now().Add(time.Hour)); err != nil {
			return err
		}
		if err := merge(ctx, c.git, b.spec.Repository, head); err != nil {
			return err
		}
		commit, err := os.ReadFile(filepath.Join(c.gitDir, "HEAD"))
		if err != nil {
			return err
		}
		b.logf("Merged #%d at %s, giving %s", head.PullRequest, head.SHA, strings.TrimSpace(string(commit)))
		if err := c.readIndex(); err != nil {
			return err
		}
	}
	c.index.assumeSubmodulesUnchanged(false)
	// A merge that had nothing to do has left the index in the future.
	return c.index.write(c.indexPath())
}

func merge(ctx context.Context, tree git, repository string, head protocol.Head) error {
	message := fmt.Sprintf("Merge %s#%d at %s", repository, head.PullRequest, head.SHA)
	failure := tree.run(ctx, "merge", "--quiet", "--no-ff", "--no-edit", "--message", message, head.SHA)
	if failure == nil {
		return nil
	}
	conflict := protocol.Conflict{Repository: repository, PullRequest: head.PullRequest}
	unmerged, err := tree.output(ctx, "ls-files", "--unmerged", "-z")
	if err != nil {
		return errors.Join(failure, err)
	}
	if conflict.Files = unmergedFiles(unmerged); len(conflict.Files) > 0 {
		return &ConflictError{Conflict: conflict}
	}
	if exit, ok := errors.AsType[*gitError](tree.run(ctx, "merge-base", "HEAD", head.SHA)); ok && exit.code == 1 {
		return &ConflictError{Conflict: conflict, Unrelated: true}
	}
	return blameTree(failure)
}

// unmergedFiles reads "mode id stage<TAB>path" entries, up to three for a path.
func unmergedFiles(listing string) []string {
	var files []string
	for entry := range strings.SplitSeq(listing, "\x00") {
		if _, file, ok := strings.Cut(entry, "\t"); ok {
			files = append(files, file)
		}
	}
	return slices.Compact(files)
}

// Package checkout builds a job's source trees with git: each repository at its
// pinned base, with the pinned heads merged onto it.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

// ConflictError says that a head does not merge. It is the pull request's fault,
// unlike every other error of this package.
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

// Prepare checks the repositories out side by side in workspace, and tells log
// what it does. It returns the name of the first one's directory, or "." if there is none.
func (c *Cache) Prepare(ctx context.Context, workspace string, specs []protocol.Checkout, log io.Writer) (string, error) {
	if len(specs) == 0 {
		return ".", nil
	}
	for _, spec := range specs {
		if err := validate(spec); err != nil {
			return "", fmt.Errorf("checking out %q: %w", spec.Repository, err)
		}
	}
	names, err := directories(specs)
	if err != nil {
		return "", err
	}
	for i, spec := range specs {
		if err := c.prepareOne(ctx, spec, filepath.Join(workspace, names[i]), log); err != nil {
			return "", fmt.Errorf("checking out %s: %w", spec.Repository, err)
		}
	}
	return names[0], nil
}

func (c *Cache) prepareOne(ctx context.Context, spec protocol.Checkout, dest string, log io.Writer) error {
	m := c.mirrorOf(spec)
	err := build(ctx, m, spec, dest, log)
	if _, conflict := errors.AsType[*ConflictError](err); err == nil || conflict || !m.discardIfDamaged(ctx) {
		return err
	}
	fmt.Fprintf(log, "The cached copy of %s was damaged; starting afresh\n", spec.Repository)
	if err := os.RemoveAll(dest); err != nil {
		return err
	}
	return build(ctx, m, spec, dest, log)
}

func build(ctx context.Context, m *mirror, spec protocol.Checkout, dest string, log io.Writer) error {
	if err := m.copyTo(ctx, spec, dest, log); err != nil {
		return err
	}
	tree := git{dir: dest}
	for _, args := range [][]string{
		{"config", "--", "remote.origin.url", spec.CloneURL},
		{"update-ref", "refs/remotes/origin/" + spec.BaseBranch, spec.BaseSHA},
		{"checkout", "--quiet", "--detach", spec.BaseSHA, "--"},
		// Git can report an unreadable file and still exit 0 from a checkout.
		{"diff-files", "--quiet", "--diff-filter=D"},
	} {
		if err := tree.run(ctx, args...); err != nil {
			return err
		}
	}
	fmt.Fprintf(log, "Checked out %s %s at %s\n", spec.Repository, spec.BaseBranch, spec.BaseSHA)
	for _, head := range spec.Heads {
		if err := merge(ctx, tree, spec.Repository, head); err != nil {
			return err
		}
		commit, err := tree.output(ctx, "rev-parse", "HEAD")
		if err != nil {
			return err
		}
		fmt.Fprintf(log, "Merged #%d at %s, giving %s\n", head.PullRequest, head.SHA, commit)
	}
	return nil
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
	return failure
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

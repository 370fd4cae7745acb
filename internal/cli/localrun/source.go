package localrun

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/weburl"
)

var commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// fetchSource gathers a checkout's commits and tags in a bare repository at dest, and points the checkout there. It
// borrows what the user's own checkout has, and fetches the rest as the user: the server hands out no token.
func (t *execution) fetchSource(ctx context.Context, checkout *protocol.Checkout, dest string) error {
	given, ok := weburl.Plain(checkout.CloneURL)
	if !ok {
		return fmt.Errorf("the server gives %.200q for %s, which is no web address", checkout.CloneURL, checkout.Repository)
	}
	commits := []string{checkout.BaseSHA}
	for _, head := range checkout.Heads {
		commits = append(commits, head.SHA)
	}
	if err := os.Mkdir(dest, 0o700); err != nil {
		return err
	}
	run := func(args ...string) error {
		_, err := git(ctx, dest, []string{"GIT_DIR=" + dest}, args...)
		return err
	}
	if err := run("init", "--quiet", "--bare", "--template="); err != nil {
		return err
	}
	address, isOwn := t.Tree.addressOf(ctx, checkout.Repository)
	// The demo's commits are on its own stand-in for GitHub, which is no remote of the user's.
	if !isOwn || weburl.IsLoopback(given.Hostname()) {
		address = checkout.CloneURL
	}
	if isOwn && t.Tree.hasWholeHistory(ctx) {
		objects := t.Tree.gitPath(ctx, "objects")
		if err := os.WriteFile(filepath.Join(dest, "objects", "info", "alternates"), []byte(objects+"\n"), 0o600); err != nil {
			return err
		}
	}
	refspecs := []string{"+refs/tags/*:refs/tags/*"}
	for _, commit := range commits {
		if !commitID.MatchString(commit) {
			return fmt.Errorf("the server gives %.60q as a commit of %s", commit, checkout.Repository)
		}
		refspecs = append(refspecs, commit+":refs/pinned/"+commit)
	}
	fetch := func(from string) error {
		return run(append([]string{"fetch", "--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules", "--", from}, refspecs...)...)
	}
	t.Note("Fetching the commits of " + checkout.Repository + ".")
	if err := fetch(address); err != nil {
		if !isOwn || fetch(t.Tree.Root) != nil {
			return fmt.Errorf("%s could not be fetched with your git credentials; run this in a checkout of it that can fetch, or that has %s: %w",
				checkout.Repository, strings.Join(commits, " and "), err)
		}
		t.Note("That failed, so the commits and tags are those of your checkout.")
	}
	checkout.Local = &ci.Local{Origin: checkout.CloneURL, Submodules: map[string]string{}, Repeats: true}
	job, omissions := t.repetition.assignment, t.repetition.recipe.Omissions
	// A pre-check's code is a stranger's, and gets nothing private. A full list may not name all that was left out.
	if isOwn && !job.Untrusted && len(omissions) < protocol.MaxOmissions/len(job.Checkouts) {
		t.Tree.lend(ctx, "", checkout.Local, omissions)
	}
	checkout.CloneURL, checkout.CloneToken = dest, ""
	return nil
}

// lend offers a job the LFS objects and the submodules that the checkout has, less what the server left out.
// prefix is the checkout's own path, if it is a submodule.
func (t Tree) lend(ctx context.Context, prefix string, local *ci.Local, omissions []ci.Omission) {
	if !slices.ContainsFunc(omissions, func(o ci.Omission) bool { return strings.HasPrefix(o.Reason, ci.LFSContent) }) {
		local.LFS = append(local.LFS, t.lfsObjects(ctx))
	}
	for _, name := range t.checkedOut(t.query(ctx, "ls-files", "--stage", "-z")) {
		inner, where := Tree{filepath.Join(t.Root, name)}, path.Join(prefix, name)
		if inner.hasWholeHistory(ctx) && !slices.ContainsFunc(omissions, func(o ci.Omission) bool { return o.Path == where }) {
			local.Submodules[where] = inner.Root
			inner.lend(ctx, where, local, omissions)
		}
	}
}

// addressOf returns the address by which the checkout fetches from a repository, if it has such a remote.
func (t Tree) addressOf(ctx context.Context, repository string) (string, bool) {
	if t.Root == "" {
		return "", false
	}
	for _, remote := range strings.Fields(t.query(ctx, "remote")) {
		written := strings.ToLower(strings.TrimSuffix(strings.TrimRight(t.query(ctx, "config", "--get", "remote."+remote+".url"), "/"), ".git"))
		if strings.HasSuffix(strings.ReplaceAll(written, ":", "/"), "/"+strings.ToLower(repository)) {
			return t.query(ctx, "remote", "get-url", "--", remote), true
		}
	}
	return "", false
}

package localrun

import (
	"context"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
)

// Git runs git in dir, without hooks, and returns its output.
func Git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	return git(ctx, dir, env, args...)
}

// Snapshot makes a bare repository at dest with a commit of the files as they now are, as a local run does.
func (t Tree) Snapshot(ctx context.Context, dest, repository string) (commit string, local *ci.Local, err error) {
	checkout := ci.Checkout{Repository: ci.Repository{Name: repository}, CloneURL: dest, BaseBranch: "snapshot"}
	_, err = t.snapshot(ctx, &checkout, config.Checkout{Submodules: true})
	return checkout.BaseSHA, checkout.Local, err
}

// Tip returns the commit of a branch, or else that of origin's, or else "". A shallow or partial clone has none that can be fetched.
func (t Tree) Tip(ctx context.Context, branch string) string {
	for _, ref := range []string{"refs/heads/" + branch, "refs/remotes/origin/" + branch} {
		if commit := t.query(ctx, "rev-parse", "--quiet", "--verify", ref+"^{commit}"); commit != "" && t.hasWholeHistory(ctx) {
			return commit
		}
	}
	return ""
}

// Head returns the commit that is checked out and its tree, which are empty before the first commit.
// The commit is empty in a shallow or partial clone too.
func (t Tree) Head(ctx context.Context) (commit, files string) {
	if t.hasWholeHistory(ctx) {
		commit = t.query(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	}
	return commit, t.query(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{tree}")
}

// BranchesAhead lists the local branches that have commits which one lacks, the latest first.
func (t Tree) BranchesAhead(ctx context.Context, commit string) []string {
	return strings.Fields(t.query(ctx, "for-each-ref", "--sort=-committerdate", "--no-merged="+commit, "--format=%(refname:strip=2)", "refs/heads"))
}

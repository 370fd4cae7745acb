package forge

import (
	"context"
	"errors"
	"regexp"
	"strings"
)

var abbreviatedSHA = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)

// Resolve returns the commit that a branch, a tag or a commit's id stands for, tried in that
// order, and the branch if it was one. "refs/heads/" or "refs/tags/" says which is meant.
// A commit that it finds by id may be of any fork.
func (r *Repo) Resolve(ctx context.Context, ref string) (sha, branch string, err error) {
	if tag, ok := strings.CutPrefix(ref, "refs/tags/"); ok {
		sha, err = r.commitOfTag(ctx, tag)
		return sha, "", err
	}
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		sha, err = r.BranchTip(ctx, branch)
		return sha, branch, err
	}
	id := strings.ToLower(ref)
	if !isFullSHA(id) {
		if sha, err = r.BranchTip(ctx, ref); !errors.Is(err, ErrNotFound) {
			return sha, ref, err
		}
		if sha, err = r.commitOfTag(ctx, ref); !errors.Is(err, ErrNotFound) || !abbreviatedSHA.MatchString(ref) {
			return sha, "", err
		}
	}
	compared, err := r.compare(ctx, id, id)
	return compared.MergeBase.SHA, "", err
}

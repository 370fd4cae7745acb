package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// BranchTip returns the commit that a branch points at.
func (r *Repo) BranchTip(ctx context.Context, branch string) (string, error) {
	var ref struct {
		Object wireSHA `json:"object"`
	}
	if _, err := r.do(ctx, polled("read a branch", "git/ref/heads/"+refPath(branch)), &ref); err != nil {
		return "", err
	}
	if ref.Object.SHA == "" {
		return "", fmt.Errorf("read a branch: the answer has no commit for %q", branch)
	}
	return ref.Object.SHA, nil
}

// HeadBranchTip returns the commit that a pull request's own branch points at, which may be in a fork.
// A push moves that first, and the pull request follows.
func (r *Repo) HeadBranchTip(ctx context.Context, pull Thread) (string, error) {
	if pull.HeadRepoID == 0 || pull.HeadRef == "" {
		return "", invalid("the pull request's branch is gone")
	}
	home := Repo{session: r.session, repository: Repository{ID: pull.HeadRepoID, FullName: pull.HeadRepoName}}
	return home.BranchTip(ctx, pull.HeadRef)
}

// IsAncestor reports whether the commit newer is older or descends from it. older is a full sha.
func (r *Repo) IsAncestor(ctx context.Context, older, newer string) (bool, error) {
	compared, err := r.compare(ctx, older, newer)
	if refusedWith(err, "no common ancestor") {
		return false, nil
	}
	return err == nil && compared.MergeBase.SHA == older, err
}

type wireSHA struct {
	SHA string `json:"sha"`
}

func isFullSHA(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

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

// CreateTag makes a lightweight tag. One that is already on that commit is no
// error. One that is elsewhere stays, and the error is a *RefusedError.
func (r *Repo) CreateTag(ctx context.Context, name, sha string) error {
	body := map[string]string{"ref": "refs/tags/" + name, "sha": sha}
	_, err := r.do(ctx, write("create a tag", http.MethodPost, body, "git/refs"), nil)
	if refused, ok := errors.AsType[*RefusedError](err); !ok || refused.Status != http.StatusUnprocessableEntity && refused.Status != http.StatusConflict {
		return err
	}
	switch commit, readErr := r.commitOfTag(ctx, name); {
	case errors.Is(readErr, ErrNotFound):
		return err
	case readErr != nil:
		return readErr
	case commit != sha:
		return invalid("the tag already exists, on %s", commit)
	}
	return nil
}

// maxTagDepth bounds a chain of annotated tags, each on the next.
const maxTagDepth = 10

// commitOfTag looks through annotated tags, whose ref names an object of their own.
func (r *Repo) commitOfTag(ctx context.Context, name string) (string, error) {
	var tag struct {
		Object struct {
			Type string `json:"type"`
			SHA  string `json:"sha"`
		} `json:"object"`
	}
	_, err := r.do(ctx, get("read a tag", "git/ref/tags/%s", refPath(name)), &tag)
	for depth := 0; err == nil && tag.Object.Type == "tag" && depth < maxTagDepth; depth++ {
		_, err = r.do(ctx, get("read an annotated tag", "git/tags/%s", tag.Object.SHA), &tag)
	}
	return tag.Object.SHA, err
}

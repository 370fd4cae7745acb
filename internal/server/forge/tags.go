package forge

import (
	"context"
	"errors"
	"net/http"
)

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

package forge

import (
	"context"
	"errors"
	"net/http"
)

// CreateTag makes a lightweight tag. One that is already on that commit is no
// error. One that is elsewhere stays, and the error is a *RefusedError.
func (r *Repo) CreateTag(ctx context.Context, name, sha string) error {
	body := struct {
		Ref string `json:"ref"`
		SHA string `json:"sha"`
	}{"refs/tags/" + name, sha}
	_, err := r.do(ctx, write("create a tag", http.MethodPost, body, "git/refs"), nil)
	if refused, ok := errors.AsType[*RefusedError](err); !ok || refused.Status != http.StatusUnprocessableEntity && refused.Status != http.StatusConflict {
		return err
	}
	var ref struct {
		Object wireSHA `json:"object"`
	}
	switch _, readErr := r.do(ctx, get("read a tag", "git/ref/tags/%s", refPath(name)), &ref); {
	case errors.Is(readErr, ErrNotFound):
		return err
	case readErr != nil:
		return readErr
	case ref.Object.SHA != sha:
		return invalid("the tag already exists, on %s", ref.Object.SHA)
	}
	return nil
}

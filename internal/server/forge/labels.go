package forge

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v60/github"
)

const maxLabelDescription = 100 // characters

// Labels lists the labels on a thread.
func (r *Repo) Labels(ctx context.Context, number int) ([]string, error) {
	all, _, err := listAll[wireName](ctx, r, get("list a thread's labels", "issues/%d/labels", number))
	return convert(all, wireName.name), err
}

// AddLabels adds labels to a thread and leaves the others alone. It returns the
// thread's labels afterwards, or nil when GitHub did not give them all.
func (r *Repo) AddLabels(ctx context.Context, number int, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	body := map[string][]string{"labels": names}
	return r.changeLabels(ctx, write("add labels", http.MethodPost, body, "issues/%d/labels", number))
}

// RemoveLabel removes one label, and returns what AddLabels does. An absent
// label is not an error.
func (r *Repo) RemoveLabel(ctx context.Context, number int, name string) ([]string, error) {
	if name == "" {
		// Without a name, the same route removes every label.
		return nil, invalid("the label's name is empty")
	}
	left, err := r.changeLabels(ctx, write("remove a label", http.MethodDelete, nil, "issues/%d/labels/%s", number, segment(name)))
	return left, IgnoreNotFound(err)
}

func (r *Repo) changeLabels(ctx context.Context, c call) ([]string, error) {
	got, err := r.do(ctx, c, nil)
	if err != nil {
		return nil, err
	}
	var after []wireName
	if whole := json.Unmarshal(got.body, &after) == nil && !got.hasNext; !whole {
		return nil, nil
	}
	return convert(after, wireName.name), nil
}

// RepositoryLabels lists the labels that the repository defines.
func (r *Repo) RepositoryLabels(ctx context.Context) ([]Label, error) {
	all, _, err := listAll[github.Label](ctx, r, get("list a repository's labels", "labels"))
	return convert(all, func(l github.Label) Label {
		return Label{Name: l.GetName(), Colour: l.GetColor(), Description: l.GetDescription()}
	}), err
}

// CreateLabel defines a label. One that exists already is left as it is.
func (r *Repo) CreateLabel(ctx context.Context, label Label) error {
	description := []rune(label.Description)
	if len(description) > maxLabelDescription {
		description = append(description[:maxLabelDescription-1], '…')
	}
	body := github.Label{
		Name:        &label.Name,
		Color:       optional(strings.TrimPrefix(label.Colour, "#")),
		Description: optional(string(description)),
	}
	_, err := r.do(ctx, write("create a label", http.MethodPost, body, "labels"), nil)
	if refused, ok := errors.AsType[*RefusedError](err); ok && slices.Contains(refused.codes, "already_exists") {
		return nil
	}
	return err
}

// optional leaves an empty text out of a request.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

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

// A thread has at most 100 labels, so the answer has them all.
const swapMutation = `mutation($thread: ID!, $remove: [ID!]!, $add: [ID!]!) {
  removeLabelsFromLabelable(input: {labelableId: $thread, labelIds: $remove}) { clientMutationId }
  addLabelsToLabelable(input: {labelableId: $thread, labelIds: $add}) { labelable { labels(first: 100) { nodes { id name } } } }
}`

// SwapLabels removes some labels and then adds others in one request, and leaves the rest alone. It takes NodeIDs,
// and returns the thread's labels afterwards. It is not atomic: after an error, either half may have happened.
func (r *Repo) SwapLabels(ctx context.Context, thread string, remove, add []string) ([]Label, error) {
	type node struct{ ID, Name string }
	var answer struct {
		Added *struct {
			Labelable struct{ Labels struct{ Nodes []node } }
		} `json:"addLabelsToLabelable"`
	}
	const operation = "swap labels"
	if err := r.graphQL(ctx, operation, swapMutation, map[string]any{"thread": thread, "remove": remove, "add": add}, &answer); err != nil {
		return nil, err
	}
	if answer.Added == nil {
		return nil, errors.New(operation + ": the answer has no result")
	}
	return convert(answer.Added.Labelable.Labels.Nodes, func(n node) Label { return Label{Name: n.Name, NodeID: n.ID} }), nil
}

// RepositoryLabels lists the labels that the repository defines.
func (r *Repo) RepositoryLabels(ctx context.Context) ([]Label, error) {
	all, _, err := listAll[github.Label](ctx, r, get("list a repository's labels", "labels"))
	return convert(all, func(l github.Label) Label {
		return Label{Name: l.GetName(), Colour: l.GetColor(), Description: l.GetDescription(), NodeID: l.GetNodeID()}
	}), err
}

// CreateLabel defines a label, and returns its NodeID. One that exists already is left as it is, and gives no id.
func (r *Repo) CreateLabel(ctx context.Context, label Label) (nodeID string, err error) {
	description := []rune(label.Description)
	if len(description) > maxLabelDescription {
		description = append(description[:maxLabelDescription-1], '…')
	}
	body := github.Label{
		Name:        &label.Name,
		Color:       optional(strings.TrimPrefix(label.Colour, "#")),
		Description: optional(string(description)),
	}
	var created github.Label
	_, err = r.do(ctx, write("create a label", http.MethodPost, body, "labels"), &created)
	if refused, ok := errors.AsType[*RefusedError](err); ok && slices.Contains(refused.codes, "already_exists") {
		return "", nil
	}
	return created.GetNodeID(), err
}

// optional leaves an empty text out of a request.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

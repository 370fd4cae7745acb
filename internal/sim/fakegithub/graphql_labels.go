package fakegithub

import (
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// swapLabels removes the labels $remove from the thread $thread, and then adds $add. As on GitHub,
// the two are not atomic: either may fail while the other takes effect.
func (c *call) swapLabels(request graphQLRequest) (any, error) {
	data, problems := object{}, []object{}
	change := func(field string, ids any, act func(*Thread, []string) error) {
		data[field] = nil
		t, problem := c.changeLabels(request.text("thread"), ids, act)
		if problem != nil {
			problem["path"] = []string{field}
			problems = append(problems, problem)
			return
		}
		nodes := lists.MapNonNil(t.labels, func(l *label) object { return object{"id": l.json().NodeID, "name": l.Name} })
		data[field] = object{"labelable": object{"labels": object{"nodes": nodes}}}
	}
	change("removeLabelsFromLabelable", request.Variables["remove"], func(t *Thread, names []string) error {
		for _, name := range names {
			_ = t.removeLabel(c.server.bot, name) // an absent one is no error here
		}
		return nil
	})
	change("addLabelsToLabelable", request.Variables["add"], func(t *Thread, names []string) error { return t.addLabels(c.server.bot, names) })
	if len(problems) > 0 {
		return object{"data": data, "errors": problems}, nil
	}
	return object{"data": data}, nil
}

// changeLabels is one field of the mutation. It returns the thread, or else the field's error.
func (c *call) changeLabels(threadID string, labelIDs any, act func(*Thread, []string) error) (*Thread, object) {
	t := c.server.threadByNode(threadID)
	if t == nil || t.repo.private && !c.token.covers(t.repo) {
		return nil, unresolved(threadID)
	}
	c.repo, c.thread = t.repo, t
	if err := c.authorize(issuesOrPulls); err != nil {
		return nil, object{"type": "FORBIDDEN", "message": err.Error()}
	}
	var names []string
	ids, _ := labelIDs.([]any)
	for _, id := range ids {
		l := first(t.repo.labels, func(l *label) bool { return nodeID("LA", l.id) == id })
		if l == nil {
			return nil, unresolved(id)
		}
		names = append(names, l.Name)
	}
	if !c.spendContent(false) {
		c.server.limited++
		return nil, object{"type": "UNPROCESSABLE", "message": "was submitted too quickly"}
	}
	if err := act(t, names); err != nil {
		return nil, object{"type": "UNPROCESSABLE", "message": err.Error()}
	}
	return t, nil
}

func (s *Server) threadByNode(id string) *Thread {
	kind, _, _ := strings.Cut(id, "_")
	number := numberOfNode(kind, id)
	for _, repo := range s.repos {
		for _, t := range repo.threads {
			if kind == "I" && t.id == number || kind == "PR" && t.pull != nil && t.pull.id == number {
				return t
			}
		}
	}
	return nil
}

// RenameLabel renames a label in the repository and on its threads. It keeps its id.
func (r *Repo) RenameLabel(from, to string) {
	defer r.server.lock()()
	findLabel(r.labels, from).Name = to
}

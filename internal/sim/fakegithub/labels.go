package fakegithub

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	maxLabelName        = 50
	maxLabelDescription = 100
	maxLabelsOnThread   = 100
	defaultLabelColor   = "ededed"
)

var colorPattern = regexp.MustCompile(`^[0-9a-fA-F]{6}$`)

// Label is a label as a repository defines it.
type Label struct {
	Name        string `json:"name"`
	Color       string `json:"color"`
	Description string `json:"description"`
}

type label struct {
	Label
	repo *Repo
	id   int64
}

// Labels returns the repository's labels, in order of creation.
func (r *Repo) Labels() []Label {
	defer r.server.lock()()
	return lists.MapNonNil(r.labels, func(l *label) Label { return l.Label })
}

// AddLabels puts labels on the thread, creating those that the repository lacks.
func (t *Thread) AddLabels(by string, names ...string) error {
	defer t.server.lock()()
	return t.addLabels(t.server.account(by), names)
}

// RemoveLabel takes a label off the thread. It fails if the label is not there.
func (t *Thread) RemoveLabel(by, name string) error {
	defer t.server.lock()()
	if err := t.removeLabel(t.server.account(by), name); err != nil {
		return fmt.Errorf("remove %q: %w", name, err)
	}
	return nil
}

func findLabel(labels []*label, name string) *label {
	return first(labels, func(l *label) bool { return strings.EqualFold(l.Name, name) })
}

func checkLabelName(name string) error {
	if strings.TrimSpace(name) == "" {
		return invalid("Label", "name", "missing_field", "")
	}
	if utf8.RuneCountInString(name) > maxLabelName {
		return invalid("Label", "name", "invalid", "name is too long (maximum is 50 characters)")
	}
	return nil
}

func (r *Repo) defineLabel(definition Label) *label {
	definition.Color = cmp.Or(definition.Color, defaultLabelColor)
	l := &label{definition, r, r.server.nextID()}
	r.labels = append(r.labels, l)
	return l
}

// addLabels adds all of the labels or none.
func (t *Thread) addLabels(by *account, names []string) error {
	var missing []string
	for _, name := range names {
		if err := checkLabelName(name); err != nil {
			return err
		}
		repeated := slices.ContainsFunc(missing, func(other string) bool { return strings.EqualFold(other, name) })
		if !repeated && findLabel(t.labels, name) == nil {
			missing = append(missing, name)
		}
		if len(t.labels)+len(missing) > maxLabelsOnThread {
			return invalid("Issue", "labels", "invalid", "Issues cannot have more than 100 labels")
		}
	}
	for _, name := range missing {
		l := findLabel(t.repo.labels, name)
		if l == nil {
			l = t.repo.defineLabel(Label{Name: name})
		}
		t.labels = append(t.labels, l)
		t.touch(by, Labeled, l.Name)
		t.noteEvent(by, "labeled", l)
		t.emit(by, threadEvent{envelope: envelope{Action: "labeled"}, Label: new(l.json().inWebhook())})
	}
	return nil
}

func (t *Thread) removeLabel(by *account, name string) error {
	l := findLabel(t.labels, name)
	if l == nil {
		return refuse(http.StatusNotFound, "Label does not exist")
	}
	t.labels = without(t.labels, l)
	t.touch(by, Unlabeled, l.Name)
	t.noteEvent(by, "unlabeled", l)
	t.emit(by, threadEvent{envelope: envelope{Action: "unlabeled"}, Label: new(l.json().inWebhook())})
	return nil
}

func (c *call) listRepoLabels() (any, error)  { return page(c, c.repo.labels, (*label).json), nil }
func (c *call) listIssueLabels() (any, error) { return page(c, c.thread.labels, (*label).json), nil }

func (c *call) createLabel(definition Label) (any, error) {
	switch err := checkLabelName(definition.Name); {
	case err != nil:
		return nil, err
	case definition.Color != "" && !colorPattern.MatchString(definition.Color):
		return nil, invalid("Label", "color", "invalid", "")
	case utf8.RuneCountInString(definition.Description) > maxLabelDescription:
		return nil, invalid("Label", "description", "custom", "description is too long (maximum is 100 characters)")
	case findLabel(c.repo.labels, definition.Name) != nil:
		return nil, invalid("Label", "name", "already_exists", "")
	}
	c.status = http.StatusCreated
	return c.repo.defineLabel(definition).json(), nil
}

func (c *call) addLabels() (any, error) {
	var request struct {
		Labels []string `json:"labels"`
	}
	var into any = &request
	if bytes.HasPrefix(bytes.TrimSpace(c.body), []byte("[")) {
		into = &request.Labels
	}
	if err := c.decode(into); err != nil {
		return nil, err
	}
	if len(request.Labels) == 0 {
		return nil, invalid("Issue", "labels", "missing_field", "")
	}
	if err := c.thread.addLabels(c.server.bot, request.Labels); err != nil {
		return nil, err
	}
	return lists.MapNonNil(c.thread.labels, (*label).json), nil
}

func (c *call) removeLabel() (any, error) {
	if err := c.thread.removeLabel(c.server.bot, c.params["name"]); err != nil {
		return nil, err
	}
	return lists.MapNonNil(c.thread.labels, (*label).json), nil
}

// DeleteLabel takes a label out of the repository and off its threads. Their events do not name it.
func (r *Repo) DeleteLabel(name string) {
	defer r.server.lock()()
	named := func(l *label) bool { return fold(l.Name) == fold(name) }
	r.labels = slices.DeleteFunc(r.labels, named)
	for _, t := range r.sortedThreads() {
		if slices.ContainsFunc(t.labels, named) {
			t.labels = slices.DeleteFunc(t.labels, named)
			t.emit(r.server.admin(), threadEvent{envelope: envelope{Action: "unlabeled"}})
		}
	}
}

package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

type commentAction struct {
	By   text `yaml:"by"`
	Body text `yaml:"body"`
}

func (a *commentAction) check(c *checker) {
	c.needThread()
	c.by(&a.By, "")
	c.need("body", a.Body.Set)
}

func (a *commentAction) do(p *player) (err error) {
	p.trace().written, err = p.thread.Comment(a.By.V, p.expand(a.Body.V))
	return err
}

func (a *commentAction) String() string { return a.By.V + " comments " + yamlfile.Quote(a.Body.V) }

type editAction struct {
	Step number `yaml:"step"`
	By   text   `yaml:"by"`
	Body text   `yaml:"body"`
}

func (a *editAction) check(c *checker) {
	if comment, ok := earlierOf[*commentAction](c, a.Step, "comment"); ok {
		c.by(&a.By, comment.By.V)
	}
	c.need("body", a.Body.Set)
}

func (a *editAction) do(p *player) error {
	return p.thread.EditComment(a.By.V, p.traces[a.Step.V].written, p.expand(a.Body.V))
}

func (a *editAction) String() string {
	return fmt.Sprintf("%s edits the comment of step %d to %s", a.By.V, a.Step.V, yamlfile.Quote(a.Body.V))
}

type deleteAction struct {
	Step number `yaml:"step"`
	By   text   `yaml:"by"`
}

func (a *deleteAction) check(c *checker) {
	if comment, ok := earlierOf[*commentAction](c, a.Step, "comment"); ok {
		c.by(&a.By, comment.By.V)
	}
}

func (a *deleteAction) do(p *player) error {
	return p.thread.DeleteComment(a.By.V, p.traces[a.Step.V].written)
}

func (a *deleteAction) String() string {
	return fmt.Sprintf("%s deletes the comment of step %d", a.By.V, a.Step.V)
}

var reviewStates = map[string]fakegithub.ReviewState{
	"approve": fakegithub.Approve, "request_changes": fakegithub.RequestChanges, "comment": fakegithub.CommentOnly,
}

type reviewAction struct {
	By    text   `yaml:"by"`
	State text   `yaml:"state"`
	Body  string `yaml:"body"`
	Step  number `yaml:"step"`
}

func (a *reviewAction) check(c *checker) {
	c.needPull()
	c.by(&a.By, "")
	c.need("state", a.State.V != "")
	c.choice(&a.State, "review state", slices.Sorted(maps.Keys(reviewStates))...)
	c.earlier(a.Step)
}

func (a *reviewAction) do(p *player) (err error) {
	head := p.thread.View().Head
	if a.Step.Set {
		if head = p.traces[a.Step.V].head; head == "" {
			return fmt.Errorf("the pull request was not open at step %d", a.Step.V)
		}
	}
	p.trace().written, err = p.thread.ReviewCommit(a.By.V, reviewStates[a.State.V], p.expand(a.Body), head)
	return err
}

func (a *reviewAction) String() string {
	if a.Step.Set {
		return fmt.Sprintf("%s reviews the head of step %d: %s", a.By.V, a.Step.V, a.State.V)
	}
	return a.By.V + " reviews: " + a.State.V
}

type dismissAction struct {
	Step number `yaml:"step"`
	By   text   `yaml:"by"`
}

func (a *dismissAction) check(c *checker) {
	if review, ok := earlierOf[*reviewAction](c, a.Step, "review"); ok {
		c.by(&a.By, review.By.V)
	}
}

func (a *dismissAction) do(p *player) error {
	return p.thread.DismissReview(a.By.V, p.traces[a.Step.V].written)
}

func (a *dismissAction) String() string {
	return fmt.Sprintf("%s dismisses the review of step %d", a.By.V, a.Step.V)
}

// expand puts the head's sha in a body that asks for it.
func (p *player) expand(body string) string {
	return strings.ReplaceAll(body, "{head}", p.thread.View().Head)
}

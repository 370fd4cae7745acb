package fakegithub

import (
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const maxCommentLength = 65_536

type comment struct {
	thread    *Thread
	id        int64
	author    *account
	body      string
	created   time.Time
	updated   time.Time
	edits     []version
	reactions reactions
}

// Comment posts a comment, and returns its id.
func (t *Thread) Comment(by, body string) (int64, error) {
	defer t.server.lock()()
	c, err := t.addComment(t.server.account(by), body)
	if err != nil {
		return 0, err
	}
	return c.id, nil
}

// EditComment replaces the body of anybody's comment.
func (t *Thread) EditComment(by string, id int64, body string) error {
	defer t.server.lock()()
	c, err := t.comment(id)
	if err != nil {
		return err
	}
	return c.edit(t.server.account(by), body)
}

// DeleteComment deletes anybody's comment.
func (t *Thread) DeleteComment(by string, id int64) error {
	defer t.server.lock()()
	c, err := t.comment(id)
	if err != nil {
		return err
	}
	t.comments = without(t.comments, c)
	delete(t.repo.comments, id)
	actor := t.server.account(by)
	t.touchPart(actor, CommentDeleted, id, "")
	c.emit(actor, envelope{Action: "deleted"})
	return nil
}

func (t *Thread) comment(id int64) (*comment, error) {
	if c := t.repo.comments[id]; c != nil && c.thread == t {
		return c, nil
	}
	return nil, fmt.Errorf("%s#%d has no comment %d", t.repo.fullName(), t.number, id)
}

func checkCommentBody(body string) error {
	if strings.TrimSpace(body) == "" {
		return invalid("IssueComment", "body", "unprocessable", "Body cannot be blank")
	}
	if utf8.RuneCountInString(body) > maxCommentLength {
		return invalid("IssueComment", "body", "unprocessable", "Body is too long (maximum is 65536 characters)")
	}
	return nil
}

func (t *Thread) addComment(by *account, body string) (*comment, error) {
	if err := checkCommentBody(body); err != nil {
		return nil, err
	}
	now := t.server.now()
	c := &comment{thread: t, id: t.server.nextID(), author: by, body: body, created: now, updated: now}
	t.comments = append(t.comments, c)
	t.repo.comments[c.id] = c
	t.touchPart(by, Commented, c.id, body)
	c.emit(by, envelope{Action: "created"})
	return c, nil
}

func (c *comment) edit(by *account, body string) error {
	if err := checkCommentBody(body); err != nil || body == c.body {
		return err
	}
	changes := &changesJSON{Body: &fromJSON{c.body}}
	c.body, c.updated = body, c.thread.server.now()
	c.edits = append(c.edits, version{by, c.updated})
	c.thread.touchPart(by, CommentEdited, c.id, body)
	c.emit(by, envelope{Action: "edited", Changes: changes})
	return nil
}

func (c *call) getComment() (any, error) { return c.comment.json(), nil }

func (c *call) listComments() (any, error) {
	since, err := c.since()
	if err != nil {
		return nil, err
	}
	return page(c, lists.Filter(c.thread.comments, func(item *comment) bool { return !item.updated.Before(since) }), (*comment).json), nil
}

func (c *call) createComment(request struct{ Body string }) (any, error) {
	created, err := c.thread.addComment(c.server.bot, request.Body)
	if err != nil {
		return nil, err
	}
	c.status = http.StatusCreated
	return created.json(), nil
}

func (c *call) editComment(request struct{ Body string }) (any, error) {
	if err := c.comment.edit(c.server.bot, request.Body); err != nil {
		return nil, err
	}
	return c.comment.json(), nil
}

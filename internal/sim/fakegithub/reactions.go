package fakegithub

import (
	"net/http"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

var reactionContents = []string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}

type reaction struct {
	id      int64
	by      *account
	content string
	created time.Time
}

// reactions send no webhook and move no timestamp.
type reactions []*reaction

func (all reactions) view() []Reaction {
	return lists.Map(all, func(r *reaction) Reaction { return Reaction{r.by.login, r.content} })
}

// React adds a reaction to a comment, or to the thread itself if commentID is 0.
func (t *Thread) React(by string, commentID int64, content string) (err error) {
	defer t.server.lock()()
	var on *comment
	if commentID != 0 {
		if on, err = t.comment(commentID); err != nil {
			return err
		}
	}
	_, _, err = t.react(t.server.account(by), on, content)
	return err
}

// reactionsOn returns the reactions to a comment and its id, or for nil the thread's own and 0.
func (t *Thread) reactionsOn(c *comment) (*reactions, int64) {
	if c != nil {
		return &c.reactions, c.id
	}
	return &t.reactions, 0
}

func (t *Thread) react(by *account, on *comment, content string) (r *reaction, isNew bool, err error) {
	if !slices.Contains(reactionContents, content) {
		return nil, false, invalid("Reaction", "content", "invalid", "")
	}
	all, id := t.reactionsOn(on)
	if r = first(*all, func(r *reaction) bool { return r.by == by && r.content == content }); r != nil {
		return r, false, nil
	}
	r = &reaction{t.server.nextID(), by, content, t.server.now()}
	*all = append(*all, r)
	t.repo.record(by, Activity{Kind: Reacted, Number: t.number, ID: id, Text: content})
	return r, true, nil
}

func (c *call) listReactions() (any, error) {
	all, _ := c.thread.reactionsOn(c.comment)
	content := c.query.Get("content")
	return page(c, lists.Filter(*all, func(r *reaction) bool { return content == "" || r.content == content }), (*reaction).json), nil
}

func (c *call) createReaction(request struct{ Content string }) (any, error) {
	r, isNew, err := c.thread.react(c.server.bot, c.comment, request.Content)
	if err != nil {
		return nil, err
	}
	if isNew {
		c.status = http.StatusCreated
	}
	return r.json(), nil
}

func (c *call) deleteReaction() (any, error) {
	all, id := c.thread.reactionsOn(c.comment)
	r := first(*all, func(r *reaction) bool { return r.id == c.id("reaction_id") })
	if r == nil {
		return nil, errNotFound
	}
	if r.by != c.server.bot {
		return nil, errNotAccessible
	}
	*all = without(*all, r)
	c.repo.record(r.by, Activity{Kind: ReactionRemoved, Number: c.thread.number, ID: id, Text: r.content})
	c.status = http.StatusNoContent
	return nil, nil
}

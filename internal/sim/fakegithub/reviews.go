package fakegithub

import (
	"fmt"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
)

// ReviewState is a review's verdict, as the REST API spells it.
type ReviewState string

// The verdicts that a review can be submitted with.
const (
	Approve        ReviewState = "APPROVED"
	RequestChanges ReviewState = "CHANGES_REQUESTED"
	CommentOnly    ReviewState = "COMMENTED"

	dismissed ReviewState = "DISMISSED"
)

type review struct {
	thread    *Thread
	id        int64
	author    *account
	state     ReviewState
	body      string
	commit    gitmem.ID
	submitted time.Time
}

// Review submits a review of the present head, and returns its id.
func (t *Thread) Review(by string, state ReviewState, body string) (int64, error) {
	return t.ReviewCommit(by, state, body, t.View().Head)
}

// ReviewCommit submits a review of any commit. One that was begun before a push names the earlier head.
func (t *Thread) ReviewCommit(by string, state ReviewState, body, commit string) (id int64, err error) {
	err = t.onPull(func(p *pull) error {
		if state != Approve && state != RequestChanges && state != CommentOnly {
			return fmt.Errorf("a review cannot be submitted as %q", state)
		}
		id = t.server.nextID()
		r := &review{t, id, t.server.account(by), state, body, gitmem.ID(commit), t.server.now()}
		p.reviews = append(p.reviews, r)
		t.touchPart(r.author, Reviewed, id, string(state))
		r.emit(r.author, "submitted")
		return nil
	})
	return id, err
}

// DismissReview dismisses an approval or a request for changes.
func (t *Thread) DismissReview(by string, id int64) error {
	return t.onPull(func(p *pull) error {
		r := first(p.reviews, func(r *review) bool { return r.id == id })
		if r == nil || r.state != Approve && r.state != RequestChanges {
			return fmt.Errorf("%s#%d has no review %d that can be dismissed", t.repo.fullName(), t.number, id)
		}
		r.state = dismissed
		actor := t.server.account(by)
		t.touchPart(actor, Reviewed, id, string(dismissed))
		r.emit(actor, "dismissed")
		return nil
	})
}

func (c *call) listReviews() (any, error) {
	return page(c, c.thread.pull.reviews, (*review).json), nil
}

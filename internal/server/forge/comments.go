package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/go-github/v60/github"
)

// MaxCommentLength is the number of characters that GitHub is sure to accept.
const MaxCommentLength = 65536

// Comments lists, oldest first, the comments written or edited since the given
// time (all of them if it is zero), with GitHub's clock at the first page.
func (r *Repo) Comments(ctx context.Context, number int, since time.Time) ([]Comment, time.Time, error) {
	c := get("list comments", "issues/%d/comments", number)
	if !since.IsZero() {
		// GitHub documents "after", in whole seconds; a tie must not be lost.
		c.path += "?since=" + since.Add(-time.Second).UTC().Format(time.RFC3339)
	}
	all, date, err := listAll[wireComment](ctx, r, c)
	var comments []Comment
	for _, comment := range all {
		if !comment.UpdatedAt.Before(since.Truncate(time.Second)) {
			comments = append(comments, comment.comment())
		}
	}
	return comments, date, err
}

// Comment reads one comment. A deleted one is ErrNotFound.
func (r *Repo) Comment(ctx context.Context, id int64) (Comment, error) {
	var comment wireComment
	_, err := r.do(ctx, get("read a comment", "issues/comments/%d", id), &comment)
	return comment.comment(), err
}

// CreateComment posts a comment and returns its ID.
func (r *Repo) CreateComment(ctx context.Context, number int, body string) (int64, error) {
	return r.create(ctx, write("create a comment", http.MethodPost, github.IssueComment{Body: &body}, "issues/%d/comments", number))
}

// EditComment replaces a comment's text. A deleted comment is ErrNotFound.
func (r *Repo) EditComment(ctx context.Context, id int64, body string) error {
	_, err := r.do(ctx, write("edit a comment", http.MethodPatch, github.IssueComment{Body: &body}, "issues/comments/%d", id), nil)
	return err
}

// React adds a reaction ("+1", "-1", "eyes", "confused", ...) to a comment and
// returns its ID. Repeating it returns the same ID.
func (r *Repo) React(ctx context.Context, commentID int64, content string) (int64, error) {
	return r.react(ctx, fmt.Sprint("issues/comments/", commentID), content)
}

// Unreact removes a reaction from a comment. An absent one is not an error.
func (r *Repo) Unreact(ctx context.Context, commentID, reactionID int64) error {
	return r.unreact(ctx, fmt.Sprint("issues/comments/", commentID), reactionID)
}

// ReactToThread is React for a thread's description.
func (r *Repo) ReactToThread(ctx context.Context, number int, content string) (int64, error) {
	return r.react(ctx, fmt.Sprint("issues/", number), content)
}

// UnreactToThread is Unreact for a thread's description.
func (r *Repo) UnreactToThread(ctx context.Context, number int, reactionID int64) error {
	return r.unreact(ctx, fmt.Sprint("issues/", number), reactionID)
}

// Reaction is one account's reaction to a comment.
type Reaction struct {
	By      User
	Content string
}

// Reactions lists those to a comment of a thread or, with an ID of 0, to its description.
func (r *Repo) Reactions(ctx context.Context, number int, commentID int64) ([]Reaction, error) {
	type reaction struct {
		User    wireUser `json:"user"`
		Content string   `json:"content"`
	}
	c := get("list reactions", "issues/comments/%d/reactions", commentID)
	if commentID == 0 {
		c = get("list reactions", "issues/%d/reactions", number)
	}
	all, _, err := listAll[reaction](ctx, r, c)
	return convert(all, func(r reaction) Reaction { return Reaction{r.User.user(), r.Content} }), err
}

func (r *Repo) react(ctx context.Context, subject, content string) (int64, error) {
	return r.create(ctx, write("add a reaction", http.MethodPost, github.Reaction{Content: &content}, "%s/reactions", subject))
}

func (r *Repo) unreact(ctx context.Context, subject string, reactionID int64) error {
	_, err := r.do(ctx, write("remove a reaction", http.MethodDelete, nil, "%s/reactions/%d", subject, reactionID), nil)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func (r *Repo) create(ctx context.Context, c call) (int64, error) {
	var created wireID
	if _, err := r.do(ctx, c, &created); err != nil {
		return 0, err
	}
	if created.ID == 0 {
		return 0, fmt.Errorf("%s: the answer has no id", c.operation)
	}
	return created.ID, nil
}

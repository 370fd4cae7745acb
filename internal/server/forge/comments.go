package forge

import (
	"context"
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

// Reaction is one account's reaction to a comment.
type Reaction struct {
	By      User
	Content string
}

// reactionsPath is that of a comment's reactions or, with an ID of 0, of those to the thread's description.
func reactionsPath(number int, commentID int64) string {
	if commentID == 0 {
		return fmt.Sprintf("issues/%d/reactions", number)
	}
	return fmt.Sprintf("issues/comments/%d/reactions", commentID)
}

// Reactions lists those to a comment of a thread or, with an ID of 0, to its description.
func (r *Repo) Reactions(ctx context.Context, number int, commentID int64) ([]Reaction, error) {
	type reaction struct {
		User    wireUser `json:"user"`
		Content string   `json:"content"`
	}
	all, _, err := listAll[reaction](ctx, r, get("list reactions", "%s", reactionsPath(number, commentID)))
	return convert(all, func(r reaction) Reaction { return Reaction{r.User.user(), r.Content} }), err
}

// React adds to the Reactions ("+1", "-1", "eyes", "confused", ...) and returns
// the new one's ID. Repeating it returns the same ID.
func (r *Repo) React(ctx context.Context, number int, commentID int64, content string) (int64, error) {
	return r.create(ctx, write("add a reaction", http.MethodPost, github.Reaction{Content: &content}, "%s", reactionsPath(number, commentID)))
}

// Unreact removes one of the Reactions. An absent one is not an error.
func (r *Repo) Unreact(ctx context.Context, number int, commentID, reactionID int64) error {
	_, err := r.do(ctx, write("remove a reaction", http.MethodDelete, nil, "%s/%d", reactionsPath(number, commentID), reactionID), nil)
	return IgnoreNotFound(err)
}

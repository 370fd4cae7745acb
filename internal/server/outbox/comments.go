package outbox

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/upkeep"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/digest"
	"github.com/pleasetest/pleasetest/labels"
)

// The kinds of comment. StatusKind is the one that the bot keeps editing.
var (
	CommentKind = Kind[Comment]{Rules: Rules{Name: "comment", WaitsFor: ThreadPermission, AfterRestore: Resend}, Send: sendComment}
	StatusKind  = Kind[Status]{Rules: Rules{Name: "status", Latest: true, WaitsFor: ThreadPermission, ShowsState: true, AfterRestore: Drop}, Send: sendStatus}
)

// ClockMargin widens a search by more than GitHub's clock can differ from ours.
const ClockMargin = 10 * time.Minute

// Comment is a new comment.
type Comment struct {
	Body string `json:"body"`
	// RepositoryID and Number are set for a comment on another thread.
	RepositoryID int64 `json:"repository_id,omitempty"`
	Number       int   `json:"number,omitempty"`
}

// Status is the text of the status comment.
type Status struct {
	Body string `json:"body"`
	// A change in Rewrites has the text written even if it is the one that was written last.
	Rewrites int `json:"rewrites,omitempty"`
}

// NewComment adds a hidden key to a text, by which it is found after a try that got no answer.
func NewComment(kind, body string) Comment {
	return Comment{Body: wording.WithKey(body, kind, rand.Text())}
}

func sendComment(ctx context.Context, s *Sender, w Comment) error {
	client, number := s.Client, s.Thread.Number
	if w.Number != 0 {
		err := s.outbox.Store.Read(ctx, func(tx *store.Tx) error {
			repo, err := tx.Repository(w.RepositoryID)
			client, number = s.outbox.clientOf(repo), w.Number
			return err
		})
		if err != nil {
			return err
		}
	}
	if id, err := s.findPosted(ctx, client, number, w.Body); err != nil || id != 0 {
		return err
	}
	return s.Create(ctx, func(ctx context.Context) error {
		_, err := client.CreateComment(ctx, number, w.Body)
		return err
	})
}

// findPosted returns the id of a comment that an earlier try posted, or 0.
func (s *Sender) findPosted(ctx context.Context, client *forge.Repo, number int, body string) (int64, error) {
	if id, err := s.findLost(ctx, body); id != 0 || err != nil || !s.Tried() {
		return id, err
	}
	posted, err := s.findOwn(ctx, client, number, wording.KeyOf(body), s.write.CreatedAt)
	return posted.ID, err
}

// findOwn returns the comment with a key that was posted since a time, or the zero value.
// Only the App's own comments count, since anyone can copy a key.
func (s *Sender) findOwn(ctx context.Context, client *forge.Repo, number int, key string, since time.Time) (forge.Comment, error) {
	comments, _, err := client.Comments(ctx, number, since.Add(-ClockMargin))
	if err != nil {
		return forge.Comment{}, err
	}
	for _, c := range comments {
		if wording.KeyOf(c.Body) != key {
			continue
		}
		if own, err := s.outbox.GitHub.IsSelf(ctx, c.Author); own || err != nil {
			return c, err
		}
	}
	return forge.Comment{}, nil
}

// findLost returns the id of a comment that was posted between a backup and its restore, or 0.
// It looks for the kinds that no command asks for, which a restored thread would post again.
func (s *Sender) findLost(ctx context.Context, body string) (int64, error) {
	kind := wording.KindOf(body)
	if !slices.Contains([]string{wording.KindStatus, string(labels.Welcome), string(labels.RunResult)}, kind) {
		return 0, nil
	}
	restoredAt, err := store.Get(ctx, s.outbox.Store, (*store.Tx).RestoredAt)
	if err != nil || s.write.CreatedAt.Sub(restoredAt) > upkeep.LostWithin {
		return 0, err
	}
	comments, _, err := s.Client.Comments(ctx, s.Thread.Number, time.Time{})
	for _, c := range comments {
		// A thread has many results, which only their text tells apart.
		repeated := !c.CreatedAt.After(restoredAt) && strings.Replace(c.Body, wording.KeyOf(c.Body), wording.KeyOf(body), 1) == body
		if wording.KindOf(c.Body) != kind || kind == string(labels.RunResult) && !repeated {
			continue
		}
		if own, err := s.outbox.GitHub.IsSelf(ctx, c.Author); own || err != nil {
			return c.ID, err
		}
	}
	return 0, err
}

// sendStatus skips a text that is there already, as when a change was undone while its write waited.
func sendStatus(ctx context.Context, s *Sender, w Status) error {
	sent := digest.Of(w.Body, strconv.Itoa(w.Rewrites))
	if sent == s.shown.Status && !s.Tried() {
		return nil
	}
	err := s.putStatus(ctx, w)
	if _, paced := errors.AsType[pacedError](err); err == nil {
		s.shown.Status = sent
	} else if !paced {
		s.shown.Status = ""
	}
	return err
}

func (s *Sender) putStatus(ctx context.Context, w Status) error {
	edit := func(ctx context.Context) error { return s.Client.EditComment(ctx, s.shown.StatusID, w.Body) }
	if s.shown.StatusID != 0 {
		if err := s.Call(ctx, edit); !errors.Is(err, forge.ErrNotFound) {
			return err
		}
		s.shown.StatusID = 0
	}
	id, err := s.findPosted(ctx, s.Client, s.Thread.Number, w.Body)
	if err != nil {
		return err
	}
	if id != 0 {
		s.shown.StatusID = id
		return s.Call(ctx, edit)
	}
	return s.Create(ctx, func(ctx context.Context) (err error) {
		s.shown.StatusID, err = s.Client.CreateComment(ctx, s.Thread.Number, w.Body)
		return err
	})
}

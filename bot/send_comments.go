package bot

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

const (
	// clockMargin widens a search by more than GitHub's clock can differ from ours.
	clockMargin   = 10 * time.Minute
	keptReactions = 30
)

func (s *sender) sendComment(ctx context.Context, w commentWrite) error {
	client, number := s.client, s.id.Number
	if w.Number != 0 {
		err := s.store.Read(ctx, func(tx *store.Tx) error {
			repo, err := tx.Repository(w.RepositoryID)
			client, number = s.clientOf(repo), w.Number
			return err
		})
		if err != nil {
			return err
		}
	}
	if id, err := s.findPosted(ctx, client, number, w.Body); err != nil || id != 0 {
		return err
	}
	return s.write(ctx, func(ctx context.Context) error {
		_, err := client.CreateComment(ctx, number, w.Body)
		return err
	})
}

// findPosted returns the id of a comment that an earlier try posted, or 0. Only
// the App's own comments count, since anyone can copy a key.
func (s *sender) findPosted(ctx context.Context, client *forge.Repo, number int, body string) (int64, error) {
	if id, err := s.findLost(ctx, body); id != 0 || err != nil || !s.owed.Tried {
		return id, err
	}
	comments, _, err := client.Comments(ctx, number, s.owed.CreatedAt.Add(-clockMargin))
	if err != nil {
		return 0, err
	}
	key := wording.KeyOf(body)
	for _, c := range comments {
		if wording.KeyOf(c.Body) != key {
			continue
		}
		if own, err := s.isSelf(ctx, c.Author); own || err != nil {
			return c.ID, err
		}
	}
	return 0, nil
}

func (s *sender) sendStatus(ctx context.Context, w statusWrite) error {
	edit := func(ctx context.Context) error { return s.client.EditComment(ctx, s.shown.StatusID, w.Body) }
	if s.shown.StatusID != 0 {
		if err := s.write(ctx, edit); !errors.Is(err, forge.ErrNotFound) {
			return err
		}
		s.shown.StatusID = 0
	}
	id, err := s.findPosted(ctx, s.client, s.id.Number, w.Body)
	if err != nil {
		return err
	}
	if id != 0 {
		s.shown.StatusID = id
		return s.write(ctx, edit)
	}
	return s.write(ctx, func(ctx context.Context) (err error) {
		s.shown.StatusID, err = s.client.CreateComment(ctx, s.id.Number, w.Body)
		return err
	})
}

func (s *sender) sendReaction(ctx context.Context, w reactionWrite) error {
	if i := slices.IndexFunc(s.shown.Reactions, func(r shownReaction) bool { return r.CommentID == w.CommentID }); i >= 0 {
		old := s.shown.Reactions[i]
		if old.Content == w.Content {
			return nil
		}
		err := s.write(ctx, func(ctx context.Context) error {
			if w.CommentID == 0 {
				return s.client.UnreactToThread(ctx, s.id.Number, old.ID)
			}
			return s.client.Unreact(ctx, w.CommentID, old.ID)
		})
		if err != nil {
			return err
		}
		s.shown.Reactions = slices.Delete(s.shown.Reactions, i, i+1)
	}
	if w.Content == "" {
		return nil
	}
	return s.write(ctx, func(ctx context.Context) (err error) {
		added := shownReaction{CommentID: w.CommentID, Content: w.Content}
		if w.CommentID == 0 {
			added.ID, err = s.client.ReactToThread(ctx, s.id.Number, w.Content)
		} else {
			added.ID, err = s.client.React(ctx, w.CommentID, w.Content)
		}
		if err == nil {
			s.shown.Reactions = append(s.shown.Reactions[max(0, len(s.shown.Reactions)-keptReactions):], added)
		}
		return unlessNotFound(err)
	})
}

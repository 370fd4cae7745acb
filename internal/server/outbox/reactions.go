package outbox

import (
	"context"
	"slices"

	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// ReactionKind answers a command with a reaction.
var ReactionKind = Kind[Reaction]{Rules: Rules{Name: "reaction", WaitsFor: ThreadPermission, AfterRestore: Resend}, Send: sendReaction}

const keptReactions = 30

// Reaction is the bot's one reaction to a comment.
type Reaction struct {
	// CommentID is 0 for the description.
	CommentID int64 `json:"comment_id,omitempty"`
	// Content replaces the bot's earlier reaction; empty only removes that.
	Content string `json:"content,omitempty"`
}

func sendReaction(ctx context.Context, s *Sender, w Reaction) error {
	if i := slices.IndexFunc(s.shown.Reactions, func(r shownReaction) bool { return r.CommentID == w.CommentID }); i >= 0 {
		old := s.shown.Reactions[i]
		if old.Content == w.Content {
			return nil
		}
		err := s.Call(ctx, func(ctx context.Context) error {
			return s.Client.Unreact(ctx, s.Thread.Number, w.CommentID, old.ID)
		})
		if err != nil {
			return err
		}
		s.shown.Reactions = slices.Delete(s.shown.Reactions, i, i+1)
	}
	if w.Content == "" {
		return nil
	}
	return s.Call(ctx, func(ctx context.Context) (err error) {
		added := shownReaction{CommentID: w.CommentID, Content: w.Content}
		added.ID, err = s.Client.React(ctx, s.Thread.Number, w.CommentID, w.Content)
		if err == nil {
			s.shown.Reactions = append(s.shown.Reactions[max(0, len(s.shown.Reactions)-keptReactions):], added)
		}
		return forge.IgnoreNotFound(err)
	})
}

package outbox

import (
	"context"
	"strconv"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// BlameKind tells a merged pull request that it broke an integration build. However often it is enqueued, it posts one comment:
// further findings about the same build edit that, and those about another are dropped.
var BlameKind = Kind[Blame]{Rules: Rules{Name: "blame", WaitsFor: ThreadPermission, AfterRestore: Resend}, Send: sendBlame}

// Blame is the comment, with all that is known so far.
type Blame struct {
	Body string `json:"body"`
}

// NewBlame keys a text by the id of its build or, with several architectures, of the first.
func NewBlame(build int64, body string) Blame {
	return Blame{wording.WithKey(body, wording.KindCulprit, strconv.FormatInt(build, 10))}
}

// sendBlame asks GitHub for the comment, since a restore may have lost the bot's own record.
func sendBlame(ctx context.Context, s *Sender, w Blame) error {
	comments, _, err := s.Client.Comments(ctx, s.Thread.Number, time.Time{})
	if err != nil {
		return err
	}
	for _, c := range comments {
		if wording.KindOf(c.Body) != wording.KindCulprit {
			continue
		}
		switch own, err := s.outbox.GitHub.IsSelf(ctx, c.Author); {
		case err != nil:
			return err
		case !own:
		case c.Body == w.Body || wording.KeyOf(c.Body) != wording.KeyOf(w.Body):
			return nil
		default:
			return s.Call(ctx, func(ctx context.Context) error { return s.Client.EditComment(ctx, c.ID, w.Body) })
		}
	}
	return s.Create(ctx, func(ctx context.Context) error {
		_, err := s.Client.CreateComment(ctx, s.Thread.Number, w.Body)
		return err
	})
}

package outbox

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// RevisionKind edits a comment that the bot has posted. One that has been deleted stays so.
var RevisionKind = Kind[Revision]{Rules: Rules{Name: "revision", WaitsFor: ThreadPermission, EditsComment: true, AfterRestore: Resend}, Send: sendRevision}

// Revision is an edit of the comment with a hidden key, which was enqueued at Since.
type Revision struct {
	Key   string    `json:"key"`
	Since time.Time `json:"since"`
	// New replaces the first Old in it or, without one, all but the key.
	Old string `json:"old,omitempty"`
	New string `json:"new"`
}

func sendRevision(ctx context.Context, s *Sender, w Revision) error {
	posted, err := s.findOwn(ctx, s.Client, s.Thread.Number, w.Key, w.Since)
	if err != nil || posted.ID == 0 {
		return err
	}
	kind, id, _ := strings.Cut(w.Key, ":")
	body := wording.WithKey(w.New, kind, id)
	if w.Old != "" {
		body = strings.Replace(posted.Body, w.Old, w.New, 1)
	}
	if body == posted.Body {
		return nil
	}
	err = s.Call(ctx, func(ctx context.Context) error { return s.Client.EditComment(ctx, posted.ID, body) })
	if errors.Is(err, forge.ErrNotFound) {
		return nil
	}
	return err
}

package outbox

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// RevertKind opens a pull request that reverts the thread's, and says so there. However often it is enqueued, it opens one.
var RevertKind = Kind[Revert]{Rules: Rules{Name: "revert", WaitsFor: ThreadPermission, AfterRestore: Resend}, Send: sendRevert}

// Revert asks for a merged pull request to be reverted.
type Revert struct {
	// Why goes into the description. It is Markdown from package wording.
	Why string `json:"why"`
}

func sendRevert(ctx context.Context, s *Sender, w Revert) error {
	merged, err := s.Client.PullRequest(ctx, s.Thread.Number)
	if err != nil {
		return err
	}
	revert, err := s.findRevert(ctx, merged)
	if err != nil {
		return err
	}
	if revert.Number == 0 {
		if revert, err = s.openRevert(ctx, merged, w); err != nil {
			return s.reportFailedRevert(ctx, merged, err)
		}
	}
	// Requests that come together share the key, and so get one answer.
	body := wording.WithKey(wording.RevertedBy(revert.Number, string(revert.State)), wording.KindRevert, fmt.Sprint(revert.Number, "-", revert.State))
	if posted, err := s.findOwn(ctx, s.Client, merged.Number, wording.KeyOf(body), s.write.CreatedAt); posted.ID != 0 || err != nil {
		return err
	}
	return s.Create(ctx, func(ctx context.Context) error {
		_, err := s.Client.CreateComment(ctx, merged.Number, body)
		return err
	})
}

// findRevert returns the revert that the bot has opened, or else one of somebody's that is open or merged, or the zero Thread.
// It asks GitHub, since a crash or a restore may have lost the bot's own record.
func (s *Sender) findRevert(ctx context.Context, merged forge.Thread) (found forge.Thread, err error) {
	if s.shown.Revert != 0 {
		// A list may lack what was opened a moment ago.
		if found, err = s.Client.PullRequest(ctx, s.shown.Revert); err != nil || found.State != forge.StateClosed {
			return found, err
		}
	}
	later, err := s.Client.PullRequestsAfter(ctx, merged)
	if err != nil {
		return found, err
	}
	key := wording.KeyOf(revertDescription(merged, Revert{}))
	for _, t := range later {
		own, err := s.outbox.GitHub.IsSelf(ctx, t.Author)
		switch reverts := t.IsOnRevertBranch(s.Repo.ID, merged.Number) || own && wording.KeyOf(t.Body) == key; {
		case err != nil:
			return found, err
		case reverts && t.State != forge.StateClosed:
			return t, nil
		case reverts && own:
			found = t
		}
	}
	return found, nil
}

func revertDescription(merged forge.Thread, w Revert) string {
	return wording.WithKey(wording.RevertDescription(merged.Number, w.Why), wording.KindRevert, strconv.Itoa(merged.Number))
}

func (s *Sender) openRevert(ctx context.Context, merged forge.Thread, w Revert) (forge.Thread, error) {
	err := s.Create(ctx, func(ctx context.Context) (err error) {
		s.shown.Revert, err = s.Client.OpenRevert(ctx, merged, wording.RevertTitle(merged.Title), revertDescription(merged, w))
		return err
	})
	return forge.Thread{Number: s.shown.Revert, State: forge.StateOpen}, err
}

// reportFailedRevert has a refusal told on the merged pull request, and returns the failure.
func (s *Sender) reportFailedRevert(ctx context.Context, merged forge.Thread, failure error) error {
	refused, ok := errors.AsType[*forge.RefusedError](failure)
	if !ok {
		return failure
	}
	lacksContents, err := s.Client.LacksWrite(ctx, forge.PermissionContents)
	if err != nil {
		return err
	}
	text := wording.RevertRefused(refused.Message, merged.BaseRef)
	if lacksContents {
		text = wording.RevertNeeds(forge.PermissionContents)
	} else if refused.IsAboutWorkflows() {
		text = wording.RevertNeeds(forge.PermissionWorkflows)
	}
	s.OnAck = func(tx *store.Tx) error {
		return CommentKind.Enqueue(tx, s.Thread, store.Ordinary, NewComment(wording.KindReply, text))
	}
	return failure
}

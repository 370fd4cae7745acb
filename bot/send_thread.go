package bot

import (
	"context"
	"errors"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

func (s *sender) sendOpen(ctx context.Context, w openWrite) error {
	action := "close"
	if w.Open {
		action = "reopen"
	}
	return s.change(ctx, action, w.PullRequest, func(ctx context.Context) error {
		return s.client.SetState(ctx, s.id.Number, w.PullRequest, w.Open)
	})
}

func (s *sender) sendBase(ctx context.Context, w baseWrite) error {
	return s.change(ctx, "retarget", true, func(ctx context.Context) error {
		return s.client.SetBase(ctx, s.id.Number, w.Branch)
	})
}

// change makes a write that people wait for: the thread is read again afterwards,
// since no webhook need follow, and a refusal is passed on.
func (s *sender) change(ctx context.Context, action string, pullRequest bool, call func(context.Context) error) error {
	err := s.write(ctx, call)
	s.afterwards = func(tx *store.Tx) error {
		if refused, ok := errors.AsType[*forge.RefusedError](err); ok {
			reply := newComment(wording.KindReply, wording.WriteRefused(action, refused.Message))
			if err := owe(tx, s.id, writeComment, store.Ordinary, reply); err != nil {
				return err
			}
		}
		return inbox.Enqueue(tx, s.id, inbox.KindRefresh, inbox.Refresh{PullRequest: pullRequest})
	}
	return err
}

func (s *sender) sendMilestone(ctx context.Context, w milestoneWrite) error {
	return s.write(ctx, func(ctx context.Context) error { return s.client.SetMilestone(ctx, s.id.Number, w.Milestone) })
}

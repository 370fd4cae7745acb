package outbox

import (
	"context"
	"errors"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// The kinds that edit the thread itself.
var (
	OpenKind      = Kind[Open]{Rules: Rules{Name: store.WriteOpen}, Send: sendOpen}
	BaseKind      = Kind[Base]{Rules: Rules{Name: store.WriteBase}, Send: sendBase}
	MilestoneKind = Kind[Milestone]{Rules: Rules{Name: "milestone", Latest: true}, Send: sendMilestone}
)

// Open closes or reopens a thread.
type Open struct {
	Open        bool `json:"open"`
	PullRequest bool `json:"pull_request"`
}

// Base retargets a pull request.
type Base struct {
	Branch string `json:"branch"`
}

// Milestone sets a thread's milestone.
type Milestone struct {
	Milestone string `json:"milestone"`
}

func sendOpen(ctx context.Context, s *Sender, w Open) error {
	action := "close"
	if w.Open {
		action = "reopen"
	}
	return s.change(ctx, action, w.PullRequest, func(ctx context.Context) error {
		return s.Client.SetState(ctx, s.Thread.Number, w.PullRequest, w.Open)
	})
}

func sendBase(ctx context.Context, s *Sender, w Base) error {
	return s.change(ctx, "retarget", true, func(ctx context.Context) error {
		return s.Client.SetBase(ctx, s.Thread.Number, w.Branch)
	})
}

// change makes a write that people wait for: the thread is read again afterwards,
// since no webhook need follow, and a refusal is passed on.
func (s *Sender) change(ctx context.Context, action string, pullRequest bool, call func(context.Context) error) error {
	err := s.Call(ctx, call)
	s.OnAck = func(tx *store.Tx) error {
		if refused, ok := errors.AsType[*forge.RefusedError](err); ok {
			reply := NewComment(wording.KindReply, wording.WriteRefused(action, refused.Message))
			if err := CommentKind.Enqueue(tx, s.Thread, store.Ordinary, reply); err != nil {
				return err
			}
		}
		return inbox.Enqueue(tx, s.Thread, inbox.KindRefresh, inbox.Refresh{PullRequest: pullRequest})
	}
	return err
}

func sendMilestone(ctx context.Context, s *Sender, w Milestone) error {
	return s.Call(ctx, func(ctx context.Context) error { return s.Client.SetMilestone(ctx, s.Thread.Number, w.Milestone) })
}

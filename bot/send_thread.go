package bot

import (
	"context"
	"errors"
	"time"

	"github.com/pleasetest/pleasetest/internal/forge"
	"github.com/pleasetest/pleasetest/internal/letters"
	"github.com/pleasetest/pleasetest/internal/store"
	"github.com/pleasetest/pleasetest/internal/wording"
)

// checkName is what branch protection requires.
const checkName = "pleasetest"

// checkLife is under the 14 days after which GitHub ends an unfinished run as stale.
const checkLife = 13 * 24 * time.Hour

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
		return letters.Post(tx, s.id, letters.KindRefresh, letters.Refresh{PullRequest: pullRequest})
	}
	return err
}

func (s *sender) sendMilestone(ctx context.Context, w milestoneWrite) error {
	return s.write(ctx, func(ctx context.Context) error { return s.client.SetMilestone(ctx, s.id.Number, w.Milestone) })
}

func (s *sender) sendCheck(ctx context.Context, w checkWrite) error {
	if superseded, err := s.isSuperseded(ctx, w); superseded || err != nil {
		return err
	}
	return s.write(ctx, func(ctx context.Context) error { return s.putCheck(ctx, w) })
}

// isSuperseded tells whether a closed pull request's check waited so long that another has been opened on its commit.
func (s *sender) isSuperseded(ctx context.Context, w checkWrite) (superseded bool, err error) {
	if wording.Verdict(w.Verdict) != wording.Void {
		return false, nil
	}
	err = s.store.Read(ctx, func(tx *store.Tx) error {
		open, err := tx.OpenWithHead(s.id.RepositoryID, w.Head)
		superseded = len(open) > 0
		return err
	})
	return superseded, err
}

// putCheck updates the head's unfinished check run, or else starts a new one:
// GitHub shows the newest, and does not reopen one that has completed.
func (s *sender) putCheck(ctx context.Context, w checkWrite) (err error) {
	check := forge.Check{
		Name: checkName, HeadSHA: w.Head, ExternalID: forge.CheckExternalID(s.id.Number),
		DetailsURL: s.links.Thread(s.repo.Name, s.id.Number), Title: w.Title, Summary: w.Summary, Text: w.Text, Status: "completed",
	}
	switch wording.Verdict(w.Verdict) {
	case wording.Green:
		check.Conclusion = "success"
	case wording.Red:
		check.Conclusion = "failure"
	case wording.Void:
		// Not "neutral", which branch protection takes for a pass.
		check.Conclusion = "cancelled"
	default:
		check.Status = "in_progress"
	}
	id := s.shown.CheckID
	// After a doubtful try, or where a twin writes too, ours may not be the newest run.
	fresh := id == 0 || s.shown.CheckHead != w.Head || s.owed.Tried || w.Shared || s.shown.CheckShared
	fresh = fresh || s.now().Sub(s.shown.CheckAt) > checkLife
	s.shown.CheckID = 0
	if !fresh {
		err = s.client.UpdateCheck(ctx, id, check)
	}
	if fresh || errors.Is(err, forge.ErrNotFound) {
		s.shown.CheckAt = s.now()
		id, err = s.client.CreateCheck(ctx, check)
	}
	if err == nil && check.Conclusion == "" {
		s.shown.CheckID, s.shown.CheckHead, s.shown.CheckShared = id, w.Head, w.Shared
	}
	return err
}

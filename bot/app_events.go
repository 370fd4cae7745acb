package bot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// readAppLetters handles the deliveries that are about no one thread.
func (b *Bot) readAppLetters(ctx context.Context, claim store.Claim) error {
	p := &pass{Bot: b, claim: claim, id: claim.Thread}
	if err := b.store.Read(ctx, p.load); err != nil {
		return err
	}
	for _, letter := range p.letters {
		event, err := forge.ParseEvent(strings.TrimPrefix(letter.Kind, inbox.WebhookPrefix), letter.Body)
		if err != nil {
			b.log.Warn("dropping a delivery that cannot be read", zap.String("event", letter.Kind), zap.Error(err))
			continue
		}
		if err := b.readAppEvent(ctx, event, p.repo, letter.ReceivedAt); err != nil {
			return err
		}
	}
	return b.store.Write(ctx, p.commitUnserved)
}

func (b *Bot) readAppEvent(ctx context.Context, event forge.Event, repo store.Repository, receivedAt time.Time) error {
	switch e := event.(type) {
	case forge.InstallationEvent:
		return b.readInstallationEvent(ctx, e, receivedAt)
	case forge.RepositoryEvent:
		if e.Action == "deleted" {
			deleted := func(repo store.Repository) bool { return repo.ID == e.Repository.ID }
			return errors.Join(b.hide(ctx, deleted), b.stopServing(ctx, deleted))
		}
		if e.Action == "publicized" {
			// Webhooks come in any order, so only GitHub's own list can make a repository public.
			b.sweepSoon()
		}
		return b.noteRepositoryByID(ctx, sighting{repository: e.Repository, installationID: e.InstallationID, since: receivedAt})
	case forge.PushEvent:
		return b.readPush(ctx, e, repo)
	case forge.StatusEvent:
		return b.readStatusEvent(ctx, e, repo)
	case forge.CheckRerunEvent:
		return b.rerunSuite(ctx, e)
	}
	return nil
}

func (b *Bot) readInstallationEvent(ctx context.Context, e forge.InstallationEvent, receivedAt time.Time) error {
	left := func(repo store.Repository) bool {
		removed := slices.ContainsFunc(e.Removed, func(r forge.Repository) bool { return r.ID == repo.ID })
		return repo.InstallationID == e.InstallationID && (removed || e.Action == "deleted")
	}
	err := errors.Join(b.stopServing(ctx, left), b.hide(ctx, func(repo store.Repository) bool {
		return left(repo) || repo.InstallationID == e.InstallationID && e.Action == "suspend"
	}))
	if e.Action == "deleted" {
		return err
	}
	for _, added := range e.Added {
		noteErr := b.noteRepositoryByID(ctx, sighting{repository: added, installationID: e.InstallationID, since: receivedAt})
		err = errors.Join(err, noteErr)
	}
	if len(e.Added) == 0 && e.Action != "unsuspend" {
		return err
	}
	repos, listErr := b.repositories(ctx)
	if slices.ContainsFunc(repos, func(repo store.Repository) bool { return repo.Unreachable && repo.InstallationID == e.InstallationID }) {
		b.sweepSoon()
	}
	return errors.Join(err, listErr)
}

// rerunSuite passes "Re-run all checks", which names only a commit, to the pull requests on it.
func (b *Bot) rerunSuite(ctx context.Context, e forge.CheckRerunEvent) error {
	if e.AppID != b.options.AppID {
		return nil
	}
	return b.store.Write(ctx, func(tx *store.Tx) error {
		numbers, err := tx.OpenWithHead(e.Repository.ID, e.HeadSHA)
		for _, number := range numbers {
			id := store.ThreadID{RepositoryID: e.Repository.ID, Number: number}
			err = errors.Join(err, inbox.Enqueue(tx, id, inbox.KindRerun, inbox.Rerun{UserID: e.Sender.ID, Login: e.Sender.Login, Head: e.HeadSHA}))
		}
		return err
	})
}

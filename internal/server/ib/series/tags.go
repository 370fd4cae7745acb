package series

import (
	"context"
	"errors"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// tagKind is sent from the outbox of a build's first repository.
var tagKind = outbox.Kind[tagWrite]{
	Rules: outbox.Rules{Name: store.WriteTag},
	OnRestoreDrop: func(tx *store.Tx, w tagWrite, why string) error {
		return tx.SetIBTag(w.Build, w.RepositoryID, ib.TagRefused, why)
	},
}

// TagKind is the kind of write that tags a build's commit.
func TagKind(db *store.Store, github *forge.App) outbox.AnyKind {
	return tagKind.SentBy(tagSender{db, github}.send)
}

type tagSender struct {
	store  *store.Store
	github *forge.App
}

type tagWrite struct {
	Build        int64 `json:"build"`
	RepositoryID int64 `json:"repository_id"`
}

func (b *Builder) enqueueTags(tx *store.Tx, build ib.Build) error {
	for _, c := range build.Commits {
		if c.Tag != ib.TagPending {
			continue
		}
		first := store.ThreadID{RepositoryID: build.Commits[0].RepositoryID}
		why, err := gate.WhyReadOnly(b.Gate, tx, b.Config(), c.RepositoryID, c.Repository)
		if why != "" {
			err = tx.SetIBTag(build.ID, c.RepositoryID, ib.TagRefused, why)
		} else if err == nil {
			err = tagKind.Enqueue(tx, first, store.Ordinary, tagWrite{Build: build.ID, RepositoryID: c.RepositoryID})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const whyWorkflows = ". The App lacks workflows: write, without which GitHub refuses a tag on a commit whose " +
	forge.WorkflowsDirectory + " has changed since; see `pleasetest doctor`"

// send keeps GitHub's refusal with the build, where `ib show` finds it.
func (t tagSender) send(ctx context.Context, s *outbox.Sender, w tagWrite) error {
	build, err := store.Get(ctx, t.store, func(tx *store.Tx) (ib.Build, error) { return ib.ByID(tx, w.Build) })
	if err != nil {
		return err
	}
	c, _ := build.Commit(w.RepositoryID)
	err = s.Call(ctx, func(ctx context.Context) error { return clientOf(t.github, c).CreateTag(ctx, build.Name, c.SHA) })
	state, problem := ib.TagMade, ""
	if err != nil {
		state, problem = ib.TagRefused, store.Text(err.Error())
	}
	if refused, ok := errors.AsType[*forge.RefusedError](err); ok && clientOf(t.github, c).MayLackWorkflows(ctx, refused) {
		problem = store.Text(refused.Message) + whyWorkflows
	}
	s.OnAck = func(tx *store.Tx) error { return tx.SetIBTag(w.Build, w.RepositoryID, state, problem) }
	if errors.Is(err, forge.ErrSuspended) && c.InstallationID != s.Repo.InstallationID {
		// Another account's installation may never come back, and must not hold up this outbox.
		return nil
	}
	return err
}

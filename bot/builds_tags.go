package bot

import (
	"context"
	"errors"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// writeTag is sent once, from the outbox of a build's first repository. It and its body are stored data.
const writeTag = "tag"

type tagWrite struct {
	Build        int64 `json:"build"`
	RepositoryID int64 `json:"repository_id"`
}

func (b *Bot) oweTags(tx *store.Tx, build ib.Build) error {
	for _, c := range build.Commits {
		if c.Tag != ib.TagOwed {
			continue
		}
		outbox := store.ThreadID{RepositoryID: build.Commits[0].RepositoryID}
		why, err := b.whySilent(tx, c.RepositoryID, c.Repository)
		if why != "" {
			err = tx.SetIBTag(build.ID, c.RepositoryID, ib.TagRefused, why)
		} else if err == nil {
			err = owe(tx, outbox, writeTag, store.Ordinary, tagWrite{Build: build.ID, RepositoryID: c.RepositoryID})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sendTag keeps GitHub's refusal with the build, where `ib show` finds it.
func (s *sender) sendTag(ctx context.Context, w tagWrite) error {
	var build ib.Build
	err := s.store.Read(ctx, func(tx *store.Tx) (err error) {
		build, err = ib.ByID(tx, w.Build)
		return err
	})
	if err != nil {
		return err
	}
	c, _ := build.Commit(w.RepositoryID)
	err = s.write(ctx, func(ctx context.Context) error { return s.clientOfCommit(c).CreateTag(ctx, build.Name, c.SHA) })
	state, problem := ib.TagMade, ""
	if err != nil {
		state, problem = ib.TagRefused, storableText(err.Error())
	}
	s.afterwards = func(tx *store.Tx) error { return tx.SetIBTag(w.Build, w.RepositoryID, state, problem) }
	if errors.Is(err, forge.ErrSuspended) && c.InstallationID != s.repo.InstallationID {
		// Another account's installation may never come back, and must not hold up this outbox.
		return nil
	}
	return err
}

package sweep

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// watchEvery is how often a watched pull request is read, in case its webhook was lost.
const watchEvery = time.Hour

// checkWatched reads the pull requests that threads wait for, which may be in
// repositories that send no webhooks.
func (s *Sweeper) checkWatched(ctx context.Context) error {
	var watches []store.Watch
	err := s.Store.Write(ctx, func(tx *store.Tx) (err error) {
		watches, err = tx.TakeStaleWatches(watchEvery)
		return err
	})
	checked := map[string]bool{}
	for _, watch := range watches {
		if !checked[watch.Watched] {
			checked[watch.Watched] = true
			err = errors.Join(err, forge.IgnoreNotFound(s.checkWatch(ctx, watch)))
		}
	}
	return err
}

func (s *Sweeper) checkWatch(ctx context.Context, watch store.Watch) error {
	name, digits, _ := strings.Cut(watch.Watched, "#")
	number, err := strconv.Atoi(digits)
	if err != nil {
		return err
	}
	from, err := store.Get(ctx, s.Store, func(tx *store.Tx) (store.Repository, error) { return tx.Repository(watch.Thread.RepositoryID) })
	if err != nil || from.ServedSince.IsZero() {
		return err
	}
	ref := commands.Ref{Repo: name, Number: number}
	thread, _, err := s.Repos.ReadPullRequest(ctx, from, ref)
	if err != nil {
		return err
	}
	return s.Store.Write(ctx, func(tx *store.Tx) error { return inbox.TellWatchers(tx, ref, labels.ThreadState(thread.State)) })
}

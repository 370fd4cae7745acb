package series

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

var breakageKind = outbox.Kind[breakageWrite]{Rules: outbox.Rules{Name: "breakage", AfterRestore: outbox.Drop}}

// BreakageKind is the kind of write that makes a branch's issue show what is stored at the time of sending.
func (b *Builder) BreakageKind() outbox.AnyKind { return breakageKind.SentBy(b.sendBreakage) }

type breakageWrite struct {
	Branch string `json:"branch"`
}

// review looks at what a build that has ended means for its branch's issue.
func (b *Builder) review(ctx context.Context, claim *lane.Claim, build ib.Build) error {
	if d := build.Definition(b.Config()); d == nil || !d.OpenIssue {
		return claim.Commit(ctx, func(tx *store.Tx) error { return tx.MarkIBReviewed(build.ID) })
	}
	own := build.Commits[0]
	breakage, err := b.loadBreakage(ctx, own)
	if err != nil {
		return err
	}
	var builds map[int64]ib.Build
	err = b.Store.Read(ctx, func(tx *store.Tx) (err error) {
		if err = baseline.Review(tx, b.Queue, breakage, build); err == nil {
			builds, err = buildsOf(tx, breakage)
		}
		return err
	})
	for i, broken := range breakage.Breaks {
		if err == nil && broken.Changes == nil {
			breakage.Breaks[i].Changes, err = b.readChanges(ctx, builds[broken.Good], builds[broken.Bad])
		}
	}
	if err != nil {
		return err
	}
	err = claim.Commit(ctx, func(tx *store.Tx) error {
		if err := cmp.Or(breakage.Save(tx), tx.MarkIBReviewed(build.ID)); err != nil || breakage.Key == "" && len(breakage.Breaks) == 0 {
			return err
		}
		if why, err := gate.WhyReadOnly(b.Gate, tx, b.Config(), own.RepositoryID, own.Repository); why != "" || err != nil {
			return err
		}
		return breakageKind.Enqueue(tx, store.ThreadID{RepositoryID: own.RepositoryID}, store.Ordinary, breakageWrite{Branch: own.Branch})
	})
	if errors.Is(err, ib.ErrBreakageChanged) {
		// The build stays due, so the next claim starts over.
		return nil
	}
	return err
}

// loadBreakage starts afresh if a person has closed the issue. That is the only
// end for a test which was removed, and so will never pass.
func (b *Builder) loadBreakage(ctx context.Context, own ib.Commit) (breakage *ib.Breakage, err error) {
	var repo store.Repository
	err = b.Store.Read(ctx, func(tx *store.Tx) (err error) {
		if repo, err = tx.Repository(own.RepositoryID); err == nil {
			breakage, err = ib.LoadBreakage(tx, own.RepositoryID, own.Branch)
		}
		return err
	})
	if err != nil || breakage.Issue == 0 || repo.ServedSince.IsZero() {
		return breakage, err
	}
	issue, err := b.Repos.Client(repo).Issue(ctx, breakage.Issue)
	if errors.Is(err, forge.ErrNotFound) || err == nil && issue.State != forge.StateOpen {
		breakage.Forget()
	}
	if forge.IsRefusal(err) {
		err = nil
	}
	return breakage, err
}

func buildsOf(tx *store.Tx, breakage *ib.Breakage) (builds map[int64]ib.Build, err error) {
	builds = map[int64]ib.Build{}
	for _, b := range breakage.Breaks {
		for _, id := range []int64{b.Good, b.Bad} {
			if builds[id], err = ib.ByID(tx, id); err != nil {
				return nil, err
			}
		}
	}
	return builds, nil
}

func (b *Builder) readChanges(ctx context.Context, good, bad ib.Build) (changes []ib.Change, err error) {
	for _, newer := range bad.Commits {
		change := ib.Change{RepositoryID: newer.RepositoryID, Incomplete: true}
		if older, had := good.Commit(newer.RepositoryID); had {
			history, err := b.clientOfCommit(newer).HistoryBetween(ctx, newer.Branch, older.SHA, newer.SHA)
			if err != nil && !forge.IsRefusal(err) {
				return nil, err
			}
			rewound := history.Total == 0 && older.SHA != newer.SHA
			change.Commits, change.Incomplete = history.Total, history.Partial || rewound || err != nil
			for _, pull := range history.PullRequests {
				change.PullRequests = append(change.PullRequests, ib.PullRequest{Number: pull.Number, Title: pull.Title, Author: pull.Author})
			}
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func (b *Builder) sendBreakage(ctx context.Context, s *outbox.Sender, w breakageWrite) error {
	words := wording.Breakage{Branch: w.Branch, RepositoryID: s.Repo.ID, Private: s.Repo.Private, Links: b.Links}
	var breakage *ib.Breakage
	err := b.Store.Read(ctx, func(tx *store.Tx) (err error) {
		if breakage, err = ib.LoadBreakage(tx, s.Repo.ID, w.Branch); err == nil {
			words.Breaks = breakage.Breaks
			words.Builds, err = buildsOf(tx, breakage)
		}
		return err
	})
	if err != nil || breakage.Key == "" {
		return err
	}
	body := wording.WithKey(words.Body(), wording.KindBreakage, breakage.Key)
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(body)))
	if digest == breakage.Shown {
		return nil
	}
	number, err := b.showBreakage(ctx, s, breakage, words, body)
	if err != nil {
		return err
	}
	s.OnAck = func(tx *store.Tx) error {
		now, err := ib.LoadBreakage(tx, s.Repo.ID, w.Branch)
		if err != nil || now.Key != breakage.Key {
			return err
		}
		now.Issue, now.Shown = number, digest
		if len(now.Breaks)+len(breakage.Breaks) == 0 {
			now.Forget()
		}
		return now.Save(tx)
	}
	return nil
}

// showBreakage opens, edits or closes the issue, and returns its number if there is one.
func (b *Builder) showBreakage(ctx context.Context, s *outbox.Sender, breakage *ib.Breakage, words wording.Breakage, body string) (number int, err error) {
	if number = breakage.Issue; number == 0 {
		number, err = b.findOpened(ctx, s, breakage, wording.KeyOf(body))
	}
	if number == 0 && err == nil {
		number, err = b.findLostIssue(ctx, s, words)
	}
	if err != nil {
		return 0, err
	}
	state := forge.StateOpen
	if len(breakage.Breaks) == 0 {
		state = forge.StateClosed
	}
	switch {
	case number != 0:
		err = s.Call(ctx, func(ctx context.Context) error { return s.Client.EditIssue(ctx, number, body, state) })
	case state == forge.StateOpen:
		err = s.Call(ctx, func(ctx context.Context) (err error) {
			number, err = s.Client.CreateIssue(ctx, words.Title(), body)
			return err
		})
	}
	return number, err
}

// findOpened returns the issue that an earlier try opened, or 0. Only the App's
// own count, since anyone can copy a key.
func (b *Builder) findOpened(ctx context.Context, s *outbox.Sender, breakage *ib.Breakage, key string) (int, error) {
	issues, err := s.Client.IssuesOpenedSince(ctx, breakage.Since.Add(-outbox.ClockMargin))
	for _, issue := range issues {
		if wording.KeyOf(issue.Body) != key {
			continue
		}
		if own, err := b.GitHub.IsSelf(ctx, issue.Author); own || err != nil {
			return issue.Number, err
		}
	}
	return 0, err
}

// findLostIssue returns the open issue that was opened for a branch between a backup and its restore, or 0.
func (b *Builder) findLostIssue(ctx context.Context, s *outbox.Sender, words wording.Breakage) (int, error) {
	restoredAt, err := store.Get(ctx, b.Store, (*store.Tx).RestoredAt)
	if err != nil || len(words.Breaks) == 0 {
		return 0, err
	}
	lastGood := words.Builds[words.Breaks[0].Good].CreatedAt
	if !lastGood.Before(restoredAt) {
		return 0, nil
	}
	issues, err := s.Client.IssuesOpenedSince(ctx, lastGood.Add(-outbox.ClockMargin))
	for _, issue := range issues {
		if issue.State != forge.StateOpen || issue.Title != words.Title() || wording.KindOf(issue.Body) != wording.KindBreakage {
			continue
		}
		if own, err := b.GitHub.IsSelf(ctx, issue.Author); own || err != nil {
			return issue.Number, err
		}
	}
	return 0, err
}

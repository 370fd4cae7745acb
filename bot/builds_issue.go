package bot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// writeBreakage makes a branch's issue show what is stored at the time of sending.
// It and its body are stored data.
const writeBreakage = "breakage"

type breakageWrite struct {
	Branch string `json:"branch"`
}

// review looks at what a build that has ended means for its branch's issue.
func (t *seriesTurn) review(ctx context.Context, build ib.Build) error {
	if d := build.Definition(t.cfg); d == nil || !d.OpenIssue {
		return t.commit(ctx, func(tx *store.Tx) error { return tx.MarkIBReviewed(build.ID) })
	}
	own := build.Commits[0]
	breakage, err := t.loadBreakage(ctx, own)
	if err != nil {
		return err
	}
	var builds map[int64]ib.Build
	err = t.store.Read(ctx, func(tx *store.Tx) (err error) {
		if err = breakage.Review(tx, t.queue, build); err == nil {
			builds, err = buildsOf(tx, breakage)
		}
		return err
	})
	for i, b := range breakage.Breaks {
		if err == nil && b.Changes == nil {
			breakage.Breaks[i].Changes, err = t.readChanges(ctx, builds[b.Good], builds[b.Bad])
		}
	}
	if err != nil {
		return err
	}
	err = t.commit(ctx, func(tx *store.Tx) error {
		if err := cmp.Or(breakage.Save(tx), tx.MarkIBReviewed(build.ID)); err != nil || breakage.Key == "" && len(breakage.Breaks) == 0 {
			return err
		}
		if why, err := t.whySilent(tx, own.RepositoryID, own.Repository); why != "" || err != nil {
			return err
		}
		return owe(tx, store.ThreadID{RepositoryID: own.RepositoryID}, writeBreakage, store.Ordinary, breakageWrite{Branch: own.Branch})
	})
	if errors.Is(err, ib.ErrBreakageChanged) {
		// The build stays due, so the next turn starts over.
		return nil
	}
	return err
}

// loadBreakage starts afresh if a person has closed the issue. That is the only
// end for a test which was removed, and so will never pass.
func (t *seriesTurn) loadBreakage(ctx context.Context, own ib.Commit) (breakage *ib.Breakage, err error) {
	var repo store.Repository
	err = t.store.Read(ctx, func(tx *store.Tx) (err error) {
		if repo, err = tx.Repository(own.RepositoryID); err == nil {
			breakage, err = ib.LoadBreakage(tx, own.RepositoryID, own.Branch)
		}
		return err
	})
	if err != nil || breakage.Issue == 0 || repo.ServedSince.IsZero() {
		return breakage, err
	}
	issue, err := t.clientOf(repo).Issue(ctx, breakage.Issue)
	if errors.Is(err, forge.ErrNotFound) || err == nil && issue.State != forge.StateOpen {
		breakage.Forget()
	}
	if isRefusal(err) {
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

func (b *Bot) readChanges(ctx context.Context, good, bad ib.Build) (changes []ib.Change, err error) {
	for _, newer := range bad.Commits {
		change := ib.Change{RepositoryID: newer.RepositoryID, Incomplete: true}
		if older, had := good.Commit(newer.RepositoryID); had {
			history, err := b.clientOfCommit(newer).HistoryBetween(ctx, newer.Branch, older.SHA, newer.SHA)
			if err != nil && !isRefusal(err) {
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

func (s *sender) sendBreakage(ctx context.Context, w breakageWrite) error {
	words := wording.Breakage{Branch: w.Branch, RepositoryID: s.repo.ID, Private: s.repo.Private, Links: s.links}
	var breakage *ib.Breakage
	err := s.store.Read(ctx, func(tx *store.Tx) (err error) {
		if breakage, err = ib.LoadBreakage(tx, s.repo.ID, w.Branch); err == nil {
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
	number, err := s.showBreakage(ctx, breakage, words, body)
	if err != nil {
		return err
	}
	s.afterwards = func(tx *store.Tx) error {
		now, err := ib.LoadBreakage(tx, s.repo.ID, w.Branch)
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
func (s *sender) showBreakage(ctx context.Context, breakage *ib.Breakage, words wording.Breakage, body string) (number int, err error) {
	if number = breakage.Issue; number == 0 {
		number, err = s.findOpened(ctx, breakage, wording.KeyOf(body))
	}
	if number == 0 && err == nil {
		number, err = s.findLostIssue(ctx, words)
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
		err = s.write(ctx, func(ctx context.Context) error { return s.client.EditIssue(ctx, number, body, state) })
	case state == forge.StateOpen:
		err = s.write(ctx, func(ctx context.Context) (err error) {
			number, err = s.client.CreateIssue(ctx, words.Title(), body)
			return err
		})
	}
	return number, err
}

// findOpened returns the issue that an earlier try opened, or 0. Only the App's
// own count, since anyone can copy a key.
func (s *sender) findOpened(ctx context.Context, breakage *ib.Breakage, key string) (int, error) {
	issues, err := s.client.IssuesOpenedSince(ctx, breakage.Since.Add(-clockMargin))
	for _, issue := range issues {
		if wording.KeyOf(issue.Body) != key {
			continue
		}
		if own, err := s.isSelf(ctx, issue.Author); own || err != nil {
			return issue.Number, err
		}
	}
	return 0, err
}

// isAboutOwnIssue tells whether an event is about an issue that the App opened, which it does not manage.
func (b *Bot) isAboutOwnIssue(ctx context.Context, event forge.Event) (bool, error) {
	var thread forge.Thread
	switch e := event.(type) {
	case forge.ThreadEvent:
		thread = e.Thread
	case forge.CommentEvent:
		thread = e.Thread
	}
	return b.isOwnIssue(ctx, thread)
}

func (b *Bot) isOwnIssue(ctx context.Context, thread forge.Thread) (bool, error) {
	if thread.IsPullRequest {
		return false, nil
	}
	return b.isSelf(ctx, thread.Author)
}

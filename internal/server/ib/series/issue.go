package series

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

var breakageKind = outbox.Kind[breakageWrite]{Rules: outbox.Rules{Name: "breakage", AfterRestore: outbox.Drop}}

// BreakageKind is the kind of write that makes a branch's issue show what is stored at the time of sending.
func BreakageKind(db *store.Store, github *forge.App, links wording.Links) outbox.AnyKind {
	return breakageKind.SentBy(issueSender{db, github, links}.send)
}

type issueSender struct {
	store  *store.Store
	github *forge.App
	links  wording.Links
}

type breakageWrite struct {
	Branch string `json:"branch"`
	// OnlyIfOpen leaves alone an issue that a person has closed since the last build.
	OnlyIfOpen bool `json:"only_if_open,omitempty"`
}

func (i issueSender) send(ctx context.Context, s *outbox.Sender, w breakageWrite) error {
	words := wording.Breakage{Branch: w.Branch, RepositoryID: s.Repo.ID, Private: s.Repo.Private, Links: i.links}
	var breakage *ib.Breakage
	err := i.store.Read(ctx, func(tx *store.Tx) (err error) {
		if breakage, err = ib.LoadBreakage(tx, s.Repo.ID, w.Branch); err == nil {
			words.Breaks = breakage.Breaks
			words.Builds, err = buildsOf(tx, breakage)
		}
		if err == nil {
			words.Searches, err = searchesOf(tx, words)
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
	if w.OnlyIfOpen && breakage.Issue != 0 {
		if issue, err := s.Client.Issue(ctx, breakage.Issue); err != nil || issue.State != forge.StateOpen {
			return err
		}
	}
	number, err := i.show(ctx, s, breakage, words, body)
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

// searchesOf lists, for each break, the searches of its failures.
func searchesOf(tx *store.Tx, words wording.Breakage) ([][]culprit.Case, error) {
	return store.Convert(words.Breaks, nil, func(b ib.Break) (cases []culprit.Case, _ error) {
		bad := words.Builds[b.Bad]
		searches, err := baseline.SearchesFrom(tx, bad)
		for _, f := range b.Failures {
			search, found := searches.Of(f)
			if !found {
				continue
			}
			// A later build may take in private code that the issue does not reckon with.
			began, err := ib.ByID(tx, search.Build)
			if err != nil {
				return nil, err
			} else if slices.EqualFunc(began.Commits, bad.Commits, func(x, y ib.Commit) bool { return x.RepositoryID == y.RepositoryID }) {
				cases = append(cases, search.Case)
			}
		}
		return cases, err
	})
}

// show opens, edits or closes the issue, and returns its number if there is one.
func (i issueSender) show(ctx context.Context, s *outbox.Sender, breakage *ib.Breakage, words wording.Breakage, body string) (number int, err error) {
	if number = breakage.Issue; number == 0 {
		// An earlier try may have opened it.
		key := wording.KeyOf(body)
		number, err = i.findOwn(ctx, s, breakage.Since, func(issue forge.Thread) bool { return wording.KeyOf(issue.Body) == key })
	}
	if number == 0 && err == nil {
		number, err = i.findLostIssue(ctx, s, words)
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
		err = s.Create(ctx, func(ctx context.Context) (err error) {
			number, err = s.Client.CreateIssue(ctx, words.Title(), body)
			return err
		})
	}
	return number, err
}

// findOwn returns a matching issue that was opened since a time, or 0. Only the App's
// own count, since anyone can copy a text.
func (i issueSender) findOwn(ctx context.Context, s *outbox.Sender, since time.Time, matches func(forge.Thread) bool) (int, error) {
	issues, err := s.Client.IssuesOpenedSince(ctx, since.Add(-outbox.ClockMargin))
	for _, issue := range issues {
		if !matches(issue) {
			continue
		}
		if own, err := i.github.IsSelf(ctx, issue.Author); own || err != nil {
			return issue.Number, err
		}
	}
	return 0, err
}

// findLostIssue returns the open issue that was opened for a branch between a backup and its restore, or 0.
func (i issueSender) findLostIssue(ctx context.Context, s *outbox.Sender, words wording.Breakage) (int, error) {
	restoredAt, err := store.Get(ctx, i.store, (*store.Tx).RestoredAt)
	if err != nil || len(words.Breaks) == 0 {
		return 0, err
	}
	lastGood := words.Builds[words.Breaks[0].Good].CreatedAt
	if !lastGood.Before(restoredAt) {
		return 0, nil
	}
	return i.findOwn(ctx, s, lastGood, func(issue forge.Thread) bool {
		return issue.State == forge.StateOpen && issue.Title == words.Title() && wording.KindOf(issue.Body) == wording.KindBreakage
	})
}

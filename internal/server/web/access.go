package web

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// GitHub lists a person's repositories at sign-in. Only those are ever asked about
// again, and only when a request needs them, so a stranger causes no call at all.
const (
	// askAgainAfter is when an answer is due to be renewed.
	askAgainAfter = 3 * time.Minute
	// trustAtMost bounds an answer whose renewal is delayed.
	trustAtMost = 15 * time.Minute
	// retryAfter is the pause after GitHub could not answer.
	retryAfter = 15 * time.Second

	// One person causes at most askBurst calls at once, and then one every askEvery.
	askBurst    = 30
	askEvery    = time.Second
	askParallel = 6
	askTimeout  = 5 * time.Second
)

// hiddenReason is why something that a person could read at sign-in is hidden now.
type hiddenReason string

const (
	hiddenNoAnswer hiddenReason = "GitHub cannot say now whether you may read some private repositories, so they are hidden until it can."
	hiddenWaiting  hiddenReason = "Some private repositories are hidden while your access to them is confirmed with GitHub. Signing in again confirms all at once."
	hiddenRenamed  hiddenReason = "Your login on GitHub has changed, so private repositories are hidden until you sign in again."
)

// verdict is what GitHub last said of one person and one repository.
type verdict struct {
	readable bool
	hidden   hiddenReason
	at       time.Time
}

func (v verdict) due(now time.Time) bool {
	if v.hidden != "" {
		return now.Sub(v.at) >= retryAfter
	}
	return now.Sub(v.at) >= askAgainAfter
}

// readers remembers this replica's verdicts, by user id.
type readers struct {
	mu   sync.Mutex
	byID map[int64]*reader
}

type reader struct {
	seenAt time.Time // guarded by readers.mu

	// asking is held during calls, so that a person's open tabs share the answers.
	asking sync.Mutex
	// refilledAt is when the allowance will be full again, at one call every askEvery.
	refilledAt time.Time
	verdicts   sync.Map // repository id to verdict
}

// access is one request's view of what a person can read.
type access struct {
	reader  *reader
	session store.Session
	now     time.Time

	// wanted are the repositories that the request met, and whose verdicts are due.
	wanted map[int64]store.Repository
	hidden hiddenReason
}

func (rs *readers) accessOf(session store.Session, now time.Time) *access {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	known := rs.byID[session.UserID]
	// What is dated in the future, by a clock that has been set back since, would never be due.
	if known == nil || known.seenAt.Sub(now) > retryAfter {
		maps.DeleteFunc(rs.byID, func(_ int64, other *reader) bool { return now.Sub(other.seenAt) > trustAtMost })
		known = &reader{}
		rs.byID[session.UserID] = known
	}
	known.seenAt = now
	return &access{reader: known, session: session, now: now, wanted: map[int64]store.Repository{}}
}

// verdict is the later of GitHub's last answer and what it said at sign-in.
func (a *access) verdict(repoID int64) verdict {
	stored, _ := a.reader.verdicts.Load(repoID)
	if last, found := stored.(verdict); found && last.at.After(a.session.CreatedAt) {
		return last
	}
	return verdict{readable: true, at: a.session.CreatedAt}
}

// allows makes no call, since it runs in a transaction. It notes what confirm should ask.
func (a *access) allows(repo store.Repository) bool {
	if _, listed := slices.BinarySearch(a.session.Repositories, repo.ID); !listed || repo.Unreachable || repo.InstallationID == 0 {
		return false
	}
	last := a.verdict(repo.ID)
	if last.due(a.now) {
		a.wanted[repo.ID] = repo
	}
	if last.readable && a.now.Sub(last.at) >= trustAtMost {
		last = verdict{hidden: hiddenWaiting}
	}
	if last.hidden != "" {
		a.hidden = last.hidden
	}
	return last.readable
}

// confirm renews the verdicts that a request wanted, the oldest first, as far as
// the person's allowance goes. It tells whether any is new.
func (s *server) confirm(ctx context.Context, a *access) bool {
	if a == nil || len(a.wanted) == 0 {
		return false
	}
	a.reader.asking.Lock()
	defer a.reader.asking.Unlock()
	due := slices.DeleteFunc(slices.Collect(maps.Values(a.wanted)), func(repo store.Repository) bool { return !a.verdict(repo.ID).due(a.now) })
	slices.SortFunc(due, func(x, y store.Repository) int { return a.verdict(x.ID).at.Compare(a.verdict(y.ID).at) })
	granted := a.reader.spend(len(due), a.now)
	if granted == 0 && len(due) == len(a.wanted) {
		return false
	}
	// A closed tab must not be remembered as GitHub's failure.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askTimeout)
	defer cancel()
	var calls errgroup.Group
	calls.SetLimit(askParallel)
	for _, repo := range due[:granted] {
		calls.Go(func() error { return a.ask(ctx, s.GitHub, repo) })
	}
	if err := calls.Wait(); err != nil {
		s.Logger.Warn("cannot confirm what a person may read", zap.String("login", a.session.Login), zap.Error(err))
	}
	a.hidden = ""
	clear(a.wanted)
	return true
}

// spend grants as many of the wanted calls as the allowance has left.
func (r *reader) spend(wanted int, now time.Time) int {
	if r.refilledAt.Before(now) {
		r.refilledAt = now
	}
	granted := max(0, min(wanted, int((askBurst*askEvery-r.refilledAt.Sub(now))/askEvery)))
	r.refilledAt = r.refilledAt.Add(time.Duration(granted) * askEvery)
	return granted
}

func (a *access) ask(ctx context.Context, github *forge.App, repo store.Repository) error {
	client := github.Repo(repo.InstallationID, forge.Repository{ID: repo.ID, FullName: repo.Name})
	readable, err := client.ReadableBy(ctx, forge.User{ID: a.session.UserID, Login: a.session.Login})
	answer := verdict{readable: readable, at: a.now}
	if errors.Is(err, forge.ErrOtherUser) {
		answer.hidden = hiddenRenamed
	} else if err != nil {
		answer.hidden = hiddenNoAnswer
	}
	a.reader.verdicts.Store(repo.ID, answer)
	return err
}

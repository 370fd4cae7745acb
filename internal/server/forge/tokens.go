package forge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/go-github/v60/github"
)

const (
	// asApp stands in for an installation ID in calls made with the App's JWT.
	asApp int64 = -1

	tokenLife         = time.Hour
	renewBefore       = 2 * time.Minute
	cloneTokenMinLife = 30 * time.Minute
	// cloneTokenLastLife is what is still enough while GitHub gives no new token.
	cloneTokenLastLife = 5 * time.Minute
	// tokenSettles is for how long GitHub may refuse a new token that has not reached all its servers.
	tokenSettles = 15 * time.Second
)

var errTokenTooNew = errors.New("GitHub does not accept its new token yet")

// session makes requests as one installation, or as the App itself.
type session struct {
	app                   *App
	id                    int64
	limits, graphQLLimits limits

	// lock guards token. It is a channel so that waiting for a renewal can be cancelled.
	lock  chan struct{}
	token token
}

type token struct {
	value           string
	minted, expires time.Time // on this machine's clock
	permissions     map[string]string
	// widest is when a new token last proved to have no more permissions, on the clock of Options.Now.
	widest time.Time
	// replacement says that it follows one that was rejected.
	replacement bool
	// accepted is set once a call has succeeded with it.
	accepted *atomic.Bool
}

func (a *App) isNew(t token) bool {
	return a.realNow().Sub(t.minted) < tokenSettles && !t.accepted.Load()
}

// followWith makes a call with a token, and does not take the refusal of one that is too new for final.
func (s *session) followWith(ctx context.Context, c call, t token) (*answer, error) {
	got, err := s.follow(ctx, c, t.value)
	switch {
	case err != nil:
	case got.status/100 == 2:
		t.accepted.Store(true)
	case s.app.isTooNew(t, got), got.status == http.StatusUnauthorized && t.replacement && s.app.isNew(t):
		return nil, errTokenTooNew
	}
	return got, err
}

// isTooNew tells whether an answer denies a new token a permission that it was issued with.
func (a *App) isTooNew(t token, got *answer) bool {
	if !a.isNew(t) || got.status != http.StatusForbidden || !mentions(got.message, "not accessible") {
		return false
	}
	lacks := func(permission string) bool {
		name, level, _ := strings.Cut(strings.TrimSpace(permission), "=")
		return t.permissions[name] != "write" && (level != "read" || t.permissions[name] != "read")
	}
	// The header lists sets of permissions, of which any one will do.
	return slices.ContainsFunc(strings.Split(got.header.Get("X-Accepted-GitHub-Permissions"), ";"), func(set string) bool {
		return !slices.ContainsFunc(strings.Split(set, ","), lacks)
	})
}

func (a *App) session(id int64) *session {
	a.mu.Lock()
	defer a.mu.Unlock()
	s, found := a.sessions[id]
	if !found {
		s = &session{app: a, id: id, lock: make(chan struct{}, 1)}
		a.sessions[id] = s
	}
	return s
}

// currentToken returns the installation's token, renewing it if it is about to
// expire or is the one that GitHub has just rejected. A replacement gets time to
// settle, or else no token would ever become old enough.
func (s *session) currentToken(ctx context.Context, rejected string) (token, error) {
	return s.tokenAfter(ctx, func() (err error) {
		settling := s.token.replacement && s.app.isNew(s.token)
		if s.token.value == rejected && !settling || s.token.expires.Sub(s.app.realNow()) < renewBefore {
			s.token, err = s.app.mint(ctx, s.id, &github.InstallationTokenOptions{})
			s.token.replacement = err == nil && rejected != ""
		}
		return err
	})
}

// widerToken follows a token that lacked a permission. A token keeps the permissions that it was issued
// with, so a new one may have more. If not, the old one stays, since the ETags are tied to it.
func (s *session) widerToken(ctx context.Context, lacking string) (token, error) {
	return s.tokenAfter(ctx, func() error {
		if s.token.value != lacking && s.token.value != "" {
			return nil // another call has replaced it
		}
		fresh, err := s.app.mint(ctx, s.id, &github.InstallationTokenOptions{})
		if err != nil {
			return err
		}
		if s.token.value == "" || !maps.Equal(fresh.permissions, s.token.permissions) {
			s.token = fresh
		}
		s.token.widest = s.app.now()
		return nil
	})
}

// tokenAfter lets one caller at a time renew the token, and returns it.
func (s *session) tokenAfter(ctx context.Context, renew func() error) (token, error) {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return token{}, ctx.Err()
	}
	if err := renew(); err != nil {
		return token{}, err
	}
	return s.token, nil
}

func (a *App) mint(ctx context.Context, installationID int64, scope *github.InstallationTokenOptions) (token, error) {
	var minted struct {
		Token       string            `json:"token"`
		ExpiresAt   time.Time         `json:"expires_at"`
		Permissions map[string]string `json:"permissions"`
	}
	c := write("create a token", http.MethodPost, scope, "app/installations/%d/access_tokens", installationID)
	got, err := a.session(asApp).do(ctx, c, &minted)
	switch {
	case errors.Is(err, ErrNotFound):
		// Passed on as it is, this would read as the caller's label or member being absent.
		return token{}, fmt.Errorf("installation %d: %w", installationID, ErrSuspended)
	case err != nil:
		return token{}, err
	case minted.Token == "":
		return token{}, errors.New("create a token: the answer has no token")
	}
	// The life comes from the answer's own two times, so our clock may be skewed.
	life := minted.ExpiresAt.Sub(got.date)
	if life <= 0 || life > tokenLife {
		life = tokenLife
	}
	return token{value: minted.Token, accepted: new(atomic.Bool), minted: a.realNow(), expires: a.realNow().Add(life), permissions: minted.Permissions}, nil
}

// CloneToken returns a token that can only read the contents of the given
// repositories, good for at least 30 minutes unless GitHub is down. Git takes
// it as the password of the user x-access-token.
func (a *App) CloneToken(ctx context.Context, installationID int64, repoIDs ...int64) (string, error) {
	if len(repoIDs) == 0 {
		// GitHub would grant every repository of the installation.
		return "", invalid("a clone token needs at least one repository")
	}
	repoIDs = slices.Compact(slices.Sorted(slices.Values(repoIDs)))
	return a.scopedToken(ctx, installationID, fmt.Sprint(installationID, repoIDs), &github.InstallationTokenOptions{
		RepositoryIDs: repoIDs, Permissions: &github.InstallationPermissions{Contents: new("read")},
	})
}

// PublicCloneToken is CloneToken for public repositories of any owner. It has the least that a token can, the
// metadata of one repository, so it reads no private contents even if that one turns private.
func (a *App) PublicCloneToken(ctx context.Context, installationID, repoID int64) (string, error) {
	return a.scopedToken(ctx, installationID, fmt.Sprint("public ", installationID, repoID), &github.InstallationTokenOptions{
		RepositoryIDs: []int64{repoID}, Permissions: &github.InstallationPermissions{Metadata: new("read")},
	})
}

// scopedToken shares one token among all who ask under the same key.
func (a *App) scopedToken(ctx context.Context, installationID int64, key string, scope *github.InstallationTokenOptions) (string, error) {
	value, err, _ := a.minting.Do(key, func() (any, error) {
		cached, _ := a.cloneTokens.get(key)
		left := cached.expires.Sub(a.realNow())
		if left >= cloneTokenMinLife {
			return cached.value, nil
		}
		fresh, err := a.mint(ctx, installationID, scope)
		switch {
		case err == nil:
			a.cloneTokens.put(key, fresh, len(fresh.value))
		case left >= cloneTokenLastLife && !IsRefusal(err) && !errors.Is(err, ErrSuspended):
			return cached.value, nil
		}
		return fresh.value, err
	})
	return value.(string), err
}

// The permissions that writes on a thread need.
const (
	PermissionChecks       = "checks"
	PermissionContents     = "contents"
	PermissionIssues       = "issues"
	PermissionPullRequests = "pull_requests"
)

// lackMemory bounds how often writes that wait for a permission ask for a new token.
const lackMemory = time.Minute

// lacksWrite is false if GitHub listed no permission, or there is no token yet. Only a refusal can tell then.
func (t token) lacksWrite(permission string) bool {
	return len(t.permissions) > 0 && t.permissions[permission] != "write"
}

// LacksWrite tells whether the installation is known to lack a permission to write. While it has it, that costs no request.
func (r *Repo) LacksWrite(ctx context.Context, permission string) (bool, error) {
	s := r.session
	t, err := s.tokenAfter(ctx, func() error { return nil })
	if t.lacksWrite(permission) && s.app.now().Sub(t.widest) >= lackMemory && s.checkLimits(ctx) == nil {
		// If no new token can be had, the one in hand is the best that is known.
		if wider, err := s.widerToken(ctx, t.value); err == nil {
			t = wider
		}
	}
	return t.lacksWrite(permission), err
}

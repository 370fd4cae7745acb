package forge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/google/go-github/v60/github"
)

const (
	// asApp stands in for an installation ID in calls made with the App's JWT.
	asApp int64 = -1

	tokenLife         = time.Hour
	renewBefore       = 2 * time.Minute
	cloneTokenMinLife = 30 * time.Minute
)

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
	value       string
	expires     time.Time // on this machine's clock
	permissions map[string]string
	// widest is when a new token last proved to have no more permissions, on the clock of Options.Now.
	widest time.Time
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
// expire or is the one that GitHub has just rejected.
func (s *session) currentToken(ctx context.Context, rejected string) (token, error) {
	return s.tokenAfter(ctx, func() (err error) {
		if s.token.value == rejected || s.token.expires.Sub(s.app.realNow()) < renewBefore {
			s.token, err = s.app.mint(ctx, s.id, &github.InstallationTokenOptions{})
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
	return token{value: minted.Token, expires: a.realNow().Add(life), permissions: minted.Permissions}, nil
}

// CloneToken returns a token that can only read the contents of the given
// repositories, good for at least 30 minutes. Git takes it as the password of
// the user x-access-token.
func (a *App) CloneToken(ctx context.Context, installationID int64, repoIDs ...int64) (string, error) {
	if len(repoIDs) == 0 {
		// GitHub would grant every repository of the installation.
		return "", invalid("a clone token needs at least one repository")
	}
	repoIDs = slices.Compact(slices.Sorted(slices.Values(repoIDs)))
	key := fmt.Sprint(installationID, repoIDs)
	if cached, found := a.cloneTokens.get(key); found && cached.expires.Sub(a.realNow()) >= cloneTokenMinLife {
		return cached.value, nil
	}
	fresh, err := a.mint(ctx, installationID, &github.InstallationTokenOptions{
		RepositoryIDs: repoIDs,
		Permissions:   &github.InstallationPermissions{Contents: new("read")},
	})
	if err != nil {
		return "", err
	}
	a.cloneTokens.put(key, fresh, len(fresh.value))
	return fresh.value, nil
}

// The permissions that writes on a thread need.
const (
	PermissionChecks       = "checks"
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

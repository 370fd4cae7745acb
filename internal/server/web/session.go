package web

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	sessionCookie = "pleasetest_session"
	sessionLife   = 24 * time.Hour
)

// cookie describes one of the server's cookies. With no life, it deletes it.
func (s *server) cookie(name, value string, life time.Duration) *http.Cookie {
	cookie := &http.Cookie{ //nolint:gosec // a browser would not return a Secure cookie over http
		Name: name, Value: value, Path: s.root + "/", MaxAge: int(life.Seconds()),
		// Lax lets a link from a comment on GitHub arrive signed in.
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(strings.ToLower(s.PublicURL), "https:"),
	}
	if life == 0 {
		cookie.MaxAge = -1
	}
	// The prefix keeps neighbouring hosts from planting a cookie. It needs the whole host.
	if cookie.Secure && s.root == "" {
		cookie.Name = "__Host-" + name
	}
	return cookie
}

func (s *server) cookieValue(r *http.Request, name string) string {
	cookie, err := r.Cookie(s.cookie(name, "", 0).Name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func sessionHash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// startSession replaces any session that the browser had.
func (s *server) startSession(w http.ResponseWriter, r *http.Request, visitor forge.Visitor) error {
	secret := rand.Text()
	session := store.Session{UserID: visitor.ID, Login: visitor.Login, Repositories: slices.Sorted(slices.Values(visitor.Repositories))}
	err := s.Store.Write(r.Context(), func(tx *store.Tx) error {
		if err := tx.DeleteSession(sessionHash(s.cookieValue(r, sessionCookie))); err != nil {
			return err
		}
		return tx.AddSession(sessionHash(secret), session, sessionLife)
	})
	if err == nil {
		http.SetCookie(w, s.cookie(sessionCookie, secret, sessionLife))
	}
	return err
}

func (s *server) endSession(w http.ResponseWriter, r *http.Request) error {
	secret := s.cookieValue(r, sessionCookie)
	if secret == "" {
		return nil
	}
	err := s.Store.Write(r.Context(), func(tx *store.Tx) error { return tx.DeleteSession(sessionHash(secret)) })
	if err == nil {
		http.SetCookie(w, s.cookie(sessionCookie, "", 0))
	}
	return err
}

// signedIn returns the person behind a request's cookie, or a signed-out visitor.
func (s *server) signedIn(r *http.Request) (who viewer, err error) {
	secret := s.cookieValue(r, sessionCookie)
	if secret == "" || s.SignIn == nil {
		return viewer{SigningIn: s.SignIn != nil && s.cookieValue(r, flowCookie) != ""}, nil
	}
	err = s.Store.Read(r.Context(), func(tx *store.Tx) error {
		session, err := tx.Session(sessionHash(secret))
		if err == nil {
			who = viewer{Login: session.Login, UserID: session.UserID, access: s.readers.accessOf(session, tx.Now())}
		}
		return err
	})
	return who, store.IgnoreNotFound(err)
}

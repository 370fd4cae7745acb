package fakejenkins

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/url"
)

const (
	sessionCookie = "JSESSIONID.1a2b3c4d"
	crumbHeader   = "Jenkins-Crumb"
)

// SignOn makes Jenkins know its user by a header, and ignore Basic authentication. The zero value is no sign-on.
type SignOn struct {
	Header, Value string
	// Others is how a request without them is answered.
	Others Rejection
	// NoCrumbs turns off the protection against forged requests.
	NoCrumbs bool
}

// Rejection is a way to turn away a request that has not signed in.
type Rejection int

// Jenkins itself refuses. A proxy before it redirects to its sign-on page, or shows that page.
const (
	Refuse Rejection = iota
	Redirect
	ShowPage
)

// RequireSignOn replaces the sign-on.
func (s *Server) RequireSignOn(signOn SignOn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.signOn = signOn
}

// admit answers a request that may not go on.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) bool {
	user, secret, isBasic := r.BasicAuth()
	byHeader := s.signOn.Header != ""
	anonymous := byHeader && r.Header.Get(s.signOn.Header) != s.signOn.Value || !byHeader && !isBasic
	needsCrumb := r.Method == http.MethodPost && !s.signOn.NoCrumbs && (byHeader || secret != Token)
	switch {
	case anonymous && s.signOn.Others == Redirect:
		http.Redirect(w, r, s.http.URL+"/sso/login?state="+url.QueryEscape(r.URL.Path), http.StatusFound)
	case anonymous && s.signOn.Others == ShowPage:
		_, _ = io.WriteString(w, "<!DOCTYPE html>\n<title>Sign in</title>")
	case anonymous:
		http.Error(w, "Authentication required", http.StatusForbidden)
	case !byHeader && (user != User || secret != Token && secret != Password):
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
	case needsCrumb && !s.hasCrumb(r):
		http.Error(w, "No valid crumb was included in the request", http.StatusForbidden)
	default:
		return true
	}
	return false
}

// issueCrumb begins a session, outside which the crumb is void.
func (s *Server) issueCrumb(w http.ResponseWriter, r *http.Request) {
	session := rand.Text()
	s.crumbs[session] = rand.Text()
	http.SetCookie(w, &http.Cookie{Name: sessionCookie, Value: session, Path: root, HttpOnly: true})
	writeObject(w, r, object{"crumb": s.crumbs[session], "crumbRequestField": crumbHeader})
}

func (s *Server) hasCrumb(r *http.Request) bool {
	session, err := r.Cookie(sessionCookie)
	return err == nil && s.crumbs[session.Value] != "" && s.crumbs[session.Value] == r.Header.Get(crumbHeader)
}

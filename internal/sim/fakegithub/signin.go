package fakegithub

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const codeLifetime = 10 * time.Minute

// grant is what a code stands for.
type grant struct {
	user                *account
	redirect, challenge string
	expires             time.Time
}

// ClientID names the App to people who sign in.
func (s *Server) ClientID() string { return fmt.Sprintf("Iv1.%016x", appID) }

// ClientSecret is what the App exchanges their codes with.
func (s *Server) ClientSecret() string { return "stand-in-client-secret" }

// UserTokens counts the user access tokens that still work.
func (s *Server) UserTokens() int {
	defer s.lock()()
	return len(s.userTokens)
}

var authorizePage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Sign in · GitHub stand-in</title>
<style>body { font: 16px/1.8 system-ui, sans-serif; max-width: 28rem; margin: 3rem auto; padding: 0 1rem }</style>
<h1>Sign in</h1>
<p>This is a stand-in for GitHub, and it has no passwords. Choose who you are.</p>
<ul>{{range .Accounts}}<li><a href="{{.Link}}">{{.Login}}</a></li>{{end}}</ul>
<p><a href="{{.Cancel}}">Cancel</a></p>
`))

// serveAuthorize lists the accounts. With the parameter "login" it signs that one in at once.
func (s *Server) serveAuthorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	callback, err := url.Parse(query.Get("redirect_uri"))
	switch {
	case query.Get("client_id") != s.ClientID():
		http.Error(w, "No App has this client_id.", http.StatusNotFound)
		return
	case s.hidesAppFrom(query.Get("login")):
		http.NotFound(w, r)
		return
	case err != nil || callback.Host == "" || callback.Scheme != "http" && callback.Scheme != "https":
		http.Error(w, "The redirect_uri is not associated with this application.", http.StatusBadRequest)
		return
	case query.Has("code_challenge") && (query.Get("code_challenge_method") != "S256" || len(query.Get("code_challenge")) != 43):
		http.Error(w, "The code_challenge must have 43 characters and the method S256.", http.StatusBadRequest)
		return
	}
	back := func(name, value string) string {
		callback.RawQuery = url.Values{name: {value}, "state": {query.Get("state")}}.Encode()
		return callback.String()
	}
	if code := s.grantCode(query); code != "" {
		http.Redirect(w, r, back("code", code), http.StatusFound) //nolint:gosec // the stand-in's App has every callback URL
		return
	}
	type choice struct{ Login, Link string }
	var accounts []choice
	for _, login := range s.userLogins() {
		query.Set("login", login)
		accounts = append(accounts, choice{login, "?" + query.Encode()})
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	_ = authorizePage.Execute(w, struct { // a client that left needs no answer
		Accounts []choice
		Cancel   string
	}{accounts, back("error", "access_denied")})
}

func (s *Server) userLogins() (logins []string) {
	defer s.lock()()
	for _, a := range s.accounts {
		if a.json.Type == "User" {
			logins = append(logins, a.login)
		}
	}
	slices.Sort(logins)
	return logins
}

func (s *Server) grantCode(query url.Values) string {
	defer s.lock()()
	user := s.accounts[fold(query.Get("login"))]
	if user == nil || user.json.Type != "User" {
		return ""
	}
	code := rand.Text()
	s.signInCodes[code] = grant{user, query.Get("redirect_uri"), query.Get("code_challenge"), s.now().Add(codeLifetime)}
	return code
}

// serveExchange answers 200 even when it refuses, and JSON only when asked for it, as GitHub does.
func (s *Server) serveExchange(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	if err := r.ParseForm(); err != nil {
		writeError(w, refuse(http.StatusBadRequest, "Cannot read the request: "+err.Error()))
		return
	}
	answer := s.exchange(r.Form)
	if strings.Contains(r.Header.Get("Accept"), "application/json") {
		writeJSON(w, http.StatusOK, encode(answer))
		return
	}
	form := url.Values{}
	for name, value := range answer {
		form.Set(name, value)
	}
	w.Header().Set("Content-Type", "application/x-www-form-urlencoded")
	_, _ = w.Write([]byte(form.Encode())) // a client that left needs no answer
}

func (s *Server) exchange(form url.Values) map[string]string {
	defer s.lock()()
	if form.Get("client_id") != s.ClientID() || form.Get("client_secret") != s.ClientSecret() {
		return map[string]string{"error": "incorrect_client_credentials"}
	}
	granted, found := s.signInCodes[form.Get("code")]
	delete(s.signInCodes, form.Get("code"))
	proof := sha256.Sum256([]byte(form.Get("code_verifier")))
	switch {
	case !found || s.now().After(granted.expires):
		return map[string]string{"error": "bad_verification_code"}
	case form.Has("redirect_uri") && form.Get("redirect_uri") != granted.redirect:
		return map[string]string{"error": "redirect_uri_mismatch"}
	case granted.challenge != "" && granted.challenge != base64.RawURLEncoding.EncodeToString(proof[:]):
		return map[string]string{"error": "invalid_grant"}
	}
	secret := "ghu_" + rand.Text()
	s.userTokens[secret] = granted.user
	return map[string]string{"access_token": secret, "token_type": "bearer", "scope": ""}
}

// asUser guards a route that takes a user access token.
func asUser(handle func(*call, *account) (any, error)) handler {
	return func(c *call) (any, error) {
		_, secret, _ := strings.Cut(c.request.Header.Get("Authorization"), " ")
		user := c.server.userTokens[secret]
		if user == nil {
			return nil, refuse(http.StatusUnauthorized, "Bad credentials")
		}
		return handle(c, user)
	}
}

// reposOf lists those in which a person has been given a role. That a repository is public is not enough.
func (i *Installation) reposOf(user *account) []*Repo {
	return lists.Filter(i.repos(), func(r *Repo) bool { return r.owner == user || r.roles[user] != NoRole })
}

func (c *call) listUserInstallations(user *account) (any, error) {
	reached := lists.Filter(c.server.installations, func(i *Installation) bool { return len(i.reposOf(user)) > 0 })
	return struct {
		TotalCount    int                `json:"total_count"`
		Installations []installationJSON `json:"installations"`
	}{len(reached), page(c, reached, (*Installation).json)}, nil
}

func (c *call) listUserRepos(user *account) (any, error) {
	i := c.namedInstallation()
	if i == nil {
		return nil, errNotFound
	}
	if i.suspendedBy != nil {
		return nil, errSuspended
	}
	repos := i.reposOf(user)
	return struct {
		TotalCount   int        `json:"total_count"`
		Repositories []repoJSON `json:"repositories"`
	}{len(repos), page(c, repos, (*Repo).json)}, nil
}

func (c *call) deleteUserToken() (any, error) {
	s := c.server
	if id, secret, _ := c.request.BasicAuth(); id != s.ClientID() || id != c.params["client_id"] || secret != s.ClientSecret() {
		return nil, errNotFound
	}
	var request struct {
		AccessToken string `json:"access_token"`
	}
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	delete(s.userTokens, request.AccessToken)
	c.status = http.StatusNoContent
	return struct{}{}, nil
}

package web

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// CallbackPath is where GitHub sends people back to, below the public URL.
const CallbackPath = "/signin/callback"

const (
	// flowCookie ties a sign-in to the browser that began it, so any replica can finish it.
	flowCookie = "pleasetest_signin"
	flowLife   = 10 * time.Minute
	// maxReturnBytes keeps that cookie within what browsers store.
	maxReturnBytes = 1000
)

// signInFailures are shown by name on a page of their own, since a code cannot be tried twice.
var signInFailures = map[string]error{
	"stale":  api.Errorf(http.StatusBadRequest, "this sign-in took too long, or began in another tab or browser; it also needs cookies"),
	"denied": api.Errorf(http.StatusForbidden, "the sign-in was cancelled on GitHub"),
	"client": api.Errorf(http.StatusForbidden, "GitHub refuses this server's client ID, client secret or callback URL; its log tells an admin which"),
	"github": api.Errorf(http.StatusFailedDependency, "GitHub did not complete the sign-in; try again in a moment"),
}

var errNoSignIn = api.Errorf(http.StatusNotFound, "this server has no sign-in")

func (s *server) addSignInRoutes() {
	s.handle("GET /signin", s.withSignIn(s.beginSignIn))
	s.handle("GET "+CallbackPath, s.withSignIn(s.finishSignIn))
	s.handle("GET /signin/failed", s.withSignIn(func(_ http.ResponseWriter, r *http.Request) error {
		return cmp.Or(signInFailures[r.URL.Query().Get("why")], ErrNotFound)
	}))
	s.handle("POST /signout", s.withSignIn(s.signOut))
}

func (s *server) withSignIn(serve func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := errNoSignIn
		if s.SignIn != nil {
			err = serve(w, r)
		}
		if err != nil {
			who, _ := s.identify(r) // the answer is the same for anyone
			s.writeErrorPage(w, r, who, err)
		}
	}
}

func (s *server) beginSignIn(w http.ResponseWriter, r *http.Request) error {
	back := s.returnPath(r)
	// The cookie must be set on the host that GitHub will return to. Behind a
	// proxy that rewrites Host the two never match, so this is tried only once.
	if public, err := url.Parse(s.PublicURL); err == nil && !strings.EqualFold(public.Host, r.Host) && !r.URL.Query().Has("moved") {
		redirect(w, strings.TrimRight(s.PublicURL, "/")+"/signin?"+url.Values{"return": {back}, "moved": {"1"}}.Encode())
		return nil
	}
	state, verifier := rand.Text(), rand.Text()+rand.Text()
	http.SetCookie(w, s.cookie(flowCookie, url.Values{"state": {state}, "verifier": {verifier}, "return": {back}}.Encode(), flowLife))
	redirect(w, s.SignIn.AuthorizeURL(state, verifier))
	return nil
}

func (s *server) finishSignIn(w http.ResponseWriter, r *http.Request) error {
	fail := func(why string) error {
		redirect(w, s.root+"/signin/failed?why="+why)
		return nil
	}
	query := r.URL.Query()
	flow, err := url.ParseQuery(s.cookieValue(r, flowCookie))
	if state := flow.Get("state"); err != nil || state == "" || subtle.ConstantTimeCompare([]byte(state), []byte(query.Get("state"))) != 1 {
		return fail("stale")
	}
	http.SetCookie(w, s.cookie(flowCookie, "", 0))
	var visitor forge.Visitor
	switch refusal := query.Get("error"); refusal {
	case "":
		visitor, err = s.SignIn.Finish(r.Context(), query.Get("code"), flow.Get("verifier"))
	case "access_denied":
		return fail("denied")
	default:
		err = errors.Join(forge.ErrBadClient, errors.New(refusal[:min(len(refusal), 100)]))
	}
	if errors.Is(err, forge.ErrBadCode) {
		return fail("stale")
	}
	if err != nil {
		s.Logger.Warn("a sign-in failed", zap.Error(err))
		if errors.Is(err, forge.ErrBadClient) {
			return fail("client")
		}
		return fail("github")
	}
	if err := s.startSession(w, r, visitor); err != nil {
		return err
	}
	s.Logger.Info("a person signed in", zap.String("login", visitor.Login), zap.Int64("user", visitor.ID))
	redirect(w, s.root+localPath(flow.Get("return")))
	return nil
}

func (s *server) signOut(w http.ResponseWriter, r *http.Request) error {
	if http.NewCrossOriginProtection().Check(r) != nil {
		return api.Errorf(http.StatusForbidden, "another site cannot sign you out")
	}
	if err := s.endSession(w, r); err != nil {
		return err
	}
	redirect(w, s.root+"/")
	return nil
}

// returnPath is the page to come back to. Taking it from the Referer keeps the
// address out of the page, so that hidden and absent pages are the same bytes.
func (s *server) returnPath(r *http.Request) string {
	back := r.URL.Query().Get("return")
	if from, err := url.Parse(r.Referer()); back == "" && err == nil {
		back = strings.TrimPrefix(from.RequestURI(), s.root)
	}
	return localPath(back)
}

// localPath returns a path of this server with its query, and "/" for anything else.
func localPath(text string) string {
	to, err := url.Parse(text)
	if err != nil || len(text) > maxReturnBytes || !strings.HasPrefix(text, "/") || strings.HasPrefix(text, "//") ||
		path.Clean(to.Path) != to.Path || strings.Contains(to.Path, `\`) || strings.HasPrefix(to.Path, "/signin") {
		return "/"
	}
	return to.String()
}

func redirect(w http.ResponseWriter, to string) {
	w.Header().Set("Location", to)
	w.WriteHeader(http.StatusSeeOther)
}

// Package playground gives the stand-in for GitHub the pages that people would use:
// a visitor plays a role, comments, pushes, and watches what the App does.
//
// The pages are at the paths of the stand-in's html_url links. They act through the
// stand-in's Go calls alone, so the App hears of a visitor only by webhook.
package playground

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"strconv"
	"sync"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

//go:embed templates assets
var files embed.FS

// Role is somebody whom a visitor can play.
type Role struct {
	Name, Login string
	// May is a sentence on the role's rights.
	May string
	// Suggestions are comments to offer.
	Suggestions []string
}

// Change is a commit that a visitor can push with one click. It is offered while it would change its file.
type Change struct {
	ID, Title string
	// Effect says what to expect.
	Effect string
	Path   string
	Edit   func(content string) string
}

// Job is a job of a pull request's latest run.
type Job struct {
	ID int64
	// State is the outcome, once there is one.
	Name, State, URL string
}

// Options configure the pages.
type Options struct {
	GitHub *fakegithub.Server
	Repo   *fakegithub.Repo
	// Branch is the one that pull requests go into.
	Branch string
	// ServerURL is where pleasetest's own pages are, and Assets serves their files below /assets/.
	ServerURL string
	Assets    http.Handler
	// Roles start with the one that a visitor has at first.
	Roles   []Role
	Changes []Change
	// Project, if set, takes the place of Changes and DataFiles.
	Project Project
	// DataFiles are all that a visitor may edit. No job may run them as code.
	DataFiles []string
	Jobs      func(ctx context.Context, number int) ([]Job, error)
}

type site struct {
	Options
	mux   *http.ServeMux
	pages map[string]*template.Template

	// acting serializes the visitors' actions, and guards spent.
	acting sync.Mutex
	spent  map[actionLimit]int
}

// Mount adds the pages to the stand-in, and keeps other sites and hosts from all of it.
func Mount(options Options) {
	s := &site{Options: options, mux: http.NewServeMux(), pages: map[string]*template.Template{}, spent: map[actionLimit]int{}}
	for _, name := range []string{"index", "thread", "commit", "refusal"} {
		s.pages[name] = template.Must(template.New("layout.html").Funcs(templateFunctions).
			ParseFS(files, "templates/layout.html", "templates/"+name+".html"))
	}
	s.addRoutes()
	options.GitHub.Intercept(func(w http.ResponseWriter, r *http.Request, github http.Handler) {
		if _, pattern := s.mux.Handler(r); pattern == "" {
			LocalOnly(github).ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("Cache-Control", "no-store")
		LocalOnly(s.mux).ServeHTTP(w, r)
	})
}

func (s *site) root() string { return "/" + s.Repo.FullName() }

func (s *site) addRoutes() {
	s.mux.Handle("GET /assets/{name}", s.Assets)
	// A browser asks for this on a page that names no icon, such as the one for signing in.
	s.mux.Handle("GET /favicon.ico", http.RedirectHandler("/assets/icon.svg", http.StatusFound))
	for _, name := range []string{"assets/playground.css", "assets/playground.js"} {
		s.mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, name) })
	}
	routes := map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /{$}":                                      s.showIndex,
		"GET " + s.root():                               s.showIndex,
		"GET " + s.root() + "/pull/{number}":            s.showThread,
		"GET " + s.root() + "/issues/{number}":          s.showThread,
		"GET " + s.root() + "/commit/{sha}":             s.showCommit,
		"POST " + s.root() + "/pulls":                   s.act(s.openPull),
		"POST " + s.root() + "/issues/{number}/comment": s.act(s.comment),
		"POST " + s.root() + "/pull/{number}/push":      s.act(s.pushChange),
		"POST " + s.root() + "/pull/{number}/edit":      s.act(s.pushEdit),
	}
	if s.Project != nil {
		routes["POST "+s.root()+"/pulls"] = s.act(s.openFromProject)
		routes["POST "+s.root()+"/pull/{number}/push"] = s.act(s.pushFromProject)
		routes["POST "+s.root()+"/pull/{number}/merge"] = s.act(s.merge)
	}
	for pattern, serve := range routes {
		s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); err != nil {
				s.writeRefusal(w, err)
			}
		})
	}
}

func (s *site) writeRefusal(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if refused, ok := errors.AsType[*api.Error](err); ok {
		status = refused.Status
	}
	if render(s, w, status, "refusal", err.Error()) != nil {
		http.Error(w, err.Error(), status)
	}
}

// frame is the dot of a page's templates.
type frame[T any] struct {
	Repo, ServerURL string
	Roles           []Role
	// OwnProject says that the repository is the visitor's.
	OwnProject bool
	Data       T
}

func render[T any](s *site, w http.ResponseWriter, status int, page string, data T) error {
	var body bytes.Buffer
	if err := s.pages[page].Execute(&body, frame[T]{s.Repo.FullName(), s.ServerURL, s.Roles, s.Project != nil, data}); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	// A failure here means that the browser has gone.
	_, _ = body.WriteTo(w)
	return nil
}

func (s *site) thread(r *http.Request) (*fakegithub.Thread, error) {
	if number, err := strconv.Atoi(r.PathValue("number")); err == nil {
		if thread := s.Repo.Thread(number); thread != nil {
			return thread, nil
		}
	}
	return nil, api.Errorf(http.StatusNotFound, "There is no such pull request or issue.")
}

// PathOf is where a thread's page is, below the stand-in's URL.
func PathOf(thread *fakegithub.Thread) string {
	kind := "issues"
	if thread.View().IsPull {
		kind = "pull"
	}
	return fmt.Sprintf("/%s/%s/%d", thread.Repo().FullName(), kind, thread.Number())
}

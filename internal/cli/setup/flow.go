// Package setup registers the App on GitHub, and saves what the server needs to act as it.
package setup

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
)

//go:embed page.html
var pageText string

var page = template.Must(template.New("").Parse(pageText))

// Flow is GitHub's manifest flow: a page on loopback posts the manifest to
// GitHub, which sends the browser back with a code for the credentials.
type Flow struct {
	plan     *Plan
	github   *forge.Registry
	listener net.Listener
	// state is in the first page's address too, so other users of the machine cannot learn it.
	state string

	save func(forge.Credentials) error
	mu   sync.Mutex
	app  forge.Credentials
	err  error
	done chan struct{}
}

// Listen prepares the flow on a loopback address.
func Listen(plan *Plan, address string) (*Flow, error) {
	github, err := forge.NewRegistry(plan.GitHubURL)
	if err != nil {
		return nil, err
	}
	if parsed, err := netip.ParseAddrPort(address); err != nil || !parsed.Addr().IsLoopback() {
		return nil, fmt.Errorf("--page-address %q is not a loopback address, such as 127.0.0.1:8090", address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --page-address", err)
	}
	return &Flow{plan: plan, github: github, listener: listener, state: rand.Text(), done: make(chan struct{})}, nil
}

// Address is the host and port of the page.
func (f *Flow) Address() string { return f.listener.Addr().String() }

// URL is the page to open.
func (f *Flow) URL() string { return "http://" + f.Address() + "/?state=" + f.state }

// Run serves until an App is registered and handed to save, or ctx ends.
func (f *Flow) Run(ctx context.Context, save func(forge.Credentials) error) (forge.Credentials, error) {
	f.save = save
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", f.guarded(f.serveStart))
	routes.HandleFunc("GET /registered", f.guarded(f.serveReturn))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(f.listener) }()
	var cause error
	select {
	case <-f.done:
	case <-ctx.Done():
		cause = errors.New("stopped before GitHub handed over an App; if it has made one, delete that before you try again")
	case cause = <-failed:
	}
	// A browser's spare connections would hold up an unbounded wait.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // nothing is left to tell
	}
	// The lock waits for a conversion that is under way.
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.app.ID == 0 {
		return forge.Credentials{}, cause
	}
	return f.app, f.err
}

// view is the page in one of its three states: a Problem, the App, or else the form.
type view struct {
	*Plan
	Problem string
	App     *forge.Settings

	Manifest string
	Events   []forge.Need
	Owners   []owner
}

type owner struct{ Org, Action string }

func (f *Flow) guarded(serve func(*http.Request) (int, view)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status, shown := http.StatusForbidden, view{Problem: "This address is not from the set-up that is running. Open the one in the terminal."}
		if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("state")), []byte(f.state)) == 1 {
			status, shown = serve(r)
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(status)
		_ = page.Execute(w, shown) // a browser that left needs no answer
	}
}

func (f *Flow) serveStart(r *http.Request) (int, view) {
	// Through a tunnel, the browser's port need not be ours.
	manifest, err := json.Marshal(f.plan.manifest(f.github, "http://"+r.Host+"/registered"))
	if err != nil {
		return http.StatusInternalServerError, view{Problem: err.Error()}
	}
	form := view{Plan: f.plan, Manifest: string(manifest), Events: f.plan.events()}
	orgs := []string{f.plan.Org}
	if f.plan.Org == "" {
		orgs = []string{f.plan.Accounts()[0], ""}
	}
	for _, org := range orgs {
		form.Owners = append(form.Owners, owner{org, f.github.NewAppURL(org, f.state)})
	}
	return http.StatusOK, form
}

func (f *Flow) serveReturn(r *http.Request) (int, view) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.app.ID == 0 {
		// A closed tab must not cut off an answer that comes only once.
		app, err := f.github.Convert(context.WithoutCancel(r.Context()), r.URL.Query().Get("code"))
		if err != nil {
			return http.StatusBadGateway, view{Problem: "Could not " + err.Error() + ". Reload this page to try again; GitHub's code lasts an hour."}
		}
		f.app, f.err = app, f.save(app)
		close(f.done)
	}
	if f.err != nil {
		return http.StatusInternalServerError, view{Problem: "The App is registered, but its credentials are not where they belong. The terminal says where they are."}
	}
	return http.StatusOK, view{Plan: f.plan, App: &f.app.Settings}
}

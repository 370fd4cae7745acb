package checkout

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// host serves repositories. Those whose name starts with "secret" need their own token, and no other takes any.
type host struct {
	t      *testing.T
	url    string
	github *fakegithub.Server

	mu       sync.Mutex
	requests []string
	// intercept, if set, may answer a request itself.
	intercept func(http.ResponseWriter, *http.Request) (answered bool)
}

func newHost(t *testing.T) *host {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	h := &host{t: t, github: must.Get(fakegithub.Start(fakegithub.Options{GitDir: t.TempDir()}))}
	t.Cleanup(h.github.Close)
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	h.url = server.URL
	return h
}

func tokenOf(repository string) string {
	if strings.Contains(repository, "/secret") {
		return "ghs_" + strings.ReplaceAll(repository, "/", "_")
	}
	return ""
}

func (h *host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	h.requests = append(h.requests, r.URL.Path)
	intercept := h.intercept
	h.mu.Unlock()
	repository, _, _ := strings.Cut(r.URL.Path[1:], ".git")
	_, token, _ := r.BasicAuth()
	if token != "" && token != tokenOf(repository) {
		h.t.Errorf("%s was sent the token %s", r.URL.Path, token)
	}
	r.Header.Del("Authorization")
	switch {
	case intercept != nil && intercept(w, r):
	case token != tokenOf(repository):
		http.Error(w, "no token", http.StatusUnauthorized)
	default:
		h.github.ServeHTTP(w, r)
	}
}

// answer has the handler take the requests whose path holds a text.
func (h *host) answer(text string, handler http.HandlerFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, text) {
			handler(w, r)
		}
		return strings.Contains(r.URL.Path, text)
	}
}

func outage(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }

func (h *host) takeRequests() (requests []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	requests, h.requests = h.requests, nil
	return requests
}

func (h *host) create(name string, content files) *fakegithub.Repo {
	return must.Get(h.github.CreateRepo(name, fakegithub.RepoOptions{Files: content}))
}

// link is a submodule. Its name is its path unless set, and more is added to its section.
type link struct{ path, url, commit, name, more string }

func linking(links ...link) fakegithub.Change {
	change := fakegithub.Change{Files: files{".gitmodules": ""}, Modes: files{}}
	for _, l := range links {
		if l.name == "" {
			l.name = l.path
		}
		change.Files[".gitmodules"] += fmt.Sprintf("[submodule %q]\n\tpath = %s\n\turl = %s\n%s\n", l.name, l.path, l.url, l.more)
		change.Files[l.path], change.Modes[l.path] = l.commit, "160000"
	}
	return change
}

func commit(repo *fakegithub.Repo, change fakegithub.Change) string {
	return must.Get(repo.Commit("main", change))
}

func propose(repo *fakegithub.Repo, change fakegithub.Change) *fakegithub.Thread {
	return must.Get(repo.OpenPull(fakegithub.NewPull{Author: "author", Title: "A change", Change: change}))
}

// job asks for whole checkouts, as a server does by default. Its server allows the secret repositories that it lists.
type job struct {
	Request
	forge   *host
	allowed []string
	log     strings.Builder
}

func (h *host) job(repo *fakegithub.Repo, pulls ...*fakegithub.Thread) *job {
	name := repo.FullName()
	spec := protocol.Checkout{
		Repository: name, CloneURL: h.url + "/" + name + ".git", CloneToken: tokenOf(name), BaseBranch: "main", BaseSHA: repo.Tip("main"),
		Submodules: true, Tags: true, LFS: true,
	}
	for _, pull := range pulls {
		spec.Heads = append(spec.Heads, protocol.Head{PullRequest: pull.Number(), SHA: pull.View().Head})
	}
	j := &job{forge: h}
	j.Request = Request{Checkouts: []protocol.Checkout{spec}, Run: 1, Access: j.access, Log: &j.log}
	return j
}

func (j *job) spec() *protocol.Checkout { return &j.Checkouts[0] }

func (j *job) access(_ context.Context, r protocol.AccessRequest) (protocol.Access, error) {
	if !slices.Contains(j.allowed, r.Repository) {
		return protocol.Access{}, nil
	}
	return protocol.Access{Repository: r.Repository, CloneURL: j.forge.url + "/" + r.Repository + ".git", CloneToken: tokenOf(r.Repository)}, nil
}

func (j *job) try(cache *Cache) (Tree, error) {
	j.Workspace = j.forge.t.TempDir()
	return cache.Prepare(j.forge.t.Context(), j.Request)
}

func (j *job) prepare(cache *Cache) (tree Tree, dir string) {
	j.forge.t.Helper()
	tree, err := j.try(cache)
	must.OK(j.forge.t, err)
	return tree, filepath.Join(j.Workspace, tree.Dir)
}

func omitted(tree Tree) []string {
	return lists.Map(tree.Omissions, func(o ci.Omission) string { return o.Path + ": " + o.Reason })
}

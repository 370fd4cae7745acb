// Package fakejenkins is a stand-in for a Jenkins whose jobs were written for cms-bot.
// It is written from Jenkins's documented remote API, and shares no code with the client.
// Nothing in it moves by itself: a test starts and ends each build.
package fakejenkins

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// The one user that the stand-in knows.
const (
	User  = "robot"
	Token = "11d0c5a1b7e94f3a8c26d5e7f0a9b4c3d2"
	// Password signs in too, but needs a crumb for a POST.
	Password = "not-a-token"
)

// root is the path under which Jenkins is served, as behind many proxies.
const root = "/jenkins"

// Job defines a parameterised job.
type Job struct {
	// Name is its full name, such as "folder/job".
	Name string
	// Strings and Booleans are its parameters, with their defaults. It drops all others.
	Strings  map[string]string
	Booleans map[string]bool
	Disabled bool
	// ReadOnly keeps User from building and from cancelling.
	ReadOnly bool
}

type job struct {
	Job
	lastNumber int
}

// Build is one request that Jenkins has taken, by a file or by the API.
type Build struct {
	// Job is empty for a file, and File for the API.
	Job, File  string
	Parameters map[string]string
	// Item is its id in the queue. Number is 0 until it starts, and Result is empty until it ends.
	Item, Number int
	Result       string
	Cancelled    bool

	forgotten bool
}

func (b *Build) waits() bool { return b.Number == 0 && !b.Cancelled }

// Server is one Jenkins on loopback.
type Server struct {
	http *httptest.Server

	mu        sync.Mutex
	jobs      map[string]*job
	builds    []*Build
	results   map[string]string
	intercept Interceptor
	signOn    SignOn
	// crumbs are by session.
	crumbs map[string]string
}

// Interceptor sees each request first, and calls next to let the stand-in answer it.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Start serves some jobs. Files need none.
func Start(jobs ...Job) *Server {
	s := &Server{jobs: map[string]*job{}, results: map[string]string{}, crumbs: map[string]string{}}
	for _, defined := range jobs {
		s.jobs[defined.Name] = &job{Job: defined}
	}
	s.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		intercept := s.intercept
		s.mu.Unlock()
		if intercept == nil {
			s.serve(w, r)
		} else {
			intercept(w, r, http.HandlerFunc(s.serve))
		}
	}))
	return s
}

// URL is the root of the remote API.
func (s *Server) URL() string { return s.http.URL + root }

// Close stops the server.
func (s *Server) Close() { s.http.Close() }

// Intercept replaces the interceptor. It may be nil.
func (s *Server) Intercept(interceptor Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = interceptor
}

// Builds returns all that was ever queued or collected, oldest first.
func (s *Server) Builds() []Build {
	s.mu.Lock()
	defer s.mu.Unlock()
	builds := make([]Build, len(s.builds))
	for i, b := range s.builds {
		builds[i] = *b
		builds[i].Parameters = maps.Clone(b.Parameters)
	}
	return builds
}

// StartQueued starts every build that waits.
func (s *Server) StartQueued() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.builds {
		if owner := s.jobs[b.Job]; owner != nil && b.waits() {
			owner.lastNumber++
			b.Number = owner.lastNumber
		}
	}
}

// End starts what waits, and gives one build a result such as SUCCESS or FAILURE.
func (s *Server) End(build Build, result string) {
	s.StartQueued()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.builds[build.Item-1].Result = result
}

// ForgetLeftItems drops the items that have left the queue, as Jenkins does after five minutes.
func (s *Server) ForgetLeftItems() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.builds {
		b.forgotten = !b.waits()
	}
}

func (s *Server) add(b *Build) {
	b.Item = len(s.builds) + 1
	s.builds = append(s.builds, b)
}

func (s *Server) find(matches func(*Build) bool) *Build {
	found, _ := lists.Find(s.builds, matches)
	return found
}

// CMSJobs are jobs with the parameters of cms-bot's, named tests, abort, code-checks and ib.
func CMSJobs() []Job {
	empty := func(names ...string) map[string]string {
		defaults := map[string]string{}
		for _, name := range names {
			defaults[name] = ""
		}
		return defaults
	}
	tests := empty("PULL_REQUESTS", "CONTEXT_PREFIX", "EXTRA_RELVALS_TESTS", "RELEASE_FORMAT", "ARCHITECTURE_FILTER",
		"ENABLE_BOT_TESTS", "SELECTED_GPU_TYPES", "MATRIX_EXTRAS", "EXTRA_MATRIX_ARGS", "RUN_ON_SLAVE", "RUN_LABEL")
	switches := map[string]bool{"BUILD_ONLY": false, "BUILD_FULL_CMSSW": false}
	return []Job{
		{Name: "tests", Strings: tests, Booleans: switches},
		{Name: "abort", Strings: tests, Booleans: switches},
		{Name: "code-checks", Strings: empty("PULL_REQUEST", "CONTEXT_PREFIX", "CMSSW_TOOL_CONF"), Booleans: map[string]bool{"APPLY_PATCH": false}},
		{
			Name: "ib", Strings: empty("RELEASE_NAME", "RELEASE_QUEUE", "ARCHITECTURE", "DATE_FORMAT", "PRODUCTION_ARCH", "RELEASE_LIST", "DOCKER_IMG"),
			Booleans: map[string]bool{"BUILD_PATCH_RELEASE": false, "FORCE_FULL_IB": false, "SKIP_TESTS": false},
		},
	}
}

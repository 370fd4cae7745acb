package jenkins

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/sim/fakejenkins"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const nested = "pull requests/tests"

func connect(t *testing.T, token string, change func(*fakejenkins.Job)) (*Client, *fakejenkins.Server) {
	t.Helper()
	job := fakejenkins.CMSJobs()[0]
	if job.Name = nested; change != nil {
		change(&job)
	}
	server := fakejenkins.Start(job)
	t.Cleanup(server.Close)
	file := filepath.Join(t.TempDir(), "token")
	must.OK(t, os.WriteFile(file, []byte("\ufeff"+token+"\r\n"), 0o600))
	return must.Get(NewClient(&config.Jenkins{URL: server.URL(), User: fakejenkins.User, Token: config.Secret{File: file}})), server
}

func testOf(extra ...string) Request {
	r := Request{Purpose: Test, Parameters: map[string]string{"PULL_REQUESTS": "a/b#1 a/c#2", "BUILD_ONLY": "False", "UNDECLARED": "x"}}
	for pair := range slices.Chunk(extra, 2) {
		r.Parameters[pair[0]] = pair[1]
	}
	return r
}

func TestStartQueuesOneBuildInAFolder(t *testing.T) {
	c, server := connect(t, fakejenkins.Token, nil)
	job, r := must.Get(c.Job(t.Context(), nested, Test)), testOf("RUN_ON_SLAVE", "a && b+c")
	first, duplicate := must.Get(c.Start(t.Context(), job, r)), must.Get(c.Start(t.Context(), job, r))
	builds := server.Builds()
	if first != (Build{Job: nested, Item: 1}) || duplicate != first || len(builds) != 1 || builds[0].Parameters["RUN_ON_SLAVE"] != "a && b+c" {
		t.Errorf("got %v and %v, and Jenkins has %v", first, duplicate, builds)
	}
	if ignored := job.ignores(r); !slices.Equal(ignored, []string{"UNDECLARED"}) {
		t.Errorf("ignored: %v", ignored)
	}
}

func TestFindTellsItsRequestFromOthers(t *testing.T) {
	c, server := connect(t, fakejenkins.Token, nil)
	ctx, r := t.Context(), testOf()
	must.Get(c.Start(ctx, must.Get(c.Job(ctx, nested, Test)), r))
	server.StartQueued()
	job := must.Get(c.Job(ctx, nested, Test))
	for _, other := range []Request{testOf("ARCHITECTURE_FILTER", "el9"), testOf("BUILD_ONLY", "True"), testOf("PULL_REQUESTS", "a/b#1")} {
		must.Get(c.Start(ctx, job, other))
	}
	find := func(want Build) {
		t.Helper()
		if found := must.Get(c.Find(ctx, job, r, job.NextBuild)); found != want {
			t.Errorf("found %+v, want %+v", found, want)
		}
	}
	find(Build{})
	server.StartQueued()
	find(Build{})
	find(must.Get(c.Start(ctx, job, r)))
	server.StartQueued()
	find(Build{Job: nested, Item: 5, Number: 5})
	server.End(server.Builds()[4], "ABORTED")
	find(Build{})
}

func TestLookFollowsABuildOutOfTheQueue(t *testing.T) {
	c, server := connect(t, fakejenkins.Token, nil)
	started := must.Get(c.Start(t.Context(), must.Get(c.Job(t.Context(), nested, Test)), testOf()))
	look := func(number int64, want Result) {
		t.Helper()
		if b, result, err := c.Look(t.Context(), started); err != nil || b.Number != number || result != want {
			t.Errorf("got %+v, %q, %v; want build %d, %q", b, result, err, number, want)
		}
	}
	look(0, "")
	server.StartQueued()
	look(1, "")
	server.ForgetLeftItems()
	server.End(server.Builds()[0], "UNSTABLE")
	look(1, Unstable)
	_, _, err := c.Look(t.Context(), Build{Job: nested, Item: 9})
	must.FailWith(t, err, errForgotten)
}

func TestStop(t *testing.T) {
	for _, when := range []string{"queued", "running", "starting", "ended"} {
		c, server := connect(t, fakejenkins.Token, nil)
		started := must.Get(c.Start(t.Context(), must.Get(c.Job(t.Context(), nested, Test)), testOf()))
		want := "ABORTED"
		switch when {
		case "queued":
			want = ""
		case "running":
			server.StartQueued()
		case "starting":
			server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodPost {
					server.StartQueued()
				}
				next.ServeHTTP(w, r)
			})
		case "ended":
			want = "SUCCESS"
			server.End(server.Builds()[0], want)
		}
		err := c.Stop(t.Context(), started)
		if b := server.Builds()[0]; err != nil || b.Result != want || b.Cancelled != (when == "queued") {
			t.Errorf("%s: %v, %+v", when, err, b)
		}
	}
}

func TestRefusalsDifferFromOutages(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	for _, c := range []struct {
		token   string
		change  func(*fakejenkins.Job)
		status  int
		want    string
		refused bool
	}{
		{token: "wrong", want: "does not accept the user and token", refused: true},
		{token: fakejenkins.Password, want: "needs an API token", refused: true},
		{change: func(j *fakejenkins.Job) { j.Name = "other" }, want: "404 Not Found for the job " + nested, refused: true},
		{change: func(j *fakejenkins.Job) { j.ReadOnly = true }, want: "lacks the permission", refused: true},
		{change: func(j *fakejenkins.Job) { j.Disabled = true }, want: "is disabled", refused: true},
		{change: func(j *fakejenkins.Job) { j.Strings = nil }, want: "has no parameter PULL_REQUESTS", refused: true},
		{status: http.StatusTemporaryRedirect, want: "a redirect is never followed", refused: true},
		{status: http.StatusSeeOther, want: "a redirect is never followed", refused: true},
		{status: http.StatusServiceUnavailable, want: "503"},
		{status: http.StatusTooManyRequests, want: "429"},
	} {
		if c.token == "" {
			c.token = fakejenkins.Token
		}
		client, server := connect(t, c.token, c.change)
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if c.status != 0 && r.Method == http.MethodPost {
				http.Redirect(w, r, elsewhere.URL, c.status)
			} else {
				next.ServeHTTP(w, r)
			}
		})
		job, err := client.Job(t.Context(), nested, Test)
		if err == nil {
			_, err = client.Start(t.Context(), job, testOf())
		}
		if _, refused := errors.AsType[*Refusal](err); err == nil || refused != c.refused || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q with refused=%v", err, c.want, c.refused)
		}
	}
}

package playground

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

type fixture struct {
	github *fakegithub.Server
	pull   *fakegithub.Thread
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	github := must.Get(fakegithub.Start(fakegithub.Options{}))
	t.Cleanup(github.Close)
	repo := must.Get(github.CreateRepo("o/r", fakegithub.RepoOptions{Files: map[string]string{"data": "a\n", "run.sh": "true\n"}}))
	pull := must.Get(repo.OpenPull(fakegithub.NewPull{Author: "author", Title: "<i>Title</i>", Change: fakegithub.Change{Files: map[string]string{"data": "b\n"}}}))
	Mount(Options{
		GitHub: github, Repo: repo, Branch: "main", Assets: http.NotFoundHandler(), DataFiles: []string{"data"},
		Roles:   []Role{{Name: "tester", Login: "tester"}},
		Changes: []Change{{ID: "b", Title: "Say b", Path: "data", Edit: func(string) string { return "b\n" }}},
		Jobs:    func(context.Context, int) ([]Job, error) { return nil, nil },
	})
	return fixture{github, pull}
}

func (f fixture) request(method, path string, form url.Values) *http.Request {
	r := httptest.NewRequest(method, f.github.URL()+path, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

func (f fixture) serve(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	f.github.ServeHTTP(w, r)
	return w
}

func (f fixture) post(path string, form url.Values) *httptest.ResponseRecorder {
	return f.serve(f.request(http.MethodPost, "/o/r/"+path, form))
}

func says(comment string) url.Values { return url.Values{"as": {"tester"}, "comment": {comment}} }

func edits(path, content string) url.Values { return url.Values{"path": {path}, "file": {content}} }

func TestBadFormsAreRefusedAndChangeNothing(t *testing.T) {
	f := newFixture(t)
	before := len(f.github.Activities(0))
	for _, c := range []struct {
		path   string
		form   url.Values
		status int
		reason string
	}{
		{"issues/9/comment", says("hi"), 404, "no such pull request"},
		{"issues/1/comment", url.Values{"as": {f.github.BotLogin()}, "comment": {"hi"}}, 400, "one of the roles"},
		{"issues/1/comment", says(" \r\n"), 400, "Write a comment"},
		{"issues/1/comment", says("\xff"), 400, "UTF-8"},
		{"issues/1/comment", says(strings.Repeat("é", maxText+1)), 413, "4000 characters"},
		{"issues/1/comment", says(strings.Repeat("a", maxFormBytes)), 413, "4000 characters"},
		{"pull/1/edit", edits("run.sh", "false"), 403, "Only these files"},
		{"pull/1/edit", edits("./data", "c"), 403, "Only these files"},
		{"pull/1/edit", edits("data", strings.Repeat("c\n", maxLines+1)), 413, "40 lines"},
		{"pull/1/edit", edits("data", "\ufeffb\r\n"), 409, "Nothing has changed"},
		{"pull/1/edit", edits("data", "b"), 409, "Nothing has changed"},
		{"pull/1/push", url.Values{"change": {"b"}}, 409, "on offer"},
		{"pulls", url.Values{"as": {"tester"}, "change": {"b"}, "title": {strings.Repeat("t", maxTitle+1)}}, 413, "200 characters"},
	} {
		if got := f.post(c.path, c.form); got.Code != c.status || !strings.Contains(got.Body.String(), c.reason) {
			t.Errorf("%s %.60v: got %d, want %d and %q in %s", c.path, c.form, got.Code, c.status, c.reason, got.Body)
		}
	}
	if changes := f.github.Activities(before); len(changes) > 0 {
		t.Errorf("refused forms made %v", changes)
	}
	must.OK(t, f.pull.Close("author"))
	must.Equal(t, f.post("pull/1/edit", edits("data", "c")).Code, http.StatusConflict) // a push to a closed pull request
}

func TestVisitorsActionsAreLimited(t *testing.T) {
	f := newFixture(t)
	for path, a := range map[string]actionLimit{"issues/1/comment": comments, "pulls": pulls} {
		form := says("hi")
		form.Set("change", "b")
		for range a.most {
			if got := f.post(path, form); got.Code != http.StatusSeeOther {
				t.Fatalf("%s: got %d", path, got.Code)
			}
		}
		if got := f.post(path, form); got.Code != http.StatusTooManyRequests {
			t.Errorf("one more than %v got %d", a, got.Code)
		}
	}
}

func TestThePageShowsWhatStands(t *testing.T) {
	f := newFixture(t)
	f.post("issues/1/comment", says("withdrawn"))
	f.post("issues/1/comment", says("first draft"))
	posted := f.pull.Comments()
	for _, err := range []error{
		f.pull.DeleteComment("tester", posted[0].ID), f.pull.EditComment("tester", posted[1].ID, "**final**"),
		f.pull.AddLabels("tester", "kept", "fleeting"), f.pull.RemoveLabel("tester", "fleeting"),
	} {
		must.OK(t, err)
	}
	page := f.serve(f.request(http.MethodGet, PathOf(f.pull), nil)).Body.String()
	for text, shown := range map[string]bool{
		"&lt;i&gt;Title": true, "<strong>final</strong>": true, ">kept<": true, ">-a<": true, ">&#43;b<": true,
		"<i>": false, "withdrawn": false, "first draft": false, "fleeting": false, "run.sh": false,
	} {
		if strings.Contains(page, text) != shown {
			t.Errorf("%q: want shown = %v in\n%s", text, shown, page)
		}
	}
}

func TestOnlyThisMachinesOwnPagesGetThrough(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		method, host, site, destination, origin string
		status                                  int
	}{
		{"GET", "localhost:1", "none", "document", "", 200},
		{"GET", "[::1]", "cross-site", "document", "", 200},
		{"GET", "127.0.0.1.example:1", "same-origin", "empty", "", 421},
		{"GET", "localhost.example", "", "", "", 421},
		{"GET", "", "", "", "", 421},
		{"GET", "127.0.0.1:1", "same-site", "iframe", "", 403},
		{"GET", "127.0.0.1:1", "cross-site", "script", "", 403},
		{"POST", "127.0.0.1:1", "same-origin", "empty", "", 303},
		{"POST", "127.0.0.1:1", "same-site", "document", "", 403},
		{"POST", "127.0.0.1:1", "", "", "http://other.example", 403},
	} {
		r := f.request(c.method, map[string]string{"GET": "/", "POST": "/o/r/issues/1/comment"}[c.method], says("hi"))
		r.Host = c.host
		r.Header.Set("Sec-Fetch-Site", c.site)
		r.Header.Set("Sec-Fetch-Dest", c.destination)
		r.Header.Set("Origin", c.origin)
		if got := f.serve(r); got.Code != c.status || got.Header().Get("X-Frame-Options") != "DENY" {
			t.Errorf("%+v: got %d, %v", c, got.Code, got.Header())
		}
	}
}

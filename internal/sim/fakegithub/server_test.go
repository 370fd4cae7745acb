package fakegithub

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func TestListensOnLoopbackOnly(t *testing.T) {
	must.Contain(t, newWorld(t, Options{}).URL(), "http://127.0.0.1:")
}

func TestPaging(t *testing.T) {
	w := newWorld(t, Options{})
	for i := range 130 {
		must.Get(w.pull.Comment("tester", fmt.Sprint("comment ", i)))
	}
	w.get("/issues/100/comments").has("#=30")
	w.get("/issues/100/comments?page=9223372036854775807").has("#=0")
	firstPage := w.ask(200, "GET /api/v3"+widgets+"/issues/100/comments?per_page=500").has("#=100")
	next := regexp.MustCompile(`<([^>]+/api/v3/[^>]+)>; rel="next"`).FindStringSubmatch(firstPage.header.Get("Link"))
	last := w.ask(200, "GET "+next[1]).has("#=30", "0.body=comment 100")
	must.Equal(t, strings.Contains(last.header.Get("Link"), "next"), false)
}

func TestETagsAndQuota(t *testing.T) {
	w := newWorld(t, Options{RateLimit: 2})
	const get = "GET " + widgets + "/issues/100"
	fresh := w.ask(200, get).has("created_at=2020-01-01T12:00:00Z")
	must.Equal(t, fresh.header.Get("Date"), "Wed, 01 Jan 2020 12:00:00 GMT")
	tag := fresh.header.Get("ETag")
	must.Equal(t, w.ask(304, get, "If-None-Match", tag).header.Get("X-RateLimit-Remaining"), "1")
	must.Get(w.pull.Comment("tester", "hello"))
	w.ask(200, get, "If-None-Match", tag)
	must.Equal(t, w.ask(403, get).header.Get("X-RateLimit-Remaining"), "0")
	w.wait(time.Hour)
	w.ask(200, get)
}

func TestRenamedRepositoryRedirects(t *testing.T) {
	w := newWorld(t, Options{})
	ok(w.repo.Rename("gadgets"))
	w.sent("repository renamed").has("changes.repository.name.from=widgets", "repository.full_name=acme/gadgets")
	location := w.ask(301, "POST /api/v3"+widgets+`/issues/100/labels?x=1 ["a"]`).header.Get("Location")
	must.Equal(t, location, fmt.Sprintf("%s/api/v3/repositories/%d/issues/100/labels?x=1", w.URL(), w.repo.ID()))
	must.Equal(t, w.pull.View().Labels, []string{})
	w.ask(200, "POST "+location+` ["a"]`).has("0.name=a")

	reused := must.Get(w.CreateRepo("acme/widgets", RepoOptions{}))
	w.get("").has(fmt.Sprint("id=", reused.ID()))
}

func TestUnknownRoutesAreRejectedAndRecorded(t *testing.T) {
	w := newWorld(t, Options{})
	w.ask(404, "GET "+widgets+"/issues/7")
	w.ask(501, "PUT "+widgets+"/issues/100/labels")
	must.Equal(t, w.UnknownRoutes(), []Request{{Method: "PUT", Path: widgets + "/issues/100/labels", Status: 501, Write: true}})
	must.Equal(t, w.Requests(0)[0].Route, "/repos/{owner}/{repo}/issues/{issue_number}")
}

func TestFaults(t *testing.T) {
	w := newWorld(t, Options{})
	const post = "POST " + widgets + `/issues/100/comments {"body":"hi"}`
	w.FailNext("POST", "/comments", Fault{Status: 429, Header: http.Header{"Retry-After": {"3"}}})
	w.FailNext("POST", "/comments", Fault{AfterEffect: true})
	must.Equal(t, w.ask(429, post).header.Get("Retry-After"), "3")
	must.Equal(t, len(w.pull.Comments()), 0)
	w.ask(502, post)
	must.Equal(t, len(w.pull.Comments()), 1)

	remove := w.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		must.Get(w.pull.Comment("tester", "first"))
		next.ServeHTTP(rw, r)
	})
	w.ask(201, post)
	remove()
	w.get("/issues/100/comments").has("#=3", "1.body=first")
	must.Equal(t, lists.MapNonNil(w.Requests(0), func(r Request) int { return r.Status }), []int{429, 502, 201, 200})
}

func TestDeliverToSignsKeepsOrderAndNeverRetries(t *testing.T) {
	w := newWorld(t, Options{})
	const count = 20
	received, lost := make(chan string, count), make(chan Delivery, count)
	receiver := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		body := must.Get(io.ReadAll(r.Body))
		mac := hmac.New(sha256.New, []byte(w.WebhookSecret()))
		mac.Write(body)
		must.Equal(t, r.Header.Get("X-Hub-Signature-256"), fmt.Sprintf("sha256=%x", mac.Sum(nil)))
		must.Equal(t, r.Header.Get("X-GitHub-Event"), "issue_comment")
		position := parse(t, body).at("issue.comments")
		if position == "1" {
			rw.WriteHeader(http.StatusInternalServerError)
		}
		received <- position
	}))
	defer receiver.Close()
	stop := w.DeliverTo(receiver.URL, func(d Delivery, _ error) { lost <- d })
	var people sync.WaitGroup
	for range count {
		people.Go(func() { must.Get(w.pull.Comment("tester", "hello")) })
	}
	people.Wait()
	for i := range count {
		must.Equal(t, <-received, fmt.Sprint(i+1))
	}
	stop()
	must.Equal(t, len(lost), 1)
	w.Ping()
	w.sent("ping").has("installation=absent", "hook.type=App")
}

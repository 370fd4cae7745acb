package forge

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// kind names an error as a caller would sort it.
func kind(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.As(err, new(*RateLimitError)):
		return "limited"
	case errors.Is(err, ErrSuspended):
		return "suspended"
	case errors.Is(err, ErrHeadMoved):
		return "head moved"
	case errors.Is(err, ErrNotFound):
		return "not found"
	case errors.As(err, new(*RefusedError)):
		return "refused"
	}
	return "temporary"
}

func kindOf[T any](_ T, err error) string { return kind(err) }

func TestKeysAsPeopleSaveThem(t *testing.T) {
	clean := testKeyPEM()
	for name, key := range map[string][]byte{
		"CRLF and a BOM":   append([]byte("\xef\xbb\xbf"), bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))...),
		"escaped newlines": bytes.ReplaceAll(clean, []byte("\n"), []byte(`\n`)),
		"indented":         bytes.ReplaceAll(append([]byte("\n"), clean...), []byte("\n"), []byte("\n  ")),
		"PKCS 8":           pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must.Get(x509.MarshalPKCS8PrivateKey(testKey()))}),
	} {
		if _, err := New(Options{AppID: 1, PrivateKey: key}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	for cause, options := range map[string]Options{
		"private key": {AppID: 1, PrivateKey: []byte("a client secret")},
		"App ID":      {PrivateKey: testKeyPEM()},
		"API root":    {AppID: 1, PrivateKey: testKeyPEM(), URL: "github.example/api/v3"},
	} {
		if _, err := New(options); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about the %s", err, cause)
		}
	}
}

func TestTokenIsSharedAndRenewedBeforeItExpires(t *testing.T) {
	s := newStub(t)
	s.reply("GET "+stubRepo+"/issues/1", 200, `{"number":1}`)
	readMany := func() {
		var group sync.WaitGroup
		for range 20 {
			group.Go(func() { must.Equal(t, kindOf(s.repo.Issue(t.Context(), 1)), "ok") })
		}
		group.Wait()
	}
	readMany()
	s.advance(57 * time.Minute)
	readMany()
	must.Equal(t, s.minted.Load(), 1)
	s.advance(2 * time.Minute)
	readMany()
	must.Equal(t, s.minted.Load(), 2)
}

func TestRejectedTokenIsRenewedOnce(t *testing.T) {
	s := newStub(t)
	s.mux.HandleFunc("POST "+stubRepo+"/issues/1/comments", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer token-2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, `{"id":9}`)
	})
	must.Equal(t, must.Get(s.repo.CreateComment(t.Context(), 1, "hi")), 9)
	s.expect(`POST /issues/1/comments {"body":"hi"}`, `POST /issues/1/comments {"body":"hi"}`)

	s.reply("GET "+stubRepo+"/issues/2", 401, `{"message":"Bad credentials"}`)
	must.Equal(t, kindOf(s.repo.Issue(t.Context(), 2)), "temporary")
	s.expect("GET /issues/2", "GET /issues/2")
}

func TestTokenIsReplacedOnlyWhenItsPermissionsHaveChanged(t *testing.T) {
	for _, refusal := range []string{"Resource not accessible by integration", "refusing to allow a GitHub App to create or update workflow"} {
		t.Run(refusal, func(t *testing.T) { grantAfter(t, refusal) })
	}
}

func grantAfter(t *testing.T, refusal string) {
	s := newStub(t)
	var granted, unreachable atomic.Bool
	s.mux.HandleFunc("POST /app/installations/5/access_tokens", func(w http.ResponseWriter, _ *http.Request) {
		if unreachable.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		level := map[bool]string{false: "read", true: "write"}[granted.Load()]
		fmt.Fprintf(w, `{"token":"%s-%d","permissions":{"issues":%[1]q}}`, level, s.minted.Add(1))
	})
	s.mux.HandleFunc("POST "+stubRepo+"/issues/1/comments", func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer write-") {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprintf(w, `{"id":9,"message":%q}`, refusal)
	})
	comment := func() string { return kindOf(s.repo.CreateComment(t.Context(), 1, "hi")) }
	must.Equal(t, comment(), "refused")
	must.Equal(t, len(s.take()), 1)
	must.Equal(t, must.Get(s.app.session(stubInstallation).currentToken(t.Context(), "")).value, "read-1")

	granted.Store(true)
	unreachable.Store(true)
	must.Equal(t, comment(), "temporary")
	unreachable.Store(false)
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() { must.Equal(t, comment(), "ok") })
	}
	group.Wait()
	must.Equal(t, s.minted.Load(), 3)
}

func TestCloneTokenIsNarrowAndKeptForHalfItsLife(t *testing.T) {
	s := newStub(t)
	first := must.Get(s.app.CloneToken(t.Context(), stubInstallation, 8, 7, 8))
	s.expect(`POST /app/installations/5/access_tokens {"repository_ids":[7,8],"permissions":{"contents":"read"}}`)
	s.advance(29 * time.Minute)
	must.Equal(t, must.Get(s.app.CloneToken(t.Context(), stubInstallation, 7, 8)), first)
	must.Equal(t, must.Get(s.app.CloneToken(t.Context(), stubInstallation, 7)), "token-2")
	s.advance(2 * time.Minute)
	must.Equal(t, must.Get(s.app.CloneToken(t.Context(), stubInstallation, 7, 8)), "token-3")
	must.Equal(t, kindOf(s.app.CloneToken(t.Context(), stubInstallation)), "refused")
}

func TestUnusableInstallationIsNotAnAbsentLabel(t *testing.T) {
	for status, message := range map[int]string{403: "This installation has been suspended", 404: "Not Found"} {
		s := newStub(t)
		s.reply("POST /app/installations/5/access_tokens", status, fmt.Sprintf(`{"message":%q}`, message))
		must.Equal(t, kindOf(s.repo.RemoveLabel(t.Context(), 1, "hold")), "suspended")
	}
}

func TestKindsOfFailure(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{403, `{"message":"Issue is locked"}`, "refused"},
		{403, `{"message":"This installation has been suspended"}`, "suspended"},
		{404, `{"message":"Not Found"}`, "not found"},
		{405, ``, "refused"},
		{409, `{}`, "refused"},
		{410, `{"message":"This issue was deleted"}`, "not found"},
		{422, `{"message":"Validation Failed","errors":["body is too long"]}`, "refused"},
		{422, `{"message":"Validation Failed","errors":[{"code":"custom","message":"was submitted too quickly"}]}`, "limited"},
		{422, `{"message":"Validation Failed","errors":[{"code":"abuse","field":"base"}]}`, "limited"},
		{202, `{}`, "temporary"},
		{303, ``, "temporary"},
		{304, ``, "temporary"},
		{502, `<html>Unicorn!</html>`, "temporary"},
		{201, `<html>Sign in to the proxy</html>`, "temporary"},
		{201, `{}`, "temporary"},
	} {
		s := newStub(t)
		s.reply("POST "+stubRepo+"/issues/1/comments", c.status, c.body)
		if got := kindOf(s.repo.CreateComment(t.Context(), 1, "hi")); got != c.want {
			t.Errorf("%d %s is %s, want %s", c.status, c.body, got, c.want)
		}
		must.Equal(t, len(s.take()), 1)
	}
}

func TestRefusalNamesTheMissingPermission(t *testing.T) {
	s := newStub(t)
	s.reply("PATCH "+stubRepo+"/issues/comments/3", 403, `{"message":"Resource not accessible by integration"}`,
		"X-Accepted-GitHub-Permissions", "issues=write")
	must.Equal(t, s.repo.EditComment(t.Context(), 3, "hi").Error(),
		"edit a comment: refused with status 403: Resource not accessible by integration (the App needs the permission issues=write)")
}

func TestRateLimitsFailFastUntilTheyEnd(t *testing.T) {
	const secondary = `{"message":"You have exceeded a secondary rate limit","documentation_url":"https://docs.example/#secondary-rate-limits"}`
	budget := func(remaining string) []string {
		reset := fmt.Sprint(epoch.Add(stubSkew + 40*time.Minute).Unix())
		return []string{"X-RateLimit-Limit", "5000", "X-RateLimit-Remaining", remaining, "X-RateLimit-Reset", reset}
	}
	for name, c := range map[string]struct {
		status  int
		body    string
		headers []string
		wait    time.Duration
	}{
		"primary 403":               {403, `{"message":"API rate limit exceeded"}`, budget("0"), 40 * time.Minute},
		"primary 429":               {429, `{}`, budget("0"), 40 * time.Minute},
		"retry-after comes first":   {403, `{}`, append(budget("0"), "Retry-After", "7"), 7 * time.Second},
		"retry-after as a date":     {429, `{}`, []string{"Retry-After", epoch.Add(stubSkew + 9*time.Second).Format(http.TimeFormat)}, 9 * time.Second},
		"secondary with quota left": {403, secondary, budget("4000"), time.Minute},
		"bare 429":                  {429, ``, nil, time.Minute},
		"absurd retry-after":        {429, ``, []string{"Retry-After", "999999999"}, longestLimitWait},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStub(t)
			s.reply("GET "+stubRepo+"/issues/1", c.status, c.body, c.headers...)
			s.reply("GET "+stubRepo+"/issues/2", 200, `{}`)
			for number := 1; number <= 2; number++ {
				_, err := s.repo.Issue(t.Context(), number)
				var limited *RateLimitError
				if !errors.As(err, &limited) || limited.Until.Sub(epoch) != c.wait {
					t.Fatalf("got %v, want a wait of %v", err, c.wait)
				}
				s.advance(c.wait / 2)
			}
			s.expect("GET /issues/1")
			must.Equal(t, kindOf(s.repo.Issue(t.Context(), 2)), "ok")
		})
	}
}

func TestLimitsAndBudgetsArePerInstallation(t *testing.T) {
	var seen []RequestInfo
	s := newStub(t, func(o *Options) {
		o.OnRequest = func(info RequestInfo) { info.Duration = 0; seen = append(seen, info) }
	})
	s.reply("GET /users/first", 429, ``)
	s.reply("GET /users/second", 200, `{"id":4}`, "X-RateLimit-Limit", "5000", "X-RateLimit-Remaining", "12", "X-RateLimit-Reset", "1800000000")
	must.Equal(t, kindOf(s.app.UserByLogin(t.Context(), 5, "first")), "limited")
	must.Equal(t, kindOf(s.app.UserByLogin(t.Context(), 6, "second")), "ok")
	must.Equal(t, s.app.Budgets(), map[int64]Budget{6: {Limit: 5000, Remaining: 12, Reset: time.Unix(1800000000, 0)}})
	mint := RequestInfo{Operation: "create a token", Method: "POST", Status: 201}
	must.Equal(t, seen, []RequestInfo{mint, {5, "read a user", "GET", 429, 0}, mint, {6, "read a user", "GET", 200, 0}})
}

func TestUnresponsiveServerTimesOut(t *testing.T) {
	s := newStub(t, func(o *Options) { o.Timeout = 50 * time.Millisecond })
	s.mux.HandleFunc("GET "+stubRepo+"/issues/1", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	must.Equal(t, kindOf(s.repo.Issue(t.Context(), 1)), "temporary")
}

func TestRedirectedWriteKeepsItsMethodAndBody(t *testing.T) {
	for _, status := range []int{301, 302, 307, 308} {
		s := newStub(t)
		s.app.addressing.Store(addressingByName)
		s.reply("POST /repos/acme/widgets/issues/1/labels", status, ``, "Location", s.url+stubRepo+"/issues/1/labels")
		s.reply("POST "+stubRepo+"/issues/1/labels", 200, `[{"name":"hold"}]`)
		must.Equal(t, must.Get(s.repo.AddLabels(t.Context(), 1, []string{"hold"})), []string{"hold"})
		s.expect(`POST /repos/acme/widgets/issues/1/labels {"labels":["hold"]}`, `POST /issues/1/labels {"labels":["hold"]}`)
	}
}

func TestRedirectsThatAreNotFollowed(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a request reached another server")
	}))
	defer other.Close()
	s := newStub(t)
	for number, c := range []struct{ location, want string }{
		{other.URL + stubRoot + stubRepo + "/issues/1", "refused"},
		{"/login", "refused"},
		{s.url + "/repositories/70/issues/3", "not found"}, // a transferred issue
		{s.url + stubRepo + "/issues/3", "temporary"},      // a loop
	} {
		s.reply(fmt.Sprint("GET ", stubRepo, "/issues/", number), 301, ``, "Location", c.location)
		must.Equal(t, kindOf(s.repo.Issue(t.Context(), number)), c.want)
	}
	s.reply("GET /app", 301, ``, "Location", other.URL+stubRoot+"/app")
	must.Equal(t, kindOf(s.app.Identity(t.Context())), "refused")
}

func TestNamesAreUsedOnlyWhereIDsAreUnknown(t *testing.T) {
	serve := func(idOfName int) *stub {
		s := newStub(t)
		s.app.addressing.Store(addressingUnproven)
		s.reply(stubRepo, 404, ``)
		s.reply(stubRepo+"/", 404, ``)
		s.reply("GET /repos/acme/widgets", 200, fmt.Sprintf(`{"id":%d}`, idOfName))
		s.reply("POST /repos/acme/widgets/issues/1/comments", 201, `{"id":9}`)
		return s
	}
	s := serve(7)
	must.Equal(t, must.Get(s.repo.CreateComment(t.Context(), 1, "hi")), 9)
	s.take()
	must.Equal(t, must.Get(s.repo.CreateComment(t.Context(), 1, "again")), 9)
	s.expect(`POST /repos/acme/widgets/issues/1/comments {"body":"again"}`)

	deletedAndNameReused := serve(8)
	must.Equal(t, kindOf(deletedAndNameReused.repo.CreateComment(t.Context(), 1, "hi")), "not found")
}

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	c := newCache[int](2*(cacheEntryOverhead+101) + 50)
	c.put("a", 1, 100)
	c.put("b", 2, 100)
	c.put("b", 3, 100)
	c.get("a")
	c.put("c", 4, 100)
	c.put("too large", 5, 1000)
	for key, want := range map[string]int{"a": 1, "b": 0, "c": 4, "too large": 0} {
		got, _ := c.get(key)
		must.Equal(t, got, want)
	}
}

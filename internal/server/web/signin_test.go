package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// firstRun is the route that the tests of access read.
const firstRun = "/api/v1/runs/1"

func expect(b *harness.Browser, status int) {
	b.W.Helper()
	b.W.Equal("status", b.Get(firstRun).Code, status)
}

// runIn creates acme/tools, where core-signer has a role, and makes the first run there.
func runIn(w *harness.World, private bool) *fakegithub.Repo {
	repo := w.CreateRepo("acme/tools", private)
	repo.SetCollaborator("core-signer", fakegithub.Read)
	w.Propose(repo, fakegithub.NewPull{}).Say("core-signer", "please test")
	return repo
}

func TestSessionWorksOnEveryReplicaUntilItEnds(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		runIn(w, true)
		reader := w.Browser()
		expect(reader, http.StatusNotFound)
		callback := reader.Authorize("/signin?return=/runs/1%3Fa%3Db", "core-signer")
		w.Restart(harness.Manual)
		answer := reader.Get(callback)
		w.Equal("the way back", answer.Header().Get("Location"), "/runs/1?a=b")
		cookie := answer.Header().Values("Set-Cookie")[1]
		w.Contains(cookie, "__Host-pleasetest_session=", "HttpOnly", "Secure", "SameSite=Lax")
		w.Equal("user tokens that still work", w.GitHub.UserTokens(), 0)
		w.Restart(harness.Manual)
		expect(reader, http.StatusOK)
		w.Equal("a change with a cookie", reader.Do(http.MethodPut, "/api/v1/flavours/cpu/pause").Code, http.StatusUnauthorized)

		reader.Header.Set("Sec-Fetch-Site", "cross-site")
		w.Equal("signing out from elsewhere", reader.Do(http.MethodPost, "/signout").Code, http.StatusForbidden)
		reader.Header.Del("Sec-Fetch-Site")
		copied := w.Browser()
		copied.Header.Set("Cookie", strings.Split(cookie, ";")[0])
		expect(copied, http.StatusOK)
		w.Equal("signing out", reader.Do(http.MethodPost, "/signout").Code, http.StatusSeeOther)
		expect(copied, http.StatusNotFound)

		reader = w.SignIn("core-signer")
		w.Advance(23 * time.Hour)
		expect(reader, http.StatusOK)
		w.Advance(time.Hour)
		expect(reader, http.StatusNotFound)
	}, harness.WithSignIn)
}

func TestDatabaseHoldsNoCookieAndNoUserToken(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.WithSignIn)
	secret := w.SignIn("some-visitor").Jar.Cookies(must.Get(url.Parse(harness.PublicURL)))[0].Value
	log, _ := os.ReadFile(w.Options.Database + "-wal") // there may be none
	stored := string(must.Get(os.ReadFile(w.Options.Database))) + string(log)
	w.Equal("the login is stored", strings.Contains(stored, "some-visitor"), true)
	w.Equal("a secret is stored", strings.Contains(stored, secret) || strings.Contains(stored, "ghu_"), false)
}

func TestSignInIsFinishedOnlyByTheBrowserThatBeganIt(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.WithSignIn)
	const stale = "/signin/failed?why=stale"
	first, second := w.Browser(), w.Browser()
	callback := first.Authorize("/signin", "core-signer")
	w.Equal("without a cookie", second.Next(callback), stale)
	w.Equal("without a cookie or a state", second.Next("/signin/callback?code=x"), stale)
	own := must.Get(url.Parse(second.Authorize("/signin", "someone"))).Query()
	w.Equal("with another state", second.Next(callback), stale)
	own.Set("code", must.Get(url.Parse(first.Authorize("/signin", "core-signer"))).Query().Get("code"))
	w.Equal("with another verifier", second.Next("/signin/callback?"+own.Encode()), stale)

	callback = first.Authorize("/signin", "core-signer")
	w.Equal("as it should be", first.Next(callback), "/")
	w.Equal("twice", first.Next(callback), stale)
}

func TestFailedSignInSaysWhy(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.WithSignIn)
	b := w.Browser()
	ending := func(suffix string) string {
		return b.Get(b.Next(b.Authorize("/signin", "someone") + suffix)).Body.String()
	}
	w.Contains(ending("&error=access_denied"), "cancelled on GitHub")
	w.GitHub.FailNext(http.MethodGet, "/user/installations", fakegithub.Fault{})
	w.Contains(ending(""), "GitHub did not complete")
	w.Equal("user tokens that still work", w.GitHub.UserTokens(), 0)
	w.Options.ClientSecret = []byte("mistyped")
	w.Restart(harness.Manual)
	w.Contains(ending(""), "client secret")
	w.Equal("cookies", len(b.Jar.Cookies(must.Get(url.Parse(harness.PublicURL)))), 0)
}

func TestSignInReturnsOnlyToALocalPath(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.WithSignIn)
	for _, to := range []string{
		"https://other.example/", "//other.example", `/\other.example`, "/\t/other.example", "/a/..//other.example", "/%2Fother.example",
		"javascript:x", "queue", "/signin/failed", "/" + strings.Repeat("a", 2000),
	} {
		b := w.Browser()
		w.Equal(to, b.Next(b.Authorize("/signin?return="+url.QueryEscape(to), "someone")), "/")
	}
	b := w.Browser()
	b.Header.Set("Referer", harness.PublicURL+"/queue?flavour=cpu")
	w.Equal("by the Referer", b.Next(b.Authorize("/signin", "someone")), "/queue?flavour=cpu")
}

func TestSignInBelowAPathOfAPlainHost(t *testing.T) {
	const public = "http://ci.example/bot"
	w := harness.New(t, harness.Manual, harness.WithSignIn, func(w *harness.World) { w.Options.PublicURL = public })
	// The browser's host is another, as it always is behind a proxy that rewrites it.
	b := w.Browser()
	moved := b.Next("/signin?return=/queue")
	w.Equal("the first step", moved, public+"/signin?moved=1&return=%2Fqueue")
	answer := b.Get(strings.TrimPrefix(moved, public))
	w.Contains(answer.Header().Get("Location"), "redirect_uri="+url.QueryEscape(public+"/signin/callback"))
	cookie := must.Get(http.ParseSetCookie(answer.Header().Get("Set-Cookie")))
	w.Equal("the cookie", fmt.Sprintln(cookie.Name, cookie.Path, cookie.Secure), "pleasetest_signin /bot/ false\n")
}

func TestNotFoundPageShowsTheWayIn(t *testing.T) {
	w := harness.New(t, harness.Manual)
	runIn(w, true)
	expect(w.Browser(), http.StatusNotFound)
	expect(w.Admin(), http.StatusOK)
	w.Contains(w.Browser().Get("/runs/1").Body.String(), "--client-id")
	w.Contains(w.Browser().Get("/signin").Body.String(), "--client-id")
	harness.WithSignIn(w)
	w.Restart(harness.Manual)
	w.Contains(w.Browser().Get("/runs/1").Body.String(), "Sign in with GitHub")
}

func TestPollingCostsNoQuotaAndSeesLostAccess(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.WithSignIn)
	repo := runIn(w, true)
	reader, stranger := w.SignIn("core-signer"), w.SignIn("stranger")
	from := w.RequestCount()
	for range 100 {
		w.Advance(6 * time.Second)
		expect(reader, http.StatusOK)
		expect(stranger, http.StatusNotFound)
	}
	statuses := lists.Map(w.GitHub.Requests(from), func(request fakegithub.Request) int { return request.Status })
	w.Equal("GitHub's answers in ten minutes", statuses, []int{200, 304, 304})

	repo.SetCollaborator("core-signer", fakegithub.NoRole)
	w.Advance(3 * time.Minute)
	expect(reader, http.StatusNotFound)
	repo.SetCollaborator("core-signer", fakegithub.Read)
	w.Advance(time.Second)
	expect(w.SignIn("core-signer"), http.StatusOK)
}

func TestManyRepositoriesCauseNoStorm(t *testing.T) {
	const many = 120
	var names []string
	for n := range many {
		names = append(names, fmt.Sprintf("acme/private-%d", n))
	}
	w := harness.NewUninstalled(t, strings.Replace(harness.Manual, "acme/tools", strings.Join(names, ", "), 1), harness.WithSignIn)
	for _, name := range names {
		w.CreateRepo(name, true).SetCollaborator("core-signer", fakegithub.Read)
	}
	w.GitHub.Install("acme", fakegithub.InstallOptions{})
	w.OK(w.Bot.Sweep(w.Context()))
	from := w.RequestCount()
	reader := w.SignIn("core-signer")
	const list = "/api/v1/repositories?limit=200"
	listed := func() (count int) {
		body := reader.Get(list).Body.String()
		for _, name := range names {
			count += min(1, strings.Count(body, `"`+name+`"`))
		}
		return count
	}
	w.Equal("repositories after signing in", listed(), many)
	w.Equal("reads of the API", w.CountRequests(from, http.MethodGet, "")-w.CountRequests(from, http.MethodGet, "/authorize"), 4)

	w.Advance(time.Hour)
	var tabs sync.WaitGroup
	for range 5 {
		tabs.Go(func() { reader.Get(list) })
	}
	tabs.Wait()
	w.Equal("calls for five tabs", w.CountRequests(from, http.MethodGet, "/permission"), 30)
	w.Equal("repositories confirmed", listed(), 30)
	w.Contains(reader.Get(list).Header().Get("Pleasetest-Incomplete"), "is confirmed")
	for range 3 {
		w.Advance(30 * time.Second)
		listed()
	}
	w.Equal("repositories in the end", listed(), many)
	w.Equal("calls in the end", w.CountRequests(from, http.MethodGet, "/permission"), many)
}

func TestNothingPrivateIsShownWhileGitHubCannotSay(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.WithSignIn)
	runIn(w, true)
	reader := w.SignIn("core-signer")
	mend, from := w.FailRequests(http.MethodGet, "/permission"), w.RequestCount()
	w.Advance(3 * time.Minute)
	expect(reader, http.StatusNotFound)
	w.Contains(reader.Get("/runs/1").Body.String(), "GitHub cannot say")
	w.Equal("calls", w.CountRequests(from, http.MethodGet, "/permission"), 1)
	mend()
	w.Advance(15 * time.Second)
	expect(reader, http.StatusOK)
}

func TestAccessFollowsTheAccountAndNotItsLogin(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.WithSignIn)
	repo := runIn(w, true)
	repo.SetCollaborator("ada", fakegithub.Read)
	former := w.SignIn("ada")
	w.OK(w.GitHub.RenameUser("ada", "ada-2"))
	expect(w.SignIn("ada"), http.StatusNotFound)
	repo.SetCollaborator("ada-2", fakegithub.NoRole)
	repo.SetCollaborator("ada", fakegithub.Read)
	w.Advance(3 * time.Minute)
	expect(former, http.StatusNotFound)
	w.Contains(former.Get(firstRun).Header().Get("Pleasetest-Incomplete"), "login on GitHub has changed")
}

func TestRepositoryIsHiddenAtOnce(t *testing.T) {
	t.Parallel()
	type act func(*harness.World, *fakegithub.Repo)
	for name, acts := range map[string][2]act{
		"private":     {func(_ *harness.World, r *fakegithub.Repo) { r.SetPrivate(true) }, func(_ *harness.World, r *fakegithub.Repo) { r.SetPrivate(false) }},
		"removed":     {func(w *harness.World, r *fakegithub.Repo) { w.Installation.RemoveRepo(r) }, func(w *harness.World, r *fakegithub.Repo) { w.Installation.AddRepo(r) }},
		"suspended":   {func(w *harness.World, _ *fakegithub.Repo) { w.Installation.Suspend() }, func(w *harness.World, _ *fakegithub.Repo) { w.Installation.Unsuspend() }},
		"uninstalled": {func(w *harness.World, _ *fakegithub.Repo) { w.Installation.Uninstall() }, func(w *harness.World, _ *fakegithub.Repo) { w.Install() }},
	} {
		for _, noWebhooks := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, webhooks lost: %t", name, noWebhooks), func(t *testing.T) {
				w := harness.New(t, harness.Manual, harness.WithSignIn)
				repo, visitor := runIn(w, false), w.Browser()
				expect(visitor, http.StatusOK)
				w.DropWebhooks = noWebhooks
				acts[0](w, repo)
				if w.RunUntilIdle(); noWebhooks {
					expect(visitor, http.StatusOK)
					w.Sweep()
				}
				expect(visitor, http.StatusNotFound)
				expect(w.Admin(), http.StatusOK)
				acts[1](w, repo)
				w.RunUntilIdle()
				w.Equal("a sweep is asked for", w.Bot.Parts().SweepRequested(), !noWebhooks)
				w.Sweep()
				expect(visitor, http.StatusOK)
			})
		}
	}
}

func TestOldNewsMakesNoRepositoryPublic(t *testing.T) {
	w := harness.New(t, harness.Manual)
	repo := runIn(w, true)
	repo.SetPrivate(false)
	late := w.GitHub.TakeDeliveries()
	repo.SetPrivate(true)
	w.RunUntilIdle()
	w.PostWebhook(late[0])
	w.RunUntilIdle()
	expect(w.Browser(), http.StatusNotFound)

	// It turns private again while a sweep's list is on its way.
	repo.SetPrivate(false)
	w.Sweep()
	expect(w.Browser(), http.StatusOK)
	// A new name gives the sweep something to save.
	w.OK(repo.Rename("gadgets"))
	w.GitHub.TakeDeliveries()
	w.Intercept(http.MethodGet, "/installation/repositories", func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		list := httptest.NewRecorder()
		next.ServeHTTP(list, r)
		repo.SetPrivate(true)
		w.RunUntilIdle()
		rw.WriteHeader(list.Code)
		_, _ = list.Body.WriteTo(rw)
	})
	w.Sweep()
	expect(w.Browser(), http.StatusNotFound)
}

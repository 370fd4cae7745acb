package bot

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func withSignIn(w *world) {
	w.options.ClientID, w.options.ClientSecret = w.github.ClientID(), []byte(w.github.ClientSecret())
}

// browser keeps cookies, and follows no redirect by itself.
type browser struct {
	w      *world
	jar    *cookiejar.Jar
	header http.Header
}

func (w *world) browser() *browser { return &browser{w, must(cookiejar.New(nil)), http.Header{}} }

func (w *world) admin() *browser {
	b := w.browser()
	name := fmt.Sprint("admin-", w.serial.Add(1))
	b.header.Set("Authorization", "Bearer "+must(w.bot.queue.CreateToken(w.Context(), queue.TokenSpec{Name: name, Role: queue.RoleAdmin})))
	return b
}

func (b *browser) do(method, target string) *httptest.ResponseRecorder {
	address := must(url.Parse(publicURL + strings.TrimPrefix(target, publicURL)))
	request := httptest.NewRequest(method, address.String(), nil)
	request.Header = b.header.Clone()
	for _, cookie := range b.jar.Cookies(address) {
		request.AddCookie(cookie)
	}
	answer := b.w.serve(request)
	b.jar.SetCookies(address, answer.Result().Cookies())
	return answer
}

func (b *browser) get(target string) *httptest.ResponseRecorder { return b.do(http.MethodGet, target) }

func (b *browser) next(target string) string { return b.get(target).Header().Get("Location") }

// authorize starts to sign in, picks an account on the stand-in, and returns the callback's address.
func (b *browser) authorize(start, login string) string {
	b.w.github.AddUser(login)
	answer := httptest.NewRecorder()
	b.w.github.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, b.next(start)+"&login="+login, nil))
	return answer.Header().Get("Location")
}

func (w *world) signIn(login string) *browser {
	w.Helper()
	b := w.browser()
	w.equal("the end of the sign-in", b.next(b.authorize("/signin", login)), "/")
	return b
}

// firstRun is the route that the tests of access read.
const firstRun = "/api/v1/runs/1"

func (b *browser) expect(status int) {
	b.w.Helper()
	b.w.equal("status", b.get(firstRun).Code, status)
}

// runIn creates acme/tools, where core-signer has a role, and makes the first run there.
func (w *world) runIn(private bool) *fakegithub.Repo {
	repo := w.createRepo("acme/tools", private)
	repo.SetCollaborator("core-signer", fakegithub.Read)
	w.propose(repo, fakegithub.NewPull{}).say("core-signer", "please test")
	return repo
}

func TestSessionWorksOnEveryReplicaUntilItEnds(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		w.runIn(true)
		reader := w.browser()
		reader.expect(http.StatusNotFound)
		callback := reader.authorize("/signin?return=/runs/1%3Fa%3Db", "core-signer")
		w.restart(manual)
		answer := reader.get(callback)
		w.equal("the way back", answer.Header().Get("Location"), "/runs/1?a=b")
		cookie := answer.Header().Values("Set-Cookie")[1]
		for _, part := range []string{"__Host-pleasetest_session=", "HttpOnly", "Secure", "SameSite=Lax"} {
			w.contains(cookie, part)
		}
		w.equal("user tokens that still work", w.github.UserTokens(), 0)
		w.restart(manual)
		reader.expect(http.StatusOK)
		w.equal("a change with a cookie", reader.do(http.MethodPut, "/api/v1/flavours/cpu/pause").Code, http.StatusUnauthorized)

		reader.header.Set("Sec-Fetch-Site", "cross-site")
		w.equal("signing out from elsewhere", reader.do(http.MethodPost, "/signout").Code, http.StatusForbidden)
		reader.header.Del("Sec-Fetch-Site")
		copied := w.browser()
		copied.header.Set("Cookie", strings.Split(cookie, ";")[0])
		copied.expect(http.StatusOK)
		w.equal("signing out", reader.do(http.MethodPost, "/signout").Code, http.StatusSeeOther)
		copied.expect(http.StatusNotFound)

		reader = w.signIn("core-signer")
		w.advance(23 * time.Hour)
		reader.expect(http.StatusOK)
		w.advance(time.Hour)
		reader.expect(http.StatusNotFound)
	}, withSignIn)
}

func TestDatabaseHoldsNoCookieAndNoUserToken(t *testing.T) {
	w := newWorld(t, manual, withSignIn)
	secret := w.signIn("some-visitor").jar.Cookies(must(url.Parse(publicURL)))[0].Value
	log, _ := os.ReadFile(w.options.Database + "-wal") // there may be none
	stored := string(must(os.ReadFile(w.options.Database))) + string(log)
	w.equal("the login is stored", strings.Contains(stored, "some-visitor"), true)
	w.equal("a secret is stored", strings.Contains(stored, secret) || strings.Contains(stored, "ghu_"), false)
}

func TestSignInIsFinishedOnlyByTheBrowserThatBeganIt(t *testing.T) {
	w := newWorld(t, manual, withSignIn)
	const stale = "/signin/failed?why=stale"
	first, second := w.browser(), w.browser()
	callback := first.authorize("/signin", "core-signer")
	w.equal("without a cookie", second.next(callback), stale)
	w.equal("without a cookie or a state", second.next("/signin/callback?code=x"), stale)
	own := must(url.Parse(second.authorize("/signin", "someone"))).Query()
	w.equal("with another state", second.next(callback), stale)
	own.Set("code", must(url.Parse(first.authorize("/signin", "core-signer"))).Query().Get("code"))
	w.equal("with another verifier", second.next("/signin/callback?"+own.Encode()), stale)

	callback = first.authorize("/signin", "core-signer")
	w.equal("as it should be", first.next(callback), "/")
	w.equal("twice", first.next(callback), stale)
}

func TestFailedSignInSaysWhy(t *testing.T) {
	w := newWorld(t, manual, withSignIn)
	b := w.browser()
	ending := func(suffix string) string {
		return b.get(b.next(b.authorize("/signin", "someone") + suffix)).Body.String()
	}
	w.contains(ending("&error=access_denied"), "cancelled on GitHub")
	w.github.FailNext(http.MethodGet, "/user/installations", fakegithub.Fault{})
	w.contains(ending(""), "GitHub did not complete")
	w.equal("user tokens that still work", w.github.UserTokens(), 0)
	w.options.ClientSecret = []byte("mistyped")
	w.restart(manual)
	w.contains(ending(""), "client secret")
	w.equal("cookies", len(b.jar.Cookies(must(url.Parse(publicURL)))), 0)
}

func TestSignInReturnsOnlyToALocalPath(t *testing.T) {
	w := newWorld(t, manual, withSignIn)
	for _, to := range []string{
		"https://other.example/", "//other.example", `/\other.example`, "/\t/other.example", "/a/..//other.example", "/%2Fother.example",
		"javascript:x", "queue", "/signin/failed", "/" + strings.Repeat("a", 2000),
	} {
		b := w.browser()
		w.equal(to, b.next(b.authorize("/signin?return="+url.QueryEscape(to), "someone")), "/")
	}
	b := w.browser()
	b.header.Set("Referer", publicURL+"/queue?flavour=cpu")
	w.equal("by the Referer", b.next(b.authorize("/signin", "someone")), "/queue?flavour=cpu")
}

func TestSignInBelowAPathOfAPlainHost(t *testing.T) {
	const public = "http://ci.example/bot"
	w := newWorld(t, manual, withSignIn, func(w *world) { w.options.PublicURL = public })
	// The browser's host is another, as it always is behind a proxy that rewrites it.
	b := w.browser()
	moved := b.next("/signin?return=/queue")
	w.equal("the first step", moved, public+"/signin?moved=1&return=%2Fqueue")
	answer := b.get(strings.TrimPrefix(moved, public))
	w.contains(answer.Header().Get("Location"), "redirect_uri="+url.QueryEscape(public+"/signin/callback"))
	cookie := must(http.ParseSetCookie(answer.Header().Get("Set-Cookie")))
	w.equal("the cookie", fmt.Sprintln(cookie.Name, cookie.Path, cookie.Secure), "pleasetest_signin /bot/ false\n")
}

func TestNotFoundPageShowsTheWayIn(t *testing.T) {
	w := newWorld(t, manual)
	w.runIn(true)
	w.browser().expect(http.StatusNotFound)
	w.admin().expect(http.StatusOK)
	w.contains(w.browser().get("/runs/1").Body.String(), "--client-id")
	w.contains(w.browser().get("/signin").Body.String(), "--client-id")
	withSignIn(w)
	w.restart(manual)
	w.contains(w.browser().get("/runs/1").Body.String(), "Sign in with GitHub")
}

func TestPollingCostsNoQuotaAndSeesLostAccess(t *testing.T) {
	w := newWorld(t, manual, withSignIn)
	repo := w.runIn(true)
	reader, stranger := w.signIn("core-signer"), w.signIn("stranger")
	from := w.mark()
	for range 100 {
		w.advance(6 * time.Second)
		reader.expect(http.StatusOK)
		stranger.expect(http.StatusNotFound)
	}
	var statuses []int
	for _, request := range w.github.Requests(from) {
		statuses = append(statuses, request.Status)
	}
	w.equal("GitHub's answers in ten minutes", statuses, []int{200, 304, 304})

	repo.SetCollaborator("core-signer", fakegithub.NoRole)
	w.advance(3 * time.Minute)
	reader.expect(http.StatusNotFound)
	repo.SetCollaborator("core-signer", fakegithub.Read)
	w.advance(time.Second)
	w.signIn("core-signer").expect(http.StatusOK)
}

func TestManyRepositoriesCauseNoStorm(t *testing.T) {
	const many = 120
	var names []string
	for n := range many {
		names = append(names, fmt.Sprintf("acme/private-%d", n))
	}
	w := newUninstalledWorld(t, strings.Replace(manual, "acme/tools", strings.Join(names, ", "), 1), withSignIn)
	for _, name := range names {
		w.createRepo(name, true).SetCollaborator("core-signer", fakegithub.Read)
	}
	w.github.Install("acme", fakegithub.InstallOptions{})
	w.ok(w.bot.Sweep(w.Context()))
	from := w.mark()
	reader := w.signIn("core-signer")
	const list = "/api/v1/repositories?limit=200"
	listed := func() (count int) {
		body := reader.get(list).Body.String()
		for _, name := range names {
			count += min(1, strings.Count(body, `"`+name+`"`))
		}
		return count
	}
	w.equal("repositories after signing in", listed(), many)
	w.equal("reads of the API", w.requests(from, http.MethodGet, "")-w.requests(from, http.MethodGet, "/authorize"), 4)

	w.advance(time.Hour)
	var tabs sync.WaitGroup
	for range 5 {
		tabs.Go(func() { reader.get(list) })
	}
	tabs.Wait()
	w.equal("calls for five tabs", w.requests(from, http.MethodGet, "/permission"), 30)
	w.equal("repositories confirmed", listed(), 30)
	w.contains(reader.get(list).Header().Get("Pleasetest-Incomplete"), "is confirmed")
	for range 3 {
		w.advance(30 * time.Second)
		listed()
	}
	w.equal("repositories in the end", listed(), many)
	w.equal("calls in the end", w.requests(from, http.MethodGet, "/permission"), many)
}

func TestNothingPrivateIsShownWhileGitHubCannotSay(t *testing.T) {
	w := newWorld(t, manual, withSignIn)
	w.runIn(true)
	reader := w.signIn("core-signer")
	mend, from := w.fail(http.MethodGet, "/permission"), w.mark()
	w.advance(3 * time.Minute)
	reader.expect(http.StatusNotFound)
	w.contains(reader.get("/runs/1").Body.String(), "GitHub cannot say")
	w.equal("calls", w.requests(from, http.MethodGet, "/permission"), 1)
	mend()
	w.advance(15 * time.Second)
	reader.expect(http.StatusOK)
}

func TestAccessFollowsTheAccountAndNotItsLogin(t *testing.T) {
	w := newWorld(t, manual, withSignIn)
	repo := w.runIn(true)
	repo.SetCollaborator("ada", fakegithub.Read)
	former := w.signIn("ada")
	w.ok(w.github.RenameUser("ada", "ada-2"))
	w.signIn("ada").expect(http.StatusNotFound)
	repo.SetCollaborator("ada-2", fakegithub.NoRole)
	repo.SetCollaborator("ada", fakegithub.Read)
	w.advance(3 * time.Minute)
	former.expect(http.StatusNotFound)
	w.contains(former.get(firstRun).Header().Get("Pleasetest-Incomplete"), "login on GitHub has changed")
}

func TestRepositoryIsHiddenAtOnce(t *testing.T) {
	t.Parallel()
	type act func(*world, *fakegithub.Repo)
	for name, acts := range map[string][2]act{
		"private":     {func(_ *world, r *fakegithub.Repo) { r.SetPrivate(true) }, func(_ *world, r *fakegithub.Repo) { r.SetPrivate(false) }},
		"removed":     {func(w *world, r *fakegithub.Repo) { w.installation.RemoveRepo(r) }, func(w *world, r *fakegithub.Repo) { w.installation.AddRepo(r) }},
		"suspended":   {func(w *world, _ *fakegithub.Repo) { w.installation.Suspend() }, func(w *world, _ *fakegithub.Repo) { w.installation.Unsuspend() }},
		"uninstalled": {func(w *world, _ *fakegithub.Repo) { w.installation.Uninstall() }, func(w *world, _ *fakegithub.Repo) { w.install() }},
	} {
		for _, deaf := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, webhooks lost: %t", name, deaf), func(t *testing.T) {
				w := newWorld(t, manual, withSignIn)
				repo, visitor := w.runIn(false), w.browser()
				visitor.expect(http.StatusOK)
				w.deaf = deaf
				acts[0](w, repo)
				if w.settle(); deaf {
					visitor.expect(http.StatusOK)
					w.sweep()
				}
				visitor.expect(http.StatusNotFound)
				w.admin().expect(http.StatusOK)
				acts[1](w, repo)
				w.settle()
				w.equal("a sweep is asked for", len(w.bot.sweepNow) > 0, !deaf)
				w.sweep()
				visitor.expect(http.StatusOK)
			})
		}
	}
}

func TestOldNewsMakesNoRepositoryPublic(t *testing.T) {
	w := newWorld(t, manual)
	repo := w.runIn(true)
	repo.SetPrivate(false)
	late := w.github.TakeDeliveries()
	repo.SetPrivate(true)
	w.settle()
	w.post(late[0])
	w.settle()
	w.browser().expect(http.StatusNotFound)

	// It turns private again while a sweep's list is on its way.
	repo.SetPrivate(false)
	w.sweep()
	w.browser().expect(http.StatusOK)
	// A new name gives the sweep something to save.
	w.ok(repo.Rename("gadgets"))
	w.github.TakeDeliveries()
	w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/installation/repositories") {
			next.ServeHTTP(rw, r)
			return
		}
		list := httptest.NewRecorder()
		next.ServeHTTP(list, r)
		repo.SetPrivate(true)
		w.settle()
		rw.WriteHeader(list.Code)
		_, _ = list.Body.WriteTo(rw)
	})
	w.sweep()
	w.browser().expect(http.StatusNotFound)
}

package checkout

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func kindOf(err error) string {
	failure, ok := errors.AsType[*FetchError](err)
	switch {
	case err == nil:
		return "ok"
	case !ok:
		return err.Error()
	case failure.Outage:
		return "outage"
	}
	return "lasting"
}

func answering(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func cutShort(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
	w.Header().Set("Content-Length", "1000")
	_, _ = w.Write([]byte("00"))
}

func hastyCache(t *testing.T) *Cache {
	cache := newCache(t)
	cache.tokenPause = time.Millisecond
	return cache
}

func TestAnOutageIsToldFromALastingFault(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	lib, app := h.create("org/lib", nil), h.create("org/secret", nil)
	change := linking(link{path: "lib", url: "../lib", commit: lib.Tip("main")})
	change.Files[".gitattributes"], change.Files["a.bin"] = "*.bin filter=lfs\n", app.PutLFS("content")
	commit(app, change)
	for _, c := range []struct {
		path   string
		answer http.HandlerFunc
		want   string
	}{
		{"secret.git/info/refs", answering(503), "outage"},
		{"secret.git/info/refs", answering(429), "outage"},
		{"secret.git/info/refs", answering(401), "outage"},
		{"secret.git/info/refs", hangUp, "outage"},
		{"secret.git/info/refs", answering(404), "lasting"},
		{"secret.git/info/refs", answering(403), "lasting"},
		{"secret.git/git-upload-pack", answering(502), "outage"},
		{"secret.git/git-upload-pack", cutShort, "outage"},
		{"lib.git", answering(500), "outage"},
		{"objects/batch", answering(503), "outage"},
		{"objects/batch", hangUp, "outage"},
		{"objects/batch", answering(403), "lasting"},
	} {
		h.answer(c.path, c.answer)
		if _, err := h.job(app).try(hastyCache(t)); kindOf(err) != c.want {
			t.Errorf("%s: got %v, want %s", c.path, err, c.want)
		}
	}
}

func TestOnlyGitHubIsWaitedFor(t *testing.T) {
	t.Parallel()
	h, dead := newHost(t), httptest.NewServer(answering(503))
	defer dead.Close()
	app := h.create("org/app", nil)
	commit(app, linking(link{path: "lib", url: dead.URL + "/lib.git", commit: app.Tip("main")}))
	j := h.job(app)
	j.spec().Hosts = []string{dead.URL}
	_, err := j.try(newCache(t))
	must.Equal(t, kindOf(err), "lasting")

	j.spec().BaseSHA = strings.Repeat("12", 20)
	_, err = j.try(newCache(t))
	must.Equal(t, kindOf(err), "lasting")
}

func TestAStallThatUsesUpTheTimeLimitIsAnOutage(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	j := h.job(h.create("org/app", nil))
	for want, afterwards := range map[bool]int{true: 503, false: 200} {
		var stalled atomic.Bool
		h.answer("/org/app", func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.UserAgent(), "git/") && !stalled.Swap(true) {
				<-r.Context().Done()
			}
			w.WriteHeader(afterwards)
		})
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		j.Workspace = t.TempDir()
		_, err := newCache(t).Prepare(ctx, j.Request)
		cancel()
		must.Equal(t, []bool{err != nil, IsOutage(err)}, []bool{true, want})
	}
}

func TestANewTokenIsGivenTime(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	app := h.create("org/secret", nil)
	refusals := make(chan int, 3)
	refusals <- 401
	refusals <- 403
	refusals <- 404
	h.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
		if len(refusals) == 0 {
			return false
		}
		w.WriteHeader(<-refusals)
		return true
	}
	h.job(app).prepare(hastyCache(t))
}

func TestAPublicTokenGoesToNoOtherHostAndOpensNoPrivateMirror(t *testing.T) {
	t.Parallel()
	private := remote{url: "https://github.example/a/b.git", token: "t", onGitHub: true}
	public := private
	public.public = true
	must.Equal(t, public.cacheKey(), remote{url: private.url}.cacheKey())
	must.Equal(t, public.cacheKey() == private.cacheKey(), false)
	must.Equal(t, public.movedTo("https://github.example/a/c.git").token, "t")
	must.Equal(t, public.movedTo("https://other.example/a/c.git").token, "")
}

func TestAnOwnerThatRefusesTokensIsFetchedWithout(t *testing.T) {
	t.Parallel()
	github := must.Get(fakegithub.Start(fakegithub.Options{GitDir: t.TempDir()}))
	defer github.Close()
	github.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("Authorization") != "" {
			next = answering(403)
		}
		next.ServeHTTP(w, r)
	})
	h := &host{t: t, url: github.URL(), github: github}
	j := h.job(h.create("org/app", nil))
	j.spec().CloneToken, j.spec().Public = "ghs_public", true
	j.prepare(hastyCache(t))
}

package harness

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func (w *World) PushTo(repo *fakegithub.Repo) string {
	return must.Get(repo.Commit("main", w.Change("src/direct.cc")))
}

func (w *World) CreateRepo(name string, private bool) *fakegithub.Repo {
	return must.Get(w.GitHub.CreateRepo(name, fakegithub.RepoOptions{Private: private, Files: map[string]string{"README": "Read me.\n"}}))
}

func (w *World) Install() {
	w.Installation = w.GitHub.Install("acme", fakegithub.InstallOptions{})
	w.RunUntilIdle()
	w.Sweep()
}

func (w *World) PostWebhook(d fakegithub.Delivery) int {
	return w.Serve(must.Get(d.Request(context.Background(), PublicURL+"/webhook"))).Code
}

// Deliver hands over the webhooks that wait, and tells whether there were any.
func (w *World) Deliver() bool {
	deliveries := w.GitHub.TakeDeliveries()
	for _, d := range deliveries {
		if !w.DropWebhooks && w.PostWebhook(d) >= http.StatusMultipleChoices {
			w.Errorf("a %s webhook was not accepted", d.Event)
		}
	}
	return len(deliveries) > 0
}

// CountRequests counts those since a mark that have a method and a route with some ending.
func (w *World) CountRequests(from int, method, ending string) (count int) {
	for _, r := range w.GitHub.Requests(from) {
		if r.Method == method && strings.HasSuffix(r.Route, ending) {
			count++
		}
	}
	return count
}

func (w *World) RequestCount() int { return len(w.GitHub.Requests(0)) }

// FailRequests answers 502 to requests with a method and some text in their path, until mended.
func (w *World) FailRequests(method, part string) (mend func()) {
	w.AllowErrors = true
	return w.GitHub.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == method && strings.Contains(r.URL.Path, part) {
			rw.WriteHeader(http.StatusBadGateway)
			return
		}
		next.ServeHTTP(rw, r)
	})
}

func ReadOnly() fakegithub.InstallOptions {
	permissions := fakegithub.DefaultPermissions()
	for name := range permissions {
		permissions[name] = "read"
	}
	return fakegithub.InstallOptions{Permissions: permissions}
}

// FailDeliveries has GitHub log a failure for each of the next webhooks, and returns them.
func (w *World) FailDeliveries(count int, cause func()) (failed []fakegithub.Delivery) {
	proxy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(http.StatusBadGateway) }))
	defer proxy.Close()
	failures := make(chan fakegithub.Delivery, count)
	cause()
	defer w.GitHub.DeliverTo(proxy.URL, func(d fakegithub.Delivery, _ error) { failures <- d })()
	for range count {
		select {
		case d := <-failures:
			failed = append(failed, d)
		case <-time.After(time.Minute):
			w.Fatal("a webhook never came")
		}
	}
	return failed
}

func GUIDs(deliveries []fakegithub.Delivery) (guids []string) {
	for _, d := range deliveries {
		guids = append(guids, d.GUID)
	}
	return guids
}

func (w *World) Redeliver() []fakegithub.Delivery {
	w.Helper()
	w.OK(w.Bot.Parts().RedeliverWebhooks(w.Context()))
	return w.GitHub.TakeDeliveries()
}

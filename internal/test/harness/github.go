package harness

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// CreateRepo makes a repository with one file.
func (w *World) CreateRepo(name string, private bool) *fakegithub.Repo {
	return must.Get(w.GitHub.CreateRepo(name, fakegithub.RepoOptions{Private: private, Files: map[string]string{"README": "Read me.\n"}}))
}

// Install installs the App on acme, and lets the bot find its repositories.
func (w *World) Install() {
	w.Installation = w.GitHub.Install("acme", fakegithub.InstallOptions{})
	w.RunUntilIdle()
	w.Sweep()
}

// ReadOnly is an installation with every permission only to read.
func ReadOnly() fakegithub.InstallOptions {
	permissions := fakegithub.DefaultPermissions()
	for name := range permissions {
		permissions[name] = "read"
	}
	return fakegithub.InstallOptions{Permissions: permissions}
}

// PushTo adds a commit to main, and returns it.
func (w *World) PushTo(repo *fakegithub.Repo) string {
	return must.Get(repo.Commit("main", w.Change("src/direct.cc")))
}

// PostWebhook returns the status of the bot's answer.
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

// RequestCount is how many requests GitHub has had so far.
func (w *World) RequestCount() int { return len(w.GitHub.Requests(0)) }

// CountRequests counts those since a RequestCount that have a method and a route with some ending.
func (w *World) CountRequests(from int, method, ending string) (count int) {
	for _, r := range w.GitHub.Requests(from) {
		if r.Method == method && strings.HasSuffix(r.Route, ending) {
			count++
		}
	}
	return count
}

// Intercept hands requests with a method and some text in their path to a function, until stopped.
func (w *World) Intercept(method, part string, handle func(rw http.ResponseWriter, r *http.Request, github http.Handler)) (stop func()) {
	return w.GitHub.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == method && strings.Contains(r.URL.Path, part) {
			handle(rw, r, next)
		} else {
			next.ServeHTTP(rw, r)
		}
	})
}

// FailRequests answers 502 to requests with a method and some text in their path, until mended.
func (w *World) FailRequests(method, part string) (mend func()) {
	w.AllowErrors = true
	return w.Intercept(method, part, func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) { rw.WriteHeader(http.StatusBadGateway) })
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

// Redeliver has the bot ask for failed webhooks, and returns those that GitHub would send again.
func (w *World) Redeliver() []fakegithub.Delivery {
	w.Helper()
	w.OK(w.Bot.Parts().RedeliverWebhooks(w.Context()))
	return w.GitHub.TakeDeliveries()
}

// GUIDs names the deliveries.
func GUIDs(deliveries []fakegithub.Delivery) []string {
	return lists.Map(deliveries, func(d fakegithub.Delivery) string { return d.GUID })
}

package cmsbot

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestReadResult(t *testing.T) {
	for text, want := range map[string]Result{
		"+1": {Passed: true},
		"\uFEFF-1 \r\n\r\n**COMMIT**: ABCDEF012\r\n": {Commit: "abcdef012"},
		"+1\nTested at: abcdef0":                     {Passed: true, Commit: "abcdef0", Standalone: true},
		"-code-checks\n\nLogs: there":                {Precheck: true},
		"+code-checks":                               {Precheck: true, Passed: true},
	} {
		if got, isResult := ReadResult(text); !isResult || got != want {
			t.Errorf("%q: got %+v, %v", text, got, isResult)
		}
	}
	for _, text := range []string{"", "please test", "+10", "> +1", "Thanks.\n+1", "+core"} {
		if _, isResult := ReadResult(text); isResult {
			t.Errorf("%q is taken for a result", text)
		}
	}
}

func TestResultAddressIsUnderTheConfiguredOne(t *testing.T) {
	const base, build = "https://ci.example/SDT", "/jenkins-artifacts/pull-request-integration/PR-ab12/7"
	const want = base + "/cgi-bin/get_pr_results" + build + "/pr-result"
	for url, want := range map[string]string{
		base + build:                        want,
		base + build + "/summary.html":      want,
		base + "/jenkins/job/7":             "",
		"http://ci.example/SDT" + build:     "",
		"https://other.example/SDT" + build: "",
		base + ".example/SDT" + build:       "",
		base + "/../private/SDT" + build:    "",
		base + "/%2e%2e/SDT" + build:        "",
		base + "/..;/SDT" + build:           "",
		base + "/x?/SDT" + build:            "",
	} {
		if got := (Run{URLs: []string{url}}).ResultAddress(base); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
	must.Equal(t, (Run{URLs: []string{base + build}}).ResultAddress(""), "")
}

func TestFetchResultIsBounded(t *testing.T) {
	var strayed atomic.Bool
	mux := http.NewServeMux()
	mux.HandleFunc("/private", func(http.ResponseWriter, *http.Request) { strayed.Store(true) })
	mux.HandleFunc("/SDT/text", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "+1") })
	mux.HandleFunc("/SDT/huge", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("x", 1<<20)) })
	mux.Handle("/SDT/moved", http.RedirectHandler("/SDT/text", http.StatusFound))
	mux.Handle("/SDT/away", http.RedirectHandler("/private", http.StatusFound))
	mux.Handle("/SDT/loop", http.RedirectHandler("/SDT/loop", http.StatusFound))
	stalling, stop := context.WithCancel(t.Context())
	mux.HandleFunc("/SDT/stalled", func(_ http.ResponseWriter, r *http.Request) {
		stop()
		<-r.Context().Done()
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	base := server.URL + "/SDT"

	if text, err := FetchResult(t.Context(), base+"/moved", base); text != "+1" || err != nil {
		t.Errorf("a redirect under the address: %q, %v", text, err)
	}
	if text, err := FetchResult(t.Context(), base+"/huge", base); strings.Count(text, "x") != maxResultBytes || err != nil {
		t.Errorf("a huge text: %d bytes, %v", len(text), err)
	}
	for _, path := range []string{"/SDT/away", "/SDT/loop", "/SDT/missing", "/private", "/SDT/stalled"} {
		if _, err := FetchResult(stalling, server.URL+path, base); err == nil || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("%s: got the error %v", path, err)
		}
	}
	if strayed.Load() {
		t.Error("a request left the configured address")
	}
}

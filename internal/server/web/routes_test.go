package web_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/web"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// visit is a request for one route.
type visit struct{ pattern, method, target string }

// fillings has the values to try for each wildcard of a route, and the queries to try on each route.
type fillings struct {
	wildcards map[string][]string
	queries   []string
}

var (
	wildcard  = regexp.MustCompile(`\{(\w+)(?:\.\.\.)?\}`)
	localLink = regexp.MustCompile(`(?:href|src|data-[\w-]+)="([/?][^"#]*)`)
)

// everyVisit fills in every route that is registered, in every way.
func everyVisit(w *harness.World, fill fillings) (visits []visit) {
	w.Helper()
	admin := w.Admin()
	patterns := slices.Concat(web.Patterns(w.Bot.Parts().Pages()), []string{
		"GET /metrics", "GET /healthz", "GET /readyz", "POST /webhook", "GET " + protocol.Prefix + "demand", "POST " + protocol.Prefix + "claim",
	})
	for _, pattern := range patterns {
		method, path, hasMethod := strings.Cut(pattern, " ")
		if !hasMethod {
			method, path = http.MethodGet, pattern+"unknown"
		}
		targets := []string{strings.TrimSuffix(path, "{$}")}
		for _, match := range wildcard.FindAllStringSubmatch(path, -1) {
			values := fill.wildcards[match[1]]
			if len(values) == 0 {
				w.Fatalf("%s: this test has no values for %s; give it some that lead to its data", pattern, match[0])
			}
			var filled []string
			for _, target := range targets {
				for _, value := range values {
					filled = append(filled, strings.Replace(target, match[0], url.PathEscape(value), 1))
				}
			}
			targets = filled
		}
		for _, target := range targets {
			visits = append(visits, visit{pattern, method, target})
			// What does not exist needs no more than one visit.
			if method == http.MethodGet && target != "/metrics" && admin.Get(target).Code != http.StatusNotFound {
				for _, query := range fill.queries {
					visits = append(visits, visit{pattern, method, target + "?" + query})
				}
			}
		}
	}
	return visits
}

// withLinks adds the visits that following a browser's links leads to.
func withLinks(b *harness.Browser, visits []visit) []visit {
	const most = 3000
	seen := map[string]bool{}
	for _, v := range visits {
		seen[v.target] = true
	}
	for i := 0; i < len(visits) && len(visits) < most; i++ {
		v := visits[i]
		if v.method != http.MethodGet || strings.HasPrefix(v.target, "/api/") || v.pattern != "a link" && strings.Contains(v.target, "?") {
			continue
		}
		for _, match := range localLink.FindAllStringSubmatch(b.Get(v.target).Body.String(), -1) {
			if target := must.Get(must.Get(url.Parse(v.target)).Parse(html.UnescapeString(match[1]))).RequestURI(); !seen[target] {
				seen[target] = true
				visits = append(visits, visit{"a link", http.MethodGet, target})
			}
		}
	}
	return visits
}

// transcript is all that a client learns from an answer.
func transcript(answer *httptest.ResponseRecorder) string {
	var text strings.Builder
	fmt.Fprintln(&text, answer.Code)
	for _, name := range slices.Sorted(maps.Keys(answer.Header())) {
		if name != "Etag" {
			fmt.Fprintln(&text, name, answer.Header()[name])
		}
	}
	if unpacked, err := gzip.NewReader(bytes.NewReader(answer.Body.Bytes())); err == nil {
		var archive bytes.Buffer
		must.Get(archive.ReadFrom(unpacked))
		return text.String() + archive.String()
	}
	return text.String() + answer.Body.String()
}

func numbers(last int) (all []string) {
	for n := 1; n <= last; n++ {
		all = append(all, fmt.Sprint(n))
	}
	return all
}

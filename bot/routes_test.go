package bot

import (
	"archive/tar"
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

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/web"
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
func (w *world) everyVisit(fill fillings) (visits []visit) {
	w.Helper()
	admin := w.admin()
	patterns := slices.Concat(web.Patterns(w.bot.pages()), []string{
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
			if method == http.MethodGet && target != "/metrics" && admin.get(target).Code != http.StatusNotFound {
				for _, query := range fill.queries {
					visits = append(visits, visit{pattern, method, target + "?" + query})
				}
			}
		}
	}
	return visits
}

// withLinks adds the visits that following a browser's links leads to.
func (b *browser) withLinks(visits []visit) []visit {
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
		for _, match := range localLink.FindAllStringSubmatch(b.get(v.target).Body.String(), -1) {
			if target := must(must(url.Parse(v.target)).Parse(html.UnescapeString(match[1]))).RequestURI(); !seen[target] {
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
		must(archive.ReadFrom(unpacked))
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

// leaveTraces has a job write a log, results and an artifact, whose texts come from name.
func (w *world) leaveTraces(job *protocol.Assignment, name func(what string) string) {
	w.Helper()
	must(w.runner.AppendLog(w.Context(), job.Lease, 0, []byte(name("log")+"\n\x1b[31merror: "+name("log")+"\x1b[0m\n")))
	finding := report.Finding{Headline: name("headline"), Excerpt: name("excerpt"), Line: 2}
	w.ok(w.runner.SendResults(w.Context(), job.Lease, report.Results{
		Counts: report.Counts{Failed: 2}, FromLog: true, Failures: []report.Case{
			{Test: name("test"), Status: report.Failed, Finding: finding},
			// Triage sets this one beside its failure in the baseline.
			{Test: "everywhere", Status: report.Failed, Finding: finding},
		},
	}))
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files, content := tar.NewWriter(zipped), name("content")
	w.ok(files.WriteHeader(&tar.Header{Name: strings.ReplaceAll(name("artifact"), "/", "") + ".html", Mode: 0o644, Size: int64(len(content))}))
	must(files.Write([]byte(content)))
	w.ok(files.Close())
	w.ok(zipped.Close())
	w.ok(w.runner.UploadArtifacts(w.Context(), job.Lease, &archive))
}

// failAll fails every job that waits, leaving traces.
func (w *world) failAll(name func(what string) string) {
	w.Helper()
	w.settle()
	for job := w.takeJob(); job != nil; job = w.takeJob() {
		w.leaveTraces(job, name)
		w.finish(job, name("detail"))
		w.settle()
	}
}

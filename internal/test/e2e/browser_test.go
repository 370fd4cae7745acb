package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestBrowserNoticesErrorsAndWidePages(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "style-src 'none'")
		_, _ = io.WriteString(w, `<!doctype html><p style="color: red">`+strings.Repeat("wide", 20)+`</p><script>throw new Error("broken")</script>`)
	}))
	defer server.Close()
	browser := NewBrowser(t)
	browser.Tolerate("Content Security Policy|broken")
	browser.Open(server.URL)
	must.Eventually(t, "both errors", func() bool {
		browser.mu.Lock()
		defer browser.mu.Unlock()
		seen := strings.Join(browser.errors, "\n")
		return strings.Contains(seen, "Content Security Policy") && strings.Contains(seen, "broken")
	})
	want(t, "sideways scrolling on a desktop", browser.ScrollsSideways(), false)
	browser.Resize(390, 800)
	want(t, "sideways scrolling on a phone", browser.ScrollsSideways(), true)
}

// inSight is an expression for whether a line of the log is within its frame.
func inSight(line int) string {
	return fmt.Sprintf(`(() => { const line = document.getElementById("L%d")?.getBoundingClientRect(),
		frame = document.querySelector(".log").getBoundingClientRect(); return line && line.top >= frame.top && line.bottom <= frame.bottom + 1 })()`, line)
}

func TestBrowserReadsALargeLog(t *testing.T) {
	f := newFleet(t, "      unit: {run: sh job.sh}\n", "public-url", "http://ci.example")
	browser := NewBrowser(t)
	f.runner("node")
	pull := f.request(`await() { until [ -e "$MEET/$1" ]; do sleep 0.05; done; }
seq 30000; await second; seq 30001 31000; await third
printf '[ RUN      ] Sum.Big\n\033[31mCUDA error cudaErrorIllegalAddress: <b>bad</b>\033[0m\n[  FAILED  ] Sum.Big (1 ms)\n'
seq 31001 60000; exit 1
`, "please test")
	release := func(name string) { must.OK(t, os.WriteFile(filepath.Join(f.meet, name), nil, 0o600)) }
	awaitLast := func(text string) (line int) {
		browser.AwaitText(".line:last-child", text)
		return Evaluate[int](browser, `Number(document.querySelector(".line:last-child").id.slice(1))`)
	}
	must.Eventually(t, "the job", func() bool { status, _ := f.server.Get("/jobs/1"); return status == http.StatusOK })

	// It follows the end, until the reader scrolls away.
	browser.Open(f.server.URL + "/jobs/1")
	awaitLast("30000")
	release("second")
	end := awaitLast("31000")
	browser.Await(inSight(end))
	Evaluate[int](browser, `document.querySelector(".log").scrollTop -= 2000`)
	browser.AwaitText(".viewer footer", "End follows it")
	release("third")
	browser.AwaitText("#heading", "failed")
	browser.Await(`!document.querySelector("[data-go=headline]").hidden`)
	browser.Await(inSight(end - 105))

	// Every link of the comment resolves, and one leads to the line that the page opens at anyway.
	headline := end + 2
	comment := f.AwaitComment(pull, "result")
	must.Contain(t, comment, fmt.Sprintf("http://ci.example/jobs/1?attempt=1#L%d)", headline), "http://ci.example/runs/1)")
	for _, check := range pull.CheckRuns() {
		comment += fmt.Sprintf("%s %s (%s)", check.Summary, check.Text, check.DetailsURL)
	}
	for _, link := range regexp.MustCompile(`http://ci\.example([^)#]*)`).FindAllStringSubmatch(comment, -1) {
		status, _ := f.server.Get(link[1])
		want(t, "the status of "+link[0], status, http.StatusOK)
	}
	browser.Open(f.server.URL + "/jobs/1")
	browser.Await(inSight(headline))
	want(t, "the headline", browser.Text(".first-error .fg-red"), "CUDA error cudaErrorIllegalAddress: <b>bad</b>")

	browser.Click(fmt.Sprintf("#L%d a", headline+1))
	want(t, "the address", strings.HasSuffix(Evaluate[string](browser, "location.href"), fmt.Sprint("/jobs/1#L", headline+1)), true)
	browser.Open(f.server.URL + "/jobs/1?attempt=1#L5000")
	browser.Await(inSight(5000))
	browser.Type(".go input", "45000\r")
	browser.Await(inSight(45000))
	browser.Type(".find input", "59999\r")
	browser.AwaitText(".chosen", "59999")
	browser.Click("[data-go=start]")
	browser.Await(inSight(1))

	// Scrolling slides a bounded stretch of consecutive lines, both ways.
	browser.Await(`(document.querySelector(".log").scrollTop += 1e6, document.getElementById("L2000"))`)
	const consecutive = `(() => { const lines = [...document.querySelectorAll(".line")].map((e) => Number(e.id.slice(1)));
		return lines.length <= 1200 && lines.every((n, i) => n === lines[0] + i) })()`
	want(t, "the lines after scrolling down", Evaluate[bool](browser, consecutive+` && !document.getElementById("L1")`), true)
	browser.Await(`(document.querySelector(".log").scrollTop = 0, document.getElementById("L1"))`)
	want(t, "the lines after scrolling up", Evaluate[bool](browser, consecutive), true)
	browser.Resize(390, 800)
	want(t, "sideways scrolling on a phone", browser.ScrollsSideways(), false)
}

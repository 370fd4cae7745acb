package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// visit is `pleasetest demo --play`, with a browser on its pull request.
type visit struct {
	*Browser
	pull, standIn, server, paceFile string
}

func startVisit(t *testing.T) *visit {
	t.Helper()
	browser, dir := NewBrowser(t), t.TempDir()
	demo := Start(t, Command{Args: []string{"demo", "--play"}, Env: []string{"TMPDIR=" + dir}})
	t.Cleanup(func() {
		// A live page would complain of the demo's end, which comes before the browser's.
		if !t.Failed() {
			browser.Open("about:blank")
		}
	})
	addresses := demo.AwaitOutput(`(?s)Play at +((http://[^/]+)\S+).*Still serving at (\S+) `)
	paceFiles := must.Get(filepath.Glob(filepath.Join(dir, "*", "pace")))
	want(t, "pace files", len(paceFiles), 1)
	v := &visit{browser, addresses[1], addresses[2], addresses[3], paceFiles[0]}
	v.setPace("")
	v.Open(v.pull)
	v.AwaitText("#labels", "tests-pending")
	v.AwaitText(".reaction", "👍")
	return v
}

// setPace sets the seconds that jobs wait after each line.
func (v *visit) setPace(seconds string) {
	must.OK(v.t, os.WriteFile(v.paceFile, []byte(seconds), 0o600))
}

func (v *visit) say(login, comment string) {
	v.t.Helper()
	v.Do(chromedp.Evaluate[chromedp.Void](element("input[value="+login+"]") + ".click()"))
	v.Type("#comment", comment+kb.Tab+kb.Enter)
	v.Await(element("#comment") + `.value === ""`)
}

// press and follow do not aim the mouse, since a live page may move under it.
func (v *visit) press(selector string) {
	v.t.Helper()
	v.Type(selector, kb.Enter)
}

func (v *visit) follow(link string) {
	v.t.Helper()
	v.Await(element(link))
	target := Evaluate[string](v.Browser, element(link)+".href")
	v.press(link)
	v.Await(fmt.Sprintf("location.href.startsWith(%q)", target))
}

// markPage returns a check that the page has not been loaded again.
func (v *visit) markPage() (wantSamePage func()) {
	Evaluate[bool](v.Browser, "window.marked = true")
	return func() {
		v.t.Helper()
		if !Evaluate[bool](v.Browser, "window.marked === true") {
			v.t.Error("the page was loaded again")
		}
	}
}

// Each browser costs a test seconds, so one visit does several things in turn.
func TestBrowserPlaysAPullRequestToItsMerge(t *testing.T) {
	t.Parallel()
	v := startVisit(t)

	v.setPace("3")
	v.say("tester", "please test")
	v.AwaitText("#labels", "tests-started")
	v.AwaitText("#jobs", "running")
	v.follow("#jobs a")
	wantSamePage := v.markPage()
	v.AwaitText("main", "Reading cuda.spec")
	const lastLine = "The package has 480 MB"
	if strings.Contains(v.Text("main"), lastLine) {
		t.Fatal("the log was complete before it could be followed")
	}
	v.setPace("")
	v.AwaitText("main", lastLine)
	wantSamePage()

	v.Open(v.pull)
	wantSamePage = v.markPage()
	v.AwaitText("#labels", "tests-rejected")
	v.AwaitText(".by-bot summary", "1 also in the IB")
	v.press("#change-fix button")
	v.AwaitText("#labels", "tests-pending")
	v.AwaitText(".diff .good", "warp_reduce sm_90 gfx90a gfx942")
	v.Await(`!document.querySelector("form[aria-busy]")`)
	v.say("passer-by", "please test")
	v.AwaitText(".reaction", "👎")
	v.say("tester", "please test")
	v.AwaitText("#labels", "tests-approved")
	v.say("externals-signer", "+1")
	v.AwaitText("#labels", "fully-signed")
	wantSamePage()

	t.Log("every page fits a phone")
	v.wantPagesToFitAPhone()

	t.Log("pleasetest's page leads back to the stand-in's")
	v.Open(v.pull)
	v.follow("#check > p a")
	v.follow(fmt.Sprintf("main a[href^=%q]", v.pull))
	v.say("release-manager", "+1")
	v.AwaitText("#state", "merged")
}

// wantPagesToFitAPhone follows links to one page of each kind.
func (v *visit) wantPagesToFitAPhone() {
	v.t.Helper()
	v.Resize(390, 800)
	seen := map[string]bool{}
	for waiting := []string{v.pull, v.server + "/"}; len(waiting) > 0; waiting = waiting[1:] {
		address := must.Get(url.Parse(waiting[0]))
		kind := kindOfPage(address)
		if seen[kind] {
			continue
		}
		seen[kind] = true
		v.Open(waiting[0])
		Evaluate[bool](v.Browser, `[...document.querySelectorAll("details")].every((fold) => fold.open = true)`)
		if v.ScrollsSideways() {
			v.t.Errorf("%s scrolls sideways", waiting[0])
		}
		for _, link := range Evaluate[[]string](v.Browser, `[...document.querySelectorAll("a[href]")].map((a) => new URL(a.getAttribute("href"), location).href)`) {
			if strings.HasPrefix(link, v.server+"/") || strings.HasPrefix(link, v.standIn+"/") {
				if v.isPage(link) {
					waiting = append(waiting, link)
				}
			}
		}
	}
	server := strings.TrimPrefix(v.server, "http://")
	for _, kind := range []string{"/", "/threads/example/externals/N", "/runs/N", "/jobs/N", "/queue", "/ibs", "/commands"} {
		if !seen[server+kind] {
			v.t.Errorf("no link leads to %s; saw %v", kind, seen)
		}
	}
}

func kindOfPage(address *url.URL) string {
	parts := strings.Split(address.Path, "/")
	for i, part := range parts {
		if strings.ContainsAny(part, "0123456789") {
			parts[i] = "N"
		}
	}
	return address.Host + strings.Join(parts, "/")
}

// isPage leaves out files and redirects, and fails the test on a broken link.
func (v *visit) isPage(link string) bool {
	v.t.Helper()
	request := must.Get(http.NewRequest(http.MethodGet, link, nil))
	response, err := http.DefaultTransport.RoundTrip(request)
	must.OK(v.t, err)
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		v.t.Errorf("the link to %s gives %s", link, response.Status)
	}
	return response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
}

func TestBrowserKeepsWhatAVisitorDoesAcrossUpdates(t *testing.T) {
	t.Parallel()
	v := startVisit(t)
	v.Tolerate(`status of 409 .*/edit`)
	v.press("#check summary")
	// The status comment will get another fold before this one.
	v.press(".by-bot summary")
	fold := v.Text(".by-bot details[open] summary")
	v.press("#editor-0 summary")
	v.press("#editor-0 button")
	v.AwaitText("#editor-0 .problem", "Nothing has changed")
	v.Type("#editor-0 textarea", "scan sm_90\r")
	v.Type("#comment", "half a thought"+kb.ArrowLeft+kb.ArrowLeft)

	// Somebody else pushes to that file and tests, which changes the page above, below and beside the forms.
	post := func(path string, form url.Values) {
		response, err := http.PostForm(path, form)
		must.OK(t, err)
		response.Body.Close()
		want(t, "the status", response.StatusCode, http.StatusOK)
	}
	post(v.pull+"/push", url.Values{"change": {"break"}})
	post(strings.Replace(v.pull, "/pull/", "/issues/", 1)+"/comment", url.Values{"as": {"tester"}, "comment": {"please test"}})
	v.AwaitText("#labels", "tests-rejected")
	v.AwaitText(".by-bot", "Kernels.vector_add")
	v.AwaitText(".by-bot", "Blocked: the tests failed")
	for _, kept := range []string{
		`document.activeElement.id === "comment"`,
		`document.activeElement.value === "half a thought" && document.activeElement.selectionStart === 12`,
		element("#editor-0") + ".open && !" + element("#editor-1") + ".open",
		element("#editor-0 textarea") + `.value.includes("scan sm_90\n")`,
		element("#check details") + ".open",
		fmt.Sprintf(`[...document.querySelectorAll(".by-bot details[open] summary")].map((e) => e.textContent).join() === %q`, fold),
	} {
		want(t, kept, Evaluate[bool](v.Browser, kept), true)
	}

	t.Log("the edit goes in, a suggestion fills the box, and the role lasts to a new pull request")
	v.press("#editor-0 button")
	v.AwaitText(".diff .good", "+scan sm_90")
	v.Type("input[value=tester]", kb.ArrowRight)
	v.press("[data-role=contributor] button")
	want(t, "the comment", Evaluate[string](v.Browser, element("#comment")+".value"), "status")
	v.Open(v.standIn)
	v.Type("input[name=title]", "<b>Mine</b>"+kb.Enter)
	v.AwaitText("h1", "<b>Mine</b> #")
	v.AwaitText("#timeline header", "contributor")
	v.AwaitText("#labels", "externals-pending")

	t.Log("signing in goes through the stand-in")
	v.Open(v.server)
	v.press(".account a")
	v.press(`a[href*="login=tester"]`)
	v.AwaitText(".account", "tester")
}

func TestBrowserOnAnotherSiteCannotReachTheDemo(t *testing.T) {
	t.Parallel()
	v := startVisit(t)
	v.Tolerate(`status of 403|frame|ERR_BLOCKED_BY_RESPONSE|X-Frame-Options`)
	comment := strings.Replace(v.pull, "/pull/", "/issues/", 1) + "/comment"
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><a href=%q>A link</a><iframe src=%q></iframe><iframe src=%q></iframe>
			<form method=post action=%q><input name=as value=tester><input name=comment value="from elsewhere"><button>Post</button></form>`,
			v.pull, v.pull, v.server, comment)
	}))
	defer other.Close()

	v.Open(other.URL)
	for _, address := range []string{v.pull, v.server + "/api/v1/runs"} {
		outcome := Evaluate[string](v.Browser, fmt.Sprintf(`fetch(%q, {mode: "no-cors"}).then(() => "loaded", () => "blocked")`, address))
		want(t, "fetching "+address, outcome, "blocked")
	}
	must.Eventually(t, "both frames to be refused", func() bool {
		v.mu.Lock()
		defer v.mu.Unlock()
		return strings.Count(strings.Join(v.errors, "\n"), "Refused to display")+strings.Count(strings.Join(v.errors, "\n"), "frame-ancestors 'none'") >= 2
	})
	v.press("button")
	v.AwaitText("body", "cross-origin request detected")
	v.Open(other.URL)
	v.follow("a")
	if strings.Contains(v.Text("#timeline"), "from elsewhere") {
		t.Error("another site wrote a comment")
	}

	for _, address := range []string{v.pull, v.standIn + "/api/v3/app", v.server + "/", v.server + "/metrics"} {
		request := must.Get(http.NewRequest(http.MethodGet, address, nil))
		request.Host = "rebound.example:" + request.URL.Port()
		response, err := http.DefaultClient.Do(request)
		must.OK(t, err)
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		want(t, address+" under another name", response.StatusCode, http.StatusMisdirectedRequest)
		must.Contain(t, string(body), "only to its loopback address")
	}
}

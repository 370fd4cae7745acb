package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// Browser is one tab of a Chromium of its own, which resolves no outside host. The test
// fails on any error in its console, such as a breach of the content security policy.
//
// Selectors are CSS, and a method that takes one first waits for its element.
type Browser struct {
	t   testing.TB
	ctx context.Context

	mu        sync.Mutex
	errors    []string
	tolerated []*regexp.Regexp
}

// NewBrowser starts Chromium, with a desktop's window, until the test ends.
func NewBrowser(t testing.TB) *Browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs chromium")
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopAllocator)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	must.OK(t, chromedp.Do(ctx))

	b := &Browser{t: t, ctx: ctx}
	console := chromedp.Console(ctx)
	go func() {
		for message, err := range console {
			if err != nil {
				return
			}
			if message.IsException() || message.Type == "error" {
				b.mu.Lock()
				b.errors = append(b.errors, message.Text+" at "+message.URL)
				b.mu.Unlock()
			}
		}
	}()
	t.Cleanup(b.report)
	return b
}

// Tolerate accepts console errors that match a regular expression, such as that of a 404 which the test asks for.
func (b *Browser) Tolerate(pattern string) {
	b.tolerated = append(b.tolerated, regexp.MustCompile(pattern))
}

func (b *Browser) report() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, text := range b.errors {
		if !slices.ContainsFunc(b.tolerated, func(r *regexp.Regexp) bool { return r.MatchString(text) }) {
			b.t.Errorf("in the browser's console: %s", text)
		}
	}
	if b.t.Failed() {
		page, _ := attempt(b, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText.slice(0, 6000)`))
		b.t.Logf("the browser shows %s", page)
	}
}

func attempt[T any](b *Browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

// Do runs any of chromedp's steps.
func (b *Browser) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := attempt(b, chromedp.Steps(steps...))
	must.OK(b.t, err)
}

// Evaluate returns the value of a JavaScript expression, or of the promise that it gives.
func Evaluate[T any](b *Browser, expression string) T {
	b.t.Helper()
	value, err := attempt(b, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	b.Do(chromedp.Navigate(url))
}

// Await waits for a JavaScript expression to be truthy. The page may be replaced meanwhile.
func (b *Browser) Await(expression string) {
	b.t.Helper()
	must.Eventually(b.t, expression, func() bool {
		holds, err := attempt(b, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+expression+`)`))
		return err == nil && holds
	})
}

func element(selector string) string {
	return "document.querySelector(" + strconv.Quote(selector) + ")"
}

// AwaitText waits until an element holds some text.
func (b *Browser) AwaitText(selector, text string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("[...document.querySelectorAll(%q)].some((e) => e.textContent.includes(%q))", selector, text))
}

// Text returns all the text of an element.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	b.Await(element(selector))
	return Evaluate[string](b, element(selector)+".textContent")
}

// Click clicks an element with the mouse.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.Await(element(selector))
	b.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Type focuses an element, and presses keys.
func (b *Browser) Type(selector, keys string) {
	b.t.Helper()
	b.Await(element(selector))
	b.Do(chromedp.Evaluate[chromedp.Void](element(selector)+".focus()"), chromedp.KeyEvent(keys))
}

// Resize sets the size of the viewport, in CSS pixels.
func (b *Browser) Resize(width, height int64) {
	b.t.Helper()
	b.Do(chromedp.EmulateViewport(width, height))
}

// ScrollsSideways tells whether the page is wider than the viewport.
func (b *Browser) ScrollsSideways() bool {
	b.t.Helper()
	return Evaluate[bool](b, "document.documentElement.scrollWidth > document.documentElement.clientWidth")
}

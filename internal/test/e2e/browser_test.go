package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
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

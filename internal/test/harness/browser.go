package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// Serve hands a request to the bot's handler.
func (w *World) Serve(request *http.Request) *httptest.ResponseRecorder {
	if request.Body == nil {
		request.Body = http.NoBody
	}
	answer := httptest.NewRecorder()
	w.Bot.Handler().ServeHTTP(answer, request)
	return answer
}

// RoundTrip carries a request straight to the bot.
func (w *World) RoundTrip(request *http.Request) (*http.Response, error) {
	return w.Serve(request.Clone(request.Context())).Result(), nil
}

// Scrape returns the metrics.
func (w *World) Scrape() string {
	return w.Serve(httptest.NewRequest(http.MethodGet, "/metrics", nil)).Body.String()
}

// PostAsAdmin posts JSON to a path below /api/v1/.
func (w *World) PostAsAdmin(path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, "/api/v1/"+path, strings.NewReader(body))
	request.Header = w.Admin().Header
	return w.Serve(request)
}

// Browser keeps cookies, and follows no redirect by itself.
type Browser struct {
	W      *World
	Jar    *cookiejar.Jar
	Header http.Header
}

// Browser returns one that is not signed in.
func (w *World) Browser() *Browser { return &Browser{w, must.Get(cookiejar.New(nil)), http.Header{}} }

// Admin returns a browser with an admin's token.
func (w *World) Admin() *Browser {
	b := w.Browser()
	name := fmt.Sprint("admin-", w.Serial.Add(1))
	b.Header.Set("Authorization", "Bearer "+w.NewToken(queue.TokenSpec{Name: name, Role: queue.RoleAdmin}))
	return b
}

// SignIn returns a browser with this account's session.
func (w *World) SignIn(login string) *Browser {
	w.Helper()
	b := w.Browser()
	w.Equal("the end of the sign-in", b.Next(b.Authorize("/signin", login)), "/")
	return b
}

// Do sends a request without a body.
func (b *Browser) Do(method, target string) *httptest.ResponseRecorder {
	address := must.Get(url.Parse(PublicURL + strings.TrimPrefix(target, PublicURL)))
	request := httptest.NewRequest(method, address.String(), nil)
	request.Header = b.Header.Clone()
	for _, cookie := range b.Jar.Cookies(address) {
		request.AddCookie(cookie)
	}
	answer := b.W.Serve(request)
	b.Jar.SetCookies(address, answer.Result().Cookies())
	return answer
}

// Get is Do with GET.
func (b *Browser) Get(target string) *httptest.ResponseRecorder { return b.Do(http.MethodGet, target) }

// Next returns where the answer redirects to.
func (b *Browser) Next(target string) string { return b.Get(target).Header().Get("Location") }

// Authorize starts to sign in, picks an account on the stand-in, and returns the callback's address.
func (b *Browser) Authorize(start, login string) string {
	b.W.GitHub.AddUser(login)
	answer := httptest.NewRecorder()
	b.W.GitHub.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, b.Next(start)+"&login="+login, nil))
	return answer.Header().Get("Location")
}

// Reader checks what a browser is answered.
type Reader struct {
	*World
	Browser *Browser
}

// Visitor is a Reader who is not signed in.
func (w *World) Visitor() Reader { return Reader{w, w.Browser()} }

// Text returns the body of an answer that must have this status.
func (r Reader) Text(path string, status int) string {
	r.Helper()
	answer := r.Browser.Get(path)
	if answer.Code != status {
		r.Fatalf("%s answered %d, want %d: %s", path, answer.Code, status, answer.Body)
	}
	return answer.Body.String()
}

// Page is Text for an answer that must succeed.
func (r Reader) Page(path string) string {
	r.Helper()
	return r.Text(path, http.StatusOK)
}

// ExpectWithout checks that none of the pages has a text.
func (r Reader) ExpectWithout(part string, paths ...string) {
	r.Helper()
	for _, path := range paths {
		if body := r.Page(path); strings.Contains(body, part) {
			r.Fatalf("%s shows %q:\n%s", path, part, body)
		}
	}
}

// Decode reads JSON from a path below /api/v1/, which must hold no null.
func Decode[T any](r Reader, path string) (answer T) {
	r.Helper()
	body := r.Page(api.Prefix + path)
	r.Equal("a null in "+body, strings.Contains(body, ":null"), false)
	r.OK(json.Unmarshal([]byte(body), &answer))
	return answer
}

// Markup would be an element or an attribute wherever it was not escaped.
func Markup(what string) string {
	return what + `"' data-odd="1"><odd-element>` + "`" + `</script><odd-element>`
}

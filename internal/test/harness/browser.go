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

func (w *World) Scrape() string {
	return w.Serve(httptest.NewRequest(http.MethodGet, "/metrics", nil)).Body.String()
}

// RoundTrip carries a request straight to the bot.
func (w *World) RoundTrip(request *http.Request) (*http.Response, error) {
	return w.Serve(request.Clone(request.Context())).Result(), nil
}

func (w *World) Serve(request *http.Request) *httptest.ResponseRecorder {
	if request.Body == nil {
		request.Body = http.NoBody
	}
	answer := httptest.NewRecorder()
	w.Bot.Handler().ServeHTTP(answer, request)
	return answer
}

// Reader checks what a browser is answered.
type Reader struct {
	*World
	Browser *Browser
}

func (w *World) Visitor() Reader { return Reader{w, w.Browser()} }

func (r Reader) Text(path string, status int) string {
	r.Helper()
	answer := r.Browser.Get(path)
	if answer.Code != status {
		r.Fatalf("%s answered %d, want %d: %s", path, answer.Code, status, answer.Body)
	}
	return answer.Body.String()
}

func (r Reader) Page(path string) string {
	r.Helper()
	return r.Text(path, http.StatusOK)
}

func (r Reader) ExpectWithout(part string, paths ...string) {
	r.Helper()
	for _, path := range paths {
		if body := r.Page(path); strings.Contains(body, part) {
			r.Fatalf("%s shows %q:\n%s", path, part, body)
		}
	}
}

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

func (w *World) Browser() *Browser { return &Browser{w, must.Get(cookiejar.New(nil)), http.Header{}} }

func (w *World) Admin() *Browser {
	b := w.Browser()
	name := fmt.Sprint("admin-", w.Serial.Add(1))
	b.Header.Set("Authorization", "Bearer "+w.NewToken(queue.TokenSpec{Name: name, Role: queue.RoleAdmin}))
	return b
}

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

func (b *Browser) Get(target string) *httptest.ResponseRecorder { return b.Do(http.MethodGet, target) }

func (b *Browser) Next(target string) string { return b.Get(target).Header().Get("Location") }

// Authorize starts to sign in, picks an account on the stand-in, and returns the callback's address.
func (b *Browser) Authorize(start, login string) string {
	b.W.GitHub.AddUser(login)
	answer := httptest.NewRecorder()
	b.W.GitHub.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, b.Next(start)+"&login="+login, nil))
	return answer.Header().Get("Location")
}

func (w *World) SignIn(login string) *Browser {
	w.Helper()
	b := w.Browser()
	w.Equal("the end of the sign-in", b.Next(b.Authorize("/signin", login)), "/")
	return b
}

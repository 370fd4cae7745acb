package forge

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	stubInstallation = 5
	stubRoot         = "/api/v3"
	stubRepo         = "/repositories/7"
)

var (
	epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

	testKey = sync.OnceValue(func() *rsa.PrivateKey {
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		if err != nil {
			panic(err)
		}
		return key
	})
)

func testKeyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(testKey())})
}

// stubSkew is how far the stub's clock runs ahead of the client's.
const stubSkew = 3 * time.Hour

// stub is a scripted Enterprise server, for answers that the stand-in never
// gives. It issues tokens, and a request that no handler expects fails the test.
type stub struct {
	t       *testing.T
	mux     *http.ServeMux
	url     string
	app     *App
	repo    *Repo
	elapsed atomic.Int64
	minted  atomic.Int64

	mu       sync.Mutex
	requests []string
}

func newStub(t *testing.T, adjust ...func(*Options)) *stub {
	s := &stub{t: t, mux: http.NewServeMux()}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("unexpected request %s %s", r.Method, r.URL)
		w.WriteHeader(http.StatusNotImplemented)
	})
	s.mux.HandleFunc("POST /app/installations/{id}/access_tokens", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"token":"token-%d","expires_at":%q}`, s.minted.Add(1), s.serverNow().Add(time.Hour).Format(time.RFC3339))
	})
	server := httptest.NewServer(http.StripPrefix(stubRoot, s))
	t.Cleanup(server.Close)
	s.url = server.URL + stubRoot
	options := Options{URL: s.url, AppID: 1, PrivateKey: testKeyPEM(), Now: s.now}
	for _, change := range adjust {
		change(&options)
	}
	s.app = must.Get(New(options))
	s.app.realNow = s.now
	t.Cleanup(s.app.Close)
	s.repo = s.app.Repo(stubInstallation, Repository{ID: 7, FullName: "acme/widgets"})
	s.app.addressing.Store(addressingByID)
	return s
}

func (s *stub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if line := strings.TrimSpace(r.Method + " " + strings.TrimPrefix(r.URL.RequestURI(), stubRepo) + " " + string(body)); !strings.HasSuffix(line, "/access_tokens {}") {
		s.mu.Lock()
		s.requests = append(s.requests, line)
		s.mu.Unlock()
	}
	w.Header().Set("Date", s.serverNow().Format(http.TimeFormat))
	s.mux.ServeHTTP(w, r)
}

func (s *stub) now() time.Time          { return epoch.Add(time.Duration(s.elapsed.Load())) }
func (s *stub) serverNow() time.Time    { return s.now().Add(stubSkew) }
func (s *stub) advance(d time.Duration) { s.elapsed.Add(int64(d)) }

// reply answers a pattern with a status, a body, and headers given as name, value.
func (s *stub) reply(pattern string, status int, body string, headers ...string) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// take returns the requests made since the last call, the renewal of the
// installation's token aside, with paths relative to the repository.
func (s *stub) take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.requests
	s.requests = nil
	return taken
}

func (s *stub) expect(requests ...string) {
	s.t.Helper()
	must.Equal(s.t, s.take(), requests)
}

// servePage answers with one page of items, as GitHub does.
func servePage[T any](w http.ResponseWriter, r *http.Request, items []T) {
	page := 1
	_, _ = fmt.Sscan(r.URL.Query().Get("page"), &page)
	if page*pageSize < len(items) {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, r.URL.Path, page+1))
	}
	body := must.Get(json.Marshal(items[min((page-1)*pageSize, len(items)):min(page*pageSize, len(items))]))
	etag := `W/"` + digestHunks(string(body)) + `"`
	w.Header().Set("ETag", etag)
	if r.Header.Get("If-None-Match") == etag {
		w.Header().Del("Link")
		w.WriteHeader(http.StatusNotModified)
		return
	}
	_, _ = w.Write(body)
}

package forge

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// treeMeter counts the requests for trees, and the bytes that are read of their answers.
type treeMeter struct {
	http.RoundTripper
	requests, bytes int
}

func (m *treeMeter) Write(p []byte) (int, error) {
	m.bytes += len(p)
	return len(p), nil
}

func (m *treeMeter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := m.RoundTripper.RoundTrip(request)
	if err == nil && strings.Contains(request.URL.Path, "/git/trees/") {
		m.requests++
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(response.Body, m), response.Body}
	}
	return response, err
}

// BenchmarkTreesOfAPush has 60,000 files in 3,000 directories. Its pull requests follow each other on one server:
// each opens with a change in some directories, and then gets a push to one of them.
func BenchmarkTreesOfAPush(b *testing.B) {
	for name, prefix := range map[string]string{"100-at-the-top": "", "all-under-src": "src/"} {
		b.Run(name, func(b *testing.B) {
			gh := must.Get(fakegithub.Start(fakegithub.Options{}))
			defer gh.Close()
			path := func(i int) string {
				return fmt.Sprintf("%ssystem%d/package%d/file%d.cc", prefix, i%100, i/100%30, i/3000)
			}
			files := map[string]string{}
			for i := range 60_000 {
				files[path(i)] = fmt.Sprint(i)
			}
			remote := must.Get(gh.CreateRepo("acme/large", fakegithub.RepoOptions{Files: files}))
			installation := gh.Install("acme", fakegithub.InstallOptions{})
			for b.Loop() {
				app := must.Get(New(Options{URL: gh.URL(), AppID: gh.AppID(), PrivateKey: fakegithub.AppKeyPEM()}))
				meter := &treeMeter{RoundTripper: app.plain.Transport}
				app.plain.Transport = meter
				repo := app.Repo(installation.ID(), Repository{ID: remote.ID(), FullName: "acme/large"})
				for n, directories := range []int{6, 1, 6, 20, 500} {
					change := fakegithub.Change{Files: map[string]string{}}
					for i := range directories {
						change.Files[path(7*n+i)] = fmt.Sprint("changed by ", n)
					}
					pull := must.Get(remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Change", Change: change}))
					measure := func() string {
						meter.requests, meter.bytes = 0, 0
						changes := must.Get(repo.Changes(b.Context(), pull.Number(), remote.Tip("main"), pull.View().Head, 0))
						must.Equal(b, len(changes.Files), directories)
						return fmt.Sprintf("%2d requests, %6d kB", meter.requests, meter.bytes/1000)
					}
					opening := measure()
					must.Get(pull.Push(fakegithub.Change{Files: map[string]string{path(7 * n): "again"}}))
					b.Logf("%3d directories: opening %s; push %s", directories, opening, measure())
				}
				app.Close()
			}
		})
	}
}

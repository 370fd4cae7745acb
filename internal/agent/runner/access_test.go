package runner

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// withSubmodule serves org/app, whose submodule lib is org/lib, and returns a checkout of it and the address of org/lib.
func withSubmodule(t *testing.T) (protocol.Checkout, string) {
	app, lib := gittest.New(t), gittest.New(t)
	base := app.Commit(app.Root, "refs/heads/main", map[string]string{".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = ../lib.git\n"})
	gittest.Git(t, app.Dir, "read-tree", base)
	gittest.Git(t, app.Dir, "update-index", "--add", "--cacheinfo", "160000,"+lib.Root+",lib")
	gittest.Git(t, app.Dir, "-c", "user.name=author", "-c", "user.email=author@example.org", "commit", "--message=Add lib")
	mux := http.NewServeMux()
	for path, dir := range map[string]string{"/org/app.git": app.Dir, "/org/lib.git": lib.Dir} {
		mux.Handle(path+"/", &cgi.Handler{
			Path: must.Get(exec.LookPath("git")), Args: []string{"http-backend"}, Root: path,
			Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
		})
	}
	forge := httptest.NewServer(mux)
	t.Cleanup(forge.Close)
	spec := app.Checkout(gittest.Git(t, app.Dir, "rev-parse", "HEAD"))
	spec.CloneURL, spec.Submodules = forge.URL+"/org/app.git", true
	return spec, forge.URL + "/org/lib.git"
}

func TestPreparedFilesServeOnlyTheSameAccess(t *testing.T) {
	t.Parallel()
	spec, lib := withSubmodule(t)
	allowed := func(token string) protocol.Access {
		return protocol.Access{Repository: "org/lib", CloneURL: lib, CloneToken: token}
	}
	refused := protocol.Access{Refusal: "it is private"}
	for name, c := range map[string]struct {
		queued, started protocol.Access
		adopted, has    bool
	}{
		"kept":      {allowed("earlier"), allowed("later"), true, true},
		"withdrawn": {allowed("earlier"), refused, false, false},
		"granted":   {refused, allowed("later"), false, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTestServer(t)
			job := protocol.Assignment{
				Run: 9, Job: 5, Stage: "unit", TimeLimit: protocol.Duration(time.Minute), Checkouts: []protocol.Checkout{spec},
				Cards: []string{h100.ID}, Script: "test -e lib/a.txt",
			}
			told := false
			s.intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				switch {
				case !told:
					told = true
					protocol.WriteMessage(w, protocol.Answer{Upcoming: &protocol.Upcoming{Add: job.Job, Files: new(job.Files())}})
				case !strings.HasSuffix(r.URL.Path, "/access"):
					next.ServeHTTP(w, r)
				case strings.Contains(r.URL.Path, "/upcoming/"):
					protocol.WriteMessage(w, c.queued)
				default:
					protocol.WriteMessage(w, c.started)
				}
			}
			core, events := observer.New(zap.InfoLevel)
			_, options := s.machine(h100)
			options.Logger = zap.New(core)
			start(t, newTestRunner(t, options))
			must.Eventually(t, "the preparation", func() bool { return events.FilterMessage("job prepared").Len() > 0 })
			result, log := s.awaitResult(s.add(job))
			must.Equal(t, result.Outcome == protocol.OutcomePassed, c.has)
			must.Equal(t, strings.Contains(log, preparedNote), c.adopted)
		})
	}
}

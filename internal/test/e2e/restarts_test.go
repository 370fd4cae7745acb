package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func (f *fleet) awaitQueuePage(text string) {
	f.t.Helper()
	must.Eventually(f.t, "/queue to say "+text, func() bool {
		_, page := f.server.Get("/queue")
		return strings.Contains(page, text)
	})
}

func TestAJobOutlivesManyRestartsOfItsRunner(t *testing.T) {
	f := newFleet(t, cpuStage)
	command := f.command("node")
	pull := f.request(`echo started >>"$MEET/starts"; `+atGate, "please test")
	for i, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGTERM, syscall.SIGTERM, syscall.SIGINT} {
		runner := StartRunner(t, command)
		f.lines("starts", i+1)
		want(t, "the exit code", runner.Stop(signal), 0)
	}

	// One that lets its job finish is hurried by a second signal, or killed.
	command.Args = append(command.Args, "--finish-within=1h")
	for i, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGKILL, 0} {
		runner := StartRunner(t, command)
		f.lines("starts", i+5)
		runner.Signal(syscall.SIGTERM)
		must.Eventually(t, "the runner to show as stopping", func() bool { return strings.Contains(f.runnerList(), "stopping") })
		f.awaitQueuePage(">stopping<")
		if signal == 0 {
			time.Sleep(time.Second) // a script that ends with the signal may have caught it
			f.touch("gate")
		}
		runner.Stop(signal)
	}
	f.wantPassed(pull)
}

func TestFetchesUseATokenAndWaitOutAnOutage(t *testing.T) {
	t.Parallel()
	options := fakegithub.Options{GitDir: t.TempDir(), ThrottleAnonymous: true, TokenDelay: time.Second}
	f := &fleet{World: NewWorldOn(t, options, storetest.SQLite(t), fleetHead+cpuStage), meet: t.TempDir()}
	f.serve()
	f.runner("node")
	var down atomic.Bool
	down.Store(true)
	f.GitHub.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if down.Load() && strings.Contains(r.URL.Path, ".git/") {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	})

	library := must.Get(f.GitHub.CreateRepo("stranger/library", fakegithub.RepoOptions{}))
	must.Get(library.Commit("main", fakegithub.Change{Files: map[string]string{".gitattributes": "*.bin filter=lfs\n", "a.bin": library.PutLFS("weights")}}))
	secret := must.Get(f.GitHub.CreateRepo("example/secret", fakegithub.RepoOptions{Private: true, Files: map[string]string{"key": "x"}}))
	change := fakegithub.Change{Files: map[string]string{"job.sh": "grep weights library/a.bin && [ ! -e secret/key ]"}, Modes: map[string]string{}}
	for path, repo := range map[string]*fakegithub.Repo{"library": library, "secret": secret} {
		change.Files[".gitmodules"] += fmt.Sprintf("[submodule %q]\npath = %[1]s\nurl = ../../%s\n", path, repo.FullName())
		change.Files[path], change.Modes[path] = repo.Tip("main"), "160000"
	}
	pull := must.Get(f.Repo.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Add submodules", Change: change}))
	must.Get(pull.Comment("core-signer", "please test"))
	f.awaitQueuePage("GitHub is unavailable")
	down.Store(false)
	f.wantPassed(pull)
	must.Contain(t, f.logs(), "Left out secret: ")
	for _, request := range f.GitHub.Requests(0) {
		if request.Status == http.StatusTooManyRequests {
			t.Errorf("%s had no token", request.Path)
		}
	}
}

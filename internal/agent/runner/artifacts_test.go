package runner

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func (s *testServer) inputFrom(job *testJob) (inputs []protocol.Input) {
	s.with(func() {
		inputs = []protocol.Input{{Attempt: job.Attempt, Stage: "build", Size: int64(len(job.archive)), SHA256: fmt.Sprintf("%x", sha256.Sum256(job.archive))}}
	})
	return inputs
}

func TestArtifactsPassOnThroughBrokenTransfers(t *testing.T) {
	t.Parallel()
	up, s := gittest.New(t), newTestServer(t)
	sources := []protocol.Checkout{up.Checkout(up.Commit(up.Root, "refs/heads/main", map[string]string{"kernel.c": "int x;\n"}))}
	broken := map[string]bool{}
	s.intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost || broken[r.Method] {
			next.ServeHTTP(w, r)
			return
		}
		broken[r.Method] = true
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "cut short")
	}
	options := s.options()
	options.Workspace = filepath.Join(t.TempDir(), "fixed")
	start(t, newTestRunner(t, options))
	build := s.add(protocol.Assignment{Checkouts: sources, Artifacts: []string{"out"}, Script: "mkdir out; pwd >out/where; touch stray"})
	result, _ := s.awaitResult(build)
	must.Equal(t, result, passed)

	inputs := s.inputFrom(build)
	result, _ = s.awaitResult(s.add(protocol.Assignment{Checkouts: sources, Inputs: inputs,
		Script: `test "$(cat out/where)" = "$PWD"; test out/where -nt kernel.c; test ! -e stray; git diff-files --quiet`}))
	must.Equal(t, result, passed)
	s.with(func() { must.Equal(t, len(broken), 2) })

	inputs = s.inputFrom(build)
	inputs[0].SHA256 = "00"
	result, _ = s.awaitResult(s.add(protocol.Assignment{Inputs: inputs}))
	must.Equal(t, result.Outcome, protocol.OutcomeInfraError)
	must.Contain(t, result.Detail, "damaged")
}

// startWithFailingUploads starts a runner that gives up on an upload at once, and a server that takes none.
func startWithFailingUploads(t *testing.T) *testServer {
	s := newTestServer(t)
	s.intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut {
			protocol.WriteError(w, protocol.ErrUnavailable)
		} else {
			next.ServeHTTP(w, r)
		}
	}
	r := newTestRunner(t, s.options())
	r.timing.transfer = 0
	start(t, r)
	return s
}

func TestAJobWhoseArtifactsAreLostHasNotPassed(t *testing.T) {
	t.Parallel()
	s := startWithFailingUploads(t)
	for limit, outcome := range map[int64]protocol.Outcome{0: protocol.OutcomeInfraError, 10: protocol.OutcomeFailed} {
		result, _ := s.awaitResult(s.add(protocol.Assignment{Script: "echo x >out", Artifacts: []string{"out"}, MaxArtifactBytes: limit}))
		must.Equal(t, result.Outcome, outcome)
		must.Contain(t, result.Detail, "the artifacts were not kept")
	}
}

func TestAFixedWorkspaceWithFilesInItIsRefused(t *testing.T) {
	options := newTestServer(t).options()
	options.Workspace = t.TempDir()
	thesis := filepath.Join(options.Workspace, "thesis.tex")
	must.OK(t, os.WriteFile(thesis, nil, 0o600))
	must.Fail(t, newTestRunner(t, options).Run(t.Context()), "thesis.tex")
	must.Get(os.Stat(thesis))
}

func TestSecretsAreMaskedInTheLogAndTheDetail(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	start(t, newTestRunner(t, s.options()))
	result, log := s.awaitResult(s.add(protocol.Assignment{
		Secrets: map[string]string{"KEY": "open-sesame"}, Script: `printf open-; sleep 0.05; echo sesame; echo "error: bad key $KEY"; exit 2`,
	}))
	must.Equal(t, result.Detail, "exit code 2: error: bad key ***")
	must.Equal(t, log, header+"***\nerror: bad key ***\nResult: failed; exit code 2: error: bad key ***\n")
}

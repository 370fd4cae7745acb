package runner

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// inAndOutOfTheSandbox gives a test a runner with a cache, and a function that runs a job on a checkout.
func inAndOutOfTheSandbox(t *testing.T, test func(t *testing.T, s *testServer, add func(protocol.Assignment) *testJob)) {
	t.Parallel()
	for name, off := range map[string]bool{"bare": true, "sandbox": false} {
		t.Run(name, func(t *testing.T) {
			if !off && exec.Command("bwrap", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc", "sh", "-c", "command -v slirp4netns").Run() != nil {
				t.Skip("needs a working bubblewrap, and slirp4netns")
			}
			up, s := gittest.New(t), newTestServer(t)
			options := s.options()
			options.Sandbox = sandbox.Options{Off: off, Caches: []string{"~/.cache"}}
			start(t, newTestRunner(t, options))
			test(t, s, func(job protocol.Assignment) *testJob {
				job.Checkouts, job.Zstd = []protocol.Checkout{up.Checkout(up.Root)}, true
				return s.add(job)
			})
		})
	}
}

func TestArtifactsBehindLinksReachTheNextStage(t *testing.T) {
	inAndOutOfTheSandbox(t, func(t *testing.T, s *testServer, add func(protocol.Assignment) *testJob) {
		build := add(protocol.Assignment{CacheScope: "pr", Artifacts: strings.Fields("latest/*.so bazel-bin/app scratch/ .venv absent"), Script: `
			mkdir -p out/release ~/.cache/bin "$TMPDIR/made" .venv/bin
			echo lib >out/release/lib.so.1; ln -s lib.so.1 out/release/lib.so; ln -s out/release latest
			echo app >~/.cache/bin/app; ln -s "$(cd ~/.cache/bin && pwd -P)" bazel-bin
			echo made >"$TMPDIR/made/file"; ln -s "$TMPDIR/made" scratch
			ln -s /bin/sh .venv/bin/python3; ln -s python3 .venv/bin/python; ln -s ../a.txt .venv/source`})
		result, _ := s.awaitResult(build)
		must.Equal(t, result, passed)
		result, log := s.awaitResult(add(protocol.Assignment{Inputs: s.inputFrom(build), Script: `
			cat latest/lib.so bazel-bin/app scratch/file .venv/source; PATH=$PWD/.venv/bin:$PATH; python -c 'echo own'; ls -A ..`}))
		must.Contain(t, log, "Missing from the artifacts of build: nothing matched \"absent\"\nlib\napp\nmade\nroot\nown\napp\n")
		must.Equal(t, result, passed)
	})
}

func TestAnEnvironmentWhoseInterpreterIsMissingRunsNoOther(t *testing.T) {
	inAndOutOfTheSandbox(t, func(t *testing.T, s *testServer, add func(protocol.Assignment) *testJob) {
		build := add(protocol.Assignment{Artifacts: []string{"it's"}, Script: `mkdir -p "it's/bin"; cd "it's"; touch pyvenv.cfg
			ln -s /opt/absent/python3 bin/python3; ln -s python3 bin/python; ln -s /opt/absent/tool bin/tool`})
		s.awaitResult(build)
		result, log := s.awaitResult(add(protocol.Assignment{Inputs: s.inputFrom(build), Script: `PATH="$PWD/it's/bin:$PATH"; readlink */bin/tool; python -V`}))
		must.Contain(t, log, "the link app/it's/bin/python3 leads to /opt/absent/python3, which this job does not have\n", "\n/opt/absent/tool\n")
		must.Contain(t, result.Detail, "exit code 127", "made for a Python that this job does not have")
	})
}

func TestAPythonEnvironmentWorksAtTheNextJobsPath(t *testing.T) {
	need(t, "/usr/bin/python3")
	inAndOutOfTheSandbox(t, func(t *testing.T, s *testServer, add func(protocol.Assignment) *testJob) {
		build := add(protocol.Assignment{Artifacts: []string{".venv", "linked", "src"}, Script: `mkdir src; echo 'print("own")' >src/mine.py
			for env in "$PWD/.venv" ~/env; do
				/usr/bin/python3 -m venv --without-pip "$env"
				printf '#!%s\nimport mine\n' "$env/bin/python3" >"$env/bin/tool"; chmod 555 "$env/bin/tool"
			done
			cp src/mine.py ~/env/lib/*/site-packages; ln -s ~/env linked; echo "$PWD/src" >"$(echo .venv/lib/*/site-packages)/mine.pth"`})
		result, _ := s.awaitResult(build)
		must.Equal(t, result, passed)
		result, log := s.awaitResult(add(protocol.Assignment{Inputs: s.inputFrom(build), Script: `
			for env in .venv linked; do $env/bin/tool; . $env/bin/activate; python3 -c 'import mine'; deactivate; done`}))
		must.Contain(t, log, "own\nown\nown\nown\n")
		must.Equal(t, result, passed)
	})
}

func TestReportsAreReadBehindLinksIntoTheJobsOwnDirectories(t *testing.T) {
	inAndOutOfTheSandbox(t, func(t *testing.T, s *testServer, add func(protocol.Assignment) *testJob) {
		run := func(script string) (protocol.Result, int) {
			result, results, _ := s.awaitResults(add(protocol.Assignment{CacheScope: "pr", Script: script, Reports: []string{"bazel-*/**/test.xml"}}))
			return result, results.Counts.Passed
		}
		for _, dir := range []string{"$PWD/out", "$HOME/out", "$TMPDIR/out", "$HOME/.cache/out"} {
			result, tests := run(`mkdir -p "` + dir + `/unit"; ln -s "` + dir + `" bazel-testlogs; ln -s bazel-testlogs bazel-again; ` + writeGood + "bazel-testlogs/unit/test.xml")
			must.Equal(t, result, passed)
			must.Equal(t, tests, 1)
		}
		result, _ := run(`ln -s ~/.cache/out bazel-testlogs`)
		must.Contain(t, result.Detail, "is stale")
	})
}

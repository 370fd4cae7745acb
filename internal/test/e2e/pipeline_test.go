package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestOneBuildFeedsGPUJobsAndARetestReusesIt(t *testing.T) {
	f := newFleet(t, `      build: {run: sh job.sh, artifacts: [out]}
      kernels: {needs: build, gpu: true, run: sh job.sh}
      collectives: {needs: build, gpu: true, run: sh job.sh}
`)
	f.runner("cpu", f.sandboxed()...)
	f.gpuRunner("gpu", []string{"GPU-aaaa", "GPU-bbbb"}, append(f.sandboxed(), "--slots=0")...)
	pull := f.request(`echo >>"$MEET/$PLEASETEST_STAGE"
if [ $PLEASETEST_STAGE = build ]; then
	mkdir out; printf '#!/bin/sh\necho %s\n' "$PWD $PLEASETEST_GPU_ARCHS" >out/tool; chmod 750 out/tool
	ln -s tool out/relative; ln -s "$PWD/out/tool" out/absolute
	exit
fi
test -L out/relative; test -L out/absolute; test "$(stat -c %a out/tool)" = 750; test out/tool -nt job.sh
test "$(out/absolute)" = "$PWD $PLEASETEST_GPU_ARCH"
test $PLEASETEST_STAGE = kernels || test -e "$MEET/gate"
`, "enable gpu", "please test")
	f.AwaitLabel(pull, "tests-rejected")
	f.touch("gate")
	f.say(pull, "please retest")
	f.AwaitLabel(pull, "tests-approved")
	for stage, runs := range map[string]int{"build": 1, "kernels": 1, "collectives": 2} {
		want(t, "the runs of "+stage, len(f.lines(stage, 1)), runs)
	}
}

func TestCompanionsAreMergedOrCheckedOutBesideAndConflictsNameTheirFiles(t *testing.T) {
	f := newFleet(t, cpuStage)
	f.runner("node")
	library := must.Get(f.GitHub.CreateRepo("example/library", fakegithub.RepoOptions{Files: map[string]string{"README": "A library.\n"}}))
	beside, err := library.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "A change", Change: fakegithub.Change{Files: aChange}})
	must.OK(t, err)
	merged := f.OpenPull("contributor", map[string]string{"b.txt": "b\n"})
	pull := f.request(`test "$(cat ../library/a.txt b.txt | tr -d '\n')" = ab`,
		fmt.Sprintf("please test with #%d, example/library#%d", merged.Number(), beside.Number()))
	f.wantPassed(pull)

	clash := f.request("true", fmt.Sprintf("please test with #%d", pull.Number()))
	must.Contain(t, f.AwaitComment(clash, "result"), "conflict", "job.sh")
}

func TestAJobGetsItsParametersAndSecretsButNotTheRunnersToken(t *testing.T) {
	f := newFleet(t, `      unit: {run: sh job.sh, secrets: [KEY]}
secrets:
  KEY: {env: DEPLOY_KEY, pull_requests: true}
parameters:
  - {keys: build_type, variable: BUILD_TYPE, choices: [Debug, Release]}
`)
	// The token's directory is one that jobs may read.
	shared, token := t.TempDir(), f.Token("from-file")
	must.OK(t, os.WriteFile(filepath.Join(shared, "token"), []byte(token), 0o600))
	must.OK(t, os.WriteFile(filepath.Join(shared, "data"), []byte("shared data\n"), 0o600))
	f.runner("node", append(f.sandboxed(), "--mount="+shared, "--token-file="+filepath.Join(shared, "token"))...)
	pull := f.request(fmt.Sprintf(`cat '%s'/* || true; env; echo "error: $BUILD_TYPE build with $KEY"; exit 1`, shared),
		"test parameters:\n- build_type = Debug", "please test")
	result := f.AwaitComment(pull, "result")
	must.Contain(t, result, "Debug build with")
	must.Contain(t, f.logs(), "shared data\n", "error: Debug build with ***\n")
	for _, secret := range []string{token, "open-sesame", "PLEASETEST_TOKEN"} {
		want(t, "sight of "+secret, strings.Contains(f.logs()+result, secret), false)
	}
}

func TestPatternThatMatchesNoFileIsReported(t *testing.T) {
	n := newNewcomer(t)
	const text = "repositories: [" + Repository + `]
categories:
  core: {signers: [maintainer], paths: [.github/, makefile]}
pipelines: {default: {stages: {test: make test}}}
`
	file := filepath.Join(n.dir, "pleasetest.yaml")
	must.OK(t, os.WriteFile(file, []byte(text), 0o644))
	const cause = `; letter case matters, and there is "Makefile"` + "\n"
	const warning = `:3:51: warning: "makefile" matches no file in the checkout of ` + Repository + cause
	want(t, "warnings with no checkout", n.run(0, "config", "check").Stderr(), "")
	want(t, "warnings with --checkout", n.run(0, "config", "check", "--checkout", n.checkout).Stderr(), "pleasetest.yaml"+warning)
	inside := Start(t, Command{Args: []string{"config", "check", file}, Dir: filepath.Join(n.checkout, ".github")})
	want(t, "the exit status", inside.Wait(), 0)
	want(t, "warnings inside the checkout", inside.Stderr(), file+warning)
	must.Contain(t, n.run(1, "config", "check", "--checkout", t.TempDir()).Stderr(), "is not a git checkout")

	n.register("--org", "example")
	n.GitHub.Install("example", fakegithub.InstallOptions{})
	must.Contain(t, n.run(0, "doctor").Stdout(), `pleasetest.yaml:3: "makefile" matches no file in `+Repository+" at trunk", `there is "Makefile"`)
	must.OK(t, os.WriteFile(file, []byte(strings.Replace(text, "makefile", "Makefile", 1)), 0o644))
	must.Contain(t, n.run(0, "doctor").Stdout(), "every pattern matches a file in "+Repository+" at trunk")
}

func TestACommentRunsAGPUJobAndMovesTheLabel(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, database string) {
		t.Parallel()
		w := NewWorld(t, database, configuration)
		server := w.Serve()
		w.GitHub.DeliverTo(server.URL+"/webhook", nil)
		// Each of the first two lacks one thing that the GPU stage asks for.
		runners := []*Process{
			w.Runner(server, "no-card", "--tag", "cuda12"),
			w.Runner(server, "no-tag", "--slots", "0", "--simulate-gpu", "nvidia_h100"),
			w.Runner(server, "fitting", "--slots", "0", "--simulate-gpu", "nvidia_h100", "--tag", "cuda12"),
		}
		evidence := filepath.Join(t.TempDir(), "evidence")
		good := w.OpenPull("contributor", map[string]string{
			"kernels.sh": fmt.Sprintf(`echo "$PLEASETEST_RUNNER $PLEASETEST_GPU_ARCH $PLEASETEST_HEAD_SHA" >>'%s'`, evidence),
		})
		bad := w.OpenPull("contributor", map[string]string{"kernels.sh": "exit 3"})

		want(t, "a stranger's request", w.Ask(good, "contributor", "please test"), "-1")
		for _, command := range []string{"enable gpu", "please test"} {
			want(t, command, w.Ask(good, "core-signer", command), "+1")
			want(t, command, w.Ask(bad, "core-signer", command), "+1")
		}
		w.AwaitLabel(good, "tests-approved")
		w.AwaitLabel(bad, "tests-rejected")
		want(t, "the good result", strings.Fields(w.AwaitComment(good, "result"))[0], "+1")
		failure := w.AwaitComment(bad, "result")
		want(t, "the bad result", strings.Fields(failure)[0], "-1")
		must.Contain(t, failure, "nvidia_h100", "simulated", "exit code 3")
		ran := must.Get(os.ReadFile(evidence))
		want(t, "the job's own account", string(ran), "fitting sm_90 "+good.View().Head+"\n")

		want(t, "the signature", w.Ask(good, "core-signer", "+core"), "+1")
		w.AwaitLabel(good, "fully-signed")
		for _, runner := range runners {
			want(t, "a runner's exit code", runner.Stop(syscall.SIGTERM), 0)
		}
	})
}

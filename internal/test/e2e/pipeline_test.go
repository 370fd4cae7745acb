package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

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

package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// runBuild triggers the integration build, and waits until it is listed in that state.
func (f *fleet) runBuild(t *testing.T, state string) {
	t.Helper()
	ib := func(verb string) *Process { return Run(t, "ib", verb, "--database", f.Flags["database"]) }
	want(t, "the trigger", ib("trigger").Wait(), 0)
	must.Eventually(t, "the build to have "+state, func() bool { return strings.Contains(ib("list").Stdout(), state) })
}

func TestAResultSetsARunAgainstARealIntegrationBuild(t *testing.T) {
	f := newFleet(t, `      build: {run: cp size.txt built, artifacts: [built]}
      kernels: {needs: build, gpu: true, baseline_artifacts: [build], run: sh job.sh}
integration_builds:
  - {repository: example/project, branch: main, gpus: [nvidia_h100], schedule: "30 2 29 2 *"}
comparisons:
  - {numbers: size, increase: 10%}
`)
	_, err := f.Repo.Commit("main", fakegithub.Change{Files: map[string]string{"size.txt": "100\n", "job.sh": `
fail() { echo "[ RUN      ] $1"; echo "before $1"; echo "$2"; echo "[  FAILED  ] $1 (1 ms)"; }
fail Sum.Old "[node$$:$$] CUDA error cudaErrorInvalidValue: invalid argument"
if [ -e broken ]; then fail Sum.New "CUDA error cudaErrorIllegalAddress: an illegal memory access"; fi
echo "size $(cat built)" >"$PLEASETEST_NUMBERS"
if [ -n "$PLEASETEST_BASELINE" ]; then echo "from $(cat "$PLEASETEST_BASELINE/built") to $(cat built)" >"$PLEASETEST_SUMMARY"; fi
exit 1
`}})
	must.OK(t, err)
	first := f.runner("simulated", "--simulate-gpu=nvidia_h100")
	f.runBuild(t, "failed")
	first.Signal(syscall.SIGTERM)
	first.Wait()

	_, err = f.Repo.Commit("main", fakegithub.Change{Message: "Tidy the manual", Files: map[string]string{"README": "Tidy.\n"}})
	must.OK(t, err)
	f.gpuRunner("node", []string{"GPU-aaaaaaaa-0000-0000-0000-000000000000"})
	pull := f.OpenPull("core-signer", map[string]string{"size.txt": "150\n", "broken": "yes\n"})
	f.Ask(pull, "core-signer", "enable gpu")
	f.Ask(pull, "core-signer", "please test")
	result := f.AwaitComment(pull, "result")
	must.Contain(t, result, "1 new, 1 also in the IB", "150 against 100", "1 commit came along since", "Tidy the manual",
		"**The GPU environment differs", "`simulated` is `false` here")
	_, folded, _ := strings.Cut(result, "<details>")
	must.Contain(t, folded, "Sum.Old", "from 100 to 150")
	want(t, "an offer to override", strings.Contains(result, "ignore tests-rejected"), false)
	must.Eventually(t, "both excerpts in a check run", func() bool {
		return slices.ContainsFunc(pull.CheckRuns(), func(check fakegithub.CheckRun) bool {
			return strings.Contains(check.Text, "before Sum.New") && strings.Contains(check.Text, "before Sum.Old")
		})
	})
}

func TestAKnownFailureInAReportHidesNoneInTheLog(t *testing.T) {
	f := newFleet(t, `      unit: {run: sh job.sh, reports: [r.xml]}
integration_builds:
  - {repository: example/project, branch: main, schedule: "30 2 29 2 *"}
`)
	_, err := f.Repo.Commit("main", fakegithub.Change{Files: map[string]string{"job.sh": `
echo "<testsuite><testcase name='old'><failure message='error: no sum'/></testcase></testsuite>" >r.xml
echo "FAILED a.py::test_old - no sum"
if [ -e broken ]; then echo "[  FAILED  ] Sum.New (1 ms)"; fi
exit 1
`}})
	must.OK(t, err)
	f.runner("node")
	f.runBuild(t, "failed")
	for file, explained := range map[string]bool{"broken": false, "harmless": true} {
		pull := f.OpenPull("core-signer", map[string]string{file: "yes\n"})
		f.Ask(pull, "core-signer", "please test")
		result := f.AwaitComment(pull, "result")
		must.Contain(t, result, "1 also in the IB")
		want(t, "an offer to override "+file, strings.Contains(result, "ignore tests-rejected"), explained)
		want(t, "the log's failure in "+file, strings.Contains(result, "Sum.New"), !explained)
	}
}

package e2e

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestCellsHaveTheirOwnBaselinesAndShardsShareOne(t *testing.T) {
	f := newFleet(t, `      build: {matrix: &m {CXX: [gcc, "cl ang"]}, run: 'echo "$CXX" > built', artifacts: [built]}
      unit: {needs: build, matrix: *m, shards: 3, run: sh job.sh, reports: [unit.tap]}
accept_ib_failures: true
integration_builds:
  - {repository: example/project, branch: main, schedule: "30 2 29 2 *"}
`)
	_, err := f.Repo.Commit("main", fakegithub.Change{Files: map[string]string{"tests": "sort\nscan\n", "broken": "gcc scan\n", "job.sh": `
set -e
[ "$(cat built)" = "$CXX" ]
awk "(NR - 1) % $PLEASETEST_SHARDS == $PLEASETEST_SHARD" tests > mine
{ echo "1..$(wc -l < mine)"
  while read -r t; do
    if grep -qx "$CXX $t" broken; then printf 'not ok - %s\n# error: the sum is wrong\n' $t; else echo "ok - $t"; fi
  done < mine; } > unit.tap
`}})
	must.OK(t, err)
	f.runner("node", "--slots=3")
	f.runBuild(t, "failed")

	moved := f.OpenPull("core-signer", map[string]string{"tests": "fill\nsort\nscan\n"})
	f.Ask(moved, "core-signer", "please test")
	must.Contain(t, f.AwaitComment(moved, "result"), "(IB): 1 also in the IB.", "`unit (CXX=gcc) 3/3`")
	f.AwaitLabel(moved, "tests-ib-failure")

	other := f.OpenPull("core-signer", map[string]string{"broken": "cl ang scan\n"})
	f.Ask(other, "core-signer", "please test")
	must.Contain(t, f.AwaitComment(other, "result"), "1 new, 1 fixed", "`unit (CXX=\"cl ang\") 2/3`")
	f.AwaitLabel(other, "tests-rejected")

	none := f.OpenPull("core-signer", map[string]string{"tests": ""})
	f.Ask(none, "core-signer", "please test")
	must.Contain(t, f.AwaitComment(none, "result"), "(IB): 2 new.", "every shard has a report with no tests")
	f.AwaitLabel(none, "tests-rejected")
}

func TestAJobThatNeedsEveryCellGetsNoFileThatTheyDifferIn(t *testing.T) {
	f := newFleet(t, `      build:
        matrix: {CXX: [gcc, clang]}
        run: mkdir out; echo "$CXX" | tee out/app "out/app-$CXX"; echo same > out/licence
        artifacts: [out]
      package: {needs: build, run: sh job.sh}
`)
	f.runner("node")
	f.wantPassed(f.request(`[ "$(echo out/*)" = "out/app-clang out/app-gcc out/licence" ]`, "please test"))
	must.Contain(t, f.logs(), "differ between its cells or shards (1, such as project/out/app)", "Stage build (CXX=clang) of run 1")
}

func TestShardsThatSplitTheirTestsTwiceDoNotPass(t *testing.T) {
	f := newFleet(t, "      unit: {shards: 2, run: sh job.sh}\n")
	f.runner("node")
	const ctest = `mkdir -p out/Testing/Temporary
printf '%s\n' "1/2 Test: $entry" "Note: This is test shard $PLEASETEST_SHARD of 2." > out/Testing/Temporary/LastTest.log`
	f.wantPassed(f.request("entry=all; "+ctest, "please test"))
	must.Contain(t, f.AwaitComment(f.request("entry=own$PLEASETEST_SHARD; "+ctest, "please test"), "result"), "-1", "some tests ran in no shard")
}

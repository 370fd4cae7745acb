package replay

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// sortFails prints a GoogleTest log in which S.sort fails if a condition holds. $runs counts the jobs of this side, with the pull request or without.
func sortFails(t *testing.T, condition string) string {
	t.Helper()
	return toJSON(`count=` + t.TempDir() + `/runs$PLEASETEST_PULL_REQUEST; echo >>$count; runs=$(wc -l <$count)
printf '[ RUN      ] S.find\n[       OK ] S.find (0 ms)\n[ RUN      ] S.sort\n'
if ` + condition + `; then printf 'sort.cc:3: Failure\nunsorted\n[  FAILED  ] S.sort (0 ms)\n'; exit 1; fi
printf '[       OK ] S.sort (0 ms)\n'`)
}

func expectAllMet(t *testing.T, result Result) {
	t.Helper()
	if len(result.Problems()) > 0 {
		t.Error(result.Story(false))
	}
}

func TestRealJobsShowWhoseFaultAFailureIs(t *testing.T) {
	for name, c := range map[string]struct{ condition, class, expect string }{
		"the change":   {"test -e mine", "new", `has: tests-rejected, says: ["looking into it", "fails 2 of 2 with this PR on two cards, and passes without it"]`},
		"the base":     {"test -e landed", "also-in-base", `has: tests-rejected, says: ["ignore tests-rejected with ib-failure"]`},
		"a race":       {"test -e mine -a $runs = 1", "flaky", `has: tests-rejected, never_says: ["ignore tests-rejected"]`},
		"an old flake": {"test -e landed -a $((runs % 2)) = 1", "flaky", `has: tests-rejected, says: ["ignore tests-rejected with ib-failure"]`},
		"a card":       {"test -e landed -a $PLEASETEST_RUNNER = nvidia_h100-a", "machine", `has: tests-approved, says: ["That card is drained"]`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			policy := policyWith(`{build: {run: "git rev-parse HEAD >built", artifacts: [built]}, test: {needs: build, gpu: true, run: `+sortFails(t, c.condition)+`}}`,
				"gpus: {nvidia_h100: sm_90}\nintegration_builds: [{branch: main}]\n")
			expectAllMet(t, execute(t.Context(), t, policy, `steps:
  - ib: {}
  - land: {number: 7, files: {landed: x}}
  - open: {files: {mine: x}, body: enable gpu}
    expect: {triage: {nvidia_h100: {S.sort: `+c.class+`}}, gpu_jobs: [nvidia_h100], `+c.expect+`}`))
		})
	}
}

// The scripts are the manual's own.
func TestTheManualsScriptsRunOnlyTheTestsInQuestion(t *testing.T) {
	manual := string(must.Get(os.ReadFile("../../../docs/using/investigations.md")))
	script := func(runner string) string {
		return regexp.MustCompile(`(?m)^` + runner + `: \|\n((?:  .*\n)+)`).FindStringSubmatch(manual)[1]
	}
	conftest := regexp.MustCompile("(?s)```python\n(.*?)```").FindStringSubmatch(manual)[1]
	// In each project one test fails if the file "mine" is there, and the other notes that it has run.
	for runner, c := range map[string]struct {
		needs, build, test string
		files              map[string]string
	}{
		"gtest": {"g++", "mkdir build; g++ -o build/unit unit.cc -lgtest_main -lgtest", "Sizes/Sort.large/0", map[string]string{"unit.cc": `#include <fstream>
#include <gtest/gtest.h>
TEST(Find, first) { std::ofstream(getenv("NOTES"), std::ios::app) << "ran\n"; }
using Sort = testing::TestWithParam<int>;
TEST_P(Sort, large) { EXPECT_FALSE(std::ifstream("mine").good()); }
INSTANTIATE_TEST_SUITE_P(Sizes, Sort, testing::Values(1));`}},
		"ctest": {"ctest", "cmake -B build", "sort[c++]", map[string]string{"CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)
project(p NONE)
enable_testing()
add_test(NAME "sort[c++]" COMMAND sh -c "if test -e ../mine; then echo error: unsorted; exit 1; fi")
add_test(NAME sortc COMMAND sh -c "echo ran >>$NOTES")`}},
		"pytest": {"pytest", "mkdir build; touch build/none", "test_sort.py::test_sort[a b]", map[string]string{"conftest.py": conftest, "test_sort.py": `import os, pytest
def test_find():
    open(os.environ["NOTES"], "a").write("ran\n")
@pytest.mark.parametrize("name", ["a b"])
def test_sort(name):
    assert not os.path.exists("mine")`}},
	} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(c.needs); err != nil {
				t.Skip("needs " + c.needs)
			}
			if _, err := os.Stat("/usr/include/gtest"); err != nil && runner == "gtest" {
				t.Skip("needs GoogleTest")
			}
			notes := t.TempDir() + "/notes"
			policy := policyWith(`{build: {run: `+toJSON(c.build)+`, artifacts: [build/]}, test: {needs: build, env: {NOTES: `+notes+`}, run: `+toJSON(script(runner))+`}}`, "")
			expectAllMet(t, execute(t.Context(), t, policy, "base_files: "+string(must.Get(json.Marshal(c.files)))+`
steps:
  - open: {files: {mine: x}}
    expect: {triage: {cpu: {`+toJSON(c.test)+`: new}}, says: ["fails 2 of 2 with this PR, and passes without it"]}`))
			must.Equal(t, strings.Count(string(must.Get(os.ReadFile(notes))), "ran"), 1)
		})
	}
}

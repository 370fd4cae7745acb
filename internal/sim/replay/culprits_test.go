package replay

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const culpritsConfig = "testdata/culprits/pleasetest.yaml"

func TestRealJobsFindCulprits(t *testing.T) {
	playAll(t, Options{Config: must.Get(config.Load(culpritsConfig)), Execute: true}, without(glob(t, "testdata/culprits/*"), []string{culpritsConfig}))
}

func TestACulpritIsANumberOrAKnownWord(t *testing.T) {
	result := execute(t.Context(), t, policyWith("{build: make}", "integration_builds: [{branch: main}]"), "steps: [{ib: {}, expect: {culprits: {a: 12, b: none, c: flaky}}}]")
	must.Equal(t, len(result.Problems()), 1)
	must.Contain(t, result.Problems()[0], `"flaky" is not a culprit`, "a pull request's number")
}

var (
	searches   = flag.Int("searches", 4, "how many scenarios TestSeededSearchesWithRealJobs plays")
	searchSeed = flag.Uint64("seed", 1, "the seed of those scenarios")
	program    = flag.String("program", "", "a built pleasetest that plays them, in place of this test's own code")
)

// seededPolicy has a suite of three tests, which honours PLEASETEST_TESTS and notes each of its runs in an investigation.
// The test S.sort fails where the file "broken" is, and otherwise as the next line of "draws" says.
const seededPolicy = `style: github
repositories: [a/b]
categories: {core: {signers: [one], paths: ['**']}}
gpus: {nvidia_h100: sm_90}
integration_builds: [{branch: main}]
pipelines:
  default:
    stages:
      build: {run: "mkdir out; cp * out 2>/dev/null || true", artifacts: [out/]}
      test:
        needs: build
        gpu: true
        run: |
          fails=0
          if [ -n "${PLEASETEST_IB:-}" ]; then
            if [ -e out/merged ]; then fails=1; fi
          else
            echo >>"$(cat out/journal)"
            fails=$(sed -n "$(wc -l <"$(cat out/journal)")p" out/draws)
          fi
          if [ -e out/broken ]; then fails=1; fi
          status=0
          for test in ${PLEASETEST_TESTS:-S.find S.sort S.swap}; do
            echo "[ RUN      ] $test"
            if [ $test$fails = S.sort1 ]; then
              printf 'sort.cc:3: Failure\nunsorted\n[  FAILED  ] S.sort (0 ms)\n'; status=1
            else
              echo "[       OK ] $test (0 ms)"
            fi
          done
          exit $status
`

// seededScenario has 1 to 12 suspects, a flake rate of up to 20%, and a culprit in 60% of cases. It returns the right answer as JSON.
func seededScenario(random *rand.Rand, journal string) (scenario, right string) {
	suspects, rate, broken := 1+random.IntN(12), 0.2*random.Float64(), 0
	if right = `"none"`; random.Float64() >= 0.4 {
		broken = 1 + random.IntN(suspects)
		right = strconv.Itoa(broken)
	}
	var draws strings.Builder
	for range culprit.MaxRuns {
		draws.WriteString(map[bool]string{true: "1\n", false: "0\n"}[random.Float64() < rate])
	}
	scenario = "base_files: " + toJSON(map[string]string{"journal": journal, "draws": draws.String()}) + "\nsteps:\n- ib: {}\n"
	for number := 1; number <= suspects; number++ {
		files := map[string]string{"merged": strconv.Itoa(number)}
		if number == broken {
			files["broken"] = "yes"
		}
		scenario += fmt.Sprintf("- land: {number: %d, files: %s}\n", number, toJSON(files))
	}
	return scenario + "- ib: {}\n", right
}

// playAsJSON returns what `replay --execute --json` prints, a line for each scenario.
func playAsJSON(t *testing.T, policy string, paths []string) (lines []string) {
	if *program != "" {
		out := must.Get(exec.CommandContext(t.Context(), *program, append([]string{"replay", "--config", policy, "--execute", "--json"}, paths...)...).Output())
		return strings.Split(strings.TrimSpace(string(out)), "\n")
	}
	for result := range PlayFiles(t.Context(), paths, Options{Config: must.Get(config.Load(policy)), Execute: true}) {
		must.Equal(t, result.Problems(), nil)
		lines = append(lines, result.JSON())
	}
	return lines
}

func TestSeededSearchesWithRealJobs(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(*searchSeed, 0))
	var paths, answers []string
	for i := range *searches {
		scenario, right := seededScenario(random, fmt.Sprint(dir, "/journal-", i))
		paths, answers = append(paths, must.WriteFile(t, fmt.Sprint(dir, "/", i, ".yaml"), scenario)), append(answers, right)
	}
	lines := playAsJSON(t, must.WriteFile(t, dir+"/pleasetest.yaml", seededPolicy), paths)
	must.Equal(t, len(lines), len(paths))
	var right, blamed, flakes, runs float64
	for i, line := range lines {
		var result struct {
			Steps []struct{ Culprits map[string]json.RawMessage }
		}
		must.OK(t, json.Unmarshal([]byte(line), &result))
		got := string(result.Steps[len(result.Steps)-1].Culprits["S.sort"])
		if _, isPull := answer(got).number(); got == answers[i] {
			right++
		} else if t.Logf("scenario %d: got %s, wanted %s", i, got, answers[i]); isPull {
			blamed++
		}
		if answers[i] == `"none"` {
			flakes++
		}
		runs += float64(len(must.Get(os.ReadFile(fmt.Sprint(dir, "/journal-", i)))))
	}
	all := float64(len(lines))
	t.Logf("%.0f scenarios, %.0f without a culprit: %.0f right, %.0f falsely blamed, %.2f runs", all, flakes, right, blamed, runs/all)
	if right < 0.97*all || blamed >= 0.01*all || runs > 10*all {
		t.Error("wanted 97% right, under 1% falsely blamed, and at most 10 runs")
	}
}

package investigate_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// honouring runs only the tests that a job is told to.
func honouring(errors func(job) map[string]string) func(job) harness.Outcome {
	return func(j job) harness.Outcome {
		if j.Stage != "test" {
			return harness.Outcome{}
		}
		tests := errors(j)
		for test := range tests {
			if len(j.Tests()) > 0 && !slices.Contains(j.Tests(), test) {
				delete(tests, test)
			}
		}
		return harness.Outcome{Tests: tests}
	}
}

func (l *lab) count(prefix string) int {
	return len(lists.Filter(l.Since(0), func(name string) bool { return strings.HasPrefix(name, prefix) }))
}

func TestATestThatCannotRunAloneIsNotExcusedByTheBase(t *testing.T) {
	l := start(t, gpuPolicy+"accept_ib_failures: true\n")
	// sort reads what fit writes, and the pull request has broken that.
	l.Do = honouring(func(j job) map[string]string {
		return map[string]string{"fit": "", "sort": when(j.WithPR() || len(j.Tests()) > 0, "error: no input")}
	})
	for range 2 {
		pr := l.test()
		pr.ExpectLabel("tests-rejected")
		l.Contains(pr.ResultComment(), "**new**", "fails 2 of 2 with this PR on two cards")
		l.ExpectAbsent(pr.ResultComment(), offer)
	}
}

func TestTheBaseExcusesWithoutAnIntegrationBuildIfItsScriptRunsOnlyTheNamedTests(t *testing.T) {
	l := newLabWithoutBuild(harness.New(t, strings.Replace(gpuPolicy, "integration_builds:\n  - {branch: main}\n", "accept_ib_failures: true\n", 1), harness.Investigating))
	l.Do = honouring(func(job) map[string]string { return map[string]string{"fit": "", "sort": wrongOrder} })
	l.test().ExpectLabel("tests-approved")
	l.Equal("runs of the base", l.count("test base"), 3)
}

func TestABadCardSaysNothingOfANewFailureBesideIt(t *testing.T) {
	for name, onBadCard := range map[string]string{"another cause": eccError, "the same cause": wrongOrder} {
		t.Run(name, func(t *testing.T) {
			l := start(t, gpuPolicy)
			l.Do = honouring(func(j job) map[string]string {
				if j.Runner == "a" {
					return map[string]string{"fit": eccError, "sort": onBadCard}
				}
				return map[string]string{"fit": "", "sort": withPR(j)}
			})
			pr := l.test()
			l.Equal("drained", l.drained(), []string{"a"})
			results := pr.BotComments(string(labels.RunResult))
			l.Contains(results[len(results)-1].Body, "**new**: `sort`", "was done again elsewhere")
			pr.ExpectLabel("tests-rejected")
		})
	}
}

func TestARunOfOtherTestsIsNoPassOfAJobThatFailedOutsideAnyTest(t *testing.T) {
	l := start(t, gpuPolicy)
	// The first pull request has the base run with fit alone, and the second meets its failure in a whole job.
	l.Do = honouring(func(j job) map[string]string { return map[string]string{"fit": withPR(j)} })
	l.test()
	l.Do = func(j job) harness.Outcome {
		return harness.Outcome{Error: when(j.Stage == "test", "error: cannot open the geometry file")}
	}
	l.test()
	l.Contains(l.test().ResultComment(), "1 also in the base")
}

func TestAConsoleThatNamesOnlyFailuresShowsNoPassOfATestThatWasNotRun(t *testing.T) {
	l := start(t, gpuPolicy)
	fits := 0
	do := honouring(func(j job) map[string]string {
		if j.WithPR() {
			fits++
		}
		return map[string]string{"fit": when(j.WithPR() && fits == 1, eccError), "sort": wrongOrder}
	})
	l.Do = func(j job) harness.Outcome {
		outcome := do(j)
		outcome.NamesOnlyFailures = true
		return outcome
	}
	l.Contains(l.test().ResultComment(), "1 also in the base, 1 flaky")
}

func TestAFailureThatOnlyTheLogHasIsNotLookedInto(t *testing.T) {
	l := start(t, gpuPolicy)
	l.Do = func(j job) (o harness.Outcome) {
		if j.Stage == "test" {
			o.Tests = map[string]string{"sort": wrongOrder, "fit": ""}
		}
		if j.Stage == "test" && j.WithPR() {
			o.Unreported = []report.Case{{Test: "other", Status: report.Failed, Finding: report.Finding{Headline: eccError, Causes: []report.Cause{{Text: eccError}}}}}
		}
		return o
	}
	l.RequestBuild()
	l.Run()
	pr := l.test()
	l.Contains(pr.ResultComment(), "1 unknown, 1 also in the IB")
	l.ExpectAbsent(pr.ResultComment(), "Whose fault", "looking into it")
}

func TestJobsThatFailTogetherBuildTheirBaseOnce(t *testing.T) {
	for name, c := range map[string]struct{ baseError, says string }{
		"it builds":   {"", "3 new"},
		"it does not": {"error: expected ';'", "the base does not build"},
	} {
		t.Run(name, func(t *testing.T) {
			l := start(t, strings.Replace(gpuPolicy, "gpu: true", "gpu: true, matrix: {MODE: [x, y, z]}", 1))
			l.sort = withPR
			do := l.Do
			l.Do = func(j job) harness.Outcome {
				if j.Stage == "build" && !j.WithPR() {
					return harness.Outcome{Error: c.baseError}
				}
				return do(j)
			}
			pr := l.test()
			l.Contains(pr.ResultComment(), c.says)
			l.ExpectAbsent(pr.ResultComment(), "looking into it")
			l.Equal("builds of the base", l.count("build base"), 1)
		})
	}
}

func TestTheBudgetCoversTheCardsOfTheJobsThatAFailedOneNeeds(t *testing.T) {
	l := start(t, strings.Replace(gpuPolicy, "integration_builds:", "      compare: {run: diff, needs: [test]}\nintegration_builds:", 1))
	l.Takes = 150 * time.Minute
	l.Do = func(j job) harness.Outcome {
		return harness.Outcome{Error: when(j.Stage == "compare", withPR(j))}
	}
	l.Contains(l.test().ResultComment(), "the budget of card time for investigations on `nvidia_h100` is spent")
	l.Equal("runs of the base on a card", l.count("test base"), 0)
}

func TestTheBudgetGoesByWhatTheNamedTestsTake(t *testing.T) {
	l := start(t, gpuPolicy)
	l.Takes = 55 * time.Minute
	l.sort = func(j job) string { return when(j.WithPR() && l.runs[true] == 1, wrongOrder) }
	pr := l.failFirst()
	l.Takes = 15 * time.Minute
	l.Run()
	l.Contains(pr.ResultComment(), "passes 5 of 5 without it")
}

func TestAFindingWaitsForAResultThatIsNotPostedYet(t *testing.T) {
	l := start(t, gpuPolicy)
	l.sort = withPR
	pr := l.OpenPull()
	pr.Say("core-signer", "enable gpu")
	pr.Say("core-signer", "please test")
	harness.Paced(l.World)
	l.Restart(gpuPolicy + "pacing: {content: {per_hour: 8}}\n")
	for range 8 {
		l.OpenPull()
	}
	l.Run()
	l.Equal("results while there is no budget for them", len(pr.BotComments(string(labels.RunResult))), 0)
	for range 4 {
		l.Wait(61 * time.Minute)
	}
	l.Contains(pr.ResultComment(), "passes without it")
}

func TestAFlakeOfTheBaseThatAnotherPullRequestFoundDoesNotHideABadCard(t *testing.T) {
	l := start(t, gpuPolicy)
	l.sort = func(j job) string {
		return when(j.WithPR() && l.runs[true] == 1 || !j.WithPR() && l.runs[false] == 2, eccError)
	}
	l.Contains(l.test().ResultComment(), "The base flakes too")
	l.sort = func(j job) string { return when(j.Runner == "a", eccError) }
	l.test().ExpectLabel("tests-approved")
	l.Equal("drained", l.drained(), []string{"a"})
}

func TestJobsThatFailOnOneCardProveItBadOnce(t *testing.T) {
	l := start(t, strings.Replace(gpuPolicy, "gpu: true", "gpu: true, matrix: {MODE: [x, y, z]}", 1))
	l.sort = func(j job) string { return when(j.Runner == "a", eccError) }
	l.test().ExpectLabel("tests-approved")
	l.Equal("drained", l.drained(), []string{"a"})
	l.Equal("runs of the base: five for the first job, and one for the other", l.count("test base"), 6)
}

func TestAnAbortTakesBackTheWordThatAJobIsDoneAgain(t *testing.T) {
	l := start(t, strings.Replace(gpuPolicy, "integration_builds:", "      unit: {run: unit, needs: [build]}\nintegration_builds:", 1))
	do := l.Do
	l.Do = func(j job) harness.Outcome {
		if j.Stage == "unit" {
			return harness.Outcome{Tests: map[string]string{"parse": withPR(j)}}
		}
		return do(j)
	}
	l.sort = func(j job) string { return when(j.Runner == "a", eccError) }
	pr := l.failFirst()
	for l.count("build base") == 0 {
		l.Round()
	}
	l.Runners = []string{"a", "b"}
	l.Wait(time.Minute)
	l.Run()
	l.Equal("drained", l.drained(), []string{"a"})

	pr.Say("core-signer", "abort")
	pr.Say("core-signer", "retest unit")
	l.Do, l.Runners = do, []string{"cpu", "b"}
	l.Run()
	results := pr.BotComments(string(labels.RunResult))
	l.Contains(results[1].Body, "That card is drained", "Comment `retest`")
	l.ExpectAbsent(results[1].Body, "done again")
}

func TestAnInvestigationEndsIfNoRunnerComes(t *testing.T) {
	l := start(t, gpuPolicy)
	l.sort = withPR
	pr := l.failFirst()
	l.Runners = []string{"cpu"}
	for range 8 {
		l.Run()
		l.Advance(12 * time.Hour)
		l.OK(l.Queue().Tick(l.Context()))
	}
	l.Contains(pr.ResultComment(), "a run found no runner")
}

func TestARetestEndsAfterAJobCouldNotBeDoneAgain(t *testing.T) {
	l := start(t, strings.Replace(gpuPolicy, "[out/]", "[out/], investigate: false", 1))
	l.sort = func(j job) string { return when(j.Runner == "a", eccError) }
	pr := l.failFirst()
	l.WriteStore(func(tx *store.Tx) error {
		card, by := ci.Machine{Runner: "a", Cards: []string{"0"}}, pr.ID()
		return l.Queue().DrainCards(tx, queue.CardDrain{Machine: card, Flavour: harness.Flavour, Reason: "bad", By: by})
	})
	l.Round()
	l.End(l.Take("b"))
	l.OK(os.RemoveAll(filepath.Join(l.Options.DataDir, "artifacts")))
	l.Run()
	l.Equal("builds", l.count("build"), 1)
	results := pr.BotComments(string(labels.RunResult))
	l.Contains(results[len(results)-1].Body, "the machine's fault", "Comment `retest`")

	pr.Say("core-signer", "retest")
	l.Run()
	pr.ExpectLabel("tests-approved")
}

package investigate_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

const gpuPolicy = `
repositories: [acme/widgets]
categories:
  core: {signers: [core-signer], paths: [src/]}
gpus: {nvidia_h100: sm_90}
pipelines:
  default:
    stages:
      build: {run: make, artifacts: [out/]}
      test: {run: make test, needs: [build], gpu: true}
integration_builds:
  - {branch: main}
`

const (
	wrongOrder = "error: the items are in the wrong order"
	eccError   = "CUDA error: uncorrectable ECC error encountered"
	offer      = "ignore tests-rejected with ib-failure"
)

type job = harness.FleetJob

// lab is a project whose last integration build passed, with the cards a and b.
type lab struct {
	*harness.World
	*harness.Fleet
	// sort gives that test's error in a job. The test fit always passes.
	sort func(job) string
	// runs counts the jobs of the stage test, with a pull request and without.
	runs map[bool]int
}

func newLab(w *harness.World, cards ...string) *lab {
	l := newLabWithoutBuild(w, cards...)
	w.RequestBuild()
	l.Run()
	l.Done, l.runs = nil, map[bool]int{}
	return l
}

func newLabWithoutBuild(w *harness.World, cards ...string) *lab {
	l := &lab{World: w, runs: map[bool]int{}, sort: func(job) string { return "" }}
	if len(cards) == 0 {
		cards = []string{"a", "b"}
	}
	l.Fleet = w.NewFleet(func(j job) harness.Outcome {
		if j.Stage != "test" {
			return harness.Outcome{}
		}
		l.runs[j.WithPR()]++
		return harness.Outcome{Tests: map[string]string{"sort": l.sort(j), "fit": ""}}
	}, cards...)
	return l
}

func start(t *testing.T, policy string, cards ...string) *lab {
	t.Helper()
	return newLab(harness.New(t, policy, harness.Investigating), cards...)
}

// failFirst opens a pull request and plays its run, up to the first result.
func (l *lab) failFirst() harness.Thread {
	l.Helper()
	pr := l.OpenPull()
	pr.Say("core-signer", "enable gpu")
	pr.Say("core-signer", "please test")
	for len(pr.BotComments(string(labels.RunResult))) == 0 {
		if !l.Round() {
			l.Fatal("the run has no result")
		}
	}
	return pr
}

func (l *lab) test() harness.Thread {
	l.Helper()
	pr := l.failFirst()
	l.Run()
	return pr
}

func (l *lab) drained() (runners []string) {
	l.ReadStore(func(tx *store.Tx) error {
		drains, err := l.Queue().CardDrains(tx)
		runners = lists.Map(drains, func(d queue.CardDrain) string { return d.Runner })
		return err
	})
	return runners
}

func when(is bool, text string) string {
	if is {
		return text
	}
	return ""
}

func withPR(j job) string { return when(j.WithPR(), wrongOrder) }
func always(job) string   { return wrongOrder }

func TestAFailureThatOnlyThePullRequestHasIsProvenNew(t *testing.T) {
	harness.OnBothDatabases(t, gpuPolicy, func(w *harness.World) {
		l := newLab(w)
		l.sort = withPR
		pr := l.failFirst()
		w.Contains(pr.ResultComment(), "looking into it", "1 new")
		w.Contains(pr.StatusComment(), "being run again")
		pr.ExpectLabel("tests-rejected")

		l.Run()
		w.Equal("jobs", l.Since(0), []string{"build pr cpu", "test pr a", "build base cpu", "test pr b", "test base a"})
		w.Equal("the tests of each job", lists.Map(l.Done, func(j job) string { return j.Env["PLEASETEST_TESTS"] }), []string{"", "", "", "sort", "sort"})
		w.Equal("the inputs of the second run", l.Done[3].Inputs, l.Done[1].Inputs)
		w.Equal("the base", l.Done[4].Checkouts[0].BaseSHA, l.Done[1].Checkouts[0].BaseSHA)
		w.Contains(pr.ResultComment(), "fails 2 of 2 with this PR on two cards, and passes without it", "push a fix", "Without it: [`a`]("+harness.PublicURL+"/jobs/")
		w.ExpectAbsent(pr.ResultComment()+pr.StatusComment(), "looking into it", "being run again", offer)
		pr.ExpectLabel("tests-rejected")
		w.Contains(w.Scrape(), `pleasetest_investigation_findings_total{finding="new",origin="pull_request"} 1`)
	}, harness.Investigating)
}

func TestAFailureOfTheBaseIsTreatedAsOneOfTheBuildAndAnswersForOthers(t *testing.T) {
	for policy, label := range map[string]string{gpuPolicy: "tests-rejected", gpuPolicy + "accept_ib_failures: true\n": "tests-approved"} {
		t.Run(label, func(t *testing.T) {
			l := start(t, policy)
			l.sort = always
			first := l.test()
			l.Contains(first.ResultComment(), "1 also in the base", "fails 3 of 3 without it on two cards, in the same way")
			l.Equal("the offer", strings.Contains(first.ResultComment(), offer), label == "tests-rejected")
			first.ExpectLabel(label)

			before := len(l.Done)
			second := l.test()
			l.Equal("jobs", l.Since(before), []string{"build pr cpu", "test pr a"})
			l.Contains(second.ResultComment(), "1 also in the base", "The base had been run already")
			second.ExpectLabel(label)
		})
	}
}

func TestPullRequestsThatFailTogetherRunTheirBaseOnce(t *testing.T) {
	l := start(t, gpuPolicy)
	l.sort = always
	first, second := l.failFirst(), l.failFirst()
	l.Run()
	l.Wait(time.Minute)
	l.Run()
	l.Equal("runs of the base", l.runs[false], 3)
	l.Contains(first.ResultComment(), "1 also in the base")
	l.Contains(second.ResultComment(), "1 also in the base")
}

func TestTheBaseExcusesOnlyWhatItHasToo(t *testing.T) {
	both := map[string]string{"sort": wrongOrder, "fit": ""}
	for name, c := range map[string]struct {
		with, without harness.Outcome
		says          string
	}{
		"another cause":     {harness.Outcome{Tests: both}, harness.Outcome{Tests: map[string]string{"sort": eccError, "fit": ""}}, "not provably in the same way"},
		"another exit code": {harness.Outcome{Tests: both, Exit: 139}, harness.Outcome{Tests: both}, "It is not accepted automatically"},
		"a test left out":   {harness.Outcome{Tests: map[string]string{"sort": wrongOrder}}, harness.Outcome{Tests: map[string]string{"sort": wrongOrder}}, "It is not accepted automatically"},
		"a second failure":  {harness.Outcome{Tests: map[string]string{"sort": wrongOrder, "fit": eccError}}, harness.Outcome{Tests: both}, "1 new, 1 also in the base"},
		"no such test":      {harness.Outcome{Tests: both}, harness.Outcome{Tests: map[string]string{"fit": ""}}, "does not exist or is skipped without it"},
		"a crash":           {harness.Outcome{Tests: both}, harness.Outcome{Error: "Segmentation fault"}, "The evidence is too thin, as a run found no runner, or did not come to the test"},
	} {
		t.Run(name, func(t *testing.T) {
			l := start(t, gpuPolicy+"accept_ib_failures: true\n")
			l.Do = func(j job) harness.Outcome {
				return map[string]harness.Outcome{"test true": c.with, "test false": c.without}[j.Stage+" "+cmp.Or(when(j.WithPR(), "true"), "false")]
			}
			pr := l.test()
			l.Contains(pr.ResultComment(), c.says)
			pr.ExpectLabel("tests-rejected")
		})
	}
}

func TestABaseThatDoesNotBuildIsTriedOnce(t *testing.T) {
	l := start(t, gpuPolicy)
	l.sort = withPR
	do := l.Do
	l.Do = func(j job) harness.Outcome {
		if !j.WithPR() {
			return harness.Outcome{Error: "error: expected ';'"}
		}
		return do(j)
	}
	l.Contains(l.test().ResultComment(), "the base does not build", "The first verdict stands", "1 new")
	l.Equal("jobs", l.Since(2), []string{"build base cpu", "test pr b"})
}

func TestAFlakeStaysRejectedAndIsOfferedOnlyIfTheBaseFlakesToo(t *testing.T) {
	for name, baseFailsAt := range map[string]int{"in the base too": 3, "with the pull request alone": 0} {
		t.Run(name, func(t *testing.T) {
			l := start(t, gpuPolicy+"accept_ib_failures: true\n")
			l.sort = func(j job) string {
				return when(j.WithPR() && l.runs[true] == 1 || !j.WithPR() && l.runs[false] == baseFailsAt, wrongOrder)
			}
			pr := l.test()
			l.Contains(pr.ResultComment(), "1 flaky", "fails 1 of 2 with this PR")
			l.Equal("the offer", strings.Contains(pr.ResultComment(), offer), baseFailsAt > 0)
			l.Equal("runs of the base", l.runs[false], cmp.Or(baseFailsAt, 5))
			pr.ExpectLabel("tests-rejected")
			l.Equal("drained", l.drained(), []string(nil))
		})
	}
}

func TestAFailureThatTheBaseHadForAnotherIsNotCalledNew(t *testing.T) {
	l := start(t, gpuPolicy, "a")
	l.sort = always
	first := l.failFirst()
	for l.runs[false] == 0 {
		l.Round()
	}
	first.PushChange()
	l.sort = withPR
	l.Contains(l.test().ResultComment(), "1 flaky", "fails 1 of 2 without it", "The base flakes too")
}

func TestABadCardIsDrainedAndTheJobIsDoneAgainElsewhere(t *testing.T) {
	harness.OnBothDatabases(t, gpuPolicy, func(w *harness.World) {
		l := newLab(w)
		l.sort = func(j job) string { return when(j.Runner == "a", eccError) }
		pr := l.test()
		results := pr.BotComments(string(labels.RunResult))
		w.Equal("results", len(results), 2)
		w.Contains(results[0].Body, "-1", "fails 5 of 5 on the card `0` of `a`, with and without this PR, and passes 4 of 4 elsewhere", "That card is drained")
		w.Contains(results[1].Body, "+1", "was done again elsewhere")
		pr.ExpectLabel("tests-approved")
		last := l.Done[len(l.Done)-1]
		w.Equal("the last job", []any{last.String(), last.Job, last.Env["PLEASETEST_TESTS"]}, []any{"test pr b", l.Done[1].Job, ""})
		w.Equal("drained", l.drained(), []string{"a"})
	}, harness.Investigating)
}

func TestAFailureOnACardThatHasSinceBeenDrainedNeedsNoRunsOnIt(t *testing.T) {
	l := start(t, gpuPolicy)
	l.sort = func(j job) string { return when(j.Runner == "a", eccError) }
	first := l.failFirst()
	for l.runs[false] < 3 {
		l.Round()
	}
	second := l.failFirst()
	for range 3 {
		l.Run()
		l.Wait(5 * time.Minute)
	}
	first.ExpectLabel("tests-approved")
	second.ExpectLabel("tests-approved")
	l.Equal("drained", l.drained(), []string{"a"})
}

func TestAPullRequestsCodeCannotDrainAFleet(t *testing.T) {
	t.Run("by failing on one card", func(t *testing.T) {
		l := start(t, gpuPolicy)
		l.sort = func(j job) string { return when(j.WithPR() && j.Runner == "a", eccError) }
		l.test().ExpectLabel("tests-rejected")
		l.Equal("drained", l.drained(), []string(nil))
	})
	t.Run("by mending a broken test on all cards but one", func(t *testing.T) {
		l := start(t, gpuPolicy)
		l.sort = func(j job) string { return when(!j.WithPR() || j.Runner == "a", eccError) }
		l.test().ExpectLabel("tests-rejected")
		l.Equal("drained", l.drained(), []string(nil))
	})
	t.Run("by spoiling the cards that it gets", func(t *testing.T) {
		l := start(t, gpuPolicy, "a", "b", "c", "d", "e", "f", "g", "h")
		spoilt := map[string]bool{}
		l.sort = func(j job) string {
			spoilt[j.Runner] = spoilt[j.Runner] || j.WithPR() && len(j.Tests()) == 0
			return when(spoilt[j.Runner], eccError)
		}
		pr := l.test()
		l.Equal("drained for one pull request", len(l.drained()), 1)
		pr.ExpectLabel("tests-rejected")
		for range 4 {
			l.Runners = append([]string{"cpu"}, slices.Concat(l.Runners[2:], l.Runners[1:2])...)
			clear(spoilt)
			l.test()
		}
		l.Equal("drained for five", len(l.drained()), 2)
	})
}

func TestWithOneCardNothingIsDrained(t *testing.T) {
	l := start(t, gpuPolicy, "a")
	l.sort = withPR
	l.Contains(l.test().ResultComment(), "fails 2 of 2 with this PR, and passes without it")
	l.sort = func(job) string { return eccError }
	l.Contains(l.test().ResultComment(), "also in the base")
	l.Equal("drained", l.drained(), []string(nil))
}

func TestATrialDoesNotWaitForACardThatIsGone(t *testing.T) {
	l := start(t, gpuPolicy)
	l.sort = withPR
	pr := l.failFirst()
	l.Runners = []string{"cpu", "b"}
	for range 5 {
		l.Run()
		l.Advance(4 * time.Minute)
	}
	l.Run()
	l.Contains(pr.ResultComment(), "passes without it")
}

func TestWhatEndsAnInvestigationFreesItsCards(t *testing.T) {
	for by, end := range map[string]func(harness.Thread){
		"a push":                   func(pr harness.Thread) { pr.PushChange() },
		"`abort`":                  func(pr harness.Thread) { pr.ExpectReaction(pr.Say("core-signer", "abort"), "+1") },
		"an override":              func(pr harness.Thread) { pr.Say("core-signer", offer) },
		"closing the pull request": func(pr harness.Thread) { pr.Say("core-signer", "close") },
	} {
		t.Run(by, func(t *testing.T) {
			l := start(t, gpuPolicy)
			l.sort = always
			pr := l.failFirst()
			running := l.Take("b")
			end(pr)
			l.Run()
			l.Equal("jobs since", l.Since(2), []string(nil))
			renewal, err := l.Runner.Renew(l.Context(), running.Lease, protocol.Renew{})
			l.OK(err)
			l.Contains(renewal.Reason, "the investigation was ended by")
			l.Contains(pr.ResultComment(), "The investigation was ended by "+by+", so the first verdict stands.")
			l.ExpectAbsent(pr.ResultComment(), "looking into it")
		})
	}
}

func TestARetestCountsAsEvidenceAndKeepsOtherFindings(t *testing.T) {
	l := start(t, gpuPolicy)
	l.sort = withPR
	pr := l.failFirst()
	pr.Say("core-signer", "retest")
	l.Runners = []string{"cpu", "b", "a"}
	l.Run()
	l.Equal("jobs", l.Since(2), []string{"test pr b", "build base cpu", "test base b"})
	results := pr.BotComments(string(labels.RunResult))
	l.Contains(results[0].Body, "ended by `retest`")
	l.Contains(results[1].Body, "fails 2 of 2 with this PR on two cards, and passes without it")
}

func TestStagesWithSecretsAreRunAgainOnlyIfTheyOptIn(t *testing.T) {
	const secret = "secrets: {TOKEN: {env: PATH, pull_requests: true}}\n"
	for name, c := range map[string]struct {
		build, test string
		jobs        []string
		says        string
	}{
		"the failed one":    {"", ", secrets: [TOKEN]", nil, "was not run again, as the stage `test` has secrets or has opted out"},
		"opted out":         {"", ", investigate: false", nil, "was not run again"},
		"one that it needs": {", secrets: [TOKEN]", "", []string{"test pr b"}, "the stage `build` has secrets"},
		"opted in":          {"", ", secrets: [TOKEN], investigate: true", []string{"build base cpu", "test pr b", "test base a"}, "passes without it"},
	} {
		t.Run(name, func(t *testing.T) {
			l := start(t, strings.NewReplacer("[out/]", "[out/]"+c.build, "gpu: true", "gpu: true"+c.test).Replace(gpuPolicy)+secret)
			l.sort = withPR
			l.Contains(l.test().ResultComment(), c.says)
			l.Equal("jobs", l.Since(2), c.jobs)
		})
	}
}

func TestTheBaseGetsNoSecretThatThePullRequestHadNot(t *testing.T) {
	l := start(t, strings.Replace(gpuPolicy, "gpu: true", "gpu: true, secrets: [TOKEN], investigate: true", 1)+"secrets: {TOKEN: {env: PATH}}\n")
	l.sort = withPR
	l.test()
	l.Equal("the last job", l.Since(4), []string{"test base a"})
	l.Equal("its secrets", len(l.Done[4].Secrets), 0)
}

func TestTheBaseRunsItsOwnStages(t *testing.T) {
	l := start(t, gpuPolicy+"pipeline_file: ci.yaml\n")
	l.sort = func(j job) string { return when(j.Script == "fail", wrongOrder) }
	own := "pipelines: {default: {stages: {build: {run: make, artifacts: [out/]}, test: {run: fail, needs: [build], gpu: true}}}}"
	pr := l.Open(fakegithub.NewPull{Change: fakegithub.Change{Files: map[string]string{"ci.yaml": own}}})
	pr.Say("core-signer", "enable gpu")
	pr.Say("core-signer", "please test")
	l.Run()
	l.Contains(pr.ResultComment(), "fails 2 of 2 with this PR on two cards, and passes without it")
}

func TestInvestigationsQueueBehindWhatPeopleAskedFor(t *testing.T) {
	l := start(t, gpuPolicy, "a")
	l.sort = withPR
	l.failFirst()
	l.Advance(time.Hour)
	l.OpenPull().Say("core-signer", "please test")
	l.Equal("the next job", l.Take("cpu").String(), "build pr cpu")
}

func TestTheBudgetOfAFlavour(t *testing.T) {
	l := start(t, gpuPolicy)
	l.sort, l.Takes = withPR, 50*time.Minute
	l.Contains(l.test().ResultComment(), "passes without it")

	before := len(l.Done)
	l.Contains(l.test().ResultComment(), "The first verdict stands, as the budget of card time for investigations on `nvidia_h100` is spent", "1 new")
	l.Equal("jobs", len(l.Since(before)), 2)

	l.Advance(24 * time.Hour)
	l.Contains(l.test().ResultComment(), "passes without it")

	l.WriteStore(func(tx *store.Tx) error {
		return tx.AddCardTime(store.CardTime{Flavour: harness.Flavour, Present: (16 * time.Hour).Milliseconds()})
	})
	l.Contains(l.test().ResultComment(), "passes without it")
	l.Contains(l.test().ResultComment(), "is spent")
}

func TestAnInvestigationSurvivesRestartsAndRunsOnceOnReplicas(t *testing.T) {
	harness.OnBothDatabases(t, gpuPolicy, func(w *harness.World) {
		l := newLab(w)
		l.sort = withPR
		pr := l.failFirst()
		for _, runner := range []string{"cpu", "b", "a"} {
			w.Restart(gpuPolicy)
			l.End(l.Take(runner))
			w.OnThreeReplicas(func(p bot.Parts) error {
				_, err := p.Lanes.Step(w.Context())
				return err
			})
		}
		l.Run()
		w.Equal("jobs", l.Since(2), []string{"build base cpu", "test pr b", "test base a"})
		w.Contains(pr.ResultComment(), "passes without it")
	}, harness.Investigating)
}

func TestInvestigationsCanBeTurnedOff(t *testing.T) {
	l := start(t, gpuPolicy)
	l.sort = withPR
	pr := l.failFirst()
	l.ReloadWith(gpuPolicy + "investigations: false\n")
	l.Wait(5 * time.Minute)
	l.Contains(pr.ResultComment(), "ended by a change of the configuration")
	l.ExpectAbsent(l.test().ResultComment(), "looking into it", "Whose fault")
	l.Equal("jobs", len(l.Done), 4)
}

func TestATestThatAShardDoesNotGetIsRunInOneJob(t *testing.T) {
	l := start(t, strings.Replace(gpuPolicy, "gpu: true", "gpu: true, shards: 2", 1))
	l.Do = func(j job) harness.Outcome {
		// As GoogleTest does, it deals out only the tests that are named.
		tests := j.Tests()
		if len(tests) == 0 {
			tests = []string{"fit", "sort"}
		}
		outcome := harness.Outcome{Tests: map[string]string{}}
		for i, test := range tests {
			if j.Stage == "test" && (j.Env["PLEASETEST_SHARDS"] == "1" || j.Env["PLEASETEST_SHARD"] == []string{"0", "1"}[i]) {
				outcome.Tests[test] = when(test == "sort", withPR(j))
			}
		}
		return outcome
	}
	l.Contains(l.test().ResultComment(), "fails 2 of 2 with this PR on two cards, and passes without it")
	l.Equal("the time limit", l.Done[len(l.Done)-1].TimeLimit, 2*l.Done[1].TimeLimit)
}

package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

const gpuProject = `
repositories: [acme/widgets, acme/tools]
categories:
  core: {signers: [core-signer], paths: [src/]}
gpus: {nvidia_h100: sm_90}
pipelines:
  default:
    stages:
      build: {run: make, artifacts: [out/]}
      test: {run: make test, needs: [build], gpu: true}
integration_builds:
  - {repository: acme/widgets, branch: main}
`

// lab has the cards a and b, and an integration build that passed. That is run 1, with the jobs 1 and 2.
type lab struct {
	harness.Reader
	fleet *harness.Fleet
	// fails has the rule of each test.
	fails map[string]func(harness.FleetJob) bool
}

func newLab(w *harness.World) *lab {
	l := &lab{Reader: w.Visitor()}
	l.fleet = w.NewFleet(func(j harness.FleetJob) harness.Outcome {
		if j.Stage != "test" {
			return harness.Outcome{}
		}
		tests := map[string]string{"fit": ""}
		for test, fails := range l.fails {
			if tests[test] = ""; fails(j) {
				tests[test] = "error: the items are in the wrong order"
			}
		}
		return harness.Outcome{Tests: tests}
	}, "a", "b")
	w.RequestBuild()
	l.fleet.Run()
	l.fleet.Takes = 30 * time.Second
	return l
}

func (l *lab) failWhen(fails func(harness.FleetJob) bool) {
	l.fails = map[string]func(harness.FleetJob) bool{"sort": fails}
}

// failFirst plays a pull request's run up to its first result.
func (l *lab) failFirst() harness.Thread {
	l.Helper()
	pr := l.OpenPull()
	pr.Say("core-signer", "enable gpu")
	pr.Say("core-signer", "please test")
	for len(pr.BotComments(string(labels.RunResult))) == 0 {
		if !l.fleet.Round() {
			l.Fatal("the run has no result")
		}
	}
	return pr
}

func (l *lab) investigate() {
	l.Helper()
	l.failFirst()
	l.fleet.Run()
}

// latest is the newest run that anyone has asked for.
func (l *lab) latest() api.Run {
	l.Helper()
	return harness.Decode[api.Run](l.Reader, fmt.Sprint("runs/", harness.Decode[api.Page[api.RunSummary]](l.Reader, "runs").Items[0].ID))
}

// history has the latest entries of the first pull request, newest first.
func (l *lab) history(limit int) []string {
	page := harness.Decode[api.Page[api.HistoryEntry]](l.Reader, fmt.Sprint("threads/acme/widgets/1/history?limit=", limit))
	return lists.Map(page.Items, func(e api.HistoryEntry) string { return output.Join(" ", e.Action, e.Subject, e.Outcome) })
}

func (l *lab) printed(run api.Run) string {
	var text strings.Builder
	l.OK(output.Run(&text, run))
	return strings.Join(strings.Fields(text.String()), " ")
}

func always(harness.FleetJob) bool { return true }

func TestAnInvestigationIsShownFromItsStartToItsFinding(t *testing.T) {
	harness.OnBothDatabases(t, gpuProject, func(w *harness.World) {
		l := newLab(w)
		l.failWhen(harness.FleetJob.WithPR)
		l.failFirst()
		w.Contains(l.Page("/runs/2"), `id="class-new" open`, "It is being run again", "Waits for the card 0 of a", "Will not run on the card 0 of a")
		w.Contains(l.Page("/queue"), "investigation of run 2", "Will not run on the card 0 of a")
		w.Contains(l.Page("/investigations"), `<span class="chip busy">open</span>`, "2 trials")
		w.Contains(w.Scrape(), `pleasetest_investigations_open{origin="pull_request"} 1`, `pleasetest_investigation_card_seconds_total{flavour="nvidia_h100"} 0`,
			`pleasetest_investigation_budget_reserved_seconds{flavour="nvidia_h100"} 60`)
		l.fleet.End(l.fleet.Take("cpu"))
		w.Contains(l.Page("/queue"), "Waits for the card 0 of a")

		l.fleet.Run()
		const evidence = "fails 2 of 2 with this PR on two cards, and passes without it"
		run := l.latest()
		w.Contains(l.Page("/runs/2"), "New, with proof", evidence, "2 trials · 1 min 0 s of card time", "without the pull request", "On the card 0 of b")
		w.Contains(l.printed(run), "Investigation: ended; trials: 2; card time: 1m0s", "new 4 sort "+evidence, "passed without the PR a card 0 30s")
		w.Equal("the failure", []any{run.Failures[0].Proven, run.Failures[0].Known, run.Failures[0].Evidence}, []any{true, false, evidence})
		w.Equal("history", l.history(2), []string{"investigated new ended", "run-ended test failed"})
		w.Contains(l.Page("/threads/acme/widgets/1"), "ended: new")

		list := harness.Decode[api.InvestigationList](l.Reader, "investigations")
		w.Equal("budgets", list.Budgets, []api.Budget{{Flavour: harness.Flavour, LimitSeconds: 7200, UsedSeconds: 60}})
		w.Equal("the list", list.Items, []api.ListedInvestigation{{Run: run.RunSummary, InvestigationSummary: run.Investigation.InvestigationSummary}})
		w.Equal("found", list.Items[0].Found, map[string]int{"new": 1})
		w.Contains(w.Scrape(), `pleasetest_investigations_open{origin="pull_request"} 0`, `pleasetest_investigation_budget_used_seconds{flavour="nvidia_h100"} 60`,
			`pleasetest_investigation_budget_limit_seconds{flavour="nvidia_h100"} 7200`)

		w.Advance(25 * time.Hour)
		w.WriteStore(func(tx *store.Tx) error { return tx.DeleteRun(3) })
		w.Contains(w.Scrape(), `pleasetest_investigation_budget_used_seconds{flavour="nvidia_h100"} 0`, `pleasetest_investigation_card_seconds_total{flavour="nvidia_h100"} 60`)
	}, harness.Investigating)
}

func TestATrialIsNoResultOfThePullRequestOrTheBranch(t *testing.T) {
	l := newLab(harness.New(t, gpuProject, harness.Investigating))
	l.failWhen(harness.FleetJob.WithPR)
	l.investigate()
	for _, trial := range l.latest().Investigation.Trials {
		run := harness.Decode[api.Run](l.Reader, fmt.Sprint("runs/", trial.Run))
		l.Equal("what it is", *run.Trial, api.TrialOf{Run: 2, PullRequest: 1, WithPullRequest: trial.State == "failed", Tests: []string{"sort"}})
		l.Equal("its own pull request", run.PullRequest, 0)
		side := map[bool]string{true: "with", false: "without"}[trial.WithPullRequest]
		l.Contains(l.printed(run), "a trial for run 2 "+side+" #1", "Only the tests: sort")
		for _, path := range []string{fmt.Sprint("/runs/", trial.Run), fmt.Sprint("/jobs/", trial.Job)} {
			l.Contains(l.Page(path), `href="/runs/2#investigation"`, side+" the pull request", "It asks for <code>sort</code>")
		}
		l.ExpectWithout(fmt.Sprintf(`"/runs/%d"`, trial.Run), "/threads/acme/widgets/1", "/ibs",
			"/runs", "/runs?state=failed", "/runs?state=passed", "/runs?repository=acme/widgets", "/runs?repository=acme/widgets&pull_request=2")
	}
	admin := harness.Reader{World: l.World, Browser: l.Admin()}
	withPR, _ := lists.Find(l.latest().Investigation.Trials, func(trial api.Trial) bool { return trial.WithPullRequest })
	archives := harness.Decode[api.Recipe](admin, fmt.Sprintf("jobs/%d/recipe", withPR.Job)).Archives
	l.Equal("what its recipe builds on", l.Page(fmt.Sprintf("%sjobs/%d/artifacts", api.Prefix, archives[0].Job)) != "", true)
	l.Equal("the job that built it", archives[0].Job, l.latest().Jobs[0].ID)
}

func TestWaitingTrialsDoNotMakeTheQueueLookSlow(t *testing.T) {
	l := newLab(harness.New(t, gpuProject, harness.Investigating))
	l.failWhen(always)
	l.failFirst()
	l.Advance(2 * time.Hour)
	l.Contains(l.Scrape(), `pleasetest_queue_jobs{flavour="nvidia_h100"} 1`, `pleasetest_queue_oldest_wait_seconds{flavour="nvidia_h100"} 0`+"\n")
	l.fleet.Run()
	l.Contains(l.Scrape(), `pleasetest_queue_wait_seconds_count{flavour="nvidia_h100"} 2`)
	waits := harness.Decode[api.Page[api.QueueFlavour]](l.Reader, "queue?flavour=nvidia_h100").Items[0].Waits
	l.Equal("hours with waits", len(waits), 1)
}

func TestOnlyWhatTheBaseHasTooIsFolded(t *testing.T) {
	l := newLab(harness.New(t, gpuProject, harness.Investigating))
	// at fails the nth run with the pull request, and without it.
	at := func(with, without int) func(harness.FleetJob) bool {
		left := map[bool]int{true: with, false: without}
		return func(j harness.FleetJob) bool { left[j.WithPR()]--; return left[j.WithPR()] == 0 }
	}
	l.fails = map[string]func(harness.FleetJob) bool{"broken": always, "race": at(1, 0), "shaky": at(1, 2)}
	l.investigate()
	page := l.Page("/runs/2")
	l.Contains(page, `id="class-only-here-flaky" open>`, `id="class-base-flaky">`, `id="class-also-in-base">`, "may have brought a race")
	l.ExpectAbsent(page, "recent integration builds")
	l.Equal("failures", lists.Map(l.latest().Failures, func(f api.Failure) string { return fmt.Sprint(f.Test, " ", f.Class, " ", f.Known) }),
		[]string{"race flaky false", "shaky flaky true", "broken also-in-base true"})
}

func TestABadCardAndTheJobThatWasDoneAgainAreShown(t *testing.T) {
	l := newLab(harness.New(t, gpuProject, harness.Investigating))
	l.failWhen(func(j harness.FleetJob) bool { return j.Runner == "a" })
	l.investigate()
	run := l.latest()
	job := run.Investigation.Jobs[0]
	l.Equal("the job", []any{run.State, job.Findings[0].Class, job.Drain, job.Redone}, []any{"passed", "machine", "drained", true})
	l.Contains(l.Page("/runs/2"), "That card is drained.", `href="/jobs/4?attempt=1"`, `<a href="/jobs/4">done again elsewhere</a>`)
	l.Equal("history", l.history(4), []string{"run-ended test passed", "redone", "investigated machine ended", "run-ended test failed"})
}

func TestAStoppedInvestigationSaysWhatEndedIt(t *testing.T) {
	l := newLab(harness.New(t, gpuProject, harness.Investigating))
	l.failWhen(always)
	l.failFirst().PushChange()
	l.fleet.Run()
	l.Contains(l.Page("/runs/2"), "It was ended by a push.", "It has no finding.", "cancelled")
	l.Contains(l.Page("/investigations"), "stopped", "Ended by a push.")
	l.Equal("history", l.history(2), []string{"investigated stopped", "pushed main"})
}

func TestAnAcceptanceAfterAnInvestigationIsInTheHistory(t *testing.T) {
	l := newLab(harness.New(t, gpuProject+"accept_ib_failures: true\n", harness.Investigating))
	l.failWhen(always)
	l.investigate()
	l.Equal("history", l.history(2), []string{"accepted ib-failure", "investigated also-in-base ended"})
}

func TestAStageThatMayNotBeRepeatedSaysSo(t *testing.T) {
	l := newLab(harness.New(t, strings.Replace(gpuProject, "gpu: true", "gpu: true, investigate: false", 1), harness.Investigating))
	l.failWhen(always)
	l.investigate()
	l.Contains(l.Page("/runs/2"), "It was not run again, as the stage test has secrets or has opted out")
	l.Contains(l.Page("/investigations"), "1 undecided", "0 trials")
}

func TestATrialIsAsPrivateAsTheRunThatItInvestigates(t *testing.T) {
	l := newLab(harness.New(t, gpuProject, harness.Investigating))
	l.CreateRepo("acme/tools", true)
	l.Sweep()
	l.fails = map[string]func(harness.FleetJob) bool{"sort": always, "hush-test": harness.FleetJob.WithPR}
	l.investigate()
	first := l.latest()
	// Only that pull request's commits name a private submodule.
	l.WriteStore(func(tx *store.Tx) error {
		tools, _ := tx.RepositoryNamed("acme/tools")
		row, _ := tx.RunByID(first.ID)
		return tx.SetRunSpec(row.ID, strings.Replace(row.Spec, "{", fmt.Sprintf(`{"private_submodules":[{"id":%d}],`, tools.ID), 1))
	})
	l.failWhen(always)
	l.investigate()

	second := l.latest()
	l.Equal("the trials of its base", second.Investigation.Trials[0], api.Trial{Repeats: second.Jobs[1].ID, Reused: true, Private: true})
	l.Contains(l.Page(fmt.Sprint("/runs/", second.ID)), "A private trial")
	l.ExpectWithout("hush", fmt.Sprint("/runs/", second.ID), "/investigations", "/queue", "/flaky", "/metrics")
	l.Equal("listed", len(harness.Decode[api.InvestigationList](l.Reader, "investigations").Items), 1)
	hidden := func() {
		for _, trial := range first.Investigation.Trials {
			for _, path := range []string{fmt.Sprint("/runs/", trial.Run), fmt.Sprint("/jobs/", trial.Job), fmt.Sprintf("%sjobs/%d/log", api.Prefix, trial.Job)} {
				l.Text(path, http.StatusNotFound)
				l.Equal("for an admin, "+path, l.Admin().Get(path).Code, http.StatusOK)
			}
		}
	}
	hidden()
	l.WriteStore(func(tx *store.Tx) error { return tx.DeleteRun(first.ID) })
	hidden()
}

func TestInvestigationsArePagedAndFiltered(t *testing.T) {
	l := newLab(harness.New(t, gpuProject, harness.Investigating))
	l.CreateRepo("acme/tools", false)
	l.Sweep()
	l.failWhen(always)
	l.investigate()
	l.investigate()
	newest := harness.Decode[api.InvestigationList](l.Reader, "investigations?limit=1&repository=acme/widgets")
	older := harness.Decode[api.InvestigationList](l.Reader, "investigations?limit=1&after="+newest.Next)
	l.Equal("pages", []any{newest.Items[0].Run.PullRequest, newest.Items[0].CardSeconds, older.Items[0].Run.PullRequest, older.Next}, []any{2, int64(0), 1, ""})
	l.Contains(l.Page(fmt.Sprint("/runs/", newest.Items[0].Run.ID)), "reused")
	l.Contains(l.Page("/investigations?repository=acme/tools"), "No investigations here.")
	l.Text("/investigations?repository=acme/none", http.StatusNotFound)
	l.ReloadWith(gpuProject + "investigations: false\n")
	l.Contains(l.Page("/investigations"), "turns investigations off")
}

func TestTheSearchForWhatBrokeABuildIsListedWithItsCulprit(t *testing.T) {
	l := newLab(harness.New(t, gpuProject, harness.Investigating))
	l.failWhen(func(harness.FleetJob) bool { return false })
	l.PushTo(l.Repo)
	l.RequestBuild()
	l.fleet.Run()
	innocent, bad := l.PushTo(l.Repo), l.PushTo(l.Repo)
	l.failWhen(func(j harness.FleetJob) bool { return j.Checkouts[0].BaseSHA == bad })
	l.RequestBuild()
	l.fleet.Run()

	run := l.latest()
	listed := harness.Decode[api.InvestigationList](l.Reader, "investigations").Items[0]
	l.Equal("what was found", []any{listed.Run.IB, listed.State, listed.Found, listed.Culprits[0].Commit}, []any{run.IB, "ended", map[string]int{"culprit": 1}, bad})
	l.Equal("its cost", listed.CardSeconds, int64(30*len(run.Investigation.Trials)))
	l.Contains(l.Page("/investigations"), "Integration build", "1 with a culprit", bad[:7])
	l.Contains(l.Page(fmt.Sprint("/runs/", run.ID)), "1 with a culprit", "on <code>"+innocent[:7])
	l.Contains(l.Page(fmt.Sprint("/jobs/", run.Investigation.Trials[0].Job)), "in the search for what broke the integration build", run.IB)
}

func BenchmarkInvestigationsPage(b *testing.B) {
	l := newLab(harness.New(b, gpuProject, harness.Investigating))
	l.fleet.Takes = time.Second
	l.failWhen(harness.FleetJob.WithPR)
	for range 500 {
		l.investigate()
		l.fleet.Done = nil
	}
	for b.Loop() {
		l.Page("/investigations")
	}
}

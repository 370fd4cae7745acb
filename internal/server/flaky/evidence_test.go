package flaky_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/flaky"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestOnlyMergedCodePutsATestOnThePage(t *testing.T) {
	harness.OnBothDatabases(t, policy, func(w *harness.World) {
		build(w, passes)
		pull := tested(w, races)
		pull.Say(lead, "retest")
		passes.finish(w, w.TakeJob())
		w.WriteStore(func(tx *store.Tx) error {
			run := must.Get(w.Queue().RunByID(tx, 2))
			return flaky.RecordFlake(tx, flaky.Flake{RepositoryID: run.Repository.ID, Source: flaky.SourceInvestigation, Job: run.Jobs[0], RunID: 2, Test: "Sort.Large"})
		})
		w.Equal("after a pull request's flake", ranking(w.Visitor()), []string(nil))

		build(w, races, ending{scan: other}, races, passes)
		w.Equal("after builds", ranking(w.Visitor()), []string{"Sort.Large 2 2", "Scan.Sums 1 1"})
		tested(w, ending{sort: other})
		tested(w, races).Say(lead, "retest")
		races.finish(w, w.TakeJob())
		w.WriteStore(func(tx *store.Tx) error { return tx.IBRunEnded(4) })
		w.RunUntilIdle()
		w.Equal("after two rounds with the known cause, and a second review", ranking(w.Visitor()), []string{"Sort.Large 4 2", "Scan.Sums 1 1"})
		w.Contains(w.Visitor().Page("/flaky"), race, `href="/jobs/3"`, "quarantine `Sort.Large` until 2026-04-01 because<")
		w.Contains(w.Visitor().Page("/runs/8"), `href="/flaky?test=Sort.Large"`)
		w.Contains(w.Visitor().Text("/flaky?sort=name", http.StatusBadRequest), "sort must be runs or card_time")

		w.Advance(31 * day)
		w.Equal("a month later", ranking(w.Visitor()), []string(nil))
	})
}

func TestABrokenOrMendedTestIsNotFlaky(t *testing.T) {
	w := harness.New(t, policy)
	for _, e := range []ending{passes, races, races, passes, races} {
		w.Equal("flaky tests", ranking(w.Visitor()), []string(nil))
		w.PushTo(w.Repo)
		build(w, e)
	}
	issue := w.OpenIssue("Sort.Large fails")
	issue.Say(lead, ask)
	w.Contains(lastReply(issue), "has not shown `Sort.Large` to be flaky", "broken, not flaky")
	w.PushTo(w.Repo)
	build(w, passes)
	w.Equal("after a second recovery", ranking(w.Visitor()), []string{"Sort.Large 3 3"})
}

func retried(tests ...string) ending {
	return ending{change: func(r *report.Results) {
		for _, test := range tests {
			r.Retried = append(r.Retried, report.Case{Test: test, Finding: harness.SortFailure()})
		}
	}}
}

func TestAPassOnRetryIsEvidenceUnlessTooManyTestsFailed(t *testing.T) {
	w := harness.New(t, policy)
	var many []string
	for i := range 51 {
		many = append(many, fmt.Sprint("test", i))
	}
	name := harness.Markup("test")
	build(w, retried(many...), retried(name))
	tested(w, retried(name, "only_here"))
	w.Equal("flaky tests", ranking(w.Visitor()), []string{name + " 2 1"})
	w.Contains(w.Visitor().Page("/flaky"), "passed it on a retry")
	w.ExpectAbsent(w.Visitor().Text("/flaky", http.StatusOK), name)
}

func TestCardTimeIsThatOfTheJobsThatFlaked(t *testing.T) {
	onCards := strings.Replace(policy, "build: make", "build: {gpu: true, run: make}", 1) + "gpus: {nvidia_h100: sm_90}\n"
	w := harness.New(t, onCards, func(w *harness.World) { w.Options.JobLease = day })
	for i, e := range []ending{races, races, {scan: other}, passes} {
		w.Advance(time.Minute)
		w.RequestBuild()
		w.RunUntilIdle()
		card := protocol.Card{ID: "GPU-0", Flavour: "nvidia_h100"}
		job := must.Get(w.Runner.Claim(w.Context(), protocol.Claim{Runner: "runner", Session: "s", Key: fmt.Sprint(i), Cards: []protocol.Card{card}}))
		w.Advance(time.Duration(1+i*i) * time.Minute)
		e.finish(w, job)
	}
	var got []string
	for _, test := range harness.Decode[api.FlakyTests](w.Visitor(), "flaky?sort=card_time").Items {
		got = append(got, fmt.Sprint(test.Test, " ", test.Runs, " ", test.CardTime()))
	}
	w.Equal("by card time", got, []string{"Scan.Sums 1 5m0s", "Sort.Large 2 3m0s"})
}

func TestEachAttemptThatFailedCostsCardTime(t *testing.T) {
	onCards := strings.Replace(policy, "build: make", "build: {gpu: true, run: make, retries: 2}", 1) + "gpus: {nvidia_h100: sm_90}\n"
	w := harness.New(t, onCards, func(w *harness.World) { w.Options.JobLease = day })
	w.RequestBuild()
	w.RunUntilIdle()
	for i, e := range []ending{races, races, passes} {
		card := protocol.Card{ID: "GPU-0", Flavour: "nvidia_h100"}
		job := must.Get(w.Runner.Claim(w.Context(), protocol.Claim{Runner: "runner", Session: "s", Key: fmt.Sprint(i), Cards: []protocol.Card{card}}))
		w.Advance(time.Minute << i)
		e.finish(w, job)
	}
	w.Equal("card time", harness.Decode[api.FlakyTests](w.Visitor(), "flaky").Items[0].CardTime(), 3*time.Minute)
}

func TestABuildWithPrivateCodeNamesNoTestInPublic(t *testing.T) {
	w := harness.NewUninstalled(t, harness.Manual+"integration_builds:\n  - {repository: acme/widgets, branch: main, with: {acme/tools: main}}\n")
	w.CreateRepo("acme/tools", true)
	w.Install()
	build(w, races, passes)
	w.Equal("for an admin", ranking(harness.Reader{World: w, Browser: w.Admin()}), []string{"Sort.Large 1 1", "Sort.Large 1 1"})
	w.Equal("for a visitor", ranking(w.Visitor()), []string(nil))
	w.ExpectAbsent(w.Visitor().Page("/flaky"), "Sort.Large", "acme/tools")
	issue := w.OpenIssue("Flaky")
	issue.Say(lead, strings.Replace(ask, "Sort.Large", "Sort", 1))
	w.ExpectAbsent(lastReply(issue), "Sort.Large")
}

func TestOldEvidenceAndQuarantinesArePruned(t *testing.T) {
	w := harness.New(t, policy+"storage: {keep_history: 4d, keep_logs: 2d, keep_artifacts: 1d}\n")
	quarantined(w)
	rows := func() []int {
		counts := harness.CountRows(t, w.Options.Database)
		return []int{counts["flakes"], counts["flake_costs"], counts["quarantines"]}
	}
	w.Equal("rows", rows(), []int{1, 2, 1})
	// A series keeps its last 30 builds, however old.
	for range 33 {
		w.Advance(3 * day)
		w.PushTo(w.Repo)
		build(w, passes)
		w.Sweep()
		w.Tick()
		w.OK(w.Bot.Parts().Prune(w.Context()))
		w.OK(w.Bot.Parts().PruneHistory(w.Context()))
	}
	w.Equal("rows", rows(), []int{0, 0, 0})
}

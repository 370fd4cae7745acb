package retention_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const day = 24 * time.Hour

// age lets time pass, and the server prune all that is then due.
func age(w *harness.World, d time.Duration) {
	w.Helper()
	// A thread's last timer must not be taken for a late change.
	w.Wait(10 * time.Minute)
	w.Wait(d)
	for before, after := -1, withFiles(w); before != after; before, after = after, withFiles(w) {
		w.Tick()
	}
	w.OK(w.Bot.Parts().Prune(w.Context()))
	w.OK(w.Bot.Parts().PruneHistory(w.Context()))
}

// withFiles counts the runs whose files are still there.
func withFiles(w *harness.World) (count int) {
	db := harness.OpenSQL(w.Options.Database)
	defer db.Close()
	w.OK(db.QueryRow(`SELECT (SELECT COUNT(*) FROM runs WHERE ended_at > logs_pruned_for) +
		(SELECT COUNT(*) FROM runs WHERE ended_at > artifacts_pruned_for)`).Scan(&count))
	return count
}

func expectRows(w *harness.World, want map[string]int) {
	w.Helper()
	rows := harness.CountRows(w.TB, w.Options.Database)
	for table, count := range want {
		w.Equal("rows of "+table, rows[table], count)
	}
}

func merged(w *harness.World) harness.Thread {
	pull := w.OpenGreen()
	pull.Say("core-signer", "merge")
	pull.ExpectState("merged")
	return pull
}

func setOpen(pull harness.Thread, change func(by string) error) {
	pull.W.Advance(time.Minute)
	pull.W.OK(change("core-signer"))
	pull.W.RunUntilIdle()
}

func TestAMergedPullRequestKeepsWhoSignedIt(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull, visitor := merged(w), w.Visitor()
		before := harness.Decode[api.Thread](visitor, "threads/acme/widgets/1")
		age(w, 89*day)
		visitor.Page("/runs/1")
		age(w, 2*day)
		expectRows(w, map[string]int{"runs": 0, "jobs": 0, "attempts": 0, "triage": 0, "facts": 0, "threads": 0, "archived_threads": 1})

		expectKept := func() {
			w.Helper()
			after := harness.Decode[api.Thread](visitor, "threads/acme/widgets/1")
			must.Equal(w, after.Signatures, before.Signatures)
			must.Equal(w, after.Labels, before.Labels)
			w.Equal("the signer", after.Signatures[0].By, "core-signer")
			w.Contains(visitor.Page("/threads/acme/widgets/1"), "history were pruned", "<code>&#43;1</code>", "<code>merge</code>")
		}
		expectKept()
		for _, path := range []string{"/runs/1", "/jobs/1", "/api/v1/runs/1", "/api/v1/jobs/1/log"} {
			w.Contains(visitor.Text(path, http.StatusGone), "has been pruned")
		}
		visitor.Text("/runs/2", http.StatusNotFound)

		// Neither a new comment nor a full read runs an old command, or repeats what the bot said.
		comments := len(pull.Comments())
		pull.Say("contributor", "Thanks!")
		w.DropWebhooks = true
		pull.Say("contributor", "It still works.")
		w.Sweep()
		w.ExpectNoJob()
		w.Equal("comments", len(pull.Comments()), comments+2)
		w.Contains(pull.StatusComment(), "core-signer")
		expectKept()
		expectRows(w, map[string]int{"threads": 1, "archived_threads": 0})
		age(w, 91*day)
		expectKept()
		expectRows(w, map[string]int{"threads": 0, "archived_threads": 1})

		// No id is used again.
		w.DropWebhooks = false
		w.OpenStarted()
		job := w.TakeJob()
		w.Equal("ids", []int64{job.Run, job.Job, job.Attempt}, []int64{2, 2, 2})
	})
}

func TestTheEvidenceAgainstACardIsKeptWhileItIsDrained(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		merged(w)
		card := ci.Machine{Runner: "rig", Cards: []string{"0"}}
		w.WriteStore(func(tx *store.Tx) error { return w.Queue().DrainCards(tx, queue.CardDrain{Machine: card, Evidence: 1}) })
		age(w, 91*day)
		expectRows(w, map[string]int{"runs": 1, "card_drains": 1})
		w.WriteStore(func(tx *store.Tx) error { return w.Queue().UndrainCards(tx, card) })
		age(w, day)
		expectRows(w, map[string]int{"runs": 0, "card_drains": 0})
	})
}

func TestAnOpenPullRequestKeepsTheRunThatCounts(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenTested()
		pull.PushChange()
		pull.Say("core-signer", "please test")
		w.FailSort()
		age(w, 200*day)
		w.Visitor().Text("/runs/1", http.StatusGone)
		w.Contains(w.Visitor().Page("/runs/2"), "sorted")
		pull.ExpectReaction(pull.Say("core-signer", "retest"), "+1")
		w.EndJob("")
		w.RunUntilIdle()
		pull.ExpectLabel("tests-approved")
	})
}

func TestAReopenedPullRequestKeepsItsResultAndItsHold(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		passed := w.OpenGreen()
		passed.Say("core-signer", "hold")
		held := passed.View().Labels
		failed := w.OpenStarted()
		w.FailSort()
		setOpen(passed, passed.Close)
		setOpen(failed, failed.Close)
		age(w, 91*day)
		expectRows(w, map[string]int{"runs": 0, "archived_threads": 2})
		setOpen(passed, passed.Reopen)
		setOpen(failed, failed.Reopen)
		w.Sweep()
		w.ExpectNoJob()
		must.Equal(w, passed.View().Labels, held)
		passed.OnlyComment("welcome")
		passed.Say("core-signer", "unhold")
		passed.Say("core-signer", "merge")
		passed.ExpectState("merged")

		failed.ExpectLabel("tests-rejected")
		failed.ExpectReaction(failed.Say("core-signer", "retest"), "-1")
		w.Contains(failed.OnlyComment("reply").Body, "has been pruned", "please test")
		failed.Say("core-signer", "please test")
		w.EndJob("")
		w.RunUntilIdle()
		failed.ExpectLabel("tests-approved")
	})
}

func TestAnUpgradedDatabaseKeepsItsHistoryUntilTheOperatorSetsALimit(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		merged(w)
		storetest.MarkUpgraded(w, w.Options.Database)
		merged(w)
		age(w, 400*day)
		expectRows(w, map[string]int{"runs": 2, "threads": 2})
		w.ReloadWith(harness.Manual + "storage: {keep_history: 365d}")
		age(w, 0)
		expectRows(w, map[string]int{"runs": 0, "threads": 0})
	})
}

func TestARunStaysForAsLongAsItsLogs(t *testing.T) {
	w := harness.New(t, harness.Manual+"storage: {keep_history: 1d}")
	merged(w)
	age(w, 29*day)
	expectRows(w, map[string]int{"runs": 1, "threads": 1})
	age(w, 2*day)
	expectRows(w, map[string]int{"runs": 0, "threads": 0})
}

func TestTheBuildsThatSomethingRestsOnStay(t *testing.T) {
	harness.OnBothDatabases(t, harness.WithBuild(`schedule: "0 3 * * *", open_issue: true`), func(w *harness.World) {
		build := func(count int, passed, failed string) {
			for range count {
				w.PushTo(w.Repo)
				w.BuildWith(passed, failed)
			}
		}
		build(2, "sort kernel", "")
		stale := w.OpenStarted()
		w.FailSort()
		build(3, "sort kernel", "")
		build(33, "sort", "kernel")
		// The branch is quiet from here on.
		w.RunSchedules(0)
		for range 3 {
			w.RunSchedules(day)
		}
		age(w, 100*day)
		var ids []int64
		for _, b := range w.AllBuilds() {
			ids = append(ids, b.ID)
		}
		// The stale pull request's history, the two between which kernel broke, the last 30, and the last slot.
		w.Equal("builds", fmt.Sprint(ids[:5], len(ids), ids[len(ids)-2:]), "[1 2 5 6 9] 35 [38 41]")
		expectRows(w, map[string]int{"passed_tests": 34})
		w.Contains(w.Visitor().Text("/runs/4", http.StatusGone), "pruned")
		w.Visitor().Page("/ibs")

		stale.Say("core-signer", "retest")
		w.FailSort()
		w.Contains(stale.BotComments("result")[1].Body, "1 new")
		w.PushTo(w.Repo)
		w.BuildWith("sort kernel", "")
		w.ExpectOwnIssues("closed")
	})
}

func TestSmallTablesStopGrowing(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		for range 3 {
			w.ExpectNoJob() // each is a new process of the runner
			w.WriteStore(func(tx *store.Tx) error { return tx.AddCardTime(store.CardTime{Flavour: "h100", Present: 10, Busy: 1}) })
			w.Advance(day)
		}
		w.ReloadWith("repositories: [acme/tools]\npipelines: {default: {stages: {build: make}}}\n")
		w.OpenPull()
		w.Advance(91 * day)
		w.ExpectNoJob()
		lanes := harness.CountRows(w.TB, w.Options.Database)["lanes"]
		age(w, 0)
		expectRows(w, map[string]int{"card_time": 1, "runner_sessions": 2, "lanes": lanes - 1})
		times := must.Get(store.Get(w.Context(), w.Bot.Parts().Store, func(tx *store.Tx) ([]store.CardTime, error) { return tx.CardTimeSince(time.Time{}) }))
		w.Equal("card time", times, []store.CardTime{{Flavour: "h100", Present: 30, Busy: 3}})
	})
}

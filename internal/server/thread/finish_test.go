package thread_test

import (
	"cmp"
	"encoding/json"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// unfinished counts a pull request's own check runs that have no conclusion.
func unfinished(pull harness.Thread, externalID string) (count int) {
	for _, run := range pull.CheckRuns() {
		if run.Conclusion == "" && cmp.Or(externalID, run.ExternalID) == run.ExternalID {
			count++
		}
	}
	return count
}

func TestTheMergeButtonFinishesTheCheck(t *testing.T) {
	t.Parallel()
	for name, lost := range map[string]bool{"by its webhook": false, "by the sweep": true} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			pull := w.OpenTested()
			w.DropWebhooks = lost
			w.OK(pull.Merge("core-signer", "merge"))
			w.Sweep()
			pull.ExpectCheck("cancelled")
			w.Equal("runs", len(pull.CheckRuns()), 1)
			w.Contains(pull.CheckRuns()[0].Summary, "merged before this check had finished", "`core`")
			mark := w.RequestCount()
			pull.Say("contributor", "Thanks.")
			w.Sweep()
			w.Equal("more listings", w.CountRequests(mark, "GET", "/check-runs"), 0)
		})
	}
}

func TestTheMergeButtonLeavesAConclusionAlone(t *testing.T) {
	w := harness.New(t, harness.Manual)
	green, red := w.OpenGreen(), w.OpenPull()
	red.Say("core-signer", "-1")
	for pull, want := range map[harness.Thread]string{green: "success", red: "failure"} {
		w.OK(pull.Merge("core-signer", "merge"))
		w.RunUntilIdle()
		pull.ExpectCheck(want)
	}
}

func TestAPullRequestThatEndsFinishesOnlyItsOwnRunsOnASharedCommit(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(harness.Thread) error{
		"merged": func(pull harness.Thread) error { return pull.Merge("core-signer", "squash") },
		"closed": func(pull harness.Thread) error { return pull.Close("core-signer") },
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			first := w.OpenTested()
			second := w.Open(fakegithub.NewPull{Head: first.View().Head})
			first.Say("core-signer", "+1")
			w.OK(end(first))
			w.RunUntilIdle()
			w.Equal("its own unfinished runs", unfinished(first, "pr-1"), 0)
			second.ExpectCheck("in_progress")
			w.OK(second.Close("contributor"))
			w.RunUntilIdle()
			w.Equal("unfinished runs", unfinished(second, ""), 0)
		})
	}
}

func TestAReopeningBringsTheCheckBack(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	for _, sent := range []bool{true, false} {
		w.Advance(time.Minute)
		w.OK(pull.Close("contributor"))
		if w.ReconcileOnly(); sent {
			w.RunUntilIdle()
			pull.ExpectCheck("cancelled")
		}
		w.Advance(time.Minute)
		w.OK(pull.Reopen("contributor"))
		w.ReconcileOnly()
		w.RunUntilIdle()
		pull.ExpectCheck("in_progress")
	}
}

func TestACheckLeftByAnEarlierReleaseEndsAfterTheUpgrade(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	w.OK(pull.Merge("core-signer", "merge"))
	w.ReconcileOnly()
	w.WriteStore(func(tx *store.Tx) error { return tx.DropWrites(pull.ID(), "finish-checks") })
	w.RunUntilIdle()
	w.WriteStore(func(tx *store.Tx) error {
		stored := must.Get(tx.Thread(pull.ID()))
		var notes map[string]any
		w.OK(json.Unmarshal([]byte(stored.Notes), &notes))
		delete(notes, "checks_finished")
		stored.Notes = string(must.Get(json.Marshal(notes)))
		return tx.SaveThread(stored)
	})
	pull.ExpectCheck("in_progress")
	w.Restart(harness.Manual)
	w.RunUntilIdle()
	pull.ExpectCheck("cancelled")
	mark := w.RequestCount()
	w.Restart(harness.Manual)
	w.RunUntilIdle()
	w.Equal("more listings", w.CountRequests(mark, "GET", "/check-runs"), 0)
}

func TestTheMergeButtonFinishesTheCheckOfAHeadThatIsBelievedOnlyLater(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	first := pull.View().Head
	pull.PushChange()
	w.Advance(time.Hour)
	w.OK(pull.ResetHead(first))
	w.GitHub.TakeDeliveries()
	w.Advance(time.Minute)
	w.OK(pull.Merge("core-signer", "merge"))
	pass(w, 5*time.Minute)
	pull.ExpectCheck("cancelled")
}

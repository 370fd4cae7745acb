package repos_test

import (
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/harness"
)

func bringBack(w *harness.World) {
	w.Helper()
	w.Wait(time.Hour)
	w.Installation.AddRepo(w.Repo)
	w.RunUntilIdle()
	w.Sweep()
}

func TestReturningRepositoryIsRepaired(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenTested()
		before := pull.StatusComment()
		id := pull.Write("core-signer", "+1")
		w.ReconcileOnly()
		w.Installation.RemoveRepo(w.Repo)
		w.RunUntilIdle()
		pull.ExpectLabels("core-pending pending-signatures tests-approved")

		bringBack(w)
		pull.ExpectLabels("core-approved fully-signed tests-approved")
		pull.ExpectCheck("success")
		w.Equal("the status has changed", pull.StatusComment() != before, true)
		pull.ExpectReaction(id, "")
	})
}

func TestRunThatEndsWhileItsRepositoryIsAwayIsReported(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenStarted()
		job := w.TakeJob()
		w.RunUntilIdle()
		w.Installation.RemoveRepo(w.Repo)
		w.RunUntilIdle()
		w.Finish(job, "")
		w.RunUntilIdle()

		bringBack(w)
		pull.ExpectLabels("core-pending pending-signatures tests-approved")
		pull.OnlyComment("result")
	})
}

func TestRepairDoesNotMergePastAMissedCommand(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenStarted()
	job := w.TakeJob()
	pull.Say("core-signer", "+1")
	w.Installation.RemoveRepo(w.Repo)
	w.RunUntilIdle()
	pull.Say("core-signer", "assign gpu")
	w.Finish(job, "")
	w.RunUntilIdle()

	bringBack(w)
	w.Sweep()
	pull.ExpectLabels("core-approved fully-signed tests-approved")
	pull.ExpectState("open")
	pull.Say("core-signer", "merge")
	pull.ExpectState("merged")
}

func TestVetoesWrittenWhileARepositoryWasAwayCount(t *testing.T) {
	t.Parallel()
	for name, firstNews := range map[string]func(harness.Thread){
		"nothing":  func(harness.Thread) {},
		"an event": func(pull harness.Thread) { pull.Edit("contributor", "Another title", "") },
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			held, rejected := w.OpenTested(), w.OpenTested()
			held.Say("core-signer", "+1")
			held.ExpectCheck("success")
			w.Installation.RemoveRepo(w.Repo)
			w.RunUntilIdle()
			held.Say("gpu-signer", "hold")
			rejected.Say("core-signer", "-1")
			rejected.Say("core-signer", "+1")
			w.Wait(time.Hour)

			w.Installation.AddRepo(w.Repo)
			w.Advance(time.Second)
			firstNews(held)
			w.RunUntilIdle()
			held.ExpectLabels("core-approved hold pending-signatures tests-approved")
			held.ExpectCheck("in_progress")
			rejected.ExpectLabels("core-rejected pending-signatures tests-approved")
		})
	}
}

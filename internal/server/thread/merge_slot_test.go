package thread_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const alwaysFresh = harness.Manual + "merge: {automatic: true, fresh_for: 0}\n"

// signedTogether returns pull requests that passed on one base, and were then signed before the bot could merge any.
func signedTogether(w *harness.World, count int) (pulls []harness.Thread) {
	for range count {
		pulls = append(pulls, w.OpenTested())
	}
	for _, pull := range pulls {
		pull.Write("core-signer", "+1")
		w.ReconcileOnly()
	}
	w.RunUntilIdle()
	return pulls
}

func TestEveryMovedBaseIsTestedOnePullRequestAtATime(t *testing.T) {
	harness.OnBothDatabases(t, alwaysFresh, func(w *harness.World) {
		pulls := signedTogether(w, 4)
		pulls[0].ExpectState("merged")
		for i, pull := range pulls[1:] {
			pull.ExpectState("open")
			pull.ExpectCheck("in_progress")
			for _, later := range pulls[i+2:] {
				later.ExpectLabels("core-approved fully-signed tests-approved")
				w.Contains(later.StatusComment(), "waits for its turn")
			}
			w.Restart(alwaysFresh)
			job := w.TakeJob()
			w.Equal("the base that is tested", job.Checkouts[0].BaseSHA, w.Repo.Tip("main"))
			w.Equal("the head that is tested", job.Checkouts[0].Heads[0].SHA, pull.View().Head)
			w.Finish(job, "")
			w.RunUntilIdle()
			pull.ExpectState("merged")
		}
	})
}

func TestAPullRequestThatCannotMergeGivesUpTheMergeSlot(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(harness.Thread){
		"failure": func(pull harness.Thread) { pull.W.EndJob("a test failed") },
		"hold":    func(pull harness.Thread) { pull.Say("gpu-signer", "hold"); pull.W.EndJob("") },
		"abort":   func(pull harness.Thread) { pull.Say("core-signer", "abort") },
		"closing": func(pull harness.Thread) { pull.W.OK(pull.Close("contributor")); pull.W.EndJob("") },
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, alwaysFresh)
			pulls := signedTogether(w, 3)
			stop(pulls[1])
			w.RunUntilIdle()
			w.EndJob("")
			w.RunUntilIdle()
			pulls[2].ExpectState("merged")
			w.Equal("merge calls", w.CountRequests(0, "PUT", "/merge"), 2)
		})
	}
}

func TestEachBranchHasItsOwnMergeSlot(t *testing.T) {
	w := harness.New(t, alwaysFresh)
	w.OK(w.Repo.CreateBranch("stable", ""))
	other := w.Open(fakegithub.NewPull{Base: "stable"})
	other.Say("core-signer", "please test")
	w.EndJob("")
	pulls := signedTogether(w, 2)
	other.Say("core-signer", "+1")
	other.ExpectState("merged")
	pulls[1].ExpectState("open")
}

func TestAPassThatGrowsOldBeforeItsMergeIsRepeated(t *testing.T) {
	w := harness.New(t, harness.Manual+"merge: {automatic: true, fresh_for: 1h}\n")
	pull := w.OpenTested()
	pull.Write("core-signer", "+1")
	w.ReconcileOnly()
	must.Get(w.Repo.Commit("main", w.Change("src/other.cc")))
	w.Wait(2 * time.Hour)
	pull.ExpectState("open")
	pull.ExpectCheck("in_progress")
	w.EndJob("")
	w.RunUntilIdle()
	pull.ExpectState("merged")
}

func TestARepeatKeepsToTheCompanionThatWasAskedFor(t *testing.T) {
	w := harness.New(t, harness.Manual+"merge: {automatic: true, fresh_for: 0, wait_for_companions: false}\n")
	companion, pull := w.OpenPull(), w.OpenPull()
	asked := companion.View().Head
	pull.Say("core-signer", "please test with #1")
	w.EndJob("")
	must.Get(companion.Push(w.Change("src/unasked.cc")))
	must.Get(w.Repo.Commit("main", w.Change("src/other.cc")))
	pull.Say("core-signer", "+1")
	w.Equal("the companion's commit", w.TakeJob().Checkouts[0].Heads[1].SHA, asked)
}

func TestWithoutWebhooksAChangedApprovalMergesNothing(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(harness.Thread, int64) error{
		"deleted": func(pull harness.Thread, id int64) error { return pull.DeleteComment("core-signer", id) },
		"edited":  func(pull harness.Thread, id int64) error { return pull.EditComment("core-signer", id, "-1") },
		"edited, with GraphQL down": func(pull harness.Thread, id int64) error {
			pull.W.FailRequests("POST", fakegithub.GraphQLRoute)
			return pull.EditComment("core-signer", id, "Wait.")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Automatic, harness.Polling)
			pull := w.Propose(w.Repo, fakegithub.NewPull{})
			w.Sweep()
			id := pull.Write("core-signer", "+1")
			pull.Write("core-signer", "please test")
			w.Sweep()
			w.Wait(time.Hour)
			w.Sweep()
			w.OK(change(pull, id))
			w.EndJob("")
			w.RunUntilIdle()
			pull.ExpectState("open")
			for _, run := range pull.CheckRuns() {
				w.Equal("a green check", run.Conclusion == "success", false)
			}
		})
	}
}

func TestAnApprovalThatAListingLacksIsNotTakenForDeleted(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenTested()
	w.Intercept(http.MethodGet, "/issues/1/comments", func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = rw.Write([]byte("[]")) })
	pull.Say("core-signer", "+1")
	pull.ExpectState("merged")
}

func TestAPullRequestThatCannotBeReadGivesUpTheMergeSlot(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusBadGateway} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			w := harness.New(t, alwaysFresh)
			pulls := signedTogether(w, 3)
			w.AllowErrors = true
			mend := w.Intercept(http.MethodGet, "/issues/2/comments", func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) { rw.WriteHeader(status) })
			w.EndJob("")
			for range 8 {
				w.Wait(time.Minute)
			}
			w.EndJob("")
			w.RunUntilIdle()
			pulls[2].ExpectState("merged")

			mend()
			pulls[1].Say("contributor", "Any news?")
			w.Wait(time.Hour)
			w.EndJob("")
			w.RunUntilIdle()
			pulls[1].ExpectState("merged")
		})
	}
}

package thread_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// failCompare makes every page of a comparison take too long.
func failCompare(w *harness.World) (mend func()) {
	return w.Intercept("GET", "/compare/", func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) {
		rw.WriteHeader(http.StatusInternalServerError)
		fmt.Fprint(rw, `{"message": "Server Error: Sorry, this diff is taking too long to generate."}`)
	})
}

func TestAPullRequestWithASlowDiffIsMerged(t *testing.T) {
	t.Parallel()
	for name, slow := range map[string]func(*harness.World){
		"first page": func(w *harness.World) { w.Repo.SetLag(fakegithub.Lag{Diffs: true}) },
		"every page": func(w *harness.World) { failCompare(w) },
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Automatic)
			slow(w)
			pull := w.OpenTested()
			pull.ExpectLabels("core-pending pending-signatures tests-approved")
			w.PushTo(w.Repo)
			pull.Say("core-signer", "+1")
			pull.ExpectState("merged")
		})
	}
}

func TestAReadThatKeepsFailingBlocksVisiblyAndStopsNoVeto(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*harness.World) (mend func()){
		"a slow diff": func(w *harness.World) func() {
			mendGraphQL, mendCompare := w.FailRequests("POST", fakegithub.GraphQLRoute), failCompare(w)
			return func() { mendGraphQL(); mendCompare() }
		},
		"compare":  func(w *harness.World) func() { return w.FailRequests("GET", "/compare/") },
		"trees":    func(w *harness.World) func() { return w.FailRequests("GET", "/git/trees/") },
		"the base": func(w *harness.World) func() { return w.FailRequests("GET", "/git/ref/") },
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Automatic)
			mend := fail(w)
			pull := w.OpenPull()
			pass(w, time.Hour)
			pull.ExpectCheck("in_progress")
			pull.ExpectLabels("pending-signatures tests-pending")
			w.Contains(pull.StatusComment(), "GitHub does not give the changes of `"+pull.View().Head[:7])

			waiting := []int64{pull.Say("core-signer", "please test"), pull.Say("core-signer", "+1")}
			for _, id := range waiting {
				pull.ExpectReaction(id, "eyes")
			}
			w.Contains(pull.StatusComment(), "A command from `core-signer` waits")
			pull.ExpectReaction(pull.Say("passer-by", "+1"), "")
			pull.ExpectReaction(pull.Say("passer-by", "hold"), "-1")
			for _, text := range []string{"hold", "-1", "status", "help"} {
				pull.ExpectReaction(pull.Say("core-signer", text), "+1")
			}
			pull.ExpectLabels("core-rejected hold pending-signatures tests-pending")
			pull.ExpectCheck("failure")
			pull.OnlyComment("hold")
			w.Equal("replies", len(pull.BotComments("reply")), 3)
			w.ExpectNoJob()

			mend()
			pass(w, harness.LastBackoff)
			for _, id := range waiting {
				pull.ExpectReaction(id, "+1")
			}
			pull.ExpectLabels("core-rejected hold pending-signatures tests-started")
			pull.OnlyComment("welcome")
			w.ExpectAbsent(pull.StatusComment(), "does not give")
		})
	}
}

func TestCommandsThatGoAheadKeepTheWrittenOrder(t *testing.T) {
	t.Parallel()
	for commands, want := range map[string]string{
		"-1, +1":              "open core-approved fully-signed tests-pending",
		"+1, -core":           "open core-rejected pending-signatures tests-pending",
		"assign gpu, -gpu":    "open core-pending gpu-rejected pending-signatures tests-pending",
		"please test, abort":  "open core-pending pending-signatures tests-pending",
		"abort, please test":  "open core-pending pending-signatures tests-started",
		"hold, unhold":        "open core-pending pending-signatures tests-pending",
		"hold, unhold, hold":  "open core-pending hold pending-signatures tests-pending",
		"merge, hold":         "open core-pending hold pending-signatures tests-pending",
		"merge, -1":           "open core-rejected pending-signatures tests-pending",
		"merge, close":        "closed core-pending pending-signatures tests-pending",
		"-1, close, reopen":   "open core-rejected pending-signatures tests-pending",
		"reopen, hold, close": "closed core-pending hold pending-signatures tests-pending",
	} {
		t.Run(commands, func(t *testing.T) {
			w := harness.New(t, strings.Replace(harness.Manual, "gpu-signer", "core-signer", 1))
			pull := w.OpenPull()
			mend := w.FailRequests("GET", "/git/trees/")
			pull.PushChange()
			for text := range strings.SplitSeq(commands, ", ") {
				pull.Say("core-signer", text)
			}
			state, labels, _ := strings.Cut(want, " ")
			pull.ExpectState(state)
			mend()
			pass(w, harness.LastBackoff)
			pull.ExpectState(state)
			pull.ExpectLabels(labels)
		})
	}
}

func TestAVetoPassesItsWritersRequestThatWaits(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/git/blobs/", "/pulls/"} {
		t.Run(path, func(t *testing.T) {
			w := worldWithFile(t, withFile, "build")
			pull := w.OpenPull()
			mend := w.FailRequests("GET", path)
			request := pull.Say("core-signer", "please test")
			pass(w, time.Minute)
			pull.ExpectReaction(request, "eyes")
			w.Contains(pull.StatusComment(), "waits for an answer from GitHub")
			for _, text := range []string{"hold", "-1", "abort"} {
				pull.ExpectReaction(pull.Say("core-signer", text), "+1")
			}
			pull.ExpectReaction(request, "-1")
			replies := pull.BotComments("reply")
			w.Contains(replies[len(replies)-1].Body, "wrote `abort` while this waited")
			pull.ExpectLabels("core-rejected hold pending-signatures tests-pending")
			mend()
			pass(w, 10*time.Minute)
			pull.ExpectLabels("core-rejected hold pending-signatures tests-pending")
			w.ExpectNoJob()
		})
	}
}

func TestOneFailedReadIsNotShown(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	mend := w.FailRequests("GET", "/pulls/")
	before, approval := pull.StatusComment(), pull.Say("core-signer", "+1")
	pull.ExpectReaction(approval, "")
	w.ExpectAbsent(pull.StatusComment(), "does not give")
	mend()
	w.Wait(harness.FirstBackoff)
	pull.ExpectReaction(approval, "+1")
	w.Equal("the status has changed", pull.StatusComment() != before, true)
}

func TestAMergeThatCannotCheckItsBaseSaysSo(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenTested()
	w.PushTo(w.Repo)
	mend := w.FailRequests("GET", "/compare/")
	pull.Say("core-signer", "+1")
	pass(w, time.Minute)
	pull.ExpectCheck("in_progress")
	w.Contains(pull.StatusComment(), "GitHub does not give the changes")
	mend()
	pass(w, harness.LastBackoff)
	pull.ExpectState("merged")
}

func TestAForksCommitThatComesLateIsWaitedFor(t *testing.T) {
	t.Parallel()
	for _, lag := range []time.Duration{2 * time.Second, 10 * time.Minute} {
		t.Run(lag.String(), func(t *testing.T) {
			w := harness.New(t, testsOnPush)
			pull := w.Open(fakegithub.NewPull{Fork: true})
			w.Advance(time.Hour)
			w.Repo.SetLag(fakegithub.Lag{Commit: lag})
			w.AllowErrors = true
			head := pushAsTester(pull)
			hold := must.Get(pull.Comment("core-signer", "hold"))
			w.RunUntilIdle()
			pull.ExpectCheck("none")
			pull.ExpectReaction(hold, "+1")
			pass(w, 2*lag)
			pull.ExpectCheck("in_progress")
			expectJobOn(w, head)
			w.ExpectParked()
		})
	}
}

func TestACheckThatCameTooSoonIsWrittenLater(t *testing.T) {
	w := harness.New(t, harness.Manual)
	w.GitHub.FailNext("POST", "/check-runs", fakegithub.Fault{Status: http.StatusUnprocessableEntity, Message: "No commit found for SHA: 0123abc"})
	pull := w.Open(fakegithub.NewPull{Fork: true})
	pull.ExpectCheck("none")
	pull.OnlyComment("status")
	w.Wait(harness.FirstBackoff)
	pull.ExpectCheck("in_progress")
}

func TestACommitThatNeverComesIsGivenUp(t *testing.T) {
	w := harness.New(t, harness.Manual)
	w.Repo.SetLag(fakegithub.Lag{Commit: 1000 * time.Hour})
	w.AllowErrors = true
	pull := w.Open(fakegithub.NewPull{Fork: true})
	pass(w, time.Hour)
	mark := w.RequestCount()
	pass(w, time.Hour)
	w.Equal("more requests", w.RequestCount()-mark, 0)
	w.Contains(pull.StatusComment(), "GitHub does not give the changes")
	w.Repo.SetLag(fakegithub.Lag{})
	pull.Say("core-signer", "status")
	pull.ExpectCheck("in_progress")
	pull.ExpectLabels("core-pending pending-signatures tests-pending")
}

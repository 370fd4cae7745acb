package bot

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const alwaysFresh = manual + "merge: {automatic: true, fresh_for: 0}\n"

// signedTogether returns pull requests that passed on one base, and were then signed before the bot could merge any.
func (w *world) signedTogether(count int) (pulls []thread) {
	for range count {
		pulls = append(pulls, w.openTested())
	}
	for _, pull := range pulls {
		pull.write("core-signer", "+1")
		w.reconcileOnly()
	}
	w.settle()
	return pulls
}

func TestEveryMovedBaseIsTestedOnePullRequestAtATime(t *testing.T) {
	onBothDatabases(t, alwaysFresh, func(w *world) {
		pulls := w.signedTogether(4)
		pulls[0].expectState("merged")
		for i, pull := range pulls[1:] {
			pull.expectState("open")
			pull.expectCheck("in_progress")
			for _, later := range pulls[i+2:] {
				later.expectLabels("core-approved fully-signed tests-approved")
				w.contains(later.status(), "waits for its turn")
			}
			w.restart(alwaysFresh)
			job := w.takeJob()
			w.equal("the base that is tested", job.Checkouts[0].BaseSHA, w.repo.Tip("main"))
			w.equal("the head that is tested", job.Checkouts[0].Heads[0].SHA, pull.View().Head)
			w.finish(job, "")
			w.settle()
			pull.expectState("merged")
		}
	})
}

func TestAPullRequestThatCannotMergeGivesUpItsTurn(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(thread){
		"failure": func(pull thread) { pull.w.endJob("a test failed") },
		"hold":    func(pull thread) { pull.say("gpu-signer", "hold"); pull.w.endJob("") },
		"abort":   func(pull thread) { pull.say("core-signer", "abort") },
		"closing": func(pull thread) { pull.w.ok(pull.Close("contributor")); pull.w.endJob("") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, alwaysFresh)
			pulls := w.signedTogether(3)
			stop(pulls[1])
			w.settle()
			w.endJob("")
			w.settle()
			pulls[2].expectState("merged")
			w.equal("merge calls", w.requests(0, "PUT", "/merge"), 2)
		})
	}
}

func TestEachBranchHasItsOwnTurn(t *testing.T) {
	w := newWorld(t, alwaysFresh)
	w.ok(w.repo.CreateBranch("stable", ""))
	other := w.open(fakegithub.NewPull{Base: "stable"})
	other.say("core-signer", "please test")
	w.endJob("")
	pulls := w.signedTogether(2)
	other.say("core-signer", "+1")
	other.expectState("merged")
	pulls[1].expectState("open")
}

func TestAPassThatGrowsOldBeforeItsMergeIsRepeated(t *testing.T) {
	w := newWorld(t, manual+"merge: {automatic: true, fresh_for: 1h}\n")
	pull := w.openTested()
	pull.write("core-signer", "+1")
	w.reconcileOnly()
	must(w.repo.Commit("main", w.change("src/other.cc")))
	w.wait(2 * time.Hour)
	pull.expectState("open")
	pull.expectCheck("in_progress")
	w.endJob("")
	w.settle()
	pull.expectState("merged")
}

func TestARepeatKeepsToTheCompanionThatWasAskedFor(t *testing.T) {
	w := newWorld(t, manual+"merge: {automatic: true, fresh_for: 0, wait_for_companions: false}\n")
	companion, pull := w.openPull(), w.openPull()
	asked := companion.View().Head
	pull.say("core-signer", "please test with #1")
	w.endJob("")
	must(companion.Push(w.change("src/unasked.cc")))
	must(w.repo.Commit("main", w.change("src/other.cc")))
	pull.say("core-signer", "+1")
	w.equal("the companion's commit", w.takeJob().Checkouts[0].Heads[1].SHA, asked)
}

func TestWithoutWebhooksAChangedApprovalMergesNothing(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(thread, int64) error{
		"deleted": func(pull thread, id int64) error { return pull.DeleteComment("core-signer", id) },
		"edited":  func(pull thread, id int64) error { return pull.EditComment("core-signer", id, "-1") },
		"edited, with GraphQL down": func(pull thread, id int64) error {
			pull.w.fail("POST", fakegithub.GraphQLRoute)
			return pull.EditComment("core-signer", id, "Wait.")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, automatic, polling)
			pull := w.propose(w.repo, fakegithub.NewPull{})
			w.sweep()
			id := pull.write("core-signer", "+1")
			pull.write("core-signer", "please test")
			w.sweep()
			w.wait(time.Hour)
			w.sweep()
			w.ok(change(pull, id))
			w.endJob("")
			w.settle()
			pull.expectState("open")
			for _, run := range pull.CheckRuns() {
				w.equal("a green check", run.Conclusion == "success", false)
			}
		})
	}
}

func TestAnApprovalThatAListingLacksIsNotTakenForDeleted(t *testing.T) {
	w := newWorld(t, automatic)
	pull := w.openTested()
	w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/comments") {
			_, _ = rw.Write([]byte("[]"))
			return
		}
		next.ServeHTTP(rw, r)
	})
	pull.say("core-signer", "+1")
	pull.expectState("merged")
}

func TestAPullRequestThatCannotBeReadGivesUpItsTurn(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusBadGateway} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			w := newWorld(t, alwaysFresh)
			pulls := w.signedTogether(3)
			w.troubled = true
			mend := w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/issues/2/comments") {
					rw.WriteHeader(status)
					return
				}
				next.ServeHTTP(rw, r)
			})
			w.endJob("")
			for range 8 {
				w.wait(time.Minute)
			}
			w.endJob("")
			w.settle()
			pulls[2].expectState("merged")

			mend()
			pulls[1].say("contributor", "Any news?")
			w.wait(time.Hour)
			w.endJob("")
			w.settle()
			pulls[1].expectState("merged")
		})
	}
}

package outbox_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const lead = "core-signer"

func openMerged(w *harness.World, pull fakegithub.NewPull, method string) harness.Thread {
	merged := w.Open(pull)
	w.Advance(time.Minute)
	w.OK(merged.Merge(lead, method))
	w.RunUntilIdle()
	return merged
}

func anyMerged(w *harness.World) harness.Thread { return openMerged(w, fakegithub.NewPull{}, "merge") }

// enqueueRevert does what naming a culprit does.
func enqueueRevert(merged harness.Thread) {
	merged.W.WriteStore(func(tx *store.Tx) error {
		return outbox.RevertKind.Enqueue(tx, merged.ID(), store.Ordinary, outbox.Revert{Why: "It broke the build."})
	})
}

func expectReverts(w *harness.World, want int) (last harness.Thread) {
	w.Helper()
	count := 0
	for number := 1; w.Repo.Thread(number) != nil; number++ {
		if t := w.Repo.Thread(number); t.View().Author == w.GitHub.BotLogin() {
			count, last = count+1, harness.Thread{Thread: t, W: w}
		}
	}
	if count != want {
		w.Fatalf("the bot opened %d pull requests, want %d", count, want)
	}
	return last
}

// expectOneRevert also checks that it was named once.
func expectOneRevert(merged harness.Thread) harness.Thread {
	merged.W.Helper()
	revert := expectReverts(merged.W, 1)
	merged.W.Contains(merged.OnlyComment(wording.KindRevert).Body, fmt.Sprintf("Pull request #%d reverts this one.", revert.Number()))
	return revert
}

func TestARevertGoesThroughReviewAndUndoesOnlyItsPullRequest(t *testing.T) {
	for _, method := range []string{"merge", "squash", "rebase"} {
		t.Run(method, func(t *testing.T) {
			w := harness.New(t, harness.Automatic)
			change := w.Change("src/broken.cc")
			change.Commits = 3
			w.PushTo(w.Repo)
			merged := openMerged(w, fakegithub.NewPull{Change: change}, method)
			later := w.PushTo(w.Repo)
			merged.ExpectReaction(merged.Say(lead, "revert"), "+1")

			revert := expectOneRevert(merged)
			w.Equal("title", revert.View().Title, `Revert "Fix it"`)
			w.Contains(revert.View().Body, fmt.Sprintf("Reverts #%d.", merged.Number()), "`core-signer` asked")
			revert.ExpectLabels("core-pending pending-signatures tests-pending")
			w.Contains(revert.StatusComment(), "core")
			w.ExpectNoJob()
			revert.Say(lead, "please test")
			w.EndJob("")
			w.RunUntilIdle()
			revert.ExpectState("open")
			revert.Say(lead, "+1")
			revert.ExpectState("merged")

			_, stillThere := w.Repo.File("main", "src/broken.cc")
			w.Equal("the reverted file is there", stillThere, false)
			got, _ := w.Repo.File("main", "src/direct.cc")
			want, _ := w.Repo.File(later, "src/direct.cc")
			w.Equal("the later change", got, want)
			merged.Say(lead, "revert")
			expectReverts(w, 1)
			w.Contains(merged.BotComments(wording.KindRevert)[1].Body, fmt.Sprintf("has been reverted by #%d", revert.Number()))
		})
	}
}

func TestARevertGainsNoTrustFromItsAuthor(t *testing.T) {
	for name, options := range map[string][]harness.Option{"webhooks": nil, "polling": {harness.Polling}} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Automatic+"rules: {test_on_push: true, writers_test: true}\n", options...)
			w.Repo.SetCollaborator(w.GitHub.BotLogin(), fakegithub.Write)
			merged := anyMerged(w)
			merged.Write(lead, "revert")
			for range 3 {
				w.Wait(time.Minute)
				w.Sweep()
			}
			revert := expectOneRevert(merged)
			revert.ExpectLabels("core-pending pending-signatures tests-pending")
			w.ExpectNoJob()
		})
	}
}

func TestARevertQuotesItsTitleAsText(t *testing.T) {
	w := harness.New(t, harness.Manual)
	merged := openMerged(w, fakegithub.NewPull{Title: "hold @core-signer, fixes #1 " + strings.Repeat("é", 228), Body: "type bug\n\ncc @gpu-signer"}, "merge")
	merged.Say(lead, "revert")
	revert := expectOneRevert(merged)
	w.ExpectAbsent(revert.View().Title, "@core", "#1")
	w.ExpectAbsent(revert.View().Body, "@", "hold", "bug")
	w.Equal("replies", len(revert.BotComments(wording.KindReply)), 0)
}

func TestAPersonAndTheConfigurationGetOneRevert(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		merged := anyMerged(w)
		// The list lags, and so lacks the new pull request.
		w.Intercept(http.MethodGet, "/pulls", func(rw http.ResponseWriter, r *http.Request, github http.Handler) {
			if r.URL.Query().Has("base") {
				fmt.Fprint(rw, "[]")
			} else {
				github.ServeHTTP(rw, r)
			}
		})
		enqueueRevert(merged)
		merged.Say(lead, "revert")
		w.Contains(expectOneRevert(merged).View().Body, "It broke the build.")
	})
}

func TestARevertIsOpenedAndNamedOnceWhateverFails(t *testing.T) {
	for _, route := range []string{fakegithub.GraphQLRoute, "/comments"} {
		for _, afterEffect := range []bool{false, true} {
			t.Run(fmt.Sprint(route[1:], " ", afterEffect), func(t *testing.T) {
				w := harness.New(t, harness.Manual)
				merged := anyMerged(w)
				w.AllowErrors, w.DropWebhooks = true, true
				w.GitHub.FailNext(http.MethodPost, route, fakegithub.Fault{AfterEffect: afterEffect})
				enqueueRevert(merged)
				w.RunUntilIdle()
				w.Restart(harness.Manual)
				w.Wait(harness.LastBackoff)
				expectOneRevert(merged)
			})
		}
	}
}

func TestARestoreOpensNoSecondRevert(t *testing.T) {
	for _, waiting := range []bool{false, true} {
		t.Run(fmt.Sprint("waiting at the backup ", waiting), func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			merged := anyMerged(w)
			if waiting {
				enqueueRevert(merged)
			}
			restore := w.BackUp()
			merged.Say(lead, "revert")
			w.Wait(time.Hour)
			restore()
			w.RunUntilIdle()
			w.Sweep()
			revert := expectOneRevert(merged)

			// Without its key, its branch still tells.
			revert.Edit(lead, "Take it out", "")
			merged.Say(lead, "revert")
			expectReverts(w, 1)
		})
	}
}

func TestAClosedRevertIsNotOpenedAgain(t *testing.T) {
	w := harness.New(t, harness.Manual)
	merged := anyMerged(w)
	merged.Say(lead, "revert")
	expectOneRevert(merged).Say(lead, "close")
	enqueueRevert(merged)
	w.RunUntilIdle()
	expectReverts(w, 1)
	w.Contains(merged.BotComments(wording.KindRevert)[1].Body, "was closed", "Reopen it")
}

func TestAnOutsiderCannotPassOffARevert(t *testing.T) {
	w := harness.New(t, harness.Manual)
	merged := anyMerged(w)
	w.Open(fakegithub.NewPull{Fork: true, Title: `Revert "Fix it"`, Body: wording.WithKey("Reverts #1.", wording.KindRevert, "1")})
	merged.Say(lead, "revert")
	expectOneRevert(merged)
}

func TestAConflictIsExplained(t *testing.T) {
	w := harness.New(t, harness.Manual)
	w.PushTo(w.Repo)
	merged := openMerged(w, fakegithub.NewPull{Change: w.Change("src/direct.cc")}, "squash")
	w.PushTo(w.Repo)
	merged.Say(lead, "revert")
	w.Wait(harness.LastBackoff)
	expectReverts(w, 0)
	w.Contains(merged.OnlyComment(wording.KindReply).Body, "No revert was opened", "couldn't be reverted", "`git revert`", "`main`")
}

func TestARevertNamesThePermissionThatItLacksAndWorksAfterTheGrant(t *testing.T) {
	w := harness.New(t, harness.Manual)
	workflow := openMerged(w, fakegithub.NewPull{Change: w.Change(".github/workflows/ci.yml")}, "merge")
	workflow.Say(lead, "revert")
	w.Contains(workflow.OnlyComment(wording.KindReply).Body, "lacks the permission `workflows: write`")

	merged := anyMerged(w)
	lower(w, "contents")
	w.GitHub.RevokeTokens()
	merged.Say(lead, "revert")
	w.Wait(harness.LastBackoff)
	expectReverts(w, 0)
	w.Contains(merged.OnlyComment(wording.KindReply).Body, "lacks the permission `contents: write`")

	w.Installation.Accept()
	w.GitHub.TakeDeliveries()
	merged.Say(lead, "revert")
	expectOneRevert(merged)
}

func TestRevertIsHeardOnAnyMergedPullRequest(t *testing.T) {
	for name, prepare := range map[string]func(*harness.World) harness.Thread{
		"archived": func(w *harness.World) harness.Thread {
			w.Install()
			merged := anyMerged(w)
			w.Wait(10 * time.Minute)
			w.Wait(3 * 365 * 24 * time.Hour)
			w.OK(w.Bot.Parts().PruneHistory(w.Context()))
			w.ReadStore(func(tx *store.Tx) error {
				w.Equal("archived", must.Get(tx.Thread(merged.ID())).Archived, true)
				return nil
			})
			return merged
		},
		"merged before the App was installed": func(w *harness.World) harness.Thread {
			merged := anyMerged(w)
			w.Advance(time.Hour)
			w.Install()
			return merged
		},
		"merged before its changes were read": func(w *harness.World) harness.Thread {
			w.Install()
			merged := w.Propose(w.Repo, fakegithub.NewPull{})
			merge := sync.OnceValue(func() error { return merged.Merge(lead, "merge") })
			stop := w.Intercept(http.MethodGet, "/main", func(rw http.ResponseWriter, r *http.Request, github http.Handler) {
				w.OK(merge())
				github.ServeHTTP(rw, r)
			})
			w.RunUntilIdle()
			stop()
			merged.ExpectState("merged")
			return merged
		},
		"whose merge no webhook told": func(w *harness.World) harness.Thread {
			w.Install()
			merged := w.OpenPull()
			w.OK(merged.Merge(lead, "merge"))
			w.GitHub.TakeDeliveries()
			return merged
		},
	} {
		t.Run(name, func(t *testing.T) {
			merged := prepare(harness.NewUninstalled(t, harness.Manual))
			merged.ExpectReaction(merged.Say(lead, "revert"), "+1")
			expectOneRevert(merged)
		})
	}
}

func TestRevertIsRefusedOnWhatIsNotMerged(t *testing.T) {
	w := harness.New(t, harness.Manual)
	closed := w.OpenPull()
	closed.Say(lead, "close")
	for thread, why := range map[harness.Thread]string{closed: "has been merged", w.OpenIssue("A fault"): "only on pull requests"} {
		thread.ExpectReaction(thread.Say(lead, "revert"), "-1")
		w.Contains(thread.OnlyComment(wording.KindReply).Body, why)
	}
	expectReverts(w, 0)
}

func TestNothingIsRevertedInShadowMode(t *testing.T) {
	w := harness.New(t, harness.Manual+"shadow: true\ncms_bot: {account: old-bot}\n")
	merged := anyMerged(w)
	enqueueRevert(merged)
	merged.Say(lead, "revert")
	expectReverts(w, 0)
	w.Equal("comments", len(merged.Comments()), 1)
}

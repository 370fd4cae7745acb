package thread_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const withLibrary = harness.Manual + "with: [acme/library]\n"

// besideNextJob passes the next job, and describes the checkouts that were not its own.
func besideNextJob(w *harness.World) []string {
	job := w.TakeJob()
	w.Finish(job, "")
	return lists.Map(job.Checkouts[1:], func(c protocol.Checkout) string {
		return fmt.Sprint(c.Repository, " ", c.BaseBranch, " ", c.BaseSHA, " +", len(c.Heads))
	})
}

func TestAStandingWithIsPinnedWhenAskedFor(t *testing.T) {
	w := harness.New(t, withLibrary+"precheck: default\n")
	w.Runner = protocol.NewClient(harness.PublicURL, w.NewToken(queue.TokenSpec{Name: "any", Scope: queue.Scope{Untrusted: true}}), w)
	library := w.CreateRepo("acme/library", false)
	pull := w.OpenPull()
	pull.Say("core-signer", "please test")
	asked := library.Tip("main")
	w.PushTo(library)
	precheck := w.TakeJob()
	w.Equal("what the pre-check gets", len(precheck.Checkouts), 1)
	w.Finish(precheck, "")
	w.RunUntilIdle()
	w.Equal("the test's", besideNextJob(w), []string{"acme/library main " + asked + " +0"})

	companion := w.Propose(library, fakegithub.NewPull{})
	pull.Say("core-signer", fmt.Sprint("please build with library#", companion.Number()))
	w.Equal("the build's", besideNextJob(w), []string{"acme/library main " + library.Tip("main") + " +1"})

	w.Equal("an admin's run", w.PostAsAdmin("runs", `{"repository": "acme/widgets", "ref": "main"}`).Code/100, 2)
	w.Equal("its checkouts", besideNextJob(w), []string{"acme/library main " + library.Tip("main") + " +0"})
}

func TestAStandingWithFollowsAReleaseBranchThatItHas(t *testing.T) {
	w := harness.New(t, withLibrary)
	library := w.CreateRepo("acme/library", false)
	w.OK(library.CreateBranch("release/1", ""))
	w.PushTo(library)
	for base, want := range map[string]string{"release/1": "release/1", "release/2": "main"} {
		w.OK(w.Repo.CreateBranch(base, ""))
		w.Open(fakegithub.NewPull{Base: base}).Say("core-signer", "please test")
		w.Equal(base, besideNextJob(w), []string{"acme/library " + want + " " + library.Tip(want) + " +0"})
	}
}

func TestNothingRunsWithoutItsStandingWith(t *testing.T) {
	for with, why := range map[string]string{
		"acme/nothing": "it does not exist", "acme/secret": "it is private", "{acme/library: stable}": "it lacks the branch",
	} {
		t.Run(with, func(t *testing.T) {
			w := harness.New(t, harness.Manual+"testers: [contributor]\nrules: {test_on_push: true}\nwith: "+with+"\n")
			w.CreateRepo("acme/library", false)
			w.CreateRepo("acme/secret", true)
			pull := w.OpenPull()
			w.Contains(pull.OnlyComment("reply").Body, "Not started", why)
			pull.ExpectReaction(pull.Say("core-signer", "please test"), "-1")
			refusal := w.PostAsAdmin("runs", `{"repository": "acme/widgets", "ref": "main"}`)
			w.Equal("an admin's run", refusal.Code, http.StatusBadRequest)
			w.Contains(refusal.Body.String(), why)
			w.ExpectNoJob()
		})
	}
}

func TestARequestWaitsWhileItsStandingWithDoesNotAnswer(t *testing.T) {
	w := harness.New(t, withLibrary)
	w.CreateRepo("acme/library", false)
	pull := w.OpenPull()
	mend := w.FailRequests(http.MethodGet, "/acme/library")
	pull.ExpectReaction(pull.Say("core-signer", "please test"), "eyes")
	w.ExpectNoJob()
	mend()
	w.Wait(time.Minute)
	w.Equal("checkouts", len(w.TakeJob().Checkouts), 2)
}

func TestAPrivateStandingWithNeedsARunnerThatMayHaveIt(t *testing.T) {
	w := harness.NewUninstalled(t, strings.Replace(withLibrary, "acme/tools", "acme/inner", 1))
	inner := w.CreateRepo("acme/inner", true)
	w.CreateRepo("acme/library", true)
	w.Install()
	w.Propose(inner, fakegithub.NewPull{}).Say("core-signer", "please test")
	narrow := w.NewToken(queue.TokenSpec{Name: "narrow", Scope: queue.Scope{Repositories: []string{"acme/inner"}}})
	claim := protocol.Claim{Runner: "narrow", Session: "a", Key: "a", CPUSlotFree: true}
	if job := must.Get(protocol.NewClient(harness.PublicURL, narrow, w).Claim(w.Context(), claim)); job != nil {
		t.Fatal("a token for one repository got the other's code")
	}
	w.Equal("it has a clone token", w.TakeJob().Checkouts[1].CloneToken != "", true)
}

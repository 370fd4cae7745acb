package outbox_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

var withNewSigner = strings.Replace(harness.Manual, "[core-signer]", "[core-signer, newcomer]", 1)

// expectAnswersAtOnce gives commands, and checks all that answers them before the clock moves.
func expectAnswersAtOnce(w *harness.World, pulls ...harness.Thread) {
	w.Helper()
	var tests, refused []int64
	for _, pull := range pulls {
		tests, refused = append(tests, must.Get(pull.Comment("core-signer", "please test"))), append(refused, must.Get(pull.Comment("contributor", "merge")))
	}
	w.RunUntilIdle()
	for i, pull := range pulls {
		pull.ExpectReaction(tests[i], "+1")
		pull.ExpectReaction(refused[i], "-1")
		pull.OnlyComment("reply")
		pull.ExpectLabel("tests-started")
		w.Contains(pull.StatusComment(), "The tests have not finished")
	}
}

func TestNewSignersOn500PullRequestsDelayNoAnswer(t *testing.T) {
	w := harness.New(t, harness.Manual)
	w.GitHub.AddUser("newcomer")
	var pulls []harness.Thread
	// All at once, they would outlast RunUntilIdle's time-out on a busy machine.
	for range 10 {
		pulls = append(pulls, openMany(w, 50)...)
		w.RunUntilIdle()
	}
	spendBudget(w, harness.Manual, 0)
	w.Advance(time.Hour)
	w.GitHub.EnforceLimits(fakegithub.NewContent)
	w.ReloadWith(withNewSigner)

	last := pulls[499]
	must.Get(last.Comment("core-signer", "A remark."))
	w.Deliver()
	claim := w.Claim(store.InboxLane)
	w.Equal("the inbox that is read first", claim.Thread, last.ID())
	w.OK(w.Work(claim))

	w.RunUntilIdle()
	expectAnswersAtOnce(w, pulls[0], pulls[250], pulls[495], pulls[496], pulls[497], last)
	// This changes nothing that is shown, yet whoever asked will look.
	pulls[498].Say("contributor", "merge")
	w.Contains(pulls[498].StatusComment(), "`newcomer`")
	for range 3 {
		w.Wait(62 * time.Second)
	}
	expectAnswersAtOnce(w, pulls[490:495]...)
	w.Equal("rate limits", w.GitHub.Limited(), 0)
}

func TestBulkWritesAllArriveAndOnlyWhereSomethingChanges(t *testing.T) {
	t.Parallel()
	for name, pacing := range map[string]string{"two budgets": "", "one budget": oneBudget} {
		t.Run(name, func(t *testing.T) {
			harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
				w.GitHub.AddUser("newcomer")
				signed := w.OpenGreen()
				w.OK(signed.ConvertToDraft("contributor"))
				pulls := openMany(w, 20)
				w.RunUntilIdle()
				mark := w.RequestCount()
				spendBudget(w, withNewSigner+pacing, 0)
				// PostgreSQL takes lanes that are due at the same time in any order.
				waiting := slices.DeleteFunc(slices.Clone(pulls), func(pull harness.Thread) bool { return strings.Contains(pull.StatusComment(), "newcomer") })
				w.Equal("several are still to come", len(waiting) > 1, true)
				expectAnswersAtOnce(w, waiting[0])
				for range 4 {
					w.Wait(62 * time.Second)
				}
				for _, pull := range pulls {
					w.Contains(pull.StatusComment(), "`newcomer`")
					w.Contains(pull.CheckRuns()[len(pull.CheckRuns())-1].Summary, "`newcomer`")
				}
				w.Equal("status edits", w.CountRequests(mark, "PATCH", "{comment_id}"), 20)
			})
		})
	}
}

func TestAReloadsVetoesLeaveRoomForAnswers(t *testing.T) {
	w := harness.New(t, harness.Manual)
	asked := w.OpenPull()
	var green []harness.Thread
	for range 20 {
		green = append(green, w.OpenGreen())
	}
	spendBudget(w, strings.Replace(harness.Manual, "[kernels/]", "[kernels/, src/]", 1)+"pacing: {other: {per_minute: 22}}\n", 0)
	w.Equal("still green", len(slices.DeleteFunc(slices.Clone(green), func(pull harness.Thread) bool { return !pull.IsGreen() })), 8)
	asked.ExpectReaction(asked.Say("core-signer", "urgent"), "+1")
	w.Wait(42 * time.Second)
	w.Equal("any green", slices.ContainsFunc(green, harness.Thread.IsGreen), false)
}

func TestANewRepositorysLabelsDelayNoAnswer(t *testing.T) {
	t.Parallel()
	var categories strings.Builder
	for i := range 50 {
		fmt.Fprintf(&categories, "  part%d: {signers: [core-signer], paths: [part%[1]d/]}\n", i)
	}
	policy := strings.Replace(harness.Manual, "categories:\n", "categories:\n"+categories.String(), 1)
	for name, pacing := range map[string]string{"two budgets": "", "one budget": oneBudget} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, policy+pacing, harness.Paced)
			w.GitHub.EnforceLimits(fakegithub.NewContent)
			pull := w.OpenPull()
			pull.OnlyComment("welcome")
			pull.OnlyComment("status")
			expectAnswersAtOnce(w, pull)
			w.Equal("some are still to be defined", len(w.Repo.Labels()) < 150, true)
			for range 130 {
				w.Wait(62 * time.Second)
			}
			w.Equal("all are defined", slices.ContainsFunc(w.Repo.Labels(), func(l fakegithub.Label) bool { return l.Name == "part49-rejected" }), true)
			w.Contains(w.Scrape(), `pleasetest_backlog_items{lane="outbox"} 0`)
		})
	}
}

func TestBulkWritesWaitWhileTheHoursRequestsGoTooFast(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.Paced)
	w.GitHub.AddUser("newcomer")
	idle, asked := w.OpenPull(), w.OpenPull()
	w.Installation.LeaveQuota(3000)
	asked.Say("core-signer", "+1")
	w.ReloadWith(withNewSigner)
	w.Wait(20 * time.Minute)
	w.ExpectAbsent(idle.StatusComment(), "newcomer")
	expectAnswersAtOnce(w, asked)
	w.Wait(10 * time.Minute)
	w.Contains(idle.StatusComment(), "newcomer")
}

func TestARestoresWritesDelayNoAnswer(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pulls := openMany(w, 60)
	w.RunUntilIdle()
	spendBudget(w, harness.Manual, 0)
	w.Advance(time.Hour)
	w.BackUp()()
	mark := w.RequestCount()
	w.RunUntilIdle()
	expectAnswersAtOnce(w, pulls[58:]...)
	for range 10 {
		w.Wait(62 * time.Second)
	}
	w.Equal("status edits", w.CountRequests(mark, "PATCH", "{comment_id}"), 60)
}

func TestAnAdoptionsWritesDelayNoAnswer(t *testing.T) {
	w := harness.AsTakeover(harness.New(t, harness.Adoptable, harness.Paced))
	var pulls []harness.Thread
	for range 60 {
		pulls = append(pulls, w.OldPull("main", "src/a.cc"))
	}
	w.RunUntilIdle()
	w.BeginAdoption()
	last := pulls[59]
	asked := last.Write("core-signer", "please test")
	w.Deliver()
	claim := w.Claim(store.InboxLane)
	w.Equal("the inbox that is read first", claim.Thread, last.ID())
	w.OK(w.Work(claim))
	w.RunUntilIdle()
	last.ExpectReaction(asked, "+1")
	last.OnlyComment("status")
	expectAnswersAtOnce(w.World, pulls[56:59]...)
	for range 10 {
		w.Wait(62 * time.Second)
	}
	for _, pull := range pulls {
		pull.OnlyComment("status")
		pull.ExpectCheck("in_progress")
	}
}

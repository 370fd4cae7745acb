package outbox_test

import (
	"fmt"
	"math"
	"net/http"
	"testing"
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// openMany opens pull requests in the same second, which the bot has not seen yet.
func openMany(w *harness.World, count int) (pulls []harness.Thread) {
	for range count {
		opened := must.Get(w.Repo.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "More", Change: w.Change("src/more.cc")}))
		pulls = append(pulls, harness.Thread{Thread: opened, W: w})
	}
	return pulls
}

func expectFallBack(w *harness.World, left time.Duration) {
	w.Helper()
	w.Contains(w.Scrape(), fmt.Sprintf("pleasetest_github_writes_fallback_seconds{installation=\"%d\"} %v\n", w.Installation.ID(), left.Seconds()))
}

// countWrites has the budgets remember other writes of this moment.
func countWrites(w *harness.World, count int) {
	w.WriteStore(func(tx *store.Tx) (err error) {
		for range count {
			err = tx.CountWrite(w.Installation.ID(), store.AllWrites, store.OtherWrites)
		}
		return err
	})
}

var secondaryLimit = fakegithub.Fault{Status: http.StatusForbidden, Message: "You have exceeded a secondary rate limit."}

func TestAnswersPassACommentThatWaitsForTheContentBudget(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenPull()
		spendBudget(w, harness.Manual+"pacing: {content: {per_hour: 8}}\n", 6)
		hold, test := pull.Say("core-signer", "hold"), pull.Say("core-signer", "please test")
		pull.ExpectReaction(hold, "+1")
		pull.ExpectReaction(test, "+1")
		pull.ExpectLabels("core-pending hold pending-signatures tests-started")
		w.Contains(pull.StatusComment(), "queued, place 1")
		pull.Say("core-signer", "merge")
		w.Equal("hold announcements and merges", len(pull.BotComments("hold"))+w.CountRequests(0, "PUT", "/merge"), 0)
		for range 4 {
			w.Wait(61 * time.Minute)
		}
		pull.OnlyComment("hold")
		w.Contains(w.Scrape(), `pleasetest_backlog_items{lane="outbox"} 0`)
	})
}

func TestAVetoHasItsReserveInTheBudgetForOtherWrites(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenGreen()
	spendBudget(w, harness.Manual+"pacing: {other: {per_hour: 10}}\n", 6)
	hold := pull.Write("core-signer", "hold")
	w.Equal("green for", pull.GreenFor(), time.Duration(0))
	pull.ExpectReaction(hold, "")
}

func TestABurstMeetsNoLimitOrFallsBackAndLosesNothing(t *testing.T) {
	t.Parallel()
	for counting, limits := range map[fakegithub.Counting]int{fakegithub.NewContent: 0, fakegithub.EveryWrite: 1} {
		t.Run(fmt.Sprint(counting), func(t *testing.T) {
			w := harness.New(t, harness.Manual, harness.WithLogs(zapcore.WarnLevel))
			spendBudget(w, harness.Manual, 0)
			w.GitHub.EnforceLimits(counting)
			w.AllowErrors = true
			pulls := openMany(w, 40)
			w.RunUntilIdle()
			expectFallBack(w, time.Duration(limits)*24*time.Hour)
			// The new process knows only what the database tells it, as another replica would.
			w.Restart(harness.Manual)
			for range 4 {
				w.Wait(62 * time.Second)
			}
			for _, pull := range pulls {
				pull.ExpectLabels("core-pending pending-signatures tests-pending")
				pull.ExpectCheck("in_progress")
				pull.OnlyComment("welcome")
				pull.OnlyComment("status")
			}
			w.Equal("rate limits", w.GitHub.Limited(), limits)
			w.Equal("warnings", w.Logs.FilterMessageSnippet("counts more writes").Len(), limits)
		})
	}
}

func TestABurstThatMeetsTheLimitOnPointsKeepsTwoBudgets(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.Paced)
	w.GitHub.EnforceLimits(fakegithub.NewContent)
	w.AllowErrors = true
	pulls := openMany(w, 40)
	for _, pull := range pulls {
		pull.Write("core-signer", "+1")
	}
	for range 10 {
		w.Wait(62 * time.Second)
	}
	w.Equal("a limit was met", w.GitHub.Limited() > 0, true)
	expectFallBack(w, 0)
	for _, pull := range pulls {
		pull.ExpectLabels("core-approved fully-signed tests-pending")
		pull.OnlyComment("status")
	}
}

func TestALimitAtTheMinutesFigureFallsBackWhateverItsWords(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.Paced)
	pull := w.OpenPull()
	w.Advance(2 * time.Minute)
	countWrites(w, 80)
	w.AllowErrors = true
	w.GitHub.FailNext("POST", "/reactions", secondaryLimit)
	pull.Say("core-signer", "urgent")
	expectFallBack(w, time.Hour)
}

func TestOnlyALimitThatNamesContentFallsBackForADayAtOnce(t *testing.T) {
	t.Parallel()
	for message, lasts := range map[string]time.Duration{
		secondaryLimit.Message: time.Hour,
		"You have exceeded a secondary rate limit and have been temporarily blocked from content creation.": 24 * time.Hour,
	} {
		t.Run(lasts.String(), func(t *testing.T) {
			w := harness.New(t, harness.Manual, harness.Paced)
			pull := w.OpenPull()
			countWrites(w, 500)
			w.Advance(2 * time.Minute)
			w.AllowErrors = true
			w.GitHub.FailNext("POST", "/reactions", fakegithub.Fault{Status: http.StatusForbidden, Message: message})
			pull.Say("core-signer", "urgent")
			expectFallBack(w, lasts)
		})
	}
}

func TestASwapThatTheContentLimitCutsInHalfIsFinished(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull, other := w.OpenPull(), w.OpenPull()
	spendBudget(w, harness.Manual, 0)
	w.GitHub.EnforceLimits(fakegithub.EveryWrite)
	w.AllowErrors = true
	// With the reaction and the removal, that makes GitHub's 80 a minute.
	w.WriteStore(func(tx *store.Tx) (err error) {
		for i := range 78 {
			err = outbox.ReactionKind.Enqueue(tx, other.ID(), store.Ordinary, outbox.Reaction{CommentID: int64(i + 1<<40), Content: "eyes"})
		}
		return err
	})
	w.RunUntilIdle()
	pull.Say("core-signer", "please test")
	pull.ExpectLabels("core-pending pending-signatures")
	expectFallBack(w, 24*time.Hour)
	w.Wait(time.Minute)
	pull.ExpectLabels("core-pending pending-signatures tests-started")
}

func TestAFallBackEndsByItselfAndLastsLongerAfterARelapse(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenPull()
		w.AllowErrors = true
		for _, lasts := range []time.Duration{time.Hour, 24 * time.Hour} {
			w.GitHub.FailNext("POST", "/reactions", secondaryLimit)
			id := pull.Say("core-signer", "urgent")
			expectFallBack(w, lasts)
			w.Wait(time.Minute)
			pull.ExpectReaction(id, "+1")
			w.Wait(lasts)
			expectFallBack(w, 0)
			w.Contains(w.Scrape(), fmt.Sprintf(`pleasetest_github_other_writes_limit{installation="%d",window="hour"} 4000`, w.Installation.ID()))
		}
	}, harness.Paced)
}

func TestOnlyASecondaryLimitOnAWriteFallsBack(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.Paced)
	pull := w.OpenPull()
	w.AllowErrors = true
	w.GitHub.FailNext("GET", "/pulls/1", secondaryLimit)
	w.GitHub.FailNext("POST", "/reactions", fakegithub.Fault{Status: http.StatusForbidden, Header: http.Header{"X-Ratelimit-Remaining": {"0"}}})
	w.Installation.SpendGraphQLQuota()
	id := pull.Say("core-signer", "please test")
	for range 5 {
		w.Wait(time.Minute)
	}
	pull.ExpectReaction(id, "+1")
	expectFallBack(w, 0)
}

func TestWhatWasSentBeforeAFallBackDelaysNoVeto(t *testing.T) {
	t.Parallel()
	// GitHub may be counting all of 500 writes, but cannot be counting all of 2,000.
	for earlier, reaction := range map[int]string{500: "", 2000: "+1"} {
		t.Run(fmt.Sprint(earlier), func(t *testing.T) {
			w := harness.New(t, harness.Manual, harness.Paced)
			pull, other := w.OpenGreen(), w.OpenPull()
			countWrites(w, earlier)
			w.Advance(2 * time.Minute)
			w.AllowErrors = true
			w.GitHub.FailNext("POST", "/reactions", secondaryLimit)
			other.Say("core-signer", "urgent")
			w.Wait(time.Minute)
			hold := pull.Write("core-signer", "hold")
			w.Equal("green for", pull.GreenFor(), time.Duration(0))
			pull.ExpectReaction(hold, reaction)
		})
	}
}

func TestWritesLeaveTheLastRequestsOfTheHourToVetoes(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.Paced)
	pull := w.OpenGreen()
	w.Installation.LeaveQuota(60)
	more := openMany(w, 6)
	w.RunUntilIdle()
	pull.Write("core-signer", "hold")
	w.Equal("green for", pull.GreenFor(), time.Duration(0))
	w.Wait(time.Hour)
	more[5].OnlyComment("status")
	w.Equal("rate limits", w.GitHub.Limited(), 0)
}

func TestTheLargestBudgetIsNoLimit(t *testing.T) {
	w := harness.New(t, harness.Manual+fmt.Sprintf("pacing: {other: {per_minute: %d, per_hour: %[1]d}}\n", math.MaxInt), harness.Paced)
	w.OpenGreen().ExpectLabel("fully-signed")
}

func TestTheSweepLeavesTheLastRequestsToWebhooksAndCatchesUp(t *testing.T) {
	t.Parallel()
	for reaction, mode := range map[string]harness.Option{"": harness.Paced, "+1": harness.Polling} {
		t.Run(reaction, func(t *testing.T) {
			w := harness.New(t, harness.Manual, mode)
			pull := w.OpenPull()
			w.Sweep()
			w.DropWebhooks = true
			w.Installation.LeaveQuota(500)
			id := pull.Write("core-signer", "hold")
			w.Sweep()
			pull.ExpectReaction(id, reaction)
			w.Advance(time.Hour)
			w.Sweep()
			pull.ExpectReaction(id, "+1")
		})
	}
}

func TestProgressIsShownLessOftenWhileTheHoursRequestsGoTooFast(t *testing.T) {
	w := harness.New(t, harness.Manual+"      lint: make lint\n", harness.Paced)
	w.Installation.LeaveQuota(3000)
	pull := w.OpenStarted()
	w.EndJob("")
	w.Wait(9 * time.Minute)
	w.ExpectAbsent(pull.StatusComment(), "passed in")
	w.Wait(time.Minute)
	w.Contains(pull.StatusComment(), "passed in")
}

func TestALostHoldTakesGreenAwayAtTheNextSweepHoweverFewRequestsAreLeft(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.Paced)
	pull := w.OpenGreen()
	w.Sweep()
	w.DropWebhooks = true
	w.Installation.LeaveQuota(30)
	pull.Write("core-signer", "hold")
	w.Sweep()
	w.Equal("green", pull.IsGreen(), false)
}

func TestAHoldThatTheSweepPassedOverKeepsTheCheckFromTurningGreen(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.Paced)
	pull := w.OpenStarted()
	pull.Say("core-signer", "+1")
	w.Installation.LeaveQuota(500)
	w.DropWebhooks = true
	pull.Write("core-signer", "hold")
	w.Sweep()
	w.EndJob("")
	w.RunUntilIdle()
	pull.ExpectLabel("tests-approved")
	w.Equal("green", pull.IsGreen(), false)
}

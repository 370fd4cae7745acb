package thread_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

const year = 365 * 24 * time.Hour

func TestTheMergeQueueIsReadAgainOnceAClockThatWasAheadIsCorrected(t *testing.T) {
	w := withQueue(harness.New(t, harness.Automatic, harness.WithJumpingClock), fakegithub.QueueOptions{})
	enqueued(w, 1)
	w.AllowErrors = true
	mend := w.GitHub.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	w.OK(w.Bot.Close())
	w.JumpClock(year)
	w.Start()
	w.RunUntilIdle()
	mend()
	w.JumpClock(-year)
	w.Bot.Parts().TickClock(w.Context())
	w.Wait(time.Minute)
	mark := w.RequestCount()
	w.Wait(time.Minute)
	w.Equal("the queue is read", w.RequestCount() > mark, true)
}

func TestACheckThatCameTooSoonIsWrittenThoughTheClockHasJumpedBack(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.WithJumpingClock)
	for range 2 {
		w.GitHub.FailNext("POST", "/check-runs", fakegithub.Fault{Status: http.StatusUnprocessableEntity, Message: "No commit found for SHA: 0123abc"})
	}
	pull := w.Open(fakegithub.NewPull{Fork: true})
	w.JumpClock(-year)
	w.Wait(harness.FirstBackoff)
	pull.ExpectCheck("none")
	w.Wait(time.Minute)
	pull.ExpectCheck("in_progress")
}

package thread_test

import (
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

func TestAnOutageOfGitAloneEditsTheStatusSeldom(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenStarted()
	mark := w.RequestCount()
	for range 90 {
		if job := w.TakeJob(); job != nil {
			w.Wait(time.Second)
			w.OK(w.Runner.Finish(w.Context(), job.Lease, protocol.HandBack(protocol.ReasonOutage, "GitHub is unavailable")))
		}
		w.Wait(20 * time.Second)
	}
	w.Contains(pull.StatusComment(), "GitHub is unavailable")
	if edits := w.CountRequests(mark, "PATCH", "/comments/{comment_id}"); edits == 0 || edits > 10 {
		t.Errorf("%d edits in half an hour", edits)
	}
}

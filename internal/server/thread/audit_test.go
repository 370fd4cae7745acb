package thread_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestHistoryTellsWhoDidWhatAndKeepsNoConversation(t *testing.T) {
	harness.OnBothDatabases(t, harness.Automatic, func(w *harness.World) {
		pull := w.OpenTested()
		pull.Say("contributor", "A remark.")
		pull.Say("contributor", "merge")
		pull.Say("core-signer", "+1")
		id := store.ThreadID{RepositoryID: w.Repo.ID(), Number: pull.Number()}
		var lines []string
		w.ReadStore(func(tx *store.Tx) error {
			for _, e := range slices.Backward(must.Get(history.Before(tx, id, math.MaxInt64, 100))) {
				lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(e.Action, e.By, e.Subject, e.Outcome)), " "))
			}
			if kept := must.Get(tx.FactsBefore(id, "comment", math.MaxInt64, 100)); len(kept) != 3 {
				return fmt.Errorf("the comments kept are not the three commands: %v", kept)
			}
			return nil
		})
		w.Equal("history", strings.Join(lines, "; "), "opened contributor main; command core-signer please test done; run-started core-signer test; "+
			"run-ended test passed; command contributor merge refused; command core-signer +1 done; merged")
	})
}

func TestHistoryTellsWhoClosedReopenedAndMerged(t *testing.T) {
	harness.OnBothDatabases(t, harness.Automatic, func(w *harness.World) {
		pull := w.OpenPull()
		for _, act := range []func(string) error{pull.Close, pull.Reopen, func(by string) error { return pull.Merge(by, "merge") }} {
			w.Advance(time.Minute)
			w.OK(act("core-signer"))
			w.RunUntilIdle()
		}
		var lines []string
		w.ReadStore(func(tx *store.Tx) error {
			for _, e := range slices.Backward(must.Get(history.Before(tx, store.ThreadID{RepositoryID: w.Repo.ID(), Number: pull.Number()}, math.MaxInt64, 100))) {
				lines = append(lines, e.By+" "+string(e.Action))
			}
			return nil
		})
		w.Equal("history", strings.Join(lines, "; "), "contributor opened; core-signer closed; core-signer reopened; core-signer merged")
	})
}

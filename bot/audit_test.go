package bot

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/history"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

func TestHistoryTellsWhoDidWhatAndKeepsNoConversation(t *testing.T) {
	onBothDatabases(t, automatic, func(w *world) {
		pull := w.openTested()
		pull.say("contributor", "A remark.")
		pull.say("contributor", "merge")
		pull.say("core-signer", "+1")
		id := store.ThreadID{RepositoryID: w.repo.ID(), Number: pull.Number()}
		var lines []string
		w.ok(w.bot.store.Read(w.Context(), func(tx *store.Tx) error {
			for _, e := range must(history.Read(tx, id, 0, 100)) {
				lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(e.Action, e.By, e.Subject, e.Outcome)), " "))
			}
			if kept := must(tx.Facts(id, "comment", 0, 100)); len(kept) != 3 {
				return fmt.Errorf("the comments kept are not the three commands: %v", kept)
			}
			return nil
		}))
		w.equal("history", strings.Join(lines, "; "), "opened contributor main; command core-signer please test done; run-started core-signer test; "+
			"run-ended test passed; command contributor merge refused; command core-signer +1 done; merged")
	})
}

func TestHistoryTellsWhoClosedReopenedAndMerged(t *testing.T) {
	onBothDatabases(t, automatic, func(w *world) {
		pull := w.openPull()
		for _, act := range []func(string) error{pull.Close, pull.Reopen, func(by string) error { return pull.Merge(by, "merge") }} {
			w.advance(time.Minute)
			w.ok(act("core-signer"))
			w.settle()
		}
		var lines []string
		w.ok(w.bot.store.Read(w.Context(), func(tx *store.Tx) error {
			for _, e := range must(history.Read(tx, store.ThreadID{RepositoryID: w.repo.ID(), Number: pull.Number()}, 0, 100)) {
				lines = append(lines, e.By+" "+string(e.Action))
			}
			return nil
		}))
		w.equal("history", strings.Join(lines, "; "), "contributor opened; core-signer closed; core-signer reopened; core-signer merged")
	})
}

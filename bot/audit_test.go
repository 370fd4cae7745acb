package bot

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/history"
	"github.com/pleasetest/pleasetest/internal/store"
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

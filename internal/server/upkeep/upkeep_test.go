package upkeep_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestPruningGoesInBatchesAndSparesWhatIsInUse(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		rows := func() string {
			counts := harness.CountRows(w.TB, w.Options.Database)
			return fmt.Sprint(counts["deliveries"], counts["redeliveries"], counts["sessions"], min(counts["sent_writes"], 1), counts["runners"], counts["tokens"])
		}
		w.OpenTested()
		w.SignIn("core-signer")
		w.NewToken(queue.TokenSpec{Name: "launcher", Role: queue.RoleLauncher})
		w.WriteStore(func(tx *store.Tx) error {
			must.Get(tx.CountRedelivery("lost", 0))
			must.Get(tx.AddTicket(store.Token{Name: "ticket", LauncherID: must.Get(tx.Tokens())[1].ID}, "hash"))
			return tx.RevokeToken("launcher")
		})
		held := harness.CountRows(w.TB, w.Options.Database)["deliveries"]
		w.Advance(time.Hour)
		w.OK(w.Bot.Parts().Prune(w.Context()))
		w.Equal("after an hour", rows(), fmt.Sprint(held, " 1 1 1 1 3"))
		w.Advance(7 * 24 * time.Hour)
		w.OK(w.Bot.Parts().Prune(w.Context()))
		w.Equal("after a week", rows(), fmt.Sprint(held, " 1 0 0 1 3"))
		w.Advance(24 * time.Hour)
		w.WriteStore(func(tx *store.Tx) error {
			w.Equal("more after a batch", must.Get(tx.Prune(2)), true)
			return nil
		})
		w.Equal("after a batch", rows(), fmt.Sprint(held-2, " 0 0 0 1 3"))
		w.Advance(30 * 24 * time.Hour)
		w.OK(w.Bot.Parts().Prune(w.Context()))
		w.Equal("after a month", rows(), "0 0 0 0 0 2")
		w.Equal("the old job's page", w.Browser().Get("/jobs/1").Code, http.StatusOK)
		w.OpenTested().ExpectLabels("core-pending pending-signatures tests-approved")
	}, harness.WithSignIn, harness.Paced)
}

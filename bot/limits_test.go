package bot_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestLimitsThatOthersMetDoNotLengthenAThreadsWait(t *testing.T) {
	// The first needs only the outbox, and the second a read by the inbox.
	for _, command := range []string{"hold", "+1"} {
		t.Run(command, func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			pull := w.OpenPull()
			w.AllowErrors = true
			id := pull.Write("core-signer", command)
			for range 11 {
				w.WriteStore(func(tx *store.Tx) error {
					return tx.WaitUntil(fmt.Sprint("installation ", w.Installation.ID()), w.Now().Add(10*time.Second))
				})
				w.RunUntilIdle()
				w.Advance(10 * time.Second)
			}
			pull.ExpectReaction(id, "")
			w.RunUntilIdle()
			pull.ExpectReaction(id, "+1")
		})
	}
}

func TestACommandSurvivesAFailedFirstReadOfItsPullRequest(t *testing.T) {
	w := harness.New(t, harness.Manual)
	w.AllowErrors = true
	pull := harness.Thread{W: w, Thread: must.Get(w.Repo.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "A change", Change: w.Change("src/a.cc")}))}
	w.GitHub.TakeDeliveries()
	w.GitHub.FailNext("GET", "/pulls/1", fakegithub.Fault{})
	id := pull.Say("core-signer", "hold")
	w.Wait(time.Minute)
	pull.ExpectReaction(id, "+1")
}

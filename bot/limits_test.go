package bot

import (
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func TestLimitsThatOthersMetDoNotLengthenAThreadsWait(t *testing.T) {
	// The first needs only the outbox, and the second a read by the inbox.
	for _, command := range []string{"hold", "+1"} {
		t.Run(command, func(t *testing.T) {
			w := newWorld(t, manual)
			pull := w.openPull()
			w.troubled = true
			installation := must(w.bot.repositories(t.Context()))[0].InstallationID
			id := pull.write("core-signer", command)
			for range 11 {
				sharedLimits{w.bot}.Impose(t.Context(), installation, 10*time.Second)
				w.settle()
				w.advance(10 * time.Second)
			}
			pull.expectReaction(id, "")
			w.settle()
			pull.expectReaction(id, "+1")
		})
	}
}

func TestACommandSurvivesAFailedFirstReadOfItsPullRequest(t *testing.T) {
	w := newWorld(t, manual)
	w.troubled = true
	pull := thread{w: w, Thread: must(w.repo.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "A change", Change: w.change("src/a.cc")}))}
	w.github.TakeDeliveries()
	w.github.FailNext("GET", "/pulls/1", fakegithub.Fault{})
	id := pull.say("core-signer", "hold")
	w.wait(time.Minute)
	pull.expectReaction(id, "+1")
}

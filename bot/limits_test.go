package bot

import (
	"testing"
	"time"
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

package bot

import (
	"context"
	"strings"
	"testing"
)

func TestAReloadThatMissedTheDatabaseIsFinishedByTheSweep(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openTested()
	pull.say("core-signer", "+1")
	w.wait(2 * sweepOverlap)
	w.sweep()
	pull.expectCheck("success")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	err := w.bot.Reload(ended, parse(strings.Replace(manual, "[core-signer]", "[gpu-signer]", 1)))
	w.equal("the reload failed", err != nil, true)
	w.sweep()
	pull.expectCheck("in_progress")
}

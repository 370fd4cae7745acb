package bot_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/harness"
)

func TestAReloadThatMissedTheDatabaseIsFinishedByTheSweep(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenTested()
	pull.Say("core-signer", "+1")
	w.Wait(4 * time.Minute)
	w.Sweep()
	pull.ExpectCheck("success")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	err := w.Bot.Reload(ended, harness.ParseConfig(strings.Replace(harness.Manual, "[core-signer]", "[gpu-signer]", 1)))
	w.Equal("the reload failed", err != nil, true)
	w.Sweep()
	pull.ExpectCheck("in_progress")
}

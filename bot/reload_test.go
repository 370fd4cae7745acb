package bot_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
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

func TestNewConfigurationRendersAnewAndJudgesNothingAgain(t *testing.T) {
	t.Parallel()
	changed := strings.Replace(harness.Manual, "[kernels/]", "[src/]", 1) + "testers: [contributor]\nrules: {test_on_push: true}\n"
	for name, apply := range map[string]func(*harness.World){
		"reload":  func(w *harness.World) { w.ReloadWith(changed) },
		"restart": func(w *harness.World) { w.Restart(changed) },
	} {
		t.Run(name, func(t *testing.T) {
			harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
				pull := w.OpenPull()
				refused := pull.Say("contributor", "please test")
				apply(w)
				w.RunUntilIdle()
				pull.ExpectLabels("core-pending gpu-pending pending-signatures tests-pending")
				w.Sweep()
				pull.ExpectReaction(refused, "-1")
				w.ExpectNoJob()
				w.Restart(changed)
				w.Equal("work after a restart with the same file", must.Get(w.Bot.Step(w.Context())), false)
			})
		})
	}
}

func TestBadFileKeepsTheLastGoodConfiguration(t *testing.T) {
	w := harness.New(t, harness.Manual)
	path := filepath.Join(t.TempDir(), "pleasetest.yaml")
	w.OK(os.WriteFile(path, []byte("categoris: {}\n"), 0o600))
	w.Equal("refused", w.Bot.ReloadFile(t.Context(), path) != nil, true)
	w.Contains(w.Serve(httptest.NewRequest(http.MethodGet, "/metrics", nil)).Body.String(), "pleasetest_config_reload_failed 1")
	w.OpenPull().ExpectLabels("core-pending pending-signatures tests-pending")
}

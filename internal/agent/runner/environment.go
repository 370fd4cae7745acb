package runner

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
)

// hostVariables are all that a job sees of the runner's environment, unless
// Options.PassEnv names more.
var hostVariables = []string{
	"PATH", "LD_LIBRARY_PATH", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "CUDA_HOME", "CUDA_PATH", "ROCM_PATH",
}

func checkVariables(env map[string]string) error {
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return fmt.Errorf("the job's variable %q cannot be put in an environment", name)
		}
	}
	return nil
}

// environment is built in layers: the host's variables, the assignment's, and last the runner's own, which nothing may override.
func (a *attempt) environment() map[string]string {
	env := map[string]string{"CI": "true"}
	passed := a.runner.options.PassEnv
	if a.Image == "" { // an image has paths of its own
		passed = slices.Concat(hostVariables, passed)
	}
	for _, name := range passed {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	if a.bare() && a.Cache != nil && a.runner.options.Workspace == "" {
		// The workspace has another path on each runner, and ccache would take that for another compilation.
		env["CCACHE_BASEDIR"], env["CCACHE_NOHASHDIR"] = a.workspace(), "1"
	}
	maps.Copy(env, a.Env)
	maps.Copy(env, a.Secrets)
	env["PLEASETEST_RUNNER"] = a.runner.options.Name
	workspace, home := a.pathsInside()
	env["PLEASETEST_WORKSPACE"] = workspace
	env["PLEASETEST_NUMBERS"] = filepath.Join(home, numbersFile)
	env["PLEASETEST_SUMMARY"] = filepath.Join(home, summaryFile)
	env["PLEASETEST_BASELINE"] = ""
	if a.baseline != "" {
		env["PLEASETEST_BASELINE"] = filepath.Join(home, a.baseline)
	}
	env["PLEASETEST_CARDS"] = strings.Join(a.Cards, ",")
	env["PLEASETEST_SIMULATED"] = ""
	if a.runner.simulated() {
		env["PLEASETEST_SIMULATED"] = "1"
	}
	if len(a.cards) > 0 && env["PLEASETEST_GPU_ARCH"] == "" {
		env["PLEASETEST_GPU_ARCH"] = a.cards[0].Architecture
	}
	maps.Copy(env, gpu.VisibleVariables(a.realCards()))

	return env
}

// realCards leaves out simulated ones, which give no right to a device.
func (a *attempt) realCards() []gpu.Card {
	if a.runner.simulated() {
		return nil
	}
	return a.cards
}

package runner

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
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

// environment is built in layers: defaults, the host's, the assignment's, and
// last what only the runner may say.
func (a *attempt) environment() []string {
	env := map[string]string{"CI": "true", "HOME": a.dir.home(), "TMPDIR": a.dir.tmp()}
	for _, name := range slices.Concat(hostVariables, a.runner.options.PassEnv) {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	maps.Copy(env, a.Env)
	env["PLEASETEST_RUNNER"] = a.runner.options.Name
	env["PLEASETEST_WORKSPACE"] = a.dir.workspace()
	maps.Copy(env, a.cardVariables())

	list := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

// cardVariables hide the host's devices, since neither a CPU job nor a simulated
// card has a right to one.
func (a *attempt) cardVariables() map[string]string {
	env := map[string]string{
		"CUDA_VISIBLE_DEVICES": "",
		"ROCR_VISIBLE_DEVICES": "",
		"PLEASETEST_CARDS":     strings.Join(a.Cards, ","),
		"PLEASETEST_SIMULATED": "",
	}
	if a.runner.simulated() {
		env["PLEASETEST_SIMULATED"] = "1"
	}
	return env
}

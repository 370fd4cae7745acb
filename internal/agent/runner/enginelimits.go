package runner

import (
	"os"
	"path/filepath"

	"github.com/pleasetest/pleasetest/internal/agent/runner/cgroup"
	"github.com/pleasetest/pleasetest/internal/agent/runner/disk"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

// killedCode is how an engine shows death by SIGKILL.
const killedCode = 137

// engineLimits are what Docker or Podman is told, since a container is not in the runner's cgroups. Podman refuses
// to start one whose limit it cannot set, so where that is in doubt it gets only what the operator asked for.
func (r *Runner) engineLimits() cgroup.Limits {
	pool, asked := r.options.Cgroups, r.options.JobLimits
	if pool == nil || filepath.Base(r.sandbox.LimitingEngine()) != "docker" && (os.Geteuid() != 0 || !pool.Complete()) {
		return asked
	}
	return pool.Effective(asked)
}

// unlimited lists the limits on jobs that this machine does not allow.
func (r *Runner) unlimited() (missing []protocol.Unlimited) {
	if r.options.Cgroups == nil {
		return nil
	}
	missing = r.options.Cgroups.Unlimited(r.options.JobLimits)
	if engine := r.sandbox.LimitingEngine(); engine != "" && r.options.JobLimits.Memory == 0 {
		missing = append(missing, protocol.Unlimited{
			Problem: "the containers of " + engine + " are outside the runner's cgroups, so together they can take all memory",
			Fix:     "set --job-memory and --job-processes so that all of its jobs fit at once",
		})
	}
	return missing
}

// explainKill is all that can be said of a container, whose counters go with it.
func (a *attempt) explainKill(result protocol.Result) protocol.Result {
	killed := result.Outcome == protocol.OutcomeFailed && result.ExitCode != nil && *result.ExitCode == killedCode
	if !killed || a.Image == "" || a.runner.sandbox.LimitingEngine() == "" {
		return result
	}
	if limit := a.runner.engineLimits().Memory; limit > 0 {
		result.Detail += ", as when a job hits its container's limit of " + disk.Size(limit) + " of memory"
	}
	return result
}

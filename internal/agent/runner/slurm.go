package runner

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
)

// slurmCall bounds a call of one of Slurm's programs.
const slurmCall = 5 * time.Second

// allocation is the id of the Slurm job in which the script can start steps with srun, or is empty.
// Those steps are not the runner's descendants, and Slurm can signal them without the runner.
type allocation string

// allocationOf is empty unless every step can be taken for the one job's.
func allocationOf(o Options) allocation {
	if !o.OneShot || !slices.Contains(o.PassEnv, "SLURM_JOB_ID") || os.Getenv("SLURM_STEP_ID") != "" {
		return ""
	}
	return allocation(os.Getenv("SLURM_JOB_ID"))
}

// spared names the program that must not get the job's SIGTERM: srun answers it by killing its step.
func (id allocation) spared() string {
	if id == "" {
		return ""
	}
	return "srun"
}

// stopStepsWith has Slurm give the steps their SIGTERM if ctx ends before detach is called.
func (id allocation) stopStepsWith(ctx context.Context, log *zap.Logger) (detach func() bool) {
	return context.AfterFunc(ctx, func() {
		if id == "" {
			return
		}
		// A job that Slurm is ending refuses this, and its steps have had the signal.
		if _, err := callSlurm("scancel", "--signal=TERM", string(id)); err != nil {
			log.Info("the job's steps were not signalled", zap.Error(err))
		}
	})
}

// isEnding says that Slurm may have signalled the steps. Pre-emption does so a whole GraceTime before it tells the runner.
func (id allocation) isEnding(log *zap.Logger) bool {
	if id == "" {
		return false
	}
	output, err := callSlurm("squeue", "--noheader", "--all", "--states=all", "--jobs="+string(id), "--Format=State,PreemptTime")
	fields := strings.Fields(output)
	if err != nil || len(fields) < 2 {
		log.Warn("Slurm did not say whether the allocation is ending", zap.String("answer", output), zap.Error(err))
		return false
	}
	return fields[0] != "RUNNING" || strings.ContainsAny(fields[1], "0123456789")
}

func callSlurm(program string, arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), slurmCall)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, arguments...)
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	return string(output), err
}

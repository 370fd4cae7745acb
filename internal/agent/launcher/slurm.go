package launcher

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type slurm struct {
	logDir string
	env    []string
}

// NewSlurm returns the cluster that sbatch, squeue and scancel reach. Runners
// write their logs to logDir. No variable that holds the token is exported to them.
func NewSlurm(logDir, token string) (Cluster, error) {
	for _, program := range []string{"sbatch", "squeue", "scancel"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, fmt.Errorf("run the launcher on a machine that can submit to Slurm: %w", err)
		}
	}
	logDir, err := filepath.Abs(logDir)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(logDir, `%\`) {
		return nil, fmt.Errorf("sbatch would misread the %% or \\ in %s; give another --log-dir", logDir)
	}
	if err := os.MkdirAll(logDir, 0o700); err != nil {
		return nil, fmt.Errorf("making the directory for the runners' logs: %w", err)
	}
	return &slurm{logDir: logDir, env: slurmEnvironment(os.Environ(), token)}, nil
}

// slurmEnvironment also drops the variables by which people filter their own
// squeue and scancel, which would hide our jobs, those that multiply or hide a
// job, and those that name the launcher's own cards or step.
func slurmEnvironment(all []string, token string) []string {
	dropped := append([]string{
		"PLEASETEST_", "SQUEUE_", "SCANCEL_", "SBATCH_ARRAY_INX=", "SBATCH_WAIT=", "SBATCH_GRES=", "SBATCH_CLUSTERS=",
		"SBATCH_ERROR=", "SLURM_JOB_GPUS=", "SLURM_STEP_GPUS=", "SLURM_STEP_ID=",
	}, cardVariables...)
	return slices.DeleteFunc(all, func(variable string) bool {
		return strings.Contains(variable, token) ||
			slices.ContainsFunc(dropped, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
}

func (s *slurm) run(ctx context.Context, input, program string, arguments ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, arguments...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = s.env, strings.NewReader(input), &stderr, time.Second
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, tailOf(stderr.String()))
	}
	return string(output), nil
}

// endedStates are those in which a job will never again run its script.
var endedStates = []string{
	"BOOT_FAIL", "CANCELLED", "COMPLETED", "COMPLETING", "DEADLINE", "FAILED", "NODE_FAIL",
	"OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "SPECIAL_EXIT", "TIMEOUT",
}

func (s *slurm) list(ctx context.Context, owner string) ([]runner, error) {
	// --all takes in hidden partitions.
	output, err := s.run(ctx, "", "squeue", "--noheader", "--all", "--states=all",
		"--user="+strconv.Itoa(os.Getuid()), "--format=%i|%T|%j|%r")
	if err != nil {
		return nil, err
	}
	runners := parseQueue(output, owner)
	for i, r := range runners {
		if r.phase == ended {
			runners[i].detail = strings.TrimSpace(r.detail + " " + s.logTail(r))
		}
	}
	return runners, nil
}

func parseQueue(output, owner string) (runners []runner) {
	ours := regexp.MustCompile(`(?m)^(\d+)\|(\w+)\|pleasetest-` + regexp.QuoteMeta(owner) + `-(\d{1,18})\.([^|\n]+)\|(.*)$`)
	for _, match := range ours.FindAllStringSubmatch(output, -1) {
		r := runner{id: match[1], state: match[2], phase: running}
		r.ticket, _ = strconv.ParseInt(match[3], 10, 64) // the pattern has checked it
		if match[4] != cpu {
			r.flavour = match[4]
		}
		if match[5] != "None" {
			r.detail = match[5]
		}
		if r.state == "PENDING" {
			r.phase = pending
		} else if slices.Contains(endedStates, r.state) {
			r.phase = ended
		}
		runners = append(runners, r)
	}
	return runners
}

func (s *slurm) logPath(job string) string { return filepath.Join(s.logDir, "runner-"+job+".log") }

func (s *slurm) logTail(r runner) string {
	file, err := os.Open(s.logPath(r.id))
	if err != nil {
		return fmt.Sprintf("(it left no log; can the nodes write to %s?)", s.logDir)
	}
	defer file.Close()
	_, _ = file.Seek(-maxDetail, io.SeekEnd)               // a shorter file is read from its start
	tail, _ := io.ReadAll(io.LimitReader(file, maxDetail)) // any part of it helps
	return tailOf(string(tail))
}

func (s *slurm) submit(ctx context.Context, o runnerSpec) error {
	// Ours come last, so that they override any abbreviated option of the operator's.
	arguments := append(slices.Clone(o.pool.slurm.options), "--parsable", "--no-requeue",
		"--job-name="+runnerName(o.owner, o.ticket.ID)+"."+flavourName(o.pool.flavour),
		"--output="+s.logPath("%j"), fmt.Sprintf("--time=%d", (o.time+time.Minute-1)/time.Minute))
	if o.pool.flavour != "" {
		arguments = append(arguments, fmt.Sprintf("--gres=%s:%d", o.pool.slurm.gres, o.ticket.Cards))
	}
	_, err := s.run(ctx, batchScript(o), "sbatch", arguments...)
	return err
}

// remove keeps the log of a runner that failed.
func (s *slurm) remove(ctx context.Context, r runner) error {
	if r.phase != ended {
		_, err := s.run(ctx, "", "scancel", r.id)
		return err
	}
	if r.state == "COMPLETED" || r.state == "CANCELLED" {
		if err := os.Remove(s.logPath(r.id)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

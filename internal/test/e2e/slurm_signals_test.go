package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// onceUntilTERM passes at its second try. At its first it waits for SIGTERM, and then ends as a broken build would.
// It loops, since Slurm can signal its child first.
const onceUntilTERM = `#!/bin/bash
[[ ! -e DIR/started ]] || exit 0
trap 'sleep 0.2; echo TERM >DIR/signal; exit 2' TERM
echo started >DIR/started
for _ in {1..3000}; do sleep 0.1; done
`

// runningJob is the id of the test's one runner, once its script has begun.
func (s *launchSite) runningJob() string {
	s.awaitFile("started")
	return s.slurmJobs("RUNNING")[0]
}

// wantHandedBack reads the server's copy of the job's log, which ends only if the runner had time to report.
func (s *launchSite) wantHandedBack() {
	s.t.Helper()
	must.Eventually(s.t, "the job to be handed back", func() bool {
		logs, _ := filepath.Glob(filepath.Join(s.Flags["data-dir"], "logs", "*", "*.log"))
		for _, path := range logs {
			if log, _ := os.ReadFile(path); strings.Contains(string(log), "Result: infrastructure_error; the runner was shut down") {
				return true
			}
		}
		return false
	})
}

func TestSlurmsSignalReachesTheJobWhichIsHandedBack(t *testing.T) {
	for name, c := range map[string]struct {
		program string
		scancel []string
	}{
		"every process gets it":               {},
		"only the batch shell, as in cgroups": {scancel: []string{"--batch", "--signal=TERM"}},
		"the runner is inside a wrapper":      {program: ", program: DIR/wrapper", scancel: []string{"--batch", "--signal=TERM"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlurmSite(t, "\n      build: DIR/job\n")
			s.write("job", onceUntilTERM)
			s.write("wrapper", "#!/bin/sh\n'"+Binary(t)+`' "$@"; exit`)
			s.launch("slurm", "defaults: {work_dir: DIR"+c.program+"}", "--flavour=cpu")
			pull := s.request("please test")
			s.output("scancel", append(c.scancel, s.runningJob())...)
			want(t, "the job's signal", s.awaitFile("signal"), "TERM")
			s.wantHandedBack()
			s.AwaitLabel(pull, "tests-approved")
		})
	}
}

func TestSlurmsKillWaitCutsALongerGraceShort(t *testing.T) {
	s := newSlurmSite(t, `
      build: {grace: 5m, run: "[[ ! -e DIR/started ]] || exit 0; trap '' TERM; echo started >DIR/started; sleep 300"}
`)
	s.launch("slurm", "defaults: {work_dir: DIR}", "--flavour=cpu")
	s.request("please test")
	s.output("scancel", s.runningJob())
	s.wantHandedBack()
}

func TestSlurmStepsGetTheirSignalWhenAJobIsAborted(t *testing.T) {
	s := newSlurmSite(t, "\n      build: {grace: 1m, run: srun DIR/job}\n")
	s.write("job", onceUntilTERM)
	s.launch("slurm", "defaults: {work_dir: DIR, srun: true}", "--flavour=cpu")
	pull := s.request("please test")
	s.runningJob()
	s.say(pull, "abort")
	want(t, "the step's signal", s.awaitFile("signal"), "TERM")
}

func TestSlurmPreemptionOfAStepIsNotTheJobsFailure(t *testing.T) {
	s := newSlurmSite(t, "\n      build: srun DIR/job\n")
	s.write("job", onceUntilTERM)
	s.launch("slurm", "defaults: {work_dir: DIR, srun: true, sbatch: {partition: spare}}", "--flavour=cpu")
	pull := s.request("please test")
	s.runningJob()
	s.output("sbatch", "--partition=urgent", "--chdir="+s.dir, "--wrap=true")
	s.wantHandedBack()
	s.AwaitLabel(pull, "tests-approved")
}

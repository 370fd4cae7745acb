package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// launchSite is a server with a launcher's token, on a machine that claims two cards.
type launchSite struct {
	*World
	server     *Server
	dir, token string
	env        []string
}

const twoCards = `#!/bin/sh
echo 'index, uuid, name, compute_cap, memory.total [MiB]
0, GPU-00000000-0000-0000-0000-000000000000, NVIDIA H100 80GB HBM3, 9.0, 81559 MiB
1, GPU-11111111-1111-1111-1111-111111111111, NVIDIA H100 80GB HBM3, 9.0, 81559 MiB'
`

// newLaunchSite replaces DIR in the stages by the site's directory.
func newLaunchSite(t *testing.T, flavours, stages string) *launchSite {
	s := &launchSite{dir: t.TempDir()}
	s.World = NewWorld(t, storetest.SQLite(t), `
repositories: [example/project]
pacing: {per_minute: 60000, per_hour: 1000000}
categories:
  core: {signers: [core-signer], paths: ["**"]}
gpus: {`+flavours+`}
pipelines:
  default:
    stages:`+strings.ReplaceAll(stages, "DIR", s.dir))
	s.server = s.Serve()
	s.GitHub.DeliverTo(s.server.URL+"/webhook", nil)
	s.token = s.Token("cluster", "--launcher")
	s.env = []string{"PATH=" + filepath.Dir(s.write("nvidia-smi", twoCards)) + ":" + os.Getenv("PATH"), "no_proxy=127.0.0.1"}
	return s
}

func (s *launchSite) write(name, text string) string {
	path := filepath.Join(s.dir, name)
	must.OK(s.t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "DIR", s.dir)), 0o700))
	return path
}

// awaitFile returns a file's content once it ends a line.
func (s *launchSite) awaitFile(name string) string {
	s.t.Helper()
	var text []byte
	must.Eventually(s.t, "a job to write "+name, func() bool {
		text, _ = os.ReadFile(filepath.Join(s.dir, name))
		return strings.HasSuffix(string(text), "\n")
	})
	return strings.TrimSpace(string(text))
}

func (s *launchSite) launch(cluster, settings string, flags ...string) *Process {
	return Start(s.t, Command{
		Args: append([]string{"launcher", cluster, "--server", s.server.URL, "--interval=200ms", "--settings", s.write("launcher.yaml", settings),
			"--runner-flag=--no-sandbox", "--runner-flag=--lock-dir=" + s.dir}, flags...),
		Env: append(slices.Clone(s.env), "PLEASETEST_TOKEN="+s.token),
	})
}

func (s *launchSite) request(commands ...string) *fakegithub.Thread {
	s.t.Helper()
	pull := s.OpenPull("contributor", aChange)
	for _, command := range commands {
		s.say(pull, command)
	}
	return pull
}

func (s *launchSite) say(pull *fakegithub.Thread, command string) {
	s.t.Helper()
	if reaction := s.Ask(pull, "core-signer", command); reaction != "+1" {
		s.t.Fatalf("%q got %s", command, reaction)
	}
}

// output runs one of a cluster's own programs.
func (s *launchSite) output(program string, args ...string) string {
	s.t.Helper()
	cmd := exec.Command(program, args...)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), s.env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v: %s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func newSlurmSite(t *testing.T, stages string) *launchSite {
	conf := os.Getenv("PLEASETEST_TEST_SLURM_CONF")
	if conf == "" {
		t.Skip("needs PLEASETEST_TEST_SLURM_CONF, from .ci/services/slurm.sh")
	}
	t.Parallel()
	s := newLaunchSite(t, "nvidia_h100: sm_90", stages)
	s.env = append(s.env, "SLURM_CONF="+conf, "PLEASETEST_LOG_DIR="+s.dir)
	t.Cleanup(func() {
		if left := s.slurmJobs("PENDING,RUNNING"); len(left) > 0 {
			s.output("scancel", left...)
		}
		must.Eventually(t, "Slurm to end the jobs", func() bool { return len(s.slurmJobs("RUNNING,COMPLETING")) == 0 })
	})
	return s
}

// slurmJobs returns the ids of the jobs that were submitted from this test's directories.
func (s *launchSite) slurmJobs(states string) (ids []string) {
	for line := range strings.Lines(s.output("squeue", "--noheader", "--sort=i", "--states="+states, "--format=%i %Z")) {
		if id, dir, _ := strings.Cut(line, " "); strings.HasPrefix(dir, filepath.Dir(s.dir)+"/") {
			ids = append(ids, id)
		}
	}
	return ids
}

func TestSlurmRunsAPullRequestOnTheCardThatItGave(t *testing.T) {
	s := newSlurmSite(t, `
      spread:
        run: srun printenv SLURMD_NODENAME | sort | xargs >DIR/nodes
      kernels:
        gpu: true
        run: |
          for ((p = $$; p > 1; p = $(awk '/^PPid/ {print $2}' /proc/$p/status))); do
            tr '\0' ' ' </proc/$p/cmdline | tee -a DIR/seen | grep slurm_script && break
          done
          env >>DIR/seen
          echo "$PLEASETEST_CARDS $CUDA_VISIBLE_DEVICES" >DIR/cards
          until test -e DIR/go; do sleep 0.1; done
`)
	other := s.output("sbatch", "--parsable", "--nodelist=n1", "--gres=gpu:h100:1", "--chdir="+s.dir, "--wrap", "echo $CUDA_VISIBLE_DEVICES >other; sleep 300")
	want(t, "the card of somebody else's job", s.awaitFile("other"), "0")
	launcher := s.launch("slurm", `
defaults: {work_dir: DIR}
flavours:
  cpu: {srun: true, sbatch: {nodes: 2}}
  nvidia_h100: {gres: "gpu:h100", sbatch: {nodelist: n1, account: ci, comment: "it's ours"}}
`)
	pull := s.request("enable gpu", "please test")
	const second = "GPU-11111111-1111-1111-1111-111111111111"
	want(t, "the job's cards", s.awaitFile("cards"), second+" "+second)
	want(t, "the nodes that srun reached", s.awaitFile("nodes"), "n1 n2")

	job := regexp.MustCompile(`(?m)^(\d+) it's ours$`).FindStringSubmatch(s.output("squeue", "--noheader", "--format=%i %k"))[1]
	script := s.output("scontrol", "write", "batch_script", job, "-")
	ticket := regexp.MustCompile(`PLEASETEST_TOKEN='([^']+)'`).FindStringSubmatch(script)[1]
	seen := must.Get(os.ReadFile(filepath.Join(s.dir, "seen")))
	visible := string(seen) + s.output("scontrol", "--details", "show", "job", job) + s.output("squeue", "--format=%all") + launcher.Stderr()
	must.Contain(t, visible, "--one-shot", "slurm_script", "gres:gpu:h100:1", "Account=ci", "TimeLimit=01:15:00")
	want(t, "the ticket shows", strings.Contains(visible, ticket), false)
	want(t, "the launcher's token shows", strings.Contains(visible+script, s.token), false)

	s.write("go", "")
	s.AwaitLabel(pull, "tests-approved")
	must.Eventually(t, "the runners to leave nothing behind", func() bool {
		work, _ := filepath.Glob(s.dir + "/pleasetest.*")
		logs, _ := filepath.Glob(s.dir + "/runner-*.log")
		return len(work)+len(logs) == 0 && slices.Equal(s.slurmJobs("PENDING,RUNNING"), []string{other})
	})
	want(t, "the runners that completed", len(s.slurmJobs("COMPLETED")), 2)
	want(t, "all jobs", len(s.slurmJobs("all")), 3)
}

func TestSlurmRunnersTakeNoJobLongerThanTheirTime(t *testing.T) {
	s := newSlurmSite(t, `
      long: {timeout: 1h, run: echo long >>DIR/ran}
      short: {timeout: 1m, run: echo short >>DIR/ran}
`)
	s.request("please test")
	// Each runner is asked for with time enough, and then has it cut.
	launcher := s.launch("slurm", `
flavours:
  cpu:
    max: 1
    margin: 2m
    idle_timeout: 2s
    work_dir: DIR
    setup: scontrol update JobId=$SLURM_JOB_ID TimeLimit=10
`)
	want(t, "the first job", s.awaitFile("ran"), "short")
	launcher.AwaitOutput(`(?s)it has had its job.*took no job and is COMPLETED[^\n]*connected`)
	want(t, "all that ran", s.awaitFile("ran"), "short")
}

func TestSlurmLauncherWithdrawsAndSurvivesBeingKilled(t *testing.T) {
	s := newSlurmSite(t, `
      build: "true"
`)
	launch := func() *Process {
		return s.launch("slurm", "defaults: {sbatch: {partition: closed}}", "--flavour=cpu", "--max=2")
	}
	awaitPending := func(count int) {
		t.Helper()
		must.Eventually(t, fmt.Sprint(count, " pending runners"), func() bool { return len(s.slurmJobs("PENDING")) == count })
	}
	pulls := []*fakegithub.Thread{s.request("please test"), s.request("please test"), s.request("please test")}
	mistaken := s.launch("slurm", "defaults: {sbatch: {partition: absent}}", "--flavour=cpu")
	mistaken.AwaitOutput(`backing off.*invalid partition`)
	want(t, "the exit code on SIGTERM", mistaken.Stop(syscall.SIGTERM), 0)

	first := launch()
	awaitPending(2)
	first.Stop(syscall.SIGKILL)

	second := launch()
	second.AwaitOutput(`waits on the cluster.*PartitionDown`)
	s.say(pulls[0], "abort")
	s.say(pulls[1], "abort")
	awaitPending(1)
	second.Stop(syscall.SIGKILL)

	s.say(pulls[2], "abort")
	launch()
	awaitPending(0)
	want(t, "the runners ever submitted", len(s.slurmJobs("all")), 2)
}

func TestSlurmStopsAnIdleRunnerWhoseJobHasGone(t *testing.T) {
	s := newSlurmSite(t, `
      kernels: {gpu: {min_memory: 200GB}, run: "true"}
`)
	pull := s.request("enable gpu", "please test")
	s.launch("slurm", "defaults: {idle_timeout: 1h, work_dir: DIR, sbatch: {nodelist: n2}}", "--flavour=nvidia_h100=gpu")
	must.Eventually(t, "the runner to connect", func() bool {
		running := s.slurmJobs("RUNNING")
		log, _ := os.ReadFile(filepath.Join(s.dir, "runner-"+strings.Join(running, "")+".log"))
		return strings.Contains(string(log), "connected")
	})
	s.say(pull, "abort")
	must.Eventually(t, "the runner to go, with its directory", func() bool {
		work, _ := filepath.Glob(s.dir + "/pleasetest.*")
		return len(work)+len(s.slurmJobs("PENDING,RUNNING")) == 0
	})
}

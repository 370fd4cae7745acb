package launcher

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestSlurmTimes(t *testing.T) {
	for text, expected := range map[string]string{
		"90": "1h30m0s", "90:30": "1h30m30s", "4:00:05": "4h0m5s", "1-12": "36h0m0s", "1-2:30": "26h30m0s", "1-0:0:9": "24h0m9s", "4h": "4h0m0s",
	} {
		if got, ok := parseSlurmTime(text); !ok || got.String() != expected {
			t.Errorf("%s is %s, want %s", text, got, expected)
		}
	}
}

func TestOnlyOurOwnJobsAreRead(t *testing.T) {
	got := parseQueue(`1|PENDING|pleasetest-a-1f-7.nvidia_h100|Resources
2|RUNNING|pleasetest-a-1f-8.cpu|None
3|RUNNING|pleasetest-a-1f-2e-9.cpu|None
4|RUNNING|analysis|None
5|TIMEOUT|pleasetest-a-1f-6.cpu|TimeLimit
`, "a-1f")
	expected := []runner{{"1", 7, h100, pending, "PENDING", "Resources"}, {"2", 8, "", running, "RUNNING", ""}, {"5", 6, "", ended, "TIMEOUT", "TimeLimit"}}
	if !slices.Equal(got, expected) {
		t.Errorf("got %v", got)
	}
}

func TestRunnersInheritNeitherTheTokenNorCards(t *testing.T) {
	got := slurmEnvironment([]string{
		"PATH=/bin", "COPY=Bearer s3cret", "PLEASETEST_MAX=1", "SQUEUE_PARTITION=a", "SBATCH_CLUSTERS=b", "ROCR_VISIBLE_DEVICES=3", "SBATCH_ACCOUNT=ci",
	}, "s3cret")
	must.Equal(t, got, []string{"PATH=/bin", "SBATCH_ACCOUNT=ci"})
}

func TestTheBatchScriptTellsTheTimeThatIsReallyLeft(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	const token, odd = "it's $secret", "--note=$(exit 1) 'x'"
	for _, c := range []struct {
		name, setup string
		left        int
	}{
		{"Slurm gives no answer", "squeue() { return 1; }", 3900},
		{"a slow setup", "SECONDS=1000; squeue() { echo N/A; }", 2900},
		{"Slurm granted less", "squeue() { echo $(($(date +%s) + 1200)); }", 900},
		{"a signal comes while it clears up", `squeue() { return 1; }; rm() { sh -c 'kill -TERM $$; exec rm "$@"' rm "$@"; }`, 3900},
		{"nothing is left", "squeue() { echo $(($(date +%s) + 200)); }", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			work := t.TempDir()
			p := &pool{margin: 10 * time.Minute, program: "stand_in", runnerFlags: []string{odd}, slurm: slurmPool{
				workDir: work, setup: `stand_in() { printf '%s\n' "token=${#PLEASETEST_TOKEN}" "cards=${CUDA_VISIBLE_DEVICES-all}" "$@"; }; scontrol() { return 1; }; set -x; ` + c.setup,
			}}
			script := batchScript(p.runnerSpec("https://ci.example.org", "a", protocol.Ticket{Token: token, Shape: shapeOf("", 0, time.Hour)}))
			raw, err := exec.Command("bash", must.WriteFile(t, t.TempDir()+"/script", script)).CombinedOutput()
			output := string(raw)
			if left, _ := filepath.Glob(work + string(os.PathSeparator) + "*"); len(left) > 0 || strings.Contains(output, "secret") {
				t.Errorf("it left %v, and wrote %s", left, output)
			}
			if c.left == 0 {
				if err == nil || !strings.Contains(output, "too little time") || strings.Contains(output, "--one-shot") {
					t.Errorf("%v: %s", err, output)
				}
				return
			}
			match := regexp.MustCompile(`(?s)\ntoken=12\ncards=\n.*\n` + regexp.QuoteMeta(odd) + `\n.*--time-left=(\d+)s`).FindStringSubmatch(output)
			if match == nil {
				t.Fatalf("%v: %s", err, output)
			}
			if left, _ := strconv.Atoi(match[1]); left > c.left || left < c.left-100 {
				t.Errorf("the runner is told of %d s, want %d", left, c.left)
			}
		})
	}
}

func TestTheBatchScriptPassesOnASignalThatOnlyItGets(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	const standIn = `#!/bin/sh
for flag; do case $flag in --work-dir=*) work=${flag#*=} ;; esac; done
trap 'sleep 0.3; [ -d "$work" ] && echo "handed back within $PLEASETEST_KILL_WAIT" >>DIR/log; exit 0' TERM
echo started >DIR/log
for i in $(seq 600); do sleep 0.1; done
`
	for _, c := range []struct{ name, program, setup, want string }{
		{"the runner", "runner", "scontrol() { printf 'KillOnBadExit = 0\\nKillWait     = 45 sec\\n'; }", "started\nhanded back within 45s\n"},
		{"a wrapper that does not exec", "wrapper", "scontrol() { return 1; }", "started\nhanded back within 30s\n"},
		{"a setup with its own trap", "runner", "scontrol() { :; }; trap '' TERM; set -u", "started\nhanded back within 30s\n"},
		{"before the runner starts", "runner", "scontrol() { kill -TERM $$; echo early >DIR/log; }", "early\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			here := strings.NewReplacer("DIR", dir).Replace
			must.WriteFile(t, dir+"/runner", here(standIn))
			must.WriteFile(t, dir+"/wrapper", here("#!/bin/sh\nDIR/runner \"$@\"\nexit\n"))
			p := &pool{margin: 10 * time.Minute, program: dir + "/" + c.program, slurm: slurmPool{workDir: dir, setup: here("squeue() { :; }; " + c.setup)}}
			shell := exec.Command("bash", must.WriteFile(t, dir+"/script", batchScript(p.runnerSpec("https://ci.example.org", "a", protocol.Ticket{}))))
			must.OK(t, shell.Start())
			log := func() string {
				text, _ := os.ReadFile(dir + "/log")
				return string(text)
			}
			must.Eventually(t, "a first line", func() bool { return log() != "" })
			must.OK(t, shell.Process.Signal(syscall.SIGTERM))
			_ = shell.Wait() // its code is the runner's or the signal's
			must.Equal(t, log(), c.want)
			must.Equal(t, must.Get(filepath.Glob(dir+"/pleasetest.*")), nil)
		})
	}
}

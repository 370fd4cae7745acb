package runner

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/agent/runner/cgroup"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// awaitLimit expects a failure that the result, the log and the problems all explain.
func (s *testServer) awaitLimit(job *testJob, text string) {
	s.t.Helper()
	result, log := s.awaitResult(job)
	must.Equal(s.t, result.Outcome, protocol.OutcomeFailed)
	must.Contain(s.t, result.Detail, text)
	must.Contain(s.t, log, "\nResult: failed; "+text)
	s.with(func() { must.Contain(s.t, job.results.Problems[len(job.results.Problems)-1], text) })
}

func TestAJobThatHitsALimitFailsAndSaysSo(t *testing.T) {
	// Each load ends by itself, in case a limit does not hold.
	const hog, memory = "dd if=/dev/zero of=/dev/null bs=200M count=1", "the job hit its limit of 64 MiB of memory"
	pool := cgroup.Open(t.Context())
	defer pool.Close()
	limits := cgroup.Limits{Memory: 64 << 20, Processes: 40}
	if missing := pool.Unlimited(limits); len(missing) > 0 {
		t.Skip("needs cgroups: " + missing[0].Problem)
	}
	for name, off := range map[string]bool{"bare": true, "sandbox": false} {
		t.Run(name, func(t *testing.T) {
			s := newTestServer(t)
			options := s.options()
			options.Cgroups, options.JobLimits, options.Sandbox.Off = pool, limits, off
			scripts := map[string]string{
				hog: memory, hog + " || true": memory, hog + " || sleep 600": memory,
				"trap '' TERM; for i in $(seq 200); do sleep 20 & done; wait": "the job hit its limit of 40 processes and threads",
			}
			if _, err := exec.LookPath("bwrap"); !off && err != nil {
				t.Skip("needs bwrap")
			} else if !off {
				scripts["head -c 200M /dev/zero >/dev/shm/file"] = memory
				scripts[`mkdir c; unshare -UrCm sh -c 'mount -t cgroup -o memory none c || mount -t cgroup2 none c; cd c
					for f in memory.memsw.limit_in_bytes memory.limit_in_bytes memory.max; do echo 300M >$f; done' || true; `+hog] = memory
			}
			start(t, newTestRunner(t, options))
			for script, text := range scripts {
				s.awaitLimit(s.add(protocol.Assignment{Script: script}), text)
			}
			s.awaitPass(s.add(protocol.Assignment{Script: "dd if=/dev/zero of=/dev/null bs=32M count=1"}))
			result, _ := s.awaitResult(s.add(protocol.Assignment{Script: "exit 137"}))
			must.Equal(t, result.Detail, "exit code 137")
		})
	}
}

func TestAJobOverItsLimitOfDiskFails(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	options := s.options()
	options.JobDisk = 2 << 20
	start(t, newTestRunner(t, options))
	for _, script := range []string{"head -c 3M /dev/urandom >big", `head -c 3M /dev/urandom >"$TMPDIR/big"; sleep 600`,
		"exec >big; rm big; head -c 3M /dev/urandom; sleep 600"} {
		s.awaitLimit(s.add(protocol.Assignment{Script: script}), "the job hit its limit of 2.0 MiB of disk")
	}
	s.awaitPass(s.add(protocol.Assignment{Script: "head -c 1M /dev/urandom >small; ln small again; ln small more; truncate -s 1G sparse"}))
}

func TestALimitTooSmallForAnyJobIsRefused(t *testing.T) {
	_, err := New(Options{WorkDir: filepath.Join(t.TempDir(), "work"), JobLimits: cgroup.Limits{Memory: 4096, Processes: -1}})
	must.Fail(t, err, "--job-memory must be at least 16 MiB", "--job-processes must be at least 10")
}

func TestAContainerEngineIsToldTheLimits(t *testing.T) {
	bin := t.TempDir()
	must.WriteFile(t, bin+"/docker", "#!/bin/sh\n[ $1 = run ] || exit 0\necho \"$*\"; echo 'pleasetest: the sandbox is up'; exit 137\n")
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	pool := cgroup.Open(t.Context())
	defer pool.Close()
	for _, asked := range []cgroup.Limits{{}, {Memory: 64 << 20, Processes: 40}} {
		s := newTestServer(t)
		options := s.options()
		options.Cgroups, options.JobLimits, options.Sandbox.Container = pool, asked, "docker"
		stop := start(t, newTestRunner(t, options))
		result, log := s.awaitResult(s.add(protocol.Assignment{Image: "example/image", Script: "true"}))
		limits := pool.Effective(asked)
		must.Contain(t, log, fmt.Sprintf("--memory=%d --memory-swap=%[1]d --pids-limit=%d ", limits.Memory, limits.Processes))
		must.Contain(t, result.Detail, "exit code 137, as when a job hits its container's limit of ")
		stop()
		s.with(func() {
			must.Equal(t, strings.Contains(fmt.Sprint(s.claims[0].Unlimited), "the containers of docker"), asked.Memory == 0)
		})
	}
}

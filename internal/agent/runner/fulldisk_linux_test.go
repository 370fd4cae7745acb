package runner

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/disk"
	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/agent/runner/network"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// inMountNamespace runs the test again in a namespace of its own, and returns true only there.
func inMountNamespace(t *testing.T) bool {
	const mark = "PLEASETEST_TEST_OWN_MOUNTS"
	if os.Getenv(mark) != "" {
		return true
	}
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.parallel=4")
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), mark+"=1"), &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if output, err := cmd.CombinedOutput(); errors.Is(err, syscall.EPERM) {
		t.Skip("needs the right to mount a tmpfs")
	} else if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return false
}

// smallDisk is a runner on a tmpfs of 32 MiB and 1,000 inodes. It keeps 2 MiB in reserve, and needs 4 to take a job.
type smallDisk struct {
	*testServer
	dir    string
	runner Options
}

func newSmallDisk(t *testing.T) *smallDisk {
	t.Parallel()
	d := &smallDisk{testServer: newTestServer(t), dir: t.TempDir()}
	must.OK(t, syscall.Mount("tmpfs", d.dir, "tmpfs", 0, "size=32m,nr_inodes=1000"))
	t.Cleanup(func() { must.OK(t, syscall.Unmount(d.dir, syscall.MNT_DETACH)) })
	d.runner = d.options()
	d.runner.WorkDir = filepath.Join(d.dir, "work")
	return d
}

func (d *smallDisk) start() {
	r := newTestRunner(d.t, d.runner)
	r.timing.disk = 10 * time.Millisecond
	start(d.t, r)
}

// fill takes all bytes or all inodes, as another user of the disk might.
func (d *smallDisk) fill(inodes bool) (makeRoom func()) {
	ballast := filepath.Join(d.dir, "ballast")
	size, err := 1<<20, os.Mkdir(ballast, 0o700)
	if inodes {
		size = 0
	}
	for n := 0; err == nil; n++ {
		err = os.WriteFile(filepath.Join(ballast, fmt.Sprint(n)), make([]byte, size), 0o600)
	}
	must.FailWith(d.t, err, syscall.ENOSPC)
	return func() { must.OK(d.t, os.RemoveAll(ballast)) }
}

func (s *testServer) awaitFullDisk() protocol.Claim {
	s.t.Helper()
	return s.awaitClaim("a claim that tells of the disk", func(c protocol.Claim) bool { return c.DiskFull })
}

func (s *testServer) awaitFreeSlot() {
	s.t.Helper()
	s.awaitClaim("a free slot", func(c protocol.Claim) bool { return c.CPUSlotFree && !c.DiskFull })
}

func (s *testServer) awaitHandBack(job *testJob, reason protocol.Reason, inDetail ...string) (log string) {
	s.t.Helper()
	result, log := s.awaitResult(job)
	must.Equal(s.t, result, protocol.HandBack(reason, result.Detail))
	must.Contain(s.t, result.Detail, inDetail...)
	return log
}

// leaveCache makes an entry as an earlier runner would have left it.
func (d *smallDisk) leaveCache(name string, mib int, age time.Duration) string {
	dir := filepath.Join(d.runner.WorkDir, "caches", sandbox.CacheName(name))
	must.WriteFile(d.t, filepath.Join(dir, "file"), strings.Repeat("x", mib<<20))
	must.OK(d.t, os.Chtimes(dir, time.Time{}, time.Now().Add(-age)))
	return dir
}

func TestOnASmallDisk(t *testing.T) {
	if !inMountNamespace(t) {
		return
	}
	for unit, inodes := range map[string]bool{"0 B free": false, "0 inodes free": true} {
		t.Run("a runner starts, says why it waits, and comes back, with "+unit, func(t *testing.T) {
			d := newSmallDisk(t)
			d.runner.SimulatedGPUs = []string{h100.Flavour}
			makeRoom, job := d.fill(inodes), d.add(protocol.Assignment{Script: "true"})
			d.start()
			claim := d.awaitFullDisk()
			must.Contain(t, claim.Problems[0], "the disk of the work directory is full: "+unit)
			must.Equal(t, claim.CPUSlotFree || claim.Cards[0].Available(), false)
			makeRoom()
			d.awaitPass(job)
			d.awaitFreeSlot()
			must.Eventually(t, "the job's files to go", func() bool { return len(attemptDirs(d.runner)) == 0 })
			makeRoom = d.fill(inodes)
			must.Equal(t, d.awaitFullDisk().CPUSlotFree, false)
			makeRoom()
			d.awaitPass(d.add(protocol.Assignment{Script: "true"}))
		})
	}
	for name, script := range map[string]string{
		"fails":              "echo result >file",
		"exits 0":            "echo result >file || true",
		"only waits":         "sleep 60",
		"loses only its log": "seq 20000",
	} {
		t.Run("a script is not blamed when another fills the disk and it "+name, func(t *testing.T) {
			d := newSmallDisk(t)
			env, open := newGate(t)
			job := d.add(protocol.Assignment{Script: "echo started; " + atGate + script, Env: env})
			d.start()
			d.awaitStart(job)
			d.fill(false)
			open()
			log := d.awaitHandBack(job, protocol.ReasonDiskWasFull, "the disk of the work directory is full")
			must.Contain(t, log, "\nResult: infrastructure_error; the disk of the work directory is full")
		})
	}
	for name, script := range map[string]string{
		"bytes":                            "head -c 40M /dev/zero >big",
		"bytes, and exits 0":               "head -c 40M /dev/zero >big || true",
		"a file without a name":            "exec >big; rm big; head -c 40M /dev/zero || sleep 60",
		"room outside its own directories": "head -c 40M /dev/zero >../../../outside",
		"inodes":                           "touch $(seq 1100)",
		"the reserve":                      "head -c 31M /dev/zero >big; sleep 60",
		"its log":                          "head -c 40M /dev/zero | tr '\\0' .; sleep 60",
	} {
		t.Run("a job is blamed for taking "+name, func(t *testing.T) {
			d := newSmallDisk(t)
			job := d.add(protocol.Assignment{Script: script})
			d.start()
			d.awaitHandBack(job, protocol.ReasonDiskFilled, "the job took ")
			must.OK(t, os.RemoveAll(filepath.Join(d.dir, "outside")))
			d.awaitPass(d.add(protocol.Assignment{Script: "head -c 8M /dev/zero >fits"}))
		})
	}
	for name, mib := range map[string]int{"its fetch alone": 40, "its fetch and the copy of it": 24} {
		t.Run("a job is blamed when the room goes to "+name, func(t *testing.T) {
			d, up := newSmallDisk(t), gittest.New(t)
			d.runner.Slots = 2
			small := d.add(protocol.Assignment{Script: "head -c 2M /dev/zero >small; echo started; sleep 60"})
			d.start()
			d.awaitStart(small)
			noise := make([]byte, mib<<20)
			must.Get(rand.Read(noise))
			head := up.PullRequest(1, up.Root, map[string]string{"big": string(noise)})
			job := d.add(protocol.Assignment{Script: "true", Checkouts: []protocol.Checkout{up.Checkout(up.Root, head)}})
			d.awaitHandBack(job, protocol.ReasonDiskFilled, "the job took ")
		})
	}
	t.Run("a fixed workspace is cleared, after a job and after a crash", func(t *testing.T) {
		d := newSmallDisk(t)
		d.runner.WorkDir, d.runner.Workspace = t.TempDir(), filepath.Join(d.dir, "workspace")
		must.WriteFile(t, filepath.Join(d.runner.WorkDir, "workspace.path"), d.runner.Workspace)
		must.WriteFile(t, filepath.Join(d.runner.Workspace, "left"), strings.Repeat("x", 31<<20))
		d.start()
		d.awaitHandBack(d.add(protocol.Assignment{Script: "head -c 40M /dev/zero >big"}), protocol.ReasonDiskFilled, "the disk of the workspace is full")
		d.awaitPass(d.add(protocol.Assignment{Script: "true"}))
	})
	t.Run("the words alone earn nothing", func(t *testing.T) {
		d := newSmallDisk(t)
		d.start()
		result, _ := d.awaitResult(d.add(protocol.Assignment{Script: "echo result >/dev/full"}))
		must.Equal(t, result.Outcome, protocol.OutcomeFailed)
		must.Contain(t, result.Detail, "No space left on device")
	})
	t.Run("only the job that takes the reserve is stopped", func(t *testing.T) {
		d := newSmallDisk(t)
		d.runner.Slots = 2
		env, open := newGate(t)
		small := d.add(protocol.Assignment{Script: "head -c 2M /dev/zero >small; echo started; " + atGate + "true", Env: env})
		d.start()
		d.awaitStart(small)
		d.awaitHandBack(d.add(protocol.Assignment{Script: "head -c 29M /dev/zero >big; sleep 60"}), protocol.ReasonDiskFilled, "the job took 29 MiB")
		open()
		d.awaitPass(small)
	})
	for _, size := range []string{"29M", "40M"} {
		t.Run("a job is blamed for "+size+" without a name, in a sandbox and beside another", func(t *testing.T) {
			if _, err := exec.LookPath("bwrap"); err != nil {
				t.Skip("needs bwrap")
			}
			d := newSmallDisk(t)
			d.runner.Slots, d.runner.Sandbox.Off, d.runner.Sandbox.Network = 2, false, network.Host
			small := d.add(protocol.Assignment{Script: "head -c 2M /dev/zero >small; echo started; sleep 60"})
			d.start()
			d.awaitStart(small)
			filler := d.add(protocol.Assignment{Script: "exec >big; rm big; head -c " + size + " /dev/zero || true; sleep 60"})
			d.awaitHandBack(filler, protocol.ReasonDiskFilled, "the job took ")
		})
	}
	t.Run("the least recently used go first, and no more than is needed", func(t *testing.T) {
		d := newSmallDisk(t)
		oldest, newest := d.leaveCache("oldest", 2, 3*time.Hour), d.leaveCache("newest", 2, time.Hour)
		object := must.WriteFile(t, filepath.Join(d.runner.WorkDir, "mirrors", "lfs", "server", "ab", "cd", "abcd"), strings.Repeat("x", 2<<20))
		must.OK(t, os.Chtimes(object, time.Time{}, time.Now().Add(-2*time.Hour)))
		must.WriteFile(t, filepath.Join(d.dir, "ballast"), strings.Repeat("x", 25<<20))
		d.start()
		d.awaitFreeSlot()
		must.Equal(t, []bool{exists(oldest), exists(object), exists(newest)}, []bool{false, false, true})
	})
	t.Run("a running job gets the room of caches and mirrors, and keeps its own", func(t *testing.T) {
		d, up := newSmallDisk(t), gittest.New(t)
		idle := d.leaveCache("idle", 10, time.Hour)
		d.runner.Sandbox.Caches = []string{"~/.own"}
		d.start()
		d.awaitPass(d.add(protocol.Assignment{
			Checkouts: []protocol.Checkout{up.Checkout(up.Root)}, CacheScope: "own", Env: map[string]string{"WORK": d.runner.WorkDir, "IDLE": idle},
			Script: `touch ~/.own/kept; head -c 19M /dev/zero >one; while [ -e "$IDLE" ]; do sleep 0.01; done
				until [ $(stat -f -c %a .) -gt 3000 ]; do sleep 0.01; done
				head -c 10M /dev/zero >two; while [ -n "$(ls "$WORK/mirrors")" ]; do sleep 0.01; done; git status; test -e ~/.own/kept`,
		}))
	})
	t.Run("a job's last chance has all the room", func(t *testing.T) {
		d := newSmallDisk(t)
		d.leaveCache("idle", 20, time.Hour)
		d.start()
		d.awaitPass(d.add(protocol.Assignment{Script: "head -c 20M /dev/zero >big", FilledDisk: true}))
	})
	t.Run("a runner that must not wait ends", func(t *testing.T) {
		d := newSmallDisk(t)
		d.runner.StopOnFullDisk = true
		d.fill(false)
		must.Fail(t, newTestRunner(t, d.runner).Run(t.Context()), "no job can start, as the disk of the work directory is full")
	})
}

func TestAQuotaIsAFullDisk(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	r := newTestRunner(t, s.options())
	var usedUp atomic.Bool
	r.timing.disk, r.disk.tryWrite = 10*time.Millisecond, func(string, int64) error {
		if usedUp.Load() {
			return &os.PathError{Op: "close", Err: syscall.EDQUOT}
		}
		return nil
	}
	env, open := newGate(t)
	job := s.add(protocol.Assignment{Script: "echo started; " + atGate + "false", Env: env})
	start(t, r)
	s.awaitStart(job)
	usedUp.Store(true)
	open()
	result, _ := s.awaitResult(job)
	must.Equal(t, result.Returned, true)
	must.Contain(t, s.awaitFullDisk().Problems[0], "quota")
	usedUp.Store(false)
	s.awaitPass(s.add(protocol.Assignment{Script: "true"}))
}

func TestADiskThatFillsDuringTheTrialWriteIsReadAgain(t *testing.T) {
	w := newTestRunner(t, newTestServer(t).options()).disk
	space := disk.Space{Total: disk.Amount{Bytes: 1 << 30, Inodes: 1000}, Free: disk.Amount{Bytes: 1 << 30, Inodes: 1000}}
	w.read = func(string) disk.Space { return space }
	w.tryWrite = func(string, int64) error {
		space.Free.Inodes = 0
		return syscall.ENOSPC
	}
	w.findDisks()
	must.Equal(t, w.measure(true)[0].Describe(7), "7 inodes")
}

func TestWordsOfAFullDiskMakeTheRunnerLookAtOnce(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	r, full := newTestRunner(t, s.options()), filepath.Join(t.TempDir(), "full")
	r.timing.disk, r.disk.tryWrite = time.Hour, func(string, int64) error {
		if os.Remove(full) == nil { // only this trial write meets it
			return syscall.EDQUOT
		}
		return nil
	}
	start(t, r)
	result, _ := s.awaitResult(s.add(protocol.Assignment{
		Env: map[string]string{"FULL": full}, TimeLimit: protocol.Duration(20 * time.Second),
		Script: `touch "$FULL"; echo 'write: Disk quota exceeded'; while [ -e "$FULL" ]; do sleep 0.01; done; false`,
	}))
	must.Equal(t, result.Returned, true)
	must.Contain(t, result.Detail, "quota is used up")
}

func TestAPreparedJobGoesBeforeAMirrorAndCostsNoTry(t *testing.T) {
	var work atomic.Pointer[string]
	c := newBusyCard(t, func(r *Runner) {
		r.timing.disk, r.disk.read = 10*time.Millisecond, func(string) disk.Space {
			space := disk.Space{Total: disk.Amount{Bytes: 1 << 40}, Free: disk.Amount{Bytes: 1 << 39}}
			if dir := work.Load(); dir != nil && len(attemptDirs(Options{WorkDir: *dir})) > 1 {
				space.Free.Bytes = 3 << 29
			}
			return space
		}
	})
	next := c.queueRun(c.sources("second\n"), onCard("cat b.txt"))
	c.awaitEvent("job prepared")
	work.Store(&c.runner.WorkDir)
	c.awaitEvent("made room")
	must.Equal(t, c.events.FilterMessageSnippet("made room").All()[0].ContextMap()["removed"], any(map[string]int{"prepared jobs": 1}))
	work.Store(nil)
	c.free()
	job, log := c.awaitEnd(next, ci.OutcomePassed)
	must.Equal(t, job.Tries, 1)
	must.Equal(t, strings.Contains(log, preparedNote), false)
}

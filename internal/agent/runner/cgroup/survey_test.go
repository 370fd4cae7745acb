package cgroup

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// fakeMachine has 64 GiB and 32,768 process ids. In the files, ROOT is its directory.
func fakeMachine(t *testing.T, files map[string]string) (p *Pool, root string) {
	if runtime.GOOS != "linux" {
		t.Skip("the advice is for Linux")
	}
	root = t.TempDir()
	must.WriteFile(t, root+"/proc/meminfo", "MemTotal:       67108864 kB\n")
	must.WriteFile(t, root+"/proc/sys/kernel/pid_max", "32768\n")
	for name, text := range files {
		must.WriteFile(t, filepath.Join(root, name), strings.ReplaceAll(text, "ROOT", root))
	}
	must.OK(t, os.Symlink("1", root+"/proc/self"))
	p = survey(root + "/proc")
	p.delegate()
	return p, root
}

const unifiedMount = "30 20 0:26 / ROOT/cgroup rw,nosuid - cgroup2 cgroup2 rw,nsdelegate\n"

func TestASessionIsLeftAloneAndToldTheFix(t *testing.T) {
	p, root := fakeMachine(t, map[string]string{
		"proc/1/cgroup": "0::/session\n", "proc/1/mountinfo": unifiedMount,
		"cgroup/session/cgroup.controllers": "pids\n", "cgroup/session/cgroup.type": "domain\n", "cgroup/session/cgroup.procs": "7\n8\n",
	})
	missing := p.Unlimited(Limits{Processes: 100})
	must.Equal(t, missing[0].Problem, "nothing limits a job's memory: the runner's cgroup lacks the memory controller")
	must.Equal(t, missing[1].Problem, "--job-processes has no effect: the runner shares its cgroup with other processes")
	must.Contain(t, missing[0].Fix, "Delegate=yes")
	must.Equal(t, len(must.Get(os.ReadDir(root+"/cgroup/session"))), 3)
}

func TestInAnAllocationItsLimitHoldsAndAKillIsNoticed(t *testing.T) {
	p, root := fakeMachine(t, map[string]string{
		"proc/1/cgroup": "0::/job/step\n", "proc/1/mountinfo": unifiedMount,
		"cgroup/job/memory.max": "8589934592\n", "cgroup/job/pids.max": "1000\n", "cgroup/job/step/memory.max": "max\n",
		"cgroup/job/step/memory.events": "oom 3\noom_kill 3\n",
	})
	must.Equal(t, p.Unlimited(Limits{}), nil)
	must.Equal(t, len(p.Unlimited(Limits{Memory: 1 << 30})), 1)
	must.Equal(t, p.Effective(Limits{Memory: 1 << 40}), Limits{7 << 30, 657})
	g := must.Get(p.NewGroup(Limits{}))
	must.Equal(t, g.OuterHit(true), Hit{})
	must.WriteFile(t, root+"/cgroup/job/step/memory.events", "oom 4\noom_kill 4\n")
	hit := Hit{Text: "the limit of 8.0 GiB of memory for the runner and its jobs was hit, and a process was killed"}
	must.Equal(t, g.OuterHit(false), hit)
	must.Get(p.NewGroup(Limits{}))
	must.Equal(t, []Hit{g.OuterHit(false), g.OuterHit(true)}, []Hit{{}, hit})
}

func TestAContainerSeesOnlyItsPartOfVersion1(t *testing.T) {
	p, root := fakeMachine(t, map[string]string{
		"proc/1/cgroup":    "4:cpu,memory:/docker/abc\n0::/\n",
		"proc/1/mountinfo": unifiedMount + "31 20 0:27 /docker/abc ROOT/v1 rw - cgroup cgroup rw,cpu,memory\n",
		"v1/memory.stat":   "rss 5\nhierarchical_memory_limit 2147483648\n", "v1/memory.limit_in_bytes": "9223372036854771712\n",
	})
	must.Equal(t, p.controllers[0].own, root+"/v1")
	must.Equal(t, p.Describe(Limits{}), []string{"1.5 GiB of memory"})
}

func TestWithoutProcNothingIsLimited(t *testing.T) {
	p := survey(filepath.Join(t.TempDir(), "absent"))
	must.Equal(t, len(p.Unlimited(Limits{})), 2)
	must.Equal(t, p.Effective(Limits{}), Limits{})
	must.Equal(t, must.Get(p.NewGroup(Limits{})).OuterHit(true), Hit{})
}

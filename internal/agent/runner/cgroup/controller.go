package cgroup

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// The controllers, by the kernel's names.
const (
	memory = "memory"
	pids   = "pids"
)

const unbounded = math.MaxInt64

// controller is where this process stands in the hierarchy of one controller.
type controller struct {
	name string
	v2   bool
	// own is the directory of the cgroup in which the process began, and top the mount point above it.
	own, top string
	// total is what the machine has, or what a cgroup around the runner allows. enclosed says that it is the latter.
	total    int64
	enclosed bool
	// err is why jobs cannot be limited.
	err error
}

// locate prefers version 1, since a controller that is mounted there is missing from version 2.
func locate(proc procfs.FS, name string) *controller {
	c := &controller{name: name, err: errors.New("no cgroup with the " + name + " controller is mounted")}
	self, err := proc.Self()
	if err != nil {
		return c
	}
	memberships, _ := self.Cgroups() // without either, nothing is found
	mounts, _ := self.MountInfo()
	i := slices.IndexFunc(memberships, func(m procfs.Cgroup) bool { return slices.Contains(m.Controllers, name) })
	if c.v2 = i < 0; c.v2 {
		i = slices.IndexFunc(memberships, func(m procfs.Cgroup) bool { return m.HierarchyID == 0 })
	}
	for _, mount := range mounts {
		_, has := mount.SuperOptions[name]
		if i < 0 || c.v2 && mount.FSType != "cgroup2" || !c.v2 && (mount.FSType != "cgroup" || !has) {
			continue
		}
		// A container may have only its own part of the hierarchy mounted.
		if rest, err := filepath.Rel(mount.Root, memberships[i].Path); err == nil && filepath.IsLocal(rest) && !strings.HasPrefix(memberships[i].Path, "/..") {
			c.own, c.top, c.err = filepath.Join(mount.MountPoint, rest), mount.MountPoint, nil
		}
	}
	if c.err == nil && c.v2 && !slices.Contains(words(c.own, "cgroup.controllers"), name) {
		c.err = errors.New("the runner's cgroup lacks the " + name + " controller")
	}
	return c
}

// measure finds the total.
func (c *controller) measure(proc procfs.FS, procDir string) {
	machine := int64(unbounded)
	if c.name == pids {
		machine = min(number(procDir, "sys/kernel/pid_max"), number(procDir, "sys/kernel/threads-max"))
		if limit := new(unix.Rlimit); os.Getuid() != 0 && unix.Getrlimit(unix.RLIMIT_NPROC, limit) == nil {
			machine = int64(min(uint64(machine), limit.Cur))
		}
	} else if info, err := proc.Meminfo(); err == nil && info.MemTotalBytes != nil {
		machine = int64(*info.MemTotalBytes)
	}
	c.total = machine
	for dir := c.own; c.own != "" && len(dir) >= len(c.top); dir = filepath.Dir(dir) {
		if c.total = min(c.total, number(dir, c.limitFile())); dir == c.top {
			break
		}
	}
	// This also knows of the cgroups above the mount point.
	if above := counter(c.own, "memory.stat", "hierarchical_memory_limit"); c.name == memory && above > 0 {
		c.total = min(c.total, above)
	}
	c.enclosed = c.total < machine
}

// share is what all jobs may have together: the total, less a reserve for the machine and the runner.
func (c *controller) share() int64 {
	if c.name == pids {
		return c.total - max(c.total/10, min(256, c.total/4))
	}
	return c.total - max(c.total/20, min(1<<30, c.total/4))
}

func (c *controller) limitFile() string {
	if c.name == memory && !c.v2 {
		return "memory.limit_in_bytes"
	}
	return c.name + ".max"
}

// limit keeps memory out of swap too, where a job would slow the whole machine for long before it met its limit.
func (c *controller) limit(dir string, limit int64) error {
	value := strconv.FormatInt(limit, 10)
	err := write(dir, c.limitFile(), value)
	// Not every kernel has these files.
	switch {
	case c.name != memory:
	case c.v2:
		_ = write(dir, "memory.swap.max", "0")
	default:
		_ = write(dir, "memory.use_hierarchy", "1")
		_ = write(dir, "memory.memsw.limit_in_bytes", value)
		_ = write(dir, "memory.swappiness", "0")
		_ = write(dir, "memory.oom_control", "0") // or a job might hang at its limit, as the parent's may
	}
	return err
}

// hits counts the processes that were killed for lack of memory, or could not be started.
func (c *controller) hits(dir string) int64 {
	switch {
	case c.name == pids:
		return counter(dir, "pids.events", "max")
	case c.v2:
		return counter(dir, "memory.events", "oom_kill")
	}
	return counter(dir, "memory.oom_control", "oom_kill")
}

// peak is unbounded if the kernel does not keep it.
func (c *controller) peak(dir string) int64 {
	if c.name == memory && !c.v2 {
		return number(dir, "memory.max_usage_in_bytes")
	}
	return number(dir, c.name+".peak")
}

// held leaves out the memory that the kernel can take back.
func (c *controller) held(dir string) int64 {
	switch {
	case c.name == pids:
		return number(dir, "pids.current")
	case c.v2:
		return counter(dir, "memory.stat", "anon") + counter(dir, "memory.stat", "shmem")
	}
	return counter(dir, "memory.stat", "total_rss") + counter(dir, "memory.stat", "total_shmem")
}

// cached is the memory that holds copies of files.
func (c *controller) cached(dir string) int64 {
	if c.v2 {
		return counter(dir, "memory.stat", "active_file") + counter(dir, "memory.stat", "inactive_file")
	}
	return counter(dir, "memory.stat", "total_active_file") + counter(dir, "memory.stat", "total_inactive_file")
}

func write(dir, name, value string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

// words are none for a file that cannot be read.
func words(dir, name string) []string {
	if dir == "" {
		return nil
	}
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.Fields(string(text))
}

// number is unbounded for "max", and for a missing file.
func number(dir, name string) int64 {
	if n, err := strconv.ParseInt(strings.Join(words(dir, name), " "), 10, 64); err == nil {
		return n
	}
	return unbounded
}

// counter reads one of a file's lines "key number". It is zero if there is none.
func counter(dir, name, key string) (n int64) {
	all := words(dir, name)
	if i := slices.Index(all, key); i >= 0 && i+1 < len(all) {
		n, _ = strconv.ParseInt(all[i+1], 10, 64)
	}
	return n
}

package process

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// ownProgram works even after an upgrade has replaced the file.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() (*syscall.SysProcAttr, error) {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// signalTree signals each of our descendants, parents first.
func signalTree(command int, signal syscall.Signal, spareCommand bool, sparedProgram string) {
	for _, pid := range descendants(os.Getpid()) {
		if (pid != command || !spareCommand) && (sparedProgram == "" || programOf(pid) != sparedProgram) {
			_ = syscall.Kill(pid, signal) // it may have ended by itself
		}
	}
}

// descendants lists parents first.
func descendants(ancestor int) []int {
	children := childrenByParent()
	all := children[ancestor]
	for i := 0; i < len(all); i++ {
		all = append(all, children[all[i]]...)
		delete(children, all[i])
	}
	return all
}

// programOf is empty for a process that has ended.
func programOf(pid int) string {
	name, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/comm")
	return string(bytes.TrimSpace(name))
}

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	if !haveChildren() {
		return children
	}
	entries, _ := os.ReadDir("/proc") // what a failure hides is found in the next round
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The line is "pid (name) state parent ...", and the name can hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			parent, _ := strconv.Atoi(string(fields[1]))
			children[parent] = append(children[parent], pid)
		}
	}
	return children
}

// haveChildren saves reading all of /proc after a command that left nothing behind.
func haveChildren() bool {
	return unix.Waitid(unix.P_ALL, 0, &unix.Siginfo{}, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil) == nil
}

// startIn leaves the directory open for as long as the supervisor lives.
func startIn(cgroup string, attributes *syscall.SysProcAttr) (err error) {
	attributes.UseCgroupFD = true
	attributes.CgroupFD, err = unix.Open(cgroup, unix.O_PATH|unix.O_CLOEXEC, 0)
	return err
}

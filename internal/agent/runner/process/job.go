package process

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
)

// Job marks a command as a job's script, which the kernel is to kill before the runner when memory runs out. The
// command starts in its cgroups, while the supervisor stays outside, where no limit can keep it from its work.
type Job struct {
	// Cgroup is a directory of version 2, and Tasks are of version 1. Either may be empty.
	Cgroup string
	Tasks  []Move
	// Remove are directories that the supervisor removes, in order, if we are killed.
	Remove []string
	// Written is set by Run to the bytes that the command's processes wrote anywhere, if the system counts them.
	Written int64

	// supervisor is its process ID while Run lasts.
	supervisor atomic.Int64
}

// Processes lists the IDs of those that the job has now, on Linux. j may be nil.
func (j *Job) Processes() []int {
	if j == nil || j.supervisor.Load() == 0 {
		return nil
	}
	return descendants(int(j.supervisor.Load()))
}

// Move names the "tasks" files of a cgroup, and of the supervisor's own.
type Move struct{ To, Back string }

const oomScore = "/proc/self/oom_score_adj"

// enter makes this thread such that its child belongs to the job. Moving a whole process, or another one, would
// wait for every processor, which takes longer than all else between two jobs.
func (j *Job) enter(attributes *syscall.SysProcAttr) (leave func(), err error) {
	runtime.LockOSThread() // or the runtime may start its threads from this one
	score, _ := os.ReadFile(oomScore)
	_ = overwrite(oomScore, "1000") // only Linux has it
	leave = func() {
		_ = overwrite(oomScore, string(score))
		for _, move := range j.Tasks {
			_ = overwrite(move.Back, "0") // it then counts as one of the job's
		}
	}
	for _, move := range j.Tasks {
		if err := overwrite(move.To, "0"); err != nil {
			return leave, err
		}
	}
	if j.Cgroup != "" {
		err = startIn(j.Cgroup, attributes)
	}
	return leave, err
}

func overwrite(path, value string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(value)
	return err
}

// bytesWritten includes those of every process that we have reaped.
func bytesWritten() (n int64) {
	counts, _ := os.ReadFile("/proc/self/io")
	_, rest, _ := bytes.Cut(counts, []byte("wchar: "))
	number, _, _ := bytes.Cut(rest, []byte("\n"))
	n, _ = strconv.ParseInt(string(number), 10, 64)
	return n
}

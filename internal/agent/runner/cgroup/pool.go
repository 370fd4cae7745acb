// Package cgroup limits the memory and the processes of jobs, with version 1 or 2 of Linux's control groups.
//
// It works only below the cgroup in which the runner began. While jobs run, that has a child which holds them all to
// the total less a reserve, and each job has a group in it.
package cgroup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"

	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

const (
	// poolName is the same for all runners, so those in one cgroup leave one reserve together.
	poolName = "pleasetest-jobs"
	// leafName takes the runner itself under version 2, where a cgroup has either processes or limited children.
	leafName = "pleasetest-runner"
)

// Limits are of one job. Zero leaves a job all that the pool has.
type Limits struct {
	// Memory is in bytes. Processes counts threads too.
	Memory, Processes int64
}

func (l Limits) of(c *controller) int64 {
	if c.name == memory {
		return l.Memory
	}
	return l.Processes
}

// Pool makes the groups of a process's jobs.
type Pool struct {
	name        string
	controllers []*controller
	// left is the cgroup from which the process has moved to a leaf, if any, and enabled are its children's controllers.
	left    string
	enabled []string
	groups  atomic.Int64
}

// Open finds what the system allows. Call it once, before the process has any child.
func Open(ctx context.Context) *Pool {
	p := survey(procfs.DefaultMountPoint)
	p.delegate()
	for _, c := range p.usable() {
		c.err = (&Pool{name: p.name, controllers: []*controller{c}}).try(ctx)
	}
	return p
}

func survey(procDir string) *Pool {
	p := &Pool{name: poolName}
	proc, err := procfs.NewFS(procDir)
	for _, name := range []string{memory, pids} {
		c := &controller{name: name, total: unbounded, err: errors.New("there is no " + procDir)}
		if err == nil {
			c = locate(proc, name)
			c.measure(proc, procDir)
		}
		if c.err == nil && c.total == unbounded {
			c.err = errors.New("the machine's total is unknown")
		}
		p.controllers = append(p.controllers, c)
	}
	return p
}

func (p *Pool) usable() []*controller {
	return slices.DeleteFunc(slices.Clone(p.controllers), func(c *controller) bool { return c.err != nil })
}

// Complete says that the pool can limit both memory and processes.
func (p *Pool) Complete() bool { return len(p.usable()) == len(p.controllers) }

// delegate lets the children of the runner's version 2 cgroup have limits. It moves no process but its own.
func (p *Pool) delegate() {
	wanted := slices.DeleteFunc(p.usable(), func(c *controller) bool { return !c.v2 })
	// Only the root cgroup has no type, and it may have both processes and limited children.
	if len(wanted) == 0 || len(words(wanted[0].own, "cgroup.type")) == 0 {
		return
	}
	own, self := wanted[0].own, strconv.Itoa(os.Getpid())
	leaf := filepath.Join(own, leafName)
	err := errors.New("the runner shares its cgroup with other processes")
	if slices.Equal(words(own, "cgroup.procs"), []string{self}) {
		if err = makeDir(leaf); err == nil {
			p.left, err = own, write(leaf, "cgroup.procs", self)
		}
	}
	for _, c := range wanted {
		c.err, p.enabled = err, append(p.enabled, c.name)
	}
}

// try runs a process in a group, since much can forbid that: the rights, a seccomp filter, or a kernel before 5.7.
func (p *Pool) try(ctx context.Context) error {
	group, err := p.NewGroup(Limits{})
	if err != nil {
		return err
	}
	defer group.Close()
	_, err = process.Run(context.WithoutCancel(ctx), process.Command{Args: []string{"/bin/sh", "-c", ":"}, Output: io.Discard, Job: group.Job()})
	return err
}

// Close leaves the runner's cgroup as it was found. Every group must have been closed.
func (p *Pool) Close() {
	if p.left == "" {
		return
	}
	// What stays is removed with the runner's cgroup.
	_ = write(p.left, "cgroup.subtree_control", "-"+strings.Join(p.enabled, " -"))
	_ = write(p.left, "cgroup.procs", strconv.Itoa(os.Getpid()))
	_ = os.Remove(filepath.Join(p.left, leafName))
}

// Effective are the limits that a job gets when it is asked to have those. They are zero where nothing is known.
func (p *Pool) Effective(asked Limits) (limits Limits) {
	for _, c := range p.controllers {
		switch {
		case c.total == unbounded:
		case c.name == memory:
			limits.Memory = c.jobLimit(asked)
		default:
			limits.Processes = c.jobLimit(asked)
		}
	}
	return limits
}

// jobLimit stops a job that forks without end before it has taken what the others need to go on.
func (c *controller) jobLimit(asked Limits) int64 {
	switch share := c.share(); {
	case asked.of(c) > 0:
		return min(asked.of(c), share)
	case c.name == pids:
		return share - share/8
	default:
		return share
	}
}

func (c *controller) describe(n int64) string {
	if c.name == memory {
		return humanize.IBytes(uint64(n)) + " of memory"
	}
	return fmt.Sprint(n, " processes and threads")
}

// Describe has a phrase for each limit that holds.
func (p *Pool) Describe(asked Limits) (phrases []string) {
	for _, c := range p.controllers {
		if c.err == nil {
			phrases = append(phrases, c.describe(c.jobLimit(asked)))
		} else if c.enclosed {
			phrases = append(phrases, c.describe(c.total)+", together with the runner")
		}
	}
	return phrases
}

// Unlimited says which limits do not hold, and what would mend that. A pod's or an allocation's own limit
// protects the machine, so only a limit that was asked for is missed there.
func (p *Pool) Unlimited(asked Limits) (missing []protocol.Unlimited) {
	for _, c := range p.controllers {
		if c.err == nil || c.enclosed && asked.of(c) == 0 {
			continue
		}
		what := map[string]string{memory: "memory", pids: "processes"}[c.name]
		lack := protocol.Unlimited{Problem: "nothing limits a job's " + what}
		if asked.of(c) > 0 {
			lack.Problem = "--job-" + what + " has no effect"
		}
		cause := c.err.Error()
		if failure, ok := errors.AsType[*fs.PathError](c.err); ok {
			cause = "the runner cannot make cgroups: " + failure.Err.Error() // without the path, like runners say the same
		}
		switch {
		case runtime.GOOS != "linux":
			cause, lack.Fix = "that needs Linux", "run the runner in a Linux virtual machine"
		case c.v2:
			lack.Fix = "give its systemd unit Delegate=yes, or start it with `systemd-run --user --scope -p Delegate=yes`"
		default:
			lack.Fix = "boot with cgroup version 2, or start it in a " + c.name + " cgroup that its user owns"
		}
		if lack.Problem += ": " + cause; runtime.GOOS == "linux" {
			lack.Fix += "; in a container or an allocation, set the limit on that"
		}
		missing = append(missing, lack)
	}
	return missing
}

func makeDir(path string) error {
	if err := os.Mkdir(path, 0o755); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

package cgroup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
)

// Group holds the processes of one job.
type Group struct {
	pool    *Pool
	members []member
	// killsBefore is the count of the runner's own cgroup, for a job that has none for its memory.
	killsBefore int64
	// shared says that another job was running when it began.
	shared bool
}

// member is a group's part in one hierarchy.
type member struct {
	*controller
	dir   string
	limit int64
	// refusalsBefore is what poolRefusals gave when the job began.
	refusalsBefore int64
	// mostHeld and mostCached are of the memory that Hit has seen. The kernel's peak does not tell them apart.
	mostHeld, mostCached int64
}

func (m member) poolDir() string { return filepath.Dir(m.dir) }

// leaf holds the processes. A job can mount the cgroup that it is in and write to it, so its limits are one above.
func (m member) leaf() string { return filepath.Join(m.dir, "processes") }

// losses counts the job's hits. Version 1 counts them where the process was, and version 2 where the limit is.
func (m member) losses() int64 {
	if m.v2 {
		return m.hits(m.dir) + m.poolRefusals() - m.refusalsBefore
	}
	return m.hits(m.leaf())
}

// poolRefusals counts the forks that the pool's limit refused, on kernels that do not count them for the job.
func (m member) poolRefusals() int64 {
	if m.name != pids || !m.v2 {
		return 0
	}
	return counter(m.poolDir(), "pids.events.local", "max")
}

// NewGroup makes an empty group. It limits what the system allows, which may be nothing.
func (p *Pool) NewGroup(asked Limits) (*Group, error) {
	g, name := &Group{pool: p, shared: p.groups.Add(1) > 1}, "job-"+rand.Text()
	for _, c := range p.controllers {
		if c.err != nil {
			if c.name == memory {
				g.killsBefore = c.hits(c.own)
			}
			continue
		}
		m := member{controller: c, dir: filepath.Join(c.own, p.name, name), limit: c.jobLimit(asked)}
		err := m.create()
		// The last job to end removes the pool, perhaps just now.
		for tries := 0; tries < 10 && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENODEV)); tries++ {
			err = m.create()
		}
		m.refusalsBefore = m.poolRefusals()
		if g.members = append(g.members, m); err != nil {
			g.Close()
			return nil, err
		}
	}
	return g, nil
}

func (m member) create() error {
	// It is asked for each time, since systemd may take it back from a cgroup that it has not delegated.
	enable := func(dir string) error {
		if !m.v2 || slices.Contains(words(dir, "cgroup.subtree_control"), m.name) {
			return nil
		}
		return write(dir, "cgroup.subtree_control", "+"+m.name)
	}
	for _, step := range []func() error{
		func() error { return enable(m.own) },
		func() error { return makeDir(m.poolDir()) },
		func() error { return m.controller.limit(m.poolDir(), m.share()) },
		func() error { return enable(m.poolDir()) },
		func() error { return makeDir(m.dir) },
		func() error { return m.controller.limit(m.dir, m.limit) },
		func() error { return makeDir(m.leaf()) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// Job says how a command is started in the group.
func (g *Group) Job() *process.Job {
	job := &process.Job{}
	for _, m := range g.members {
		if m.v2 {
			job.Cgroup = m.leaf()
		} else {
			job.Tasks = append(job.Tasks, process.Move{To: filepath.Join(m.leaf(), "tasks"), Back: filepath.Join(m.own, "tasks")})
		}
		job.Remove = append(job.Remove, m.leaf(), m.dir, m.poolDir())
	}
	return job
}

// Close removes the group, and the pool if it was the last. One with a process that could not be killed stays.
func (g *Group) Close() {
	for _, m := range g.members {
		// A job can make groups in its own.
		var dirs []string
		_ = filepath.WalkDir(m.dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return nil
		})
		for _, dir := range slices.Backward(dirs) {
			_ = os.Remove(dir)
		}
		_ = os.Remove(m.poolDir())
	}
	g.pool.groups.Add(-1)
}

// StopForking lets the processes be killed faster than they multiply.
func (g *Group) StopForking() {
	for _, m := range g.members {
		if m.name == pids {
			_ = write(m.dir, m.limitFile(), "0") // they are killed all the same
		}
	}
}

// Hit is a limit that a job has met. The zero value is none.
type Hit struct {
	// Text is a clause for people.
	Text string
	// Crowded says that others had taken the room, so the job is not to blame.
	Crowded bool
}

// Hit tells whether a process of the job was killed for lack of memory, or could not be started. It is to be called
// often, and by one at a time.
func (g *Group) Hit() Hit {
	for i := range g.members {
		m := &g.members[i]
		if m.name == memory {
			m.mostHeld, m.mostCached = max(m.mostHeld, m.held(m.dir)), max(m.mostCached, m.cached(m.dir))
		}
		if m.losses() > 0 {
			return m.blame()
		}
	}
	return Hit{}
}

// blame is needed because the kernel kills the largest process, and refuses the next fork, whoever took the rest.
// A job is to blame if it met its own limit, or took most of what all jobs share.
func (m member) blame() Hit {
	share, peak, others := m.share(), m.peak(m.dir), m.held(m.poolDir())-m.held(m.dir)
	atOwnLimit := m.limit < share && peak >= m.limit-m.limit/50
	switch {
	case m.name == memory && m.v2: // the peak counts cached files, which this does not
		atOwnLimit = m.limit < share && counter(m.dir, "memory.events", "oom") > 0
	case peak == unbounded:
		atOwnLimit = m.limit < share && others+m.limit < share
	}
	loss := map[string]string{memory: "a process was killed", pids: "it could start no more"}[m.name]
	switch {
	case atOwnLimit:
		return Hit{Text: fmt.Sprintf("the job hit its limit of %s, and %s", m.describe(m.limit), loss)}
	case max(m.mostHeld, peak-m.mostCached) >= share/2 && others < share/2:
		return Hit{Text: fmt.Sprintf("the job hit the limit of %s for all jobs on its runner, and %s", m.describe(share), loss)}
	}
	return Hit{Text: fmt.Sprintf("other work on the machine left the job too little of the %s for all jobs, and %s", m.describe(share), loss), Crowded: true}
}

// OuterHit is for a job whose memory has no group, as in a pod or an allocation. A process that was killed in the
// runner's cgroup may be anyone's, so it counts against a job that failed, or was alone under a limit.
func (g *Group) OuterHit(failed bool) Hit {
	for _, c := range g.pool.controllers {
		alone := !g.shared && g.pool.groups.Load() == 1
		switch {
		case c.name != memory || c.err == nil || c.hits(c.own) <= g.killsBefore:
		case c.enclosed && (failed || alone):
			return Hit{Text: "the limit of " + c.describe(c.total) + " for the runner and its jobs was hit, and a process was killed"}
		case failed:
			return Hit{Text: "the machine ran out of memory, and a process was killed"}
		}
	}
	return Hit{}
}

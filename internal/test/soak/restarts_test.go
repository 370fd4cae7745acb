package soak

import (
	"strings"
	"syscall"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/e2e"
)

const (
	rollingRestarts = "rolling restarts of the runners and the servers"
	fullDisks       = "runners' disks filled"
)

// trouble does what must cost no try, in turn with killOne's victims.
func (c *cluster) trouble(kill int, counts *tally) {
	switch {
	case kill%3 == 0:
		c.restartAll(c.awaitNewJob())
		counts.add(rollingRestarts, 1)
	case kill%3 == 2 && hasSmallDisks():
		makeRoom := c.runners[c.awaitNewJob()].fillDisk(c.t)
		time.Sleep(time.Second)
		makeRoom()
		counts.add(fullDisks, 1)
	}
}

// awaitNewJob returns a runner that has just begun a job, or any after a while.
func (c *cluster) awaitNewJob() int {
	started := func(r *runner) int { return strings.Count(r.process.Stderr(), "job started") }
	var before []int
	for _, r := range c.runners {
		before = append(before, started(r))
	}
	for deadline := time.Now().Add(3 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		for i, r := range c.runners {
			if started(r) > before[i] {
				return i
			}
		}
	}
	return 0
}

// restartAll stops each runner with SIGTERM and starts it again, and then each server.
func (c *cluster) restartAll(first int) {
	for i := range c.runners {
		r := c.runners[(first+i)%len(c.runners)]
		c.terminate(r.process)
		r.process = e2e.Start(c.t, r.command)
	}
	c.changing.Lock()
	defer c.changing.Unlock()
	for i := range c.servers {
		c.terminate(c.servers[i].Swap(nil).Process)
		c.servers[i].Store(c.Serve())
	}
}

func (c *cluster) terminate(p *e2e.Process) {
	// Before that it may not handle the signal yet.
	p.AwaitOutput(`\bconnected\b|listening`)
	if code := p.Stop(syscall.SIGTERM); code != 0 {
		c.t.Errorf("violation: %s exited with %d on SIGTERM", p, code)
	}
}

// death is a time in which a killed process was down.
type death struct {
	// runner is empty for a server or the database.
	runner      string
	from, until time.Time
}

package cgroup

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// Each load ends by itself, in case a limit does not hold.
const (
	take200MiB = "dd if=/dev/zero of=/dev/null bs=200M count=1"
	fork200    = "i=0; while [ $((i += 1)) -le 200 ]; do sleep 5 & done"
)

// machine is a real pool with a name of its own, on a machine that seems to have 160 MiB and 100 processes.
type machine struct {
	*Pool
	t *testing.T
}

func newMachine(t *testing.T) machine {
	p := Open(t.Context())
	t.Cleanup(p.Close)
	if missing := p.Unlimited(Limits{1, 1}); len(missing) > 0 {
		t.Skip("needs cgroups: " + missing[0].Problem)
	}
	p.name, p.controllers[0].total, p.controllers[1].total = "pleasetest-test-"+rand.Text(), 160<<20, 100
	t.Cleanup(func() {
		for _, c := range p.controllers {
			_, err := os.Stat(filepath.Join(c.own, p.name))
			must.FailWith(t, err, os.ErrNotExist)
		}
	})
	return machine{p, t}
}

func (m machine) group(limits Limits) *Group {
	g := must.Get(m.NewGroup(limits))
	m.t.Cleanup(g.Close)
	return g
}

func run(ctx context.Context, g *Group, script string, output io.Writer) process.Exit {
	command := process.Command{Args: []string{"/bin/sh", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH")}, Output: output, Job: g.Job()}
	return must.Get(process.Run(ctx, command))
}

func (m machine) hit(limits Limits, script string) Hit {
	g := m.group(limits)
	run(m.t.Context(), g, script, io.Discard)
	return g.Hit()
}

// neighbour runs a script until the test ends, and returns once its group holds so much of a controller's.
func (m machine) neighbour(script string, controller int, least int64) *Group {
	g, done := m.group(Limits{}), make(chan struct{})
	go func() {
		defer close(done)
		run(m.t.Context(), g, script, io.Discard)
	}()
	m.t.Cleanup(func() { <-done })
	member := g.members[controller]
	must.Eventually(m.t, "the neighbour's load", func() bool { return member.held(member.dir) >= least })
	return g
}

func TestAJobWithinItsLimitsHitsNone(t *testing.T) {
	m := newMachine(t)
	var output strings.Builder
	g := m.group(Limits{64 << 20, 20})
	exit := run(t.Context(), g, "cat /proc/self/oom_score_adj /proc/self/cgroup; echo supervisor; cat /proc/$PPID/task/*/cgroup", &output)
	must.Equal(t, exit.Code, 0)
	must.Equal(t, g.Hit(), Hit{})
	job, supervisor, _ := strings.Cut(output.String(), "supervisor")
	must.Contain(t, job, "1000\n", m.name+"/job-")
	must.Equal(t, strings.Contains(supervisor, m.name), false)
}

func TestAJobHitsItsOwnLimitOrThatOfAll(t *testing.T) {
	for text, c := range map[string]struct {
		limits Limits
		script string
	}{
		"the job hit its limit of 32 MiB of memory, and a process was killed":                             {Limits{Memory: 32 << 20}, take200MiB + " || true"},
		"the job hit the limit of 120 MiB of memory for all jobs on its runner, and a process was killed": {Limits{}, take200MiB},
		"the job hit its limit of 20 processes and threads, and it could start no more":                   {Limits{Processes: 20}, fork200},
		"the job hit its limit of 66 processes and threads, and it could start no more":                   {Limits{}, fork200},
	} {
		t.Run(text, func(t *testing.T) { must.Equal(t, newMachine(t).hit(c.limits, c.script), Hit{Text: text}) })
	}
}

func TestAJobIsNotBlamedForTheMemoryOfOthers(t *testing.T) {
	m := newMachine(t)
	hog := m.neighbour("for i in 1 2 3 4 5 6; do dd if=/dev/zero bs=15M count=1 | sleep 60 & done; wait", 0, 90<<20)
	hit := m.hit(Limits{}, "dd if=/dev/zero of=/dev/null bs=50M count=1")
	must.Equal(t, hit, Hit{"other work on the machine left the job too little of the 120 MiB of memory for all jobs, and a process was killed", true})
	must.Equal(t, hog.Hit(), Hit{})
}

func TestAJobIsNotBlamedForCachedFiles(t *testing.T) {
	m := newMachine(t)
	g := m.group(Limits{})
	run(t.Context(), g, "dd if=/dev/zero bs=1M count=80 conv=fsync of="+t.TempDir()+"/file", io.Discard)
	if g.members[0].cached(g.members[0].dir) < 70<<20 {
		t.Skip("needs a temporary directory on a disk")
	}
	must.Equal(t, g.Hit(), Hit{})
	// As when something else has taken the machine's memory, and the kernel has killed a process of the job.
	must.Equal(t, g.members[0].blame().Crowded, true)
}

func TestAJobIsNotBlamedForTheProcessesOfOthers(t *testing.T) {
	m := newMachine(t)
	m.neighbour("i=0; while [ $((i += 1)) -le 55 ]; do sleep 60 & done; wait", 1, 56)
	must.Equal(t, m.hit(Limits{}, fork200).Crowded, true)
}

func TestAJobThatForksLeavesRoomForAnother(t *testing.T) {
	m := newMachine(t)
	small := m.neighbour("while sleep 0.01; do :; done", 1, 1)
	must.Equal(t, m.hit(Limits{}, fork200).Crowded, false)
	must.Equal(t, small.Hit(), Hit{})
}

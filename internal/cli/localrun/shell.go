package localrun

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/cli/jobshell"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	// shellLimit replaces the stage's time limit.
	shellLimit = 7 * 24 * time.Hour
	// greetingWait is how long the prompt waits for the log that comes before it.
	greetingWait = 3 * time.Second
)

// keepCell leaves each stage only the cells that agree with the one asked for.
func keepCell(pipeline *config.Pipeline, asked config.Cell) error {
	for name := range asked.Variables() {
		if !slices.ContainsFunc(pipeline.Stages, func(s *config.Stage) bool { _, has := s.Cells()[0].Variables()[name]; return has }) {
			return fmt.Errorf("--cell: no stage that is to run has %s in its matrix", name)
		}
	}
	for _, stage := range pipeline.Stages {
		cells := lists.Filter(stage.Matrix, asked.Matches)
		if len(cells) == 0 && len(stage.Matrix) > 0 {
			known := lists.Map(stage.Matrix, func(cell config.Cell) string { return "(" + string(cell) + ")" })
			return fmt.Errorf("--cell: the stage %s has no cell with %s; it has %s", stage.Name, asked, strings.Join(known, ", "))
		}
		stage.Matrix = cells
	}
	return nil
}

// narrowToShell leaves the last stage, which is the one asked for, a single job, which ends when the user says so.
func (t *execution) narrowToShell() error {
	stages := t.spec.Pipeline.Stages
	stage := stages[len(stages)-1]
	jobs := lists.Filter(plan.Jobs(t.spec), func(job plan.Job) bool { return job.Stage == stage.Name })
	if len(jobs) == 0 {
		return errors.New("the stage " + stage.Name + " has no job here, so there is none to open a shell in")
	}
	first := jobs[0].Unsharded()
	if len(jobs) > 1 {
		t.Note(fmt.Sprintf("The stage has %d jobs. The shell is in %s, without shards; --cell and --flavour choose another.", len(jobs), first.Name()))
	}
	stage.Shards, stage.Retries, stage.Timeout, stage.Reports, stage.IgnoreLogFailures = 0, 0, shellLimit, nil, true
	if stage.GPU != nil {
		need := *stage.GPU
		need.Only, stage.GPU = []string{first.Flavour}, &need
		// The other flavours are still built for, though no stage may run on them.
		t.spec.GPUs = nil
	}
	t.shellStage, t.greeted = stage.Name, make(chan struct{})
	t.Runner.Sandbox.Mounts = append(slices.Clone(t.Runner.Sandbox.Mounts), t.Shell.Mounts()...)
	return keepCell(t.spec.Pipeline, first.Cell)
}

func (t *execution) replaceByShell(a *protocol.Assignment) (err error) {
	a.Script, err = t.Shell.Replace(a.Script, func() {
		select {
		case <-t.greeted:
		case <-time.After(greetingWait):
		}
	})
	return err
}

// openLog watches the log of the shell's job for its greeting.
func (t *execution) openLog(job ci.Job) io.WriteCloser {
	if job.Stage != t.shellStage {
		return t.OpenLog(job)
	}
	return &greetingWatch{WriteCloser: t.OpenLog(job), found: func() { t.greet.Do(func() { close(t.greeted) }) }}
}

// shellState is the part of an execution that is about its shell.
type shellState struct {
	shellStage string
	greeted    chan struct{}
	greet      sync.Once
}

type greetingWatch struct {
	io.WriteCloser
	found func()
}

func (w *greetingWatch) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte(jobshell.Greeting)) {
		defer w.found()
	}
	return w.WriteCloser.Write(data)
}

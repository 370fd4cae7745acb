package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/sim/standin"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// maxOnPostgres keeps the scenarios in play within a server's usual number of connections.
const maxOnPostgres = 8

// Options say what scenarios are played on.
type Options struct {
	Config *config.Config
	// Database gives only the kind of database and its server: each scenario gets
	// a scratch one. Empty means SQLite.
	Database string
	// Execute runs the stages' scripts on real runners, without a sandbox.
	Execute bool
	// Container is the runners' program for stages that name an image.
	Container string

	// UseProject sets these.
	project *standin.Project
	history *fakegithub.History
}

// UseProject has every scenario start from the files in dir, as they now are. Call done after the last.
func (o *Options) UseProject(ctx context.Context, dir string) (done func() error, err error) {
	if o.project, err = standin.OpenProject(ctx, dir, o.Config.Repositories[0].Name); err != nil {
		return nil, err
	}
	commit, err := o.project.Snapshot(ctx)
	if err == nil {
		o.history = &fakegithub.History{}
		*o.history, err = o.project.History(ctx, commit)
	}
	if err != nil {
		return nil, errors.Join(err, o.project.Close())
	}
	return o.project.Close, nil
}

func (o Options) database() string { return cmp.Or(o.Database, "replay.db") }

// Result is what became of one scenario.
type Result struct {
	Name string `json:"name"`
	// Steps are those that were played.
	Steps []StepResult `json:"steps"`

	path string
	// err is why the scenario could not be read, or played to its end.
	err error
}

// StepResult is what became of one step.
type StepResult struct {
	observation

	line   int
	action string
	notes  []string
	jobs   []executedJob
	faults []string
	unmet  mismatches
}

func (s StepResult) failed() bool { return len(s.faults)+len(s.unmet) > 0 }

// Problems lists the unmet expectations and the errors, each starting with its file. None means success.
func (r Result) Problems() []string {
	var problems []string
	for i, s := range r.Steps {
		for _, problem := range slices.Concat(s.faults, s.unmet) {
			problems = append(problems, fmt.Sprintf("%s:%d: step %d: %s", r.path, s.line, i, problem))
		}
		if s.failed() {
			for _, line := range s.failedLogs() {
				problems = append(problems, fmt.Sprintf("%s:%d: step %d: %s", r.path, s.line, i, safetext.Printable(line)))
			}
		}
	}
	return append(problems, r.stoppedBy()...)
}

func (r Result) stoppedBy() (lines []string) {
	if problems, ok := errors.AsType[yamlfile.Problems](r.err); ok {
		lines = lists.Map(problems, yamlfile.Problem.String)
	} else if failed, ok := errors.AsType[*stepError](r.err); ok {
		lines = append(lines, fmt.Sprintf("%s:%d: %v", r.path, failed.line, r.err))
	} else if r.err != nil {
		lines = append(lines, fmt.Sprintf("%s: %v", r.path, r.err))
	}
	return lines
}

func playFile(ctx context.Context, path string, options Options) Result {
	result := Result{Name: nameOfFile(path), Steps: []StepResult{}, path: path}
	if options.Config, result.err = standin.WithoutCMSBot(options.Config.Source()); result.err != nil {
		return result
	}
	s, err := load(path, options)
	if s != nil {
		result.Name = cmp.Or(s.Name, result.Name)
	}
	if result.err = err; err == nil {
		steps, err := play(ctx, s, options)
		result.Steps, result.err = append(result.Steps, steps...), err
	}
	return result
}

// PlayFiles plays scenarios side by side, and yields their results in the order
// given. It stops early if ctx ends, and leaves nothing behind when it returns.
func PlayFiles(ctx context.Context, paths []string, options Options) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var workers sync.WaitGroup
		defer workers.Wait()
		defer cancel()

		results := make([]chan Result, len(paths))
		for i := range results {
			results[i] = make(chan Result, 1)
		}
		var taken atomic.Int64
		for range options.workers() {
			workers.Go(func() {
				for i := int(taken.Add(1) - 1); i < len(paths) && ctx.Err() == nil; i = int(taken.Add(1) - 1) {
					results[i] <- playFile(ctx, paths[i], options)
				}
			})
		}
		for _, next := range results {
			select {
			case <-ctx.Done():
				return
			case result := <-next:
				if ctx.Err() != nil || !yield(result) {
					return
				}
			}
		}
	}
}

func (o Options) workers() int {
	if store.IsFile(o.database()) {
		return runtime.GOMAXPROCS(0)
	}
	return min(2*runtime.GOMAXPROCS(0), maxOnPostgres)
}

// Check tells whether a scratch database can be had, so that a bad one is reported only once.
func (o Options) Check(ctx context.Context) error {
	_, drop, err := store.Scratch(ctx, o.database())
	if err == nil {
		drop()
	}
	return err
}

// Package localrun tries a pipeline on a working tree, or repeats a server's job. It joins the real queue and
// a real runner, over loopback and a database that lasts for one run.
package localrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/agent/runner"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/cli/jobshell"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	pollInterval = 100 * time.Millisecond
	runnerName   = "local"
)

// Options say what to run, and where to tell of it.
type Options struct {
	// Job, if set, is repeated. Tree is then only a source of commits and may be empty, and the configuration is not used.
	Job    *ServerJob
	Tree   Tree
	Config *config.Config
	Policy *config.Repository
	// Branch is the base branch whose policy applies.
	Branch  string
	Request plan.Request
	// Cell leaves out the cells of a matrix that do not agree with it.
	Cell config.Cell
	// Shell, if set, takes the place of the script of Job, or of the one stage that Request names.
	Shell *jobshell.Shell
	// NoGPU leaves the GPU tests off, unless Request asks for them.
	NoGPU bool
	// Secrets name those that jobs get, from this process's environment.
	Secrets []string
	// Runner is about the machine. Its server, token, name, tags and directory are filled in.
	Runner runner.Options
	// Keep, if set, is a new or empty directory for each job's log and artifacts.
	Keep string

	// Note takes a sentence for the user.
	Note func(string)
	// OpenLog gives the place for the log of one attempt at a job.
	OpenLog func(ci.Job) io.WriteCloser
}

// Result is a run that has ended.
type Result struct {
	ci.Run
	// Reports are by the id of the job.
	Reports map[int64]report.Results
	// LeftOut are the stages that had no job.
	LeftOut []*config.Stage
}

// Run returns when the run has ended and no process or file of it is left. The end of ctx cancels the run.
func Run(ctx context.Context, o Options) (result Result, err error) {
	if err := checkEmpty(o.Keep); err != nil {
		return result, err
	}
	dir, err := os.MkdirTemp("", "pleasetest-local-")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if dir, err = filepath.Abs(dir); err != nil {
		return result, err
	}
	t := &execution{Options: o, logs: map[int64]*followedLog{}}
	if err := t.prepareRun(ctx, dir); err != nil {
		return result, err
	}
	// Stopping needs the database and the queue, so they outlast ctx.
	lasting := context.WithoutCancel(ctx)
	s, err := store.Open(lasting, filepath.Join(dir, "run.db"), store.Options{Volatile: true})
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	q := queue.New(queue.Options{Store: s, Gate: shadow.Gate{}, DataDir: filepath.Join(dir, "data"), Config: func() *config.Config { return t.Config }})
	t.store, t.queue = s, q
	t.Runner.WorkDir = filepath.Join(dir, "runner")
	t.Runner.Sandbox.Hidden = append(slices.Clone(t.Runner.Sandbox.Hidden), filepath.Join(dir, "data"))
	if err := t.perform(lasting, ctx.Done()); err != nil {
		return result, err
	}
	if result, err = t.result(lasting); err == nil && o.Keep != "" {
		err = t.keep(lasting, result.Run)
	}
	return result, err
}

// prepareRun sets the spec, and leaves the configuration only the user's own secrets.
func (t *execution) prepareRun(ctx context.Context, dir string) (err error) {
	if t.Job != nil {
		err = t.prepareRepetition(ctx, dir)
	} else if t.spec, err = t.prepare(ctx, filepath.Join(dir, "source.git")); err == nil {
		t.Config, err = t.withOwnSecrets(t.spec.Pipeline)
	}
	if err == nil {
		err = keepCell(t.spec.Pipeline, t.Cell)
	}
	if err == nil && t.Shell != nil {
		err = t.narrowToShell()
	}
	return err
}

// prepare plans first, so that a mistake in the request is told before a large tree is read.
func (o Options) prepare(ctx context.Context, source string) (ci.RunSpec, error) {
	repository := ci.Repository{ID: 1, Name: o.Policy.Name}
	spec, err := o.plan(ctx, ci.Checkout{Repository: repository, CloneURL: source, BaseBranch: o.Branch})
	if err != nil {
		return spec, err
	}
	beside, err := o.snapshotBeside(ctx, filepath.Dir(source))
	if err != nil {
		return spec, err
	}
	spec.Checkouts = append(spec.Checkouts, beside...)
	changed, err := o.Tree.snapshot(ctx, &spec.Checkouts[0], o.Policy.Checkout)
	if err != nil {
		return spec, fmt.Errorf("copying the working tree: %w", err)
	}
	what := "the last commit"
	if changed {
		what = "the working tree with its uncommitted changes"
	}
	o.Note(fmt.Sprintf("Running the pipeline %s of %s, as for the branch %s, on %s.", spec.Pipeline.Name, repository.Name, o.Branch, what))
	return spec, nil
}

// execution is a local run in progress.
type execution struct {
	Options
	store *store.Store
	queue *queue.Queue
	spec  ci.RunSpec
	runID int64
	// repetition is nil without a Job.
	repetition *repetition
	shellState
	// token is the runner's.
	token string
	// logs are by the id of the attempt.
	logs map[int64]*followedLog
}

func (t *execution) perform(ctx context.Context, interrupted <-chan struct{}) error {
	token, err := t.queue.CreateToken(ctx, queue.TokenSpec{Name: runnerName})
	if err != nil {
		return err
	}
	t.token = token
	stopServing, err := t.serve(ctx)
	if err != nil {
		return err
	}
	defer stopServing()
	agent, err := t.newRunner()
	if err != nil {
		return err
	}
	err = t.store.Write(ctx, func(tx *store.Tx) (err error) {
		t.runID, err = t.queue.Start(tx, t.spec)
		return err
	})
	if err != nil {
		return err
	}
	working, stopWork := context.WithCancel(ctx)
	var runnerErr error
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		runnerErr = agent.Run(working)
	}()
	err = t.watch(ctx, interrupted, gone)
	stopWork()
	<-gone
	return cmp.Or(err, runnerErr, t.copyLogs(nil))
}

func (t *execution) serve(ctx context.Context) (stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("the jobs report over loopback: %w", err)
	}
	t.Runner.Server = "http://" + listener.Addr().String()
	server := &http.Server{Handler: t.handler(), ReadHeaderTimeout: time.Minute}
	ctx, cancel := context.WithCancel(ctx)
	var loops sync.WaitGroup
	loops.Go(func() { t.queue.Serve(ctx) })
	loops.Go(func() { _ = server.Serve(listener) }) // it ends only by stop
	return func() {
		cancel()
		_ = server.Close() // the runner has left
		loops.Wait()
	}, nil
}

// newRunner has every tag that a stage asks for: the user has chosen this machine.
func (t *execution) newRunner() (*runner.Runner, error) {
	options := t.Runner
	options.Name, options.Token, options.StopOnFullDisk = runnerName, t.token, true
	options.WaitForCards = true // a job that the runner's first claim cannot serve is ended
	for _, stage := range t.spec.Pipeline.Stages {
		options.Tags = append(options.Tags, stage.Tags...)
	}
	slices.Sort(options.Tags)
	options.Tags = slices.Compact(options.Tags)
	if len(t.spec.Flavours) == 0 {
		options.Probe, options.Flavour = nil, ""
	}
	return runner.New(options)
}

// watch shows the logs until the run has ended, or the runner has given up.
func (t *execution) watch(ctx context.Context, interrupted, gone <-chan struct{}) error {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		var run ci.Run
		err := t.store.Write(ctx, func(tx *store.Tx) (err error) {
			if err = t.queue.EndUnserved(tx, t.runID); err == nil {
				run, err = t.readRun(tx)
			}
			return err
		})
		if err = errors.Join(err, t.copyLogs(run.Jobs)); err != nil || run.Ended() {
			return err
		}
		select {
		case <-ticker.C:
		case <-gone:
			return nil
		case <-interrupted:
			t.Note("Stopping the jobs.")
			return t.store.Write(ctx, func(tx *store.Tx) error { return t.queue.Cancel(tx, t.spec.Owner, "interrupted") })
		}
	}
}

// readRun gives a repeated job the name that it has on its server.
func (t *execution) readRun(tx *store.Tx) (ci.Run, error) {
	run, err := t.queue.RunByID(tx, t.runID)
	if t.repetition != nil && len(run.Jobs) > 0 {
		run.Jobs[0].JobKey = t.repetition.recipe.JobKey
	}
	return run, err
}

func (t *execution) result(ctx context.Context) (result Result, err error) {
	result.Reports = map[int64]report.Results{}
	err = t.store.Read(ctx, func(tx *store.Tx) (err error) {
		result.Run, err = t.readRun(tx)
		for i := 0; i < len(result.Jobs) && err == nil; i++ {
			result.Reports[result.Jobs[i].ID], err = t.queue.Results(tx, result.Jobs[i].AttemptID)
		}
		return err
	})
	for _, stage := range t.spec.Pipeline.Stages {
		if !slices.ContainsFunc(result.Jobs, func(job ci.Job) bool { return job.Stage == stage.Name }) {
			result.LeftOut = append(result.LeftOut, stage)
		}
	}
	return result, err
}

// Package runner is the agent that takes jobs from the server and runs them.
//
// One loop claims jobs (runner.go) and one probes the cards (cards.go). Each
// attempt (attempt.go) has three parts that run side by side: its lease,
// its log (spool.go and upload.go) and its work (execute.go). The files of
// the next GPU jobs are made while the cards are busy (ahead.go).
package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/agent/runner/caches"
	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
	"github.com/pleasetest/pleasetest/internal/agent/runner/dates"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

// Runner takes jobs from one server.
type Runner struct {
	options    Options
	log        *zap.Logger
	transport  *http.Transport
	client     *protocol.Client
	session    string
	shell      []string
	capacity   *capacity
	ahead      *preparations
	disk       *diskWatch
	timing     timing
	lifetime   *lifetime
	shutdown   *shutdown
	allocation allocation
	locks      cardLocks
	records    dates.Records
	sharing    sharingJobs
	cacheUsers cacheUsers
	// flavourFound says that a probe has given Options.Flavour as a card's own.
	flavourFound bool
	// cardFailed tells watchCards to probe again soon.
	cardFailed chan struct{}
	probing    probing

	// Run opens these.
	workDir *workDir
	cache   *checkout.Cache
	caches  *caches.Store
	sandbox *sandbox.Sandbox
}

// New checks the options. It touches neither the disk nor the network.
func New(options Options) (*Runner, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	shell, err := findShell()
	if err != nil {
		return nil, err
	}
	// HTTP/1.1 drops the connection of a request that timed out, so a dead one
	// cannot hold up the retries.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute}
	capacity := newCapacity(options.Slots, simulatedCards(options.SimulatedGPUs))
	capacity.oneAtATime = options.Workspace != ""
	r := &Runner{
		options:    options,
		log:        cmp.Or(options.Logger, zap.NewNop()).With(zap.String("runner", options.Name)),
		transport:  transport,
		client:     protocol.NewClient(options.Server, options.Token, transport),
		session:    rand.Text(),
		shell:      shell,
		capacity:   capacity,
		lifetime:   newLifetime(options),
		shutdown:   newShutdown(),
		allocation: allocationOf(options),
		locks:      cardLocks{dir: cmp.Or(options.LockDir, DefaultLockDir), held: map[string]*os.File{}},
		cardFailed: make(chan struct{}, 1),
		probing:    probing{done: make(chan struct{})},
		timing:     defaultTiming,
	}
	r.ahead, r.disk = newPreparations(r), newDiskWatch(r)
	return r, nil
}

func findShell() ([]string, error) {
	if bash, err := exec.LookPath("bash"); err == nil {
		return []string{bash, "--noprofile", "--norc", "-e", "-o", "pipefail"}, nil
	}
	sh, err := exec.LookPath("sh")
	if err != nil {
		return nil, fmt.Errorf("a runner needs bash or sh: %w", err)
	}
	return []string{sh, "-e"}, nil
}

func (r *Runner) simulated() bool { return len(r.options.SimulatedGPUs) > 0 }

// Run takes jobs until ctx ends, when it returns nil, or until the server refuses the runner. Running jobs are then
// handed back, once Options.FinishWithin has passed. A runner that reaches the end of its lifetime lets them
// finish. Call it once.
func (r *Runner) Run(ctx context.Context) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	err := r.run(ctx, giveUp)
	if errors.Is(err, errGaveUp) {
		return nil
	}
	if cause := context.Cause(ctx); errors.Is(cause, errDiskFull) {
		return cause
	}
	return err
}

func (r *Runner) run(ctx context.Context, giveUp context.CancelCauseFunc) (err error) {
	r.disk.findDisks()
	if err := r.withRoom(ctx, func() error { r.workDir, err = openWorkDir(r.options.WorkDir); return err }); err != nil {
		return err
	}
	defer unlock(r.workDir.lock)
	if err := r.workDir.removeAttemptDirs(); err != nil {
		r.log.Warn("an earlier job's files could not be removed", zap.Error(err))
	}
	// A stop during this short step is no failure to start.
	if err := r.withRoom(ctx, func() error {
		r.cache, err = checkout.OpenCache(context.WithoutCancel(ctx), filepath.Join(r.workDir.root, "mirrors"))
		return err
	}); err != nil {
		return err
	}
	defer r.tidyMirrors(ctx)()
	isolation := r.options.Sandbox
	isolation.CacheDir = filepath.Join(r.workDir.root, "caches")
	isolation.PassedVariables = r.options.PassEnv
	isolation.Hidden = append(slices.Clone(isolation.Hidden), r.workDir.root)
	if err := r.withRoom(ctx, func() error {
		r.caches, err = caches.Open(isolation.CacheDir, cmp.Or(r.options.CacheSize, caches.DefaultLimit))
		return err
	}); err != nil {
		return err
	}
	defer r.caches.Close()
	if r.sandbox, err = sandbox.New(isolation); err != nil {
		return err
	}
	if path := r.options.Workspace; path != "" && !r.options.SharesWorkspace {
		var dir *os.File
		if err := r.withRoom(ctx, func() error { dir, err = r.workDir.openFixedWorkspace(path); return err }); err != nil {
			return fmt.Errorf("--workspace %s: %w", path, err)
		}
		defer r.workDir.closeFixedWorkspace(dir)
	}
	// On a full disk the check would fail, and blame the sandbox.
	if err := r.awaitRoom(ctx); err != nil {
		return err
	}
	if err := r.sandbox.Check(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	for _, exposure := range slices.Compact([]string{r.sandbox.Exposure(false), r.sandbox.Exposure(true)}) {
		if exposure != "" {
			r.log.Warn(exposure)
		}
	}
	defer r.locks.close()
	if err := r.findCards(ctx); err != nil {
		return err
	}
	r.logLimits()
	defer r.disk.watch(giveUp)()
	return r.work(ctx)
}

func (r *Runner) work(ctx context.Context) error {
	defer r.transport.CloseIdleConnections()
	var attempts, watcher sync.WaitGroup
	defer watcher.Wait()
	jobs, stop := r.shutdown.follow(ctx, r.options)
	defer stop()
	watcher.Go(func() { r.watchCards(jobs) })
	r.awaitFirstProbe(ctx)
	r.lifetime.count(0)
	start := func(assignment protocol.Assignment) {
		// Reserved before the next claim, which must not offer the same again.
		a := r.newAttempt(assignment)
		r.ahead.handTo(a)
		r.lifetime.count(1)
		attempts.Go(func() {
			defer r.lifetime.count(-1)
			a.run(jobs)
		})
	}
	err := r.claimJobs(ctx, start)
	r.ahead.update(ctx, protocol.Upcoming{})
	defer r.ahead.work.Wait()
	if err != nil {
		stop()
	} else {
		r.reportLeaving(ctx, attempts.Wait)
	}
	attempts.Wait()
	return err
}

// reportLeaving repeats the claim that says that the runner is leaving, until its last jobs have ended.
// Their cards' time counts too, and the server must hear if the runner is told to stop meanwhile.
func (r *Runner) reportLeaving(ctx context.Context, awaitJobs func()) {
	jobs, ended := context.WithCancel(context.Background())
	go func() {
		awaitJobs()
		ended()
	}()
	changed := r.capacity.offer(new(protocol.Claim))
	defer context.AfterFunc(ctx, r.capacity.announce)()
	for last := false; !last; {
		sleepUnless(jobs, r.timing.claimWait, changed)
		if last = jobs.Err() != nil; last && r.capacity.cardCount() == 0 {
			return
		}
		_, changed = r.leave(ctx, rand.Text())
	}
}

// errStaleOffer ends a poll that no longer says what is free.
var errStaleOffer = errors.New("the offer is out of date")

func (r *Runner) claimJobs(ctx context.Context, start func(protocol.Assignment)) error {
	retry := r.timing.backoff()
	key, connected := rand.Text(), false
	for ctx.Err() == nil {
		if reason := r.lifetime.endReason(); reason != "" {
			r.log.Info("taking no more jobs: " + reason)
			break
		}
		// A poll that does not wait shows at once whether the server takes us.
		var wait time.Duration
		if connected {
			wait = r.timing.claimWait
		}
		began := time.Now()
		claim := r.newClaim(key, wait)
		changed := r.capacity.offer(&claim)
		r.ahead.offer(&claim)
		answer, err := r.claim(ctx, claim, changed)
		switch {
		case err == nil:
			if !connected {
				r.log.Info("connected", zap.String("server", r.options.Server), zap.Int("slots", r.options.Slots),
					zap.Strings("tags", r.options.Tags), zap.Strings("simulated_gpus", r.options.SimulatedGPUs))
			}
			// The key changes only after an answer, since an unanswered poll may have been assigned a job.
			// One that names jobs to prepare can come before such a poll has been dealt with.
			if connected = true; answer.Upcoming == nil {
				key = rand.Text()
			}
			retry.reset()
			switch {
			case answer.Assignment != nil:
				start(*answer.Assignment)
			case answer.Upcoming != nil:
				r.ahead.update(ctx, *answer.Upcoming)
			case wait > 0:
				sleepUnless(ctx, r.timing.pace-time.Since(began), changed)
			}
		case errors.Is(err, protocol.ErrUnauthorized):
			return fmt.Errorf("%s refused this runner's token (%w); check it with `pleasetest token list`", r.options.Server, err)
		case protocol.Permanent(err):
			return fmt.Errorf("%s refused this runner: %w", r.options.Server, err)
		case ctx.Err() == nil && !errors.Is(err, errStaleOffer):
			connected = false
			pause := retry.next()
			r.log.Warn("the server cannot be reached", zap.Duration("retry_in", pause), zap.Error(err))
			sleep(ctx, pause)
		}
	}
	if ctx.Err() != nil && r.options.FinishWithin > 0 {
		r.log.Info("stopping: running jobs may finish; a second signal hands them back", zap.Duration("within", r.options.FinishWithin))
	}
	if assignment, _ := r.leave(ctx, key); assignment != nil {
		start(*assignment)
	}
	return nil
}

// leave tells the server not to count on this runner. Its key also finds a job
// that the last, unanswered claim may have won.
func (r *Runner) leave(ctx context.Context, key string) (won *protocol.Assignment, changed <-chan struct{}) {
	claim := r.newClaim(key, 0)
	changed = r.capacity.offer(&claim)
	claim.Leaving, claim.Stopping, claim.CPUSlotFree = true, ctx.Err() != nil, false
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.timing.leave)
	defer cancel()
	// If this is lost, the server notices that the runner has stopped polling.
	won, _ = r.client.Claim(ctx, claim)
	return won, changed
}

func (r *Runner) newClaim(key string, longestWait time.Duration) protocol.Claim {
	wait, timeLeft := r.lifetime.bound(longestWait)
	return protocol.Claim{
		Runner: r.options.Name, Session: r.session, Key: key, Version: r.options.Version,
		Tags: r.options.Tags, Simulated: r.simulated(), Containers: r.sandbox.Containers(), ChecksLog: true, Zstd: true,
		Unlimited: r.unlimited(),
		TimeLeft:  protocol.Duration(timeLeft), Wait: protocol.Duration(wait),
	}
}

func (r *Runner) claim(ctx context.Context, claim protocol.Claim, changed <-chan struct{}) (protocol.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(claim.Wait)+r.timing.call)
	defer cancel()
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	go func() {
		select {
		case <-changed:
			interrupt(errStaleOffer)
		case <-ctx.Done():
		}
	}()
	answer, err := r.client.Poll(ctx, claim)
	if err != nil && errors.Is(context.Cause(ctx), errStaleOffer) {
		return protocol.Answer{}, errStaleOffer
	}
	return answer, err
}

package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
	"github.com/pleasetest/pleasetest/internal/agent/runner/disk"
	"github.com/pleasetest/pleasetest/internal/agent/runner/mask"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

var errNotPrepared = &handBackError{protocol.ReasonNotPrepared, "the runner had not prepared the job as it is now"}

// preparingPause is for how long a runner prepares no further job after it has given one up for room.
const preparingPause = 10 * time.Minute

// preparations are the queued jobs whose files the runner makes while its cards are busy. Only the loop that claims
// jobs calls its methods, except for spares.
type preparations struct {
	runner *Runner
	mu     sync.Mutex
	list   []*preparation
	// pausedUntil keeps a disk that was short from being filled again at once with what was just removed.
	pausedUntil time.Time
	// any tells attempts whether the last claim listed one.
	any atomic.Bool
	// turn lets one be made or removed at a time, so they take little from running jobs, and old ones go before new ones come.
	turn *semaphore.Weighted
	// starting closes when the latest GPU job has begun its script. Until then it has the machine to itself.
	starting <-chan struct{}
	work     sync.WaitGroup
}

// preparation makes the files of a job that may never come.
type preparation struct {
	// draft has no lease, card, script or secret.
	draft  *attempt
	output *spool
	cancel context.CancelFunc
	// stopWaiting ends its wait for a turn, but not its work.
	stopWaiting context.CancelFunc
	// err and the files may be used once done is closed.
	done chan struct{}
	err  error
	// failed says that err is worth reporting as the job's.
	failed atomic.Bool
}

func newPreparations(r *Runner) *preparations {
	none := make(chan struct{})
	close(none)
	return &preparations{runner: r, turn: semaphore.NewWeighted(1), starting: none}
}

// offer asks for a job for each card, and one more for each flavour.
func (s *preparations) offer(claim *protocol.Claim) {
	if options := s.runner.options; options.OneShot || options.Workspace != "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.any.Store(len(s.list) > 0)
	claim.Prepares = min(2*len(claim.Cards), protocol.MaxPrepared)
	if claim.DiskFull || time.Now().Before(s.pausedUntil) {
		claim.Prepares = len(s.list)
	}
	for _, p := range s.list {
		claim.Prepared = append(claim.Prepared, protocol.Prepared{Job: p.draft.Job, Failed: p.failed.Load()})
	}
}

// update does as the server says. The zero value discards all.
func (s *preparations) update(ctx context.Context, upcoming protocol.Upcoming) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = slices.DeleteFunc(s.list, func(p *preparation) bool {
		stale := !slices.Contains(upcoming.Keep, p.draft.Job)
		if stale {
			s.discard(p)
		}
		return stale
	})
	if upcoming.Add == 0 || len(s.list) >= protocol.MaxPrepared {
		return
	}
	r := s.runner
	p := &preparation{done: make(chan struct{}), err: errNotPrepared}
	p.draft = &attempt{runner: r, secrets: mask.New(nil), jobFiles: &jobFiles{}, log: r.log.With(zap.Int64("job", upcoming.Add))}
	if upcoming.Files != nil {
		p.draft.Assignment = *upcoming.Files
	}
	p.draft.Job, p.draft.Lease = upcoming.Add, protocol.Lease{PreparedJob: upcoming.Add}
	ctx, p.cancel = context.WithCancel(ctx)
	waiting, stopWaiting := context.WithCancel(ctx)
	p.stopWaiting, s.list = stopWaiting, append(s.list, p)
	starting := s.starting
	s.work.Go(func() {
		defer close(p.done)
		select {
		case <-starting:
		case <-waiting.Done():
		}
		// Without a sandbox, another job may be at the one path that suits the cache.
		if a := p.draft; a.check() == nil && (!a.bare() || len(r.cacheUsers.rivalsOf(a)) == 0) {
			p.run(ctx, waiting, s.turn)
		}
	})
}

func (s *preparations) discard(p *preparation) {
	p.cancel()
	s.work.Go(func() {
		_ = s.turn.Acquire(context.Background(), 1) // only its context fails it
		defer s.turn.Release(1)
		p.close()
	})
}

// spares lists the preparations, the latest first.
func (s *preparations) spares() (spares []disk.Spare) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range slices.Backward(s.list) {
		spares = append(spares, disk.Spare{Kind: "prepared jobs", Remove: func() bool { return s.giveUp(p) }})
	}
	return spares
}

func (s *preparations) giveUp(p *preparation) bool {
	s.mu.Lock()
	i := slices.Index(s.list, p)
	if i >= 0 {
		s.list, s.pausedUntil = slices.Delete(s.list, i, i+1), time.Now().Add(preparingPause)
	}
	s.mu.Unlock()
	if i >= 0 {
		p.close()
		s.runner.capacity.announce()
	}
	return i >= 0
}

// handTo gives an attempt what was prepared for its job, if that has the same commits and inputs.
func (s *preparations) handTo(a *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(a.Cards) > 0 {
		s.starting = a.started.Done()
	}
	i := slices.IndexFunc(s.list, func(p *preparation) bool { return p.draft.Job == a.Job })
	if i < 0 {
		return
	}
	if p := s.list[i]; reflect.DeepEqual(identityOfFiles(p.draft.Assignment), identityOfFiles(a.Assignment)) {
		a.prepared = p
	} else {
		s.discard(p)
	}
	s.list = slices.Delete(s.list, i, i+1)
}

// identityOfFiles leaves out what differs between two requests for the same files.
func identityOfFiles(a protocol.Assignment) protocol.Assignment {
	a = a.Files()
	a.Checkouts = slices.Clone(a.Checkouts)
	for i := range a.Checkouts {
		a.Checkouts[i].CloneToken, a.Checkouts[i].OpenPullRequests = "", nil
	}
	return a
}

// run reports a conflict, or a fault of the commits, at once. Any other, such as an outage or a full disk, may pass
// before the job's turn comes, so it leaves the job to make its own files.
func (p *preparation) run(ctx, waiting context.Context, turn *semaphore.Weighted) {
	if turn.Acquire(waiting, 1) != nil {
		return
	}
	defer turn.Release(1)
	a := p.draft
	switch p.err = p.makeFiles(ctx); {
	case ctx.Err() != nil:
	case p.err == nil:
		a.log.Info("job prepared", zap.String("stage", a.Stage))
	case isFinal(p.err):
		p.failed.Store(true)
		a.runner.capacity.announce()
	default:
		p.removeFiles()
		a.log.Warn("preparing a queued job failed; it is tried again when the job starts", zap.Error(p.err))
	}
}

func isFinal(err error) bool {
	_, conflict := errors.AsType[*checkout.ConflictError](err)
	_, fault := errors.AsType[*checkout.FaultError](err)
	return conflict || fault
}

func (p *preparation) makeFiles(ctx context.Context) (err error) {
	if p.output, err = p.draft.createFiles(); err != nil {
		return fmt.Errorf("preparing the workspace: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(p.draft.TimeLimit))
	defer cancel()
	a := p.draft
	if err := a.prepareFiles(ctx, p.output); err != nil {
		return cmp.Or(ctx.Err(), err) // a git that was stopped says nothing of the commits
	}
	// Sources must be newer than all that another job builds where this one can see it, so their dates may have to wait.
	if !a.runner.sandbox.KeepsApart(a.sandboxJob("", nil)) || len(a.runner.cacheUsers.rivalsOf(a)) > 0 {
		return nil
	}
	return a.setFileTimes(ctx, p.output)
}

func (p *preparation) removeFiles() {
	if p.output != nil {
		p.draft.returnCaches(context.Background(), p.output)
		p.output.close()
	}
	p.draft.removeFiles()
	p.output, p.draft.jobFiles = nil, &jobFiles{}
}

func (p *preparation) close() {
	p.cancel()
	<-p.done
	p.removeFiles()
}

// adoptFiles waits for what was prepared, and takes it with its log. If ok is false the attempt must make its own files.
func (a *attempt) adoptFiles(ctx context.Context, output *spool) (ok bool, err error) {
	p := a.prepared
	if p == nil {
		return false, nil
	}
	p.stopWaiting()
	defer context.AfterFunc(ctx, p.cancel)()
	<-p.done
	if p.err != nil && !isFinal(p.err) || !a.hasSameAccess(ctx, &p.draft.access) {
		p.removeFiles()
		return false, nil
	}
	output.note("Preparing the files began while the job was queued")
	if _, err := io.Copy(output, io.NewSectionReader(p.output.file, 0, maxSpoolBytes)); err != nil {
		return true, err
	}
	// The attempt's first directory, which holds its log, goes when the preparation is closed.
	a.jobFiles, p.draft.jobFiles = p.draft.jobFiles, a.jobFiles
	return true, p.err
}

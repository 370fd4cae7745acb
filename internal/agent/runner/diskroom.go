package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/agent/runner/disk"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

// errDiskFull ends a runner that has Options.StopOnFullDisk.
var errDiskFull = errors.New("no job can start")

// keepRoom makes room whenever a disk is short. If that does not keep the reserve, it stops the largest job.
func (w *diskWatch) keepRoom(ctx context.Context, giveUp context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.short:
		}
		began := time.Now()
		now, pause := w.makeRoom(ctx, false), w.runner.timing.disk
		switch {
		case now.level() == disk.Roomy:
			continue
		case len(w.running()) > 0:
			if now.level() >= disk.InReserve {
				w.stopLargest(ctx, now)
			}
			pause = min(pause, max(now[now.worst()].TimeToReserve(), minDiskPause, 2*time.Since(began)))
		case w.runner.options.StopOnFullDisk:
			giveUp(fmt.Errorf("%w, as %s", errDiskFull, w.describe(now)))
		}
		sleep(ctx, pause)
	}
}

// makeRoom removes what no job uses, the least useful first, until a job could start, or else all of it.
func (w *diskWatch) makeRoom(ctx context.Context, all bool) diskReading {
	w.freeing.Lock()
	defer w.freeing.Unlock()
	now, removed := w.measure(true), map[string]int{}
	wanted := func() bool { return ctx.Err() == nil && (all || now[0].Level() != disk.Roomy) }
	if wanted() {
		for _, spare := range w.runner.spares() {
			if w.remove(spare) {
				removed[spare.Kind]++
				now = w.measure(true)
			}
			if !wanted() {
				break
			}
		}
	}
	if len(removed) > 0 {
		w.runner.log.Info("made room on the disk", zap.Any("removed", removed))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stripped = now.level() != disk.Roomy
	w.updateOffer()
	return now
}

func (w *diskWatch) remove(spare disk.Spare) bool {
	count := func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.removals++
	}
	count()
	defer count()
	return spare.Remove()
}

// spares starts with what costs nothing to lose, then the prepared jobs, then all else by its last use.
func (r *Runner) spares() []disk.Spare {
	if r.cache == nil { // the runner is still starting
		return nil
	}
	kept := append(r.workDir.leftovers(), r.cache.Spares()...)
	if r.caches != nil {
		kept = append(kept, r.caches.Spares()...)
	}
	slices.SortStableFunc(kept, func(a, b disk.Spare) int { return a.Used.Compare(b.Used) })
	leftovers := len(kept)
	if i := slices.IndexFunc(kept, func(s disk.Spare) bool { return !s.Used.IsZero() }); i >= 0 {
		leftovers = i
	}
	return slices.Insert(kept, leftovers, r.ahead.spares()...)
}

// withRoom is for a step of the runner's start. It repeats one that fails on a full disk, once there is room.
func (r *Runner) withRoom(ctx context.Context, step func() error) error {
	for {
		if err := step(); !disk.IsFull(err) {
			return err
		}
		if err := r.awaitRoom(ctx); err != nil {
			return err
		}
		sleep(ctx, r.timing.disk) // the step may need more than the trial write did
		if ctx.Err() != nil {
			return errGaveUp
		}
	}
}

// errGaveUp is for a runner that was stopped, or whose time ran out, before it had room to start.
var errGaveUp = errors.New("the runner ended while it waited for room")

// awaitRoom is for a runner that has not finished starting. Meanwhile it tells the server why it takes no job.
func (r *Runner) awaitRoom(ctx context.Context) error {
	var told time.Time
	for {
		now := r.disk.makeRoom(context.WithoutCancel(ctx), false)
		if now.level() == disk.Roomy {
			return nil
		}
		if r.options.StopOnFullDisk {
			return fmt.Errorf("%w, as %s", errDiskFull, r.disk.describe(now))
		}
		leaving := ctx.Err() != nil || r.lifetime.endReason() != ""
		if leaving || time.Since(told) >= r.timing.claimWait {
			if err := r.reportFullDisk(ctx, leaving); protocol.Permanent(err) {
				return fmt.Errorf("%s refused this runner: %w", r.options.Server, err)
			} else if err == nil {
				told = time.Now()
			}
		}
		if leaving {
			return errGaveUp
		}
		sleep(ctx, r.timing.disk)
	}
}

func (r *Runner) reportFullDisk(ctx context.Context, leaving bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.timing.leave)
	defer cancel()
	claim := protocol.Claim{
		Runner: r.options.Name, Session: r.session, Key: rand.Text(), Version: r.options.Version,
		Tags: r.options.Tags, Simulated: r.simulated(), Leaving: leaving,
	}
	r.capacity.offer(&claim)
	_, err := r.client.Claim(ctx, claim)
	return err
}

package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/internal/agent/runner/disk"
	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

// errFullDisk stops a job. judge then says whose doing it was.
var errFullDisk = process.Urgent(&handBackError{protocol.ReasonDiskWasFull, "the runner's disk is full"})

// diskUse is what one attempt has seen of the disks. Only readings count, never what a job prints.
type diskUse struct {
	watch *diskWatch
	stop  context.CancelCauseFunc

	// The watch's lock guards the rest.
	dirs []string
	// fetches count as its files until its script starts. From then on the runner can remove what they brought.
	fetches []*fetch
	// script is set when that starts, and unlinked is what it held of files without a name at the worst reading.
	script   *process.Job
	unlinked disk.Amount
	// first is the reading at its start, and worst the first one of the worst level.
	first, worst diskReading
	// removals is the watch's count before the worst reading. shared says that it has had company.
	removals int
	shared   bool
	// held is the most that its files were found to take, and outgrown says that another job's took more.
	held     disk.Amount
	outgrown bool
	// scriptEnded says that the job can lose nothing more to a full disk, unless an error tells of it.
	scriptEnded bool
	stopped     bool
	// removing says that its files are being removed, under another name.
	removing bool

	// Only the attempt uses these. judged says that it was handed back, and filled that it was to blame.
	judged, filled bool
	// written is all that its script wrote, if that can write outside dirs.
	written int64
}

// enter follows an attempt until leave is called.
func (w *diskWatch) enter(stop context.CancelCauseFunc) *diskUse {
	now := w.measure(false)
	w.mu.Lock()
	defer w.mu.Unlock()
	u := &diskUse{watch: w, stop: stop, first: now, worst: now}
	w.jobs[u] = true
	for job := range w.jobs {
		job.shared = job.shared || len(w.jobs) > 1
	}
	wake(w.entered)
	return u
}

// admit makes room for the job if there is none. One that has filled a disk before gets all that can be had, since a
// fast writer can outrun the making of room, and this is its last chance.
func (u *diskUse) admit(ctx context.Context, filledBefore bool) error {
	w := u.watch
	if u.first.level() == disk.Roomy && !filledBefore {
		return nil
	}
	now := w.makeRoom(ctx, filledBefore)
	if now.level() != disk.Roomy {
		return &handBackError{protocol.ReasonDiskWasFull, w.describe(now)}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	u.first, u.worst = now, now
	return nil
}

// leave calls removeFiles first.
func (u *diskUse) leave(removeFiles func()) {
	w := u.watch
	w.mu.Lock()
	u.removing = true
	w.mu.Unlock()
	removeFiles()
	if u.filled {
		// The job may come back here.
		w.makeRoom(context.Background(), true)
	}
	w.mu.Lock()
	delete(w.jobs, u)
	if u.filled {
		w.mustStrip--
	}
	w.mu.Unlock()
	w.measure(false)
}

// track names the directories that hold the attempt's files.
func (u *diskUse) track(dirs ...string) {
	u.watch.mu.Lock()
	defer u.watch.mu.Unlock()
	for _, dir := range dirs {
		if dir != "" && !slices.Contains(u.dirs, dir) {
			u.dirs = append(u.dirs, dir)
		}
	}
}

// follow names the attempt's processes, which may hold files that no directory has.
func (u *diskUse) follow(script *process.Job) {
	u.watch.mu.Lock()
	defer u.watch.mu.Unlock()
	u.script, u.fetches = script, nil
}

// fetch adds to a mirror or to the LFS objects, which lie outside the attempt's directories.
type fetch struct {
	dir string
	// added is the most that it was found to have added.
	before, added disk.Amount
	over          bool
}

// look needs the watch's lock.
func (f *fetch) look() {
	if !f.over {
		f.note(disk.Usage(context.Background(), f.dir))
	}
}

func (f *fetch) note(now disk.Amount) {
	f.added = disk.Amount{Bytes: max(f.added.Bytes, now.Bytes-f.before.Bytes), Inodes: max(f.added.Inodes, now.Inodes-f.before.Inodes)}
}

// followFetch is a checkout.FetchWatcher.
func (u *diskUse) followFetch(dir string) (done func()) {
	f := &fetch{dir: dir, before: disk.Usage(context.Background(), dir)}
	u.watch.mu.Lock()
	defer u.watch.mu.Unlock()
	u.fetches = append(u.fetches, f)
	return func() {
		now := disk.Usage(context.Background(), dir)
		u.watch.mu.Lock()
		defer u.watch.mu.Unlock()
		f.note(now)
		f.over = true
	}
}

// fetched measures what the fetches have added. It needs the watch's lock.
func (u *diskUse) fetched() (sum disk.Amount) {
	for _, f := range u.fetches {
		f.look()
		sum = sum.Plus(f.added)
	}
	return sum
}

// weigh measures the attempt's files.
func (u *diskUse) weigh(ctx context.Context) disk.Amount {
	u.watch.mu.Lock()
	dirs, script := u.dirs, u.script
	u.watch.mu.Unlock()
	// In this order, a file that loses its name meanwhile does not count twice.
	return disk.Unlinked(script.Processes(), dirs...).Plus(disk.Usage(ctx, dirs...))
}

// see takes a reading, under the watch's lock. No job can pass once a write may have failed, so that stops it.
func (u *diskUse) see(now diskReading) {
	if now.level() > u.worst.level() {
		u.worst, u.removals = now, u.watch.removals
		if now.level() >= disk.InReserve {
			u.unlinked = disk.Unlinked(u.script.Processes(), u.dirs...) // they go when it is stopped
			u.fetched()                                                 // as may a download that fails
		}
	}
	if now.level() == disk.Exhausted && len(u.dirs) > 0 {
		u.halt()
	}
}

func (u *diskUse) halt() {
	if !u.scriptEnded {
		u.stopped = true
		u.stop(errFullDisk)
	}
}

// stopLargest stops none while the files of another are on their way out.
func (w *diskWatch) stopLargest(ctx context.Context, now diskReading) {
	jobs, full := w.running(), now[now.worst()]
	sizes := make([]disk.Amount, len(jobs))
	largest := 0
	for i, job := range jobs {
		files := job.weigh(ctx)
		w.mu.Lock()
		sizes[i] = files.Plus(job.fetched())
		w.mu.Unlock()
		if full.Scarce(sizes[i]) > full.Scarce(sizes[largest]) {
			largest = i
		}
	}
	stillFull := w.measure(false).level() >= disk.InReserve
	w.mu.Lock()
	defer w.mu.Unlock()
	waits := slices.ContainsFunc(jobs, func(job *diskUse) bool { return job.stopped || job.removing })
	for i, job := range jobs {
		for _, size := range []disk.Amount{sizes[i], job.unlinked} {
			if full.Scarce(size) > full.Scarce(job.held) {
				job.held = size
			}
		}
		job.outgrown = job.outgrown || full.Scarce(job.held) < full.Scarce(sizes[largest])/2
		if i == largest && stillFull && !waits && len(job.dirs) > 0 {
			job.halt()
		}
	}
}

// afterScript hands back a job whose script a full disk has stopped, or may have harmed.
func (u *diskUse) afterScript(ctx context.Context, result protocol.Result) protocol.Result {
	w := u.watch
	w.measure(true)
	w.mu.Lock()
	u.scriptEnded = true
	// A program may ask for more at once than the reserve has, so a failure is in doubt sooner than a pass.
	harmed := u.stopped || result.Outcome == protocol.OutcomeFailed && u.worst.level() >= disk.InReserve
	w.mu.Unlock()
	if !harmed || !leavesDoubt(result) {
		return result
	}
	return u.judge(ctx, "")
}

// afterAll hands back a job that a full disk kept from starting, or from reporting.
func (u *diskUse) afterAll(ctx context.Context, result protocol.Result) protocol.Result {
	w := u.watch
	w.mu.Lock()
	ran := u.scriptEnded
	u.scriptEnded = true
	w.mu.Unlock()
	if u.judged || !leavesDoubt(result) || ran && result.Outcome != protocol.OutcomeInfraError {
		return result
	}
	w.measure(true)
	w.mu.Lock()
	harmed := result.Reason == protocol.ReasonDiskWasFull || u.worst.level() >= disk.InReserve
	w.mu.Unlock()
	if !harmed {
		return result
	}
	return u.judge(ctx, result.Detail)
}

// leavesDoubt is false of the results that a full disk cannot be behind.
func leavesDoubt(result protocol.Result) bool {
	return result.Outcome != protocol.OutcomeCancelled && (!result.Returned || result.Reason == protocol.ReasonDiskWasFull)
}

// judge holds a job to have filled the disk if it took at least half of the room that went while it ran.
// cause is for a full disk that no reading has shown.
func (u *diskUse) judge(ctx context.Context, cause string) protocol.Result {
	w := u.watch
	left, now := u.weigh(context.WithoutCancel(ctx)), w.measure(false)
	w.mu.Lock()
	defer w.mu.Unlock()
	u.judged = true
	i := u.worst.worst()
	full, detail := u.worst[i], w.describe(u.worst)
	if full.Level() < disk.InReserve {
		detail = cause
	}
	vanished := full.Scarce(u.unlinked)
	if !u.shared && u.removals == w.removals && w.removals%2 == 0 {
		// Room that came back by itself was the job's: a file that it removed, or had only open.
		vanished = max(vanished, full.Scarce(now[i].Free)-full.Scarce(full.Free))
	}
	took := max(full.Scarce(left)+max(vanished, full.Scarce(u.fetched())), full.Scarce(u.held))
	gone := full.Scarce(u.first[i].Free) - full.Scarce(full.Free)
	took = max(took, min(full.Scarce(disk.Amount{Bytes: u.written}), gone))
	if u.outgrown || u.first.level() != disk.Roomy || 2*took < gone || took < full.Scarce(negligible) {
		return protocol.HandBack(protocol.ReasonDiskWasFull, detail)
	}
	u.filled = true
	w.mustStrip++
	w.updateOffer()
	return protocol.HandBack(protocol.ReasonDiskFilled, fmt.Sprintf("the job took %s, and %s", full.Describe(took), detail))
}

// negligible is less than any job is blamed for.
var negligible = disk.Amount{Bytes: 1 << 20, Inodes: 30}

package runner

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/pleasetest/pleasetest/internal/agent/runner/disk"
)

const (
	// minDiskPause is the time between readings when a job could fill the disk at any moment.
	minDiskPause = 4 * time.Millisecond
	// trialBytes is what a trial write tries. After a refusal it must write recoveryBytes, so that a job has some room.
	trialBytes, recoveryBytes = 32 << 10, 16 << 20
)

// watchedDisk is a directory that jobs write to.
type watchedDisk struct{ path, name string }

// diskWatch keeps jobs off a full disk, and out of its reserve. Making room is in diskroom.go, and what a full disk
// means for a job in diskuse.go.
type diskWatch struct {
	runner *Runner
	// disks start with the work directory, which alone holds anything that can be removed.
	disks []watchedDisk
	// read and tryWrite are disk's, except in tests.
	read     func(path string) disk.Space
	tryWrite func(dir string, size int64) error
	// entered and hinted wake the readings, and short the making of room.
	entered, hinted, short chan struct{}
	// freeing is held while room is made.
	freeing sync.Mutex

	mu   sync.Mutex
	jobs map[*diskUse]bool
	last diskReading
	// refused is what the last trial write found.
	refused bool
	// stripped says that nothing is left to remove, and mustStrip that no job may come before that is so.
	stripped  bool
	mustStrip int
	// removals counts how often the runner has begun or ended a removal.
	removals int
	// problem is empty unless the disk is short and stripped.
	problem string
}

// diskReading has a Space for each watched disk.
type diskReading []disk.Space

// worst is the position of the fullest.
func (r diskReading) worst() (i int) {
	for other, space := range r {
		if space.Level() > r[i].Level() {
			i = other
		}
	}
	return i
}

func (r diskReading) level() disk.Level { return r[r.worst()].Level() }

func newDiskWatch(r *Runner) *diskWatch {
	return &diskWatch{
		runner: r, read: disk.Read, tryWrite: disk.TryWrite, jobs: map[*diskUse]bool{},
		entered: make(chan struct{}, 1), hinted: make(chan struct{}, 1), short: make(chan struct{}, 1),
	}
}

// findDisks comes before the first reading.
func (w *diskWatch) findDisks() {
	options := w.runner.options
	w.disks = []watchedDisk{{options.WorkDir, "the work directory"}}
	if options.Workspace != "" {
		w.disks = append(w.disks, watchedDisk{options.Workspace, "the workspace"})
	}
	if options.Sandbox.Off && unix.Access(tmpParent(), unix.W_OK) == nil {
		w.disks = append(w.disks, watchedDisk{tmpParent(), "the temporary directory"})
	}
}

// measure reads the disks, and tells the jobs and the offer. With trial it also tries to write.
func (w *diskWatch) measure(trial bool) diskReading {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := make(diskReading, len(w.disks))
	for i, d := range w.disks {
		now[i] = w.read(d.path)
	}
	// The flag is about the disk that the operator chose, and a small /tmp beside it may never have that much.
	now[0].Reserve = w.runner.options.DiskReserve
	if now[0].Level() != disk.Roomy {
		w.refused = false
	} else if trial {
		size := int64(trialBytes)
		if w.refused {
			size = max(size, min(recoveryBytes, now[0].Free.Bytes/2))
		}
		err := w.tryWrite(w.disks[0].path, size)
		if os.IsNotExist(err) {
			err = os.MkdirAll(w.disks[0].path, 0o700)
		}
		if w.refused = disk.IsFull(err); w.refused {
			// A job may have filled it since the reading, which would then not tell what it lacks.
			now[0].Free = w.read(w.disks[0].path).Free
		}
	}
	now[0].Refused = w.refused
	w.last = now
	for job := range w.jobs {
		job.see(now)
	}
	w.updateOffer()
	return now
}

func (w *diskWatch) describe(reading diskReading) string {
	i := reading.worst()
	return "the disk of " + w.disks[i].name + " is full: " + reading[i].Lack()
}

func (w *diskWatch) updateOffer() {
	short, problem := w.last.level() != disk.Roomy, ""
	if !short {
		w.stripped = false
	} else if wake(w.short); w.stripped {
		problem = w.describe(w.last)
	}
	if problem != "" && w.problem == "" {
		w.runner.log.Warn("taking no jobs until there is room", zap.String("problem", problem), zap.String("path", w.disks[w.last.worst()].path))
	} else if problem == "" && w.problem != "" {
		w.runner.log.Info("the disk has room again")
	}
	w.problem = problem
	w.runner.capacity.setDisk(short || w.mustStrip > 0, problem)
}

// watch works in the background until stop is called. It calls giveUp for a runner that does not wait for room.
func (w *diskWatch) watch(giveUp context.CancelCauseFunc) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	loops.Go(func() { w.keepReading(ctx) })
	loops.Go(func() { w.keepRoom(ctx, giveUp) })
	return func() { cancel(); loops.Wait() }
}

// keepReading reads more often the less room is left, since a program that meets a full disk often removes its file.
func (w *diskWatch) keepReading(ctx context.Context) {
	every := w.runner.timing.disk
	for tried := time.Now(); ctx.Err() == nil; {
		trial := time.Since(tried) >= 2*every
		if trial {
			tried = time.Now()
		}
		now, pause := w.measure(trial), every
		if len(w.running()) > 0 {
			soonest := slices.MinFunc(now, func(a, b disk.Space) int { return cmp.Compare(a.TimeToReserve(), b.TimeToReserve()) })
			pause = min(every, max(soonest.TimeToReserve(), minDiskPause))
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		case <-w.entered:
		case <-w.hinted:
			w.measure(true)
			sleep(ctx, minDiskPause)
		}
	}
}

// Write takes a script's output. Words of a full disk prove nothing, but are the last moment to look before a clean-up.
func (w *diskWatch) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("o space left on device")) || bytes.Contains(p, []byte("uota exceeded")) {
		wake(w.hinted)
	}
	return len(p), nil
}

// running lists the attempts that have files.
func (w *diskWatch) running() (jobs []*diskUse) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for job := range w.jobs {
		jobs = append(jobs, job)
	}
	return jobs
}

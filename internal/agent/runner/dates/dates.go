// Package dates sets the modification times of a job's files, for make and its like.
//
// A source must be newer than whatever was built from another version of it, and
// older than what this run built from it. No two machines' clocks are compared: an
// archive's times give only an order, which is laid out again on this machine's clock.
package dates

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// stamp is a time in nanoseconds since 1970.
type stamp int64

const second = stamp(time.Second)

func stampOf(t time.Time) stamp {
	const farthest = 9e9 // in seconds; an int64 of nanoseconds holds little more
	return stamp(max(-farthest, min(farthest, t.Unix())))*second + stamp(t.Nanosecond())
}

func (s stamp) time() time.Time { return time.Unix(0, int64(s)) }

// Files are all that a job has before its script starts.
type Files struct {
	Workspace string
	Sources   []checkout.Source
	// Inputs were unpacked over Workspace, in this order.
	Inputs []archive.Contents
	// Baseline was unpacked in BaselineDir.
	Baseline    []archive.Contents
	BaselineDir string
	Storage     sandbox.Storage
	// Stage is the cache that its stage names, before that is put in its place.
	Stage sandbox.Storage
	// Note takes a line for the job's log.
	Note func(format string, args ...any)
}

// Job remembers the dates that one job's sources were given.
type Job struct {
	workspace string
	sources   []checkout.Source
	// given is by source.
	given []stamp
	// ready is later than every date given, and no later than anything that the script writes.
	ready stamp
	// unpacked is the date of the oldest input, or 0.
	unpacked stamp
	// replaced are the sources in whose place an input put something else.
	replaced map[string]bool
	// foreign says that the job can reach files built from other sources, apart from its caches.
	foreign bool
	// outdated are the dates of the artifacts that are older than something they may depend on.
	outdated map[stamp]bool
	// stage is nil or the first of caches.
	stage  *cacheUse
	caches []*cacheUse
	// changed is by source, once the script has ended by itself.
	changed []bool
}

// Set dates a job's files. Unless it fails, the caller must call End.
func (r *Records) Set(ctx context.Context, f Files) (*Job, error) {
	clock, err := openClock(f.Workspace)
	if err != nil {
		return nil, err
	}
	defer clock.close()
	j := &Job{workspace: f.Workspace, sources: f.Sources, outdated: map[stamp]bool{}}
	for _, dir := range f.Storage.Mounts {
		if err := scanMount(ctx, dir, clock, f.Note); err != nil {
			return nil, err
		}
	}
	if err = j.openCaches(ctx, r, f, clock); err == nil {
		err = j.set(ctx, f, clock)
	}
	if err != nil {
		return nil, errors.Join(err, j.End(ctx, nil))
	}
	return j, nil
}

func (j *Job) openCaches(ctx context.Context, r *Records, f Files, clock *clock) error {
	for i, storage := range []sandbox.Storage{f.Stage, f.Storage} {
		if len(storage.Caches) == 0 {
			continue
		}
		c := r.open(storage)
		j.caches = append(j.caches, c)
		if err := c.load(ctx, f, clock, j.stage); err != nil {
			return err
		}
		if i == 0 {
			j.stage = c
		}
	}
	return nil
}

// dateSources gives each source the earliest date that is safe. It returns a time later than all of them.
func (j *Job) dateSources(ctx context.Context, shared bool, clock *clock) (fresh stamp, err error) {
	if fresh, err = clock.next(ctx); err != nil {
		return 0, err
	}
	advances := shared && j.stage != nil && !clock.coarse && HoldsBuildTree(ctx, j.stage.storage.Caches)
	if len(j.caches) == 0 || shared && !advances {
		j.given = slices.Repeat([]stamp{fresh}, len(j.sources))
		return fresh, nil
	}
	j.given = make([]stamp, len(j.sources))
	for _, c := range j.caches {
		for i, date := range c.dates(fresh) {
			j.given[i] = max(j.given[i], date)
		}
	}
	if !advances {
		return fresh, nil
	}
	last, err := j.stage.advance(ctx, j.given, fresh)
	if err != nil {
		return 0, err
	}
	return clock.after(ctx, last)
}

func (j *Job) set(ctx context.Context, f Files, clock *clock) error {
	fresh, err := j.dateSources(ctx, f.Storage.Shared, clock)
	if err != nil {
		return err
	}
	inputs := newOrder(f.Inputs, f.Sources)
	last := fresh
	if kept := f.Storage.Shared || len(j.caches) > 0; kept || !inputs.keepTimes(j.given, fresh) {
		last = inputs.layOut(j.given, fresh, clock.coarse)
	}
	for _, s := range inputs.steps {
		if s.outdated() {
			j.outdated[s.date] = true
		}
		j.unpacked = cmp.Or(j.unpacked, s.date)
	}
	j.foreign = f.Storage.Shared || len(f.Baseline) > 0 || len(j.outdated) > 0
	dates := sourceDates(f.Sources, j.given)
	j.replaced = inputs.addDates(dates, j.given)
	if err := cmp.Or(inputs.fixNinjaLogs(f.Workspace, j.given), apply(ctx, f.Workspace, dates)); err != nil {
		return err
	}
	if len(f.Baseline) > 0 {
		// It was built from other sources, so it is older than all of these.
		baseline, dates := newOrder(f.Baseline, nil), map[string]stamp{}
		if limit := slices.Min(append([]stamp{fresh}, j.given...)) - second; !baseline.keepTimes(nil, limit) {
			baseline.layOut(nil, limit-second-stamp(len(baseline.steps))*tick, clock.coarse)
		}
		baseline.addDates(dates, nil)
		if err := apply(ctx, f.BaselineDir, dates); err != nil {
			return err
		}
	}
	j.ready, err = clock.after(ctx, last)
	return err
}

// sourceDates dates each directory like the newest source in it.
func sourceDates(sources []checkout.Source, given []stamp) map[string]stamp {
	dates := make(map[string]stamp, len(sources))
	for i, source := range sources {
		for name := source.Path; name != "." && dates[name] < given[i]; name = path.Dir(name) {
			dates[name] = given[i]
		}
	}
	return dates
}

// current returns the time that each source has now, or 0 if it is gone.
func (j *Job) current() []stamp {
	times, files := make([]stamp, len(j.sources)), tree{path: j.workspace}
	defer files.close()
	for i, source := range j.sources {
		if source.Link {
			times[i] = j.given[i]
		} else if date, err := files.date(source.Path); err == nil {
			times[i] = date
		}
	}
	return times
}

// Finish notes which sources a script has changed that ended by itself.
func (j *Job) Finish() {
	if len(j.caches) == 0 {
		return
	}
	j.changed = make([]bool, len(j.sources))
	for i, now := range j.current() {
		j.changed[i] = now != j.given[i] || j.replaced[j.sources[i].Path]
	}
}

// End is called once the caches are where Set found them. Without Finish, what the script left
// there may be cut short, and the next job gets new dates for all sources.
func (j *Job) End(ctx context.Context, output io.Reader) (err error) {
	finished := j.changed != nil
	if finished {
		err = j.outdateFailed(ctx, output)
		finished = err == nil
	}
	for _, c := range j.caches {
		if finished {
			c.update(j.given, j.changed, c.holdsAny(ctx, j.outdated))
		}
		err = errors.Join(err, c.close(finished, j.ready))
	}
	return err
}

package dates

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// record lies beside a set of caches while no job uses them. It lets a source that
// has not changed keep its date, so that a build tree there need not be built again.
type record struct {
	// Ended is when the last job left. A newer file in the caches is of unknown origin.
	Ended stamp
	// Coarse says that the dates are in order even as whole seconds. A record can come from another machine.
	Coarse  bool
	Sources map[string]recorded
}

type recorded struct {
	// ID is empty if a job has changed the file.
	ID string
	// Since is later than anything in the caches that was built from other content.
	Since stamp
}

// Records are those of the caches that a runner's jobs are using. The zero value is ready.
type Records struct {
	mu    sync.Mutex
	inUse map[string]*cacheUse
}

// cacheUse is shared by the jobs that have the same caches at once, and so the same sources.
type cacheUse struct {
	records *Records
	storage sandbox.Storage
	// users and interrupted, which says that a job did not finish, are guarded by records.mu.
	users       int
	interrupted bool

	mu sync.Mutex
	// paths are nil until the first job has loaded the record.
	paths []string
	record
	// empty says that no other job can have written there.
	empty bool
}

// open is followed by load, and in any case by close.
func (r *Records) open(storage sandbox.Storage) *cacheUse {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inUse == nil {
		r.inUse = map[string]*cacheUse{}
	}
	c := r.inUse[storage.Record]
	if c == nil {
		c = &cacheUse{records: r, storage: storage}
		r.inUse[storage.Record] = c
	}
	c.users++
	return c
}

// load reads the record. Caches that are empty ask for no later dates than the stage's, which may be nil.
func (c *cacheUse) load(ctx context.Context, f Files, clock *clock, stage *cacheUse) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.paths != nil {
		c.empty = false
		return nil
	}
	var old record
	if data, err := os.ReadFile(c.storage.Record); err == nil {
		if gob.NewDecoder(bytes.NewReader(data)).Decode(&old) != nil {
			old = record{}
		}
		// If the runner is killed from here on, no outdated record is left.
		if err := os.Remove(c.storage.Record); err != nil {
			return err
		}
	}
	var newest stamp
	for _, dir := range c.storage.Caches {
		found, err := scan(ctx, dir, clock, f.Note)
		if err != nil {
			return err
		}
		newest = max(newest, found)
	}
	fresh, err := clock.next(ctx)
	if err != nil {
		return err
	}
	if newest > old.Ended || old.Ended >= fresh || clock.coarse && !old.Coarse || !old.carriesOver(f.Sources) {
		old = record{}
	}
	c.Coarse = clock.coarse
	c.paths, c.Sources, c.empty = []string{}, make(map[string]recorded, len(f.Sources)), newest == 0
	for _, source := range f.Sources {
		entry := old.Sources[source.Path]
		if entry.ID != source.ID {
			entry = recorded{source.ID, fresh}
		}
		if c.empty && stage != nil {
			entry = stage.Sources[source.Path]
		}
		c.paths, c.Sources[source.Path] = append(c.paths, source.Path), entry
	}
	return nil
}

// carriesOver is false after a change that file times would not show: a file is gone, a link has another target, or
// git's attributes change the content of files.
func (r record) carriesOver(sources []checkout.Source) bool {
	present := 0
	for _, source := range sources {
		old, ok := r.Sources[source.Path]
		if ok {
			present++
		}
		if old.ID != source.ID && (source.Link || path.Base(source.Path) == ".gitattributes") {
			return false
		}
	}
	return present == len(r.Sources)
}

// dates returns each source's, in order. One that another job has changed gets fresh.
func (c *cacheUse) dates(fresh stamp) []stamp {
	c.mu.Lock()
	defer c.mu.Unlock()
	dates := make([]stamp, len(c.paths))
	for i, name := range c.paths {
		if dates[i] = fresh; c.Sources[name].ID != "" {
			dates[i] = c.Sources[name].Since
		}
	}
	return dates
}

// shared says that the caches may hold what another job wrote.
func (c *cacheUse) shared() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.empty
}

// holdsAny says whether a file in the caches has one of the dates, or may have.
func (c *cacheUse) holdsAny(ctx context.Context, dates map[stamp]bool) bool {
	return len(dates) > 0 && slices.ContainsFunc(c.storage.Caches, func(dir string) bool {
		return walk(ctx, dir, func(_ string, modified stamp) error {
			if dates[modified] {
				return fs.ErrExist
			}
			return nil
		}) != nil
	})
}

// update takes in what a job did. If it copied outdated artifacts into the caches,
// its sources must stay newer than those.
func (c *cacheUse) update(given []stamp, changed []bool, copied bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, name := range c.paths {
		entry := c.Sources[name]
		if changed[i] {
			entry.ID = ""
		} else if copied {
			entry.Since = max(entry.Since, given[i])
		}
		c.Sources[name] = entry
	}
}

// close saves the record when the last job leaves.
func (c *cacheUse) close(finished bool, ready stamp) error {
	c.records.mu.Lock()
	defer c.records.mu.Unlock()
	c.interrupted, c.Ended = c.interrupted || !finished, max(c.Ended, ready)
	if c.users--; c.users > 0 {
		return nil
	}
	delete(c.records.inUse, c.storage.Record)
	if c.interrupted {
		return nil
	}
	clock, err := openClock(path.Dir(c.storage.Record))
	if err != nil {
		return err
	}
	defer clock.close()
	now, err := clock.now()
	c.Ended = max(c.Ended, now)
	var data bytes.Buffer
	if err := errors.Join(err, gob.NewEncoder(&data).Encode(c.record)); err != nil {
		return err
	}
	return os.WriteFile(c.storage.Record, data.Bytes(), 0o600)
}

package baseline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// InvestigationOf returns that of an integration build's run. It is empty if nothing was searched.
func InvestigationOf(tx *store.Tx, runID int64) (i culprit.Investigation, _ error) {
	row, err := tx.Investigation(runID)
	if err != nil {
		return i, store.IgnoreNotFound(err)
	}
	if err := json.Unmarshal([]byte(row.State), &i); err != nil {
		return i, fmt.Errorf("the investigation of run %d: %w", runID, err)
	}
	return i, nil
}

// Search is that for the culprit of one failure, with the id of the build that began it.
type Search struct {
	culprit.Case
	Build int64
}

// Searches are by failure.
type Searches map[subject]Search

// Of returns the search of a failure, if it has one.
func (s Searches) Of(f ib.Failure) (Search, bool) {
	search, found := s[subject{f.JobKey, f.Test}]
	return search, found
}

func (v *review) searchesOf(build store.FinishedIB) Searches {
	if v.searches[build.ID] == nil {
		i, err := InvestigationOf(v.tx, build.RunID)
		v.err, v.searches[build.ID] = cmp.Or(v.err, err), Searches{}
		for _, c := range i.Cases() {
			v.searches[build.ID][subject{c.Group.JobKey, c.Test}] = Search{c, build.ID}
		}
	}
	return v.searches[build.ID]
}

// lastSearch returns the newest search of a failure since it last passed or was removed, with the place of its build.
func (v *review) lastSearch(f ib.Failure) (_ Search, place int, found bool) {
	for i := 0; i < len(v.builds) && (v.result(i, f.JobKey).fails(f.Test) || !v.result(i, f.JobKey).passes(f.Test)) && !v.lacks(i, f); i++ {
		if search, found := v.searchesOf(v.builds[i]).Of(f); found {
			return search, i, true
		}
	}
	return Search{}, 0, false
}

// lacks tells whether a build ran a failure's job without its test. A failure that the newest build does not have may have stopped the job before it.
func (v *review) lacks(place int, f ib.Failure) bool {
	r, newest := v.result(place, f.JobKey), v.result(0, f.JobKey)
	return r.whole && !r.cut && !r.fails(f.Test) && !r.passes(f.Test) &&
		!slices.ContainsFunc(r.failures, func(other ib.Failure) bool { return !newest.fails(other.Test) })
}

// lastOnset is onset, but a test that failed, was removed and has come back is a new one.
func (v *review) lastOnset(f ib.Failure) (good, bad int, added bool) {
	good, bad, added = v.onset(f)
	for i, since := 1, 0; i < bad; i++ {
		if v.lacks(i, f) {
			return i, since, true
		} else if v.result(i, f.JobKey).fails(f.Test) {
			since = i
		}
	}
	return good, bad, added
}

// upTo reviews a build as if it were the newest, and since reviews those that started after it.
func upTo(tx *store.Tx, q *queue.Queue, b ib.Build) *review {
	filter := b.Filter(b.Commits[0])
	filter.BeforeRun = b.RunID + 1
	return newReview(tx, q, filter)
}

func since(tx *store.Tx, q *queue.Queue, b ib.Build) *review {
	filter := b.Filter(b.Commits[0])
	filter.AfterRun = b.RunID
	return newReview(tx, q, filter)
}

// newestResult tells how a failure went in the newest build that has a result for it.
func (v *review) newestResult(key ci.JobKey, test string) (passes, found bool) {
	for i := range v.builds {
		if r := v.result(i, key); r.fails(test) || r.passes(test) {
			return !r.fails(test), true
		}
	}
	return false, false
}

// SearchesFor lists the searches of a build's failures: its own, and those of earlier builds that have failed ever since.
// A flake explains only the build in which it was found.
func SearchesFor(tx *store.Tx, q *queue.Queue, b ib.Build) (searches []Search, _ error) {
	v := upTo(tx, q, b)
	if !v.startsWith(b) {
		return nil, v.err
	}
	for _, f := range v.failures() {
		if search, place, found := v.lastSearch(f); found && (place == 0 || !search.Is(culprit.None)) {
			searches = append(searches, search)
		}
	}
	return searches, v.err
}

// SearchesFrom returns the newest search of each failure, in a build and those after it.
func SearchesFrom(tx *store.Tx, b ib.Build) (Searches, error) {
	// It reads no results, and so needs no queue.
	v, searches := since(tx, nil, b), Searches{}
	for _, build := range slices.Backward(append(v.builds, store.FinishedIB{ID: b.ID, RunID: b.RunID})) {
		maps.Copy(searches, v.searchesOf(build))
	}
	return searches, v.err
}

// PassAgain tells, for each of a build's failures in one job, whether the newest later build with a result for it passes.
func PassAgain(tx *store.Tx, q *queue.Queue, b ib.Build, key ci.JobKey, failures []culprit.Failure) ([]bool, error) {
	v, passes := since(tx, q, b), make([]bool, len(failures))
	for i, f := range failures {
		passes[i], _ = v.newestResult(key, f.Test)
	}
	return passes, v.err
}

// NewFailure is one whose culprit has not been searched.
type NewFailure struct {
	ib.Failure
	// Good is the last build in which it passed or, if it is Added, did not exist.
	Good    store.FinishedIB
	History culprit.History
	// Old says that a build which had ended before this one began has failed it too.
	Old bool
}

// NewFailures lists those of a build that has ended. A build that ended late leaves to newer ones all that they have a result for.
func NewFailures(tx *store.Tx, q *queue.Queue, b ib.Build) (failures []NewFailure, _ error) {
	v, newer := upTo(tx, q, b), since(tx, q, b)
	if !v.startsWith(b) {
		return nil, v.err
	}
	for _, f := range v.failures() {
		var good, bad int
		if search, place, searched := v.lastSearch(f); !searched {
			good, bad, f.Added = v.lastOnset(f)
		} else if search.Is(culprit.None) {
			// That build's commit has passed since.
			good = place
		}
		if _, overtaken := newer.newestResult(f.JobKey, f.Test); good != 0 && !overtaken {
			old := bad > 0 && v.history.runs[v.builds[bad].RunID].EndedAt.Before(b.CreatedAt)
			failures = append(failures, NewFailure{f, v.builds[good], v.historyFrom(good, f), old})
		}
	}
	return failures, cmp.Or(v.err, newer.err)
}

// historyFrom counts a test's results from a build backwards. A failure is a flake if a search has said so or,
// without a search, if it stands alone. In any other the test was broken, which says nothing of its flake rate.
func (v *review) historyFrom(place int, f ib.Failure) (h culprit.History) {
	fails := func(i int) bool { return i < len(v.builds) && v.result(i, f.JobKey).fails(f.Test) }
	for i := place; i < len(v.builds); i++ {
		r, flaked := v.result(i, f.JobKey), false
		if fails(i) {
			search, searched := v.searchesOf(v.builds[i]).Of(f)
			flaked = search.IsFlake() || (!searched || search.Is(culprit.Undecided)) && !fails(i-1) && !fails(i+1)
		} else if r.passes(f.Test) {
			h.Runs++
			flaked = slices.ContainsFunc(r.retried, func(c report.Case) bool { return c.Test == f.Test })
		}
		if flaked {
			h.Runs, h.Flakes = h.Runs+1, h.Flakes+1
		}
	}
	return h
}

package baseline

import (
	"cmp"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// reviewDepth is how many builds back a failing test's last pass is looked for.
const reviewDepth = 30

// Review brings a breakage up to date with a build that has ended. A build without
// results changes nothing, and neither does one that a newer one has overtaken.
func Review(tx *store.Tx, q *queue.Queue, k *ib.Breakage, b ib.Build) error {
	v := newReview(tx, q, b.Filter(b.Commits[0]))
	if !v.startsWith(b) {
		return v.err
	}
	listed := map[subject]bool{}
	for i := range k.Breaks {
		if k.Breaks[i].Target == b.Target {
			k.Breaks[i].Failures = v.stillFailing(k.Breaks[i].Failures)
			for _, f := range k.Breaks[i].Failures {
				listed[subject{f.JobKey, f.Test}] = true
			}
		}
	}
	k.Breaks = slices.DeleteFunc(k.Breaks, func(b ib.Break) bool { return len(b.Failures) == 0 })
	for _, f := range v.failures() {
		if listed[subject{f.JobKey, f.Test}] {
			continue
		}
		if good, bad, added := v.onset(f); good != 0 {
			f.Added = added
			k.Add(b.Target, v.builds[good].ID, v.builds[bad].ID, f)
		}
	}
	return v.err
}

// subject is what a failure is of.
type subject struct {
	job  ci.JobKey
	test string
}

// jobResult is what one job says. The zero value says nothing.
type jobResult struct {
	failures []ib.Failure
	// failed gives each test's place in failures.
	failed map[string]int
	passed report.TestSet
	// retried are the tests that passed only on a retry.
	retried []report.Case
	// whole says that the job ran its tests to the end, and cut that not all failures are listed.
	whole, cut bool
}

func (r *jobResult) fails(test string) bool {
	_, fails := r.failed[test]
	return fails
}

func (r *jobResult) passes(test string) bool {
	return test == "" && r.whole || test != "" && r.passed.Has(test)
}

// review walks the builds of one series, newest first. It keeps its first error.
type review struct {
	tx       *store.Tx
	history  *history
	builds   []store.FinishedIB
	jobs     map[int64]*jobResult
	searches map[int64]Searches
	err      error
}

func newReview(tx *store.Tx, q *queue.Queue, filter store.IBFilter) *review {
	builds, err := tx.FinishedIBs(filter, reviewDepth+1)
	return &review{tx: tx, history: newHistory(q), builds: builds, jobs: map[int64]*jobResult{}, searches: map[int64]Searches{}, err: err}
}

func (v *review) startsWith(b ib.Build) bool { return len(v.builds) > 0 && v.builds[0].ID == b.ID }

// failures lists those of the newest build.
func (v *review) failures() (failures []ib.Failure) {
	jobs, err := v.history.usableJobs(v.tx, v.builds[0])
	v.err = cmp.Or(v.err, err)
	for _, job := range jobs {
		// The first shard has the failures of them all.
		if job.Shard == 0 {
			failures = append(failures, v.result(0, job.JobKey).failures...)
		}
	}
	return failures
}

func (v *review) result(build int, key ci.JobKey) *jobResult {
	result, err := v.history.result(v.tx, v.builds[build], key)
	if v.err = cmp.Or(v.err, err); result.ID == 0 {
		return &jobResult{}
	}
	if v.jobs[result.ID] == nil {
		v.jobs[result.ID] = summarize(result)
	}
	return v.jobs[result.ID]
}

func summarize(job triage.Result) *jobResult {
	results := job.Results
	r := &jobResult{
		passed: results.Passed, retried: results.Retried, failed: map[string]int{}, cut: len(results.Failures) >= report.MaxFailures,
		whole: job.RanToEnd(),
	}
	fail := func(test, headline string) {
		r.failed[test] = len(r.failures)
		r.failures = append(r.failures, ib.Failure{JobKey: job.JobKey, Test: test, Headline: headline, Job: job.JobOf(test)})
	}
	if !r.whole {
		fail("", cmp.Or(results.Log.Headline, job.Detail, string(job.Outcome)))
	}
	for _, c := range results.Failures {
		if c.Test != "" {
			fail(c.Test, c.Headline)
		}
	}
	return r
}

// stillFailing drops what the newest build passes. What it did not run has not passed.
func (v *review) stillFailing(failures []ib.Failure) (left []ib.Failure) {
	for _, f := range failures {
		r := v.result(0, f.JobKey)
		i, fails := r.failed[f.Test]
		if !fails && r.passes(f.Test) {
			continue
		}
		// A new pid or address in the same error is no reason to edit the issue.
		if fails && !report.SameLine(r.failures[i].Headline, f.Headline) {
			f.Headline, f.Job = r.failures[i].Headline, r.failures[i].Job
		}
		f.NotRun = !fails && !r.cut
		left = append(left, f)
	}
	return left
}

// onset finds the builds between which a failure of the newest build came in, by their places.
// Good is 0 for one that is as old as the history, and so not new.
func (v *review) onset(f ib.Failure) (good, bad int, added bool) {
	// without is the newest build before bad whose job had no such test.
	var without int
	for i := 1; i < len(v.builds); i++ {
		r := v.result(i, f.JobKey)
		switch {
		case r.fails(f.Test):
			bad, without = i, 0
		case r.passes(f.Test):
			return i, bad, false
		case r.whole && !r.cut && without == 0:
			without = i
		}
	}
	return without, bad, true
}

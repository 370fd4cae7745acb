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
	builds, err := tx.FinishedIBs(b.Filter(b.Commits[0]), reviewDepth+1)
	if err != nil || len(builds) == 0 || builds[0].ID != b.ID {
		return err
	}
	v := &review{tx: tx, history: newHistory(q), builds: builds, jobs: map[int64]*jobResult{}}
	jobs, err := v.history.usableJobs(tx, builds[0])
	if err != nil {
		return err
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
	for _, job := range jobs {
		if job.Shard > 0 {
			continue // the first has the failures of them all
		}
		for _, f := range v.result(0, job.JobKey).failures {
			if listed[subject{f.JobKey, f.Test}] {
				continue
			}
			if good, bad, added := v.onset(f); good != 0 {
				f.Added = added
				k.Add(b.Target, good, bad, f)
			}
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
	// whole says that the job ran its tests to the end, and cut that not all failures are listed.
	whole, cut bool
}

func (r *jobResult) passes(test string) bool {
	return test == "" && r.whole || test != "" && r.passed.Has(test)
}

// review walks the builds of one series, newest first. It keeps its first error.
type review struct {
	tx      *store.Tx
	history *history
	builds  []store.FinishedIB
	jobs    map[int64]*jobResult
	err     error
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
		passed: results.Passed, failed: map[string]int{}, cut: len(results.Failures) >= report.MaxFailures,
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

// onset finds the builds between which a failure of the newest build came in.
// Good is 0 for one that is as old as the history, and so not new.
func (v *review) onset(f ib.Failure) (good, bad int64, added bool) {
	bad = v.builds[0].ID
	// without is the newest build before bad whose job had no such test.
	var without int64
	for i := 1; i < len(v.builds); i++ {
		r := v.result(i, f.JobKey)
		switch _, fails := r.failed[f.Test]; {
		case fails:
			bad, without = v.builds[i].ID, 0
		case r.passes(f.Test):
			return v.builds[i].ID, bad, false
		case r.whole && !r.cut && without == 0:
			without = v.builds[i].ID
		}
	}
	return without, bad, true
}

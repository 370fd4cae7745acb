package ib

import (
	"cmp"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// reviewDepth is how many builds back a failing test's last pass is looked for.
const reviewDepth = 30

// Review brings a breakage up to date with a build that has ended. A build without
// results changes nothing, and neither does one that a newer one has overtaken.
func (k *Breakage) Review(tx *store.Tx, q *queue.Queue, b Build) error {
	builds, err := tx.FinishedIBs(b.filter(b.Commits[0]), reviewDepth+1)
	if err != nil || len(builds) == 0 || builds[0].ID != b.ID {
		return err
	}
	h := &history{tx: tx, queue: q, builds: builds, runs: map[int][]queue.Job{}, jobs: map[int64]*jobResult{}}
	listed := map[subject]bool{}
	for i := range k.Breaks {
		if k.Breaks[i].Target == b.Target {
			k.Breaks[i].Failures = h.stillFailing(k.Breaks[i].Failures)
			for _, f := range k.Breaks[i].Failures {
				listed[f.subject()] = true
			}
		}
	}
	k.Breaks = slices.DeleteFunc(k.Breaks, func(b Break) bool { return len(b.Failures) == 0 })
	for _, job := range h.jobsOf(0) {
		for _, f := range h.result(0, job.Stage, job.Flavour).failures {
			if listed[f.subject()] {
				continue
			}
			if good, bad, added := h.onset(f); good != 0 {
				f.Added = added
				k.add(b.Target, good, bad, f)
			}
		}
	}
	return h.err
}

type subject struct{ stage, flavour, test string }

func (f Failure) subject() subject { return subject{f.Stage, f.Flavour, f.Test} }

// jobResult is what one job says. The zero value says nothing.
type jobResult struct {
	failures []Failure
	// failed gives each test's place in failures.
	failed map[string]int
	passed report.TestSet
	// whole says that the job ran its tests to the end, and cut that not all failures are listed.
	whole, cut bool
}

func (r *jobResult) passes(test string) bool {
	return test == "" && r.whole || test != "" && r.passed.Has(test)
}

// history reads the results of builds, newest first, as they are needed. It keeps its first error.
type history struct {
	tx     *store.Tx
	queue  *queue.Queue
	builds []Finished
	runs   map[int][]queue.Job
	jobs   map[int64]*jobResult
	err    error
}

func (h *history) jobsOf(build int) []queue.Job {
	if _, read := h.runs[build]; !read {
		run, err := h.queue.RunByID(h.tx, h.builds[build].RunID)
		h.runs[build], h.err = run.Jobs, cmp.Or(h.err, err)
	}
	return h.runs[build]
}

func (h *history) result(build int, stage, flavour string) *jobResult {
	for _, job := range h.jobsOf(build) {
		if job.Stage == stage && job.Flavour == flavour && isVerdict(job.Outcome) {
			if h.jobs[job.ID] == nil {
				h.jobs[job.ID] = h.read(job)
			}
			return h.jobs[job.ID]
		}
	}
	return &jobResult{}
}

func (h *history) read(job queue.Job) *jobResult {
	results, resultsErr := h.queue.Results(h.tx, job.AttemptID)
	passed, passedErr := h.queue.Passed(h.tx, job.AttemptID)
	h.err = cmp.Or(h.err, resultsErr, passedErr)
	r := &jobResult{
		passed: passed, failed: map[string]int{}, cut: len(results.Failures) >= report.MaxFailures,
		whole: job.Outcome == queue.OutcomePassed || job.Outcome == queue.OutcomeFailed && len(results.Failures) > 0 && len(results.Problems) == 0,
	}
	fail := func(test, headline string) {
		r.failed[test] = len(r.failures)
		r.failures = append(r.failures, Failure{Stage: job.Stage, Flavour: job.Flavour, Test: test, Headline: headline, Job: job.ID})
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
func (h *history) stillFailing(failures []Failure) (left []Failure) {
	for _, f := range failures {
		r := h.result(0, f.Stage, f.Flavour)
		i, fails := r.failed[f.Test]
		if !fails && r.passes(f.Test) {
			continue
		}
		// A new pid or address in the same error is no reason to edit the issue.
		if fails && report.Signature(r.failures[i].Headline) != report.Signature(f.Headline) {
			f.Headline, f.Job = r.failures[i].Headline, r.failures[i].Job
		}
		f.NotRun = !fails && !r.cut
		left = append(left, f)
	}
	return left
}

// onset finds the builds between which a failure of the newest build came in.
// Good is 0 for one that is as old as the history, and so not new.
func (h *history) onset(f Failure) (good, bad int64, added bool) {
	bad = h.builds[0].ID
	// without is the newest build before bad whose job had no such test.
	var without int64
	for i := 1; i < len(h.builds); i++ {
		r := h.result(i, f.Stage, f.Flavour)
		switch _, fails := r.failed[f.Test]; {
		case fails:
			bad, without = h.builds[i].ID, 0
		case r.passes(f.Test):
			return h.builds[i].ID, bad, false
		case r.whole && !r.cut && without == 0:
			without = h.builds[i].ID
		}
	}
	return without, bad, true
}

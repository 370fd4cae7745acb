package triage

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Merge returns the shards of one job as a single result, under their common key. It has the job of the worst of them.
func Merge(shards []Result) Result {
	if len(shards) == 1 {
		whole := shards[0]
		whole.JobKey = whole.Unsharded()
		return whole
	}
	worst := slices.MaxFunc(shards, func(a, b Result) int { return a.badness() - b.badness() })
	whole := Result{Job: worst.Job, Results: report.Merge(lists.Map(shards, func(r Result) report.Results { return r.Results })), shards: shards}
	whole.JobKey = whole.Unsharded()
	if worst.gap() == OutsideTests {
		whole.Results.Log = worst.Results.Log
	}
	return whole
}

// badness ranks results by how little they say of their tests.
func (r Result) badness() int {
	gap := r.gap()
	if gap == "" && r.Outcome == ci.OutcomePassed {
		return -1
	}
	return slices.Index([]Gap{"", TooManyFailures, BadReport, OutsideTests, NoReport, TimedOut, NoVerdict, Blocked}, gap)
}

// parts are the shards of a merged result, or else the result itself.
func (r Result) parts() []Result {
	if r.shards == nil {
		return []Result{r}
	}
	return r.shards
}

// JobOf returns the id of the shard in which a test failed.
func (r Result) JobOf(test string) int64 {
	for _, shard := range r.shards {
		if slices.ContainsFunc(shard.Results.Failures, func(c report.Case) bool { return c.Test == test }) {
			return shard.ID
		}
	}
	return r.ID
}

// RanToEnd tells whether the job came to the end of its tests, in every shard.
func (r Result) RanToEnd() bool {
	gap := r.gap()
	return r.Outcome == ci.OutcomePassed || gap == "" || gap == TooManyFailures
}

// Merged returns one result for each key that some jobs have, with their shards merged.
func Merged(jobs []Result) (merged []Result) {
	for _, job := range jobs {
		key := job.Unsharded()
		if !slices.ContainsFunc(merged, func(r Result) bool { return r.JobKey == key }) {
			merged = append(merged, Merge(lists.Filter(jobs, func(r Result) bool { return r.Unsharded() == key })))
		}
	}
	return merged
}

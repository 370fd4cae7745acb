package triage

import (
	"cmp"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	// FlakyWindow is how many of the newest builds can show a test to be flaky.
	FlakyWindow = 10
	// flakyRecoveries is how often it must have recovered in them.
	flakyRecoveries = 2
	// excerptBytes bounds a report's excerpts together, at twice what a check run shows.
	excerptBytes = 128 << 10
)

// Evidence is all that a triage rests on.
type Evidence struct {
	At     time.Time
	Policy *config.Repository
	Jobs   []Result
	// Quarantines are by the id of the job.
	Quarantines map[int64]Quarantines
	// Compared says that the branch has integration builds, whether or not one has finished.
	Compared bool
	// Builds are the finished ones whose commits the run's base contains, nearest first.
	Builds []Build
	// Later are those of commits that the branch has gained since, newest first.
	Later []Build
	// Unconfirmed says that builds were left out because their ancestry could not be read.
	Unconfirmed bool
	// Unfinished says that the run ended neither passed nor failed, whatever its jobs say.
	Unfinished bool
}

// Result is a job that has ended, with what it reported.
type Result struct {
	ci.Job
	Results report.Results
	// shards are those that Merge made it of.
	shards []Result
}

// Build is a finished integration build.
type Build struct {
	Baseline
	// Sources is equal for builds of the same commits and pipeline.
	Sources string
	// Jobs have their shards merged.
	Jobs []Result
}

func (r Result) gap() Gap {
	results := r.Results
	switch {
	case r.shards != nil:
		shard, _ := lists.Find(r.shards, func(shard Result) bool { return shard.ID == r.ID })
		if len(results.Failures) >= report.MaxFailures {
			return cmp.Or(shard.gap(), TooManyFailures)
		}
		return shard.gap()
	case r.Outcome == ci.OutcomeSkipped:
		return Blocked
	case r.Outcome == ci.OutcomeTimedOut:
		return TimedOut
	case !r.Outcome.Conclusive():
		return NoVerdict
	case r.Outcome == ci.OutcomeFailed && r.External && r.AttemptID == 0:
		return NoReport
	case r.Outcome == ci.OutcomeFailed && len(results.Failures) == 0:
		return OutsideTests
	case len(results.Problems) > 0:
		return BadReport
	case len(results.Failures) >= report.MaxFailures && results.Counts.Failed+results.Counts.Errored > len(results.Failures):
		return TooManyFailures
	}
	return ""
}

// Classify compares each job with the nearest build that has a result for its stage, flavour and cell.
func Classify(e Evidence) Report {
	r := Report{At: e.At, Compared: e.Compared, Unconfirmed: e.Unconfirmed, Unfinished: e.Unfinished}
	run := ci.Run{Jobs: lists.Map(e.Jobs, func(result Result) ci.Job { return result.Job })}
	used := map[int64]bool{}
	merged, compared := Merged(e.Jobs), map[ci.JobKey]bool{}
	for _, result := range e.Jobs {
		job := Job{ID: result.ID, Attempt: result.AttemptID, JobKey: result.JobKey, Decides: run.Decides(result.Job), Gap: result.gap()}
		// What a job sent before it lost its runner is no verdict either.
		if job.Gap != Blocked && job.Gap != NoVerdict {
			whole, _ := lists.Find(merged, func(r Result) bool { return r.JobKey == result.Unsharded() })
			past := pastResultsOf(whole, e.Builds)
			job.judge(result, whole, past, e)
			// The first shard speaks for them all.
			if !compared[whole.JobKey] {
				job.Fixed, job.Numbers = past.fixedBy(whole), compareNumbers(whole, past, e, job.Decides)
			}
			compared[whole.JobKey] = true
		}
		r.Jobs, used[job.Baseline] = append(r.Jobs, job), true
	}
	for _, build := range e.Builds {
		if used[build.RunID] {
			r.Baselines = append(r.Baselines, build.Baseline)
		}
	}
	r.trimExcerpts()
	return r
}

// Alone returns what a job's own results say, for one that has no stored triage:
// its failures have no class, and its numbers no baseline.
func Alone(result Result) Job {
	return Classify(Evidence{Policy: &config.Repository{}, Jobs: []Result{result}}).Jobs[0]
}

// judge classifies a job's failures. whole is the job with its fellow shards.
func (j *Job) judge(result, whole Result, past pastResults, e Evidence) {
	j.Problems, j.Summary, j.Failures = result.Results.Problems, result.Results.Summary, failuresOf(result)
	if e.Compared {
		for i := range j.Failures {
			f := &j.Failures[i]
			if past.classify(f, j.Gap); f.OtherCause {
				f.Contrast = past[0].contrast(*f)
			}
			f.CauseNotCompared = f.CauseNotCompared || f.Class == AlsoInIB && result.Results.LacksCauses
		}
	}
	expected := past.expecting(e.Quarantines[j.ID].mark(result, j.Failures), j.Failures)
	if e.Compared {
		j.Failures = append(j.Failures, expected.unreported(result, j.Failures)...)
		j.NoteFixes(result, e.Later, e.Builds)
	}
	j.Uncounted = allQuarantined(j.Failures) && (len(past) == 0 || !past[0].RanToEnd())
	j.FailedOtherwise = failedOtherwise(result, e.Quarantines[j.ID])
	if len(past) > 0 {
		baseline := past[0]
		j.Baseline, j.Differences = baseline.build.RunID, differences(result.Job, baseline.Job)
		j.MissedTests = len(j.Failures) > 0 && missedTests(whole, baseline.Result)
		j.EndedOtherwise = j.MissedTests || len(j.Failures) > 0 && endedOtherwise(result, whole, expected[0].Result)
		j.OlderBaseline = len(j.Failures) > 0 && !allQuarantined(j.Failures) && baseline.build.Commit != e.Builds[0].Commit
	}
}

// fixedBy returns the tests that fail in the baseline, and pass in a job.
func (past pastResults) fixedBy(job Result) (tests []string) {
	if len(past) == 0 {
		return nil
	}
	for _, failure := range past[0].Results.Failures {
		if job.fixes(failure, past[0]) {
			tests = append(tests, failure.Test)
		}
	}
	return tests
}

func failuresOf(result Result) (failures []Failure) {
	if gap := result.gap(); gap == OutsideTests || gap == TimedOut {
		failures = append(failures, Failure{Finding: result.Results.Log})
	}
	for _, failed := range result.Results.Failures {
		if !result.Results.FromLog {
			failed.Line = 0
		}
		failures = append(failures, Failure{Test: failed.Test, Within: failed.Within, Finding: failed.Finding})
	}
	return failures
}

// endedOtherwise looks for signs that a script with failed tests also failed in something else.
// A shard has its own exit code and log, but the tests are counted over all shards, which are here and there.
func endedOtherwise(shard, here, there Result) bool {
	sameExit := func(r Result) bool {
		return shard.ExitCode == nil || r.ExitCode == nil || *shard.ExitCode == *r.ExitCode
	}
	if !slices.ContainsFunc(there.parts(), sameExit) || here.Results.Repeats > there.Results.Repeats {
		return true
	}
	known := lists.Map(there.parts(), func(r Result) report.Finding { return r.Results.Log })
	for _, c := range slices.Concat(shard.Results.Failures, shard.Results.Unreported) {
		known = append(known, c.Finding)
	}
	return shard.Results.Log.AddsTo(known...)
}

// failedOtherwise keeps a known failure in a job's last attempt from hiding what the earlier ones met.
// One that failed outside its tests may have come further, as a script often stops at a failed test.
func failedOtherwise(result Result, q Quarantines) bool {
	outsideTests := func(a ci.FailedAttempt) bool { return a.Outcome == ci.OutcomeTimedOut || len(a.Tests) == 0 }
	unknown := func(c report.Case) bool {
		return c.Status == report.Errored || len(WithCause(q[c.Test].Known, c.Finding)) == 0
	}
	return len(result.Results.Failures) > 0 && (slices.ContainsFunc(result.FailedAttempts, outsideTests) || slices.ContainsFunc(result.Results.Uncleared, unknown))
}

// missedTests tells whether a job, with all its shards, left out tests that another ran.
func missedTests(here, there Result) bool {
	failed := lists.Map(here.Results.Failures, func(c report.Case) string { return c.Test })
	ran, seen := here.Results.Counts.Ran(), []report.TestSet{here.Results.Passed, report.NewTestSet(failed...)}
	// An entry that has been mended no longer shows its cases.
	for _, entry := range there.Results.Failures {
		if here.Results.Passed.Has(entry.Test) {
			ran, seen = ran+entry.CasesRun, append(seen, entry.CasesPassed)
		}
	}
	// A known failure says nothing of tests that were skipped or never reached. Tests that were added can make up the count.
	return ran < there.Results.Counts.Ran() || !there.Results.Passed.Within(seen...)
}

// trimExcerpts keeps the report small, at the cost of known failures first. The causes stay in the job's results.
func (r *Report) trimExcerpts() {
	room := excerptBytes
	for _, known := range []bool{false, true} {
		for _, job := range r.Jobs {
			for i := range job.Failures {
				if f := &job.Failures[i]; f.Known() == known {
					for _, row := range f.Contrast {
						room -= len(row.Here) + len(row.Baseline)
					}
					if room, f.Causes = room-len(f.Excerpt), nil; room < 0 {
						f.Excerpt, f.Contrast = "", nil
					}
				}
			}
		}
	}
}

// unreported returns the failures that only a job's log has, where known ones would otherwise be all
// that is seen. A build with one of the known failures shows what its log says of that failure.
func (past pastResults) unreported(result Result, listed []Failure) (failures []Failure) {
	if slices.ContainsFunc(listed, func(f Failure) bool { return !f.Known() }) {
		return nil
	}
	seen := map[string][]report.Finding{}
	for i, p := range past {
		hadFlaky := slices.ContainsFunc(listed, func(f Failure) bool {
			_, failed := p.failed[f.Test]
			return failed && f.Class == Flaky
		})
		if i == 0 || hadFlaky {
			for _, c := range p.Results.Unreported {
				seen[c.Test] = append(seen[c.Test], c.Finding)
			}
		}
	}
	for _, c := range result.Results.Unreported {
		if slices.ContainsFunc(seen[c.Test], func(there report.Finding) bool { return !c.AddsTo(there) }) {
			continue
		}
		// A build's results do not say which of its log's tests passed.
		f := Failure{Test: c.Test, Finding: c.Finding, Class: Unknown}
		// A version that kept no causes did not read most consoles.
		if len(past) > 0 && len(seen[c.Test]) == 0 && past[0].predatesCauses() && past[0].resembles(c.Finding, past[0].Results.Log) {
			f.alsoInIB(report.NotCompared)
		}
		failures = append(failures, f)
	}
	return failures
}

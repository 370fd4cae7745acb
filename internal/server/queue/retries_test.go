package queue

import (
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func withRetries(s *config.Stage, retries int) *config.Stage {
	s.Retries = retries
	return s
}

func (w *world) failedAttempts(owner ci.Owner) []int {
	return lists.Map(w.run(owner).Jobs[0].FailedAttempts, func(a ci.FailedAttempt) int { return a.Number })
}

func (r *testRunner) endWith(outcome ci.Outcome, results report.Results) {
	r.t.Helper()
	job := r.take()
	must.OK(r.t, r.SendResults(r.t.Context(), job.Lease, results))
	must.OK(r.t, r.report(job, outcome))
}

var (
	sortFails  = report.Results{Failures: []report.Case{{Test: "sort", Status: report.Failed, Finding: report.Finding{Headline: "unsorted", Line: 7}}}}
	sortPasses = report.Results{Counts: report.Counts{Passed: 1}, Passed: report.NewTestSet("sort")}
)

func TestAFailedJobIsRetriedElsewhereAndKeepsItsPlace(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		first, second := w.runner("first", Scope{}), w.runner("second", Scope{})
		second.findNothing()
		owner := w.start(request(1, withRetries(stage("unit"), 1), stage("pack", "unit")))
		first.endWith(ci.OutcomeFailed, sortFails)
		w.expect(owner, "", "unit queued", "pack waiting")
		first.findNothing()
		w.start(request(2, stage("later")))
		second.Client = protocol.NewClient(newWorld(t, w.location, w.clock).url, second.secret, nil) // another server
		second.endWith(ci.OutcomePassed, sortPasses)
		w.expect(owner, "", "unit passed", "pack queued")

		job := w.run(owner).Jobs[0]
		must.Equal(t, job.FailedAttempts, []ci.FailedAttempt{{ID: 1, Number: 1, Outcome: ci.OutcomeFailed, Runner: "first", Tests: []string{"sort"}}})
		must.OK(t, w.store.Read(t.Context(), func(tx *store.Tx) error {
			must.Equal(t, must.Get(w.Results(tx, job.AttemptID)).Retried, []report.Case{{Test: "sort", Status: report.Passed, Finding: report.Finding{Headline: "unsorted"}}})
			must.Equal(t, must.Get(w.Passed(tx, job.AttemptID)).Has("sort"), true)
			return nil
		}))
	})
}

func TestRetriesAndTriesAreCountedApartInEachRound(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		owner := w.start(request(1, withRetries(stage("unit"), 2)))
		r.work(ci.OutcomeFailed, ci.OutcomeInfraError, ci.OutcomeFailed, ci.OutcomeInfraError, ci.OutcomeFailed)
		w.expect(owner, ci.OutcomeFailed, "unit failed")
		must.Equal(t, w.failedAttempts(owner), []int{1, 3})
		must.OK(t, w.retest(owner))
		must.Equal(t, len(w.failedAttempts(owner)), 0)
		r.work(ci.OutcomeFailed, ci.OutcomePassed)
		w.expect(owner, ci.OutcomePassed, "unit passed")
		must.Equal(t, w.failedAttempts(owner), []int{6})
		must.Equal(t, w.endedRounds(), []int{1, 2})
	})
}

func TestWhatIsNotRetried(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		start := func(number int) ci.Owner { return w.start(request(number, withRetries(stage("unit"), 5))) }
		hangs := start(1)
		r.work(ci.OutcomeTimedOut, ci.OutcomeFailed, ci.OutcomeTimedOut)
		w.expect(hangs, ci.OutcomeTimedOut, "unit timed_out")
		conflicts := start(2)
		r.work(ci.OutcomeConflict)
		w.expect(conflicts, ci.OutcomeConflict, "unit conflict")
		aborted, job := start(3), r.take()
		w.cancel(aborted)
		must.OK(t, r.report(job, ci.OutcomeFailed))
		w.expect(aborted, ci.OutcomeCancelled, "unit cancelled")
		trial := request(4, withRetries(stage("unit"), 5))
		trial.Owner = ci.Owner{Origin: ci.OriginInvestigation, Number: int(w.run(hangs).ID), Sequence: 1}
		w.start(trial)
		r.work(ci.OutcomeFailed)
		w.expect(trial.Owner, ci.OutcomeFailed, "unit failed")
		r.findNothing()
	})
}

func TestARetryThatLeavesTheFailedTestOutDoesNotPass(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		owner := w.start(request(1, withRetries(stage("unit"), 2)))
		r.endWith(ci.OutcomeFailed, sortFails)
		r.endWith(ci.OutcomePassed, report.Results{Counts: report.Counts{Passed: 1, Skipped: 1}, Passed: report.NewTestSet("other")})
		w.expect(owner, "", "unit queued")
		r.work(ci.OutcomePassed)
		w.expect(owner, ci.OutcomeFailed, "unit failed")
		must.Contain(t, w.run(owner).Jobs[0].Detail, "does not show that it passed: sort")
	})
}

func TestOnlyTheFailedShardIsRetried(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r, unit := w.runner("cpu", Scope{}), withRetries(stage("unit"), 1)
		unit.Shards = 2
		owner := w.start(request(1, unit))
		r.work(ci.OutcomeFailed, ci.OutcomePassed, ci.OutcomePassed)
		w.expect(owner, ci.OutcomePassed, "unit passed", "unit passed")
		must.Equal(t, lists.Map(w.run(owner).Jobs, ci.Job.PassedOnRetry), []bool{true, false})

		empty := w.start(request(2, unit))
		r.endWith(ci.OutcomePassed, report.Results{EmptyReport: true})
		r.endWith(ci.OutcomePassed, report.Results{EmptyReport: true})
		w.expect(empty, ci.OutcomeFailed, "unit passed", "unit failed")
	})
}

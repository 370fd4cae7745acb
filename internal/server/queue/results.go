package queue

import (
	"net/http"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// Results returns what an attempt's reports came to, without Passed. It is the
// zero value if none came.
func (q *Queue) Results(tx *store.Tx, attemptID int64) (report.Results, error) {
	results, _, err := storedResults(tx, attemptID)
	return results, err
}

func storedResults(tx *store.Tx, attemptID int64) (results report.Results, came bool, err error) {
	text, err := tx.ResultsOf(attemptID)
	if err != nil {
		return results, false, store.IgnoreNotFound(err)
	}
	results, err = decode[report.Results](text)
	return results, true, err
}

func saveResults(tx *store.Tx, attemptID int64, results report.Results) error {
	passed := results.Passed
	results.Passed = nil
	return tx.SaveResults(attemptID, encode(results), passed)
}

// Passed returns the tests that passed in an attempt. Only an integration build's outlast its logs.
func (q *Queue) Passed(tx *store.Tx, attemptID int64) (report.TestSet, error) {
	tests, err := tx.PassedTestsOf(attemptID)
	return tests, store.IgnoreNotFound(err)
}

func (q *Queue) serveResults(w http.ResponseWriter, r *http.Request, from caller, lease protocol.Lease) error {
	// Only the holder of a job gets to have a body of this size read.
	if _, err := q.readHeldAttempt(r.Context(), from, lease); err != nil {
		return err
	}
	results, err := protocol.ReadResults(r)
	if err != nil {
		return err
	}
	// Under the attempt's lock, so that nothing is replaced once the verdict rests on it.
	err = q.store.Write(r.Context(), func(tx *store.Tx) error {
		if _, err := heldAttempt(tx.LockAttempt, from, lease); err != nil {
			return err
		}
		return saveResults(tx, lease.Attempt, results)
	})
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// faultOf rechecks a runner's word: it says why a job that was reported as passed did not pass, or "".
func faultOf(tx *store.Tx, j *job, log *uncheckedLog) (string, error) {
	if fault, err := log.fault(tx, j); err != nil || fault != "" {
		return safetext.OneLine(fault, protocol.MaxDetailBytes), err
	}
	results, came, err := storedResults(tx, j.AttemptID)
	switch {
	case err != nil:
		return "", err
	case len(j.spec.Reports) > 0 && !came:
		return "the stage names reports, but the runner sent no results", nil
	}
	fault := results.Fault(j.UsesGPU())
	if fault == "" && len(j.spec.Reports) > 0 && (results.FromLog || results.Counts.Tests() == 0) {
		fault = "the stage names reports, but the runner read no test from them"
	}
	return safetext.OneLine(fault, protocol.MaxDetailBytes), nil
}

// Package flaky keeps what merged code has shown of flaky tests, what they cost, and their
// quarantines. The rules are in ci/triage, and docs/using/flaky-tests.md explains them.
package flaky

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	day = 24 * time.Hour
	// evidenceLasts is for how long a failure shows a test to be flaky, unless its run is pruned first.
	evidenceLasts = 90 * day
	// causesCompared bounds the failures of a test that another is compared with.
	causesCompared = 50
)

// Source is how a failure was found to be flaky. Its value is stored data.
type Source string

// The sources of evidence.
const (
	SourceIB            Source = "ib"
	SourceRetry         Source = "retry"
	SourceInvestigation Source = "investigation"
)

// Flake is a failure of merged code that shows a test to be flaky.
type Flake struct {
	RepositoryID int64
	Source       Source
	// Job is the one in which the test failed, and RunID is its run.
	Job     ci.Job
	RunID   int64
	Test    string
	Finding report.Finding
}

// RecordFlake stores evidence, once. It ignores a run that has unmerged code, a job with too many failures,
// a failure that belongs to no test, and a ctest entry in which a test with a name of its own failed.
func RecordFlake(tx *store.Tx, f Flake) error {
	spec, err := specOf(tx, f.RunID)
	if err != nil || f.Test == "" || !isMergedCode(spec) {
		return err
	}
	result, err := resultOf(tx, f.Job)
	if err != nil || len(result.Failed()) > triage.MaxFlakes {
		return err
	}
	return record(tx, f, result)
}

func record(tx *store.Tx, f Flake, job triage.Result) error {
	if job.FailedWithin(f.Test) {
		return nil
	}
	failed, err := attemptThatFailed(tx, job, f.Test)
	if err != nil {
		return err
	}
	failure, err := json.Marshal(failed.FlakyFailure(f.Test, f.Finding))
	if err != nil {
		return err
	}
	row := store.Flake{
		TestID: store.TestID{RepositoryID: f.RepositoryID, Test: f.Test}, RunID: f.RunID, JobID: f.Job.ID, AttemptID: f.Job.AttemptID,
		JobKey: f.Job.Unsharded(), Source: string(f.Source), Headline: f.Finding.Headline, FailedAt: cmp.Or(f.Job.EndedAt, tx.Now()),
	}
	if added, err := tx.AddFlake(row, string(failure)); !added {
		return err
	}
	return tx.ForgetQuarantinePasses(row.TestID, row.FailedAt)
}

// attemptThatFailed goes back from a job that passed a test on a retry to the attempt that shows how its failure ends.
func attemptThatFailed(tx *store.Tx, job triage.Result, test string) (triage.Result, error) {
	a, found := lists.Find(job.FailedAttempts, func(a ci.FailedAttempt) bool { return slices.Contains(a.Tests, test) })
	if !found || slices.ContainsFunc(job.Results.Failures, func(c report.Case) bool { return c.Test == test }) {
		return job, nil
	}
	return resultOf(tx, ci.Job{ID: job.ID, JobKey: job.JobKey, AttemptID: a.ID, Outcome: a.Outcome, ExitCode: a.ExitCode})
}

// isMergedCode does not ask for Unmerged, which an investigation of the base inherits from its pull request's run.
func isMergedCode(spec ci.RunSpec) bool {
	return !slices.ContainsFunc(spec.Checkouts, func(c ci.Checkout) bool { return len(c.Heads) > 0 || c.Local != nil })
}

func specOf(tx *store.Tx, runID int64) (spec ci.RunSpec, _ error) {
	run, err := tx.RunByID(runID)
	if err != nil {
		return spec, fmt.Errorf("run %d: %w", runID, err)
	}
	err = json.Unmarshal([]byte(run.Spec), &spec)
	return spec, err
}

// resultOf returns a job with its results, but without the tests that passed.
func resultOf(tx *store.Tx, job ci.Job) (triage.Result, error) {
	result := triage.Result{Job: job}
	text, err := tx.ResultsOf(job.AttemptID)
	if err != nil {
		return result, store.IgnoreNotFound(err)
	}
	err = json.Unmarshal([]byte(text), &result.Results)
	return result, err
}

// knownFailures returns how a test has failed in the same job of merged code.
func knownFailures(tx *store.Tx, id store.TestID, key ci.JobKey) ([]triage.FlakyFailure, error) {
	texts, err := tx.FlakyFailures(id, key, tx.Now().Add(-evidenceLasts), causesCompared)
	return store.Convert(texts, err, func(text string) (f triage.FlakyFailure, err error) {
		err = json.Unmarshal([]byte(text), &f)
		return f, err
	})
}

// IsQuarantined tells whether a test is in quarantine, and a failure of it has a known cause.
// A ctest entry counts too, if it fails as it has with such a test in it.
func IsQuarantined(tx *store.Tx, repositoryID int64, key ci.JobKey, test string, finding report.Finding) (bool, error) {
	quarantines, err := tx.Quarantines(repositoryID)
	for _, q := range quarantines {
		if !q.InForce(tx.Now()) {
			continue
		}
		known, err := knownFailures(tx, q.TestID, key)
		if err != nil {
			return false, err
		}
		ranIt := func(k triage.FlakyFailure) bool { return k.Within == test && finding.Compare(k.Outer) == report.Same }
		if q.Test == test && len(triage.WithCause(known, finding)) > 0 || test != "" && slices.ContainsFunc(known, ranIt) {
			return true, nil
		}
	}
	return false, err
}

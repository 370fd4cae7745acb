package queue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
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

// Result returns all that a job's latest attempt has reported.
func (q *Queue) Result(tx *store.Tx, job ci.Job) (result triage.Result, err error) {
	result.Job = job
	if job.AttemptID == 0 {
		return result, nil
	}
	if result.Results, err = q.Results(tx, job.AttemptID); err == nil {
		result.Results.Passed, err = q.Passed(tx, job.AttemptID)
	}
	return result, err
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
func (p *lockedRun) faultOf(j *job, log *uncheckedLog) (string, error) {
	tx := p.tx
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
	if fault == "" && len(j.spec.Reports) > 0 && (results.FromLog || results.Counts.Tests() == 0 && (j.Shards < 2 || !results.EmptyReport)) {
		fault = "the stage names reports, but the runner read no test from them"
	}
	if fault == "" {
		return p.shardsFault(j)
	}
	return safetext.OneLine(fault, protocol.MaxDetailBytes), nil
}

// logReadingLimit is within the time for which a runner waits for an answer.
const logReadingLimit = 20 * time.Second

// uncheckedLog is the log of a pass, from a runner that does not check the log of a script that exits 0.
type uncheckedLog struct {
	results report.Results
	// missing says why the server has not seen all of it.
	missing string
}

// readUncheckedLog returns nil if a result needs no reading of its log. It is slow, so it runs outside any transaction.
func (q *Queue) readUncheckedLog(ctx context.Context, from caller, lease protocol.Lease, result protocol.Result) (*uncheckedLog, error) {
	if result.Outcome != protocol.OutcomePassed || q.options.DataDir == "" {
		return nil, nil
	}
	file, err := q.OpenLog(lease.Attempt)
	if err == nil {
		defer file.Close()
	} else if !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	log := new(uncheckedLog)
	if strings.HasSuffix(result.Detail, protocol.LogIncomplete) {
		log.missing = "not all of it arrived"
	}
	if file == nil && log.missing == "" {
		return nil, nil
	}
	spec, err := q.uncheckedJob(ctx, from, lease)
	if err != nil || spec == nil {
		return nil, err
	}
	if file == nil {
		return log, nil
	}
	reader, err := report.NewReader(report.Patterns(q.config().LogPatterns))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	timer := time.AfterFunc(logReadingLimit, func() { file.Close() })
	cut := endsCut(file, info.Size())
	log.results = reader.ForScript(spec.Script).Collect().AddLog(file, false).Clean(nil)
	if !timer.Stop() {
		*log = uncheckedLog{missing: fmt.Sprintf("reading it takes the server more than %s", logReadingLimit)}
	} else if cut {
		*log = uncheckedLog{missing: "it is cut at its limit"}
	}
	return log, nil
}

// endsCut looks for the line with which the server, or the runner, ends a full log.
func endsCut(file io.ReaderAt, size int64) bool {
	end := make([]byte, min(size, 2*int64(len(logCut))))
	_, err := file.ReadAt(end, size-int64(len(end)))
	return err != nil || strings.Contains(string(end), " log is cut here, at ")
}

// uncheckedJob returns nil if the attempt has ended, or its runner checks the log.
func (q *Queue) uncheckedJob(ctx context.Context, from caller, lease protocol.Lease) (spec *jobSpec, err error) {
	err = q.store.Read(ctx, func(tx *store.Tx) error {
		attempt, err := ownAttempt(tx.AttemptByID, from, lease)
		if err != nil || !attempt.EndedAt.IsZero() {
			return err
		}
		if inputs, err := decode[attemptInputs](attempt.Inputs); err != nil || inputs.LogChecked {
			return err
		}
		row, err := tx.JobByID(attempt.JobID)
		if err == nil {
			spec, err = decode[*jobSpec](row.Spec)
		}
		return err
	})
	return spec, err
}

// fault says why the log, which may be nil, fails a job, or "". It adds the log's failures to the job's results.
func (log *uncheckedLog) fault(tx *store.Tx, j *job) (string, error) {
	if log == nil || j.spec.IgnoreLogFailures {
		return "", nil
	}
	if log.missing != "" {
		return "the script exited 0, but its log could not be checked for failed tests, as " + log.missing +
			"; upgrade the runner, which then checks the whole log itself, or set ignore_log_failures: true on the stage", nil
	}
	results, _, err := storedResults(tx, j.AttemptID)
	if err != nil {
		return "", err
	}
	if results.Passed, err = tx.PassedTestsOf(j.AttemptID); store.IgnoreNotFound(err) != nil {
		return "", err
	}
	results, fault := results.CheckLog(log.results)
	if fault == "" {
		return "", nil
	}
	return fault, saveResults(tx, j.AttemptID, results)
}

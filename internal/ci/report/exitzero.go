package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// IgnoreLogHint ends the reason of every job that fails only by its log.
const IgnoreLogHint = "if that is intended, set ignore_log_failures: true on the stage"

// retryHint is given where a failure is followed by a pass that names no test.
const retryHint = "a later run passed, but does not say which tests: if it is a retry, use -v, or write it as COMMAND || COMMAND"

// CheckLog catches a script that exited 0 though its log, as AddLog returns it, shows failures that
// the results lack. It returns the results with those failures, and why the job fails, or "".
func (r Results) CheckLog(log Results) (_ Results, fault string) {
	// Results that fail the job say why themselves, and the log's name for a test would count it twice.
	if r.Fault(false) != "" {
		return r, ""
	}
	failures := slices.DeleteFunc(slices.Clone(log.Failures), func(c Case) bool {
		// A pass that only a report has is a retry. One that the log has too was judged there.
		return !r.FromLog && r.Passed.Has(c.Test) && !log.Passed.Has(c.Test)
	})
	var shows string
	problems := slices.DeleteFunc(slices.Clone(log.Problems), func(problem string) bool { return problem == retryHint })
	switch {
	case len(failures) > 0 || len(log.Failures) == MaxFailures:
		if len(failures) == 0 || len(failures) == len(log.Failures) {
			failures, r.Counts.Failed, r.Counts.Errored = log.Failures, log.Counts.Failed, log.Counts.Errored
		} else {
			r.Counts.Failed = len(failures)
		}
		if shows = "its log shows a failed test, " + safetext.Cut(failures[0].Test, 200); len(failures) > 1 {
			shows = fmt.Sprintf("its log shows failed tests, %s and %d more", safetext.Cut(failures[0].Test, 200), len(failures)-1)
		}
		if len(problems) < len(log.Problems) {
			shows += "; " + retryHint
		}
		r.Failures, r.FromLog, r.Problems = failures, true, problems
	case len(problems) > 0:
		shows = "in its log " + strings.TrimPrefix(problems[0], logProblem)
		r.Problems = []string{shows}
	default:
		return r, ""
	}
	r.Log = log.Log
	return r, "the script exited 0, but " + shows + "; " + IgnoreLogHint
}

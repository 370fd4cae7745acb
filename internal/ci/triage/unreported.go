package triage

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci/report"
)

// unreported returns the failures that only a job's log has, where known ones would otherwise be all
// that is seen. A build with one of the known failures shows what its log says of that failure.
func (past pastResults) unreported(result Result, listed []Failure) (failures []Failure) {
	if slices.ContainsFunc(listed, func(f Failure) bool { return !f.Class.Known() }) {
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
		if !slices.ContainsFunc(seen[c.Test], func(there report.Finding) bool { return signature(there) == signature(c.Finding) }) {
			// A build's results do not say which of its log's tests passed.
			failures = append(failures, Failure{Test: c.Test, Finding: c.Finding, Class: Unknown})
		}
	}
	return failures
}

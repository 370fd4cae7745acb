package report

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// maxProblems is how many of a job's problems are kept.
const maxProblems = 20

// Fault says why a job whose script exited 0 did not pass, or is empty if it did.
func (r Results) Fault(gpu bool) string {
	switch failed := max(r.Counts.Failed+r.Counts.Errored, len(r.Failures)); {
	case failed == 1:
		return "1 test failed"
	case failed > 1:
		return fmt.Sprintf("%d tests failed", failed)
	case len(r.Problems) > 0:
		return r.Problems[0]
	case gpu && r.Counts.Skipped > 0 && r.Counts.Passed == 0:
		return "every test was skipped, so nothing ran on the GPU"
	}
	return ""
}

// Clean returns results from outside within every limit, with valid text and consistent counts.
// It puts each text through mask, which may be nil, before it cuts it.
func (r Results) Clean(mask func(string) string) Results {
	text := termtext.Plain
	if mask != nil {
		// A secret may hold control characters, or be split by them.
		text = func(s string) string { return mask(termtext.Plain(mask(s))) }
	}
	finding := func(f Finding) Finding {
		f.Headline, f.Excerpt = safetext.OneLine(text(f.Headline), maxHeadlineBytes), safetext.Cut(text(f.Excerpt), MaxExcerptBytes)
		f.Line = max(f.Line, 0)
		return f
	}
	bounded := func(n int) int { return min(max(n, 0), maxTests) }
	clean := Results{
		Counts:  Counts{bounded(r.Counts.Passed), bounded(r.Counts.Failed), bounded(r.Counts.Errored), bounded(r.Counts.Skipped)},
		Passed:  r.Passed.clean(),
		FromLog: r.FromLog,
		Log:     finding(r.Log),
		Summary: safetext.Cut(strings.TrimRight(text(r.Summary), " \t\n"), MaxSummaryBytes),
	}
	listed := map[string]bool{}
	failures := func(cases []Case) (kept []Case) {
		for _, c := range cases[:min(len(cases), MaxFailures)] {
			c.Test, c.Finding = testName(text(c.Test)), finding(c.Finding)
			if !c.Status.bad() {
				c.Status = Failed
			}
			if !listed[c.Test] {
				listed[c.Test], kept = true, append(kept, c)
			}
		}
		return kept
	}
	clean.Failures, clean.Unreported = failures(r.Failures), failures(r.Unreported)
	clean.Counts.Failed = max(clean.Counts.Failed, len(clean.Failures)-clean.Counts.Errored)
	for _, problem := range r.Problems[:min(len(r.Problems), maxProblems)] {
		if problem = safetext.OneLine(text(problem), maxHeadlineBytes); problem == "" {
			problem = "a problem without a description"
		}
		clean.Problems = append(clean.Problems, problem)
	}
	clean.Numbers = cleanNumbers(r.Numbers, text)
	return clean
}

func cleanNumbers(numbers map[string]float64, text func(string) string) map[string]float64 {
	clean := map[string]float64{}
	for _, name := range slices.Sorted(maps.Keys(numbers)) {
		value := numbers[name]
		if name = safetext.OneLine(text(name), maxNumberNameBytes); name != "" && !math.IsNaN(value) && !math.IsInf(value, 0) && len(clean) < maxNumbers {
			clean[name] = value
		}
	}
	if len(clean) == 0 {
		return nil
	}
	return clean
}

func (s TestSet) clean() TestSet {
	digests := make([]uint64, min(len(s)/digestBytes, maxTests))
	for i := range digests {
		digests[i] = binary.BigEndian.Uint64(s[i*digestBytes:])
	}
	return setOf(digests)
}

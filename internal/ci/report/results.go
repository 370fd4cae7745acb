package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// Limits on Results. Counts and Passed stay whole where Failures is cut.
const (
	MaxFailures     = 1000
	maxRetried      = 100
	maxNumbers      = 1000
	maxProblems     = 20
	MaxSummaryBytes = 32 << 10
	// maxJobCauseBytes is the text of all causes together. Past it, each is kept as its digest.
	maxJobCauseBytes = 2 << 20
	maxDigestBytes   = 16
)

// Results is what the reports, the log and the other files of one job come to.
// Its JSON form is stored data, and part of the runner protocol.
type Results struct {
	Counts Counts `json:"counts"`
	// Failures are the first MaxFailures tests that failed or errored, each name once.
	Failures []Case `json:"failures,omitempty"`
	// Repeats counts the failures under a name that had failed before, as where one program runs in two settings.
	Repeats int `json:"repeats,omitempty"`
	// LacksCauses says that a report counts more failed assertions than it shows.
	LacksCauses bool `json:"lacks_causes,omitempty"`
	// Unreported are failures that the log shows under names that the reports lack, where those have
	// failures too. They are not counted, since most are the same failures under other names.
	Unreported []Case `json:"unreported,omitempty"`
	// Retried are the first tests that passed only on a retry. Each has the finding of its failed try, if that is known.
	Retried []Case `json:"retried,omitempty"`
	// Uncleared are the failures of earlier attempts that had a cause which the same test's failure here lacks.
	Uncleared []Case `json:"uncleared,omitempty"`
	// Passed are the tests that passed, and did not also fail.
	Passed TestSet `json:"passed,omitempty"`
	// EmptyReport says that a report of a shard has no tests. For any other job that is a problem.
	EmptyReport bool `json:"empty_report,omitempty"`
	// PartlyRun are the ctest entries whose GoogleTest program ran only this shard's part.
	PartlyRun TestSet `json:"partly_run,omitempty"`
	// FromLog says that the tests were read from the log, so each Line is one of the log.
	FromLog bool `json:"from_log,omitempty"`
	// Log is the log's own errors, which stand for a job that failed outside any test.
	Log Finding `json:"log,omitzero"`
	// Problems say why the tests may not all be here, such as a missing or broken report.
	Problems []string `json:"problems,omitempty"`

	// Numbers and Summary are what the job left for comparisons.
	Numbers map[string]float64 `json:"numbers,omitempty"`
	Summary string             `json:"summary,omitempty"`
}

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
	room := maxJobCauseBytes
	finding := func(f Finding) Finding {
		f.Causes = cleanCauses(f.Causes, text, &room)
		f.Headline, f.Excerpt = safetext.OneLine(text(f.Headline), maxHeadlineBytes), safetext.Cut(text(f.Excerpt), MaxExcerptBytes)
		f.Line = max(f.Line, 0)
		return f
	}
	bounded := func(n int) int { return min(max(n, 0), maxTests) }
	clean := Results{
		Counts:      Counts{bounded(r.Counts.Passed), bounded(r.Counts.Failed), bounded(r.Counts.Errored), bounded(r.Counts.Skipped)},
		Passed:      r.Passed.clean(),
		Repeats:     bounded(r.Repeats),
		LacksCauses: r.LacksCauses,
		EmptyReport: r.EmptyReport,
		PartlyRun:   r.PartlyRun.clean(),
		FromLog:     r.FromLog,
		Log:         finding(r.Log),
		Numbers:     cleanNumbers(r.Numbers, text),
		Summary:     safetext.Cut(strings.TrimRight(text(r.Summary), " \t\n"), MaxSummaryBytes),
	}
	test := func(c Case) Case {
		c.Test, c.Finding = testName(text(c.Test)), finding(c.Finding)
		if len(c.CasesPassed) > room {
			c.CasesPassed = nil
		}
		c.CasesRun, c.CasesPassed, room = bounded(c.CasesRun), c.CasesPassed.clean(), room-len(c.CasesPassed)
		if c.Within != "" {
			c.Within = testName(text(c.Within))
		}
		return c
	}
	listed := map[string]bool{}
	failures := func(cases []Case) (kept []Case) {
		for _, c := range cases[:min(len(cases), MaxFailures)] {
			c = test(c)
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
	for _, c := range r.Retried[:min(len(r.Retried), maxRetried)] {
		c.Status = Passed
		clean.Retried = append(clean.Retried, test(c))
	}
	clean.Counts.Failed = max(clean.Counts.Failed, len(clean.Failures)-clean.Counts.Errored)
	for _, problem := range r.Problems[:min(len(r.Problems), maxProblems)] {
		problem = safetext.OneLine(text(problem), maxHeadlineBytes)
		clean.Problems = append(clean.Problems, cmp.Or(problem, "a problem without a description"))
	}
	return clean
}

// cleanCauses takes the text that it keeps from room.
func cleanCauses(causes []Cause, text func(string) string, room *int) (clean []Cause) {
	if len(causes) > maxCauses+1 {
		causes = Finding{}.with(causes).Causes
	}
	for _, c := range causes {
		c.Text, c.Digest = text(c.Text), safetext.OneLine(c.Digest, maxDigestBytes)
		if c = c.shortened(maxCauseBytes); len(c.Text) > *room {
			c = c.shortened(0)
		}
		*room, clean = *room-len(c.Text), append(clean, c)
	}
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

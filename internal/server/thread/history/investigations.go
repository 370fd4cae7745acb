package history

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/labels"
)

// OfFindings returns the entries for an investigation that has reported on a round.
func OfFindings(run labels.Run, report triage.Report) []Entry {
	if by := report.Investigation.StoppedBy; by != "" {
		return []Entry{OfStop(run.Number, by)}
	}
	var findings []string
	for _, job := range report.Jobs {
		if job.Investigated != nil {
			findings = append(findings, job.Investigated.Findings()...)
		}
	}
	slices.Sort(findings)
	entry := Entry{Action: Investigated, Commit: run.Head, Subject: strings.Join(slices.Compact(findings), ", "), Outcome: "ended", Run: run.Number}
	return append([]Entry{entry}, ofAcceptance(run, "The base or the integration build")...)
}

// OfStop returns the entry for an investigation that something has ended early.
func OfStop(run int, by string) Entry {
	return Entry{Action: Investigated, Outcome: "stopped", Run: run, Why: "It was ended by " + by + ", so the first verdict stands."}
}

// OfRedo returns the entry for a round that the bot has started.
func OfRedo(run int) Entry {
	return Entry{Action: Redone, Run: run, Why: "What a bad machine failed is done again elsewhere, and that result counts."}
}

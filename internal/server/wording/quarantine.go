package wording

import (
	"fmt"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
)

// KindReleased is the comment that says that a quarantine has ended by itself.
const KindReleased = "released"

const failuresCountAgain = "Its failures reject pull requests again."

func (l Links) flaky(repo string) string { return l.to("/flaky?repository=%s", repo) }

// quarantineBegun answers `quarantine`.
func (t Thread) quarantineBegun(c commands.Command) string {
	return fmt.Sprintf("**Quarantined.** %s still runs, but up to and including %s (UTC) a failure with its known cause rejects no pull request of this repository, "+
		"provided that an integration build of its branch shows that no other test is missing. "+
		"It is released earlier once it has passed %d integration builds in a row over at least %d days. A run that has already failed needs `please retest`.",
		link(Code(c.Test), t.Links.flaky(t.Repo)), c.Until.Format(time.DateOnly), triage.RecoveryPasses, triage.RecoveryDays)
}

// QuarantineRecovered says that a test has passed for long enough.
func QuarantineRecovered(test string, passes int, since time.Time) string {
	return fmt.Sprintf("**Released from quarantine.** %s has passed %s in a row since %s. %s",
		Code(test), Plural(passes, "integration build"), since.UTC().Format(time.DateOnly), failuresCountAgain)
}

// QuarantineExpired says that a quarantine has come to its end.
func QuarantineExpired(test string, endsAt time.Time) string {
	return fmt.Sprintf("**Released from quarantine.** The quarantine of %s ran out on %s. %s A lead can renew it with `quarantine`.",
		Code(test), triage.LastDay(endsAt), failuresCountAgain)
}

// quarantineNote follows the name of a failed test.
func quarantineNote(f triage.Failure) string {
	switch q := f.Quarantine; {
	case q != nil:
		return fmt.Sprintf(", **quarantined** by %s until %s: %s", Code(q.By), triage.LastDay(q.EndsAt), Code(q.Reason))
	case f.UnknownCause:
		return ", whose quarantine does not cover this failure"
	}
	return ""
}

// addQuarantine says what a pass rests on.
func (t Thread) addQuarantine(p *page, report *triage.Report) {
	if report.OnlyQuarantined() {
		p.addf("Only %s failed, each with its known cause, so the run counts as passed. If this pull request is meant to fix one of them, it has not.",
			link("quarantined tests", t.Links.flaky(t.Repo)))
	}
}

func orQuarantined(report *triage.Report) string {
	if report.HasQuarantined() {
		return " or is quarantined"
	}
	return ""
}

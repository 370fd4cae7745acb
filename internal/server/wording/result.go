package wording

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// result is the comment at the end of a run. Programs read its first line.
func (t Thread) result(run labels.Run) string {
	var p page
	queued, report := t.Runs[run.Number], t.Triage[run.Number]
	verdict, verb := "-1", "failed"
	if run.Phase == labels.RunPassed {
		verdict, verb = "+1", "passed"
	} else if acceptedAutomatically(run) {
		verdict, verb = "+1", "accepted with known failures"
	}
	if run.Kind != labels.PrecheckRun && run.Kind != labels.PartialRun {
		p.add(verdict)
	}
	news := fmt.Sprintf("**%s %s** at %s, merged onto %s of %s.", runName(run), verb, Commit(run.Head), Commit(run.BaseTip), Code(run.Base))
	if queued.External != nil {
		// The executor chooses what it merges onto.
		news = fmt.Sprintf("**%s %s** at %s, in %s.", runName(run), verb, Commit(run.Head), ci.Executor)
	}
	if url := t.Links.run(queued.ID); url != "" {
		news += " " + link("Details", url)
	}
	p.add(news)
	if run.Investigating {
		p.add(LookingIntoIt)
	}
	if queued.External != nil {
		addExternalNotes(&p, run, queued)
	} else if len(queued.Jobs) == 0 && !queued.PipelineFile.Broken() {
		p.add("No job ran: " + plain(queued.Detail))
	}
	if run.Kind == labels.PartialRun {
		p.add(t.afterPartialRun())
	}
	addPipelineFile(&p, run, queued.PipelineFile)
	addCaveat(&p, queued)
	t.addQuarantine(&p, &report)
	addLeftOut(&p, run)
	addOmissions(&p, queued)

	// A list takes at most half of the room that is left, which keeps some for what follows.
	found := t.findingsOf(queued, &report)
	p.add(found.tally())
	t.addInvestigation(&p, run, &report)
	found.addUnexplained(&p)
	p.list(found.troubledJobs())
	t.addNumbersOver(&p, &report)
	t.addBaselines(&p, run, &report)
	if run.Phase != labels.RunPassed {
		p.add(t.nextAfterFailure(run, queued, &report))
	}
	t.addPassesOnRetry(&p, queued.Jobs)
	addDifferences(&p, &report)
	found.addExplained(&p)
	addCommitsSince(&p, &report)
	addOtherNumbers(&p, &report)
	p.foldedList(found.otherJobs())
	p.foldedList("Settings", settings(run))
	addResultText(&p, queued)
	addSummaries(&p, &report)
	return p.String()
}

// afterPartialRun says what the tests still lack.
func (t Thread) afterPartialRun() string {
	b, blocked := lists.Find(t.View.Blockers, func(b labels.Blocker) bool { return b.Kind == labels.BlockedByTests })
	switch {
	case t.View.Tests == labels.Pending:
		return "A partial run does not allow a merge. Comment `please test` for the full one."
	case blocked:
		return "This was a partial run. " + t.Why(b)
	}
	return "This was a partial run. The full run's result stands."
}

func acceptedAutomatically(run labels.Run) bool { return run.Override != "" && run.OverriddenBy == "" }

func (t Thread) nextAfterFailure(run labels.Run, queued ci.Run, report *triage.Report) string {
	retest := "Comment `retest` to repeat only what failed."
	if queued.External != nil {
		retest = "Comment `please test` to run it all again."
	}
	fix := adviceOnFixes(run, report)
	retest = cmp.Or(nextAfterFindings(report), fix, retest)
	concern := report.Concern()
	switch {
	case queued.Outcome == ci.OutcomeConflict:
		return "Resolve the conflict and push."
	case queued.PipelineFile.Broken():
		return nextAfterBrokenFile(run, queued.PipelineFile)
	case run.Kind == labels.PrecheckRun:
		return "Push a fix, or comment `code-checks` to run it again."
	case len(queued.Jobs) == 0 && queued.External == nil:
		return ""
	case acceptedAutomatically(run):
		return joinSentences(fmt.Sprintf("**Accepted automatically** as %s, because all that fails this run fails %s with the same cause%s, "+
			"and this repository has `accept_ib_failures`. If this pull request is meant to fix one of them, it has not.", Code(run.Override), whereKnown(report), orQuarantined(report)), fix)
	case concern == triage.ConcernUnexplained || run.Override != "" || !t.follows(run):
		return retest
	}
	news := "**Nothing that fails this run is new.**"
	if concern == triage.ConcernAttempt {
		news = "**Nothing that failed in the last attempts is new.**"
	}
	offer := joinSentences(news, t.concernWords(concern, report.HasQuarantined()), retest)
	reasons := t.Policy.OverrideReasons
	if len(reasons) == 0 {
		return offer
	}
	reason := reasons[max(0, slices.Index(reasons, config.IBFailure))]
	line := commands.Command{Kind: commands.Override, Reason: reason}.Line("")
	return offer + " Unless this pull request is meant to fix these failures, a tester can accept them with:\n\n" + block(line)
}

func whereKnown(report *triage.Report) string {
	if failsInBase(report) {
		return "without this pull request"
	}
	return "in the IB"
}

// adviceOnFixes is empty unless the branch has fixed a failure since the run's base. A retest stays on that base.
func adviceOnFixes(run labels.Run, report *triage.Report) string {
	count := report.FixedLater()
	if count == 0 {
		return ""
	}
	request := "`please test`"
	if run.Kind == labels.BuildRun {
		request = "`please build`"
	}
	if run.Asked != (config.Target{}) || len(run.With)+len(run.Stages) > 0 {
		request += ", with this run's options,"
	}
	return fmt.Sprintf("A later integration build shows that %s has fixed %s since this run's base: %s would take in the fix.",
		Code(run.Base), Plural(count, "failure"), request)
}

// Why returns a blocker's reason. The state machine knows no triage, and would advise a retest that cannot pass.
func (t Thread) Why(b labels.Blocker) string {
	if b.Kind != labels.BlockedByTests || !b.Failed {
		return b.Why
	}
	for _, run := range t.View.Runs {
		if advice := adviceOnFixes(run, new(t.Triage[run.Number])); advice != "" && run.Phase == labels.RunFailed && run.Override == "" && t.follows(run) {
			return "The tests failed. " + advice
		}
	}
	return b.Why
}

// follows tells whether the tests label follows a run, as it must for an override to cover it.
func (t Thread) follows(run labels.Run) bool {
	return run.Kind == labels.TestRun && (run.Required || !slices.ContainsFunc(t.View.Runs, func(other labels.Run) bool {
		return other.Kind == labels.TestRun && other.Required && !other.Outdated
	}))
}

// concernWords says what to weigh before accepting failures of which none is new.
func (t Thread) concernWords(concern triage.Concern, quarantined bool) string {
	why := map[triage.Concern]string{
		triage.ConcernAttempt:   "an earlier attempt of a job failed in another way, and no retry has shown that to pass",
		triage.ConcernBlocked:   "the jobs that need a failed one did not run",
		triage.ConcernNoTest:    "a job failed outside its tests, which may not have run",
		triage.ConcernNameOnly:  "some causes could not be compared",
		triage.ConcernFlaky:     "a flaky test may pass if it is run again",
		triage.ConcernEnding:    "a job did not run all the IB's tests, or one failed more often, or its exit code or an error outside its tests differs, so more may have gone wrong",
		triage.ConcernNumber:    "a job did not leave a number that the IB has and that has a threshold",
		triage.ConcernUncounted: "no integration build ran that job to its end, so tests may be missing here",
		triage.ConcernOlder:     "the IB nearest to this run's base has no result for a failed job, and the base may have a fix that the older IB lacks",
	}[concern]
	switch {
	case why == "":
		return ""
	case t.Policy.AcceptIBFailures, quarantined:
		return "It is not accepted automatically, because " + why + "."
	}
	return "Note that " + why + "."
}

func (t Thread) addBaselines(p *page, run labels.Run, report *triage.Report) {
	if report.Unconfirmed {
		p.addf("Some integration builds of %s were left out: the commits between were not listed by GitHub, "+
			"so this run's base is not known to contain theirs.", Code(run.Base))
	} else if report.Compared && len(report.Baselines) == 0 && len(report.Jobs) > 0 {
		p.addf("No integration build of %s, up to this run's base, has a result to compare with.", Code(run.Base))
	}
	for _, b := range report.Baselines[:min(len(report.Baselines), maxNames)] {
		if b.Confidential {
			p.addf("Compared%s with an integration build that takes in private code, so only its verdicts are given here.", scopeOf(b, report))
			continue
		}
		name := link(Code(b.Name), t.Links.run(b.RunID))
		p.addf("Compared%s with the integration build %s, %s old, at %s.%s",
			scopeOf(b, report), name, duration(report.At.Sub(b.CreatedAt)), Commit(b.Commit), distance(b, run))
	}
}

// scopeOf names the jobs that a baseline is for, where there are several.
func scopeOf(b triage.Baseline, report *triage.Report) string {
	if len(report.Baselines) == 1 {
		return ""
	}
	var jobs []string
	for _, job := range report.Jobs {
		if name := joinSentences(job.Unsharded().Label(), job.Flavour); job.Baseline == b.RunID && !slices.Contains(jobs, name) {
			jobs = append(jobs, name)
		}
	}
	return " " + joined(jobs, "and", 4)
}

func distance(b triage.Baseline, run labels.Run) string {
	switch {
	case b.Commit == run.BaseTip:
		return " That is this run's base."
	case b.Since == nil:
		return " This run's base is later, and the commits between were not listed."
	}
	return fmt.Sprintf(" %s came along since, which may be at fault too.", Plural(b.Since.Count, "commit"))
}

func addCommitsSince(p *page, report *triage.Report) {
	b := report.Main()
	if b == nil || b.Since == nil || b.Confidential {
		return
	}
	items := lists.Map(b.Since.Listed, func(c triage.Commit) string { return Commit(c.SHA) + " " + Code(c.Subject) })
	if more := b.Since.Count - len(items); more > 0 {
		items = append(items, fmt.Sprintf("and %d more", more))
	}
	p.foldedList(Plural(b.Since.Count, "commit")+" since the integration build", items)
}

func addDifferences(p *page, report *triage.Report) {
	value := func(text string) string {
		if text == "" {
			return "not reported"
		}
		return Code(text)
	}
	var items []string
	matters := false
	for _, job := range report.Jobs {
		if b := report.Baseline(job); b != nil && b.Confidential {
			continue
		}
		for _, d := range job.Differences {
			item := fmt.Sprintf("%s: %s is %s here, and was %s", Code(job.Flavour), Code(d.Fact), value(d.Here), value(d.Baseline))
			if !slices.Contains(items, item) {
				items = append(items, item)
			}
			matters = matters || len(job.Failures) > 0 || slices.ContainsFunc(job.Numbers, func(n triage.Number) bool { return n.Over })
		}
	}
	const title = "The GPU environment differs from the integration build's"
	if !matters {
		p.foldedList(title, items)
		return
	}
	p.add("**" + title + "**")
	p.list(items)
}

// ResultDiscarded follows the result of a run that failed only for that reason.
const ResultDiscarded = "I could not read the result of a run, and an admin discarded it, so the run counts as failed. " +
	"Comment `please test` to start a new one."

package wording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// LookingIntoIt stands in a result until its investigation ends.
const LookingIntoIt = "**I am looking into it**, by running what failed again with and without this pull request. The finding will be added here."

// InvestigationEnded takes its place if there will be no finding.
func InvestigationEnded(by string) string {
	return "The investigation was ended by " + by + ", so the first verdict stands."
}

// WhatEndedInvestigation names what has kept a thread from waiting for the investigation of a round.
func WhatEndedInvestigation(view labels.View, queued ci.Run, round int) string {
	run, kept := lists.Find(view.Runs, func(run labels.Run) bool { return run.Number == queued.Owner.Sequence })
	switch {
	case view.State == labels.Merged:
		return "the merge"
	case view.State != labels.Open:
		return "closing the pull request"
	case !kept && len(queued.Checkouts) > 0 && queued.Checkouts[0].Heads[0].SHA != view.Head:
		return "a push"
	case !kept && len(queued.Checkouts) > 0 && queued.Checkouts[0].BaseBranch != view.Base:
		return "a change of the base branch"
	case !kept:
		return "a newer request"
	case run.Round > round:
		return "`retest`"
	case run.Override != "":
		return "an override"
	}
	return "`abort`"
}

// addInvestigation says what running the failed jobs again has shown.
func (t Thread) addInvestigation(p *page, run labels.Run, report *triage.Report) {
	var items []string
	for _, job := range report.Jobs {
		if found := job.Redone; found != nil {
			items = append(items, fmt.Sprintf("%s was done again elsewhere, as %s is at fault for its failure in %s. This result counts.",
				jobName(job.JobKey), Machine(found.Machine, Code), link("the first attempt", t.attemptURL(found.ID, found.Number))))
		}
		if found := job.Investigated; found != nil && found.Done {
			items = append(items, t.findingsOn(found, run)...)
		}
	}
	if by := report.Investigation.StoppedBy; by != "" {
		p.add(InvestigationEnded(by))
	}
	if len(items) > 0 {
		p.add("**Whose fault it is**")
		p.list(items)
	}
}

// findingsOn has one item for the failures of a job that have the same evidence.
func (t Thread) findingsOn(found *triage.JobInvestigation, run labels.Run) (items []string) {
	if len(found.Proofs) == 0 {
		return []string{jobName(found.JobKey) + " was not run again, as " + Limit(*found, Code) + "."}
	}
	groups, tests := GroupProofs(found.Proofs)
	change := Change(len(run.With))
	for _, proof := range groups {
		subject := jobName(found.JobKey)
		if named := lists.Filter(tests[proof], func(test string) bool { return test != "" }); len(named) == 1 {
			subject = Code(named[0]) + " in " + subject
		} else if len(named) > 1 {
			subject = "each of " + codes(named, 5) + " in " + subject
		}
		class := "undecided"
		if proof.Class != "" {
			class = classWords(proof.Class)
		}
		items = append(items, fmt.Sprintf("**%s**: %s %s. %s", class, subject, Evidence(proof, *found, change, Code), Consequence(proof, *found, Code)))
	}
	if links := t.trialLinks(found); links != "" {
		items[len(items)-1] += "\n  " + links
	}
	return items
}

// GroupProofs returns each evidence once, without its Test, and the tests that have it.
func GroupProofs(proofs []triage.Proof) (groups []triage.Proof, tests map[triage.Proof][]string) {
	tests = map[triage.Proof][]string{}
	for _, proof := range proofs {
		test := proof.Test
		if proof.Test = ""; tests[proof] == nil {
			groups = append(groups, proof)
		}
		tests[proof] = append(tests[proof], test)
	}
	return groups, tests
}

// Change names what a run with so many companions tests.
func Change(companions int) string {
	if companions > 0 {
		return "this PR and its companions"
	}
	return "this PR"
}

func (t Thread) attemptURL(job int64, attempt int) string {
	return t.Links.log(ci.Job{ID: job, State: ci.StateEnded, Attempt: attempt}, 0)
}

func (t Thread) trialLinks(found *triage.JobInvestigation) string {
	var with, without []string
	first := triage.Trial{Job: found.ID, Attempt: found.Number, WithPR: true, Machine: found.Machine}
	for _, trial := range append([]triage.Trial{first}, found.Trials...) {
		text := link(Code(trial.Machine.Runner), t.attemptURL(trial.Job, trial.Attempt))
		if trial.WithPR {
			with = append(with, text)
		} else {
			without = append(without, text)
		}
	}
	if t.Links == "" || len(found.Trials) == 0 {
		return ""
	}
	text := "Logs with it: " + strings.Join(with, ", ") + "."
	if len(without) > 0 {
		text += " Without it: " + strings.Join(without, ", ") + "."
	}
	if slices.ContainsFunc(found.Trials, func(trial triage.Trial) bool { return trial.Reused }) {
		text += " The base had been run already."
	}
	return text
}

// Quote marks a name in a sentence: Code for a comment, and nothing for a page.
type Quote func(name string) string

// Machine names one in a sentence.
func Machine(m ci.Machine, quote Quote) string {
	switch len(m.Cards) {
	case 0:
		return "the runner " + quote(m.Runner)
	case 1:
		return "the card " + quote(m.Cards[0]) + " of " + quote(m.Runner)
	}
	return "the set of cards " + strings.Join(lists.Map(m.Cards, quote), ", ") + " of " + quote(m.Runner)
}

// Evidence completes a sentence that starts with a test. change names the pull request.
func Evidence(proof triage.Proof, found triage.JobInvestigation, change string, quote Quote) string {
	with, without := proof.With, proof.Without
	if proof.Class == triage.Machine {
		failed, passed := with.Failed+without.Failed, with.Passed+without.Passed
		how := "with and without " + change
		if without.Failed == 0 {
			how = "which another investigation has found bad"
		}
		return fmt.Sprintf("fails %d of %[1]d on %s, %s, and passes %d of %[4]d elsewhere", failed, Machine(found.Machine, quote), how, passed)
	}
	text := fmt.Sprintf("fails %d of %d with %s%s, and ", with.Failed, with.Ran(), change, onMachines(with, found.UsesGPU()))
	switch {
	case proof.BaseLacks:
		return text + "does not exist or is skipped without it"
	case without.Ran() == 0:
		return text + "has no result without it"
	case without.Ran() == 1 && without.Passed == 1:
		return text + "passes without it"
	case without.Failed == 0:
		return text + fmt.Sprintf("passes %d of %[1]d without it", without.Passed)
	}
	text += fmt.Sprintf("fails %d of %d without it%s, ", without.Failed, without.Ran(), onMachines(without, found.UsesGPU()))
	if without.Otherwise+with.Otherwise > 0 {
		return text + "but not provably in the same way"
	}
	return text + "in the same way"
}

func onMachines(tally triage.Tally, cards bool) string {
	if tally.Machines < 2 {
		return ""
	}
	count, things := fmt.Sprint(tally.Machines), " runners"
	if tally.Machines == 2 {
		count = "two"
	}
	if cards {
		things = " cards"
	}
	return " on " + count + things
}

// Consequence says what follows from a finding, where its class does not.
func Consequence(proof triage.Proof, found triage.JobInvestigation, quote Quote) string {
	switch {
	case proof.Class == triage.Machine:
		return drainWords[found.Drain]
	case proof.Class == triage.Flaky && proof.BaseFlakes:
		return "The base flakes too."
	case proof.Class == triage.Flaky:
		return "The base was not seen to flake, so the change may have brought a race."
	case proof.Class != "":
		return ""
	case found.Limit == "":
		return "The evidence is too thin, so the first verdict stands."
	case found.Limit == triage.LimitBudget:
		return "The first verdict stands, as " + Limit(found, quote) + "."
	}
	return "The evidence is too thin, as " + Limit(found, quote) + ". The first verdict stands."
}

var drainWords = map[triage.Drain]string{
	triage.Drained:        "That card is drained.",
	triage.KeptLastCard:   "It was not drained, as its flavour has no other card in service.",
	triage.KeptTooMany:    "It was not drained, as investigations have taken out as many cards of its flavour as they may. An admin should look at it.",
	triage.KeptOnePerPull: "It was not drained, as a pull request can have only one card drained. An admin should look at it.",
	triage.KeptNoCard:     "An admin should look at it.",
}

// Limit says why the investigation of a job stopped short.
func Limit(found triage.JobInvestigation, quote Quote) string {
	switch found.Limit {
	case triage.LimitBudget:
		return "the budget of card time for investigations on " + quote(found.LimitFlavour) + " is spent"
	case triage.LimitStage:
		return "the stage " + quote(found.LimitStage) + " has secrets or has opted out (" + quote("investigate") + ")"
	case triage.LimitBaseBuild:
		return "the base does not build, or does not have this job"
	case triage.LimitNoResult:
		return "a run found no runner, or did not come to the test"
	case triage.LimitTrials:
		return "no job is run more often"
	}
	return ""
}

func failsInBase(report *triage.Report) bool { return finds(report, triage.AlsoInBase) }

func finds(report *triage.Report, class triage.Class) bool {
	return slices.ContainsFunc(report.Jobs, func(job triage.Job) bool { return len(job.Investigated.Tests(class)) > 0 })
}

// nextAfterFindings is the advice that an investigation has settled, or empty.
func nextAfterFindings(report *triage.Report) string {
	if len(report.ToRedo()) > 0 {
		return "What the bad machine failed is done again elsewhere, and that result counts."
	}
	if finds(report, triage.New) {
		return "This pull request brings the new failures: push a fix."
	}
	return ""
}

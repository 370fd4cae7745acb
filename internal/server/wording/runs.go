package wording

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/labels"
)

// runName says what a run is, such as "Optional tests for `15.0/arm64`".
func runName(run labels.Run) string {
	name := "Tests"
	switch {
	case run.Kind == labels.PrecheckRun:
		return "Pre-check"
	case run.Kind == labels.BuildRun:
		name = "Build"
	case run.Kind == labels.PartialRun:
		name = "Partial tests (" + codes(run.Stages, maxNames) + ")"
	case run.Repeat:
		name = "Repeated tests"
	case !run.Required:
		name = "Optional tests"
	}
	if run.Target != (config.Target{}) {
		name += " for " + Code(run.Target.String())
	}
	return name
}

// settings lists what is in force for a run, other than the defaults.
func settings(run labels.Run) []string {
	var lines []string
	if len(run.Enabled) > 0 {
		lines = append(lines, "Enabled: "+codes(run.Enabled, 20))
	}
	for _, test := range slices.Sorted(maps.Keys(run.EnabledByPath)) {
		lines = append(lines, fmt.Sprintf("%s is on because a changed path matches %s; `enable none` turns it off",
			Code(test), Code(run.EnabledByPath[test])))
	}
	switch {
	case len(run.Flavours) > 0:
		lines = append(lines, "GPUs: "+codes(run.Flavours, 20))
	case len(run.GPUs) > 0 && !slices.Contains(run.Enabled, config.GPUTest):
		lines = append(lines, "GPUs: "+codes(run.GPUs, 20)+", but no GPU test runs without `enable gpu`")
	}
	if len(run.Workflows) > 0 {
		lines = append(lines, "Workflows: "+codes(run.Workflows, 30))
	}
	for _, other := range run.Beside {
		lines = append(lines, fmt.Sprintf("Beside %s at %s of %s", Code(other.Repository.Name), Commit(other.BaseSHA), Code(other.BaseBranch)))
	}
	for _, companion := range run.With {
		line := "With " + Code(companion.Ref.String())
		if companion.State == labels.Merged {
			line += ", merged"
		} else if companion.Head != "" {
			line += " at " + Commit(companion.Head)
		}
		lines = append(lines, line)
	}
	for _, name := range slices.Sorted(maps.Keys(run.Variables)) {
		lines = append(lines, Code(name+"="+run.Variables[name]))
	}
	return lines
}

func jobName(job ci.JobKey) string {
	if !job.UsesGPU() {
		return Code(job.Label())
	}
	return Code(job.Label()) + " on " + Code(job.Flavour)
}

// outcomeWords says how a job or a run ended.
func outcomeWords(outcome ci.Outcome) string {
	words := map[ci.Outcome]string{
		ci.OutcomeTimedOut:   "timed out",
		ci.OutcomeConflict:   "merge conflict",
		ci.OutcomeNoRunner:   "no runner",
		ci.OutcomeInfraError: "infrastructure error",
	}
	return cmp.Or(words[outcome], string(outcome))
}

func (t Thread) jobLine(job ci.Job) string {
	line := jobName(job.JobKey)
	if job.Optional {
		line += " (optional)"
	}
	line += ": " + jobState(job)
	if job.Simulated && job.UsesGPU() {
		line += " (simulated GPU)"
	}
	if job.URL != "" {
		line += " · " + link("details", job.URL)
	} else if url := t.Links.log(job, 0); url != "" && job.AttemptID != 0 && !job.External {
		line += " · " + link("log", url)
	}
	switch {
	case job.Conflict != nil && len(job.Conflict.Files) > 0:
		line += "\n  In " + codes(job.Conflict.Files, 10)
	case job.Detail != "" && job.Outcome != ci.OutcomePassed && job.Outcome != ci.OutcomeSkipped:
		line += "\n  " + Code(job.Detail)
	}
	return line + t.failedAttempts(job)
}

func jobState(job ci.Job) string {
	if job.External {
		return externalJobState(job)
	}
	switch job.State {
	case ci.StateWaiting:
		return "waits for an earlier stage" + runnersNote(job)
	case ci.StateQueued:
		place := fmt.Sprint(job.Place)
		if job.Place >= queue.MaxPlace {
			place += " or later"
		}
		return "queued, place " + place + runnersNote(job)
	case ci.StateRunning:
		return "running on " + Code(job.Runner)
	}
	switch job.Outcome {
	case ci.OutcomePassed:
		if job.PassedOnRetry() {
			return "passed on a retry in " + duration(job.EndedAt.Sub(job.StartedAt))
		}
		return "passed in " + duration(job.EndedAt.Sub(job.StartedAt))
	case ci.OutcomeSkipped:
		return "skipped, because a stage that it needs did not pass"
	}
	return "**" + outcomeWords(job.Outcome) + "**"
}

func runnersNote(job ci.Job) string {
	switch {
	case job.Paused != "":
		return "; **its flavour is paused**: " + Code(job.Paused)
	case job.LiveRunners == 0 && job.Launchers > 0:
		return "; a launcher starts its runner"
	case job.LiveRunners == 0:
		return "; **no live runner** can take it"
	}
	return "; " + Plural(job.LiveRunners, "live runner")
}

// addCaveat keeps a pass from being read as proof of more than was run.
func addCaveat(p *page, queued ci.Run) {
	if queued.Outcome == ci.OutcomePassed && queued.Detail != "" {
		p.add("**Note:** " + plain(queued.Detail) + ".")
	}
}

func addLeftOut(p *page, run labels.Run) {
	if len(run.LeftOut) > 0 {
		p.add("**Left out:** " + codes(run.LeftOut, 20) + ", which the configuration no longer has.")
	}
}

func (t Thread) addRun(p *page, run labels.Run, progress bool) {
	queued, report := t.Runs[run.Number], t.Triage[run.Number]
	state := string(run.Phase)
	switch {
	case run.Phase == labels.RunWaiting:
		state = "waiting for the pre-check"
	case acceptedAutomatically(run):
		state = "failed as the integration build does, accepted automatically as " + Code(run.Override)
		if failsInBase(&report) {
			state = "failed as its base does, accepted automatically as " + Code(run.Override)
		}
	case run.Phase == labels.RunPassed && queued.Outcome == ci.OutcomeFailed:
		state = "passed, but for quarantined tests"
	case run.Investigating:
		state = "failed, and what failed is being run again to learn whose fault it is"
	case run.Override != "":
		state = fmt.Sprintf("failed, accepted by %s as %s", Code(run.OverriddenBy), Code(run.Override))
	case run.Outdated:
		state = "still running, but no longer counts"
	case run.Phase == labels.RunStarted && queued.External != nil:
		state = externalProgress(queued)
	case run.Phase == labels.RunFailed && report.Apply(queued.Verdict()).State() == ci.VerdictRejected:
		state = "failed, because a number is over its threshold"
		if report.RejectsUncompared() {
			state = "failed, because a number could not be compared"
		}
	}
	name := runName(run)
	if queued.ID != 0 {
		name = link(name, t.Links.run(queued.ID))
	}
	p.addf("**%s** at %s: %s", name, Commit(run.Head), state)
	addPipelineFile(p, run, queued.PipelineFile)
	addCaveat(p, queued)
	addLeftOut(p, run)
	var jobs []string
	for _, job := range newsFirst(queued.Jobs) {
		if progress || run.Phase != labels.RunStarted {
			jobs = append(jobs, t.jobLine(job))
		} else if job.Paused != "" {
			// A pause is shown even without progress, because it should change the comment.
			jobs = append(jobs, Code(job.Paused))
		}
	}
	if run.Phase == labels.RunPassed || run.Outdated {
		if run.Phase == labels.RunPassed {
			t.addPassesOnRetry(p, queued.Jobs)
		}
		p.foldedList(Plural(len(jobs), "job"), jobs)
	} else {
		p.list(jobs)
	}
	p.foldedList("Settings", settings(run))
}

// newsFirst keeps what has failed or runs out of the fold of a long list.
func newsFirst(jobs []ci.Job) []ci.Job {
	if len(jobs) <= maxUnfolded {
		return jobs
	}
	rank := func(job ci.Job) int {
		if job.WentWrong() {
			return -1
		}
		return slices.Index([]ci.State{ci.StateRunning, ci.StateQueued, ci.StateWaiting, ci.StateEnded}, job.State)
	}
	return slices.SortedStableFunc(slices.Values(jobs), func(a, b ci.Job) int { return rank(a) - rank(b) })
}

func joinSentences(sentences ...string) string {
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

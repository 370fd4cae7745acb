package queue

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
)

// severity ranks what can end a run: the first that a deciding job has is the run's outcome.
var severity = []ci.Outcome{
	ci.OutcomeConflict, ci.OutcomeFailed, ci.OutcomeTimedOut, ci.OutcomeInfraError, ci.OutcomeNoRunner, ci.OutcomeCancelled, ci.OutcomeSkipped,
}

// conclude ends a run whose jobs all have. A pass says what it does not prove.
func (p *progress) conclude() error {
	p.run.Outcome, p.run.EndedAt = string(p.verdict()), p.tx.Now()
	if ci.Outcome(p.run.Outcome) != ci.OutcomePassed {
		return nil
	}
	run, err := specOf(p.run)
	p.run.Detail = strings.Join(p.caveats(run), "; ")
	return err
}

func (p *progress) onlyOptional() bool {
	return !slices.ContainsFunc(p.jobs, func(j *job) bool { return !j.spec.Optional })
}

// verdict goes by the required jobs. Without any it goes by the optional ones, or such a run could not fail.
func (p *progress) verdict() ci.Outcome {
	allDecide := p.onlyOptional()
	for _, outcome := range severity {
		if slices.ContainsFunc(p.jobs, func(j *job) bool { return (allDecide || !j.spec.Optional) && j.endedAs(outcome) }) {
			return outcome
		}
	}
	return ci.OutcomePassed
}

func (p *progress) caveats(run ci.RunSpec) (caveats []string) {
	if p.onlyOptional() {
		caveats = append(caveats, "only optional stages ran")
	}
	if run.Kind != ci.KindTest {
		return caveats
	}
	var untested []string
	for _, flavour := range run.Flavours {
		if !slices.ContainsFunc(p.jobs, func(j *job) bool { return j.Flavour == flavour.Name && j.endedAs(ci.OutcomePassed) }) {
			untested = append(untested, flavour.Name)
		}
	}
	if len(untested) > 0 {
		caveats = append(caveats, "no GPU job passed on "+strings.Join(untested, ", "))
	} else if len(run.Flavours) == 0 && containsFold(run.Enabled, config.GPUTest) {
		caveats = append(caveats, "GPU tests are enabled, but for no flavour")
	}
	return caveats
}

// impossibleFlavours were asked for by name, though no stage of the pipeline would ever run on them.
func impossibleFlavours(run ci.RunSpec) (names []string) {
	if run.Kind != ci.KindTest || run.Pipeline == nil {
		return nil
	}
	for _, flavour := range run.Flavours {
		taken := slices.ContainsFunc(run.Pipeline.Stages, func(s *config.Stage) bool { return s.GPU != nil && s.GPU.Takes(flavour) })
		if !taken && containsFold(run.GPUs, flavour.Name) {
			names = append(names, flavour.Name)
		}
	}
	return names
}

package queue

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
)

// severity ranks what can end a run: the first that a deciding job has is the run's outcome.
var severity = []Outcome{
	OutcomeConflict, OutcomeFailed, OutcomeTimedOut, OutcomeInfraError, OutcomeNoRunner, OutcomeCancelled, OutcomeSkipped,
}

// conclude ends a run whose jobs all have. A pass says what it does not prove.
func (p *progress) conclude() error {
	p.run.Outcome, p.run.EndedAt = string(p.verdict()), p.tx.Now()
	if Outcome(p.run.Outcome) != OutcomePassed {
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
func (p *progress) verdict() Outcome {
	allDecide := p.onlyOptional()
	for _, outcome := range severity {
		if slices.ContainsFunc(p.jobs, func(j *job) bool { return (allDecide || !j.spec.Optional) && j.endedAs(outcome) }) {
			return outcome
		}
	}
	return OutcomePassed
}

func (p *progress) caveats(run RunSpec) (caveats []string) {
	if p.onlyOptional() {
		caveats = append(caveats, "only optional stages ran")
	}
	if run.Kind != KindTest {
		return caveats
	}
	var untested []string
	for _, flavour := range run.Flavours {
		if !slices.ContainsFunc(p.jobs, func(j *job) bool { return j.Flavour == flavour.Name && j.endedAs(OutcomePassed) }) {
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
func impossibleFlavours(run RunSpec) (names []string) {
	if run.Kind != KindTest || run.Pipeline == nil {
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

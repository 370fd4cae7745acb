package labels

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// AdoptedRun is a run that another bot asked for.
type AdoptedRun struct {
	Kind RunKind
	// Phase is RunWaiting for a request that nothing has picked up yet.
	Phase Phase
	// Target is as far as it is known: its Release may be only the flavour of the branch's.
	Target   config.Target
	Required bool
	// Request is the id of the comment that asked for it, or 0.
	Request int64
	// Since, if not zero, is when it was handed over. It becomes the run's AskedAt.
	Since time.Time
}

// takeRuns takes the reported runs, and of a kind that has none, what its label says.
func (a *adopting) takeRuns() Need {
	if a.branch() == nil {
		return nil
	}
	for _, reported := range a.Reported {
		if need := a.takeRun(reported, false); need != nil {
			return need
		}
	}
	phases := map[Status]Phase{Started: RunWaiting, Approved: RunPassed, Rejected: RunFailed}
	for _, kind := range []RunKind{PrecheckRun, TestRun} {
		subject := labelTests
		if kind == PrecheckRun {
			subject = labelPrecheck
		}
		switch status := a.statusOf(subject); {
		case phases[status] == "", slices.ContainsFunc(a.Reported, func(r AdoptedRun) bool { return r.Kind == kind }):
		case a.StaleReason != "":
			a.find(Refused, statusLabel(subject, status), a.StaleReason, stamp{})
		case status == Started && a.awaitsPrecheck():
			// The other bot would have handed it over after the pre-check.
			request, _, need := a.lastBy(func(c oldCommand) bool { return c.command.Kind == commands.Test && !c.unanswered })
			if need != nil {
				return need
			}
			a.find(Waiting, string(commands.Test), whyNeverHandedOver, request.Stamp)
		default:
			if need := a.takeRun(AdoptedRun{Kind: kind, Phase: phases[status], Required: true}, true); need != nil {
				return need
			}
		}
	}
	if _, known := a.precheckRun(); !known && a.awaitsPrecheck() && a.isOpen() && a.standing() == Ready && !a.precheckDue() {
		a.find(Waiting, labelPrecheck, whyPrecheck(Pending, false), stamp{})
	}
	return a.takeOverride()
}

func (a *adopting) takeRun(reported AdoptedRun, byLabel bool) Need {
	if reported.Kind == PrecheckRun && a.branch().Precheck == nil {
		return nil
	}
	taken, need := a.planRun(reported, byLabel)
	if need != nil {
		return need
	}
	taken.BaseTip, taken.Adopted, taken.ByLabel = a.Content.BaseTip, true, byLabel
	if !reported.Since.IsZero() {
		taken.HandedAt = reported.Since.Unix()
	}
	r := a.addRun(taken)
	if r.Phase = string(reported.Phase); r.is(RunWaiting) {
		r.Phase = string(RunStarted)
	}
	if !r.is(RunStarted) {
		r.EndedAt = a.At.Unix()
	}
	a.find(Done, string(r.subject()), whyAdoptedRun(*r, reported.Phase), r.Stamp)
	return nil
}

func (r run) subject() commands.Kind {
	if r.isKind(PrecheckRun) {
		return commands.Precheck
	}
	return r.command()
}

// planRun finds a run's request, for its settings and companions.
func (a *adopting) planRun(reported AdoptedRun, byLabel bool) (run, Need) {
	planned := run{
		Kind: string(reported.Kind), Stamp: a.byLabel(), By: person{Login: unknownLogin},
		Target: target(a.branch().Target), Required: reported.Kind != PrecheckRun,
	}
	if reported.Kind == PrecheckRun {
		return planned, nil
	}
	request, found, need := a.lastBy(func(c oldCommand) bool { return a.asksFor(c, reported) })
	if !found && need == nil && byLabel {
		// Where only optional runs were asked for, the label is theirs.
		request, found, need = a.lastBy(func(c oldCommand) bool { return c.command.Kind == commands.Test && !c.unanswered })
	}
	if need != nil {
		return run{}, need
	}
	if found {
		planned = a.planAsAsked(request)
		planned.Kind, planned.Stamp, planned.By = string(reported.Kind), request.Stamp, request.By
		if request.command.Kind == commands.Build && reported.Phase == RunWaiting {
			planned.Kind = string(BuildRun)
		}
		with, stop := a.judging(request).lookUp(firstSet(storeRefs(request.command.Options.With), request.settings.Block.With))
		if stop != nil && stop.need != nil {
			return run{}, stop.need
		}
		if stop != nil {
			a.find(Refused, labelExternal, stop.why, request.Stamp)
		}
		a.remember(with)
		planned.With = with
	}
	if !byLabel && reported.Phase != RunWaiting {
		planned.Target, planned.Required = a.placeRun(reported, planned)
	}
	return planned, nil
}

// planAsAsked leaves out the settings that came after a request, which its run never had.
func (a *adopting) planAsAsked(request oldCommand) run {
	then := a.reading
	then.Settings = request.settings
	return then.plan(request.command.Options)
}

// placeRun gives a reported run its target. It is required only if both bots would call it so.
func (a *adopting) placeRun(reported AdoptedRun, planned run) (_ target, required bool) {
	own, flavour := target(a.branch().Target), reported.Target.Release
	// Of several required runs, a later one must not hide one that has not passed.
	taken := slices.ContainsFunc(a.Runs, func(r run) bool { return r.Kind == planned.Kind && r.Required && !r.is(RunPassed) })
	if reported.Required && !taken && strings.Contains(own.Release, flavour) && slices.Contains([]string{"", reported.Target.Arch}, own.Arch) {
		return own, true
	}
	placed := target{Release: planned.Target.Release, Arch: cmp.Or(reported.Target.Arch, planned.Target.Arch)}
	if !strings.Contains(placed.Release, flavour) {
		placed.Release = flavour
	}
	return placed, false
}

// asksFor tells whether an old command can be the request behind a run.
func (a *adopting) asksFor(c oldCommand, reported AdoptedRun) bool {
	if reported.Request != 0 {
		return c.Stamp.ID == reported.Request && (c.command.Kind == commands.Test || c.command.Kind == commands.Build)
	}
	if c.unanswered || c.command.Kind != (run{Kind: string(reported.Kind)}).command() {
		return false
	}
	planned := a.planAsAsked(c)
	switch {
	case reported.Phase == RunWaiting:
		return true
	case reported.Target.Arch == "":
		return planned.Required
	}
	return slices.Contains([]string{"", reported.Target.Arch}, planned.Target.Arch) && strings.Contains(planned.Target.Release, reported.Target.Release)
}

// takeOverride accepts the failed runs if the labels say that someone has.
func (a *adopting) takeOverride() Need {
	reason, labelled := lists.Find(a.policy.OverrideReasons, func(reason string) bool { return a.hasLabel(labelTests + "-" + reason) })
	if !labelled || a.statusOf(labelTests) != Approved {
		return nil
	}
	if a.StaleReason != "" {
		a.find(Refused, labelTests+"-"+reason, a.StaleReason, stamp{})
		return nil
	}
	given, found, need := a.lastBy(func(c oldCommand) bool {
		return c.command.Kind == commands.Override && strings.EqualFold(c.command.Reason, reason)
	})
	accepted := override{Stamp: a.byLabel(), Reason: reason, By: unknownLogin}
	if found {
		accepted.Stamp, accepted.By = given.Stamp, given.By.Login
	}
	followed, verdict, why := a.decidingRuns(), Refused, whyNothingToOverride(a.Head.SHA)
	for i, r := range a.Runs {
		// A run that was asked for after the override is not the one that it covered.
		covered := r.ByLabel || r.is(RunFailed) && (r.Stamp == a.byLabel() || !accepted.Stamp.before(r.Stamp))
		if covered && slices.ContainsFunc(followed, func(f run) bool { return f.Number == r.Number }) {
			a.Runs[i].Phase, a.Runs[i].Override = string(RunFailed), accepted
			verdict, why = Done, whyOverridden(accepted)
		}
	}
	a.find(verdict, labelTests+"-"+reason, why, accepted.Stamp)
	return need
}

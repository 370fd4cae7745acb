// Package fault decides whose fault a pull request's failure is, from runs with and without it, and which
// runs it still takes. It is pure: server/investigate does the running. docs/using/investigations.md has the rules.
package fault

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	// repeatedly is how often a result must be seen before anything rests on it.
	repeatedly = 2
	// baseFailures is how often the base must fail to excuse a failure, or to condemn a machine. A pull request has no say in those runs.
	baseFailures = 3
	// baseSamples is how often the base is run to see whether it flakes too.
	baseSamples = 5
)

// Trial is how a test went in one job.
type Trial struct {
	WithPR  bool
	Machine ci.Machine
	Result  triage.Observation
}

// Evidence is all that is known of one failure.
type Evidence struct {
	// Suspect is the machine that it failed on.
	Suspect ci.Machine
	// Trials include that failure.
	Trials []Trial
	Fleet
}

// Fleet says where the job can run now.
type Fleet struct {
	SuspectServes, OthersServe bool
	// SuspectDrained says that another investigation has found the machine bad.
	SuspectDrained bool
}

func (f Fleet) hasChoice() bool { return f.SuspectServes && f.OthersServe }

// Place is where a trial should run.
type Place int

// The places.
const (
	Anywhere Place = iota
	OnSuspect
	Elsewhere
)

// Ask is a trial that is wanted.
type Ask struct {
	WithPR bool
	Place  Place
}

// Decide returns what the evidence proves so far, and the trials that could change that. They can run side by side.
func Decide(e Evidence) (triage.Proof, []Ask) {
	c := count(e)
	proof := triage.Proof{With: c.with.tally(), Without: c.without.tally(), BaseLacks: c.baseLacks}
	var asks []Ask
	proof.Class, asks = c.decide()
	proof.BaseFlakes = proof.Class == triage.Flaky && c.baseFlakes()
	if proof.Class == triage.AlsoInBase || proof.BaseFlakes {
		proof.CauseNotCompared = c.without.count(func(t Trial) bool { return t.Result == triage.FailsUncompared }) > 0
	}
	return proof, asks
}

// Reusable tells whether the base's trials for other pull requests count for this one. Passes alone do not, since the
// machines may have changed since. Nor does less than an answer while a machine is in doubt, which a flake must not clear.
func (e Evidence) Reusable(earlier []Trial) bool {
	base, own := trials(earlier), count(e)
	onSuspect, _ := base.split(e.Suspect)
	return base.alike() > 0 && !own.mayBeBadMachine() && !own.provesBadMachine() ||
		base.passes() == 0 && base.alike() >= baseFailures && (base.machines(isAlike) > 1 || onSuspect.alike() > 0)
}

// counted is the evidence, sorted by code and by machine.
type counted struct {
	Fleet
	with, withHere, withAway          trials
	without, withoutHere, withoutAway trials
	baseLacks                         bool
}

func count(e Evidence) counted {
	c := counted{Fleet: e.Fleet}
	for _, t := range e.Trials {
		switch {
		case t.Result == triage.Absent:
			c.baseLacks = c.baseLacks || !t.WithPR
		case t.Result == triage.NoResult:
		case t.WithPR:
			c.with = append(c.with, t)
		default:
			c.without = append(c.without, t)
		}
	}
	c.baseLacks = c.baseLacks && len(c.without) == 0
	c.withHere, c.withAway = c.with.split(e.Suspect)
	c.withoutHere, c.withoutAway = c.without.split(e.Suspect)
	return c
}

func (c counted) decide() (triage.Class, []Ask) {
	byMachine := c.withHere.passes() == 0 && c.withAway.fails() == 0
	switch {
	case c.SuspectDrained && c.OthersServe && byMachine && c.withAway.passes() >= repeatedly, c.provesBadMachine():
		return triage.Machine, nil
	case c.SuspectDrained && c.OthersServe && byMachine:
		return "", []Ask{{true, Elsewhere}}
	case c.alwaysInBase() && c.without.alike() >= baseFailures && (c.without.machines(isAlike) > 1 || !c.hasChoice()):
		return triage.AlsoInBase, nil
	}
	first := c.firstAsks()
	switch {
	case c.mayBeBadMachine() && len(first) == 0:
		return "", c.machineAsks()
	case c.mayBeBadMachine(), len(first) > 0 && c.with.passes() == 0:
		return "", first
	case c.alwaysInBase() && len(c.without) < baseSamples:
		// A flaky base must not excuse a change that always fails.
		return "", []Ask{{false, c.untriedForBase()}}
	case c.with.passes() > 0 || c.baseFlakes():
		return triage.Flaky, c.sampleBase()
	case c.baseLacks, c.without.passes() > 0 && c.without.fails() == 0:
		return triage.New, nil
	}
	return "", c.sampleBase()
}

// firstAsks are the two trials that every failure gets.
func (c counted) firstAsks() (asks []Ask) {
	if len(c.with) < repeatedly || c.OthersServe && len(c.withAway) == 0 {
		asks = append(asks, Ask{true, placeIf(c.OthersServe, Elsewhere)})
	}
	if !c.baseLacks && (len(c.without) == 0 || c.SuspectServes && len(c.withoutHere) == 0) {
		asks = append(asks, Ask{false, placeIf(c.SuspectServes, OnSuspect)})
	}
	return asks
}

func placeIf(possible bool, place Place) Place {
	if possible {
		return place
	}
	return Anywhere
}

// splitsByMachine holds while every run has failed on the suspect, and passed on any other.
func (c counted) splitsByMachine() bool {
	return c.withHere.passes()+c.withoutHere.passes()+c.withAway.fails()+c.withoutAway.fails() == 0 && !c.baseLacks
}

func (c counted) mayBeBadMachine() bool { return c.hasChoice() && c.splitsByMachine() }

// provesBadMachine needs the base to pass elsewhere too. Otherwise a change could mend a broken test on all cards but one, and have that one drained.
func (c counted) provesBadMachine() bool { return c.splitsByMachine() && len(c.machineAsks()) == 0 }

// machineAsks has one trial on each side at a time, since any may end the suspicion.
func (c counted) machineAsks() (asks []Ask) {
	if len(c.withoutHere) < baseFailures || len(c.withHere) < repeatedly {
		asks = append(asks, Ask{len(c.withoutHere) >= baseFailures, OnSuspect})
	}
	if len(c.withoutAway) < repeatedly || len(c.withAway) < repeatedly {
		asks = append(asks, Ask{len(c.withoutAway) >= repeatedly, Elsewhere})
	}
	return asks
}

// alwaysInBase holds while the base has only failed, and the pull request has shown no cause that it lacks.
func (c counted) alwaysInBase() bool {
	return c.without.alike() > 0 && c.without.passes() == 0 && c.with.alike() == c.with.fails()
}

// baseFlakes does not take a base that passes on one machine and fails on another for flaky, unless the pull request passes too.
func (c counted) baseFlakes() bool {
	return c.with.alike() == c.with.fails() &&
		(c.without.flakesOnOneMachine() || c.with.passes() > 0 && c.without.passes() > 0 && c.without.alike() > 0)
}

// sampleBase asks for the base until it has flaked too, or cannot be expected to.
func (c counted) sampleBase() []Ask {
	if c.baseFlakes() || c.baseLacks || len(c.without) >= baseSamples || c.without.alike() < c.without.fails() || c.with.alike() < c.with.fails() {
		return nil
	}
	if len(c.without) == 0 || c.withoutHere.alike() > 0 {
		return []Ask{{false, placeIf(c.SuspectServes, OnSuspect)}}
	}
	return []Ask{{false, Anywhere}}
}

func (c counted) untriedForBase() Place {
	if len(c.withoutHere) == 0 {
		return placeIf(c.SuspectServes, OnSuspect)
	}
	return placeIf(c.OthersServe && c.withoutAway.alike() == 0, Elsewhere)
}

type trials []Trial

func isAlike(t Trial) bool { return t.Result.Alike() }
func fails(t Trial) bool   { return t.Result.Fails() }

func (ts trials) count(is func(Trial) bool) int { return len(lists.Filter(ts, is)) }
func (ts trials) fails() int                    { return ts.count(fails) }
func (ts trials) alike() int                    { return ts.count(isAlike) }
func (ts trials) passes() int {
	return ts.count(func(t Trial) bool { return t.Result == triage.Passes })
}

func (ts trials) split(machine ci.Machine) (here, away trials) {
	for _, t := range ts {
		if machine.Overlaps(t.Machine) {
			here = append(here, t)
		} else {
			away = append(away, t)
		}
	}
	return here, away
}

// machines counts those, with no card in common, that have such a trial.
func (ts trials) machines(is func(Trial) bool) int {
	var seen []ci.Machine
	for _, t := range ts {
		if is(t) && !slices.ContainsFunc(seen, t.Machine.Overlaps) {
			seen = append(seen, t.Machine)
		}
	}
	return len(seen)
}

func (ts trials) flakesOnOneMachine() bool {
	return slices.ContainsFunc(ts, func(t Trial) bool {
		same, _ := ts.split(t.Machine)
		return isAlike(t) && same.passes() > 0
	})
}

func (ts trials) tally() triage.Tally {
	return triage.Tally{Passed: ts.passes(), Failed: ts.fails(), Otherwise: ts.fails() - ts.alike(), Machines: ts.machines(fails)}
}

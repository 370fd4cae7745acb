package fault

import (
	"cmp"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// MaxTrials bounds those of one failed job.
const MaxTrials = 16

// Run is a job that has ended, and that may say something of another's failures.
type Run struct {
	triage.Result
	WithPR bool
	// Tests are those that it was told to run, if not all.
	Tests []string
	// Reused says that it was run for another pull request, and Earlier that it is an attempt of the job itself.
	Reused, Earlier bool
}

// allTests tells whether its script was left to run what it always does.
func (r Run) allTests() bool { return len(r.Tests) == 0 }

// asked tells whether it was to run a test or, for "", the whole job.
func (r Run) asked(test string) bool { return r.allTests() || slices.Contains(r.Tests, test) }

// Job is a failed job under investigation. Its failures share their trials.
type Job struct {
	First    triage.Result
	Failures []triage.Failure
	// Runs are its earlier attempts and its trials, and Started counts the trials for this attempt.
	Runs    []Run
	Started int
	Fleet
	// BaseLimit, if set, rules out running the base.
	BaseLimit triage.Limit
}

// Plan is what a job's evidence comes to.
type Plan struct {
	Proofs []triage.Proof
	// Used are the runs that the proofs count.
	Used []Run
	// Next are the trials to start, for the Open failures. With none the job is done, and Limit may say that it stopped short.
	Next  []Request
	Open  []triage.Failure
	Limit triage.Limit
}

// Request is a trial to start.
type Request struct {
	Ask
	Scope Scope
	// AllTests names no test to the script, even in the same shard.
	AllTests bool
}

// Plan decides on each failure.
func (j Job) Plan() (p Plan) {
	observed := lists.Map(j.Runs, func(r Run) []triage.Observation { return r.Observe(j.First, j.Failures) })
	used := make([]bool, len(j.Runs))
	for i, f := range j.Failures {
		r := j.read(f, lists.Map(observed, func(of []triage.Observation) triage.Observation { return of[i] }))
		proof, asks := Decide(Evidence{Suspect: j.First.Machine(), Trials: r.trials, Fleet: j.Fleet})
		if proof.Class == triage.AlsoInBase && !r.baseRanAll {
			proof.Class, proof.CauseNotCompared, asks = "", false, nil
			if proof.Without.Otherwise == 0 {
				asks = []Ask{{false, Anywhere}}
			}
		}
		// A test may fail just because it is run alone, so the run that would excuse it has all the tests.
		if base := proof.Without; !r.baseRanAll && base.Passed == 0 && base.Failed-base.Otherwise >= baseFailures-1 {
			r.without.allTests = true
		}
		proof.Test = f.Test
		p.Proofs = append(p.Proofs, proof)
		for _, run := range r.used {
			used[run] = true
		}
		p.ask(f, asks, r)
	}
	for i, run := range j.Runs {
		if used[i] {
			p.Used = append(p.Used, run)
		}
	}
	if len(p.Next) > 0 && j.Started+len(p.Next) > MaxTrials {
		p.Next, p.Open, p.Limit = nil, nil, triage.LimitTrials
	}
	return p
}

func (p *Plan) ask(f triage.Failure, asks []Ask, r reading) {
	open := false
	for _, ask := range asks {
		side := r.side(ask.WithPR)
		if side.limit != "" {
			p.Limit = cmp.Or(p.Limit, side.limit)
			continue
		}
		open = true
		if i := slices.IndexFunc(p.Next, func(next Request) bool { return next.Ask == ask }); i >= 0 {
			p.Next[i].Scope, p.Next[i].AllTests = max(p.Next[i].Scope, side.scope), p.Next[i].AllTests || side.allTests
		} else {
			p.Next = append(p.Next, Request{ask, side.scope, side.allTests})
		}
	}
	if open {
		p.Open = append(p.Open, f)
	}
}

// Against compares the job with the base's run that fails in most of the same ways. It is nil if the base accounts for no failure.
func (j Job) Against(p Plan) *triage.BaseComparison {
	if !slices.ContainsFunc(p.Proofs, func(proof triage.Proof) bool { return proof.Class == triage.AlsoInBase || proof.BaseFlakes }) {
		return nil
	}
	alike := func(r Run) int { return len(lists.Filter(r.Observe(j.First, j.Failures), triage.Observation.Alike)) }
	base := lists.Filter(p.Used, func(r Run) bool { return !r.WithPR })
	return j.First.CompareWithBase(slices.MaxFunc(base, func(a, b Run) int {
		return cmp.Or(alike(a)-alike(b), a.Results.Counts.Ran()-b.Results.Counts.Ran())
	}).Result)
}

// reading is what a job's runs say of one failure.
type reading struct {
	trials        []Trial
	used          []int
	with, without side
	// baseRanAll says that the base has failed alike in a trial with all the tests.
	baseRanAll bool
}

// side is how the trials with the pull request, or those without, can go on.
type side struct {
	scope    Scope
	allTests bool
	limit    triage.Limit
	lost     bool
}

func (r *reading) side(withPR bool) *side {
	if withPR {
		return &r.with
	}
	return &r.without
}

func (j Job) read(f triage.Failure, observed []triage.Observation) reading {
	r := reading{trials: []Trial{{true, j.First.Machine(), triage.FailsAlike}}, without: side{limit: j.BaseLimit}}
	var reused, lacking []int
	for i, run := range j.Runs {
		scope, asked := ScopeOf(run.Shards, run.Tests), run.asked(f.Test)
		otherShard := run.Shards > 1 && run.JobKey != j.First.JobKey
		switch result := observed[i]; {
		case (!asked || otherShard) && (f.Test == "" || result == triage.Passes && !run.Results.Passed.Has(f.Test)):
			// That it did not fail says nothing of what it was not to run.
		case run.Reused && (result == triage.Passes || result.Fails()):
			reused = append(reused, i)
		case result == triage.Passes || result.Fails():
			r.used = append(r.used, i)
		case run.Reused || run.Earlier || !asked:
		case result == triage.Absent && !run.WithPR && scope != SameShard:
			lacking = append(lacking, i)
		default:
			r.side(run.WithPR).afterSilence(run, scope)
		}
	}
	// A script that cannot find a named test with the pull request cannot find it without.
	r.without.scope = max(r.without.scope, r.with.scope)
	r.used = append(r.used, lists.Filter(lacking, func(i int) bool { return ScopeOf(0, j.Runs[i].Tests) >= r.without.scope })...)

	trial := func(i int) Trial { return Trial{j.Runs[i].WithPR, j.Runs[i].Machine(), observed[i]} }
	own := Evidence{Suspect: j.First.Machine(), Trials: slices.Concat(r.trials, lists.Map(r.used, trial)), Fleet: j.Fleet}
	if own.Reusable(lists.Map(reused, trial)) {
		r.used = append(r.used, reused...)
	}
	if j.failsAlone(r.used, observed) {
		r.with.allTests, r.without.allTests = true, true
		r.used = lists.Filter(r.used, func(i int) bool { return j.Runs[i].allTests() })
	}
	r.baseRanAll = slices.ContainsFunc(r.used, func(i int) bool { return !j.Runs[i].WithPR && j.Runs[i].allTests() && observed[i].Alike() })
	r.trials = append(r.trials, lists.Map(r.used, trial)...)
	return r
}

// failsAlone tells whether the base has passed a test among all the others, and has only failed it with fewer.
func (j Job) failsAlone(used []int, observed []triage.Observation) bool {
	base := lists.Filter(used, func(i int) bool { return !j.Runs[i].WithPR })
	whole, passed := lists.Find(base, func(i int) bool { return j.Runs[i].allTests() && observed[i] == triage.Passes })
	if !passed {
		return false
	}
	fewer := lists.Filter(base, func(i int) bool {
		return !j.Runs[i].allTests() && j.Runs[i].Results.Counts.Ran() < j.Runs[whole].Results.Counts.Ran()
	})
	return len(fewer) > 0 && !slices.ContainsFunc(fewer, func(i int) bool { return !observed[i].Fails() })
}

// afterSilence follows a run that had no result for the test.
func (s *side) afterSilence(run Run, scope Scope) {
	switch {
	case run.Outcome == ci.OutcomeSkipped && !run.WithPR:
		s.limit = triage.LimitBaseBuild
	case run.Outcome.Conclusive() && scope < Whole:
		s.scope = max(s.scope, scope.Wider())
	case !s.lost && (run.Outcome == ci.OutcomeCancelled || run.Outcome == ci.OutcomeInfraError):
		s.lost = true
	default:
		s.limit = triage.LimitNoResult
	}
}

package culprit

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/fault"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
)

// suite is a job whose tests never flake, but whose script and machines are as awkward as real ones.
type suite struct {
	suspects, shards int
	// brokenAt has the culprit of each failing test, and addedAt the position from which it exists.
	brokenAt, addedAt map[string]int
	// needsOthers are the tests that pass when they run by name.
	needsOthers map[string]bool
	// honoursNames runs only the named tests, and refusesUnknown then runs none if one does not exist.
	honoursNames, refusesUnknown bool
	// dealtAt is the position from which each test is in another shard.
	dealtAt, unbuiltAt int
}

var suiteTests = []string{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"}

func randomSuite(random *rand.Rand) suite {
	s := suite{
		suspects: 1 + random.IntN(12), shards: 2 * random.IntN(2), honoursNames: random.IntN(2) == 0, refusesUnknown: random.IntN(2) == 0,
		brokenAt: map[string]int{}, addedAt: map[string]int{}, needsOthers: map[string]bool{},
	}
	s.dealtAt, s.unbuiltAt = random.IntN(s.suspects+1), 1+random.IntN(4*s.suspects)
	for _, test := range suiteTests[:1+random.IntN(2)] {
		s.brokenAt[test], s.needsOthers[test] = 1+random.IntN(s.suspects), random.IntN(4) == 0
		if random.IntN(4) == 0 {
			s.addedAt[test] = 1 + random.IntN(s.brokenAt[test])
		}
	}
	return s
}

func (s suite) run(position int, key ci.JobKey, names []string) Run {
	r := Run{Position: position, Tests: names, Unbuilt: position == s.unbuiltAt && position < s.suspects}
	r.JobKey, r.Outcome, r.ExitCode = key, ci.OutcomePassed, new(0)
	narrows := s.honoursNames && len(names) > 0
	if r.Unbuilt {
		r.Outcome = ci.OutcomeSkipped
		return r
	} else if narrows && s.refusesUnknown && slices.ContainsFunc(names, func(test string) bool { return position < s.addedAt[test] }) {
		r.Outcome, r.ExitCode = ci.OutcomeFailed, new(4)
		return r
	}
	var passed []string
	for i, test := range suiteTests {
		if position >= s.dealtAt {
			i++
		}
		switch {
		case position < s.addedAt[test], key.Shards > 1 && i%key.Shards != key.Shard, narrows && !slices.Contains(names, test):
		case s.brokenAt[test] > 0 && position >= s.brokenAt[test] && (!narrows || !s.needsOthers[test]):
			r.Outcome, r.ExitCode = ci.OutcomeFailed, new(1)
			r.Results.Failures = append(r.Results.Failures, report.Case{Test: test, Status: report.Failed})
		default:
			passed = append(passed, test)
		}
	}
	r.Results.Passed, r.Results.Counts = report.NewTestSet(passed...), report.Counts{Passed: len(passed), Failed: len(r.Results.Failures)}
	return r
}

// search plays the plans to their end, and loses a run now and then.
func (s suite) search(random *rand.Rand) map[string]*Finding {
	e, found := Evidence{Range: Range{Suspects: make([]Suspect, s.suspects)}}, map[string]*Finding{}
	for shard := range max(s.shards, 1) {
		result := s.run(s.suspects, ci.JobKey{Stage: "test", Shard: shard, Shards: s.shards}, nil).Result
		result.ID = int64(1 + shard)
		for _, c := range result.Results.Failures {
			e.Failures = append(e.Failures, Failure{Test: c.Test, Job: result.ID, Added: s.addedAt[c.Test] > 0, History: History{Runs: 1}})
		}
		e.Shards = append(e.Shards, result)
	}
	for {
		p := e.Plan()
		for i, f := range e.Failures {
			found[f.Test] = p.Findings[i]
		}
		if e.Failures = slices.DeleteFunc(e.Failures, func(f Failure) bool { return found[f.Test] != nil }); p.Next == nil {
			return found
		}
		key := p.Next.Job.JobKey
		if p.Next.Scope > fault.SameShard {
			key = key.Unsharded()
		}
		run := s.run(p.Next.Position, key, p.Next.Tests)
		if len(e.Runs)%2 == 0 && random.IntN(15) == 0 {
			run = Run{Position: run.Position, Result: triage.Result{Job: ci.Job{Outcome: ci.OutcomeInfraError}}}
		}
		e.Runs = append(e.Runs, run)
	}
}

func TestAwkwardScriptsNeverGetTheWrongSuspectBlamed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		s := randomSuite(random)
		for test, f := range s.search(random) {
			culprit := s.brokenAt[test]
			// A commit that does not build hides its neighbour, and a test that needs its shard cannot be followed to another.
			mayHide := s.unbuiltAt == culprit || s.unbuiltAt == culprit-1 || s.shards > 1 && s.honoursNames && s.needsOthers[test]
			named, remains := f.Kind == Culprit && f.Suspect == culprit, f.Kind == Undecided && f.First <= culprit && culprit <= f.Last
			if !named && (!remains || !mayHide) {
				t.Fatalf("%s: %+v in %+v", test, *f, s)
			}
		}
	}
}

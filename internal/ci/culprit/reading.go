package culprit

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/fault"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
)

// Run is a trial that has ended.
type Run struct {
	// Result is that of the job that the trial is about.
	triage.Result
	Position int
	// Tests are those that it was told to run, if not all.
	Tests []string
	// Unbuilt says that a job which it needs has failed, and NoJob that the commit's pipeline does not have it.
	Unbuilt, NoJob bool
}

// lost tells whether the run says nothing of its commit.
func (r Run) lost() bool { return !r.Unbuilt && !r.NoJob && !r.Outcome.Conclusive() }

// seen is a run, with what it shows of one failure.
type seen struct {
	*Run
	triage.Observation
}

func (s seen) passes() bool    { return s.Observation == triage.Passes }
func (s seen) hasResult() bool { return s.passes() || s.Fails() }

// reading is what the runs of a group say of one of its failures.
type reading struct {
	Search
	Failure
	failure triage.Failure
	// first is the build's job in which it failed, and known has all the tests that failed in its shards.
	first triage.Result
	known map[string]bool
	runs  []seen
	// inService says that the machine of first can run it again.
	inService bool

	// namesWork says that a run which was told the test's name has had a result for it.
	namesWork bool
	// needsOthers says that it has failed only among other tests, and needsBuilds that only runs like the build's count.
	needsOthers, needsBuilds bool

	// counted are the runs that gave Observations a pass or a failure.
	counted []seen
	// silent counts, by position, the narrower runs without a result, and untestable the others.
	silent, untestable map[int]int
	// unbuilt are the runs in which the last good commit did not come to the test.
	unbuilt []seen
}

func (r *reading) any(matches func(seen) bool) bool { return slices.ContainsFunc(r.runs, matches) }

// narrowed tells whether the script has evidently left out tests. An earlier commit may simply have fewer.
func (r *reading) narrowed(s seen) bool {
	ran, all := s.Results.Counts.Ran(), r.first.Results.Counts.Ran()
	return len(s.Tests) > 0 && ran < all && (s.Position == r.Suspects || ran <= len(s.Tests) || 2*ran <= all)
}

func (r *reading) sameShard(s seen) bool {
	return s.Shard == r.first.Shard && max(s.Shards, 1) == max(r.first.Shards, 1)
}

// likeBuild tells whether the test ran among the same others as in the build.
func (r *reading) likeBuild(s seen) bool { return r.sameShard(s) && !r.narrowed(s) }

// repeatedBuild tells whether the bad commit was run as the build ran it, and did not fail.
func (r *reading) repeatedBuild() bool {
	return r.any(func(s seen) bool {
		return s.Position == r.Suspects && s.Outcome.Conclusive() && r.likeBuild(s) && !s.Fails()
	})
}

func (r *reading) read() {
	r.namesWork = r.any(func(s seen) bool { return len(s.Tests) > 0 && s.hasResult() })
	if !r.repeatedBuild() {
		r.needsBuilds = r.any(func(s seen) bool { return s.Position == r.Suspects && s.passes() }) &&
			r.any(func(s seen) bool { return s.Position == r.Suspects && s.Fails() && r.likeBuild(s) })
		r.needsOthers = r.any(func(s seen) bool { return s.passes() && r.narrowed(s) }) &&
			r.any(seen.Fails) && !r.any(func(s seen) bool { return s.Fails() && r.narrowed(s) })
	}
	r.silent, r.untestable = map[int]int{}, map[int]int{}
	for _, s := range r.runs {
		r.add(s)
	}
	if len(r.unbuilt) > 0 && r.everPassed() {
		r.untestable[0] += len(r.unbuilt)
	}
	for position := range r.Suspects + 1 {
		// A commit that has given a result gets another try.
		if n := r.untestable[position]; n > 1 || n == 1 && len(r.at(position)) == 0 {
			r.Observations = append(r.Observations, Observation{position, Untestable})
		}
	}
}

func (r *reading) add(s seen) {
	asked := (len(s.Tests) == 0 || slices.Contains(s.Tests, r.Test)) && (s.Shards <= 1 || r.sameShard(s))
	switch {
	case s.NoJob:
		r.untestable[s.Position]++
	case s.Unbuilt:
		r.addUntestable(s)
	case s.lost(), r.needsBuilds && !r.likeBuild(s), r.needsOthers && r.narrowed(s):
	case s.Fails():
		r.counted, r.Observations = append(r.counted, s), append(r.Observations, Observation{s.Position, Failed})
	case s.passes(), asked && r.showsAbsence(s):
		r.counted, r.Observations = append(r.counted, s), append(r.Observations, Observation{s.Position, Passed})
	case !asked:
	case r.widerWouldTell(s):
		r.silent[s.Position]++
	default:
		r.addUntestable(s)
	}
}

func (r *reading) addUntestable(s seen) {
	if s.Position == 0 && (s.Unbuilt || s.Observation == triage.NoResult && s.Outcome != ci.OutcomePassed) {
		r.unbuilt = append(r.unbuilt, s)
	} else {
		r.untestable[s.Position]++
	}
}

// showsAbsence tells whether a commit does not have the test, which then does not fail there.
// A failure that the bad build did not have may have stopped the job before the test.
func (r *reading) showsAbsence(s seen) bool {
	mayLack := s.Position < r.Suspects && (s.Position > 0 || r.Added)
	return s.Observation == triage.Absent && mayLack && s.Shards <= 1 && (len(s.Tests) == 0 || r.namesWork) &&
		!slices.ContainsFunc(s.Results.Failures, func(c report.Case) bool { return !r.known[c.Test] })
}

// widerWouldTell is for a run without a result. A test runner may run nothing if it lacks one of the named tests.
func (r *reading) widerWouldTell(s seen) bool {
	if r.needsBuilds || fault.ScopeOf(s.Shards, s.Tests) == fault.Whole {
		return false
	}
	return s.Shards > 1 || !r.namesWork || r.Added || len(s.Tests) > 1 || s.Observation == triage.Absent
}

// at lists the counted runs of a position.
func (r *reading) at(position int) (runs []seen) {
	for _, s := range r.counted {
		if s.Position == position {
			runs = append(runs, s)
		}
	}
	return runs
}

func (r *reading) everPassed() bool {
	return slices.ContainsFunc(r.counted, func(s seen) bool { return !s.Fails() })
}

// ownScope is that in which the build ran the test, without any names.
func (r *reading) ownScope() fault.Scope { return fault.ScopeOf(r.first.Shards, nil) }

// scopeAt returns the cheapest run of a position that says something of the failure.
func (r *reading) scopeAt(position int) fault.Scope {
	namesFail := !r.namesWork && r.any(func(s seen) bool { return r.silent[s.Position] > 0 && s.hasResult() })
	namesIgnored := r.first.Shards > 1 && r.any(func(s seen) bool {
		return len(s.Tests) > 0 && s.Results.Counts.Ran() > max(r.first.Results.Counts.Ran(), len(s.Tests))
	})
	switch {
	case r.needsBuilds:
		return r.ownScope()
	case r.silent[position] > 0, r.Test == "":
		// At another commit, the cause of a failure outside tests may be in another shard.
		return fault.Whole
	case r.needsOthers, namesFail, namesIgnored:
		return r.ownScope()
	}
	return fault.NamedTests
}

// failedOn returns the machine of the last failure at a position, or else of the last at any.
func (r *reading) failedOn(position int) ci.Machine {
	for _, runs := range [][]seen{r.at(position), r.counted} {
		for _, s := range slices.Backward(runs) {
			if s.Fails() {
				return s.Machine()
			}
		}
	}
	return r.first.Machine()
}

// whereParentPassed returns the machine on which the position before passed, unless this one has been run on such a machine.
// Without that run, a fleet with several bad cards could pass for a bad commit.
func (r *reading) whereParentPassed(position int) (machine ci.Machine) {
	for _, parent := range r.at(position - 1) {
		if parent.Fails() {
			continue
		}
		if machine = parent.Machine(); slices.ContainsFunc(r.at(position), func(s seen) bool { return machine.Overlaps(s.Machine()) }) {
			return ci.Machine{}
		}
	}
	return machine
}

// whereCompanionsLand returns a position to run before blaming a suspect, or nothingMissing. A change may need one in
// another repository, and then the test passes again with that repository's next change.
func (r *reading) whereCompanionsLand(between Range, culprit int) int {
	met := map[int64]bool{between.Suspects[culprit-1].RepositoryID: true}
	for position := culprit + 1; position < r.Suspects; position++ {
		repository := between.Suspects[position-1].RepositoryID
		if !met[repository] && len(r.at(position)) == 0 && r.untestable[position] == 0 {
			return position
		}
		met[repository] = true
	}
	return nothingMissing
}

// otherCause tells whether a run failed in a way that is not the build's.
func (r *reading) otherCause(s seen) bool {
	return s.Observation == triage.FailsOtherwise && !report.SameLine(s.FindingOf(r.Test).Headline, r.failure.Headline)
}

// whereCauseChanges returns a position to run before blaming a suspect that fails in another way than the build, or
// nothingMissing. The test may have been mended after it, and broken again: a bisection then finds the pass in between.
func (r *reading) whereCauseChanges(culprit int) int {
	other, alike := culprit, r.Suspects
	for _, s := range r.counted {
		if s.Fails() && s.Position >= culprit && !r.otherCause(s) {
			alike = min(alike, s.Position)
		}
	}
	for _, s := range r.counted {
		if s.Position < alike {
			other = max(other, s.Position)
		}
	}
	if middle := (other + alike) / 2; middle > other && r.untestable[middle] == 0 {
		return middle
	}
	return nothingMissing
}

// towards returns the position that would confirm a suspect, or nothingMissing if the runs speak against it or have done so.
func (r *reading) towards(suspect int) int {
	against := func(o Observation) bool {
		return o.Result == Passed && o.Position >= suspect || o.Result != Passed && o.Position == suspect-1 || o == Observation{suspect, Untestable}
	}
	switch {
	case suspect == 0 || slices.ContainsFunc(r.Observations, against):
		return nothingMissing
	case len(r.at(suspect-1)) == 0:
		return suspect - 1
	case len(r.at(suspect)) < minFailures:
		return suspect
	}
	return nothingMissing
}

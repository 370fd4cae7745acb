package fault

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
)

// Scope is how much of a job a trial runs. One that says nothing of a test is followed by a wider one.
type Scope int

// The scopes, from the narrowest.
const (
	// SameShard is the failed job's shard. Where tests are named, a test runner may deal them to other shards.
	SameShard Scope = iota
	// NamedTests is all shards in one job, which is told the tests in question.
	NamedTests
	Whole
)

// ScopeOf returns that of a trial with some shards and named tests.
func ScopeOf(shards int, tests []string) Scope {
	switch {
	case shards > 1:
		return SameShard
	case len(tests) > 0:
		return NamedTests
	}
	return Whole
}

// Wider returns the scope to try when this one had no result.
func (s Scope) Wider() Scope { return min(s+1, Whole) }

// TestNames returns the names that a trial is told, or nil if it must run every test.
func TestNames(failures []triage.Failure) (names []string) {
	for _, f := range failures {
		// A pull request chooses the names, and must not pass options to the base's test runner.
		if f.Test == "" || strings.HasPrefix(f.Test, "-") || strings.HasPrefix(f.Within, "-") {
			return nil
		}
		names = append(names, f.Test)
		if f.Within != "" {
			names = append(names, f.Within)
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(strings.Join(names, "\n")) > plan.MaxValueBytes/2 {
		return nil
	}
	return names
}

package ci

import (
	"fmt"
	"slices"
	"strings"
)

// Unasked tells whether the run is of code that no trusted person asked to run.
func (s RunSpec) Unasked() bool { return s.Untrusted || s.Kind == KindPrecheck }

func (s RunSpec) mergesPullRequest() bool {
	return slices.ContainsFunc(s.Checkouts, func(c Checkout) bool { return len(c.Heads) > 0 })
}

// hasPullRequest tells whether the run merges a pull request, or may be of one's commit.
func (s RunSpec) hasPullRequest() bool { return s.Unmerged || s.mergesPullRequest() }

// IgnoresPaths tells whether stages run whatever their `when.paths`.
func (s RunSpec) IgnoresPaths() bool {
	return s.Owner.Origin.Rules().IgnoresPaths && !s.mergesPullRequest()
}

// LimitedTo returns the request with no more rights than the run that led to it.
func (s RunSpec) LimitedTo(parent RunSpec) RunSpec {
	s.Untrusted = s.Untrusted || parent.Secrets() == NoSecrets
	s.Unmerged = s.Unmerged || parent.Secrets() < AllSecrets
	return s
}

// Secrets is what the run's origin allows, less what its code cannot be trusted with.
func (s RunSpec) Secrets() Secrets {
	allowed := s.Owner.Origin.Rules().Secrets
	switch {
	case s.Unasked():
		return NoSecrets
	case s.hasPullRequest():
		return min(allowed, PullRequestSecrets)
	}
	return allowed
}

// CacheScope names the caches that the run's jobs use, or is empty for none.
// It keeps what a pull request's code wrote from every other run.
func (s RunSpec) CacheScope() string {
	switch cache := s.Owner.Origin.Rules().Cache; {
	case s.Unasked():
		return ""
	case cache == CachePerPullRequest:
		return fmt.Sprintf("%d-pr-%d", s.Repository.ID, s.Owner.Number)
	case cache == CachePerRepository && !s.hasPullRequest():
		return fmt.Sprintf("%d-%s", s.Repository.ID, s.Owner.Origin)
	}
	return ""
}

// Share names the share of the queue that the run counts against. It is stored data.
// Pre-checks do not count against a person's tests.
func (s RunSpec) Share() string {
	switch {
	case s.Owner.Origin.Rules().Share == SharePerOrigin:
		return string(s.Owner.Origin)
	case s.Unasked():
		return "precheck/" + strings.ToLower(s.Requester)
	}
	return "person/" + strings.ToLower(s.Requester)
}

// MaySee requires the run to have each private checkout of the other. Those are
// in its jobs' classes, so only a token that may serve them all gets such a job.
func (s RunSpec) MaySee(other RunSpec) bool {
	for _, theirs := range other.Checkouts {
		has := func(own Checkout) bool { return own.Private && own.Repository.ID == theirs.Repository.ID }
		if theirs.Private && !slices.ContainsFunc(s.Checkouts, has) {
			return false
		}
	}
	return true
}

// OnlyFollowed tells a run that somebody else has started from one that takes a runner or a hand-over.
func (s RunSpec) OnlyFollowed() bool { return s.External != nil && !s.External.HandedOver }

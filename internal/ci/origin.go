package ci

import (
	"fmt"
	"slices"
	"strings"
)

// Origin is what started a run. Its value is stored data.
type Origin string

// The origins of runs.
const (
	OriginThread Origin = "thread"
	OriginIB     Origin = "ib"
	OriginAdmin  Origin = "admin"
	// OriginMergeGroup tests a commit of GitHub's merge queue. Its Number is that of the group's last pull request.
	OriginMergeGroup Origin = "merge-group"
	// OriginInvestigation repeats one job of another run, whose id is its Number.
	OriginInvestigation Origin = "investigation"
)

// Owner names one run: no two have the same.
type Owner struct {
	Origin       Origin
	RepositoryID int64
	// Number is the pull request's, the integration build's id, or whatever else the origin counts.
	Number int
	// Sequence tells apart the runs with one Number.
	Sequence int
}

// ThreadOwner names one of a pull request's runs.
func ThreadOwner(repositoryID int64, number, sequence int) Owner {
	return Owner{Origin: OriginThread, RepositoryID: repositoryID, Number: number, Sequence: sequence}
}

// Secrets says which of the server's secrets the jobs of a run may have.
type Secrets int

// The levels of access, from least to most.
const (
	NoSecrets Secrets = iota
	// PullRequestSecrets are those that the configuration allows for pull requests.
	PullRequestSecrets
	AllSecrets
)

// Cache says which runs share a run's caches.
type Cache int

// The scopes of a cache.
const (
	NoCache Cache = iota
	// CachePerPullRequest is shared by the runs of the pull request that is the owner's Number.
	CachePerPullRequest
	// CachePerRepository is shared by the origin's runs in one repository.
	CachePerRepository
	// CachePerRun is shared with no other run. Like any, it may start from a copy of an integration build's.
	CachePerRun
)

// Share says whose unfinished runs put a new run further back in the queue.
type Share int

// The ways to share the queue.
const (
	// SharePerOrigin counts all runs of the origin together.
	SharePerOrigin Share = iota
	// SharePerPerson counts all that the requester has asked for.
	SharePerPerson
)

// Listener is who hears of a run's end. It knows the run by the owner's Number and Sequence,
// so no two origins may have the same one.
type Listener int

// The listeners.
const (
	NoListener Listener = iota
	// ThreadListener is the pull request. It also hears of progress, and counts the verdict as its own.
	ThreadListener
	// IBListener is the integration build that the run carries out.
	IBListener
	// MergeGroupListener is the pull request that a merge group ends with. The verdict is the group's, and not its own.
	MergeGroupListener
	// InvestigationListener is the investigation of another run's failures.
	InvestigationListener
)

// Rules are what an origin gives its runs. The zero value gives nothing.
// A run's own content can only take rights away: see RunSpec.Secrets and RunSpec.CacheScope.
type Rules struct {
	// Name is the origin in the API and on pages.
	Name    string
	Secrets Secrets
	Cache   Cache
	Share   Share
	// LeavesCache lets other runs of the branch start from a copy of its stages' caches.
	LeavesCache bool
	// IgnoresPaths runs a stage whatever its `when.paths`, unless the run merges a pull request.
	IgnoresPaths bool
	// KeepsPassedTests keeps the names of the tests that passed after the run's logs are pruned.
	KeepsPassedTests bool
	// Background runs queue behind all others.
	Background bool
	Listener   Listener
}

var origins = map[Origin]Rules{
	OriginThread: {Name: "pull_request", Secrets: PullRequestSecrets, Cache: CachePerPullRequest, Share: SharePerPerson, Listener: ThreadListener},
	OriginIB:     {Name: "ib", Secrets: AllSecrets, Cache: CachePerRepository, LeavesCache: true, IgnoresPaths: true, KeepsPassedTests: true, Listener: IBListener},
	OriginAdmin:  {Name: "admin", Secrets: AllSecrets, Cache: CachePerRepository, Share: SharePerPerson, IgnoresPaths: true},

	OriginMergeGroup: {Name: "merge_group", Secrets: PullRequestSecrets, Cache: CachePerRun, Listener: MergeGroupListener},
	OriginInvestigation: {
		Name: "investigation", Secrets: AllSecrets, Cache: CachePerRun, IgnoresPaths: true, Background: true, Listener: InvestigationListener,
	},
}

// Rules returns the origin's row of the table. An origin without one gets nothing.
func (o Origin) Rules() Rules { return origins[o] }

// Thread returns the number of the pull request whose run this is, or 0.
func (o Owner) Thread() int {
	if o.Origin.Rules().Listener != ThreadListener {
		return 0
	}
	return o.Number
}

// IB returns the id of the integration build whose run this is, or 0.
func (o Owner) IB() int64 {
	if o.Origin.Rules().Listener != IBListener {
		return 0
	}
	return int64(o.Number)
}

// Investigated returns the id of the run whose failures this one looks into, or 0.
func (o Owner) Investigated() int64 {
	if o.Origin.Rules().Listener != InvestigationListener {
		return 0
	}
	return int64(o.Number)
}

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
	case cache == CachePerRun:
		return fmt.Sprintf("%d-%s-%d-%d", s.Repository.ID, s.Owner.Origin, s.Owner.Number, s.Owner.Sequence)
	case cache == CachePerRepository && !s.hasPullRequest():
		return fmt.Sprintf("%d-%s", s.Repository.ID, s.Owner.Origin)
	}
	return ""
}

// LeavesCache tells whether other runs may start from what this one wrote. A pull request's code never does.
func (s RunSpec) LeavesCache() bool {
	return s.Owner.Origin.Rules().LeavesCache && !s.Unasked() && !s.hasPullRequest()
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
	// A run gets its submodules only as its jobs start. Another of its repository is allowed the same, unless it is unasked.
	return s.Repository.ID == other.Repository.ID && !s.Unasked() ||
		!slices.ContainsFunc(other.PrivateSubmodules, func(theirs Repository) bool { return !s.Reads(theirs.ID) })
}

// OnlyFollowed tells a run that somebody else has started from one that takes a runner or a hand-over.
func (s RunSpec) OnlyFollowed() bool { return s.External != nil && !s.External.HandedOver }

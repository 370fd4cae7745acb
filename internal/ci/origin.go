package ci

// Origin is what started a run. Its value is stored data.
type Origin string

// The origins of runs.
const (
	OriginThread Origin = "thread"
	OriginIB     Origin = "ib"
	OriginAdmin  Origin = "admin"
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
)

// Rules are what an origin gives its runs. The zero value gives nothing.
// A run's own content can only take rights away: see RunSpec.Secrets and RunSpec.CacheScope.
type Rules struct {
	// Name is the origin in the API and on pages.
	Name    string
	Secrets Secrets
	Cache   Cache
	Share   Share
	// IgnoresPaths runs a stage whatever its `when.paths`, unless the run merges a pull request.
	IgnoresPaths bool
	// KeepsPassedTests keeps the names of the tests that passed after the run's logs are pruned.
	KeepsPassedTests bool
	Listener         Listener
}

var origins = map[Origin]Rules{
	OriginThread: {Name: "pull_request", Secrets: PullRequestSecrets, Cache: CachePerPullRequest, Share: SharePerPerson, Listener: ThreadListener},
	OriginIB:     {Name: "ib", Secrets: AllSecrets, Cache: CachePerRepository, IgnoresPaths: true, KeepsPassedTests: true, Listener: IBListener},
	OriginAdmin:  {Name: "admin", Secrets: AllSecrets, Cache: CachePerRepository, Share: SharePerPerson, IgnoresPaths: true},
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

package queue

import (
	"cmp"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// OwnerKind is the kind of thing that runs belong to.
type OwnerKind string

// The kinds of owner.
const (
	// OwnerThread is a pull request. It is the zero value, so owners compare with ==.
	OwnerThread OwnerKind = ""
	// OwnerIB is an integration build.
	OwnerIB OwnerKind = "ib"
	// OwnerAdmin is a run that an admin started.
	OwnerAdmin OwnerKind = "admin"
)

const storedThread = "thread"

// Owner names one run. For an integration build or an admin, Number and Sequence
// are the caller's to choose, and the run's end is told only through Change.
type Owner struct {
	Kind         OwnerKind
	RepositoryID int64
	Number       int
	// Sequence tells a thread's runs apart.
	Sequence int
}

func (o Owner) stored() store.RunOwner {
	return store.RunOwner{Kind: cmp.Or(string(o.Kind), storedThread), RepositoryID: o.RepositoryID, Number: o.Number, Sequence: o.Sequence}
}

func ownerOf(run store.Run) Owner {
	owner := Owner{RepositoryID: run.Owner.RepositoryID, Number: run.Owner.Number, Sequence: run.Owner.Sequence}
	if run.Owner.Kind != storedThread {
		owner.Kind = OwnerKind(run.Owner.Kind)
	}
	return owner
}

// Kind says what a run is for.
type Kind = protocol.Kind

// The kinds of run.
const (
	KindTest     = protocol.KindTest
	KindBuild    = protocol.KindBuild
	KindPrecheck = protocol.KindPrecheck
)

// Repository is a repository that the App is installed on.
type Repository struct {
	ID int64 `json:"id"`
	// Name is "owner/name".
	Name           string `json:"name"`
	InstallationID int64  `json:"installation_id"`
}

// Checkout is a repository at a pinned base, with pinned heads merged in order.
type Checkout struct {
	Repository Repository `json:"repository"`
	CloneURL   string     `json:"clone_url"`
	Private    bool       `json:"private,omitempty"`
	BaseBranch string     `json:"base_branch"`
	BaseSHA    string     `json:"base_sha"`
	Heads      []Head     `json:"heads,omitempty"`
}

// Head is the pinned commit of a pull request.
type Head struct {
	PullRequest int    `json:"pull_request"`
	SHA         string `json:"sha"`
}

// RunSpec is a request for a run. Its JSON form is stored data.
type RunSpec struct {
	Owner      Owner      `json:"-"`
	Repository Repository `json:"repository"`
	Kind       Kind       `json:"kind"`
	// Pipeline and ChangedPaths decide the jobs, and are not kept.
	Pipeline     *config.Pipeline `json:"-"`
	ChangedPaths []string         `json:"-"`

	Target config.Target `json:"target"`
	// AskedTarget is as much of Target as the request named.
	AskedTarget config.Target `json:"asked_target,omitzero"`
	// Checkouts start with the run's own repository, whose first head is the pull request's.
	Checkouts []Checkout `json:"checkouts"`

	Enabled []string `json:"enabled,omitempty"`
	// EnablesNone says that Enabled is empty by request.
	EnablesNone bool `json:"enables_none,omitempty"`
	// GPUs are as they were asked for, and Flavours are what GPU stages fan out over.
	GPUs      []string         `json:"gpus,omitempty"`
	Flavours  []config.Flavour `json:"flavours,omitempty"`
	Workflows []string         `json:"workflows,omitempty"`
	// With lists companion pull requests as "owner/name#number".
	With []string `json:"with,omitempty"`
	// Variables take precedence over a stage's own.
	Variables map[string]string `json:"variables,omitempty"`

	Requester string `json:"-"`
	Urgent    bool   `json:"-"`
	// Untrusted code gets no GPU, and only runners whose token allows it.
	Untrusted bool `json:"untrusted,omitempty"`
	// Unmerged marks a commit that may be a pull request's, so it gets no more than one would.
	Unmerged bool `json:"unmerged,omitempty"`
	// External, if set, leaves the run to Jenkins, whatever stages Pipeline has.
	External *External `json:"external,omitempty"`
}

func specOf(run store.Run) (RunSpec, error) {
	spec, err := decode[RunSpec](run.Spec)
	spec.Owner, spec.Requester, spec.Urgent = ownerOf(run), run.Requester, run.Urgent
	return spec, err
}

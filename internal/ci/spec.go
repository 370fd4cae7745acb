package ci

import (
	"time"

	"github.com/pleasetest/pleasetest/config"
)

// Kind says what a run is for.
type Kind string

// The kinds of run.
const (
	KindTest     Kind = "test"
	KindBuild    Kind = "build"
	KindPrecheck Kind = "precheck"
)

// VariableIB is the name of an integration build, among its run's Variables.
// No run of another origin may set it.
const VariableIB = "PLEASETEST_IB"

// RunSpec is a request for a run. Its JSON form is stored data.
type RunSpec struct {
	Owner      Owner      `json:"-"`
	Repository Repository `json:"repository"`
	Kind       Kind       `json:"kind"`
	// Parent is the id of the run that led to this one, or 0. A run never has more rights than its parent.
	Parent int64 `json:"parent,omitempty"`
	// PipelineName is empty in runs that released servers stored, and in some that are only followed.
	PipelineName string `json:"pipeline,omitempty"`
	// Pipeline and ChangedPaths decide the jobs. They are not stored, as each job keeps what it needs of its stage.
	Pipeline     *config.Pipeline `json:"-"`
	ChangedPaths []string         `json:"-"`
	// PipelineFile is what the repository's own file meant for the run, if it was looked for.
	PipelineFile PipelineFile `json:"pipeline_file,omitzero"`

	Target config.Target `json:"target"`
	// AskedTarget is as much of Target as the request named.
	AskedTarget config.Target `json:"asked_target,omitzero"`
	// Checkouts start with the run's own repository, whose first head is the pull request's.
	Checkouts []Checkout `json:"checkouts"`
	// Ahead are the other unmerged pull requests in a merge group's commit.
	Ahead []int `json:"ahead,omitempty"`
	// PrivateSubmodules are the other private repositories that its jobs have been given so far.
	PrivateSubmodules []Repository `json:"private_submodules,omitempty"`

	// Stages, if any, were asked for by name. The run has only them and those that they need.
	Stages  []string `json:"stages,omitempty"`
	Enabled []string `json:"enabled,omitempty"`
	// EnablesNone says that Enabled is empty by request.
	EnablesNone bool `json:"enables_none,omitempty"`
	// GPUs are as they were asked for, and Flavours are what GPU stages fan out over.
	GPUs      []string         `json:"gpus,omitempty"`
	Flavours  []config.Flavour `json:"flavours,omitempty"`
	Workflows []string         `json:"workflows,omitempty"`
	// With lists companion pull requests as "owner/name#number".
	With []string `json:"with,omitempty"`
	// Tests are those that an investigation asks about. With none it asks about the whole job.
	Tests []string `json:"tests,omitempty"`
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

// NewRunSpec begins a request, with all that follows from its kind, its pipeline and its code. The first checkout
// is the run's own repository, which is also the owner's. The pipeline is nil only for a run that is followed.
func NewRunSpec(owner Owner, kind Kind, pipeline *config.Pipeline, checkouts ...Checkout) RunSpec {
	s := RunSpec{
		Owner: owner, Repository: checkouts[0].Repository, Kind: kind, Pipeline: pipeline, Checkouts: checkouts,
		Untrusted: kind == KindPrecheck,
	}
	s.Owner.RepositoryID = s.Repository.ID
	if pipeline != nil {
		s.PipelineName = pipeline.Name
	}
	if pipeline != nil && pipeline.Jenkins != nil {
		s.External = &External{HandedOver: true, Timeout: pipeline.Jenkins.Timeout}
	}
	return s
}

// AddFlavours has the GPU stages fan out over the named flavours. One that the
// configuration no longer has keeps its jobs, so that they end with no runner and not with a pass.
func (s *RunSpec) AddFlavours(gpus config.GPUs, names []string) {
	for _, name := range names {
		flavour, _ := gpus.Flavour(name)
		flavour.Name = name
		s.Flavours = append(s.Flavours, flavour)
	}
}

// Executor is how messages name the external executor.
const Executor = "Jenkins"

// External marks a run that the external executor carries out. No runner gets its jobs: they appear
// as the executor reports its stages. Its JSON form is stored data.
type External struct {
	// HandedOver says that this server asked for the run. Any other is only followed.
	HandedOver bool `json:"handed_over,omitempty"`
	// Account, Context, Results and Settle are those of config.CMSBot.
	Account string        `json:"account,omitempty"`
	Context string        `json:"context,omitempty"`
	Results string        `json:"results,omitempty"`
	Settle  time.Duration `json:"settle,omitempty"`
	// Timeout counts from the start of each round. The default is a day.
	Timeout time.Duration `json:"timeout,omitempty"`
}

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
	Local      *Local     `json:"local,omitempty"`
}

// Head is the pinned commit of a pull request.
type Head struct {
	PullRequest int    `json:"pull_request"`
	SHA         string `json:"sha"`
}

// Conflict names the head that did not merge.
type Conflict struct {
	Repository  string   `json:"repository"`
	PullRequest int      `json:"pull_request"`
	Files       []string `json:"files,omitempty"`
}

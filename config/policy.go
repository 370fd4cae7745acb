// Package config turns a YAML file into a validated policy: people, categories,
// branches, pipelines and GPUs. A loaded Config is read-only and safe to share.
package config

import "time"

// Config is one configuration file, with every default and group resolved.
type Config struct {
	Repositories []*Repository
	GPUs         GPUs
	Pacing       Pacing
	Secrets      []Secret
	Storage      Storage
	LogPatterns  LogPatterns

	Investigations Investigations
	// IntegrationBuilds hold one entry for each architecture of each definition.
	IntegrationBuilds []*IntegrationBuild
	// Fingerprint changes whenever the file does.
	Fingerprint string

	source, filename string
}

// Secret is a value that stages can ask for. It is read from the server's
// machine each time that a job gets it, and is never stored.
type Secret struct {
	// Name is the variable in which jobs get it.
	Name string
	// Either File or Variable, one of the server's environment, holds it.
	File, Variable string
	// PullRequests lets the tests of a pull request have it. A pre-check never does.
	PullRequests bool
}

// Storage limits what the server keeps of each attempt at a job, and for how long.
type Storage struct {
	MaxLogBytes, MaxArtifactBytes int64
	KeepLogs, KeepArtifacts       time.Duration
	// MaxCacheBytes bounds the caches of all integration builds together.
	MaxCacheBytes int64
	// These are 0 unless the operator set them, as their defaults depend on the disk and on the database.
	MaxTotalBytes, ReserveBytes int64
	KeepHistory                 time.Duration
}

// Repository is the whole policy of one repository: the file's top-level
// settings with the repository's own laid over them.
type Repository struct {
	// Name is "owner/name".
	Name string
	// BotNames may start a command, with or without "@". They are lower case.
	BotNames []string

	Testers       People
	HoldManagers  People
	IssueTrackers People

	// Categories are sorted by name.
	Categories []*Category
	// ReleaseCategory, if set, signs every pull request. Its signers are the coordinators.
	ReleaseCategory string
	// ownerRules, if any, decide ownership in place of the categories' own paths.
	// The last rule that matches a path wins.
	ownerRules []ownerRule
	Watchers   []Watcher

	PathLabels []PathLabel
	Types      []TypeLabel

	// Branches are tried in order. A base branch that matches none is unmanaged.
	Branches []*Branch
	OptOut   OptOut
	// LinkableOwners are the accounts, in lower case, whose pull requests a command may name.
	LinkableOwners []string

	Checkout Checkout

	// PipelineFile, if set, lets the repository keep its own stages.
	PipelineFile *PipelineFile

	Targets Targets
	GPUs    GPUs
	// OptionalTests are the names that `enable` takes.
	OptionalTests []OptionalTest
	// OverrideReasons are the reasons that `ignore tests-rejected` takes.
	OverrideReasons []string
	IgnorableChecks IgnorableChecks
	Parameters      []*Parameter

	// Comparisons are tried in order.
	Comparisons []*Comparison
	// AcceptIBFailures overrides a failed run whose every failure is also in the
	// integration build, with the same cause.
	AcceptIBFailures bool

	// Shadow has the repository followed beside cms-bot, with no write and no job.
	Shadow bool

	// CMSBot, if set, is the cms-bot from which the repository is being taken over.
	CMSBot *CMSBot

	Limits Limits
	Merge  Merge
	Rules  Rules

	ownership ownershipIndex
}

// People is a set of accounts, with the configuration's groups expanded.
// Both lists are lower case, sorted and without "@".
type People struct {
	Logins []string
	// Teams are GitHub teams as "org/slug".
	Teams []string
}

// Category is a group of signers and the paths that they answer for.
type Category struct {
	Name     string
	Signers  People
	Watchers People
	paths    Patterns
	// ApprovedByTests makes passing tests stand in for a signature, provided
	// that some other category has to look at the pull request.
	ApprovedByTests bool
}

// ownerRule gives paths to categories. With no category it leaves them unowned.
type ownerRule struct {
	paths      Patterns
	categories []string
}

// Watcher names people to mention when a pull request touches some paths.
type Watcher struct {
	People People
	Paths  Patterns
}

// PathLabel is a label that follows from the paths of a pull request.
type PathLabel struct {
	Label string
	Paths Patterns
}

// TypeLabel is a label that the `type` command sets.
type TypeLabel struct {
	Label string
	// Spellings are lower case and include the label itself.
	Spellings []string
	// Exclusive labels replace one another.
	Exclusive bool
}

// Branch is the policy for the base branches that its pattern matches.
type Branch struct {
	// Name is the branch name or pattern as written.
	Name            string
	Target          Target
	ReleaseManagers People
	// Milestone is the title or the number of the milestone for its pull requests.
	Milestone string
	// Closed branches take no pull requests.
	Closed bool
	// RetargetTo is the branch that pull requests are moved to.
	RetargetTo string

	// Pipeline is what `please test` runs. It is nil only on a closed or retargeted branch.
	Pipeline *Pipeline
	// Precheck is what `code-checks` runs, or nil.
	Precheck *Pipeline
	// PrecheckRequired starts Precheck on every push and makes tests wait for it.
	PrecheckRequired bool
	// With are checked out beside the repository in every run but the pre-check. Where one names no branch,
	// it is the one called like the run's base, or else that repository's default one.
	With []RepositoryBranch

	pattern branchPattern
}

// Target is a release and an architecture. Either may be empty.
type Target struct {
	Release string
	Arch    string
}

// Targets lists what a request may ask for: any release with any architecture.
// The targets of the repository's branches are included.
type Targets struct {
	Releases []string
	Archs    []string
}

// OptOut tells which threads the bot leaves alone.
type OptOut struct {
	TitlePrefixes      []string
	DescriptionMarkers []string
}

// GPUTest is the optional test that fans GPU stages out over flavours.
const GPUTest = "gpu"

// OptionalTest is a part of a pipeline that runs only when enabled.
type OptionalTest struct {
	Name string
	// Paths enable the test on pull requests that touch them.
	Paths Patterns
}

// IgnorableChecks are the names that `ignore` takes. Jobs get the ignored ones
// in Variable, in upper case, sorted and separated by commas.
type IgnorableChecks struct {
	Names    []string
	Variable string
}

// GPUs are the kinds of card that jobs can ask for.
type GPUs struct {
	// Flavours are sorted by name.
	Flavours []Flavour
}

// Flavour is one kind of card, such as nvidia_h100.
type Flavour struct {
	Name string
	// Brand is "nvidia" or "amd".
	Brand string
	// Arch is the card's architecture, such as sm_90 or gfx942.
	Arch string
	// OnDemand flavours run only when asked for by name.
	OnDemand bool
	// QueueDeadline is how long a job waits for such a card before it ends with no runner.
	QueueDeadline time.Duration
}

// Parameter is one key of a `test parameters` block.
type Parameter struct {
	// Keys are its spellings, in lower case.
	Keys []string
	Sets Field

	// The rest applies when Sets is FieldVariable.

	// Variable is the environment variable that jobs get.
	Variable string
	// Suffixes may follow a key after "_", and then follow Variable in upper case.
	Suffixes []string
	// SuffixRequired leaves the bare key to another parameter.
	SuffixRequired bool
	// Using are phrases that set this parameter inside a request, after the word "using".
	Using []UsingPhrase

	value valueRule
}

// Field is the part of a test request that a parameter sets.
type Field string

// The fields of a test request.
const (
	FieldEnable    Field = "enable"
	FieldGPUs      Field = "gpus"
	FieldWith      Field = "with"
	FieldTarget    Field = "target"
	FieldWorkflows Field = "workflows"
	FieldVariable  Field = "variable"
)

// UsingPhrase is the text after "using" in a request, such as "full build".
type UsingPhrase struct {
	// Words are lower case and separated by single spaces.
	Words string
	// Value is what the phrase sets. If empty, the value follows the phrase.
	Value string
}

// Limits are the sizes at which a pull request needs an issue tracker's permission
// (Warn) and at which it is not handled at all (Refuse). Zero is no limit.
type Limits struct {
	CommitsWarn, CommitsRefuse int
	FilesWarn, FilesRefuse     int
}

// Merge tells when and how the bot merges.
type Merge struct {
	// Automatic merges a pull request as soon as nothing blocks it.
	Automatic bool
	// Method is "merge", "squash" or "rebase".
	Method string
	// WaitForCompanions makes an unmerged pull request named in `with` block the merge.
	WaitForCompanions bool
	// FreshFor is how long a pass allows an automatic merge onto a base that has moved since.
	FreshFor time.Duration
}

// Rules are the switches in which projects' habits differ.
type Rules struct {
	// ReviewsSign makes GitHub reviews sign and reject.
	ReviewsSign bool
	// WritersTest makes everyone with write access a tester.
	WritersTest bool
	// TestOnPush starts the tests when a tester pushes.
	TestOnPush bool
	// ForbidSelfSigning keeps authors from approving their own pull request.
	ForbidSelfSigning bool
	// AnySignerForUnowned lets any signer approve paths that have no owner.
	AnySignerForUnowned bool
	// RequireEnabledTests keeps a run that lacks a test enabled since from allowing a merge.
	RequireEnabledTests bool
	// CancelOnClose cancels the runs of a pull request that is closed or merged.
	CancelOnClose bool
	// PushQuietTime is how long after a push by someone who is not a tester a
	// command must name the commit that it means.
	PushQuietTime time.Duration
}

// UnownedCategory stands for the paths with no owner under Rules.AnySignerForUnowned.
// No configured category may have this name.
const UnownedCategory = "unowned"

// Pipeline is a graph of stages.
type Pipeline struct {
	Name string
	// Stages are ordered so that each comes after those it needs.
	Stages []*Stage
	// Jenkins, if set, carries out its runs, and it has no stages.
	Jenkins *Jenkins
}

// Stage is one step of a pipeline.
type Stage struct {
	Name string
	// Run is a shell script.
	Run   string
	Needs []string
	// Env includes the pipeline's.
	Env map[string]string
	// Tags must all be among a runner's.
	Tags    []string
	Timeout time.Duration
	// QueueDeadline is how long a job without a GPU waits for a runner.
	QueueDeadline time.Duration
	// Optional stages cannot fail a run.
	Optional bool
	// Build marks the stages that the `build` command runs, with those they need.
	Build bool
	When  Condition
	// GPU, if set, makes one job for each flavour of the run.
	GPU *GPUNeed
	// Image, if set, is the container image that Run runs in.
	Image string
	// Artifacts are globs, from the checkout's root, of what the stages that need this one get.
	Artifacts []string
	// Secrets name those of Config.Secrets that its jobs may get.
	Secrets []string
	// Reports are globs, from the checkout's root, of the test reports that it writes.
	Reports []string
	// BaselineArtifacts name the stages whose artifacts from the baseline its jobs get.
	BaselineArtifacts []string
	// IgnoreLogFailures lets a script that exits 0 pass whatever its log shows. It is
	// left out of JSON when false, because an integration build's recipe hashes a stage.
	IgnoreLogFailures bool `json:",omitempty"`
	// Cache lists directories to keep for its next job, each from "~/" or from the checkout's root.
	Cache []string `json:",omitempty"`
	// Grace is the time between SIGTERM and SIGKILL. Zero leaves it to the runner.
	Grace time.Duration `json:",omitempty"`
	// Matrix holds the cells that are not left out. Each has its own jobs.
	Matrix []Cell `json:",omitempty"`
	// Shards is how many jobs share the tests of each cell and flavour, or 0.
	Shards int `json:",omitempty"`
	// Retries is how often a job that fails is run again at once.
	Retries int `json:",omitempty"`
	// Investigate is nil unless the file sets it. See Repeatable.
	Investigate *bool `json:",omitempty"`
}

// Condition limits a stage to some runs. Every list that is not empty must have a match.
type Condition struct {
	Enabled  []string
	Paths    Patterns
	Releases []string
	Archs    []string
}

// GPUNeed is what a stage asks of its cards.
type GPUNeed struct {
	// Only narrows the run's flavours to these flavours or brands.
	Only []string
	// Count is the number of cards for each job, at least 1.
	Count int
	// MinMemoryMiB is the least memory of each card, or 0.
	MinMemoryMiB int64
	// MinArchs holds at most one least architecture for each brand.
	MinArchs []string
}

// Jenkins tells how a pipeline's runs are handed to jobs that were written for cms-bot.
type Jenkins struct {
	// Either Directory takes .properties files, or URL is the Jenkins whose remote API is called.
	Directory, URL string
	// User and Token sign in to URL. The token has no Name.
	User  string
	Token Secret
	// Header signs in with them or in their place. Its Name is the header's, and is empty for none.
	Header Secret `json:",omitzero"`
	Jobs   JenkinsJobs

	// UserTests names the files of test requests as cms-bot does for a user's repository.
	UserTests bool
	// Parameters go with every request, but RUN_LABEL not with an abort. What a request itself sets takes precedence.
	Parameters map[string]string
	// Timeout is how long a run may take, from the request to the result.
	Timeout time.Duration

	// These are as in CMSBot. One that is not set is the repository's.
	Account, Context, Results string
	Settle                    time.Duration
}

// JenkinsJobs are the full names, such as "folder/job", of what the remote API starts.
type JenkinsJobs struct {
	// Without Abort, an abort stops the build that was started.
	Test, Abort, Precheck, IB string
}

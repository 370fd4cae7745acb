package config

import (
	"encoding/json"
	"time"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// The structs below are the file as written. A new key is one field here, a
// few lines where its value is resolved, and a row in docs/reference/configuration.md.

type (
	text     = yamlfile.Value[string]
	texts    = []text
	toggle   = yamlfile.Value[bool]
	number   = yamlfile.Value[int]
	duration = yamlfile.Value[time.Duration]
)

type rawFile struct {
	Repositories      yamlfile.Map[rawPolicy]           `yaml:"repositories" doc:"The repositories to serve, as owner/name, each with the policy keys in which it differs."`
	Groups            yamlfile.Map[texts]               `yaml:"groups" doc:"Named lists of people, used elsewhere as group:name."`
	Pipelines         yamlfile.Map[rawPipeline]         `yaml:"pipelines" doc:"The pipelines, by name."`
	GPUs              yamlfile.Map[rawFlavour]          `yaml:"gpus" doc:"The GPU flavours, by name."`
	Pacing            rawPacing                         `yaml:"pacing" doc:"Limits on one installation's writes to GitHub."`
	Secrets           yamlfile.Map[rawSecret]           `yaml:"secrets" doc:"Values that stages can ask for, by the variable in which jobs get them."`
	Storage           rawStorage                        `yaml:"storage" doc:"Limits on logs, artifacts, caches and history."`
	Investigations    yamlfile.Value[rawInvestigations] `yaml:"investigations" doc:"false, or the budget of the runs that show whose fault a failure is."`
	LogPatterns       rawLogPatterns                    `yaml:"log_patterns" doc:"More lines to recognise in the output of jobs."`
	IntegrationBuilds []rawIntegrationBuild             `yaml:"integration_builds" doc:"Recurring runs of branches, which are the baseline for their pull requests."`
	Defaults          rawPolicy                         `yaml:",inline"`
}

type rawSecret struct {
	File         text `yaml:"file" doc:"The file on the server that holds it."`
	Env          text `yaml:"env" doc:"The server's environment variable that holds it."`
	PullRequests bool `yaml:"pull_requests" doc:"The tests of a pull request may have it."`
}

type rawStorage struct {
	MaxLog        text     `yaml:"max_log" doc:"How much of a job's log is kept, such as 256MiB."`
	MaxArtifacts  text     `yaml:"max_artifacts" doc:"How large a job's artifacts may be once compressed, such as 10GiB."`
	MaxCaches     text     `yaml:"max_caches" doc:"How large the caches that integration builds leave may be together, once compressed, such as 50GiB."`
	MaxTotal      text     `yaml:"max_total" doc:"How large all logs, artifacts and caches may be together, such as 500GiB. By default 80% of their disk."`
	Reserve       text     `yaml:"reserve" doc:"How much of their disk is kept free, such as 10GiB. By default a quarter of it, and at most 2GiB."`
	KeepLogs      duration `yaml:"keep_logs" doc:"How long logs are kept."`
	KeepArtifacts duration `yaml:"keep_artifacts" doc:"How long artifacts are kept."`
	KeepHistory   duration `yaml:"keep_history" doc:"How long runs, results, integration builds and the history of closed threads are kept. By default 90d, but for ever in a database that was upgraded."`
}

// rawPolicy stands at the top level, and again under each repository.
type rawPolicy struct {
	Bot   texts `yaml:"bot" doc:"The names that may start a command."`
	Style text  `yaml:"style" choices:"classic github" doc:"github turns every switch under rules on; classic leaves them off."`

	Testers       texts `yaml:"testers" doc:"People who may start tests, besides signers and release managers."`
	HoldManagers  texts `yaml:"hold_managers" doc:"People who may hold, besides signers and release managers."`
	IssueTrackers texts `yaml:"issue_trackers" doc:"People who may assign, close issues and let large pull requests through."`

	Categories      yamlfile.Map[rawCategory] `yaml:"categories" doc:"The categories that sign, by name."`
	ReleaseCategory text                      `yaml:"release_category" doc:"The category that signs every pull request."`
	Owners          []rawOwnerRule            `yaml:"owners" doc:"Rules that decide ownership in place of the categories' paths. The last match wins."`
	Watchers        yamlfile.Map[texts]       `yaml:"watchers" doc:"For each login, team or group, the paths that it is told about."`

	PathLabels yamlfile.Map[texts] `yaml:"path_labels" doc:"For each label, the paths that bring it."`
	Types      rawTypes            `yaml:"types" doc:"The labels that the type command sets."`

	Branches       yamlfile.Map[rawBranch] `yaml:"branches" doc:"The managed base branches, by name or pattern. The first match wins."`
	BranchDefaults rawBranchDefaults       `yaml:",inline"`
	OptOut         rawOptOut               `yaml:"opt_out" doc:"The threads that the bot leaves alone."`
	LinkableOwners texts                   `yaml:"linkable_owners" doc:"Other accounts whose pull requests a command may name."`

	Checkout rawCheckout `yaml:"checkout" doc:"What a job's checkout holds: submodules, tags and LFS files."`

	PipelineFile rawPipelineFile `yaml:"pipeline_file" doc:"A file in the repository whose pipelines replace the server's of the same name."`

	Targets         rawTargets          `yaml:"targets" doc:"What a request may ask for, besides the branches' own targets."`
	OptionalTests   yamlfile.Map[texts] `yaml:"optional_tests" doc:"The names that enable takes, each with the paths that enable it."`
	OverrideReasons texts               `yaml:"override_reasons" doc:"The reasons that ignore tests-rejected takes."`
	IgnorableChecks rawIgnorableChecks  `yaml:"ignorable_checks" doc:"The checks that the ignore command takes."`
	Parameters      []rawParameter      `yaml:"parameters" doc:"The keys of a test parameters comment."`

	Comparisons      []rawComparison `yaml:"comparisons" doc:"How far the numbers that jobs leave may move from the baseline's."`
	AcceptIBFailures toggle          `yaml:"accept_ib_failures" doc:"Override a failed run by itself if the integration build has each of its failures, with the same cause."`

	Shadow toggle `yaml:"shadow" doc:"Follow the repository beside cms-bot: write nothing to it, and start no job."`

	CMSBot rawCMSBot `yaml:"cms_bot" doc:"The cms-bot from which the repository is being taken over."`

	Limits rawLimits `yaml:"limits" doc:"The sizes at which a pull request is too large."`
	Merge  rawMerge  `yaml:"merge" doc:"When and how the bot merges."`
	Rules  rawRules  `yaml:"rules" doc:"The switches in which projects' habits differ."`
}

type rawCategory struct {
	Signers         texts `yaml:"signers,short" doc:"The people who sign for it."`
	Paths           texts `yaml:"paths" doc:"The paths that it owns."`
	Watchers        texts `yaml:"watchers" doc:"People who are told about its pull requests."`
	ApprovedByTests bool  `yaml:"approved_by_tests" doc:"Passing tests stand in for its signature, if another category has to sign too."`
	Vacant          bool  `yaml:"vacant" doc:"It may have no signer yet. Until it has one, nobody can approve its paths."`
}

type rawOwnerRule struct {
	yamlfile.Pos
	Paths      texts `yaml:"paths" doc:"The paths that the rule is for."`
	Categories texts `yaml:"categories" doc:"Their owners. An empty list leaves them unowned."`
}

type rawTypes struct {
	Exclusive yamlfile.Map[texts] `yaml:"exclusive" doc:"Labels that replace one another, each with its other spellings."`
	Additive  yamlfile.Map[texts] `yaml:"additive" doc:"Labels that add up, each with its other spellings."`
}

type rawBranch struct {
	Defaults  rawBranchDefaults `yaml:",inline"`
	Milestone text              `yaml:"milestone" doc:"The title or number of the milestone for its pull requests."`
	Closed    bool              `yaml:"closed" doc:"The branch takes no pull requests."`
	Retarget  text              `yaml:"retarget" doc:"The branch that its pull requests are moved to."`
}

// rawBranchDefaults may also stand in a policy, for all of its branches.
type rawBranchDefaults struct {
	Release         text   `yaml:"release" doc:"The release that tests are for unless another is asked for."`
	Arch            text   `yaml:"arch" doc:"The architecture that tests are for unless another is asked for."`
	ReleaseManagers texts  `yaml:"release_managers" doc:"The people who may merge."`
	Pipeline        text   `yaml:"pipeline" doc:"The pipeline that a test request runs."`
	Precheck        text   `yaml:"precheck" doc:"The pipeline that code-checks runs."`
	RequirePrecheck toggle `yaml:"require_precheck" doc:"The pre-check starts on every push, and tests wait for it."`

	With yamlfile.Map[text] `yaml:"with" doc:"Repositories that are checked out beside this one in every run but the pre-check, each alone or with its branch."`
}

type rawOptOut struct {
	TitlePrefixes      texts `yaml:"title_prefixes" doc:"A thread whose title starts with one of these is left alone."`
	DescriptionMarkers texts `yaml:"description_markers" doc:"A thread whose description holds one of these is left alone."`
}

type rawTargets struct {
	Releases texts `yaml:"releases" doc:"Releases that may be asked for."`
	Archs    texts `yaml:"archs" doc:"Architectures that may be asked for."`
}

type rawIgnorableChecks struct {
	Names    texts `yaml:"names,short" doc:"The names of the checks."`
	Variable text  `yaml:"variable" doc:"The environment variable in which jobs get the ignored ones."`
}

type rawParameter struct {
	yamlfile.Pos
	Keys  texts        `yaml:"keys" doc:"The spellings of the key."`
	Sets  text         `yaml:"sets" choices:"enable gpus with target workflows" doc:"The part of the request that it sets: enable, gpus, with, target or workflows."`
	Value rawValueRule `yaml:",inline"`
}

// rawValueRule holds the keys of a parameter that sets a variable.
type rawValueRule struct {
	Variable       text                 `yaml:"variable" doc:"The environment variable that it sets."`
	Choices        texts                `yaml:"choices" doc:"The values that it takes."`
	Pattern        text                 `yaml:"pattern" doc:"A regular expression for the whole value, or for each item of a list."`
	Hint           text                 `yaml:"hint" doc:"What it takes, in words, for the reply to a bad value."`
	List           bool                 `yaml:"list" doc:"It takes a list, separated by commas."`
	Sorted         bool                 `yaml:"sorted" doc:"Jobs get the list sorted."`
	UpperCase      bool                 `yaml:"upper_case" doc:"Jobs get the value in upper case."`
	Spaces         bool                 `yaml:"spaces" doc:"The value may hold spaces."`
	Suffixes       texts                `yaml:"suffixes" doc:"Endings that may follow a key, and then follow the variable."`
	SuffixRequired bool                 `yaml:"suffix_required" doc:"The key must carry a suffix."`
	Using          yamlfile.Map[string] `yaml:"using" doc:"Phrases that set it after the word using, each with its value if that is fixed."`
}

type rawLimits struct {
	CommitsWarn   number `yaml:"commits_warn" doc:"Commits at which a pull request needs an issue tracker's leave."`
	CommitsRefuse number `yaml:"commits_refuse" doc:"Commits at which a pull request is not handled."`
	FilesWarn     number `yaml:"files_warn" doc:"Files at which a pull request needs an issue tracker's leave."`
	FilesRefuse   number `yaml:"files_refuse" doc:"Files at which a pull request is not handled."`
}

type rawMerge struct {
	Automatic         toggle   `yaml:"automatic" doc:"Merge as soon as nothing blocks it."`
	Method            text     `yaml:"method" choices:"merge squash rebase" doc:"merge, squash or rebase."`
	WaitForCompanions toggle   `yaml:"wait_for_companions" doc:"An unmerged pull request named in with blocks the merge."`
	FreshFor          duration `yaml:"fresh_for" doc:"How long a pass allows an automatic merge onto a base that has moved. With 0, any moved base is tested again."`
}

type rawRules struct {
	ReviewsSign         toggle   `yaml:"reviews_sign" doc:"GitHub reviews sign and reject."`
	WritersTest         toggle   `yaml:"writers_test" doc:"Everyone with write access is a tester."`
	TestOnPush          toggle   `yaml:"test_on_push" doc:"A tester's push starts the tests."`
	ForbidSelfSigning   toggle   `yaml:"forbid_self_signing" doc:"Authors cannot approve their own pull request."`
	AnySignerForUnowned toggle   `yaml:"any_signer_for_unowned" doc:"Any signer approves paths that have no owner."`
	RequireEnabledTests toggle   `yaml:"require_enabled_tests" doc:"A run that lacks a test enabled since does not allow an automatic merge."`
	CancelOnClose       toggle   `yaml:"cancel_on_close" doc:"Closing or merging a pull request cancels its runs."`
	PushQuietTime       duration `yaml:"push_quiet_time" doc:"How long after a push by someone who is not a tester a command must name its commit."`
}

type rawFlavour struct {
	Arch          text     `yaml:"arch,short" doc:"The card's architecture, such as sm_90 or gfx942."`
	Brand         text     `yaml:"brand" doc:"nvidia or amd."`
	OnDemand      bool     `yaml:"on_demand" doc:"It runs only when asked for by name."`
	QueueDeadline duration `yaml:"queue_deadline" doc:"How long a job waits for such a card."`
}

type rawPipeline struct {
	Stages  yamlfile.Map[rawStage]     `yaml:"stages" doc:"The stages, by name."`
	Env     yamlfile.Map[string]       `yaml:"env" doc:"Environment variables of every stage."`
	Jenkins yamlfile.Value[rawJenkins] `yaml:"jenkins" doc:"Hands its runs to Jenkins jobs that were written for cms-bot, in place of stages."`
}

type rawStage struct {
	Run               string                     `yaml:"run,short" doc:"The shell script."`
	Needs             texts                      `yaml:"needs" doc:"The stages that must pass first."`
	Env               yamlfile.Map[string]       `yaml:"env" doc:"Environment variables."`
	Matrix            yamlfile.Value[rawMatrix]  `yaml:"matrix" doc:"Variables, each with a list of values. It runs once for each combination."`
	Shards            number                     `yaml:"shards" doc:"The number of jobs that share its tests."`
	Tags              texts                      `yaml:"tags" doc:"Tags that the runner must have."`
	Timeout           duration                   `yaml:"timeout" doc:"How long a job may run."`
	QueueDeadline     duration                   `yaml:"queue_deadline" doc:"How long a job without a GPU waits for a runner."`
	Optional          bool                       `yaml:"optional" doc:"It cannot fail the run."`
	Retries           number                     `yaml:"retries" doc:"How often a job that fails is run again at once."`
	Investigate       toggle                     `yaml:"investigate" doc:"The bot may run it again to learn whose fault a failure is. By default it may, unless the stage has secrets."`
	Build             toggle                     `yaml:"build" doc:"The build command runs it."`
	When              rawCondition               `yaml:"when" doc:"The runs that it is part of."`
	GPU               yamlfile.Value[rawGPUNeed] `yaml:"gpu" doc:"true, or what it asks of its cards, to run once for each GPU flavour."`
	Image             text                       `yaml:"image" doc:"The container image that it runs in."`
	Artifacts         texts                      `yaml:"artifacts" doc:"The files that the stages that need it get."`
	Cache             texts                      `yaml:"cache" doc:"Directories that are kept for its next job, such as ~/.cache, or build/ in the checkout."`
	Grace             duration                   `yaml:"grace" doc:"How long a job that is stopped has between SIGTERM and SIGKILL."`
	Secrets           texts                      `yaml:"secrets" doc:"The secrets that it gets."`
	Reports           texts                      `yaml:"reports" doc:"The test reports that it writes: JUnit XML, a test runner's own XML or JSON, TAP or logs."`
	IgnoreLogFailures bool                       `yaml:"ignore_log_failures" doc:"Failed tests in its log do not fail a script that exits 0."`
	BaselineArtifacts texts                      `yaml:"baseline_artifacts" doc:"The stages whose artifacts from the integration build it gets."`
}

type rawCondition struct {
	Enabled  texts `yaml:"enabled" doc:"One of these optional tests is enabled."`
	Paths    texts `yaml:"paths" doc:"One of these paths is changed."`
	Releases texts `yaml:"releases" doc:"The run is for one of these releases."`
	Archs    texts `yaml:"archs" doc:"The run is for one of these architectures."`
}

type rawGPUNeed struct {
	Only      texts  `yaml:"only,short" doc:"The flavours or brands that it runs on."`
	Count     number `yaml:"count" doc:"The number of cards for each job."`
	MinMemory text   `yaml:"min_memory" doc:"The least memory of each card, such as 40GB."`
	MinArch   texts  `yaml:"min_arch" doc:"The least architecture for each brand, such as sm_80 or gfx90a."`
}

// Schema returns a JSON Schema of the file, for editors. It knows keys and
// the shapes of values; only Parse knows whether they make sense together.
func Schema() []byte {
	schema := yamlfile.SchemaOf[rawFile]()
	schema.Title, schema.Type, schema.Required = "pleasetest configuration", []string{"object"}, []string{"repositories"}
	return schemaText(schema)
}

func schemaText(schema *yamlfile.Schema) []byte {
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		panic(err) // the schema is a plain tree
	}
	return append(text, '\n')
}

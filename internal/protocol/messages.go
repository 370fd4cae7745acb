package protocol

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
)

// Claim asks for one job. A runner with nothing free still sends it, which is
// how the server knows that the runner is alive.
type Claim struct {
	Runner string `json:"runner"`
	// Session is random, and new for each process, so that a restart can be told apart.
	Session string `json:"session"`
	// Key stays the same until the runner has had an answer. While the attempt
	// that a key was given is live, that key gets the same attempt again.
	Key     string   `json:"key"`
	Version string   `json:"version"`
	Tags    []string `json:"tags,omitempty"`
	// Simulated says that the cards do not exist.
	Simulated bool `json:"simulated,omitempty"`
	// CPUSlotFree says that the runner can take a job that needs no card.
	CPUSlotFree bool   `json:"cpu_slot_free"`
	Cards       []Card `json:"cards,omitempty"`
	// Environment describes the machine: driver, kernel and the like.
	Environment map[string]string `json:"environment,omitempty"`
	// Problems are the machine's, as opposed to those of one card.
	Problems []string `json:"problems,omitempty"`
	// DiskFull says that the runner takes no job until it has room. The first of Problems has the figures.
	DiskFull bool `json:"disk_full,omitempty"`
	// Unlimited says what the runner cannot limit of its jobs, and why.
	Unlimited []Unlimited `json:"unlimited,omitempty"`
	// Containers says that the runner can run a stage that names an image.
	Containers bool `json:"containers,omitempty"`
	// ChecksLog says that the runner fails a script that exits 0 with a failed test in its log. Without it the server reads the log.
	ChecksLog bool `json:"checks_log,omitempty"`
	// Zstd says that the runner unpacks zstd archives, and absolute links. Without it the server converts its inputs.
	Zstd bool `json:"zstd,omitempty"`
	// TimeLeft, if not zero, keeps away jobs with a longer time limit.
	TimeLeft Duration `json:"time_left_ms,omitempty"`
	// Leaving says that the runner is stopping, and no longer counts as live.
	Leaving bool `json:"leaving,omitempty"`
	// Stopping, with Leaving, says that it was told to stop, and so may be killed before its jobs have reported.
	Stopping bool `json:"stopping,omitempty"`
	// Released are attempts of the runner's that have not finished, but have given their cards back.
	Released []int64 `json:"released,omitempty"`
	// Prepares is for how many queued jobs the runner would make the files ahead, and Prepared are those that it has.
	Prepares int        `json:"prepares,omitempty"`
	Prepared []Prepared `json:"prepared,omitempty"`
	// CardTime is by flavour.
	CardTime map[string]CardTime `json:"card_time,omitempty"`
	// Wait is how long the server may hold the request; zero answers at once.
	Wait Duration `json:"wait_ms"`
}

// Unlimited is a limit on jobs that a machine does not allow.
type Unlimited struct {
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

// Card is one GPU of a runner.
type Card struct {
	// ID is unique within the runner.
	ID           string `json:"id"`
	Flavour      string `json:"flavour"`
	Brand        string `json:"brand,omitempty"`
	Architecture string `json:"architecture,omitempty"`
	MemoryMiB    int64  `json:"memory_mib,omitempty"`
	Busy         bool   `json:"busy,omitempty"`
	// Group, if not empty, is shared by cards of which one process can use only one, so no job gets two.
	Group string `json:"group,omitempty"`
	// Problem says why the card must not be given a job.
	Problem string `json:"problem,omitempty"`
}

// Available reports whether the card can take a job now.
func (c Card) Available() bool { return !c.Busy && c.Problem == "" }

// Lease names the attempt that a runner holds.
type Lease struct {
	Attempt int64 `json:"attempt"`
	Epoch   int64 `json:"epoch"`
	// PreparedJob stands in for both while a queued job is prepared. It opens only the routes of upcoming jobs.
	PreparedJob int64 `json:"-"`
}

// Kind says what a job is for.
type Kind string

// The kinds of job.
const (
	KindTest     Kind = "test"
	KindBuild    Kind = "build"
	KindPrecheck Kind = "precheck"
)

// Assignment is one attempt at a job, with all that is needed to run it.
type Assignment struct {
	Lease
	Run     int64  `json:"run"`
	Job     int64  `json:"job"`
	Stage   string `json:"stage"`
	Flavour string `json:"flavour,omitempty"`
	Kind    Kind   `json:"kind"`
	// Part names the job's matrix cell and shard, for people.
	Part string `json:"part,omitempty"`
	// Sharded says that other jobs share its tests, so that a report may have none.
	Sharded bool `json:"sharded,omitempty"`
	// Cards are ids from the claim. A job without any takes a CPU slot.
	Cards  []string          `json:"cards,omitempty"`
	Script string            `json:"script"`
	Env    map[string]string `json:"env,omitempty"`
	// TimeLimit covers the checkout and the script.
	TimeLimit Duration `json:"time_limit_ms"`
	// Grace is the time between SIGTERM and SIGKILL when the job is stopped. Zero leaves it to the runner.
	Grace Duration `json:"grace_ms,omitempty"`
	// LeaseDuration is how long the lease lasts after each renewal.
	LeaseDuration Duration `json:"lease_ms"`
	// Untrusted marks code that no trusted person asked to run.
	Untrusted bool `json:"untrusted,omitempty"`
	// ReportOnly answers Prepared.Failed. The attempt takes neither card nor slot, and must not run its script.
	ReportOnly bool `json:"report_only,omitempty"`
	// FilledDisk says that an earlier attempt filled a runner's disk, so that this one should get all the room there is.
	FilledDisk bool `json:"filled_disk,omitempty"`
	// Checkouts start with the job's own repository; the others go beside it.
	Checkouts []Checkout `json:"checkouts,omitempty"`

	// Image, if set, is the container image that the script runs in.
	Image string `json:"image,omitempty"`
	// Secrets join the job's environment, and are masked in all that it reports.
	Secrets map[string]string `json:"secrets,omitempty"`
	// CacheScope names whose caches the job may use. It is empty for none.
	CacheScope string `json:"cache_scope,omitempty"`
	// Cache is set if the stage names one, and the run may have it.
	Cache *Cache `json:"cache,omitempty"`
	// Inputs are unpacked over the workspace, in order, before the script starts.
	Inputs []Input `json:"inputs,omitempty"`
	// Artifacts are patterns, from the script's directory, of what to upload afterwards.
	Artifacts []string `json:"artifacts,omitempty"`
	// MaxArtifactBytes bounds that upload, and MaxUnpackedBytes what an archive may hold.
	MaxArtifactBytes int64 `json:"max_artifact_bytes,omitempty"`
	MaxUnpackedBytes int64 `json:"max_unpacked_bytes,omitempty"`
	// Zstd says that the upload may be a zstd archive, and hold absolute links.
	Zstd bool `json:"zstd,omitempty"`

	// Reports are patterns, as for Artifacts, of the test reports. Without any the log is read.
	Reports []string `json:"reports,omitempty"`
	// IgnoreLogFailures lets a script that exits 0 pass whatever its log shows.
	IgnoreLogFailures bool `json:"ignore_log_failures,omitempty"`
	// LogPatterns add to the lines that are recognised.
	LogPatterns report.Patterns `json:"log_patterns,omitzero"`
	// Baseline is set if the stage asks for artifacts of an integration build.
	Baseline *Baseline `json:"baseline,omitempty"`
	// BaselineLines are of the job's log in the nearest integration build that it passed in. Headlines avoid them.
	BaselineLines report.Baseline `json:"baseline_lines,omitempty"`
}

// Baseline is what a job gets of an integration build.
type Baseline struct {
	// Stages are those asked for. The rest is empty if no build has their artifacts.
	Stages []string `json:"stages"`
	Run    int64    `json:"run,omitempty"`
	Name   string   `json:"name,omitempty"`
	// Repository is the build's first checkout, in which its scripts started.
	Repository string `json:"repository,omitempty"`
	// Inputs are unpacked in order, away from the workspace.
	Inputs []Input `json:"inputs,omitempty"`
}

// Input is the artifacts of an earlier job, to be fetched from RouteInput.
type Input struct {
	// Attempt is the one that uploaded them.
	Attempt int64  `json:"attempt"`
	Stage   string `json:"stage"`
	Flavour string `json:"flavour,omitempty"`
	// Part is as in Assignment.
	Part   string `json:"part,omitempty"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Failed says that the job which left them did. Only a baseline has such inputs.
	Failed bool `json:"failed,omitempty"`
}

// Checkout is a repository at a pinned base, with pinned heads merged in order.
type Checkout struct {
	// Repository is "owner/name".
	Repository string `json:"repository"`
	CloneURL   string `json:"clone_url"`
	// CloneToken is for git alone. The job never sees it.
	CloneToken string `json:"clone_token,omitempty"`
	// Public says that the token opens nothing that anyone could not fetch. It only spares the limits on anonymous fetches.
	Public     bool   `json:"public,omitempty"`
	BaseBranch string `json:"base_branch"`
	BaseSHA    string `json:"base_sha"`
	Heads      []Head `json:"heads,omitempty"`

	// Submodules, Tags and LFS say what else the checkout holds.
	Submodules bool `json:"submodules,omitempty"`
	Tags       bool `json:"tags,omitempty"`
	LFS        bool `json:"lfs,omitempty"`
	// Hosts, as "scheme://host", may serve submodules and LFS files, besides that of CloneURL.
	Hosts []string `json:"hosts,omitempty"`
	// SkipTags are glob patterns of the tags that the checkout and its submodules must not have.
	SkipTags []string `json:"skip_tags,omitempty"`
	// OpenPullRequests, unless nil, are the only ones whose commits are worth keeping in a mirror.
	OpenPullRequests []int     `json:"open_pull_requests,omitzero"`
	Local            *ci.Local `json:"local,omitempty"`
}

// Head is the pinned commit of a pull request.
type Head struct {
	PullRequest int    `json:"pull_request"`
	SHA         string `json:"sha"`
}

// Renew extends a lease.
type Renew struct {
	// Wait is how long the server may hold the answer, so that it can tell of a
	// cancellation at once. The lease is extended before the wait.
	Wait Duration `json:"wait_ms"`
}

// Action is what the server wants of a running attempt.
type Action string

// The answers to a renewal.
const (
	ActionContinue Action = "continue"
	ActionCancel   Action = "cancel"
)

// Renewal answers Renew. After ActionCancel the lease still holds: the runner
// stops the job, sends the rest of its log and finishes it as cancelled.
type Renewal struct {
	Action Action `json:"action"`
	Reason string `json:"reason,omitempty"`
}

// LogState answers an append. The server keeps the bytes of a chunk that lie
// past what it has, and none of a chunk that would leave a gap.
type LogState struct {
	// Size is what the server has, and so the offset of the next chunk.
	Size int64 `json:"size"`
	// Full says that the log has reached its limit and takes no more.
	Full bool `json:"full,omitempty"`
}

// Outcome is why an attempt ended.
type Outcome string

// The outcomes that a runner can report.
const (
	OutcomePassed     Outcome = "passed"
	OutcomeFailed     Outcome = "failed"
	OutcomeTimedOut   Outcome = "timed_out"
	OutcomeCancelled  Outcome = "cancelled"
	OutcomeConflict   Outcome = "conflict"
	OutcomeInfraError Outcome = "infrastructure_error"
)

// Valid reports whether a runner may send the outcome.
func (o Outcome) Valid() bool {
	return slices.Contains([]Outcome{OutcomePassed, OutcomeFailed, OutcomeTimedOut, OutcomeCancelled, OutcomeConflict, OutcomeInfraError}, o)
}

// LogIncomplete ends the Detail of a result whose log did not all reach the server.
const LogIncomplete = "the log is incomplete"

// Result finishes an attempt. Sending it again changes nothing.
type Result struct {
	Outcome Outcome `json:"outcome"`
	// ExitCode is absent when the script never ran or a signal ended it.
	ExitCode *int `json:"exit_code,omitempty"`
	// Detail is one line for people.
	Detail string `json:"detail,omitempty"`
	// Conflict is set with OutcomeConflict.
	Conflict *Conflict `json:"conflict,omitempty"`
	// Omissions are what the checkouts lacked.
	Omissions []ci.Omission `json:"omissions,omitempty"`
	// Returned, with OutcomeInfraError, says that the job is not at fault. It is all
	// that a server or runner which knows no Reason has to go by.
	Returned bool `json:"returned,omitempty"`
	// Reason, with OutcomeInfraError, says why the job is handed back. The server decides what that costs.
	Reason Reason `json:"reason,omitempty"`
}

// Conflict names the head that did not merge.
type Conflict struct {
	Repository  string   `json:"repository"`
	PullRequest int      `json:"pull_request"`
	Files       []string `json:"files,omitempty"`
}

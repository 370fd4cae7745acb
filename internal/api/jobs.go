package api

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// JobSummary is a job as its run shows it.
type JobSummary struct {
	ID int64 `json:"id"`
	ci.JobKey
	Optional bool `json:"optional,omitempty"`
	// Needs are the ids of other jobs.
	Needs []int64 `json:"needs"`
	// State is waiting, queued, running, rejected, or the outcome.
	State    string `json:"state"`
	Detail   string `json:"detail,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
	// Conflicts are the files that did not merge.
	Conflicts []string `json:"conflicts,omitempty"`
	Runner    string   `json:"runner,omitempty"`
	Simulated bool     `json:"simulated,omitempty"`
	// URL is where Jenkins shows a job of its own.
	URL string `json:"url,omitempty"`
	// Place counts from 1 among the queued jobs of the flavour. Unserved says that no runner or launcher could take it.
	Place    int    `json:"place,omitempty"`
	Unserved bool   `json:"unserved,omitempty"`
	Paused   string `json:"paused,omitempty"`

	QueuedAt  time.Time `json:"queued_at,omitzero"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`

	Tests TestCounts `json:"tests"`
	// Retried are the first tests that passed only on a retry.
	Retried []string `json:"retried,omitempty"`
	// FailedAttempts are those of this round that the stage's retries ran it again after.
	FailedAttempts []FailedAttempt `json:"failed_attempts,omitempty"`
	// Problems say why the tests may not all be here.
	Problems []string `json:"problems"`
	// Baseline is the run that it was compared with.
	Baseline    int64        `json:"baseline,omitempty"`
	Numbers     []Number     `json:"numbers"`
	Differences []Difference `json:"differences"`
	Summary     string       `json:"summary,omitempty"`
}

// FailedAttempt is an attempt that its job was retried after.
type FailedAttempt struct {
	Number int `json:"number"`
	// State is failed or timed_out.
	State  string `json:"state"`
	Detail string `json:"detail,omitempty"`
	Runner string `json:"runner"`
	// Tests are the first that failed in it, and MoreTests counts the rest.
	Tests     []string `json:"tests,omitempty"`
	MoreTests int      `json:"more_tests,omitempty"`
}

// TestCounts are numbers of tests.
type TestCounts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Errored int `json:"errored"`
	Skipped int `json:"skipped"`
}

// Number is one that a job or its baseline measured.
type Number struct {
	Name     string   `json:"name"`
	Value    *float64 `json:"value,omitempty"`
	Baseline *float64 `json:"baseline,omitempty"`
	// Over says that it is past its threshold, and Rejects that this fails the run.
	Over    bool `json:"over,omitempty"`
	Rejects bool `json:"rejects,omitempty"`
}

// Difference is a fact in which a job's machine differs from the baseline's.
type Difference struct {
	Fact     string `json:"fact"`
	Here     string `json:"here"`
	Baseline string `json:"baseline"`
}

// Job is one stage of a run, for one flavour.
type Job struct {
	JobSummary
	Run RunSummary `json:"run"`
	// Attempt is the number of the one that the results are of. It is 0 while the job waits for its round's first.
	Attempt  int       `json:"attempt"`
	Attempts []Attempt `json:"attempts"`
	// Tries counts the attempts of this round, less those that were handed back for free, and FailedAttempts.
	Tries    int       `json:"tries"`
	Failures []Failure `json:"failures"`
	// HeadlineLine is the line of the log to read first.
	HeadlineLine int `json:"headline_line,omitempty"`
}

// Attempt is one try at a job.
type Attempt struct {
	// Number counts from 1, through all rounds.
	Number int `json:"number"`
	// State is running, or how it ended.
	State       string            `json:"state"`
	Detail      string            `json:"detail,omitempty"`
	Runner      string            `json:"runner"`
	StartedAt   time.Time         `json:"started_at"`
	EndedAt     time.Time         `json:"ended_at,omitzero"`
	Environment map[string]string `json:"environment"`
	LogPruned   bool              `json:"log_pruned,omitempty"`
	// ArtifactBytes is the size of the archive, or 0 if there was none.
	ArtifactBytes   int64 `json:"artifact_bytes,omitempty"`
	ArtifactsPruned bool  `json:"artifacts_pruned,omitempty"`
	// LogEvicted and ArtifactsEvicted say that they were pruned before their time, to make room.
	LogEvicted       bool `json:"log_evicted,omitempty"`
	ArtifactsEvicted bool `json:"artifacts_evicted,omitempty"`
}

// LogLines are some consecutive lines of a log, as a terminal would have left them.
type LogLines struct {
	Lines []LogLine `json:"lines"`
	// Total is the number of lines so far, of which the last may be unfinished, and Bytes their size.
	Total int   `json:"total"`
	Bytes int64 `json:"bytes"`
	// Live says that more may come.
	Live bool `json:"live"`
}

// LogLine is one line of a log.
type LogLine struct {
	Number int       `json:"number"`
	Spans  []LogSpan `json:"spans"`
	// Cut counts the bytes that were left off a long line.
	Cut int64 `json:"cut,omitempty"`
}

// LogSpan is text of one style: words such as "bold", "fg-red" and "bg-blue", with spaces between.
type LogSpan struct {
	Text  string `json:"text"`
	Style string `json:"style,omitempty"`
}

// LogMatch answers a search of a log.
type LogMatch struct {
	// Line is 0 if no line has the text. Otherwise it is the one at Position, from 1, among the Total that do.
	Line     int `json:"line"`
	Position int `json:"position"`
	Total    int `json:"total"`
}

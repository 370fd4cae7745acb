// Package ci is the model of runs and jobs, which the server, the pages and the commands share.
// It and the packages below it are pure: they use no database and no network.
package ci

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Run is a run as it stands.
type Run struct {
	ID int64
	// RunSpec is the request, without its Pipeline and ChangedPaths.
	RunSpec
	// Round is 1, and one more for each retest.
	Round   int
	Outcome Outcome
	// Detail says why a run was cancelled or ended without a job, or what a pass does not prove.
	Detail    string
	CreatedAt time.Time
	EndedAt   time.Time
	// Jobs come after those that they need.
	Jobs []Job
	// DeadlineAt is that of an unfinished external run, and ResultText Jenkins's account of a finished one.
	DeadlineAt time.Time
	ResultText string
}

// Ended tells whether every job of the latest round has.
func (r Run) Ended() bool { return r.Outcome != "" }

// Job returns the run's job with that key.
func (r Run) Job(key JobKey) (Job, bool) {
	return lists.Find(r.Jobs, func(job Job) bool { return job.JobKey == key })
}

// State is how far a job has come.
type State string

// A job waits for those that it needs, and is then queued for a runner.
const (
	StateWaiting State = "waiting"
	StateQueued  State = "queued"
	StateRunning State = "running"
	StateEnded   State = "ended"
)

// Job is a job as it stands.
type Job struct {
	ID int64
	JobKey
	Optional bool
	// Repeatable says that the bot may run it again unasked.
	Repeatable bool
	// Needs are the ids of other jobs.
	Needs []int64

	State   State
	Outcome Outcome
	// Round is the last round that asked for the job.
	Round int
	// Detail is one line of plain text, which the job itself may have written.
	Detail   string
	ExitCode *int
	Conflict *Conflict
	// Omissions are what its checkouts lacked.
	Omissions []Omission
	// External jobs are Jenkins's. They have no log, and an attempt only if reports were uploaded.
	External bool
	// URL is where Jenkins shows a job of an external run. It is http(s), and safe in a link.
	URL string

	// AttemptID names the log of the round's latest attempt; it is 0 before the first.
	AttemptID int64
	// Attempt is its number among those of every round, from 1.
	Attempt   int
	Tries     int
	Runner    string
	Simulated bool
	// Cards are the ids of those that the latest attempt had.
	Cards []string
	// FailedAttempts are those of its round that it was retried after, oldest first.
	FailedAttempts []FailedAttempt
	// FetchesFail is set on a queued or running job that failed fetches have sent back again and again.
	FetchesFail bool

	QueuedAt  time.Time
	StartedAt time.Time
	EndedAt   time.Time

	// Place counts from 1 among the queued jobs of the flavour, and is 0 unless queued.
	Place int
	// LiveRunners could take a waiting or queued job once they are free.
	LiveRunners int
	// Launchers have started runners of its flavour, may serve it, and have polled in the last minute.
	Launchers int
	// Paused is the reason why an unfinished job's flavour is paused, if it is.
	Paused string

	// Environment describes the machine and the cards of the latest attempt.
	Environment map[string]string
	// ArtifactBytes is the size of the artifacts of AttemptID, or 0.
	ArtifactBytes int64
}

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

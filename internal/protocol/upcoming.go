package protocol

import (
	"context"
	"net/http"

	"github.com/pleasetest/pleasetest/internal/ci/report"
)

// RouteUpcomingInput gives the archive of an input of a job that the runner was told to prepare.
const RouteUpcomingInput = "GET " + Prefix + "upcoming/{job}/inputs/{input}"

// ParamJob is the name of its first path parameter.
const ParamJob = "job"

// MaxPrepared bounds the jobs that one runner prepares.
const MaxPrepared = 16

// Answer answers a claim with a job to start, with a change in the jobs to prepare, or with neither.
type Answer struct {
	*Assignment
	Upcoming *Upcoming `json:"upcoming,omitempty"`
}

// Upcoming names the queued jobs that a runner is likely to get next. It promises none of them.
type Upcoming struct {
	// Keep are those of Claim.Prepared that are still worth having. The runner discards the rest.
	Keep []int64 `json:"keep,omitempty"`
	// Add, if not zero, is one more job to prepare.
	Add int64 `json:"add,omitempty"`
	// Files is Assignment.Files of that job as it stands. It is absent if the server could not tell.
	// The runner then lists the job as prepared, so as not to be told of it again.
	Files *Assignment `json:"files,omitempty"`
}

// Files leaves out what only a job that starts is told, and what has no bearing on its files.
func (a Assignment) Files() Assignment {
	a.Lease, a.LeaseDuration, a.Cards, a.ReportOnly, a.FilledDisk = Lease{}, 0, nil, false, false
	a.Script, a.Env, a.Secrets = "", nil, nil
	a.LogPatterns, a.BaselineLines = report.Patterns{}, nil
	return a
}

// Prepared is a queued job whose files a runner has, or is making.
type Prepared struct {
	Job int64 `json:"job"`
	// Failed asks for the job at once, without a card, to report why its files cannot be made.
	Failed bool `json:"failed,omitempty"`
}

// CardTime adds up the time of a runner's cards of one flavour, since its session began.
type CardTime struct {
	// Present is for how long they were fit, and Busy for how long they ran scripts.
	Present Duration `json:"present_ms"`
	Busy    Duration `json:"busy_ms"`
}

// Poll waits up to claim.Wait for a job to start or to prepare.
func (c *Client) Poll(ctx context.Context, claim Claim) (Answer, error) {
	answer, err := c.postJSON(ctx, "claim", claim)
	if err != nil || len(answer) == 0 {
		return Answer{}, err
	}
	return decodeAnswer[Answer](answer, nil)
}

// ReadJob returns the job that a request on RouteUpcomingInput names.
func ReadJob(r *http.Request) (int64, error) { return parseCount(ParamJob, r.PathValue(ParamJob)) }

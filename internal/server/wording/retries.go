package wording

import (
	"fmt"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// maxRetriedNames is for each failed attempt.
const maxRetriedNames = 5

// failedAttempts continues a job's line with the attempts that it was retried after.
func (t Thread) failedAttempts(job ci.Job) (lines string) {
	for _, a := range job.FailedAttempts {
		lines += "\n  " + link(fmt.Sprint("Attempt ", a.Number), t.Links.to("/jobs/%d?attempt=%d", job.ID, a.Number)) + " " + outcomeWords(a.Outcome)
		if shown := min(len(a.Tests), maxRetriedNames); shown > 0 {
			lines += ": " + codes(a.Tests[:shown], shown)
			if more := len(a.Tests) - shown + a.MoreTests; more > 0 {
				lines += fmt.Sprintf(" and %d more", more)
			}
		} else if a.Detail != "" {
			lines += ": " + Code(a.Detail)
		}
	}
	return lines
}

// addPassesOnRetry lists such jobs apart, where the other passes are folded or left out.
func (t Thread) addPassesOnRetry(p *page, jobs []ci.Job) {
	if retried := lists.Filter(jobs, ci.Job.PassedOnRetry); len(retried) > 0 {
		p.add("**Passed only on a retry**")
		p.list(lists.Map(retried, t.jobLine))
	}
}

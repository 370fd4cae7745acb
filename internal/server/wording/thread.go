package wording

import (
	"fmt"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/labels"
)

// Thread holds all that is needed to render the bot's texts about one thread.
type Thread struct {
	// Repo is the present "owner/name".
	Repo   string
	Number int
	View   labels.View
	Policy *config.Repository
	Links  Links
	// Runs holds the queue's side of the view's runs, by number.
	Runs map[int]ci.Run
	// Triage holds the reports of the runs whose results are shown, by number.
	Triage map[int]triage.Report
	// SameHeadPRs are the other open pull requests that have the same head.
	SameHeadPRs []int
	// Group is the pull request's in GitHub's merge queue.
	Group Group
}

// Links is the server's public URL, without a final slash. With none, comments have no links.
type Links string

func (l Links) to(format string, args ...any) string {
	if l == "" {
		return ""
	}
	return string(l) + fmt.Sprintf(format, args...)
}

// Thread returns the address of a thread's page.
func (l Links) Thread(repo string, number int) string { return l.to("/threads/%s/%d", repo, number) }

func (l Links) run(id int64) string { return l.to("/runs/%d", id) }

func (l Links) job(id int64) string { return l.to("/jobs/%d", id) }

// log returns the address of a job's log, at a line if that is not 0. It names the
// attempt of a job that has ended, since a retest gives the job another log.
func (l Links) log(job ci.Job, line int) string {
	switch {
	case job.State != ci.StateEnded || job.Attempt == 0:
		return l.job(job.ID)
	case line == 0:
		return l.to("/jobs/%d?attempt=%d", job.ID, job.Attempt)
	}
	return l.to("/jobs/%d?attempt=%d#L%d", job.ID, job.Attempt, line)
}

func (t Thread) noun() string {
	if t.View.PullRequest {
		return "pull request"
	}
	return "issue"
}

// botName is how a command addresses the bot.
func (t Thread) botName() string {
	if len(t.Policy.BotNames) == 0 {
		return "please"
	}
	return "@" + t.Policy.BotNames[0]
}

package wording

import (
	"fmt"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/queue"
	"github.com/pleasetest/pleasetest/internal/triage"
	"github.com/pleasetest/pleasetest/labels"
)

// Thread is all that the bot's words about one thread are drawn from.
type Thread struct {
	// Repo is the present "owner/name".
	Repo   string
	Number int
	View   labels.View
	Policy *config.Repository
	Links  Links
	// Runs holds the queue's side of the view's runs, by number.
	Runs map[int]queue.Run
	// Triage holds that of the runs whose results are being told, by number.
	Triage map[int]triage.Report
	// Twins are the other open pull requests that have the same head.
	Twins []int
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

// Run returns the address of a run's page.
func (l Links) Run(id int64) string { return l.to("/runs/%d", id) }

// Job returns the address of a job's page, which shows its log.
func (l Links) Job(id int64) string { return l.to("/jobs/%d", id) }

// Commands returns the address of the command reference.
func (l Links) Commands() string { return l.to("/commands") }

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

package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/weburl"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const (
	defaultStatusContext = "cms"
	defaultSettle        = 2 * time.Minute
)

// CMSBot tells how a cms-bot and its Jenkins jobs report on GitHub.
type CMSBot struct {
	// Account is the login, in lower case, whose commit statuses and result comments count.
	Account string
	// Context is the first word of those statuses.
	Context string
	// Results is the address, without a last "/", under which result texts may be fetched. It may be empty.
	Results string
	// Settle is how long a passing run waits for stages that appear only after others have ended.
	Settle time.Duration
}

// ReporterOf returns who reports the runs of a pipeline, which may be nil, when Jenkins carries them out.
func (r *Repository) ReporterOf(pipeline *Pipeline) CMSBot {
	reporter := *cmp.Or(r.CMSBot, &CMSBot{Context: defaultStatusContext, Settle: defaultSettle})
	if pipeline.runsOnJenkins() {
		own := pipeline.Jenkins
		reporter = CMSBot{
			Account: cmp.Or(own.Account, reporter.Account), Context: cmp.Or(own.Context, reporter.Context),
			Results: cmp.Or(own.Results, reporter.Results), Settle: cmp.Or(own.Settle, reporter.Settle),
		}
	}
	return reporter
}

// Reporters returns the logins whose commit statuses count for the repository's pull requests.
func (r *Repository) Reporters() People {
	var logins []string
	if r.CMSBot != nil {
		logins = append(logins, r.CMSBot.Account)
	}
	for _, branch := range r.Branches {
		for _, pipeline := range []*Pipeline{branch.Pipeline, branch.Precheck} {
			if pipeline.runsOnJenkins() && branch.TakesPullRequests() {
				logins = append(logins, r.ReporterOf(pipeline).Account)
			}
		}
	}
	return People{Logins: sortedSet(logins)}
}

type rawCMSBot struct {
	yamlfile.Pos
	Account text     `yaml:"account,short" doc:"The GitHub account as which it and its Jenkins jobs write."`
	Context text     `yaml:"context" doc:"The first word of their commit statuses."`
	Results text     `yaml:"results" doc:"The address under which the jobs' result texts are."`
	Settle  duration `yaml:"settle" doc:"How long a pass waits for more stages to appear."`
}

func (l *loader) cmsBot(raw rawCMSBot) *CMSBot {
	if raw == (rawCMSBot{}) {
		return nil
	}
	if !raw.Account.Set {
		l.Add(raw.Pos, `"cms_bot" names no account`, `add "account:" with the login as which cms-bot writes`)
	}
	bot := l.reporter(raw)
	bot.Context, bot.Settle = cmp.Or(bot.Context, defaultStatusContext), cmp.Or(bot.Settle, defaultSettle)
	return &bot
}

var statusContextPattern = regexp.MustCompile(`^\w[\w.-]{0,49}$`)

// reporter leaves empty what is not given.
func (l *loader) reporter(raw rawCMSBot) CMSBot {
	bot := CMSBot{
		Context: strings.TrimSpace(raw.Context.V), Results: strings.TrimRight(strings.TrimSpace(raw.Results.V), "/"),
		Settle: l.timeLimit(raw.Settle, 0),
	}
	if raw.Account.Set {
		if accounts := l.accounts(texts{raw.Account}); len(accounts) > 1 {
			l.Add(raw.Account.Pos, "only one account can report", "keep one login")
		} else {
			bot.Account = accounts[0]
		}
	}
	if raw.Context.Set && !statusContextPattern.MatchString(bot.Context) {
		l.Add(raw.Context.Pos, quote(bot.Context)+" is not the first word of a commit status", `write what comes before the first "/", such as cms`)
	}
	if _, isPlain := weburl.Plain(bot.Results); raw.Results.Set && !isPlain {
		// The address is not repeated, since it may hold a password.
		l.Add(raw.Results.Pos, "this is not an address for results", "write it as in https://ci.example.org/SDT, without a password or a query")
	}
	return bot
}

func (l *loader) checkReporters(pos yamlfile.Pos, r *Repository) {
	if slices.Contains(r.Reporters().Logins, "") && r.CMSBot == nil {
		l.Add(pos, quote(r.Name)+" hands pull requests to Jenkins, but no account is trusted to report on them", `add "account:" under the pipeline's "jenkins", or under "cms_bot"`)
	}
}

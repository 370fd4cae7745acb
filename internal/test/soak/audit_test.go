package soak

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const (
	commandsAccepted = "commands accepted"
	merges           = "merges of a signed and tested head"
	runsJudged       = "runs that passed or failed"
	cardJobs         = "jobs on a card"
	logsRead         = "logs read whole from every server"
)

// audit holds what GitHub and the API show against the stories.
type audit struct {
	t       *testing.T
	cluster *cluster
	client  *api.Client
	stories []*story
	// runs are by id.
	runs map[int64]api.Run

	// The rest is of the latest look. Waiting may cure what is open, but not what is wrong.
	open, wrong []string
	counts      map[string]int
}

func newAudit(t *testing.T, c *cluster, stories []*story) *audit {
	return &audit{t: t, cluster: c, client: api.NewClient(c.proxy.URL, "", http.DefaultTransport), stories: stories, runs: map[int64]api.Run{}}
}

// awaitSettled looks until all has been right for longer than a claim lasts, so that a late repeat would show.
func (a *audit) awaitSettled() {
	deadline, lastOpen := time.Now().Add(*settleLimit), time.Now()
	for ; ; time.Sleep(time.Second) {
		a.look()
		if len(a.open) > 0 {
			lastOpen = time.Now()
		}
		if len(a.wrong) > 0 {
			a.t.Fatalf("violation: %s", strings.Join(a.wrong, "\nviolation: "))
		}
		if time.Since(lastOpen) > threadLease+time.Second {
			return
		}
		if time.Now().After(deadline) {
			a.t.Fatalf("never settled: %s", strings.Join(a.open, "\nnever settled: "))
		}
	}
}

func (a *audit) look() {
	a.open, a.wrong, a.counts = nil, nil, map[string]int{}
	if err := a.readRuns(); err != nil {
		a.open = append(a.open, err.Error())
		return
	}
	byPull := map[int][]api.Run{}
	for _, run := range a.runs {
		byPull[run.PullRequest] = append(byPull[run.PullRequest], run)
	}
	for _, s := range a.stories {
		p := &pullAudit{audit: a, view: s.pull.View(), comments: s.pull.Comments(), runs: byPull[s.pull.Number()]}
		p.acts, p.known = s.history()
		p.check()
	}
}

func (a *audit) readRuns() error {
	for path := "runs?limit=200"; ; {
		page, err := api.Call[api.Page[api.RunSummary]](a.t.Context(), a.client, http.MethodGet, path, nil)
		if err != nil {
			return err
		}
		for _, listed := range page.Items {
			if known := a.runs[listed.ID]; known.State == listed.State && !slices.ContainsFunc(known.Jobs, unfinished) {
				continue
			}
			run, err := api.Call[api.Run](a.t.Context(), a.client, http.MethodGet, fmt.Sprint("runs/", listed.ID), nil)
			if err != nil {
				return err
			}
			a.runs[run.ID] = run
		}
		if page.Next == "" {
			return nil
		}
		path = "runs?limit=200&after=" + page.Next
	}
}

func unfinished(job api.JobSummary) bool {
	return slices.Contains([]string{"waiting", "queued", "running"}, job.State)
}

// pullAudit is one look at one pull request.
type pullAudit struct {
	*audit
	view     fakegithub.ThreadView
	comments []fakegithub.Comment
	runs     []api.Run
	acts     []act
	// known is how many of the acts a merge must have taken into account.
	known int

	accepted map[int64]bool
	givenUp  map[string]bool
}

func (p *pullAudit) describe(format string, args ...any) string {
	text := fmt.Sprintf("#%d (%s): ", p.view.Number, p.view.State) + fmt.Sprintf(format, args...)
	for _, a := range p.acts {
		if a.verb == push {
			text += fmt.Sprintf("\n\tpush of %.7s to %s, broken: %t", a.head, a.category, a.broken)
		} else {
			text += fmt.Sprintf("\n\t%s: %q %v", a.by, a.text, p.reactions(a))
		}
	}
	return text
}

func (p *pullAudit) notYet(format string, args ...any) {
	p.open = append(p.open, p.describe(format, args...))
}

func (p *pullAudit) never(format string, args ...any) {
	p.wrong = append(p.wrong, p.describe(format, args...))
}

func (p *pullAudit) merged() bool { return p.view.State == "merged" }

func (p *pullAudit) check() {
	p.checkNoCommentDoubled()
	if !p.checkVerdicts() || !p.checkRuns() {
		return
	}
	m := p.modelAfter(len(p.acts))
	if want := m.labels(p.givenUp); !slices.Equal(p.view.Labels, want) {
		p.notYet("the labels are %v, want %v", p.view.Labels, want)
	}
	p.checkComments(m)
	p.checkMerge(m)
}

func (p *pullAudit) modelAfter(acts int) *model {
	m := newModel()
	for _, a := range p.acts[:acts] {
		if !a.isCommand() || p.accepted[a.comment] {
			m.apply(a)
		}
	}
	return m
}

func (p *pullAudit) reactions(a act) []string {
	if a.verdict != nil {
		return a.verdict
	}
	return reactionsTo(p.comments, a.comment)
}

// checkVerdicts tells whether each command has exactly one, which the rules allow.
func (p *pullAudit) checkVerdicts() bool {
	p.accepted = map[int64]bool{}
	for i, a := range p.acts {
		switch verdict := strings.Join(p.reactions(a), " "); {
		case a.verb == push:
		case !a.isCommand():
			p.counts[a.text]++
		case verdict == "+1" && a.verb != trespass:
			p.accepted[a.comment] = true
			p.counts[commandsAccepted]++
		case verdict == "-1" && mayRefuse(a, p.acts[i+1:], p.merged() && (i >= p.known || p.overtakenByMerge(i))):
			p.counts["commands refused, as the rules allow"]++
		case verdict == "+1", verdict == "-1" && p.merged():
			p.never("%q has the wrong verdict", a.text)
			return false
		default:
			p.notYet("%q has the reactions [%s]", a.text, verdict)
			return false
		}
	}
	return true
}

// overtakenByMerge tells whether an act is a test request after an accepted `merge`, which does not wait while GitHub delays that.
func (p *pullAudit) overtakenByMerge(i int) bool {
	return p.acts[i].verb == test && slices.ContainsFunc(p.acts[:i], func(a act) bool { return a.verb == merge && p.accepted[a.comment] })
}

// checkRuns tells whether each accepted request has had its one run, to the end.
func (p *pullAudit) checkRuns() bool {
	p.givenUp = map[string]bool{}
	problems, asked := len(p.open)+len(p.wrong), 0
	for i, a := range p.acts {
		if a.verb != test {
			continue
		}
		runs := p.runsOf(a.workflow)
		asked += len(runs)
		overtaken := slices.ContainsFunc(p.acts[i+1:], func(l act) bool { return l.verb == test || l.verb == abort })
		switch {
		case len(runs) > 1, len(runs) == 1 && !p.accepted[a.comment]:
			p.never("%q has %d runs", a.text, len(runs))
		case len(runs) == 1:
			p.checkRun(runs[0], p.modelAfter(i+1), overtaken)
		case p.accepted[a.comment] && !overtaken:
			p.notYet("%q has no run", a.text)
		}
	}
	if asked != len(p.runs) {
		p.never("%d runs that nobody asked for", len(p.runs)-asked)
	}
	return problems == len(p.open)+len(p.wrong)
}

func (p *pullAudit) runsOf(workflow string) []api.Run {
	return slices.DeleteFunc(slices.Clone(p.runs), func(run api.Run) bool { return !slices.Contains(run.Workflows, workflow) })
}

func (p *pullAudit) checkRun(run api.Run, m *model, overtaken bool) {
	switch want := map[bool]string{false: "passed", true: "failed"}[m.broken]; {
	case run.Commit != m.head:
		p.never("run %d is on %s, not on the commit asked about", run.ID, run.Commit)
	case len(run.Jobs) != len(m.signatures):
		p.never("run %d has %d jobs, want one for each changed directory", run.ID, len(run.Jobs))
	case run.State == "running" || slices.ContainsFunc(run.Jobs, unfinished):
		p.notYet("run %d has not finished: %+v", run.ID, run.Jobs)
	case run.State == want:
		p.counts[runsJudged]++
	case run.State == "cancelled" && overtaken:
		p.counts["runs cancelled by a later command"]++
	case slices.ContainsFunc(run.Jobs, func(job api.JobSummary) bool { return job.State == "infrastructure_error" }):
		p.givenUp[m.request] = true
		p.counts["runs given up after three lost tries"]++
	default:
		p.never("run %d ended as %s, want %s: %+v", run.ID, run.State, want, run.Jobs)
	}
}

// botComments counts those of a kind that hold a text.
func (p *pullAudit) botComments(kind, text string) (n int) {
	for _, comment := range p.comments {
		if wording.KindOf(comment.Body) == kind && strings.Contains(comment.Body, text) {
			n++
		}
	}
	return n
}

func runLink(run api.Run) string { return fmt.Sprintf("/runs/%d)", run.ID) }

// checkNoCommentDoubled goes by the hidden keys, and also by meaning, for a repeat that got a new key.
func (p *pullAudit) checkNoCommentDoubled() {
	seen := map[string]bool{}
	for _, comment := range p.comments {
		if comment.Author != p.cluster.GitHub.BotLogin() {
			continue
		}
		p.counts["comments by the bot"]++
		key := wording.KeyOf(comment.Body)
		if seen[key] {
			p.never("the comment %s was posted twice", key)
			return
		}
		seen[key] = true
	}
	for _, kind := range []string{"welcome", "status"} {
		if n := p.botComments(kind, ""); n > 1 {
			p.never("%d %s comments", n, kind)
		}
	}
	for _, run := range p.runs {
		if n := p.botComments("result", runLink(run)); n > 1 {
			p.never("run %d has %d results", run.ID, n)
		}
	}
}

func (p *pullAudit) checkComments(m *model) {
	for _, a := range p.acts {
		if a.verb != status && a.verb != trespass {
			continue
		}
		if n := p.botComments("reply", "@"+a.by+" "); n != 1 {
			p.notYet("%s has %d replies", a.by, n)
		}
	}
	if !p.merged() && p.botComments("welcome", "") == 0 {
		p.notYet("no welcome")
	}
	for _, run := range p.runsOf(m.request) {
		if p.botComments("result", runLink(run)) == 0 {
			p.notYet("run %d has no result", run.ID)
		}
	}
}

func (p *pullAudit) checkMerge(m *model) {
	ordered := slices.ContainsFunc(p.acts, func(a act) bool { return a.verb == merge && a.head == p.view.Head })
	if !p.merged() {
		if m.mergeable(p.givenUp) || slices.ContainsFunc(p.acts, func(a act) bool { return a.verb == merge && p.accepted[a.comment] }) {
			p.notYet("it has not been merged")
		}
		return
	}
	for acts := p.known; acts <= len(p.acts); acts++ {
		if then := p.modelAfter(acts); then.head == p.view.Head && then.mergeable(p.givenUp) {
			p.counts[merges]++
			return
		}
	}
	if !ordered {
		p.never("%.7s was merged, but not signed and tested at any time after act %d", p.view.Head, p.known)
	}
	p.counts["merges that a lead ordered for that head"]++
}

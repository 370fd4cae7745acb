package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const linkedReminder = "linked-reminder"

// announcements are the kinds of comment that scenarios compare.
var announcements = []string{
	"assigned", "branch-closed", "draft-signed", "fully-signed", "hold", linkedReminder,
	"result", "retargeted", "too-many-commits", "too-many-files", "updated", "welcome",
}

// observation is the outcome of a step, once the bot is idle. Other programs rely on its JSON form.
type observation struct {
	Labels   []string                     `json:"labels"`
	State    string                       `json:"state"`
	Reaction *string                      `json:"reaction"`
	Run      *observedRun                 `json:"run"`
	Abort    bool                         `json:"abort"`
	Precheck bool                         `json:"precheck"`
	Announce []string                     `json:"announce"`
	Text     string                       `json:"text"`
	GPUJobs  []string                     `json:"gpu_jobs"`
	Triage   map[string]map[string]string `json:"triage"`
	Culprits map[string]answer            `json:"culprits"`
	Requests requestCounts                `json:"requests"`

	check, mergeMethod, milestone string
	// cancelled holds the reason for each cancelled run.
	cancelled []string
	comments  []botComment
	// findings tell each search that ended in words.
	findings []string
}

// observedRun is a run as it was requested.
type observedRun struct {
	Enable    []string          `json:"enable"`
	GPUs      []string          `json:"gpus"`
	With      []string          `json:"with"`
	Release   string            `json:"release"`
	Arch      string            `json:"arch"`
	Workflows []string          `json:"workflows"`
	BuildOnly bool              `json:"build_only"`
	Params    map[string]string `json:"params"`
}

// requestCounts counts a step's calls to GitHub.
type requestCounts struct {
	Reads  int `json:"reads"`
	Writes int `json:"writes"`
}

// botComment is a comment that the bot posted or edited.
type botComment struct {
	kind, body string
	edited     bool
}

// seen is what earlier steps have already reported.
type seen struct {
	requests, activities int
	runs                 map[int64]runProgress
	mergeMethod          string
	// jobRounds has the round in which each real job last ended.
	jobRounds map[int64]int
	searches  map[search]bool
}

type runProgress struct {
	round int
	ended bool
}

// blankObservation has no nil list or map, since those would print as null.
func blankObservation() observation {
	return observation{
		Labels: []string{}, Announce: []string{}, GPUJobs: []string{}, Triage: map[string]map[string]string{},
		Culprits: map[string]answer{}, check: none, milestone: none, mergeMethod: none,
	}
}

// countRequests goes through the requests made since it was last called.
func (p *player) countRequests(count bool) {
	requests := p.world.github.Requests(p.seen.requests)
	p.seen.requests += len(requests)
	for _, request := range requests {
		switch {
		case request.Route == "":
			p.faults.add(fmt.Errorf("the stand-in for GitHub does not know %s %s", request.Method, request.Path))
		case !count, strings.HasSuffix(request.Route, "/access_tokens"), request.Route == "/repos/{owner}/{repo}/labels",
			request.Route == "/repositories/{repository_id}/labels":
		case request.Write:
			p.step.Requests.Writes++
		default:
			p.step.Requests.Reads++
		}
	}
}

func (p *player) observeThread(s *step) {
	if p.thread == nil {
		return
	}
	o, view := &p.step.observation, p.thread.View()
	o.Labels, o.State, p.trace().head = view.Labels, view.State, view.Head
	o.milestone = cmp.Or(view.Milestone, none)
	if view.IsPull {
		o.check = verdictOf(p.thread.CheckRuns())
	}
	if s.Comment.Set {
		o.Reaction = p.reactionTo(p.trace().written)
	}
}

func verdictOf(checks []fakegithub.CheckRun) string {
	if len(checks) == 0 {
		return none
	}
	newest := checks[len(checks)-1]
	if newest.Status != "completed" {
		return pending
	}
	return newest.Conclusion
}

func (p *player) reactionTo(id int64) (content *string) {
	for _, comment := range p.thread.Comments() {
		for _, reaction := range comment.Reactions {
			if comment.ID == id && reaction.By == p.world.github.BotLogin() {
				content = &reaction.Content
			}
		}
	}
	return content
}

// observeWrites reads what the bot wrote on the thread, and its reminders on others. A step
// that catches up on late webhooks does the work of two, so it may repeat a kind in other words.
func (p *player) observeWrites(catchesUp bool) {
	o, activities := &p.step.observation, p.world.github.Activities(p.seen.activities)
	p.seen.activities += len(activities)
	announced := map[string]bool{}
	var texts []string
	for _, activity := range activities {
		here := activity.Number == threadNumber && activity.Repo == p.world.repo.FullName()
		if here && activity.Kind == fakegithub.Merged {
			p.seen.mergeMethod = activity.Text
		}
		if !activity.ByBot || activity.Kind != fakegithub.Commented && activity.Kind != fakegithub.CommentEdited {
			continue
		}
		comment := botComment{wording.KindOf(activity.Text), activity.Text, activity.Kind == fakegithub.CommentEdited}
		if !here && comment.kind != linkedReminder {
			continue
		}
		o.comments, texts = append(o.comments, comment), append(texts, comment.body)
		if comment.edited || !slices.Contains(announcements, comment.kind) {
			continue
		}
		name := fmt.Sprintf("%s on %s#%d", comment.kind, activity.Repo, activity.Number)
		identity := name
		if catchesUp {
			identity += comment.visible()
		}
		if announced[identity] {
			p.faults.add(fmt.Errorf("the bot announced %s twice", name))
		}
		announced[identity], o.Announce = true, append(o.Announce, comment.kind)
	}
	o.Announce, o.Text = sortedSet(o.Announce), strings.Join(texts, "\n")
	o.mergeMethod = cmp.Or(p.seen.mergeMethod, none)
}

// visible is the body without its hidden key.
func (c botComment) visible() string {
	if at := strings.LastIndex(c.body, "<!-- pleasetest:"); at >= 0 {
		return strings.TrimSpace(c.body[:at])
	}
	return c.body
}

func (p *player) observeRuns() error {
	runs, err := p.runners.runs(p.ctx)
	if err != nil {
		return err
	}
	started := map[string]bool{}
	for _, run := range runs {
		if run.Owner.Thread() == 0 || run.Owner.RepositoryID != p.world.repo.ID() || run.Owner.Number != threadNumber {
			continue
		}
		before, known := p.seen.runs[run.ID]
		p.seen.runs[run.ID] = runProgress{run.Round, run.Ended()}
		if !known {
			identity := toJSON(run.RunSpec)
			if started[identity] {
				p.faults.add(fmt.Errorf("the bot started the same %s run twice", run.Kind))
			}
			started[identity] = true
		}
		p.observeRun(run, before)
		if run.Ended() && (!before.ended || run.Round > before.round) {
			if err := p.observeTriage(run.ID); err != nil {
				return err
			}
		}
	}
	p.step.GPUJobs = sortedSet(p.step.GPUJobs)
	return errors.Join(p.observeCulprits(runs), p.observeJobs(runs))
}

func (p *player) observeRun(run ci.Run, before runProgress) {
	o, asked, isPrecheck := &p.step.observation, run.Round > before.round, run.Kind == ci.KindPrecheck
	if run.Outcome == ci.OutcomeCancelled && (asked || !before.ended) && !isPrecheck {
		o.cancelled = append(o.cancelled, run.Detail)
		o.Abort = o.Abort || strings.HasPrefix(run.Detail, "Aborted")
	}
	if !asked {
		return
	}
	if isPrecheck {
		o.Precheck, p.trace().precheck = true, run.ID
		return
	}
	p.trace().run = run.ID
	if before.round == 0 {
		o.Run = requestOf(run)
	}
	for _, job := range run.Jobs {
		if job.UsesGPU() && job.Round > before.round {
			o.GPUJobs = append(o.GPUJobs, job.Flavour)
		}
	}
}

// observeTriage reads what the bot stored of the tests of a run that has just ended.
func (p *player) observeTriage(runID int64) error {
	return p.runners.store.Read(p.ctx, func(tx *store.Tx) error {
		report, err := baseline.TriageOf(tx, runID)
		for _, job := range report.Jobs {
			for _, failed := range job.Failures {
				p.step.noteClass(job.Flavour, failed.Test, failed.Class)
			}
			for _, test := range job.Redone.Tests(triage.Machine) {
				p.step.noteClass(job.Flavour, test, triage.Machine)
			}
			for _, test := range job.Fixed {
				p.step.noteClass(job.Flavour, test, triage.Fixed)
			}
		}
		return err
	})
}

// mildFirst ranks the classes. Any other, such as new, comes after them.
var mildFirst = []triage.Class{"", triage.Fixed, triage.Machine, triage.AlsoInIB, triage.AlsoInBase, triage.Flaky, triage.Unknown}

func gravity(class triage.Class) int {
	if i := slices.Index(mildFirst, class); i >= 0 {
		return i
	}
	return len(mildFirst)
}

// noteClass keeps the gravest class of a test that several stages or cells run.
func (o *observation) noteClass(flavour, test string, class triage.Class) {
	flavour = cmp.Or(flavour, "cpu")
	if test == "" || gravity(class) <= gravity(triage.Class(o.Triage[flavour][test])) {
		return
	}
	if o.Triage[flavour] == nil {
		o.Triage[flavour] = map[string]string{}
	}
	o.Triage[flavour][test] = string(class)
}

func requestOf(run ci.Run) *observedRun {
	request := &observedRun{
		Enable: lowerSorted(run.Enabled), GPUs: lowerSorted(run.GPUs), Workflows: lowerSorted(run.Workflows),
		With: append([]string{}, run.With...), Release: run.AskedTarget.Release, Arch: run.AskedTarget.Arch,
		BuildOnly: run.Kind == ci.KindBuild, Params: map[string]string{},
	}
	maps.Copy(request.Params, run.Variables)
	return request
}

func lowerSorted(words []string) []string {
	lower := make([]string, len(words))
	for i, word := range words {
		lower[i] = strings.ToLower(word)
	}
	slices.Sort(lower)
	return lower
}

// sortedSet never returns nil.
func sortedSet(words []string) []string {
	sorted := append([]string{}, words...)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

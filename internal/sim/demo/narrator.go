package demo

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/sim/playground"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/labels"
)

// labelBatchTime is how long label changes are gathered, since each is a request of its own.
const labelBatchTime = 200 * time.Millisecond

// narrator prints what it finds on the stand-in and in the queue. It knows nothing of the script.
type narrator struct {
	world   *world
	out     *terminal
	started time.Time
	// brief leaves out what a reader has seen enough of: labels, welcomes and status comments.
	brief bool

	parts       int
	activities  int
	jobs        map[int64]ci.State
	builds      map[int64]ib.State
	buildsEnded int
	labels      []string
	labelledAt  time.Time
}

func newNarrator(w *world, out *terminal) *narrator {
	return &narrator{world: w, out: out, started: time.Now(), jobs: map[int64]ci.State{}, builds: map[int64]ib.State{}}
}

func (n *narrator) introduce(subject string) {
	n.out.line("%s: %s\n", n.out.paint(bold, "pleasetest demo"), subject)
	n.out.line("  server   %s, on SQLite", n.world.url)
	n.out.line("  GitHub   %s, a stand-in with the repository %s", n.world.github.URL(), n.world.repo.FullName())
	n.out.line("  runners  %s", strings.Join(n.world.runners, ", "))
	n.out.line("\n  The webhooks, checkouts and jobs are real. The people and the GPUs are %s.", n.out.paint(yellow, "simulated"))
}

func (n *narrator) heading(text string) {
	n.flushLabels()
	n.parts++
	title := fmt.Sprintf("── %d. %s ", n.parts, text)
	n.out.line("\n%s", n.out.paint(bold, title+strings.Repeat("─", max(width-columns(title), 0))))
}

func (n *narrator) conclude(pull fakegithub.ThreadView) {
	n.flushLabels()
	n.out.line("\n%s %s#%d is %s, after %d jobs and %.0f s.", n.out.paint(green, "✓"),
		n.world.repo.FullName(), pull.Number, pull.State, len(n.jobs), time.Since(n.started).Seconds())
	n.out.line("  Labels: %s", strings.Join(pull.Labels, ", "))
}

// concludeInvestigations lists the cards that are out of service.
func (n *narrator) concludeInvestigations(ctx context.Context) error {
	drains, err := store.Get(ctx, n.world.store, n.world.queue.CardDrains)
	for _, d := range drains {
		n.out.line("\n%s The card of %s is drained. %s/investigations has what each finding cost.", n.out.paint(green, "✓"), d.Runner, n.world.url)
	}
	return err
}

func (n *narrator) invite(url string) {
	n.heading("Your turn")
	n.out.line("\n  Play at  %s\n", n.out.paint(bold+";"+cyan, url))
	n.out.line("  Pick a role, comment `please test`, push a change, and follow the live logs.")
	n.out.line("\nStill serving at %s (pleasetest's own pages).", n.world.url)
	n.out.line("Ctrl-C stops the demo and removes its files.")
}

// catchUp prints what is new since the last call.
func (n *narrator) catchUp(ctx context.Context) error {
	// GitHub is read first and printed last, so that no result comes before its job.
	activities := n.world.github.Activities(n.activities)
	n.activities += len(activities)
	var runs []ci.Run
	var builds []ib.Build
	if err := n.world.store.Read(ctx, func(tx *store.Tx) (err error) {
		if builds, err = ib.List(tx, store.Series{}, 0, 1); err == nil {
			runs, err = n.world.queue.RunsAfter(tx, 0)
		}
		return err
	}); err != nil {
		return err
	}
	for len(activities) > 0 && !isBotComment(activities[0]) {
		n.printActivity(activities[0])
		activities = activities[1:]
	}
	for _, run := range runs {
		for _, job := range run.Jobs {
			if run.Owner.Investigated() == 0 {
				n.printJob(job)
			} else {
				n.printTrial(run, job)
			}
		}
	}
	for _, build := range builds {
		n.printBuild(build)
	}
	for _, activity := range activities {
		n.printActivity(activity)
	}
	if time.Since(n.labelledAt) > labelBatchTime {
		n.flushLabels()
	}
	return n.out.err
}

func isBotComment(a fakegithub.Activity) bool {
	return a.ByBot && (a.Kind == fakegithub.Commented || a.Kind == fakegithub.CommentEdited && wording.KindOf(a.Text) == string(labels.RunResult))
}

func (n *narrator) printActivity(a fakegithub.Activity) {
	switch a.Kind {
	case fakegithub.Labeled:
		n.labels, n.labelledAt = append(n.labels, "+"+a.Text), time.Now()
	case fakegithub.Unlabeled:
		n.labels, n.labelledAt = append(n.labels, "-"+a.Text), time.Now()
	case fakegithub.Reacted:
		n.out.row(dim, "reaction", playground.Emoji(a.Text))
	case fakegithub.Opened:
		n.printAction(a, fmt.Sprintf("opens #%d: %s", a.Number, a.Text))
	case fakegithub.Pushed:
		n.printAction(a, fmt.Sprintf("pushes %.7s", a.Text))
	case fakegithub.Merged:
		n.printAction(a, fmt.Sprintf("merges #%d", a.Number))
	case fakegithub.Commented:
		if kind := wording.KindOf(a.Text); !n.brief || kind != wording.KindStatus && kind != string(labels.Welcome) {
			n.printComment(a)
		}
	case fakegithub.CommentEdited:
		n.printFinding(a)
	}
}

func (n *narrator) printAction(a fakegithub.Activity, what string) {
	n.flushLabels()
	n.out.line("")
	n.out.row(cyan, a.Actor, what)
}

func (n *narrator) printComment(a fakegithub.Activity) {
	n.flushLabels()
	n.out.line("")
	if !a.ByBot {
		n.out.quote(cyan, a.Actor, plainText(a.Text))
		return
	}
	n.out.quote(magenta, a.Actor, plainText(a.Text))
	if wording.KindOf(a.Text) == wording.KindStatus {
		n.out.row(dim, "", n.out.paint(dim, "(Later edits of this comment are not shown.)"))
	}
}

var finding = regexp.MustCompile(`(?s)\*\*Whose fault it is.*?\n\n.*?\n\n|(The investigation was ended by|\*\*Nothing that fails this run is new)[^.]*\.`)

// printFinding shows what an edit has added to a result.
func (n *narrator) printFinding(a fakegithub.Activity) {
	if added := strings.Join(finding.FindAllString(a.Text, -1), ""); added != "" && wording.KindOf(a.Text) == string(labels.RunResult) {
		n.printAction(a, fmt.Sprintf("edits its result on #%d", a.Number))
		n.out.quote(magenta, "", plainText(added))
	}
}

func (n *narrator) flushLabels() {
	if len(n.labels) == 0 || n.brief {
		return
	}
	who := "labels"
	for _, line := range wrap(strings.Join(n.labels, " "), textWidth) {
		changes := strings.Fields(line)
		for i, change := range changes {
			if changes[i] = n.out.paint(dim, change); change[0] == '+' {
				changes[i] = n.out.paint(green, change)
			}
		}
		n.out.row(dim, who, strings.Join(changes, " "))
		who = ""
	}
	n.labels = nil
}

func (n *narrator) printBuild(build ib.Build) {
	if build.RunID == 0 || n.builds[build.ID] == build.State {
		return
	}
	n.builds[build.ID] = build.State
	n.flushLabels()
	n.out.row(dim, "IB", fmt.Sprintf("%s, at %.7s: %s", build.Name, build.Commits[0].SHA, build.State))
	if !build.EndedAt.IsZero() {
		n.buildsEnded++
	}
}

func (n *narrator) printJob(job ci.Job) {
	if n.jobs[job.ID] == job.State {
		return
	}
	n.jobs[job.ID] = job.State
	if job.State == ci.StateEnded {
		n.flushLabels()
	}
	name := strings.TrimSpace(job.Label() + " " + job.Flavour)
	switch {
	case job.State == ci.StateRunning:
		n.out.row(dim, "job", n.out.paint(dim, fmt.Sprintf("· %s starts on %s", name, job.Runner)))
	case job.Outcome == ci.OutcomePassed:
		n.printOutcome(green, "✓ "+name, job)
	case job.State == ci.StateEnded:
		n.printOutcome(red, "✗ "+name, job)
		for _, line := range wrap(safetext.Printable(job.Detail), textWidth) {
			n.out.row(dim, "", n.out.paint(red, line))
		}
	}
}

// printTrial has one line for each job of an investigation that has ended.
func (n *narrator) printTrial(run ci.Run, job ci.Job) {
	if n.jobs[job.ID] == job.State || job.State != ci.StateEnded {
		return
	}
	n.jobs[job.ID] = job.State
	own := run.Checkouts[0]
	code := fmt.Sprintf("at %.7s", own.BaseSHA)
	if len(own.Heads) > 0 {
		code = fmt.Sprintf("with #%d", own.Heads[0].PullRequest)
	}
	n.out.row(dim, "trial", n.out.paint(dim, fmt.Sprintf("%s %s on %s: %s", job.Label(), code, cmp.Or(job.Runner, "no runner"), job.Outcome)))
}

func (n *narrator) printOutcome(colour style, name string, job ci.Job) {
	text := n.out.paint(colour, name+" "+strings.ReplaceAll(string(job.Outcome), "_", " "))
	if !job.StartedAt.IsZero() {
		text += fmt.Sprintf(" in %.1f s", job.EndedAt.Sub(job.StartedAt).Seconds())
	}
	if job.Simulated && job.UsesGPU() {
		text += n.out.paint(yellow, " (simulated GPU)")
	}
	n.out.row(dim, "job", text)
}

package wording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/labels"
)

// Verdict is the state of a thread's check.
type Verdict string

// The verdicts. Only Green lets branch protection pass.
const (
	Green   Verdict = "green"
	Waiting Verdict = "waiting"
	Red     Verdict = "red"
	Void    Verdict = "void"
)

// Verdict returns the check's state, and its one-line title in plain text.
func (t Thread) Verdict() (Verdict, string) {
	v := t.View
	switch {
	case v.State == labels.Merged:
		return Void, "Merged"
	case v.State == labels.Closed:
		return Void, "Closed"
	case len(v.Blockers) == 0 && !v.PullRequest:
		return Green, "Fully signed"
	case (len(v.Blockers) == 0 || v.Merging) && len(t.SameHeadPRs) > 0:
		return Waiting, "Ready, but another open pull request has the same commit"
	case v.Merging && v.Queue.In:
		return Green, "In the merge queue"
	case v.Merging:
		return Green, "Merging"
	case len(v.Blockers) == 0 && v.Queue.Why != "":
		return Green, "Ready, but taken out of the merge queue"
	case len(v.Blockers) == 0:
		return Green, "Ready to merge"
	}
	if i := slices.IndexFunc(v.Blockers, func(b labels.Blocker) bool { return b.Failed }); i >= 0 {
		return Red, "Blocked: " + blockerName(v.Blockers[i])
	}
	title := "Waiting for " + blockerName(v.Blockers[0])
	if more := len(v.Blockers) - 1; more > 0 {
		title += fmt.Sprintf(" and %d more", more)
	}
	return Waiting, title
}

// blockerName names a blocker in a few words of plain text.
func blockerName(b labels.Blocker) string {
	names := map[labels.BlockerKind]struct{ awaited, failed string }{
		labels.BlockedByStanding:     {"GitHub", "not handled here"},
		labels.BlockedBySize:         {failed: "too large"},
		labels.BlockedByDraft:        {awaited: "the draft to be ready"},
		labels.BlockedByHold:         {awaited: "a hold to be lifted"},
		labels.BlockedByPrecheck:     {"the pre-check", "the pre-check failed"},
		labels.BlockedByTests:        {"the tests", "the tests failed"},
		labels.BlockedBySignature:    {"the signature of " + b.Subject, "rejected by " + b.Subject},
		labels.BlockedByPipelineFile: {awaited: "a signature for " + b.Subject},
		labels.BlockedByOwnership:    {awaited: "an owner"},
		labels.BlockedByCompanion:    {"a companion to be merged", "a companion was closed"},
		labels.BlockedByStack:        {awaited: "the pull requests below it"},
		labels.BlockedByCommand:      {awaited: "a command to be checked"},
		labels.BlockedByAdoption:     {awaited: "the word to merge"},
		labels.BlockedByPolicy:       {awaited: "the word to merge"},
		labels.BlockedByRecheck:      {awaited: "GitHub"},
		labels.BlockedByMergeSlot:    {awaited: "its turn to merge"},
	}
	if b.Failed {
		return names[b.Kind].failed
	}
	return names[b.Kind].awaited
}

// Status returns the status comment. Without progress it leaves out the state of
// unfinished runs' jobs, so that two texts differ only if something that matters does.
func (t Thread) Status(progress bool) string {
	var p page
	_, title := t.Verdict()
	p.add("### " + plain(title))
	t.addQueue(&p)
	t.addBlockers(&p)
	t.addSignatures(&p)
	for _, run := range t.View.Runs {
		t.addRun(&p, run, progress)
	}
	if t.View.State == labels.Open {
		p.foldedList("Settings for the next run", settings(t.View.Next))
	}
	footer := "This comment is kept current. " + Code(t.botName()+" help") + " lists the commands."
	footer = joinSentences(t.View.AdoptionNote(), footer)
	if url := t.Links.Thread(t.Repo, t.Number); url != "" {
		footer += " " + link("History", url)
	}
	p.add("<sub>" + footer + "</sub>")
	return p.String()
}

// CheckSummary returns the body of the check run.
func (t Thread) CheckSummary() string {
	var p page
	t.addBlockers(&p)
	t.addSignatures(&p)
	if p.text.Len() == 0 {
		_, title := t.Verdict()
		p.add(plain(title) + ".")
	}
	return p.String()
}

func (t Thread) addBlockers(p *page) {
	v := t.View
	if v.State != labels.Open && v.Standing != labels.Misdirected {
		return
	}
	var failed, awaited []string
	for _, b := range v.Blockers {
		if item := joinSentences(t.Why(b), t.whoLifts(b)); b.Failed {
			failed = append(failed, item)
		} else {
			awaited = append(awaited, item)
		}
	}
	p.list(append(failed, awaited...))
	if len(v.Blockers) == 0 && v.PullRequest && !t.Policy.Merge.Automatic && !v.Mergers.Empty() && !v.Merging && v.Queue.Why == "" {
		p.add(names(v.Mergers) + " can comment `merge`.")
	}
	p.add(v.MergeRefusal)
	if len(t.SameHeadPRs) > 0 {
		p.addf("The check cannot turn green while #%d is open with the same commit, because GitHub would show it on both.", t.SameHeadPRs[0])
	}
}

// whoLifts says whom to turn to about a blocker, unless its reason already has.
func (t Thread) whoLifts(b labels.Blocker) string {
	isHolder := func(login string) bool {
		return slices.ContainsFunc(t.View.Holders, func(holder string) bool { return strings.EqualFold(holder, login) })
	}
	if b.Kind == labels.BlockedByHold {
		if b.Who.Logins = slices.DeleteFunc(slices.Clone(b.Who.Logins), isHolder); !b.Who.Empty() {
			return names(b.Who) + " can lift it too."
		}
	}
	if b.Who.Empty() {
		return ""
	}
	return "Ask " + names(b.Who) + "."
}

func (t Thread) addSignatures(p *page) {
	var items []string
	for _, c := range t.View.Categories {
		switch {
		case c.Status != labels.Approved:
		case c.ByTests:
			items = append(items, Code(c.Name)+" by the tests")
		case c.Commit == "":
			items = append(items, Code(c.Name)+" by "+Code(c.By.Login))
		default:
			items = append(items, fmt.Sprintf("%s by %s at %s", Code(c.Name), Code(c.By.Login), Commit(c.Commit)))
		}
	}
	if len(items) > 0 {
		p.add("**Signed**")
		p.list(items)
	}
}

// UnreadCheck is what the check says in place of green while the thread's events cannot be read.
func UnreadCheck() (title, summary string) {
	return "Waiting for the bot to catch up",
		"The bot cannot read what has happened here lately, which may include a hold or a rejection. It keeps trying. " +
			"If this lasts, an admin can see why with `pleasetest parked show`."
}

// UnfinishedCheck is what a check run says that had not finished when its pull request was merged or closed.
func (t Thread) UnfinishedCheck() (title, summary string) {
	if t.View.State != labels.Merged {
		return "Closed", "The pull request was closed before this check had finished."
	}
	var p page
	p.add("The pull request was merged before this check had finished.")
	var open []string
	for _, b := range t.View.Blockers {
		open = append(open, t.Why(b))
	}
	p.list(open)
	t.addSignatures(&p)
	return "Merged before the check had finished", p.String()
}

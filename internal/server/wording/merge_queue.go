package wording

import (
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Group is the commit that GitHub's merge queue has made of a pull request and those ahead of it.
type Group struct {
	// Commit is empty until GitHub has made it.
	Commit string
	Ahead  []int
	// Awaited is a pull request in it that is not known to be free to merge, or 0.
	Awaited int
	// Apart says that it is not tested until those ahead have merged.
	Apart bool
	// Run is empty until it has started, and Triage until it has ended.
	Run    ci.Run
	Triage triage.Report
	// Passed and Failed are about its run, and Green says that it may merge.
	Passed, Failed, Green bool
	// Problem is why GitHub could not be read the last time.
	Problem string
}

// Why a merge group does not merge.
const (
	GroupGone                = "The merge queue no longer has this group."
	GroupUnread              = "The bot cannot read what has happened on the pull request lately, which may include a hold or a rejection."
	GroupUnlisted            = "Merged onto what is ahead of it, it changes files that nobody has signed for."
	GroupHasKnownFailures    = "The tests of its merge group failed, though only as the integration build does. `accept_ib_failures` would let such a group merge."
	GroupHasPrivateCompanion = "A companion of its merge group is private, and this repository is public."
	GroupExternal            = "Its pipeline runs in " + ci.Executor + ", which tests pull requests and cannot be given a merge group's commit. " +
		"An admin has to turn the branch's merge queue off, or move its pipeline to runners."
)

// GroupRunFailed says how the run of a group ended, if it did not pass.
func GroupRunFailed(run ci.Run) string {
	switch {
	case run.Verdict().Cancelled():
		return "The run of its merge group was cancelled."
	case len(run.Jobs) == 0:
		return "The run of its merge group had no job: " + Code(run.Detail) + "."
	}
	return "The tests of its merge group failed."
}

// GroupLacksBeside is for a repository of the standing `with` that cannot be pinned.
func GroupLacksBeside(repository string) string {
	return "Its merge group cannot be tested beside " + Code(repository) + "; `pleasetest doctor` says why."
}

// GroupCheck returns the check on the group's commit.
func (t Thread) GroupCheck() (_ Verdict, title, summary string) {
	switch q := t.View.Queue; {
	case q.Leaving:
		return Red, fmt.Sprintf("#%d must not merge", t.Number), joinSentences(q.Why, t.groupLink())
	case t.Group.Green:
		return Green, "Ready to merge", joinSentences("The tests of this group are approved, and each of its pull requests may merge.", t.groupLink())
	}
	return Waiting, "Waiting for the merge group's tests", fmt.Sprintf("The status comment of #%d tells how far they are.", t.Number)
}

func (t Thread) groupLink() string {
	if url := t.Links.run(t.Group.Run.ID); url != "" && t.Group.Run.ID != 0 {
		return link("Details", url)
	}
	return ""
}

func (g Group) name() string {
	if len(g.Ahead) == 0 {
		return Commit(g.Commit)
	}
	return Commit(g.Commit) + ", with " + strings.Join(lists.Map(g.Ahead, func(number int) string { return fmt.Sprint("#", number) }), ", ") + ","
}

// addQueue is the status comment's part on the merge queue.
func (t Thread) addQueue(p *page) {
	q, g := t.View.Queue, t.Group
	if q.Why != "" {
		p.add(joinSentences("It was taken out of the merge queue.", q.Why, t.howToRejoin()))
	}
	if !q.In || q.Leaving {
		return
	}
	state := "is being tested"
	switch {
	case g.Green:
		state = "has passed, and GitHub merges it next"
	case g.Apart:
		state = "is tested once those ahead have merged, since they may not all read the same private repositories"
	case g.Failed:
		state = "has not passed. That may be the fault of one ahead, so it waits for theirs"
	case g.Awaited != 0 && (g.Passed || g.Run.ID == 0):
		state = fmt.Sprintf("waits until #%d is known to be free to merge", g.Awaited)
	case g.Passed:
		state = "has passed, and waits for a last look at its pull requests"
	case g.Run.ID == 0:
		state = "is about to be tested"
	}
	if g.Commit == "" {
		p.add("It is queued. GitHub has yet to build its merge group.")
	} else {
		p.add(joinSentences(fmt.Sprintf("It is queued. Its merge group %s %s.", g.name(), state), t.groupLink()))
	}
	if g.Problem != "" {
		p.addf("GitHub did not answer about the queue (%s). It will be asked again.", Code(g.Problem))
	}
	if len(t.View.Blockers) > 0 && t.View.Merging {
		p.add("The command `merge` goes past the following, but anything new takes it out of the queue:")
	}
}

func (t Thread) howToRejoin() string {
	switch {
	case len(t.View.Blockers) > 0 && t.Policy.Merge.Automatic:
		return ""
	case t.Policy.Merge.Automatic:
		return "It joins again at `merge`, or after a new `please test`."
	}
	return "It joins again at `merge`."
}

func (t Thread) leftQueue(p *page, why string) {
	g := t.Group
	p.add(joinSentences("**Taken out of the merge queue.**", why, t.howToRejoin()))
	if !g.Run.Ended() || g.Passed || g.Run.Verdict().Cancelled() {
		return
	}
	p.add(joinSentences(fmt.Sprintf("The group %s was tested on %s.", g.name(), Code(t.View.Base)), t.groupLink()))
	found := t.findingsOf(g.Run, &g.Triage)
	p.add(found.tally())
	found.addUnexplained(p)
	p.list(found.troubledJobs())
	t.addNumbersOver(p, &g.Triage)
	found.addExplained(p)
}

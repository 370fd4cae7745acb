package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// KindCulprit is the kind of the comment that tells a pull request what it broke.
const KindCulprit = "culprit"

// maxSuspects is how many of those that remain a sentence names.
const maxSuspects = 10

// Suspect names a pull request, or a commit that came without one.
func Suspect(s culprit.Suspect, quote Quote) string {
	if s.PullRequest == 0 {
		return fmt.Sprintf("the commit %s of %s", quote(s.SHA[:min(len(s.SHA), 7)]), quote(s.Repository))
	}
	return fmt.Sprintf("%s#%d", s.Repository, s.PullRequest)
}

// Search says in a sentence or two what the search for a failure's culprit has found.
func Search(c culprit.Case, quote Quote) string {
	if c.Finding == nil {
		return "Searching for the culprit."
	}
	at := c.Finding.At
	switch c.Finding.Kind {
	case culprit.Culprit:
		found, _ := c.Culprit()
		return fmt.Sprintf("The culprit is %s: it %s.", Suspect(found, quote), proofOf(c, "that change"))
	case culprit.None:
		if !c.IsFlake() {
			return fmt.Sprintf("No culprit: on one commit it fails %d of %[1]d on %s, and passes %[3]d of %[3]d elsewhere. Check that machine.",
				at.Failed, Machine(c.Finding.OnlyOn, quote), at.Passed)
		}
		return fmt.Sprintf("No culprit: it is a flake, and passes %d of %d on the commit on which it had failed.", at.Passed, at.Passed+at.Failed)
	case culprit.Environment:
		what := fmt.Sprintf("now fails %d of %[1]d%s", at.Failed, onMachines(triage.Tally{Machines: c.Finding.Machines}, c.Group.UsesGPU()))
		if c.Finding.Unbuilt {
			what = "no longer builds"
		}
		return fmt.Sprintf("The environment has changed: the last good commit %s. %s", what, changesOf(c, quote))
	case culprit.Undecided:
	}
	text := "Undecided, as " + searchLimit(c, quote) + "."
	if remaining := c.Remaining(); len(remaining) > 0 {
		names := lists.Map(remaining[:min(len(remaining), maxSuspects)], func(s culprit.Suspect) string { return Suspect(s, quote) })
		if more := len(remaining) - len(names); more > 0 {
			names = append(names, fmt.Sprint("and ", more, " more"))
		}
		text += " Still suspected: " + strings.Join(names, ", ") + "."
	}
	return text
}

// proofOf completes a sentence that starts with a test.
func proofOf(c culprit.Case, change string) string {
	f := c.Finding
	text := fmt.Sprintf("fails %d of %[1]d with %s%s, and ", f.At.Failed, change, onMachines(triage.Tally{Machines: f.Machines}, c.Group.UsesGPU()))
	if f.Absent {
		return text + "does not exist or is skipped just before it"
	}
	return text + fmt.Sprintf("passes %d of %d just before it", f.Parent.Passed, f.Parent.Passed+f.Parent.Failed)
}

func changesOf(c culprit.Case, quote Quote) string {
	value := func(text string) string {
		if text == "" {
			return "not reported"
		}
		return quote(text)
	}
	changes := lists.Map(c.Group.Changes, func(change culprit.Change) string {
		return fmt.Sprintf("for %s, %s was %s and is now %s", quote(change.Name()), quote(change.Fact), value(change.Before), value(change.Now))
	})
	if c.Range.OtherPipeline {
		changes = append(changes, "the build's pipeline in the server's configuration has changed")
	}
	if c.Range.OtherRepositories {
		changes = append(changes, "the build takes in other repositories or branches")
	}
	if len(changes) == 0 {
		return "Nothing that the machines report differs."
	}
	return "Since then: " + strings.Join(changes, "; ") + "."
}

func searchLimit(c culprit.Case, quote Quote) string {
	switch c.Finding.Limit {
	case culprit.LimitBudget:
		return Limit(triage.JobInvestigation{Limit: triage.LimitBudget, LimitFlavour: c.Finding.LimitOf}, quote)
	case culprit.LimitStage:
		return Limit(triage.JobInvestigation{Limit: triage.LimitStage, LimitStage: c.Finding.LimitOf}, quote)
	case culprit.LimitUntestable:
		return "the commits that would tell do not build, or give no result"
	case culprit.LimitNoResult:
		return "its runs found no runner, lost it, or were cancelled"
	case culprit.LimitUnlisted:
		return "the changes that broke it cannot be listed: there are too many, a branch was rewritten, or the build's repositories have changed"
	case culprit.LimitOff:
		return "the configuration has ended the search"
	case culprit.LimitRuns:
	}
	return "its runs do not agree"
}

// logsOf links to the runs that a finding rests on.
func (l Links) logsOf(f *culprit.Finding) string {
	if l == "" || f == nil || len(f.Logs) == 0 {
		return ""
	}
	numbered := func(jobs []int64) string {
		links := make([]string, len(jobs))
		for i, job := range jobs {
			links[i] = link(fmt.Sprint(i+1), l.job(job))
		}
		return strings.Join(links, ", ")
	}
	if f.Kind != culprit.Culprit {
		return " Logs: " + numbered(f.Logs) + "."
	}
	return " Logs with it: " + numbered(f.Logs) + ". Before it: " + numbered(f.ParentLogs) + "."
}

// GroupCases puts together the tests of a job that have the same finding. A failure outside any test stays by itself.
func GroupCases(cases []culprit.Case) (groups [][]culprit.Case) {
	type key struct {
		job     ci.JobKey
		outside bool
		text    string
	}
	places := map[key]int{}
	for _, c := range cases {
		k := key{c.Group.JobKey, c.Test == "", Search(c, Code)}
		if _, known := places[k]; !known {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], c)
	}
	return groups
}

func listCases(cases []culprit.Case, say func(culprit.Case) string) []string {
	return lists.Map(GroupCases(cases), func(same []culprit.Case) string {
		c := same[0]
		if c.Test == "" {
			return jobName(c.Group.JobKey) + ", outside any test: " + say(c)
		}
		return codes(lists.Map(same, func(c culprit.Case) string { return c.Test }), maxNames) + " in " + jobName(c.Group.JobKey) + ": " + say(c)
	})
}

// Blame holds all that is needed to tell a pull request what it broke.
type Blame struct {
	// Builds have one name, and differ in their architecture.
	Builds []BrokenBuild
	// RepositoryID and Private describe the pull request's repository.
	RepositoryID int64
	Private      bool
	// Reverts says that the bot opens a revert unasked.
	Reverts bool
	Links   Links
}

// BrokenBuild is a build with the failures that one pull request brought.
type BrokenBuild struct {
	ib.Build
	PrivateSubmodules bool
	Cases             []culprit.Case
}

// hides tells whether a build has code that is more private than the pull request.
func (k Blame) hides(b BrokenBuild) bool {
	others := b.PrivateSubmodules && !k.Private && b.Commits[0].RepositoryID != k.RepositoryID
	return others || slices.ContainsFunc(b.Commits, Breakage{RepositoryID: k.RepositoryID, Private: k.Private}.hides)
}

// Body is the comment.
func (k Blame) Body() string {
	var p page
	p.add("**This pull request broke an integration build.** I ran what newly fails there on the commits that were merged since it last passed.")
	k.addEvidence(&p, "this pull request")
	stillFails := func(b BrokenBuild) bool {
		return slices.ContainsFunc(b.Cases, func(c culprit.Case) bool { return !c.Finding.PassesAgain })
	}
	switch {
	case k.Reverts:
		p.add("I am opening a pull request that reverts it, as the build's configuration asks.")
	case slices.ContainsFunc(k.Builds, stillFails):
		p.add("Open a pull request with a fix. Or a lead can comment `revert` here, and I will open one that reverts this.")
	default:
		p.add("A newer build passes again, so there is nothing to revert.")
	}
	return p.String()
}

// Why is the reason for a revert.
func (k Blame) Why() string {
	var p page
	p.add("It broke an integration build.")
	k.addEvidence(&p, "that pull request")
	return p.String()
}

func (k Blame) addEvidence(p *page, change string) {
	for _, b := range k.Builds {
		if k.hides(b) {
			continue
		}
		heading := "In " + link(Code(b.Name), k.Links.run(b.RunID))
		if b.Target != (config.Target{}) {
			heading += ", for " + Code(b.Target.String())
		}
		p.add(heading + ":")
		p.list(listCases(b.Cases, func(c culprit.Case) string { return proofOf(c, change) + "." + k.Links.logsOf(c.Finding) }))
	}
	if b, found := lists.Find(k.Builds, k.hides); found {
		c := b.Cases[0]
		p.addf("The build takes in private code, so its tests are not named here. One of them %s. `pleasetest ib list` and `ib show` have the rest.",
			proofOf(culprit.Case{Failure: c.Failure, Group: &culprit.Group{}}, change))
	}
}

// addSearches says what has been found of a break's failures.
func (k Breakage) addSearches(p *page, cases []culprit.Case, bad ib.Build) {
	if len(cases) == 0 {
		return
	}
	p.add("What running them again shows:")
	if !slices.ContainsFunc(bad.Commits, k.hides) {
		p.list(listCases(cases, func(c culprit.Case) string { return Search(c, Code) + k.Links.logsOf(c.Finding) }))
		return
	}
	var items []string
	for _, c := range cases {
		answer := "searching"
		if c.IsFlake() {
			answer = "a flake"
		} else if c.Finding != nil {
			answer = cmp.Or(map[culprit.Kind]string{culprit.None: "it fails only on one machine", culprit.Culprit: "the culprit is a change to private code"}[c.Finding.Kind], string(c.Finding.Kind))
		}
		if found, blamed := c.Culprit(); blamed {
			if commit, takes := bad.Commit(found.RepositoryID); takes && !k.hides(commit) {
				answer = "the culprit is " + Suspect(found, Code)
			}
		}
		if item := jobName(c.Group.JobKey) + ": " + answer; !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	p.list(items)
}

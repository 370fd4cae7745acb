package wording

import (
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// KindBreakage is the kind of key that ends the issue about a broken branch.
const KindBreakage = "breakage"

// Breakage holds all that is needed to render the issue about a broken branch.
type Breakage struct {
	Branch string
	Breaks []ib.Break
	// Searches has those for the failures of each of Breaks.
	Searches [][]culprit.Case
	// Builds holds those that Breaks name, by id.
	Builds map[int64]ib.Build
	// RepositoryID and Private describe the repository that has the issue.
	RepositoryID int64
	Private      bool
	Links        Links
}

// Title is plain text, as every title is.
func (k Breakage) Title() string {
	return "The integration build of " + linking.Replace(clip(k.Branch, 150)) + " has new failures"
}

// Body lists each break's failures and the pull requests that may have caused them.
func (k Breakage) Body() string {
	if len(k.Breaks) == 0 {
		return fmt.Sprintf("All that was newly failing in the integration build of %s passes again. The edit history has the list.", Code(k.Branch))
	}
	var p page
	p.addf("The integration build of %s has failures that it did not have before. This issue is kept up to date, and closes when they pass again.", Code(k.Branch))
	for i, b := range k.Breaks {
		good, bad := k.Builds[b.Good], k.Builds[b.Bad]
		heading := "### Since " + k.name(bad)
		if b.Target != (config.Target{}) {
			heading += ", for " + Code(b.Target.String())
		}
		p.add(heading)
		if slices.ContainsFunc(bad.Commits, k.hides) {
			p.list(k.countFailures(b.Failures))
			p.add("This build takes in private code, so tests and errors are not named here. `pleasetest ib list` and `ib show` have them.")
		} else {
			p.list(k.listFailures(b.Failures))
		}
		if i < len(k.Searches) {
			k.addSearches(&p, k.Searches[i], bad)
		}
		if changes := k.listChanges(b, bad); len(changes) > 0 {
			p.addf("Merged since the last good build, %s:", k.name(good))
			p.list(changes)
		} else {
			p.addf("No commit has come in since the last good build, %s: look at the machines, the pipeline or a flaky test.", k.name(good))
		}
	}
	return p.String()
}

// name links to a build, unless the readers may not see it.
func (k Breakage) name(b ib.Build) string {
	if slices.ContainsFunc(b.Commits, k.hides) {
		return "a build with private code"
	}
	return link(Code(b.Name), k.Links.run(b.RunID))
}

// hides tells whether a commit's repository is more private than the issue.
func (k Breakage) hides(c ib.Commit) bool {
	return c.Private && !k.Private && c.RepositoryID != k.RepositoryID
}

func (k Breakage) listFailures(failures []ib.Failure) (items []string) {
	for _, f := range failures {
		item := jobName(f.JobKey) + " fails outside any test"
		if f.Test != "" {
			item = Code(f.Test) + " in " + jobName(f.JobKey)
		}
		if f.Added {
			item += ", which has not passed yet"
		}
		if f.Headline != "" {
			item += ": " + Code(f.Headline)
		}
		if log := k.Links.job(f.Job); log != "" {
			item += " (" + link("log", log) + ")"
		}
		if f.NotRun {
			item += " **Not run** in the newest build."
		}
		items = append(items, item)
	}
	return items
}

func (k Breakage) countFailures(failures []ib.Failure) (jobs []string) {
	counts := map[string]int{}
	for _, f := range failures {
		if counts[jobName(f.JobKey)]++; counts[jobName(f.JobKey)] == 1 {
			jobs = append(jobs, jobName(f.JobKey))
		}
	}
	return lists.Map(jobs, func(job string) string { return job + ": " + Plural(counts[job], "failure") })
}

func (k Breakage) listChanges(b ib.Break, bad ib.Build) (items []string) {
	for _, change := range b.Changes {
		c, _ := bad.Commit(change.RepositoryID)
		switch {
		case change.Commits == 0 && !change.Incomplete:
			continue
		case k.hides(c):
			items = append(items, "changes to private code")
			continue
		case change.Incomplete:
			items = append(items, "not all changes to "+Code(c.Repository)+" could be listed")
		case len(change.PullRequests) == 0:
			items = append(items, fmt.Sprintf("%s in %s without a pull request, up to %s", Plural(change.Commits, "commit"), Code(c.Repository), Commit(c.SHA)))
		}
		for _, pull := range change.PullRequests {
			items = append(items, fmt.Sprintf("%s#%d %s by %s", c.Repository, pull.Number, Code(pull.Title), Code(pull.Author)))
		}
	}
	return items
}

package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// everyBranch is the pattern of a repository that lists no branches.
const everyBranch = "**"

func (l *loader) branches(repository text, raw rawPolicy) []*Branch {
	entries := raw.Branches
	if entries == nil {
		entries = yamlfile.Map[rawBranch]{{Pos: repository.Pos, Key: everyBranch}}
	}
	if len(entries) == 0 {
		l.Add(repository.Pos, `"branches" is empty, so no pull request would be handled`, "list a branch, or remove the key to manage them all")
	}
	// The defaults are checked even if every branch replaces them.
	l.branch(text{V: everyBranch}, rawBranch{Defaults: raw.BranchDefaults})

	l.standingWith(repository, raw.BranchDefaults.With)

	listed := &Repository{}
	for _, entry := range entries {
		entry.Value.Defaults = yamlfile.Overlay(raw.BranchDefaults, entry.Value.Defaults)
		branch := l.branch(keyOf(entry), entry.Value)
		branch.With = l.standingWith(repository, entry.Value.Defaults.With)
		if len(branch.With) > 0 && branch.Pipeline.runsOnJenkins() && branch.TakesPullRequests() {
			l.Add(entry.Value.Defaults.With[0].Pos, jenkinsWith(branch.Pipeline), `write "with: []" for the branches that it tests`)
		}
		if entry.Value.Defaults.Pipeline.V == "" && len(l.pipelines) > 1 && branch.TakesPullRequests() {
			l.Add(entry.Pos, "there are several pipelines, and nothing says which one tests this", `add "pipeline:" with one of: `+strings.Join(l.pipelineNames(), ", "))
		}
		if earlier := shadowing(listed, branch); earlier != nil {
			l.Add(entry.Pos, fmt.Sprintf("branch %s is never reached, because %s above matches first", quote(branch.Name), quote(earlier.Name)), "move it above that one")
		}
		listed.Branches = append(listed.Branches, branch)
	}
	for _, entry := range entries {
		l.checkRetarget(listed, entry.Value.Retarget)
	}
	return listed.Branches
}

// maxStandingWith bounds the requests to GitHub that each run begins with.
const maxStandingWith = 20

// standingWith leaves out the repository itself, so that several can share one list.
func (l *loader) standingWith(own text, entries yamlfile.Map[text]) (with []RepositoryBranch) {
	if len(entries) > maxStandingWith {
		l.Add(entries[maxStandingWith].Pos, fmt.Sprintf(`"with" lists more than %d repositories`, maxStandingWith), "shorten it")
		return nil
	}
	seen := l.unique("repository")
	for _, entry := range entries {
		name := repositoryOf(keyOf(entry))
		if !repositoryName.MatchString(name.V) {
			l.Add(name.Pos, quote(name.V)+" is not the name of a repository", `write "owner/name", or "owner/name: branch"`)
		} else if seen.add(name) && !strings.EqualFold(name.V, own.V) {
			other := RepositoryBranch{Repository: name.V}
			if entry.Value.V != "" {
				other.Branch = l.oneBranch(entry.Value)
			}
			with = append(with, other)
		}
	}
	return with
}

func jenkinsWith(pipeline *Pipeline) string {
	return "pipeline " + quote(pipeline.Name) + ` is handed to Jenkins, which would not check out the repositories under "with"`
}

// shadowing returns the earlier branch that takes all that branch matches, where that can be told.
func shadowing(earlier *Repository, branch *Branch) *Branch {
	if branch.pattern.exact != "" {
		return earlier.Branch(branch.Name)
	}
	catchAll, _ := lists.Find(earlier.Branches, func(b *Branch) bool { return b.Name == everyBranch })
	return catchAll
}

func (l *loader) branch(name text, raw rawBranch) *Branch {
	settings := raw.Defaults
	branch := &Branch{
		Name:            name.V,
		Target:          Target{Release: l.targetName("release", settings.Release), Arch: l.targetName("architecture", settings.Arch)},
		ReleaseManagers: l.people(settings.ReleaseManagers),
		Milestone:       strings.TrimSpace(raw.Milestone.V),
		Closed:          raw.Closed,
		RetargetTo:      strings.TrimSpace(raw.Retarget.V),
		Pipeline:        l.pipelineNamed(settings.Pipeline),
		Precheck:        l.pipelineNamed(settings.Precheck),
	}
	var err error
	if branch.pattern, err = compileBranchPattern(name.V); err != nil {
		l.Add(name.Pos, fmt.Sprintf("%s is not a valid pattern: %v", quote(name.V), err), branchFix)
	} else if name.V == "" || strings.ContainsAny(branch.pattern.exact+branch.pattern.glob, " \t\n~:") || strings.HasPrefix(name.V, "^") {
		l.Add(name.Pos, quote(name.V)+" is not the name of a branch", branchFix)
	}
	if branch.Pipeline == nil && len(l.pipelines) == 1 {
		branch.Pipeline = l.pipelines[0]
	}
	if branch.Closed && branch.RetargetTo != "" {
		l.Add(name.Pos, "branch "+quote(name.V)+" is both closed and retargeted", `keep either "closed" or "retarget"`)
	}
	if branch.Precheck != nil {
		branch.PrecheckRequired = settings.RequirePrecheck.Or(true)
		if slices.ContainsFunc(branch.Precheck.Stages, func(s *Stage) bool { return s.GPU != nil }) {
			l.Add(settings.Precheck.Pos, "pipeline "+quote(branch.Precheck.Name)+" has a GPU stage, and a pre-check runs code that nobody has vouched for", "give the pre-check a pipeline without GPUs")
		}
	}
	// name.Set is false for the defaults, whose branches may each name a pre-check.
	if name.Set && settings.RequirePrecheck.V && !settings.Precheck.Set && branch.TakesPullRequests() {
		l.Add(settings.RequirePrecheck.Pos, "a pre-check is required, but none is named", `add "precheck:" with the name of a pipeline`)
	}
	return branch
}

const branchFix = `write a name such as main, a glob such as "release/*", or "re:" and a regular expression in Go's syntax`

func (l *loader) checkRetarget(r *Repository, to text) {
	name := strings.TrimSpace(to.V)
	if name == "" {
		return
	}
	switch target := r.Branch(name); {
	case strings.ContainsAny(name, globLetters+": "):
		l.Add(to.Pos, quote(name)+" is not the name of one branch", "name the branch that pull requests are moved to")
	case target == nil:
		open := lists.Filter(r.Branches, (*Branch).TakesPullRequests)
		l.Unknown(to.Pos, "branch", name, lists.Map(open, func(b *Branch) string { return b.Name }))
	case !target.TakesPullRequests():
		l.Add(to.Pos, "branch "+quote(name)+" takes no pull requests itself", "retarget to a branch that is neither closed nor retargeted")
	}
}

func (l *loader) targetName(kind string, name text) string {
	if name.V == "" {
		return ""
	}
	return l.word(kind, name)
}

// targets joins those listed with those of the branches that take pull requests.
func (l *loader) targets(raw rawPolicy) Targets {
	releases := append(slices.Clone(raw.Targets.Releases), raw.BranchDefaults.Release)
	archs := append(slices.Clone(raw.Targets.Archs), raw.BranchDefaults.Arch)
	for _, entry := range raw.Branches {
		if !entry.Value.Closed && entry.Value.Retarget.V == "" {
			releases, archs = append(releases, entry.Value.Defaults.Release), append(archs, entry.Value.Defaults.Arch)
		}
	}
	// A request names either in any case, so no two may differ in case or kind alone.
	meanings := map[string]string{}
	collect := func(kind string, list texts) []string {
		var names []string
		for _, item := range list {
			name := l.targetName(kind, item)
			meaning := kind + " " + quote(name)
			if earlier, taken := meanings[strings.ToLower(name)]; taken && earlier != meaning {
				l.Add(item.Pos, "a request could not tell "+meaning+" from "+earlier, "rename one, or write both the same way")
			} else if name != "" {
				meanings[strings.ToLower(name)] = meaning
				names = append(names, name)
			}
		}
		return sortedSet(names)
	}
	return Targets{Releases: collect("release", releases), Archs: collect("architecture", archs)}
}

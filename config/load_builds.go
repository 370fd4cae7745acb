package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	// The server's image, like many machines, has no zone files.
	_ "time/tzdata"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

type rawIntegrationBuild struct {
	yamlfile.Pos
	Branch     text               `yaml:"branch" doc:"The branch to build."`
	Repository text               `yaml:"repository" doc:"The repository of that branch, if there are several."`
	With       yamlfile.Map[text] `yaml:"with" doc:"Other repositories to check out beside it, each with its branch."`
	Release    text               `yaml:"release" doc:"The release that it is for, which starts the name of each build."`
	Archs      texts              `yaml:"archs" doc:"The architectures to build for."`
	Schedule   texts              `yaml:"schedule" doc:"When to build, as one or more cron expressions."`
	TimeZone   text               `yaml:"time_zone" doc:"The zone of the schedule and of the names, such as Europe/Zurich."`
	AfterMerge bool               `yaml:"after_merge" doc:"Build whenever a branch moves."`
	Pipeline   text               `yaml:"pipeline" doc:"The pipeline to run."`
	Enable     texts              `yaml:"enable" doc:"The optional tests to run."`
	GPUs       texts              `yaml:"gpus" doc:"The flavours or brands of its GPU stages."`
	Parameters yamlfile.Map[text] `yaml:"parameters" doc:"More parameters for Jenkins, if its pipeline is handed over."`
	Tag        bool               `yaml:"tag" doc:"Tag the commits with the build's name."`
	OpenIssue  bool               `yaml:"open_issue" doc:"Keep an issue open while tests are newly failing."`

	RevertCulprits bool `yaml:"revert_culprits" doc:"Open a pull request that reverts one which was found to have broken it."`
}

func (l *loader) integrationBuilds(list []rawIntegrationBuild, config *Config) []*IntegrationBuild {
	var builds []*IntegrationBuild
	for _, raw := range list {
		for _, build := range l.integrationBuild(raw, config) {
			l.checkDistinct(raw.Pos, build, builds)
			builds = append(builds, build)
		}
	}
	return builds
}

func (l *loader) checkDistinct(at yamlfile.Pos, build *IntegrationBuild, earlier []*IntegrationBuild) {
	const rename = `give each its own "release" or "archs"`
	for _, other := range earlier {
		if other.Name != build.Name || other.Target.Arch != build.Target.Arch {
			continue
		}
		clash := "an earlier integration build of " + other.Repository() + " is also called " + quote(Target{build.Name, build.Target.Arch}.String())
		shared := slices.IndexFunc(build.Branches, func(b RepositoryBranch) bool {
			return slices.ContainsFunc(other.Branches, func(o RepositoryBranch) bool { return strings.EqualFold(o.Repository, b.Repository) })
		})
		switch {
		case other.Repository() == build.Repository():
			l.Add(at, clash, rename+", or join their schedules in one list")
		case other.Tag && build.Tag && shared >= 0:
			l.Add(at, clash+", and both would tag "+build.Branches[shared].Repository, rename+`, or remove "tag" from one`)
		case other.Pipeline.runsOnJenkins() && build.Pipeline.runsOnJenkins():
			l.Add(at, clash+", and Jenkins tells builds apart only by name", rename)
		default:
			continue
		}
		return
	}
}

var notInName = regexp.MustCompile(`[^\w.+-]+`)

// integrationBuild returns one build for each architecture.
func (l *loader) integrationBuild(raw rawIntegrationBuild, config *Config) []*IntegrationBuild {
	r, branch := l.builtBranch(raw, config)
	if branch == nil {
		return nil
	}
	name := strings.TrimSpace(raw.Branch.V)
	build := IntegrationBuild{
		Target:   branch.Target,
		Branches: append([]RepositoryBranch{{r.Name, name}}, l.sideBranches(r, raw.With)...),
		Schedule: l.schedule(raw.Schedule), Zone: l.zone(raw.TimeZone), AfterMerge: raw.AfterMerge,
		Pipeline: cmp.Or(l.pipelineNamed(raw.Pipeline), branch.Pipeline),
		Tag:      raw.Tag, OpenIssue: raw.OpenIssue, RevertCulprits: raw.RevertCulprits, Parameters: l.jenkinsParameters(raw.Parameters),
	}
	build.Enabled, build.Flavours = l.builtTests(raw, r)
	if raw.Release.Set {
		build.Target.Release = l.oneOf("release", raw.Release, r.Targets.Releases...)
	}
	build.Name = cmp.Or(build.Target.Release, notInName.ReplaceAllString(name, "-"))
	if build.Pipeline == nil && raw.Pipeline.V == "" {
		l.Add(raw.Pos, "nothing says which pipeline builds this branch", `add "pipeline:" with one of: `+strings.Join(l.pipelineNames(), ", "))
	}
	build.With = lists.Filter(branch.With, func(standing RepositoryBranch) bool {
		return !slices.ContainsFunc(build.Branches, func(own RepositoryBranch) bool { return strings.EqualFold(own.Repository, standing.Repository) })
	})
	if len(build.With) > 0 && build.Pipeline.runsOnJenkins() {
		l.Add(raw.Pos, jenkinsWith(build.Pipeline), `list those repositories under the build's own "with"`)
	}
	if len(raw.Archs) == 0 {
		return []*IntegrationBuild{&build}
	}
	var builds []*IntegrationBuild
	for _, arch := range raw.Archs {
		forArch := build
		if forArch.Target.Arch = l.oneOf("architecture", arch, r.Targets.Archs...); forArch.Target.Arch != "" {
			builds = append(builds, &forArch)
		}
	}
	return builds
}

// builtBranch returns a nil branch after reporting why there is none.
func (l *loader) builtBranch(raw rawIntegrationBuild, config *Config) (*Repository, *Branch) {
	names := lists.Map(config.Repositories, func(r *Repository) string { return r.Name })
	r := config.Repositories[0]
	if raw.Repository.Set {
		if r = config.Repository(l.oneOf("repository", raw.Repository, names...)); r == nil {
			return nil, nil
		}
	} else if len(names) > 1 {
		l.Add(raw.Pos, "there are several repositories, and nothing says which one to build", `add "repository:" with one of: `+strings.Join(names, ", "))
		return nil, nil
	}
	if !raw.Branch.Set {
		l.Add(raw.Pos, "the integration build names no branch", `add "branch:", as in "branch: main"`)
		return nil, nil
	}
	branch := r.Branch(l.oneBranch(raw.Branch))
	if branch == nil {
		l.Add(raw.Branch.Pos, "branch "+quote(raw.Branch.V)+" of "+r.Name+" is not managed", `list it under "branches"`)
	}
	return r, branch
}

func (l *loader) oneBranch(written text) string {
	name := strings.TrimSpace(written.V)
	if name == "" || name[0] == '-' || strings.ContainsAny(name, globLetters+": \t\n~^") || strings.Contains(name, "..") {
		l.Add(written.Pos, quote(name)+" is not the name of one branch", "write it in full, as in main")
	}
	return name
}

func (l *loader) sideBranches(first *Repository, entries yamlfile.Map[text]) []RepositoryBranch {
	var branches []RepositoryBranch
	seen := l.unique("repository")
	for _, entry := range entries {
		name := keyOf(entry)
		switch {
		case !repositoryName.MatchString(name.V) || entry.Value.V == "":
			l.Add(name.Pos, quote(name.V)+" is not a repository with its branch", `write it as "owner/name: branch"`)
		case strings.EqualFold(name.V, first.Name):
			l.Add(name.Pos, quote(name.V)+" is the repository that is built", `remove it from "with"`)
		case seen.add(name):
			branches = append(branches, RepositoryBranch{name.V, l.oneBranch(entry.Value)})
		}
	}
	return branches
}

// builtTests enables every optional test unless some are named: what a build
// leaves out, no pull request has a baseline for.
func (l *loader) builtTests(raw rawIntegrationBuild, r *Repository) (enabled, flavours []string) {
	known := r.TestNames()
	if raw.Enable == nil {
		enabled = known
	}
	for _, reference := range raw.Enable {
		if name := l.oneOf("optional test", reference, append([]string{none}, known...)...); name != none {
			enabled = append(enabled, name)
		}
	}
	var asked []string
	for _, reference := range raw.GPUs {
		name, ok := l.gpus.Canonical(strings.TrimSpace(reference.V))
		if !ok {
			l.Unknown(reference.Pos, "GPU flavour", reference.V, l.gpus.Names())
		}
		asked, enabled = append(asked, name), append(enabled, GPUTest)
	}
	if slices.Contains(enabled, GPUTest) {
		flavours = l.gpus.Expand(asked)
	}
	return sortedSet(enabled), flavours
}

func (l *loader) zone(written text) *time.Location {
	name := strings.TrimSpace(written.V)
	zone, err := time.LoadLocation(name)
	// Replicas must agree on the slots, whatever their machines' own zones.
	if err != nil || name == "Local" {
		l.Add(written.Pos, quote(name)+" is not a time zone", "write its IANA name, as in Europe/Zurich or UTC")
		return time.UTC
	}
	return zone
}

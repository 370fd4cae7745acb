package replay

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const (
	otherAuthor = "other-author"
	// maxMilestone is the highest milestone number that the stand-in is given.
	maxMilestone = 10_000
)

var mentionPattern = regexp.MustCompile(`@([A-Za-z0-9][\w-]*)(/?)`)

// world is GitHub as a scenario finds it.
type world struct {
	github *fakegithub.Server
	repo   *fakegithub.Repo
	// base is the branch that the pull request opens against.
	base string

	scenario      *scenario
	options       Options
	configuration *config.Config
	policy        *config.Repository
}

func startWorld(s *scenario, o Options, gitDir string, now func() time.Time) (*world, error) {
	w := &world{scenario: s, options: o, configuration: o.Config, policy: o.Config.Repository(s.Repo.V)}
	options := fakegithub.Options{Now: now, GitDir: gitDir}
	if len(w.policy.BotNames) > 0 {
		options.AppSlug = w.policy.BotNames[0]
	}
	var err error
	w.github, err = fakegithub.Start(options)
	return w, err
}

// populate makes the repositories, the people and the other pull requests.
func (w *world) populate() (err error) {
	w.base = cmp.Or(w.scenario.Base, defaultBranch(w.policy))
	branches, options := []string{w.base}, fakegithub.RepoOptions{Private: w.scenario.Private, Files: map[string]string{}, Modes: map[string]string{}}
	maps.Copy(options.Files, w.scenario.BaseFiles)
	for _, s := range w.scenario.Steps.V {
		switch {
		case s.Open.Set:
			maps.Copy(options.Files, s.Open.V.BaseFiles)
		case s.Retarget.Set:
			branches = append(branches, s.Retarget.V.Base)
		case s.Land.Set:
			options.LastNumber = max(options.LastNumber, s.Land.V.Number.V, threadNumber)
		}
	}
	for path, content := range options.Files {
		if w.options.isScript(content) {
			options.Modes[path] = executable
		}
	}
	if w.repo, err = w.createRepo(w.policy.Name, options, branches); err != nil {
		return err
	}
	if err := w.follow(w.configuration); err != nil {
		return err
	}
	for _, other := range w.scenario.Others {
		if err := w.addOther(other); err != nil {
			return fmt.Errorf("%s: %w", other.name(), err)
		}
	}
	return nil
}

// follow adds the accounts, teams and built branches that a configuration names.
func (w *world) follow(configuration *config.Config) error {
	w.configuration, w.policy = configuration, cmp.Or(configuration.Repository(w.policy.Name), w.policy)
	for _, built := range w.builtBranches() {
		if err := w.addBuiltBranch(built); err != nil {
			return err
		}
	}
	w.addPeople()
	return nil
}

// install puts the App on each account that has a repository. The webhooks of
// all that was done so far are dropped, as the server is not up yet.
func (w *world) install() {
	names := []string{w.policy.Name}
	for _, other := range w.scenario.Others {
		names = append(names, other.Repo.V)
	}
	for _, built := range w.builtBranches() {
		names = append(names, built.Repository)
	}
	for i, name := range names {
		names[i], _, _ = strings.Cut(strings.ToLower(name), "/")
	}
	for _, owner := range sortedSet(names) {
		w.github.Install(owner, fakegithub.InstallOptions{})
	}
	w.github.TakeDeliveries()
}

// createRepo makes the given branches, and the branches and milestones that the policy names.
func (w *world) createRepo(name string, options fakegithub.RepoOptions, branches []string) (*fakegithub.Repo, error) {
	policy := w.configuration.Repository(name)
	if policy == nil {
		policy = &config.Repository{Name: name}
	}
	options.DefaultBranch = defaultBranch(policy)
	repo, err := w.github.CreateRepo(policy.Name, options)
	if err != nil {
		return nil, err
	}
	for _, branch := range policy.Branches {
		if isName(branch) {
			branches = append(branches, branch.Name)
		}
		branches = append(branches, branch.RetargetTo)
	}
	for _, branch := range branches {
		if branch != "" && repo.Tip(branch) == "" {
			if err := repo.CreateBranch(branch, ""); err != nil {
				return nil, err
			}
		}
	}
	addMilestones(repo, policy)
	return repo, nil
}

// isName tells whether a branch is an exact name, and not a pattern.
func isName(branch *config.Branch) bool { return !strings.ContainsAny(branch.Name, "*?[{:") }

func takesPulls(branch *config.Branch) bool {
	return isName(branch) && branch.TakesPullRequests()
}

func defaultBranch(policy *config.Repository) string {
	if i := slices.IndexFunc(policy.Branches, takesPulls); i >= 0 {
		return policy.Branches[i].Name
	}
	return "main"
}

// addMilestones titles the numbered ones by their number, so they must come first.
func addMilestones(repo *fakegithub.Repo, policy *config.Repository) {
	var titles []string
	highest := 0
	for _, branch := range policy.Branches {
		if n, err := strconv.Atoi(branch.Milestone); err == nil && n <= maxMilestone {
			highest = max(highest, n)
		} else if branch.Milestone != "" {
			titles = append(titles, branch.Milestone)
		}
	}
	for n := range highest {
		repo.AddMilestone(strconv.Itoa(n + 1))
	}
	for _, title := range titles {
		repo.AddMilestone(title)
	}
}

func (w *world) addPeople() {
	for _, login := range slices.Concat(w.configuration.Logins(), w.mentioned()) {
		w.github.AddUser(login)
	}
	for _, writer := range w.scenario.Writers {
		w.repo.SetCollaborator(writer.V, fakegithub.Write)
	}
	for _, team := range teamsOf(w.policy) {
		// Adding its first member creates a team.
		org, slug, _ := strings.Cut(team, "/")
		w.github.AddTeamMember(org, slug, fakegithub.AdminLogin)
		w.github.RemoveTeamMember(org, slug, fakegithub.AdminLogin)
	}
	for _, team := range w.scenario.Teams {
		org, slug, _ := strings.Cut(team.Key, "/")
		for _, member := range team.Value {
			w.github.AddTeamMember(org, slug, member.V)
		}
	}
}

// mentioned returns the logins in the scenario's texts, which a command may look up before they act.
func (w *world) mentioned() (logins []string) {
	for _, s := range w.scenario.Steps.V {
		for _, body := range []string{s.Open.V.Body, s.Comment.V.Body.V, s.Edit.V.Body.V, s.Review.V.Body} {
			for _, match := range mentionPattern.FindAllStringSubmatch(body, -1) {
				if isTeam := match[2] != ""; !isTeam {
					logins = append(logins, match[1])
				}
			}
		}
	}
	return logins
}

func teamsOf(policy *config.Repository) []string {
	people := []config.People{policy.HoldManagers, policy.IssueTrackers, policy.Signers()}
	for _, branch := range policy.Branches {
		people = append(people, branch.ReleaseManagers)
	}
	return policy.Testers.Union(people...).Teams
}

func (w *world) addOther(other otherPull) (err error) {
	repo := w.github.Repo(other.Repo.V)
	if repo == nil {
		if repo, err = w.createRepo(other.Repo.V, fakegithub.RepoOptions{}, nil); err != nil {
			return err
		}
	}
	thread, err := repo.OpenPull(fakegithub.NewPull{
		Number: other.Number, Author: otherAuthor, Title: "Another change", Base: w.baseOfOther(repo),
		Change: fakegithub.Change{Files: map[string]string{fmt.Sprintf("other-%d.txt", other.Number): "another change\n"}},
	})
	if err != nil {
		return err
	}
	return press(thread, fakegithub.AdminLogin, other.State.V)
}

// baseOfOther picks the branch that goes with the pull request's. Empty means the default one.
func (w *world) baseOfOther(repo *fakegithub.Repo) string {
	if repo == w.repo {
		return w.base
	}
	ours, theirs := w.policy.Branch(w.base), w.configuration.Repository(repo.FullName())
	if ours == nil || theirs == nil {
		return ""
	}
	for _, branch := range theirs.Branches {
		if takesPulls(branch) && branch.Target == ours.Target {
			return branch.Name
		}
	}
	return ""
}

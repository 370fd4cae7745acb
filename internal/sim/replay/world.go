package replay

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/sim/standin"
)

const otherAuthor = "other-author"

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
	var err error
	w.github, err = fakegithub.Start(fakegithub.Options{Now: now, GitDir: gitDir, AppSlug: standin.AppSlug(w.policy)})
	return w, err
}

// populate makes the repositories, the people and the other pull requests.
func (w *world) populate() (err error) {
	w.base = cmp.Or(w.scenario.Base, standin.DefaultBranch(w.policy))
	branches, options := []string{w.base}, fakegithub.RepoOptions{Private: w.scenario.Private, Files: map[string]string{}, Modes: map[string]string{}}
	options.History = w.options.history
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
	if w.repo, err = w.stage().CreateRepo(w.policy.Name, options, branches...); err != nil {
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
	if err := w.stage().AddBranches(w.builtBranches()); err != nil {
		return err
	}
	w.addPeople()
	return nil
}

func (w *world) stage() standin.GitHub {
	return standin.GitHub{Server: w.github, Config: w.configuration}
}

// builtBranches leaves out those of integration builds if the scenario can run none.
func (w *world) builtBranches() []config.RepositoryBranch {
	return w.stage().BuiltBeside(w.policy, w.options.Execute || slices.ContainsFunc(w.scenario.Steps.V, func(s *step) bool { return s.IB.Set }))
}

// install puts the App on each account that has a repository.
func (w *world) install() {
	names := []string{w.policy.Name}
	for _, other := range w.scenario.Others {
		names = append(names, other.Repo.V)
	}
	for _, built := range w.builtBranches() {
		names = append(names, built.Repository)
	}
	w.stage().Install(names)
}

func (w *world) addPeople() {
	w.stage().AddPeople(w.policy)
	for _, login := range w.mentioned() {
		w.github.AddUser(login)
	}
	for _, writer := range w.scenario.Writers {
		w.repo.SetCollaborator(writer.V, fakegithub.Write)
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

func (w *world) addOther(other otherPull) (err error) {
	repo := w.github.Repo(other.Repo.V)
	if repo == nil {
		if repo, err = w.stage().CreateRepo(other.Repo.V, fakegithub.RepoOptions{}); err != nil {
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
		if standin.TakesPulls(branch) && branch.Target == ours.Target {
			return branch.Name
		}
	}
	return ""
}

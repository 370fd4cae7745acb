package standin

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// maxMilestone is the highest milestone number that the stand-in is given.
const maxMilestone = 10_000

// GitHub gives the stand-in what a configuration expects to find there.
type GitHub struct {
	*fakegithub.Server
	Config *config.Config
}

// AppSlug is the first of the bot's names, or empty for the usual one.
func AppSlug(policy *config.Repository) string {
	if len(policy.BotNames) == 0 {
		return ""
	}
	return policy.BotNames[0]
}

// CreateRepo makes the given branches, and the branches and milestones that the policy names.
func (g GitHub) CreateRepo(name string, options fakegithub.RepoOptions, branches ...string) (*fakegithub.Repo, error) {
	policy := cmp.Or(g.Config.Repository(name), &config.Repository{Name: name})
	options.DefaultBranch = cmp.Or(options.DefaultBranch, DefaultBranch(policy))
	repo, err := g.Server.CreateRepo(policy.Name, options)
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
		if err := addBranch(repo, branch); err != nil {
			return nil, err
		}
	}
	addMilestones(repo, policy)
	return repo, nil
}

func addBranch(repo *fakegithub.Repo, name string) error {
	if name == "" || repo.Tip(name) != "" {
		return nil
	}
	return repo.CreateBranch(name, "")
}

// BuiltBeside returns what a repository is always built beside and, with builds, all that its integration builds take in.
func (g GitHub) BuiltBeside(policy *config.Repository, builds bool) (branches []config.RepositoryBranch) {
	for _, branch := range policy.Branches {
		branches = append(branches, branch.With...)
	}
	for _, d := range g.Config.IntegrationBuilds {
		if builds && slices.ContainsFunc(d.Branches, func(b config.RepositoryBranch) bool { return d.Builds(policy.Name, b.Branch) }) {
			branches = slices.Concat(branches, d.Branches, d.With)
		}
	}
	return branches
}

// AddBranches makes those that are missing, and their repositories, which are empty.
func (g GitHub) AddBranches(branches []config.RepositoryBranch) (err error) {
	for _, b := range branches {
		if repo := g.Repo(b.Repository); repo != nil {
			err = addBranch(repo, b.Branch)
		} else {
			_, err = g.CreateRepo(b.Repository, fakegithub.RepoOptions{}, b.Branch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// AddPeople makes the configuration's accounts, and the policy's teams without a member.
func (g GitHub) AddPeople(policy *config.Repository) {
	for _, login := range g.Config.Logins() {
		g.AddUser(login)
	}
	for _, team := range teamsOf(policy) {
		// Adding its first member creates a team.
		org, slug, _ := strings.Cut(team, "/")
		g.AddTeamMember(org, slug, fakegithub.AdminLogin)
		g.RemoveTeamMember(org, slug, fakegithub.AdminLogin)
	}
}

// Install puts the App on the account of each repository. The webhooks of
// all that was done so far are dropped, as the server is not up yet.
func (g GitHub) Install(repositories []string) {
	owners := make([]string, len(repositories))
	for i, name := range repositories {
		owners[i], _, _ = strings.Cut(strings.ToLower(name), "/")
	}
	slices.Sort(owners)
	for _, owner := range slices.Compact(owners) {
		g.Server.Install(owner, fakegithub.InstallOptions{})
	}
	g.TakeDeliveries()
}

// isName tells whether a branch is an exact name, and not a pattern.
func isName(branch *config.Branch) bool { return !strings.ContainsAny(branch.Name, "*?[{:") }

// TakesPulls tells whether a pull request can be opened against a branch of that name.
func TakesPulls(branch *config.Branch) bool {
	return isName(branch) && branch.TakesPullRequests()
}

// DefaultBranch is the first that takes pull requests, or else main.
func DefaultBranch(policy *config.Repository) string {
	if i := slices.IndexFunc(policy.Branches, TakesPulls); i >= 0 {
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

func teamsOf(policy *config.Repository) []string {
	people := []config.People{policy.HoldManagers, policy.IssueTrackers, policy.Signers()}
	for _, branch := range policy.Branches {
		people = append(people, branch.ReleaseManagers)
	}
	return policy.Testers.Union(people...).Teams
}

package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// maxUnmatched keeps the other findings in view.
const maxUnmatched = 20

// installedRepo is a configured repository that the App is installed on.
type installedRepo struct {
	policy         *config.Repository
	repository     forge.Repository
	installationID int64
	// files are those of its usual branch, once checkPaths has read them.
	files []string
}

// checkPaths matches the path patterns against each repository's files on GitHub.
func (e *checker) checkPaths(ctx context.Context, report reporter) {
	var all []config.Files
	var sources []string
	for i, r := range e.installed {
		files, err := e.filesOf(ctx, r)
		if err != nil {
			report(Warning, fmt.Sprintf("the patterns of %s are not checked: %v", r.policy.Name, err), "check that the branch exists and that the App may read contents, or "+tryAgain)
			continue
		}
		e.installed[i].files = files.Paths
		all, sources = append(all, files), append(sources, files.Source)
	}
	unmatched := e.config.Unmatched(all...)
	report.problems(Warning, unmatched[:min(len(unmatched), maxUnmatched)])
	switch more := len(unmatched) - maxUnmatched; {
	case more > 0:
		report(Warning, fmt.Sprintf("%d more patterns match no file", more), "list them with `pleasetest config check --checkout DIR`")
	case len(e.installed) == 0:
		report(Skipped, "needs a repository that the App is installed on", "")
	case len(unmatched) == 0 && len(all) > 0:
		report(OK, "every pattern matches a file in "+strings.Join(sources, " or "), "")
	}
}

// usualBranch is the default one or, if that takes no pull requests here, the first that is named and does.
func (r installedRepo) usualBranch() string {
	if rule := r.policy.Branch(r.repository.DefaultBranch); rule == nil || !rule.TakesPullRequests() {
		for _, other := range r.policy.Branches {
			if other.TakesPullRequests() && isOneBranch(other.Name) {
				return other.Name
			}
		}
	}
	return r.repository.DefaultBranch
}

func (e *checker) filesOf(ctx context.Context, r installedRepo) (config.Files, error) {
	branch, client := r.usualBranch(), e.App.Repo(r.installationID, r.repository)
	tip, err := client.BranchTip(ctx, branch)
	if err != nil {
		return config.Files{}, fmt.Errorf("%s: %w", branch, err)
	}
	paths, err := client.Files(ctx, tip)
	return config.Files{Repository: r.policy, Source: r.policy.Name + " at " + branch, Paths: paths}, err
}

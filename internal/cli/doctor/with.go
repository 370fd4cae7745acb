package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/repos"
)

var besideFixes = map[repos.BesideProblem]string{
	repos.BesideUnreadable: `check its name under "with", and install the App on it if it is private`,
	repos.BesideNoBranch:   `push that branch, or name another under "with"`,
	repos.BesidePrivate:    `make it public, or take it out of "with": a public pull request's jobs could publish it`,
}

// checkWith pins each repository of a standing `with` as a run would. It says nothing where there is none.
func (e *checker) checkWith(ctx context.Context, report reporter) {
	for _, r := range e.installed {
		var checked []string
		for _, branch := range r.policy.Branches {
			base := branch.Name
			if !isOneBranch(base) {
				base = r.repository.DefaultBranch
			}
			for _, with := range branch.With {
				if key := fmt.Sprint(base, with); branch.TakesPullRequests() && !slices.Contains(checked, key) {
					checked = append(checked, key)
					e.checkBeside(ctx, report, r, base, with)
				}
			}
		}
	}
}

func (e *checker) checkBeside(ctx context.Context, report reporter, r installedRepo, base string, with config.RepositoryBranch) {
	owner, _, _ := strings.Cut(with.Repository, "/")
	installationID := r.installationID
	if i := slices.IndexFunc(e.installations, func(a forge.Installation) bool { return strings.EqualFold(a.Account.Login, owner) }); i >= 0 {
		installationID = e.installations[i].ID
	}
	checkout, err := repos.PinBeside(ctx, e.App, installationID, r.repository.Private, base, with)
	if refusal, ok := errors.AsType[*repos.BesideError](err); ok {
		report(Fault, fmt.Sprintf("%s: %v", r.policy.Name, refusal), besideFixes[refusal.Problem])
	} else if err != nil {
		report(Fault, fmt.Sprintf("%s: %v", with.Repository, err), tryAgain)
	} else {
		report(OK, fmt.Sprintf("%s of %s is built beside %s of %s", base, r.policy.Name, checkout.BaseBranch, with.Repository), "")
	}
}

// isOneBranch tells a name from a pattern.
func isOneBranch(name string) bool { return !strings.ContainsAny(name, `:*?[{\`) }

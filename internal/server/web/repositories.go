package web

import (
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/listing"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Repository is one that the viewer sees, and that has a policy.
type Repository struct {
	store.Repository
	Policy *config.Repository
}

func (c Call) withPolicy(repo store.Repository) (Repository, bool) {
	policy := repo.PolicyIn(c.server.Config())
	return Repository{repo, policy}, policy != nil && !repo.ServedSince.IsZero()
}

// served returns the served repositories that the viewer sees, by name.
func (c Call) served() (served []Repository, err error) {
	all, err := c.tx.Repositories()
	for _, repo := range all {
		if repo, ok := c.withPolicy(repo); c.viewer.sees(repo.Repository) && ok {
			served = append(served, repo)
		}
	}
	return served, err
}

// ServedWhere returns the served repositories that match and that the viewer sees.
// It matches first, because checking a viewer's access can cost a request to GitHub.
func (c Call) ServedWhere(match func(Repository) bool) (found []Repository, err error) {
	all, err := c.tx.Repositories()
	for _, repo := range all {
		if repo, served := c.withPolicy(repo); served && match(repo) && c.viewer.sees(repo.Repository) {
			found = append(found, repo)
		}
	}
	return found, err
}

// ServedNamed returns a served repository that the viewer sees, or ErrNotFound.
func (c Call) ServedNamed(name string) (Repository, error) {
	if !loginOrTeam.MatchString(name) {
		return Repository{}, ErrNotFound
	}
	repo, err := c.repositoryNamed(name)
	if err != nil {
		return Repository{}, err
	}
	if served, ok := c.withPolicy(repo); ok {
		return served, nil
	}
	return Repository{}, ErrNotFound
}

func (r Repository) categoryNames() []string {
	return lists.MapNonNil(listing.Categories(r.Policy), func(category config.Category) string { return category.Name })
}

func listRepositories(c Call) (api.Page[api.Repository], error) {
	served, err := c.served()
	if err != nil {
		return api.Page[api.Repository]{}, err
	}
	return PageOf(c, served, func(r Repository) api.Repository {
		return api.Repository{Name: r.Name, Private: r.Private, URL: r.HTMLURL, Categories: r.categoryNames()}
	})
}

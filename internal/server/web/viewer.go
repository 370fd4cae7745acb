package web

import (
	"errors"
	"net/http"
	"slices"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// errNotFound answers for what does not exist and for what the viewer may not
// see alike, so that nobody can tell the two apart.
var errNotFound = api.Errorf(http.StatusNotFound, "there is nothing here, or it belongs to a private repository that you cannot read")

// viewer is whoever asks. The zero value is a signed-out visitor.
type viewer struct {
	// Admin is the name of an admin's token, which sees everything.
	Admin string
	// Login and UserID are those of a person who signed in.
	Login  string
	UserID int64
	// access tells which private repositories this person can read.
	access *access
}

func (v viewer) sees(repo store.Repository) bool {
	return !repo.Private && !repo.Unreachable || v.Admin != "" || v.access != nil && v.access.allows(repo)
}

// WhyHidden says why the request left out something that this person could read at sign-in.
func (v viewer) WhyHidden() string {
	if v.access == nil {
		return ""
	}
	return string(v.access.hidden)
}

// identify reads the database, so it comes before any transaction.
func (s *server) identify(r *http.Request) (viewer, error) {
	if s.Operator == "" && r.Header.Get("Authorization") == "" {
		return s.signedIn(r)
	}
	admin, err := s.authenticate(r)
	return viewer{Admin: admin}, err
}

// call is a request to read, in a transaction. Whatever belongs to a repository
// is reached through its methods, which hold the viewer to what they may see.
type call struct {
	*http.Request
	tx     *store.Tx
	queue  *queue.Queue
	viewer viewer
}

// repositories returns those that the viewer sees, by name.
func (c call) repositories() ([]store.Repository, error) {
	all, err := c.tx.Repositories()
	return slices.DeleteFunc(all, func(repo store.Repository) bool { return !c.viewer.sees(repo) }), err
}

func (c call) repository(id int64) (store.Repository, error) { return c.seen(c.tx.Repository(id)) }

func (c call) repositoryNamed(name string) (store.Repository, error) {
	return c.seen(c.tx.RepositoryNamed(name))
}

func (c call) seen(repo store.Repository, err error) (store.Repository, error) {
	if errors.Is(err, store.ErrNotFound) || err == nil && !c.viewer.sees(repo) {
		return store.Repository{}, errNotFound
	}
	return repo, err
}

// run returns a run if the viewer sees all that it checks out, since its logs can show any of it.
func (c call) run(id int64) (ci.Run, error) {
	run, err := c.queue.RunByID(c.tx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = errNotFound
	}
	if err == nil {
		err = c.checkRun(run.RunSpec)
	}
	if err != nil {
		return ci.Run{}, err
	}
	return run, nil
}

// checkRun returns errNotFound for a run that the viewer may not see.
func (c call) checkRun(run ci.RunSpec) error {
	if _, err := c.repository(run.Repository.ID); err != nil {
		return err
	}
	for _, checkout := range run.Checkouts {
		repo, err := c.tx.Repository(checkout.Repository.ID)
		// A companion can come from a repository that the App is not installed on.
		if errors.Is(err, store.ErrNotFound) {
			repo, err = store.Repository{ID: checkout.Repository.ID, Private: checkout.Private}, nil
		}
		if _, err := c.seen(repo, err); err != nil {
			return err
		}
	}
	return nil
}

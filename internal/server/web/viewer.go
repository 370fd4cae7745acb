package web

import (
	"errors"
	"net/http"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// ErrNotFound answers for what does not exist and for what the viewer may not
// see alike, so that nobody can tell the two apart.
var ErrNotFound = api.Errorf(http.StatusNotFound, "there is nothing here, or it belongs to a private repository that you cannot read")

// notFoundAs replaces store.ErrNotFound with the answer to give for it.
func notFoundAs(err, answer error) error {
	if errors.Is(err, store.ErrNotFound) {
		return answer
	}
	return err
}

// viewer is whoever asks. The zero value is a signed-out visitor.
type viewer struct {
	// Admin is the name of an admin's token, which sees everything.
	Admin string
	// Login and UserID are those of a person who signed in.
	Login  string
	UserID int64
	// SigningIn is set for a visitor who has left for GitHub's sign-in, and whom GitHub has not sent back.
	SigningIn bool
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

// Call is a request to read, in a transaction. Whatever belongs to a repository
// is reached through its methods, which check what the viewer may see.
type Call struct {
	*http.Request
	tx     *store.Tx
	server *server
	queue  *queue.Queue
	viewer viewer
}

// Tx does not check what the viewer may see. Read from it only about repositories that the Call has returned.
func (c Call) Tx() *store.Tx { return c.tx }

func (c Call) repository(id int64) (store.Repository, error) { return c.seen(c.tx.Repository(id)) }

func (c Call) repositoryNamed(name string) (store.Repository, error) {
	return c.seen(c.tx.RepositoryNamed(name))
}

func (c Call) seen(repo store.Repository, err error) (store.Repository, error) {
	if errors.Is(err, store.ErrNotFound) || err == nil && !c.viewer.sees(repo) {
		return store.Repository{}, ErrNotFound
	}
	return repo, err
}

// run returns a run if the viewer sees all that it checks out, since its logs can show any of it.
func (c Call) run(id int64) (ci.Run, error) {
	run, err := c.queue.RunByID(c.tx, id)
	if err == nil {
		err = c.checkRun(run.RunSpec)
	}
	if err != nil {
		return ci.Run{}, notFoundAs(err, ErrNotFound)
	}
	return run, nil
}

// checkRun returns ErrNotFound for a run that the viewer may not see.
func (c Call) checkRun(run ci.RunSpec) error {
	if _, err := c.repository(run.Repository.ID); err != nil {
		return err
	}
	// A trial names the tests of the run that it investigates, and gets its files. Once that is pruned, nobody can tell who may see them.
	if id := run.Owner.Investigated(); id != 0 && c.viewer.Admin == "" {
		investigated, err := c.queue.RunWithoutJobs(c.tx, id)
		if err == nil {
			err = c.checkRun(investigated.RunSpec)
		}
		if err != nil {
			return notFoundAs(err, ErrNotFound)
		}
	}
	submodules := lists.Map(run.PrivateSubmodules, func(r ci.Repository) ci.Checkout { return ci.Checkout{Repository: r, Private: true} })
	for _, checkout := range append(submodules, run.Checkouts...) {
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

// maySee is checkRun for lists, which go on without what is hidden.
func (c Call) maySee(run ci.Run) (bool, error) {
	err := c.checkRun(run.RunSpec)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

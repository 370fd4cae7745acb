package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Repo makes calls on one repository. It is cheap to make and holds no state.
//
// Calls go to /repositories/{id}, because a name can pass to another repository
// and take a write with it. GitHub's documentation has clients follow that form
// in Link headers and redirects, but does not list it as a route. So on a server
// that proves not to know it, calls go by name.
type Repo struct {
	session    *session
	repository Repository
	wary       bool
	branch     string // see OnBranch
}

// What the App has learnt about the server's routes.
const (
	addressingUnproven int32 = iota
	addressingByID
	addressingByName
)

// Repo returns the client for a repository. It needs only its ID and FullName.
func (a *App) Repo(installationID int64, repository Repository) *Repo {
	return &Repo{session: a.session(installationID), repository: repository}
}

// Wary returns a client that takes a 403 or 404 for final only while the
// installation still has the repository. Otherwise the error is ErrOutOfReach.
func (r *Repo) Wary() *Repo { return &Repo{session: r.session, repository: r.repository, wary: true} }

func (r *Repo) checkMayWrite(ctx context.Context, operation string) error {
	if mayWrite := r.session.app.mayWrite; mayWrite != nil {
		if err := mayWrite(ctx, r.repository); err != nil {
			return fmt.Errorf("%s: %w", operation, err)
		}
	}
	return nil
}

func (r *Repo) do(ctx context.Context, c call, result any) (*answer, error) {
	if c.method != http.MethodGet {
		if err := r.checkMayWrite(ctx, c.operation); err != nil {
			return nil, err
		}
	}
	got, err := r.address(ctx, c, result)
	refused, _ := errors.AsType[*RefusedError](err)
	if !r.wary || refused == nil || refused.Status != http.StatusNotFound && refused.Status != http.StatusForbidden {
		return got, err
	}
	reached, _, listErr := r.session.app.Repositories(ctx, r.session.id)
	if listErr != nil {
		return nil, listErr
	}
	if !slices.ContainsFunc(reached, func(other Repository) bool { return other.ID == r.repository.ID }) {
		return nil, fmt.Errorf("%s: %w", c.operation, ErrOutOfReach)
	}
	return nil, err
}

func (r *Repo) address(ctx context.Context, c call, result any) (*answer, error) {
	addressing := &r.session.app.addressing
	if addressing.Load() != addressingByName {
		got, err := r.session.do(ctx, r.byID(c), result)
		if err == nil {
			addressing.Store(addressingByID)
		}
		if !errors.Is(err, ErrNotFound) || addressing.Load() == addressingByID {
			return got, err
		}
		if probeErr := r.probeAddressing(ctx); probeErr != nil {
			return nil, probeErr
		}
		if addressing.Load() != addressingByName {
			return nil, err
		}
	}
	path, err := pathByName(r.repository.FullName)
	if err != nil {
		return nil, err
	}
	return r.session.do(ctx, r.byName(c, path), result)
}

// probeAddressing switches to names only if this very repository can be read by
// its name and not by its ID.
func (r *Repo) probeAddressing(ctx context.Context) error {
	addressing := &r.session.app.addressing
	_, err := r.session.do(ctx, get("read a repository", "%s", r.pathByID()), nil)
	if err == nil {
		addressing.Store(addressingByID)
	}
	if !errors.Is(err, ErrNotFound) {
		return err
	}
	path, err := pathByName(r.repository.FullName)
	if err != nil {
		return err
	}
	var named wireID
	if _, err := r.session.do(ctx, get("read a repository", "%s", path), &named); err != nil {
		return err
	}
	if named.ID == r.repository.ID {
		addressing.CompareAndSwap(addressingUnproven, addressingByName)
	}
	return nil
}

// byID keeps redirects within the repository: a transferred issue redirects to
// its new home, where it is another thread.
func (r *Repo) byID(c call) call {
	c.path = r.pathByID() + "/" + c.path
	c.mayFollow = r.holds
	return c
}

// byName also follows a redirect in which only the repository's name changed.
func (r *Repo) byName(c call, namePath string) call {
	rest := "/" + c.path
	c.path = namePath + rest
	c.mayFollow = func(path string) bool {
		return r.holds(path) || (strings.HasPrefix(path, "repos/") && strings.HasSuffix(path, rest))
	}
	return c
}

func (r *Repo) holds(path string) bool { return strings.HasPrefix(path, r.pathByID()+"/") }

func (r *Repo) pathByID() string { return fmt.Sprintf("repositories/%d", r.repository.ID) }

func pathByName(fullName string) (string, error) {
	owner, name, ok := splitPair(fullName)
	if !ok {
		return "", invalid("the repository %q is not written owner/name", fullName)
	}
	return "repos/" + segment(owner) + "/" + segment(name), nil
}

func splitPair(text string) (first, second string, ok bool) {
	first, second, _ = strings.Cut(text, "/")
	return first, second, first != "" && second != "" && !strings.Contains(second, "/")
}

package fakegithub

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// DefaultPermissions returns what the App asks for, unless it is registered from a manifest.
func DefaultPermissions() Permissions {
	return Permissions{
		"metadata": "read", "members": "read",
		"checks": "write", "contents": "write", "issues": "write", "pull_requests": "write", "statuses": "write",
	}
}

// InstallOptions narrows an installation.
type InstallOptions struct {
	// Permissions replaces those that the App asks for. Reading metadata is always granted.
	Permissions Permissions
}

// Installation is the App installed on one account.
type Installation struct {
	server      *Server
	id          int64
	owner       *account
	all         bool
	selected    []*Repo
	permissions Permissions
	created     time.Time
	updated     time.Time
	suspendedBy *account
	suspendedAt time.Time
	deleted     bool

	quota, graphQLQuota                quota
	content, restPoints, graphQLPoints usage
}

// Install installs the App on all repositories of an organisation or user, in place of any earlier installation there.
func (s *Server) Install(owner string, options InstallOptions) *Installation {
	defer s.lock()()
	i := &Installation{
		server: s, id: s.nextID(), owner: s.organization(owner), all: true,
		permissions: maps.Clone(options.Permissions), created: s.now(), updated: s.now(),
	}
	if i.permissions == nil {
		i.permissions = s.appPermissions()
	}
	i.permissions["metadata"] = "read"
	if earlier := s.installationOn(i.owner); earlier != nil {
		earlier.uninstall()
	}
	s.installations = append(s.installations, i)
	i.emit("created")
	return i
}

func (s *Server) installationOn(owner *account) *Installation {
	return first(s.installations, func(i *Installation) bool { return i.owner == owner })
}

func (r *Repo) installation() *Installation {
	return first(r.server.installations, func(i *Installation) bool { return i.covers(r) })
}

// ID is the installation's id.
func (i *Installation) ID() int64 { return i.id }

// Accept grants what the App asks for now. Tokens that were issued earlier keep the permissions that they had.
func (i *Installation) Accept() {
	defer i.server.lock()()
	i.permissions = i.server.appPermissions()
	i.emit("new_permissions_accepted")
}

// Grant adds a permission to read, as if the App had asked for it and the owner had accepted. It revokes no token.
func (i *Installation) Grant(name string) {
	defer i.server.lock()()
	i.permissions[name] = "read"
}

// Lower reduces some permissions to read, also for tokens that were issued with all of the installation's rights.
func (i *Installation) Lower(names ...string) {
	defer i.server.lock()()
	for _, name := range names {
		i.permissions[name] = "read"
	}
}

// Suspend cuts the App off: its requests get 403, and webhooks stop.
func (i *Installation) Suspend() {
	defer i.server.lock()()
	i.suspendedBy, i.suspendedAt = i.server.admin(), i.server.now()
	i.emit("suspend")
}

// Unsuspend undoes Suspend.
func (i *Installation) Unsuspend() {
	defer i.server.lock()()
	i.suspendedBy, i.suspendedAt = nil, time.Time{}
	i.emit("unsuspend")
}

// Uninstall deletes the installation, and with it its tokens.
func (i *Installation) Uninstall() {
	defer i.server.lock()()
	i.uninstall()
}

func (i *Installation) uninstall() {
	i.emit("deleted")
	i.deleted = true
	i.server.installations = without(i.server.installations, i)
}

// AddRepo selects one more of the account's repositories.
func (i *Installation) AddRepo(repo *Repo) {
	defer i.server.lock()()
	if repo.owner == i.owner && !i.covers(repo) {
		i.selected = append(i.selected, repo)
		i.emitRepos("added", []*Repo{repo}, nil)
	}
}

// RemoveRepo takes a repository away from the App.
func (i *Installation) RemoveRepo(repo *Repo) {
	defer i.server.lock()()
	if i.covers(repo) {
		i.selected, i.all = without(i.repos(), repo), false
		i.emitRepos("removed", nil, []*Repo{repo})
	}
}

func (i *Installation) covers(repo *Repo) bool {
	return repo.owner == i.owner && (i.all || slices.Contains(i.selected, repo))
}

func (i *Installation) repos() []*Repo { return lists.Filter(i.server.repos, i.covers) }

func selection(all bool) string {
	if all {
		return "all"
	}
	return "selected"
}

func (c *call) getApp() (any, error) { return c.server.appJSON(), nil }

func (c *call) listInstallations() (any, error) {
	return page(c, c.server.installations, (*Installation).json), nil
}

func (c *call) namedInstallation() *Installation {
	return first(c.server.installations, func(i *Installation) bool { return i.id == c.id("installation_id") })
}

func (c *call) getInstallation() (any, error) {
	if i := c.namedInstallation(); i != nil {
		return i.json(), nil
	}
	return nil, errNotFound
}

func (c *call) getRepoInstallation() (any, error) {
	if i := c.repo.installation(); i != nil {
		return i.json(), nil
	}
	return nil, errNotFound
}

func (c *call) listInstallationRepos() (any, error) {
	repos := lists.Filter(c.server.repos, c.token.covers)
	return struct {
		TotalCount   int        `json:"total_count"`
		Selection    string     `json:"repository_selection"`
		Repositories []repoJSON `json:"repositories"`
	}{len(repos), selection(c.token.installation.all), page(c, repos, (*Repo).json)}, nil
}

type tokenRequest struct {
	Repositories  []string    `json:"repositories"`
	RepositoryIDs []int64     `json:"repository_ids"`
	Permissions   Permissions `json:"permissions"`
}

func (c *call) createToken() (any, error) {
	i := c.namedInstallation()
	if i == nil {
		return nil, errNotFound
	}
	if i.suspendedBy != nil {
		return nil, errSuspended
	}
	var request tokenRequest
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	t, err := i.narrow(request)
	if err != nil {
		return nil, err
	}
	secret := c.server.issue(t)
	c.status = http.StatusCreated
	return struct {
		Token        string      `json:"token"`
		ExpiresAt    time.Time   `json:"expires_at"`
		Permissions  Permissions `json:"permissions"`
		Selection    string      `json:"repository_selection"`
		Repositories []repoJSON  `json:"repositories,omitempty"`
	}{secret, t.expires, t.permissions, selection(i.all && t.repos == nil), lists.MapNonNil(t.repos, (*Repo).json)}, nil
}

func (i *Installation) narrow(request tokenRequest) (*token, error) {
	t := &token{installation: i, permissions: i.permissions}
	repos := i.repos()
	for _, name := range request.Repositories {
		t.repos = append(t.repos, first(repos, func(r *Repo) bool { return fold(r.name) == fold(name) }))
	}
	for _, id := range request.RepositoryIDs {
		t.repos = append(t.repos, first(repos, func(r *Repo) bool { return r.id == id }))
	}
	if slices.Contains(t.repos, nil) {
		return nil, refuse(http.StatusUnprocessableEntity,
			"There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	for name, level := range request.Permissions {
		if !i.permissions.allow(name, level) {
			return nil, refuse(http.StatusUnprocessableEntity, "The permissions requested are not granted to this installation.")
		}
	}
	if len(request.Permissions) > 0 {
		t.permissions = request.Permissions
		t.permissions["metadata"] = "read"
	}
	return t, nil
}

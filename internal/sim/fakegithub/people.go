package fakegithub

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// AdminLogin is the person behind acts that name nobody, such as installing the App.
const AdminLogin = "org-admin"

type account struct {
	id      int64
	login   string
	created time.Time
	json    userJSON
	// outsider is set by MakeOutsider.
	outsider bool
}

// account finds or creates a person.
func (s *Server) account(login string) *account {
	if strings.HasSuffix(login, "[bot]") {
		return s.accountOfType(login, "Bot")
	}
	return s.accountOfType(cmp.Or(login, AdminLogin), "User")
}

// organization finds an owner, which is an organisation unless it was a user before.
func (s *Server) organization(login string) *account { return s.accountOfType(login, "Organization") }

func (s *Server) admin() *account { return s.account(AdminLogin) }

func (s *Server) accountOfType(login, kind string) *account {
	if known := s.accounts[fold(login)]; known != nil {
		return known
	}
	a := &account{id: s.nextID(), login: login, created: s.now()}
	a.json = s.userJSON(a, kind)
	s.accounts[fold(login)] = a
	return a
}

func (a *account) email() string {
	return fmt.Sprintf("%d+%s@users.noreply.github.com", a.id, a.login)
}

// AddUser makes sure that a user exists, and returns its id.
func (s *Server) AddUser(login string) int64 {
	defer s.lock()()
	return s.account(login).id
}

// RenameUser changes a login and frees the old one. The user keeps its id.
func (s *Server) RenameUser(from, to string) error {
	defer s.lock()()
	a := s.accounts[fold(from)]
	if a == nil || a.json.Type != "User" {
		return fmt.Errorf("there is no user %q", from)
	}
	if other := s.accounts[fold(to)]; other != nil && other != a {
		return fmt.Errorf("the login %q is taken", to)
	}
	delete(s.accounts, fold(from))
	a.login, s.accounts[fold(to)] = to, a
	a.json = s.userJSON(a, "User")
	for _, repo := range lists.Filter(s.repos, func(r *Repo) bool { return r.owner == a }) {
		s.repoNames[fold(repo.fullName())] = repo
	}
	return nil
}

type team struct {
	id      int64
	org     *account
	slug    string
	members map[*account]string // "active" or "pending"
}

func (s *Server) team(org, slug string) *team {
	key := fold(org + "/" + slug)
	if s.teams[key] == nil {
		s.teams[key] = &team{id: s.nextID(), org: s.organization(org), slug: slug, members: map[*account]string{}}
	}
	return s.teams[key]
}

// AddTeamMember makes somebody an active member of a team, which it creates if need be.
func (s *Server) AddTeamMember(org, slug, login string) {
	defer s.lock()()
	t, member := s.team(org, slug), s.account(login)
	if t.members[member] != "active" {
		t.members[member] = "active"
		s.emitMembership("added", t, member)
	}
}

// InviteTeamMember gives somebody a membership that is still pending.
func (s *Server) InviteTeamMember(org, slug, login string) {
	defer s.lock()()
	t, member := s.team(org, slug), s.account(login)
	t.members[member] = cmp.Or(t.members[member], "pending")
}

// RemoveTeamMember ends a membership or an invitation.
func (s *Server) RemoveTeamMember(org, slug, login string) {
	defer s.lock()()
	t, member := s.team(org, slug), s.account(login)
	if t.members[member] == "active" {
		s.emitMembership("removed", t, member)
	}
	delete(t.members, member)
}

// Role is a person's role in a repository.
type Role string

// The roles. NoRole removes a collaborator.
const (
	NoRole   Role = ""
	Read     Role = "read"
	Triage   Role = "triage"
	Write    Role = "write"
	Maintain Role = "maintain"
	Admin    Role = "admin"
)

// SetCollaborator gives somebody a role in the repository.
func (r *Repo) SetCollaborator(login string, role Role) {
	defer r.server.lock()()
	r.roles[r.server.account(login)] = role
}

func (r *Repo) association(person *account) string {
	switch {
	case person == r.owner:
		return "OWNER"
	case r.roles[person] != NoRole:
		return "COLLABORATOR"
	}
	return "NONE"
}

func (c *call) getUser() (any, error) {
	a := c.server.accounts[fold(c.params["username"])]
	if a == nil {
		return nil, errNotFound
	}
	return c.getProfile(a)
}

func (c *call) getMembership() (any, error) {
	t := c.server.teams[fold(c.params["org"]+"/"+c.params["team_slug"])]
	member := c.server.accounts[fold(c.params["username"])]
	if t == nil || t.org != c.token.installation.owner || t.members[member] == "" {
		return nil, errNotFound
	}
	return struct {
		URL   string `json:"url"`
		Role  string `json:"role"`
		State string `json:"state"`
	}{fmt.Sprintf("%s/teams/%d/memberships/%s", c.server.url, t.id, member.login), "member", t.members[member]}, nil
}

func (c *call) getPermission() (any, error) {
	if !c.token.covers(c.repo) {
		return nil, errNotAccessible
	}
	person := c.server.accounts[fold(c.params["username"])]
	if person == nil {
		return nil, errNotFound
	}
	role := c.repo.roles[person]
	if person == c.repo.owner {
		role = Admin
	} else if role == NoRole && !c.repo.private {
		role = Read
	}
	type collaborator struct {
		userJSON
		RoleName Role `json:"role_name"`
	}
	coarse := map[Role]Role{NoRole: "none", Triage: Read, Maintain: Write}
	return struct {
		Permission Role         `json:"permission"`
		RoleName   Role         `json:"role_name"`
		User       collaborator `json:"user"`
	}{cmp.Or(coarse[role], role), role, collaborator{person.json, role}}, nil
}

func (c *call) getTeam() (any, error) {
	t := c.server.teams[fold(c.params["org"]+"/"+c.params["team_slug"])]
	if t == nil || t.org != c.token.installation.owner {
		return nil, errNotFound
	}
	return c.server.fullTeamJSON(t), nil
}

func (c *call) getProfile(user *account) (any, error) {
	return profileJSON{userJSON: user.json, CreatedAt: user.created, UpdatedAt: user.created}, nil
}

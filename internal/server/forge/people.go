package forge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// teamSeenFor is how long a team that could be read is taken to stay readable.
const teamSeenFor = 10 * time.Minute

// ErrTeamUnreadable means that a team is absent or hidden from the App, so
// nothing is known about its members.
var ErrTeamUnreadable = errors.New("the team does not exist, or the App lacks the organisation permission members: read")

// UserByLogin finds the account that has a login now.
func (a *App) UserByLogin(ctx context.Context, installationID int64, login string) (User, error) {
	if login == "" {
		return User{}, invalid("the login is empty")
	}
	var user wireUser
	_, err := a.session(installationID).do(ctx, get("read a user", "users/%s", segment(login)), &user)
	return user.user(), err
}

// TeamMember reports whether login is an active member of the team "org/slug".
func (a *App) TeamMember(ctx context.Context, installationID int64, team, login string) (bool, error) {
	org, slug, ok := splitPair(team)
	if !ok || login == "" {
		return false, invalid("a membership needs a team written org/slug and a login, not %q and %q", team, login)
	}
	s := a.session(installationID)
	path := "orgs/" + segment(org) + "/teams/" + segment(slug)
	var membership struct {
		State string `json:"state"`
	}
	_, err := s.do(ctx, get("read a team membership", "%s/memberships/%s", path, segment(login)), &membership)
	if !errors.Is(err, ErrNotFound) {
		return err == nil && membership.State == "active", err
	}

	// A 404 says "not a member" only if the team itself can be seen.
	key := fmt.Sprint(installationID, " ", strings.ToLower(team))
	if seen, found := a.teamsSeen.get(key); found && a.now().Sub(seen) < teamSeenFor {
		return false, nil
	}
	_, err = s.do(ctx, get("read a team", "%s", path), nil)
	if errors.Is(err, ErrNotFound) {
		return false, fmt.Errorf("team %s: %w", team, ErrTeamUnreadable)
	}
	if err == nil {
		a.teamsSeen.put(key, a.now(), 0)
	}
	return false, err
}

// Permission tells what access a person has to the repository.
func (r *Repo) Permission(ctx context.Context, login string) (Permission, error) {
	var access struct {
		Permission Permission `json:"permission"`
	}
	_, err := r.do(ctx, get("read a permission", "collaborators/%s/permission", segment(login)), &access)
	if refusedWith(err, "is not a user") {
		return PermissionNone, nil
	}
	if err != nil {
		return "", err
	}
	switch access.Permission {
	case PermissionNone, PermissionRead, PermissionWrite, PermissionAdmin:
		return access.Permission, nil
	}
	return "", fmt.Errorf("read a permission: unknown level %q", access.Permission)
}

package forge

import "context"

// The permissions that writes on a thread need.
const (
	PermissionChecks       = "checks"
	PermissionIssues       = "issues"
	PermissionPullRequests = "pull_requests"
)

// Permissions are the levels that an installation or a token has, by name.
type Permissions map[string]string

// MayWrite is also true if GitHub listed no permission at all, so that only its refusal can stop a write.
func (p Permissions) MayWrite(name string) bool { return len(p) == 0 || p[name] == "write" }

// MayWrite tells whether the installation has a permission to write. While it has, that costs no request.
func (r *Repo) MayWrite(ctx context.Context, permission string) (bool, error) {
	t, err := r.session.currentToken(ctx, "")
	if err == nil && !t.permissions.MayWrite(permission) {
		t, err = r.session.widerToken(ctx, t.value)
	}
	return err == nil && t.permissions.MayWrite(permission), err
}

package forge

import (
	"context"
	"time"
)

// The permissions that writes on a thread need.
const (
	PermissionChecks       = "checks"
	PermissionIssues       = "issues"
	PermissionPullRequests = "pull_requests"
)

// lackMemory bounds how often writes that wait for a permission ask for a new token.
const lackMemory = time.Minute

// lacksWrite is false if GitHub listed no permission, or there is no token yet. Only a refusal can tell then.
func (t token) lacksWrite(permission string) bool {
	return len(t.permissions) > 0 && t.permissions[permission] != "write"
}

// LacksWrite tells whether the installation is known to lack a permission to write. While it has it, that costs no request.
func (r *Repo) LacksWrite(ctx context.Context, permission string) (bool, error) {
	s := r.session
	t, err := s.tokenAfter(ctx, func() error { return nil })
	if err == nil && t.lacksWrite(permission) && s.app.now().Sub(t.widest) >= lackMemory {
		if err = s.checkLimits(ctx); err == nil {
			t, err = s.widerToken(ctx, t.value)
		}
	}
	return err == nil && t.lacksWrite(permission), err
}

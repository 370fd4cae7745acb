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
	if t.lacksWrite(permission) && s.app.now().Sub(t.widest) >= lackMemory && s.checkLimits(ctx) == nil {
		// If no new token can be had, the one in hand is the best that is known.
		if wider, err := s.widerToken(ctx, t.value); err == nil {
			t = wider
		}
	}
	return t.lacksWrite(permission), err
}

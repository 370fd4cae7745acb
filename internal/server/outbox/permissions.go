package outbox

import (
	"context"

	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// permissionError keeps a write in the outbox until the installation may make it. Other kinds of write go past it.
type permissionError struct{ permission string }

func (e permissionError) Error() string {
	return "the App's installation lacks " + e.permission + ": write; see `pleasetest doctor`"
}

// awaitedPermission is the one for which the current write may wait, if any.
func (s *Sender) awaitedPermission() string {
	switch waitsFor := s.outbox.kinds[s.write.Kind].WaitsFor; {
	case waitsFor == ChecksPermission:
		return forge.PermissionChecks
	case waitsFor == ThreadPermission && s.pullRequest:
		return forge.PermissionPullRequests
	case waitsFor == ThreadPermission:
		return forge.PermissionIssues
	}
	return ""
}

// checkPermission asks the token, which spends nothing of the write budget.
func (s *Sender) checkPermission(ctx context.Context) error {
	permission := s.awaitedPermission()
	if permission == "" {
		return nil
	}
	lacking, err := s.Client.LacksWrite(ctx, permission)
	if lacking {
		return permissionError{permission}
	}
	return err
}

// explainRefusal tells a refusal that a permission would mend, as when one was withdrawn, from a final one.
func (s *Sender) explainRefusal(ctx context.Context, err error) error {
	if forge.IsRefusal(err) {
		if lacking := s.checkPermission(ctx); lacking != nil {
			return lacking
		}
	}
	return err
}

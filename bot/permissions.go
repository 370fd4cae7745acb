package bot

import (
	"context"

	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// errUngranted keeps a write in the outbox until the installation may make it. Other kinds of write go past it.
type errUngranted struct{ permission string }

func (e errUngranted) Error() string {
	return "the App's installation lacks " + e.permission + ": write; see `pleasetest doctor`"
}

// awaitedPermission is the one for which the write in hand may wait. Only what says or shows something
// does: a close or a merge that came days late could undo what people have done since, so its refusal is final.
func (s *sender) awaitedPermission() string {
	switch s.owed.Kind {
	case writeCheck, writeVeto:
		return forge.PermissionChecks
	case writeReaction, writeComment, writeLabels, writeStatus, writeDefinitions:
		if s.pullRequest {
			return forge.PermissionPullRequests
		}
		return forge.PermissionIssues
	}
	return ""
}

// checkPermission asks the token, which spends nothing of the write budget.
func (s *sender) checkPermission(ctx context.Context) error {
	permission := s.awaitedPermission()
	if permission == "" {
		return nil
	}
	lacking, err := s.client.LacksWrite(ctx, permission)
	if lacking {
		return errUngranted{permission}
	}
	return err
}

// explainRefusal tells a refusal that a permission would mend, as when one was withdrawn, from a final one.
func (s *sender) explainRefusal(ctx context.Context, err error) error {
	if isRefusal(err) {
		if lacking := s.checkPermission(ctx); lacking != nil {
			return lacking
		}
	}
	return err
}

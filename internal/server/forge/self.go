package forge

import (
	"context"
	"strings"
)

// IsSelf tells whether an account is this App's.
func (a *App) IsSelf(ctx context.Context, user User) (bool, error) {
	if !user.Bot {
		return false, nil
	}
	identity, err := a.Identity(ctx)
	return err == nil && strings.EqualFold(user.Login, identity.BotLogin), err
}

// IsOwnIssue tells whether a thread is an issue that this App opened.
func (a *App) IsOwnIssue(ctx context.Context, thread Thread) (bool, error) {
	if thread.IsPullRequest {
		return false, nil
	}
	return a.IsSelf(ctx, thread.Author)
}

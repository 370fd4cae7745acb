package forge

import (
	"context"
	"errors"
	"strings"
)

// Identity is how the App appears on GitHub.
type Identity struct {
	AppID    int64
	Slug     string
	BotLogin string // the author of its comments: "<slug>[bot]"
}

// Identity asks GitHub once and remembers the answer.
func (a *App) Identity(ctx context.Context) (Identity, error) {
	if known := a.identity.Load(); known != nil {
		return *known, nil
	}
	app, err := a.Settings(ctx)
	if err != nil {
		return Identity{}, err
	}
	if app.Slug == "" {
		return Identity{}, errors.New("read the App: the answer has no slug")
	}
	identity := Identity{AppID: app.ID, Slug: app.Slug, BotLogin: app.Slug + "[bot]"}
	a.identity.Store(&identity)
	return identity, nil
}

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

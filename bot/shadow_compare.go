package bot

import (
	"context"
	"errors"
	"time"

	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// comparing tells whether the whole repository is silent, so that its pull requests are set against cms-bot's work.
func (p *pass) comparing() bool { return p.gate.Repository(p.policy, p.repo).ReadOnly() }

// watchEvent and watchThread keep the labels that are on GitHub.
func (p *pass) watchEvent(event forge.Event) {
	if !p.comparing() {
		return
	}
	switch e := event.(type) {
	case forge.ThreadEvent:
		p.notes.Shadow.SeeEvent(e)
	case forge.CommentEvent:
		p.notes.Shadow.SeeThread(e.Thread)
	}
}

func (p *pass) watchThread(t forge.Thread) {
	if p.comparing() {
		p.notes.Shadow.SeeThread(t)
	}
}

// takeAsFound gives a pull request from before the shadowing the past that cms-bot's labels tell of.
// Old comments are never acted on, so it would otherwise differ in every signature.
// This is no adoption: that reads the thread afresh.
func (p *pass) takeAsFound(ctx context.Context) error {
	watch := &p.notes.Shadow
	if !p.comparing() || p.policy.CMSBot == nil || !p.stored.PullRequest || watch.HasPast {
		return nil
	}
	if !watch.OpenedAt.Before(p.installedAt()) || p.state.View(p.policy).Active {
		watch.HasPast = true
		return nil
	}
	thread, err := p.readThread(ctx)
	if errors.Is(err, forge.ErrNotFound) && p.claim.Failures >= triesOfMissing {
		return nil
	}
	if err == nil && thread.CreatedAt.Before(p.installedAt()) {
		watch.AsFound = true
		_, err = p.takeOver(ctx, thread, p.installedAt(), inbox.Adopt{})
	}
	watch.HasPast = true
	return err
}

// compare stores how a pull request of a silent repository differs from what the bot would make of it.
func (c *commitment) compare() error {
	view := c.words.View
	if !c.comparing() {
		return c.stopComparing()
	}
	for _, effect := range c.effects {
		if answer, ok := effect.(labels.Answer); ok {
			c.notes.Shadow.Hear(answer)
		}
	}
	if !view.PullRequest {
		return nil
	}
	row, err := c.tx.ShadowedPull(c.id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	before, err := shadow.Decode(row.Body)
	now := row
	switch {
	case err != nil:
		return err
	case view.State == labels.Closed, view.State == labels.Merged && row.Body == "":
		return c.tx.DropShadowedPull(c.id)
	case view.State == labels.Merged && row.MergedAt.IsZero():
		// What is left to compare is whether the bot would have merged it too.
		before.Differences = nil
		now.MergedAt, now.Body = c.tx.Now(), before.Encode()
	case view.State == labels.Open && c.need == nil && !c.notes.Shadow.LabelsAt.IsZero():
		compared := shadow.Compare(before, view, c.policy, c.notes.Shadow, c.tx.Now().UTC().Truncate(time.Second))
		now = store.ShadowedPull{Number: c.id.Number, Body: compared.Encode()}
	}
	if now == row {
		return nil
	}
	return c.tx.SaveShadowedPull(c.id.RepositoryID, now)
}

// stopComparing forgets what would be out of date if the repository fell silent again.
func (c *commitment) stopComparing() error {
	watched := !c.notes.Shadow.OpenedAt.IsZero()
	if c.notes.Shadow = (shadow.Watch{}); !watched {
		return nil
	}
	return c.tx.DropShadowedPull(c.id)
}

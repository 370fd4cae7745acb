package adopt

import (
	"context"
	"time"

	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// comparing tells whether the whole repository is read-only, so that its pull requests are set against cms-bot's work.
func (h *hook) comparing() bool { return h.Gate.Repository(h.thread.Policy, h.thread.Repo).ReadOnly() }

// OnEvent and OnRead keep the labels that are on GitHub.
func (h *hook) OnEvent(event forge.Event) {
	if !h.comparing() {
		return
	}
	switch e := event.(type) {
	case forge.ThreadEvent:
		h.notes.Shadow.SeeEvent(e)
	case forge.CommentEvent:
		h.notes.Shadow.SeeThread(e.Thread)
	}
}

func (h *hook) OnRead(t forge.Thread) {
	if h.comparing() {
		h.notes.Shadow.SeeThread(t)
	}
}

// takeAsFound gives a pull request from before the shadowing the past that cms-bot's labels tell of.
// Old comments are never acted on, so it would otherwise differ in every signature.
// This is no adoption: that reads the thread afresh.
func (h *hook) takeAsFound(ctx context.Context) error {
	watch := &h.notes.Shadow
	if !h.comparing() || h.thread.Policy.CMSBot == nil || !h.thread.Stored.PullRequest || watch.HasPast {
		return nil
	}
	if !watch.OpenedAt.Before(h.thread.InstalledAt()) || h.thread.View().Active {
		watch.HasPast = true
		return nil
	}
	read, err := h.thread.ReadThread(ctx)
	if h.thread.IsGone(err) {
		return nil
	}
	if err == nil && read.CreatedAt.Before(h.thread.InstalledAt()) {
		watch.AsFound = true
		_, err = h.takeOver(ctx, read, h.thread.InstalledAt(), listing{})
	}
	watch.HasPast = true
	return err
}

// compare stores how a pull request of a read-only repository differs from what the bot would make of it.
func (c *commit) compare() error {
	view := c.Wording.View
	if !c.hook.comparing() {
		return c.stopComparing()
	}
	for _, effect := range c.Effects {
		if answer, ok := effect.(labels.Answer); ok {
			c.notes.Shadow.SeeAnswer(answer)
		}
	}
	if !view.PullRequest {
		return nil
	}
	row, err := c.Tx.ShadowedPull(c.ID)
	if store.IgnoreNotFound(err) != nil {
		return err
	}
	before, err := shadow.Decode(row.Body)
	now := row
	switch {
	case err != nil:
		return err
	case view.State == labels.Closed, view.State == labels.Merged && row.Body == "":
		return c.Tx.DropShadowedPull(c.ID)
	case view.State == labels.Merged && row.MergedAt.IsZero():
		// What is left to compare is whether the bot would have merged it too.
		before.Differences = nil
		now.MergedAt, now.Body = c.Tx.Now(), before.Encode()
	case view.State == labels.Open && c.Complete() && !c.notes.Shadow.LabelsAt.IsZero():
		compared := shadow.Compare(before, view, c.Policy, c.notes.Shadow, c.Tx.Now().UTC().Truncate(time.Second))
		now = store.ShadowedPull{Number: c.ID.Number, Body: compared.Encode()}
	}
	if now == row {
		return nil
	}
	return c.Tx.SaveShadowedPull(c.ID.RepositoryID, now)
}

// stopComparing forgets what would be out of date if the repository turned read-only again.
func (c *commit) stopComparing() error {
	watched := !c.notes.Shadow.OpenedAt.IsZero()
	if c.notes.Shadow = (shadow.Watch{}); !watched {
		return nil
	}
	return c.Tx.DropShadowedPull(c.ID)
}

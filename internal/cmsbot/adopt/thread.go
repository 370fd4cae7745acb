package adopt

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// listing, the body of an inbox.KindAdopt, is a thread as it was listed at the moment of adoption. A later listing gives no head.
type listing struct {
	PullRequest bool      `json:"pull_request"`
	Head        string    `json:"head,omitempty"`
	Base        string    `json:"base,omitempty"`
	UpdatedAt   time.Time `json:"updated_at,omitzero"`
}

// awaitsAdoption tells whether the repository has been adopted, and this thread not yet.
func (h *hook) awaitsAdoption() bool {
	return h.thread.ReadOnly() && !h.Gate.Repository(h.thread.Policy, h.thread.Repo).ReadOnly()
}

// adoptIfDue takes the thread over at its first reconciliation in an adopted repository, whatever message
// caused that. So a thread that was closed at the time, or that no list showed, is not left behind.
// The messages are then read as usual: the machine passes over what is older than the adoption.
func (h *hook) adoptIfDue(ctx context.Context) error {
	if h.thread.Policy != nil && h.thread.Policy.CMSBot == nil {
		return h.forgoAdoption()
	}
	if err := h.Gate.CheckConfig(h.thread.Policy, h.thread.Repo); err != nil || h.thread.Policy == nil || !h.awaitsAdoption() {
		return err
	}
	listed, isNew, err := h.readAhead(ctx)
	if err != nil || isNew {
		return err
	}
	read, err := h.thread.ReadThread(ctx)
	if h.thread.IsGone(err) {
		// It was deleted or transferred, and stays read-only.
		return nil
	}
	if err != nil {
		return err
	}
	if own, err := h.GitHub.IsOwnIssue(ctx, read); err != nil || own {
		return err
	}
	if read.CreatedAt.After(h.thread.Repo.AdoptedAt) {
		h.thread.MarkAdopted(false)
		return nil
	}
	findings, err := h.takeOver(ctx, read, h.thread.Repo.AdoptedAt, listed)
	if err != nil {
		return err
	}
	h.thread.Record(cmsbot.StoredAdoption(cmsbot.OfAdoption(read.HeadSHA, findings))...)
	// What the bot remembers of the labels is nothing to go by.
	h.thread.MarkAdopted(true)
	h.notes.Repaired = ""
	return nil
}

// forgoAdoption is for a repository without cms_bot. A thread that the bot has been in charge of
// is not adopted if cms_bot comes back, as its commands since the adoption would be judged twice.
func (h *hook) forgoAdoption() error {
	if h.thread.ReadOnly() || h.thread.Stored.Adoption == h.thread.Repo.Adoption {
		return nil
	}
	if slices.ContainsFunc(h.thread.Messages, func(message store.Message) bool { return message.Kind == inbox.KindAdopt }) {
		return errors.New("cms_bot has left the configuration before this thread was reached: put it back until `pleasetest adopt` has finished")
	}
	h.thread.Stored.Adoption = h.thread.Repo.Adoption
	return nil
}

// readAhead learns from the waiting messages whether the thread is younger than the adoption,
// and else what it was then and which pushes have been announced.
func (h *hook) readAhead(ctx context.Context) (listed listing, isNew bool, err error) {
	var changes []forge.ThreadEvent
	for _, message := range h.thread.Messages {
		if message.Kind == inbox.KindAdopt && listed.Head == "" {
			if listed, err = inbox.Decode[listing](message); err != nil {
				return listed, false, err
			}
			h.thread.Stored.PullRequest = listed.PullRequest
		}
		name, isWebhook := strings.CutPrefix(message.Kind, inbox.WebhookPrefix)
		if !isWebhook {
			continue
		}
		event, _ := forge.ParseEvent(name, message.Body) // one that cannot be read is logged when the messages are read
		if e, ok := event.(forge.ThreadEvent); ok {
			if h.awaitsAdoption() && e.Thread.CreatedAt.After(h.thread.Repo.AdoptedAt) {
				return listed, true, nil
			}
			if e.Thread.IsPullRequest {
				changes = append(changes, e)
			}
		}
	}
	return listed, false, h.thread.ReadAhead(ctx, changes)
}

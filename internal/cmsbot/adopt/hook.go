package adopt

import (
	"context"
	"fmt"

	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/thread"
)

// Hook returns the part that adoption and shadow mode take in one reconciliation.
func (a *Adopter) Hook(r *thread.Reconciliation) (thread.Hook, error) {
	h := &hook{Adopter: a, thread: r}
	return h, r.LoadNotes(&h.notes)
}

type hook struct {
	*Adopter
	thread *thread.Reconciliation
	notes  notes
}

// notes are kept with a thread. They are stored data.
type notes struct {
	// Repairs counts the times in a row that the labels with the digest Repaired were put back, where cms-bot may undo that.
	Repairs      int          `json:"repairs,omitempty"`
	Repaired     string       `json:"repaired,omitempty"`
	Shadow       shadow.Watch `json:"shadow,omitzero"`
	OwnApprovals ownApprovals `json:"vouched,omitzero"`
}

func (h *hook) BeforeMessages(ctx context.Context) error {
	if err := h.adoptIfDue(ctx); err != nil {
		return fmt.Errorf("adopting: %w", err)
	}
	return nil
}

func (h *hook) AfterMessages(ctx context.Context) error {
	if err := h.takeAsFound(ctx); err != nil {
		return fmt.Errorf("taking it as found: %w", err)
	}
	return nil
}

// OnSnapshot makes a thread writable that was opened after the adoption, and so has no past with cms-bot.
func (h *hook) OnSnapshot(t forge.Thread) {
	if h.awaitsAdoption() && t.CreatedAt.After(h.thread.Repo.AdoptedAt) {
		h.thread.MarkAdopted(false)
	}
}

// commit works on a copy of the notes, because it may be run twice.
type commit struct {
	*thread.Commit
	hook  *hook
	notes notes
}

func (h *hook) Commit(tx *thread.Commit) error {
	c := &commit{Commit: tx, hook: h, notes: h.notes}
	if c.Labels != nil {
		c.noteApprovals(c.Labels)
	}
	c.SendLabels = c.SendLabels && !c.givesUpRepairs(c.Labels)
	if err := c.compare(); err != nil {
		return err
	}
	return c.SaveNotes(c.notes)
}

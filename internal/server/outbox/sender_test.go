package outbox_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAWriteNeverOutlastsAClaimThatWasSlowToRenew(t *testing.T) {
	w := harness.New(t, harness.Manual, func(w *harness.World) { w.Options.ThreadLease = 9 * time.Second })
	pull := w.OpenPull()
	pull.Write("core-signer", "hold")
	w.ReconcileOnly()
	s := outbox.UnpacedSender()
	w.OK(w.Bot.Parts().Store.Write(t.Context(), func(tx *store.Tx) (err error) {
		s.Claim, err = w.Bot.Parts().Lanes.Claim(tx, store.OutboxLane, store.ThreadID{RepositoryID: w.Repo.ID(), Number: pull.Number()})
		return err
	}))
	w.OK(s.Call(t.Context(), func(ctx context.Context) error {
		deadline, _ := ctx.Deadline()
		w.Equal("the time from the renewal's start to the write's end", deadline.Sub(*s.RenewedAt()), 6*time.Second)
		return nil
	}))

	// The renewal's transaction waits for longer than the claim lasts.
	*s.RenewedAt() = s.RenewedAt().Add(-10 * time.Second)
	w.Advance(10 * time.Second)
	err := s.CallReserved(t.Context(), func(context.Context) error { return errors.New("it was sent") })
	must.FailWith(t, err, store.ErrClaimLost)
}

package bot_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAWriteNeverOutlastsAClaimThatWasSlowToRenew(t *testing.T) {
	w := harness.New(t, harness.Manual, func(w *harness.World) { w.Options.ThreadLease = 9 * time.Second })
	w.OpenPull().Write("core-signer", "hold")
	w.ReconcileOnly()
	s := w.Bot.Sender(*w.Claim(store.OutboxLane))
	w.OK(s.Write(t.Context(), func(ctx context.Context) error {
		deadline, _ := ctx.Deadline()
		w.Equal("the time from the renewal's start to the write's end", deadline.Sub(*s.RenewedAt), 6*time.Second)
		return nil
	}))

	// The renewal's transaction waits for longer than the claim lasts.
	*s.RenewedAt = s.RenewedAt.Add(-10 * time.Second)
	w.Advance(10 * time.Second)
	err := s.WithSendTimeout(t.Context(), func(context.Context) error { return errors.New("it was sent") })
	must.FailWith(t, err, store.ErrClaimLost)
}

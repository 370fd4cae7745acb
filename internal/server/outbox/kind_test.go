package outbox_test

import (
	"context"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

// This is the example in CONTRIBUTING.md.
var descriptionKind = outbox.Kind[string]{
	Rules: outbox.Rules{Name: "description", Latest: true, WaitsFor: outbox.ThreadPermission},
	Send: func(ctx context.Context, s *outbox.Sender, text string) error {
		return s.Call(ctx, func(ctx context.Context) error {
			return s.Client.EditIssue(ctx, s.Thread.Number, text, forge.StateOpen)
		})
	},
}

func TestANewKindOfWriteWaitsUntilItIsRegistered(t *testing.T) {
	w := harness.New(t, harness.Manual)
	issue := w.OpenIssue("Slow build")
	for _, text := range []string{"old", "new"} {
		w.WriteStore(func(tx *store.Tx) error { return descriptionKind.Enqueue(tx, issue.ID(), store.Ordinary, text) })
	}
	_, err := w.Bot.Step(t.Context())
	w.Equal("the error", err, "description: a newer pleasetest enqueued this write: upgrade this replica")

	w.Bot.Parts().Outbox.Register(descriptionKind)
	w.Advance(time.Minute)
	w.RunUntilIdle()
	w.Equal("the description", issue.View().Body, "new")
}

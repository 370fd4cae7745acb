package bot

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// This is for intake_body_test.go.

const SmallBody, MemoryBytes, ChunkBytes = smallBody, memoryBytes, chunkBytes

type Bodies struct {
	SpoolLimit, SpoolUsed *int64
	SpoolDir              *string
	Small, Large          *semaphore.Weighted
}

func (b *Bot) Bodies() Bodies {
	spool := b.bodies.spool
	return Bodies{&spool.limit, &spool.used, &spool.dir, b.bodies.small, b.bodies.large}
}

// This is for sender_test.go.

type Sender struct {
	RenewedAt              *time.Time
	Write, WithSendTimeout func(context.Context, func(context.Context) error) error
}

func (b *Bot) Sender(claim store.Claim) Sender {
	s := &sender{Bot: b, claim: claim}
	return Sender{&s.renewedAt, s.write, s.withSendTimeout}
}

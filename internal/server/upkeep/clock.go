package upkeep

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// ClocksAgreeWithin is how far two clocks may differ and still confirm each other.
	ClocksAgreeWithin = time.Minute
	// confirmGapAfter outlasts a wrong time server that has misled GitHub Enterprise Server too.
	confirmGapAfter = 6 * time.Hour
	// askTimeout bounds what a start waits for GitHub's time.
	askTimeout = 5 * time.Second
)

// Timekeeper saves the servers' time, and follows a jump of the machine's clock only once GitHub's confirms it.
type Timekeeper struct {
	Store *store.Store
	Log   *zap.Logger
	// GitHubTime asks for the time there.
	GitHubTime func(context.Context) (time.Time, error)

	askedAt time.Time
}

// Run ticks until ctx ends.
func (k *Timekeeper) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			k.Tick(ctx)
		}
	}
}

// Tick does what is due, and logs a failure. It reads first, so that it seldom writes.
func (k *Timekeeper) Tick(ctx context.Context) {
	clock, err := k.read(ctx)
	if err == nil && clock.Unsaved() {
		if err = k.Save(ctx); err == nil {
			clock, err = k.read(ctx)
		}
	}
	inDoubt := !clock.Now.Equal(clock.Machine) || !clock.GapEnd.IsZero()
	if err == nil && inDoubt && clock.Now.Sub(k.askedAt).Abs() >= store.SaveClockEvery {
		k.askedAt = clock.Now
		err = k.compare(ctx)
	}
	if err != nil && ctx.Err() == nil {
		k.Log.Warn("the clock could not be checked, and will be later", zap.Error(err))
	}
}

func (k *Timekeeper) read(ctx context.Context) (store.Clock, error) {
	return store.Get(ctx, k.Store, func(tx *store.Tx) (store.Clock, error) { return tx.Clock(), nil })
}

// Save stores the time. A server calls it before it dates anything.
func (k *Timekeeper) Save(ctx context.Context) error {
	var found store.Clock
	err := k.Store.Write(ctx, func(tx *store.Tx) (err error) {
		found, err = tx.SaveClock()
		return err
	})
	if err == nil && found.Jump() != 0 {
		k.askedAt = time.Time{}
		k.Log.Warn("the clock of the database's machine has jumped; the server keeps its own time until GitHub's confirms that",
			zap.Stringer("by", found.Jump().Round(time.Second)))
	}
	return err
}

// compare sets the time if two of the three clocks are against it. After a gap the servers' time is only the machine's, so GitHub's decides.
func (k *Timekeeper) compare(ctx context.Context) error {
	asking, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	github, err := k.GitHubTime(asking)
	if err != nil {
		return err
	}
	clock, err := k.read(ctx)
	agrees := func(t time.Time) bool { return t.Sub(github).Abs() <= ClocksAgreeWithin }
	switch hasGap := !clock.GapEnd.IsZero(); {
	case err != nil:
		return err
	case agrees(clock.Machine) && !clock.Now.Equal(clock.Machine):
		return k.set(ctx, clock, 0)
	case hasGap && !agrees(clock.Now):
		return k.set(ctx, clock, github.Sub(clock.Machine))
	case hasGap && clock.Now.Sub(clock.GapEnd) >= confirmGapAfter:
		return k.Store.Write(ctx, func(tx *store.Tx) error { return tx.ConfirmGap(clock.GapEnd) })
	}
	return nil
}

func (k *Timekeeper) set(ctx context.Context, compared store.Clock, correction time.Duration) error {
	var moved time.Duration
	err := k.Store.Write(ctx, func(tx *store.Tx) (err error) {
		if moved, err = tx.SetClock(compared, correction); err != nil || moved > -ClocksAgreeWithin {
			return err
		}
		// Their timers are now too late.
		open, err := tx.OpenThreads()
		for _, id := range open {
			err = errors.Join(err, inbox.Wake(tx, id))
		}
		return err
	})
	if err == nil && moved.Abs() >= time.Second {
		k.Log.Warn("the server's time was set to agree with GitHub's", zap.Stringer("by", moved.Round(time.Second)))
	}
	return err
}

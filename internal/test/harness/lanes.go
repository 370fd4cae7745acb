package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// The documented times and counts of retries.
const (
	FirstBackoff   = time.Second
	LastBackoff    = 5 * time.Minute
	FailuresToPark = 8
	ParkedRetry    = 15 * time.Minute
)

// hungAfter ends a step that hangs. One with hundreds of pull requests can take minutes on a busy machine.
const hungAfter = 10 * time.Minute

// RunUntilIdle delivers webhooks, and lets the bot do all that is due now.
func (w *World) RunUntilIdle() {
	w.Helper()
	for range 30 {
		delivered := w.Deliver()
		ctx, cancel := context.WithTimeout(w.Context(), hungAfter)
		worked, err := w.Bot.Step(ctx)
		cancel()
		if !w.AllowErrors {
			w.OK(err)
		}
		if !delivered && !worked {
			return
		}
	}
	w.Fatal("the bot never runs out of work")
}

// Wait moves the clock, and runs until idle.
func (w *World) Wait(d time.Duration) {
	w.Helper()
	w.Advance(d)
	w.RunUntilIdle()
}

// Sweep has the bot look for lost webhooks, and runs until idle.
func (w *World) Sweep() {
	w.Helper()
	w.Advance(time.Second)
	w.OK(w.Bot.Sweep(w.Context()))
	w.RunUntilIdle()
}

// ReconcileOnly is RunUntilIdle with every lane but the inbox stalled.
func (w *World) ReconcileOnly() {
	w.Helper()
	w.Deliver()
	for claim := w.Claim(store.InboxLane); claim != nil; claim = w.Claim(store.InboxLane) {
		w.OK(w.Work(claim))
	}
}

// RunInBackground calls each bot's Run, until stopped.
func (w *World) RunInBackground(bots ...*bot.Bot) (stop func()) {
	ctx, cancel := context.WithCancel(w.Context())
	var running sync.WaitGroup
	for _, b := range bots {
		running.Go(func() { _ = b.Run(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// Claim takes a lane that is due as a worker does, or returns nil.
func (w *World) Claim(kind store.LaneKind) *store.Claim {
	w.Helper()
	var claim store.Claim
	err := w.Bot.Parts().Store.Write(w.Context(), func(tx *store.Tx) (err error) {
		claim, err = tx.ClaimDue(kind, cmp.Or(w.Options.ThreadLease, bot.DefaultThreadLease))
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	w.OK(err)
	return &claim
}

// Work serves a claimed lane.
func (w *World) Work(claim *store.Claim) error { return w.Bot.Parts().Lanes.Work(w.Context(), *claim) }

// WaitUntilParked gives what fails the tries and the time that it takes to be parked.
func (w *World) WaitUntilParked() {
	for range FailuresToPark {
		w.Wait(LastBackoff)
	}
}

// ExpectParked takes each parked lane as "name kind".
func (w *World) ExpectParked(want ...string) (parked []api.Parked) {
	w.Helper()
	w.OK(json.Unmarshal(w.Admin().Get("/api/v1/parked").Body.Bytes(), &parked))
	got := lists.Map(parked, func(p api.Parked) string { return p.Name + " " + p.Lane })
	w.Equal("parked", got, want)
	return parked
}

// Poison puts a message that cannot be read in the inbox. Mending it stands for an upgrade that can.
func (t Thread) Poison() (mend func()) {
	w := t.W
	w.AllowErrors = true
	var messages []store.Message
	w.WriteStore(func(tx *store.Tx) (err error) {
		if err = tx.EnqueueMessage(t.ID(), "from the future", nil, time.Time{}); err == nil {
			messages, err = tx.DueMessages(t.ID(), 1)
		}
		return err
	})
	w.RunUntilIdle()
	return func() {
		w.WriteStore(func(tx *store.Tx) error { return tx.AckMessages(messages) })
	}
}

package runner

import (
	"context"
	"slices"
	"time"
)

// uploadsPerCard bounds the jobs that have given their cards back and still have files, so a slow server cannot fill the disk.
const uploadsPerCard = 2

// handoverLimit bounds the time for which an upload waits for the next job to start.
const handoverLimit = 500 * time.Millisecond

// makeWay gives the cards back, and lets a prepared job start before packing takes the processors.
func (a *attempt) makeWay(ctx context.Context) {
	begun, waits := a.runner.capacity.nextScript(), len(a.cards) > 0 && a.runner.ahead.any.Load()
	if a.giveCardsBack(); waits {
		sleepUnless(ctx, handoverLimit, begun)
		sleep(ctx, sandboxStart)
	}
}

// upload is an attempt that needs its cards no longer.
type upload struct {
	attempt  int64
	cards    []string
	released bool
}

// giveBack frees an attempt's cards, or will once fewer uploads are under way. It may be repeated, and forget must follow.
func (c *capacity) giveBack(attempt int64, cards []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.ContainsFunc(c.uploads, func(u *upload) bool { return u.attempt == attempt }) {
		c.uploads = append(c.uploads, &upload{attempt: attempt, cards: cards})
		c.releaseUploads()
	}
}

// forget is for an attempt whose result is delivered and whose files are gone.
func (c *capacity) forget(attempt int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.uploads, func(u *upload) bool { return u.attempt == attempt })
	c.releaseUpload(c.uploads[i])
	c.uploads = slices.Delete(c.uploads, i, i+1)
	c.releaseUploads()
}

// released lists the attempts that have given their cards back.
func (c *capacity) released() []int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.releasedAttempts()
}

func (c *capacity) releasedAttempts() (attempts []int64) {
	for _, u := range c.uploads {
		if u.released {
			attempts = append(attempts, u.attempt)
		}
	}
	return attempts
}

func (c *capacity) releaseUploads() {
	for _, u := range c.uploads[:min(len(c.uploads), uploadsPerCard*len(c.machine.GPUs))] {
		c.releaseUpload(u)
	}
}

func (c *capacity) releaseUpload(u *upload) {
	if !u.released && len(u.cards) > 0 {
		c.free(u.cards)
	}
	u.released = true
}

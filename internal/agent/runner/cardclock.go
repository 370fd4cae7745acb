package runner

import (
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

// justPassed is for how long a script that exited 0 vouches for its cards.
const justPassed = 5 * time.Second

// cardClock adds up the time of a runner's cards.
type cardClock struct {
	counted time.Time
	totals  map[string]protocol.CardTime
	// inScript has the cards on which a script runs, and passed when one last exited 0, if that was their last.
	inScript map[string]bool
	passed   map[string]time.Time
	// begun is closed, and replaced, when a script begins on a card.
	begun chan struct{}
}

// countTime comes before each change in which cards are fit or run a script.
func (c *capacity) countTime() {
	now := time.Now()
	elapsed := protocol.Duration(now.Sub(c.clock.counted))
	c.clock.counted = now
	for _, card := range c.machine.GPUs {
		total := c.clock.totals[card.Flavour]
		if c.clock.inScript[card.ID] {
			total.Busy += elapsed
		}
		if c.clock.inScript[card.ID] || c.problemWith(card) == "" {
			total.Present += elapsed
		}
		c.clock.totals[card.Flavour] = total
	}
}

// beginScript counts the cards as busy until end is called.
func (c *capacity) beginScript(ids []string) (end func(passed bool)) {
	set := func(running, passed bool) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.countTime()
		if running && len(ids) > 0 {
			close(c.clock.begun)
			c.clock.begun = make(chan struct{})
		}
		for _, id := range ids {
			c.clock.inScript[id] = running
			if delete(c.clock.passed, id); passed {
				c.clock.passed[id] = c.clock.counted
			}
		}
	}
	set(true, false)
	return func(passed bool) { set(false, passed) }
}

// nextScript closes when a script next begins on a card.
func (c *capacity) nextScript() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.clock.begun
}

// haveJustPassed says whether a script has just exited 0 on each of the cards.
func (c *capacity) haveJustPassed(ids []string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !slices.ContainsFunc(ids, func(id string) bool { return time.Since(c.clock.passed[id]) > justPassed })
}

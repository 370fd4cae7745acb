package runner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

// capacity tracks which slots and cards are in use, and which cards are fit.
type capacity struct {
	// oneAtATime is set before the first offer.
	oneAtATime bool

	mu        sync.Mutex
	freeSlots int
	running   int
	// machine is the last probe, with every card that has ever been seen.
	machine gpu.Report
	busy    map[string]bool
	// retired has the problems that no probe can lift.
	retired map[string]string
	// diskShort keeps jobs away. diskProblem says why, once the runner has nothing left to remove.
	diskShort   bool
	diskProblem string
	// uploads are in the order in which their scripts ended.
	uploads []*upload
	clock   cardClock
	// changed is closed, and replaced, when the last offer goes out of date.
	changed chan struct{}
}

func newCapacity(slots int, cards []gpu.Card) *capacity {
	return &capacity{
		freeSlots: slots, machine: gpu.Report{GPUs: cards},
		busy: map[string]bool{}, retired: map[string]string{}, changed: make(chan struct{}),
		clock: cardClock{time.Now(), map[string]protocol.CardTime{}, map[string]bool{}, map[string]time.Time{}, make(chan struct{})},
	}
}

// offer writes what is free into claim. The channel closes when that changes.
func (c *capacity) offer(claim *protocol.Claim) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	closed := claim.Leaving || c.full() || c.diskShort
	claim.CPUSlotFree = c.freeSlots > 0 && !closed
	claim.Environment, claim.Problems = c.machine.Environment, c.machine.Problems
	if claim.DiskFull = c.diskProblem != ""; claim.DiskFull {
		claim.Problems = append([]string{c.diskProblem}, claim.Problems...)
	}
	for _, card := range c.machine.GPUs {
		problem := c.problemWith(card)
		if problem == "" && claim.DiskFull && !c.busy[card.ID] {
			problem = "the runner's disk is full"
		}
		claim.Cards = append(claim.Cards, protocol.Card{
			ID: card.ID, Flavour: card.Flavour, Brand: card.Brand, Architecture: card.Architecture,
			MemoryMiB: int64(card.MemoryMiB), Group: card.Group, Busy: c.busy[card.ID] || closed, Problem: problem,
		})
	}
	claim.Released = c.releasedAttempts()
	c.countTime()
	claim.CardTime = maps.Clone(c.clock.totals)
	return c.changed
}

func (c *capacity) full() bool { return c.oneAtATime && c.running > 0 }

func (c *capacity) problemWith(card gpu.Card) string { return cmp.Or(c.retired[card.ID], card.Problem) }

func indexOf(cards []gpu.Card, id string) int {
	return slices.IndexFunc(cards, func(card gpu.Card) bool { return card.ID == id })
}

// reserve takes the named cards, or a slot if there are none. It does not rely
// on the server to keep two jobs off one card.
func (c *capacity) reserve(ids []string) ([]gpu.Card, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.full() || (len(ids) == 0 && c.freeSlots == 0) {
		return nil, errors.New("the runner has no free slot")
	}
	var reserved []gpu.Card
	for _, id := range ids {
		i := indexOf(c.machine.GPUs, id)
		if i < 0 || c.busy[id] || indexOf(reserved, id) >= 0 {
			return nil, fmt.Errorf("the runner has no free card %q", id)
		}
		if problem := c.problemWith(c.machine.GPUs[i]); problem != "" {
			return nil, &unfitError{id, problem}
		}
		if group := c.machine.GPUs[i].Group; group != "" && slices.ContainsFunc(reserved, func(card gpu.Card) bool { return card.Group == group }) {
			return nil, fmt.Errorf("one process could not use the MIG instance %s beside the job's others; a newer server would not choose these", id)
		}
		reserved = append(reserved, c.machine.GPUs[i])
	}
	if len(ids) == 0 {
		c.freeSlots--
	}
	for _, id := range ids {
		c.busy[id] = true
	}
	c.running++
	return reserved, nil
}

// release gives back what reserve took for the same ids.
func (c *capacity) release(ids []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.free(ids)
}

func (c *capacity) free(ids []string) {
	if len(ids) == 0 {
		c.freeSlots++
	}
	for _, id := range ids {
		delete(c.busy, id)
	}
	c.running--
	c.notify()
}

// setDisk ends the current offer unless only the figures in the problem have changed.
func (c *capacity) setDisk(short bool, problem string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if short != c.diskShort || (problem == "") != (c.diskProblem == "") {
		c.notify()
	}
	c.diskShort, c.diskProblem = short, problem
}

// announce ends the current offer, for a change in the rest of the claim.
func (c *capacity) announce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notify()
}

func (c *capacity) notify() {
	close(c.changed)
	c.changed = make(chan struct{})
}

// update stores a probe, and reports whether anything changed. A card that has vanished stays listed, with that as its problem.
func (c *capacity) update(report gpu.Report) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := report
	next.GPUs = slices.Clone(report.GPUs)
	for _, card := range c.machine.GPUs {
		if indexOf(report.GPUs, card.ID) < 0 {
			card.Problem = report.ProblemWith(card)
			next.GPUs = append(next.GPUs, card)
		}
	}
	if reflect.DeepEqual(next, c.machine) {
		return false
	}
	c.countTime()
	c.machine = next
	c.notify()
	return true
}

// drain keeps jobs off a card until a probe finds it fit.
func (c *capacity) drain(id, problem string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.countTime()
	c.machine.GPUs[indexOf(c.machine.GPUs, id)].Problem = problem
	c.notify()
}

// retire keeps jobs off cards for as long as the runner lives.
func (c *capacity) retire(ids []string, problem string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.countTime()
	for _, id := range ids {
		c.retired[id] = problem
	}
	c.notify()
}

// healthy says that the last probe found nothing wrong.
func (c *capacity) healthy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.machine.Problems) == 0 && !slices.ContainsFunc(c.machine.GPUs, func(card gpu.Card) bool { return card.Problem != "" })
}

func (c *capacity) cardCount() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.machine.GPUs)
}

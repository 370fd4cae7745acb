package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

// capacity tracks which slots and cards are in use.
type capacity struct {
	mu        sync.Mutex
	freeSlots int
	cards     []protocol.Card
	// changed is closed, and replaced, when the last offer goes out of date.
	changed chan struct{}
}

func newCapacity(slots int, cards []protocol.Card) *capacity {
	return &capacity{freeSlots: slots, cards: cards, changed: make(chan struct{})}
}

// simulatedCards invents nothing but an id: no architecture and no memory.
func simulatedCards(flavours []string) []protocol.Card {
	cards := make([]protocol.Card, len(flavours))
	for i, flavour := range flavours {
		cards[i] = protocol.Card{ID: fmt.Sprintf("simulated-%d", i), Flavour: flavour}
		if brand, _, _ := strings.Cut(flavour, "_"); brand == "nvidia" || brand == "amd" {
			cards[i].Brand = brand
		}
	}
	return cards
}

// offer writes what is free into claim. The channel closes when more is.
func (c *capacity) offer(claim *protocol.Claim) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	claim.CPUSlotFree = c.freeSlots > 0
	claim.Cards = slices.Clone(c.cards)
	return c.changed
}

// reserve takes the named cards, or a slot if there are none. It does not rely
// on the server to keep two jobs off one card.
func (c *capacity) reserve(ids []string) ([]protocol.Card, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(ids) == 0 {
		if c.freeSlots == 0 {
			return nil, errors.New("the runner has no free slot")
		}
		c.freeSlots--
		return nil, nil
	}
	cards := slices.Clone(c.cards)
	var reserved []protocol.Card
	for _, id := range ids {
		i := slices.IndexFunc(cards, func(card protocol.Card) bool { return card.ID == id })
		if i < 0 || !cards[i].Available() {
			return nil, fmt.Errorf("the runner has no free card %q", id)
		}
		cards[i].Busy = true
		reserved = append(reserved, cards[i])
	}
	c.cards = cards
	return reserved, nil
}

// release gives back what reserve took for the same ids.
func (c *capacity) release(ids []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(ids) == 0 {
		c.freeSlots++
	}
	for i, card := range c.cards {
		if slices.Contains(ids, card.ID) {
			c.cards[i].Busy = false
		}
	}
	close(c.changed)
	c.changed = make(chan struct{})
}

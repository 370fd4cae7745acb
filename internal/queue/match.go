package queue

import (
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/store"
)

// liveFor is how long a runner counts as live after it last asked for a job.
const liveFor = 2*protocol.MaxWait + 10*time.Second

// class is what a job asks of a runner. Its JSON form is the key under which the
// job queues: a long queue has few classes, and a claim looks only at those.
type class struct {
	// Repositories are the run's own, and the private ones that it checks out.
	Repositories []string `json:"repos"`
	Untrusted    bool     `json:"untrusted,omitempty"`
	Tags         []string `json:"tags,omitempty"`
	Flavour      string   `json:"flavour,omitempty"`
	Cards        int      `json:"cards,omitempty"`
}

func classOf(run RunSpec, stage *config.Stage, flavour config.Flavour) class {
	repositories := []string{run.Repository.Name}
	for _, checkout := range run.Checkouts {
		if checkout.Private {
			repositories = append(repositories, checkout.Repository.Name)
		}
	}
	c := class{Repositories: lowerSet(repositories), Untrusted: run.Untrusted, Tags: lowerSet(stage.Tags)}
	if stage.GPU != nil {
		c.Flavour, c.Cards = strings.ToLower(flavour.Name), max(stage.GPU.Count, 1)
	}
	return c
}

// ability is what a runner can serve, as far as its token allows.
type ability struct {
	// Repositories, if any, are the only ones.
	Repositories []string `json:"repos,omitempty"`
	Untrusted    bool     `json:"untrusted,omitempty"`
	Tags         []string `json:"tags,omitempty"`
	CPU          bool     `json:"cpu,omitempty"`
	// Cards counts them by flavour.
	Cards map[string]int `json:"cards,omitempty"`
}

func abilityOf(scope Scope, tags []string, cpu bool, cards []protocol.Card) ability {
	a := ability{Repositories: scope.Repositories, Untrusted: scope.Untrusted, CPU: cpu, Cards: map[string]int{}}
	for _, tag := range lowerSet(tags) {
		if len(scope.Tags) == 0 || slices.Contains(scope.Tags, tag) {
			a.Tags = append(a.Tags, tag)
		}
	}
	for _, card := range cards {
		a.Cards[strings.ToLower(card.Flavour)]++
	}
	return a
}

func (a ability) serves(c class) bool {
	switch {
	case c.Untrusted && !a.Untrusted,
		len(a.Repositories) > 0 && !containsAll(a.Repositories, c.Repositories),
		!containsAll(a.Tags, c.Tags):
		return false
	case c.Cards == 0:
		return a.CPU
	}
	return a.Cards[c.Flavour] >= c.Cards
}

// freeCards are those that the runner offers, less any that it was given and has not reported on.
func freeCards(cards []protocol.Card, held []string) []protocol.Card {
	return slices.DeleteFunc(slices.Clone(cards), func(card protocol.Card) bool {
		return !card.Available() || slices.Contains(held, card.ID)
	})
}

func healthyCards(cards []protocol.Card) []protocol.Card {
	return slices.DeleteFunc(slices.Clone(cards), func(card protocol.Card) bool { return card.Problem != "" })
}

func pickCards(free []protocol.Card, c class) []string {
	var ids []string
	for _, card := range free {
		if len(ids) < c.Cards && strings.ToLower(card.Flavour) == c.Flavour {
			ids = append(ids, card.ID)
		}
	}
	return ids
}

// fleet is the live runners, busy or not.
type fleet []runnerGroup

type runnerGroup struct {
	ability
	count int
	anyID int64
}

func loadFleet(tx *store.Tx) (fleet, error) {
	groups, err := tx.RunnersSeenSince(tx.Now().Add(-liveFor))
	if err != nil {
		return nil, err
	}
	live := make(fleet, len(groups))
	for i, group := range groups {
		a, err := decode[ability](group.Ability)
		if err != nil {
			return nil, err
		}
		live[i] = runnerGroup{a, group.Count, group.AnyID}
	}
	return live, nil
}

func (f fleet) serving(c class) (runners int) {
	for _, group := range f {
		if group.serves(c) {
			runners += group.count
		}
	}
	return runners
}

func (f fleet) hasOtherThan(runnerID int64, c class) bool {
	return slices.ContainsFunc(f, func(group runnerGroup) bool {
		return group.serves(c) && (group.count > 1 || group.anyID != runnerID)
	})
}

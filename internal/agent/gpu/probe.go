package gpu

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
)

// Probe finds the cards that this process was given. It returns within the
// time limit whatever the vendors' programs do; what went wrong is in the report.
func Probe(ctx context.Context, options Options) Report {
	m := machine{root: cmp.Or(options.Root, "/"), environ: options.Environ, timeout: cmp.Or(options.Timeout, defaultTimeout)}
	if m.environ == nil {
		m.environ = os.Environ()
	}
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()

	var nvidia, amd listing
	var probes sync.WaitGroup
	if options.Brand != AMD {
		probes.Go(func() { nvidia = m.probeNVIDIA(ctx, options.Brand == NVIDIA) })
	}
	if options.Brand != NVIDIA {
		probes.Go(func() { amd = m.probeAMD(ctx) })
	}
	probes.Wait()

	report := Report{GPUs: []Card{}, Problems: []string{}, Environment: m.facts()}
	report.add(m, NVIDIA, nvidia)
	report.add(m, AMD, amd)
	return report
}

func (r *Report) add(m machine, brand string, found listing) {
	maps.Copy(r.Environment, found.facts)
	cards, problems := m.cardsOf(brand, found)
	cards, unknown := m.visibleCards(brand, cards)
	for _, card := range cards {
		if card.Problem != "" && card.Problem != found.fault {
			problems = append(problems, fmt.Sprintf("%s (%s): %s", card.ID, card.Flavour, card.Problem))
		}
	}
	r.GPUs = append(r.GPUs, cards...)
	for _, problem := range slices.Concat([]string{found.fault}, found.problems, problems, unknown) {
		if problem != "" && !slices.Contains(r.Problems, problem) {
			r.Problems = append(r.Problems, problem)
		}
	}
}

// cardsOf turns what the programs said into the devices that jobs can be given.
func (m machine) cardsOf(brand string, found listing) (cards []Card, problems []string) {
	for _, seen := range found.cards {
		card := Card{
			ID: seen.uuid, Index: seen.index, Name: seen.name, Brand: brand, Bus: seen.bus,
			MemoryMiB: seen.memoryMiB, Problem: cmp.Or(seen.problem, found.fault),
		}
		if card.ID == "" || found.count(seen.uuid) > 1 {
			card.ID = fmt.Sprintf("%s-%d", brand, seen.index)
		}
		card.Flavour, card.Architecture = identify(brand, seen)
		if card.Flavour == "" {
			card.Flavour, card.Problem = brand+"_unknown", cmp.Or(card.Problem, "no program told which model it is")
		}
		if brand == AMD {
			card.DeviceFiles = m.renderNodes(card)
		} else {
			card.DeviceFiles = []string{"/dev/nvidia" + m.minorNumber(seen)}
		}
		switch {
		case isIntegrated(card):
		case seen.partitioned && len(seen.instances) == 0:
			problems = append(problems, fmt.Sprintf("%s (%s) is in MIG mode and lists no instance: create some, or turn MIG off", card.ID, card.Name))
		case len(seen.instances) > 0:
			cards = append(cards, m.instanceCards(card, seen)...)
		default:
			cards = append(cards, card)
		}
	}
	return withoutRepeats(cards), problems
}

// withoutRepeats keeps the first card of each id, or two jobs could be given one device.
func withoutRepeats(cards []Card) []Card {
	seen := map[string]bool{}
	return slices.DeleteFunc(cards, func(card Card) bool {
		repeated := seen[card.ID]
		seen[card.ID] = true
		return repeated
	})
}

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

// Probe finds the cards that this process was given. Each call of a vendor's program has the time
// limit to itself, and none follows one that used it up. What went wrong is in the report.
func Probe(ctx context.Context, options Options) Report {
	m := machine{root: cmp.Or(options.Root, "/"), environ: options.Environ, timeout: cmp.Or(options.Timeout, DefaultTimeout)}
	if m.environ == nil {
		m.environ = os.Environ()
	}

	var nvidia, amd listing
	var probes sync.WaitGroup
	if options.Brand != AMD && !m.isGivenNone(NVIDIA) {
		probes.Go(func() { nvidia = m.probeNVIDIA(ctx, options.Brand == NVIDIA) })
	}
	if options.Brand != NVIDIA && !m.isGivenNone(AMD) {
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
	cards, unknown := m.visibleCards(brand, cards, found.lost)
	r.Slow = cmp.Or(r.Slow, found.slowness())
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

// slowness is empty if every program was quick.
func (l *listing) slowness() string {
	switch {
	case l.slow == "":
		return ""
	case l.slow != nvidiaSMI.name:
		return l.slow + " is slow to answer"
	case l.persistent:
		return "nvidia-smi is slow to answer, although persistence mode is on"
	}
	return "nvidia-smi is slow to answer, as it is without persistence mode: run nvidia-persistenced, or `nvidia-smi -pm 1` as root"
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
			cards = append(cards, m.instanceCards(card, seen, found.facts["nvidia_driver"])...)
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

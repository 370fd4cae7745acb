package gpu

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	cudaVisible = "CUDA_VISIBLE_DEVICES"
	rocrVisible = "ROCR_VISIBLE_DEVICES"
	hipVisible  = "HIP_VISIBLE_DEVICES"
)

// visibleCards keeps the cards that the environment allows this process.
func (m machine) visibleCards(brand string, cards []Card) (kept []Card, problems []string) {
	_, inSlurm := m.variable("SLURM_JOB_ID")
	variables := []string{cudaVisible}
	if brand == AMD {
		variables = []string{rocrVisible, hipVisible}
	}
	if inSlurm {
		variables = append(variables, cudaVisible, "SLURM_STEP_GPUS", "SLURM_JOB_GPUS")
	}
	for _, name := range variables {
		list, set := m.variable(name)
		if !set {
			continue
		}
		kept, problems = choose(cards, name, list, func(i int) int { return cards[i].Index })
		// HIP chooses among what ROCr shows. Schedulers that set both alike mean the same cards.
		if hip, set := m.variable(hipVisible); set && name == rocrVisible && hip != list {
			narrowed, more := choose(kept, hipVisible, hip, func(i int) int { return i })
			return narrowed, append(problems, more...)
		}
		return kept, problems
	}
	if inSlurm {
		return nil, nil // the allocation has no card
	}
	return cards, nil
}

// choose reads a list of indexes and starts of UUIDs. It goes on after an entry
// that names no card, so that a lost card does not take the later ones with it.
func choose(cards []Card, variable, list string, indexOf func(position int) int) (kept []Card, problems []string) {
	if len(cards) == 0 {
		return nil, nil
	}
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		if slices.Contains([]string{"", "-1", "none", "void", "nodevfiles"}, strings.ToLower(entry)) {
			break
		}
		var named []Card
		for i, card := range cards {
			if entry == strconv.Itoa(indexOf(i)) || len(entry) > len("GPU-") && strings.HasPrefix(strings.ToLower(card.ID), strings.ToLower(entry)) {
				named = append(named, card)
			}
		}
		if len(named) == 0 || len(named) > 1 && digits(entry) == "" {
			problems = append(problems, fmt.Sprintf("%s has %q, which does not name one of this machine's %s cards", variable, brief(entry), cards[0].Brand))
			continue
		}
		for _, card := range named {
			if !slices.ContainsFunc(kept, func(other Card) bool { return other.ID == card.ID }) {
				kept = append(kept, card)
			}
		}
	}
	return kept, problems
}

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

// slurmVariables number the cards of the whole node, even inside a device cgroup.
var slurmVariables = []string{"SLURM_STEP_GPUS", "SLURM_JOB_GPUS"}

// choice returns the variable that chooses among a brand's cards, or "" if none does.
func (m machine) choice(brand string) (name, list string) {
	variables := []string{cudaVisible}
	if brand == AMD {
		variables = []string{rocrVisible, hipVisible}
	}
	if m.inSlurm() {
		variables = slices.Concat(variables, []string{cudaVisible}, slurmVariables)
	}
	for _, name := range variables {
		if list, set := m.variable(name); set {
			return name, list
		}
	}
	return "", ""
}

func (m machine) inSlurm() bool {
	_, set := m.variable("SLURM_JOB_ID")
	return set
}

// isGivenNone says that no card of the brand could be offered, so its programs need not be waited for.
func (m machine) isGivenNone(brand string) bool {
	name, list := m.choice(brand)
	return (name != "" || m.inSlurm()) && len(entriesOf(list)) == 0
}

// visibleCards keeps the cards that the environment allows this process. lost counts those that could not be listed.
func (m machine) visibleCards(brand string, cards []Card, lost int) (kept []Card, problems []string) {
	name, list := m.choice(brand)
	if name == "" && !m.inSlurm() {
		return cards, nil
	}
	// Slurm itself counts from 0 inside a cgroup, but a site's script may copy its list into the vendor's variable.
	isSlurms := func(variable string) bool {
		own, _ := m.variable(variable)
		return own == list
	}
	if m.inSlurm() && slices.ContainsFunc(slurmVariables, isSlurms) {
		kept, problems = chooseAllocated(cards, lost, name, list)
	} else {
		kept, problems = choose(cards, name, list, func(i int) int { return cards[i].Index })
	}
	// HIP chooses among what ROCr shows. Schedulers that set both alike mean the same cards.
	if hip, set := m.variable(hipVisible); set && name == rocrVisible && hip != list {
		narrowed, more := choose(kept, hipVisible, hip, func(i int) int { return i })
		return narrowed, append(problems, more...)
	}
	return kept, problems
}

// chooseAllocated reads the node's own numbers. A device cgroup leaves only the allocated cards within reach, and
// numbers them from 0. So the numbers count only where more cards are within reach than were allocated.
func chooseAllocated(cards []Card, lost int, variable, list string) (kept []Card, problems []string) {
	// AMD's other programs read /sys, which shows every card.
	reached := slices.DeleteFunc(slices.Clone(cards), func(card Card) bool { return card.Problem == notInRuntime })
	switch {
	case len(reached) > 0 && len(reached)+lost <= len(entriesOf(list)):
		return reached, nil
	case slices.ContainsFunc(cards, func(card Card) bool { return strings.HasPrefix(card.ID, "MIG-") }):
		return nil, []string{fmt.Sprintf("%s has %q, and such numbers do not tell MIG instances apart: "+
			"set AutoDetect=nvml in gres.conf, or ConstrainDevices=yes in cgroup.conf", variable, brief(list))}
	}
	return choose(cards, variable, list, func(i int) int { return cards[i].Index })
}

// entriesOf ends a list at the first entry that means no card.
func entriesOf(list string) (entries []string) {
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		if slices.Contains([]string{"", "-1", "none", "void", "nodevfiles"}, strings.ToLower(entry)) {
			break
		}
		entries = append(entries, entry)
	}
	return entries
}

// choose reads a list of indexes and starts of UUIDs. It goes on after an entry
// that names no card, so that a lost card does not take the later ones with it.
func choose(cards []Card, variable, list string, indexOf func(position int) int) (kept []Card, problems []string) {
	if len(cards) == 0 {
		return nil, nil
	}
	for _, entry := range entriesOf(list) {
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

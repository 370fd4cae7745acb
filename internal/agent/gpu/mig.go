package gpu

import (
	"fmt"
	"regexp"
	"strings"
)

// maxInstances is above what any card can be split into.
const maxInstances = 64

// instance is a MIG device as the list names it.
type instance struct {
	index         int
	profile, uuid string // the profile is such as 3g.40gb
}

// slice is the same device as the XML describes it.
type slice struct {
	index, gpuInstance, computeInstance, memoryMiB int
}

var (
	profileMemory = regexp.MustCompile(`(\d{1,4})gb`)
	// A profile such as 1c.3g.20gb is one of several compute instances in a GPU instance 3g.20gb.
	computeProfile = regexp.MustCompile(`^\d+c\.(.+)`)
)

// severalInstancesDriver is the first of which NVIDIA's guide says that a process sees more than one instance.
const severalInstancesDriver = 570

// groupOf names the instances of which CUDA shows a process only one.
func groupOf(inst instance, parent observation, driver string) string {
	if number(driver) < severalInstancesDriver {
		return "mig"
	}
	shared := computeProfile.FindStringSubmatch(inst.profile)
	if shared == nil {
		return ""
	}
	for _, s := range parent.slices {
		if s.index == inst.index {
			return fmt.Sprintf("gpu%d/gi%d", parent.index, s.gpuInstance)
		}
	}
	return fmt.Sprintf("gpu%d/%s", parent.index, shared[1]) // it may be in any GPU instance of that size
}

// instanceCards offers a card's MIG instances in its place, each profile as a flavour.
func (m machine) instanceCards(parent Card, seen observation, driver string) (cards []Card) {
	for _, inst := range seen.instances {
		card := parent
		card.ID, card.Name = inst.uuid, parent.Name+" MIG "+inst.profile
		card.Flavour += "_mig_" + strings.Join(wordPattern.FindAllString(strings.ToLower(inst.profile), 4), "_")
		card.MemoryMiB, card.Group = 0, groupOf(inst, seen, driver)
		if match := profileMemory.FindStringSubmatch(inst.profile); match != nil {
			card.MemoryMiB = number(match[1]) * 1e9 >> 20
		}
		capabilities := m.paths("/dev/nvidia-caps", "nvidia-cap")
		for _, s := range seen.slices {
			if s.index == inst.index {
				card.MemoryMiB = s.memoryMiB
				if own := m.capabilities(m.minorNumber(seen), s); own != nil {
					capabilities = own
				}
			}
		}
		card.DeviceFiles = append(capabilities, parent.DeviceFiles...) //nolint:gocritic // capabilities is this card's own
		cards = append(cards, card)
	}
	return cards
}

// capabilities are the two nodes that open one instance, or nil if the driver does not tell.
func (m machine) capabilities(minor string, s slice) []string {
	table := m.read("/proc/driver/nvidia-caps/mig-minors")
	prefix := fmt.Sprintf("gpu%s/gi%d/", minor, s.gpuInstance)
	outer, inner := property(table, prefix+"access"), property(table, fmt.Sprintf("%sci%d/access", prefix, s.computeInstance))
	if outer == "" || inner == "" {
		return nil
	}
	return []string{"/dev/nvidia-caps/nvidia-cap" + outer, "/dev/nvidia-caps/nvidia-cap" + inner}
}

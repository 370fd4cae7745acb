package config

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	brandNVIDIA = "nvidia"
	brandAMD    = "amd"
)

// brandNamed returns the brand that a lower-case word stands for, or "".
func brandNamed(word string) string {
	switch word {
	case brandNVIDIA, "cuda":
		return brandNVIDIA
	case brandAMD, "rocm":
		return brandAMD
	}
	return ""
}

// Flavour returns the flavour of that name, in any case.
func (g GPUs) Flavour(name string) (Flavour, bool) {
	return lists.Find(g.Flavours, func(f Flavour) bool { return strings.EqualFold(f.Name, name) })
}

// Brands returns the brands that have a flavour, sorted.
func (g GPUs) Brands() []string {
	return sortedSet(lists.Map(g.Flavours, func(f Flavour) string { return f.Brand }))
}

// Names returns the brands, then the flavours.
func (g GPUs) Names() []string {
	return append(g.Brands(), lists.Map(g.Flavours, func(f Flavour) string { return f.Name })...)
}

// Canonical returns the configured flavour or brand that name stands for.
// Case does not matter; "cuda" is "nvidia" and "rocm" is "amd".
func (g GPUs) Canonical(name string) (string, bool) {
	if flavour, ok := g.Flavour(name); ok {
		return flavour.Name, true
	}
	if brand := brandNamed(strings.ToLower(name)); slices.Contains(g.Brands(), brand) {
		return brand, true
	}
	return "", false
}

// Expand returns the sorted flavours that a request stands for. Nothing asked
// means every default flavour, and a brand means its default flavours.
// Unknown names add nothing.
func (g GPUs) Expand(asked []string) []string {
	wanted := map[string]bool{}
	for _, name := range asked {
		if canonical, ok := g.Canonical(name); ok {
			wanted[canonical] = true
		}
	}
	var names []string
	for _, flavour := range g.Flavours {
		if wanted[flavour.Name] || !flavour.OnDemand && (len(asked) == 0 || wanted[flavour.Brand]) {
			names = append(names, flavour.Name)
		}
	}
	return names
}

// Takes tells whether a stage runs on a flavour, as far as the flavour itself says.
// One that declares no architecture is taken, and its cards then have to fit.
func (n *GPUNeed) Takes(flavour Flavour) bool {
	named := len(n.Only) == 0 || slices.Contains(n.Only, flavour.Name) || slices.Contains(n.Only, flavour.Brand)
	return named && (flavour.Arch == "" || ArchFits(flavour.Arch, n.MinArchs))
}

// ArchFits tells whether an architecture is no older than the least one of its
// brand among least. They are ordered by number: sm_89 < sm_90 < sm_100, and
// gfx908 < gfx90a < gfx942 < gfx1100. An unknown one fits only if least is empty.
func ArchFits(arch string, least []string) bool {
	brand := brandOfArch(arch)
	return !slices.ContainsFunc(least, func(floor string) bool {
		return brand == "" || brandOfArch(floor) == brand && archNumber(arch) < archNumber(floor)
	})
}

// archNumber takes an architecture whose brand is known.
func archNumber(arch string) int64 {
	digits, isAMD := strings.CutPrefix(arch, "gfx")
	if !isAMD {
		// A suffix, as in sm_90a, names a set of features and not a later card.
		digits = strings.TrimRightFunc(strings.TrimPrefix(arch, "sm_"), unicode.IsLetter)
	}
	number, _ := strconv.ParseInt(digits, 16, 64)
	return number
}

package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const (
	defaultQueueDeadline = 6 * time.Hour
	flavourFix           = `add one at the top level, as in "gpus: {nvidia_h100: sm_90}"`
)

var (
	nvidiaArch = regexp.MustCompile(`^sm_\d{2,3}[a-z]?$`)
	amdArch    = regexp.MustCompile(`^gfx[0-9a-f]{3,4}$`)
)

func (l *loader) flavours(entries yamlfile.Map[rawFlavour]) GPUs {
	var gpus GPUs
	seen := l.unique("flavour")
	for _, entry := range entries {
		name := lower(keyOf(entry))
		if flavour := l.flavour(name, entry.Value); seen.add(name) {
			gpus.Flavours = append(gpus.Flavours, flavour)
		}
	}
	slices.SortFunc(gpus.Flavours, func(a, b Flavour) int { return strings.Compare(a.Name, b.Name) })
	if len(entries) > 0 && len(gpus.Expand(nil)) == 0 {
		l.Add(entries[0].Pos, `every flavour is on demand, so "enable gpu" would run nothing`, `remove "on_demand" from one`)
	}
	return gpus
}

func (l *loader) flavour(name text, raw rawFlavour) Flavour {
	flavour := Flavour{
		Name:          l.word("flavour", name),
		Arch:          lower(raw.Arch).V,
		OnDemand:      raw.OnDemand,
		QueueDeadline: l.timeLimit(raw.QueueDeadline, defaultQueueDeadline),
	}
	if name.V == none || name.V == GPUTest || brandNamed(name.V) != "" {
		l.Add(name.Pos, quote(name.V)+" already means something to the enable command", "name the flavour after the card, as in nvidia_h100")
	}
	archBrand := brandOfArch(flavour.Arch)
	prefix, _, _ := strings.Cut(strings.ReplaceAll(name.V, "-", "_"), "_")
	flavour.Brand = cmp.Or(brandNamed(lower(raw.Brand).V), brandNamed(prefix), archBrand)
	switch {
	case raw.Brand.Set && brandNamed(lower(raw.Brand).V) == "":
		l.Unknown(raw.Brand.Pos, "brand", raw.Brand.V, []string{brandAMD, brandNVIDIA})
	case flavour.Arch != "" && archBrand == "":
		l.Add(raw.Arch.Pos, quote(raw.Arch.V)+" is not a GPU architecture", "write it as the compiler does, as in sm_90 or gfx942")
	case flavour.Brand == "":
		l.Add(name.Pos, "the brand of "+quote(name.V)+" cannot be told", `start its name with nvidia_ or amd_, or add "brand"`)
	case archBrand != "" && archBrand != flavour.Brand:
		l.Add(raw.Arch.Pos, flavour.Arch+" is an architecture of "+archBrand+", but "+quote(name.V)+" is a flavour of "+flavour.Brand, "correct the architecture or the brand")
	}
	return flavour
}

func brandOfArch(arch string) string {
	switch {
	case nvidiaArch.MatchString(arch):
		return brandNVIDIA
	case amdArch.MatchString(arch):
		return brandAMD
	}
	return ""
}

func (l *loader) gpuNeed(raw yamlfile.Value[rawGPUNeed]) *GPUNeed {
	if !raw.Set {
		return nil
	}
	only := raw.V.Only
	if len(only) == 1 {
		if wanted, isSwitch := yamlfile.Bool(only[0].V); isSwitch && !wanted {
			return nil
		} else if isSwitch {
			only = nil
		}
	}
	need := &GPUNeed{Count: l.atLeast(1, raw.V.Count, 1), MinMemoryMiB: l.size(raw.V.MinMemory, 0) >> 20}
	if len(l.gpus.Flavours) == 0 {
		l.Add(raw.Pos, "the stage needs a GPU, but no flavour is defined", flavourFix)
		return need
	}
	for _, name := range only {
		if canonical, ok := l.gpus.Canonical(lower(name).V); ok {
			need.Only = append(need.Only, canonical)
			continue
		}
		l.Unknown(name.Pos, "flavour or brand", name.V, l.gpus.Names())
	}
	need.Only = sortedSet(need.Only)
	need.MinArchs = l.leastArchs(raw.V.MinArch)
	if len(need.MinArchs) > 0 && !slices.ContainsFunc(l.gpus.Flavours, need.Takes) {
		l.Add(raw.Pos, "no flavour is fit for the stage, so it would never run", `lower "min_arch", or add a flavour`)
	}
	return need
}

func (l *loader) leastArchs(list texts) []string {
	var archs []string
	brands := l.unique("least architecture of")
	for _, written := range list {
		arch := lower(written)
		if brand := brandOfArch(arch.V); brand == "" {
			l.Add(arch.Pos, quote(arch.V)+" is not a GPU architecture", "write it as the compiler does, as in sm_80 or gfx90a")
		} else if brands.add(text{Pos: arch.Pos, V: brand}) {
			archs = append(archs, arch.V)
		}
	}
	return sortedSet(archs)
}

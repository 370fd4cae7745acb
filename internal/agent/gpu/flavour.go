package gpu

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// amdModels is for cards whose name is missing, generic or shared by several
// models. The key is the PCI device id, with the revision where that decides.
var amdModels = map[string]string{
	"738c": "mi100", "7408": "mi250x", "740c": "mi250", "740f": "mi210",
	"74a0": "mi300a", "74a1": "mi300x", "74b5": "mi300x", "74a5": "mi325x",
	"7448": "w7900", "745e": "w7800",
	"747e/c8": "rx7800xt", "747e/ff": "rx7700xt", "744c/c8": "rx7900xtx", "744c/cc": "rx7900xt",
}

// modelsByArchitecture is for outputs that leave the architecture out.
var modelsByArchitecture = map[string][]string{
	"sm_60": {"p100"}, "sm_70": {"v100", "v100s"}, "sm_75": {"t4"}, "sm_80": {"a100", "a30"},
	"sm_86": {"a10", "a10g", "a40"}, "sm_89": {"l4", "l40", "l40s"}, "sm_90": {"h100", "h200", "gh200"},
	"sm_100": {"b200", "gb200"},
	"gfx908": {"mi100"}, "gfx90a": {"mi210", "mi250", "mi250x"}, "gfx942": {"mi300a", "mi300x", "mi325x"},
	"gfx1100": {"w7800", "w7900", "rx7900xt", "rx7900xtx"}, "gfx1101": {"rx7700xt", "rx7800xt"},
}

var (
	familyWords  = []string{"nvidia", "tesla", "geforce", "quadro", "grid", "amd", "ati", "instinct", "radeon", "tm"}
	variantWords = []string{"ti", "super", "ada", "xt", "xtx", "gre"}
	wordPattern  = regexp.MustCompile(`[a-z0-9]+`)
	// The PCI database writes "Chip [Product]".
	productPattern = regexp.MustCompile(`\[(.*\d.*)\]`)
)

// identify returns no flavour for a card of which nothing is known.
func identify(brand string, seen observation) (flavour, architecture string) {
	model := modelOf(brand, seen.name)
	if brand == AMD {
		if !strings.ContainsAny(model, "0123456789") && seen.architecture != "" {
			model = seen.architecture // such as "AMD Radeon Graphics"
		}
		model = cmp.Or(amdModels[seen.deviceID+"/"+seen.revision], amdModels[seen.deviceID], model)
	}
	architecture = seen.architecture
	for known, models := range modelsByArchitecture {
		if architecture == "" && slices.Contains(models, model) {
			architecture = known
		}
	}
	if model == "" {
		return "", architecture
	}
	return brand + "_" + model[:min(len(model), 30)], architecture
}

// modelOf joins a name's words up to the model number, and a variant after it.
// Memory sizes and form factors, which come later, make no flavour of their own.
func modelOf(brand, name string) (model string) {
	if match := productPattern.FindStringSubmatch(name); match != nil {
		name = match[1]
	}
	numbered := false
	for _, word := range wordPattern.FindAllString(strings.ToLower(name), -1) {
		if numbered && !slices.Contains(variantWords, word) {
			break
		}
		if !slices.Contains(familyWords, word) && (brand != AMD || word != "pro" && word != "ai") {
			model += word
			numbered = numbered || strings.ContainsAny(word, "0123456789")
		}
	}
	return model
}

var (
	integratedArchitecture = regexp.MustCompile(`^gfx(90[29c]|103[3567]|1103|115.)$`)
	integratedName         = regexp.MustCompile(`(?i)radeon(\(tm\))? graphics|raphael|renoir|cezanne|rembrandt|phoenix|granite ridge|strix|picasso`)
)

// isIntegrated detects a processor's integrated graphics. The name is the last resort, since a card newer than the
// system's list of names is also "AMD Radeon Graphics".
func isIntegrated(card Card) bool {
	if card.Architecture != "" {
		return integratedArchitecture.MatchString(card.Architecture)
	}
	return card.Brand == AMD && integratedName.MatchString(card.Name)
}

var (
	gfxPattern = regexp.MustCompile(`^gfx[0-9a-f]{3,5}\b`)
	// Some releases of rocm-smi print the stepping as two decimal digits.
	decimalGfxPattern = regexp.MustCompile(`^(gfx(?:[89]|1\d)\d)(0\d|1[0-5])$`)
	capabilityPattern = regexp.MustCompile(`^(\d{1,2})\.(\d)$`)
)

// gfxArchitecture gives the compiler's name: gfx9010 is gfx90a, and gfx11001 is gfx1101.
func gfxArchitecture(value string) string {
	value = gfxPattern.FindString(strings.ToLower(knownValue(value)))
	if match := decimalGfxPattern.FindStringSubmatch(value); match != nil {
		return match[1] + strconv.FormatInt(int64(number(match[2])), 16)
	}
	return value
}

func smArchitecture(computeCapability string) string {
	if match := capabilityPattern.FindStringSubmatch(knownValue(computeCapability)); match != nil {
		return "sm_" + match[1] + match[2]
	}
	return ""
}

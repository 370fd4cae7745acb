package gpu

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// value is a piece of JSON. Releases differ in the case of keys, and give a
// number, a string or "N/A" for the same thing, so it is read leniently.
type value struct{ v any }

func (j value) at(path ...string) value {
	for _, key := range path {
		object, _ := j.v.(map[string]any)
		j = value{object[key]}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if j.v == nil && strings.EqualFold(name, key) {
				j = value{object[name]}
			}
		}
	}
	return j
}

func (j value) text(path ...string) string {
	switch v := j.at(path...).v.(type) {
	case string:
		return knownValue(v)
	case json.Number:
		return v.String()
	}
	return ""
}

var jsonStart = regexp.MustCompile(`(?m)^[ \t]*(\{|\[\s*[{\]])`)

// parseAMDJSON reads the JSON of rocm-smi and amd-smi, after any warnings.
func parseAMDJSON(text string) (found listing) {
	for _, start := range jsonStart.FindAllStringIndex(text, 4) {
		var document value
		decoder := json.NewDecoder(strings.NewReader(text[start[0]:]))
		decoder.UseNumber()
		if decoder.Decode(&document.v) != nil {
			return found
		}
		for _, place := range []value{document, document.at("gpu_data")} {
			if cards, isList := place.v.([]any); isList {
				return parseAMDSMI(cards)
			}
		}
		if found = parseROCmSMI(document); found.understood {
			break
		}
	}
	return found
}

var versionPattern = regexp.MustCompile(`\d+\.\d+[\w.-]*`)

func parseAMDSMI(entries []any) (found listing) {
	for _, entry := range entries {
		card := value{entry}
		if card.text("gpu") == "" {
			continue
		}
		found.note("amd_driver", versionPattern.FindString(cmp.Or(card.text("driver", "version"), card.text("driver", "driver_version"))))
		uncorrected := cmp.Or(card.text("ecc", "total_uncorrectable_count"), card.text("ecc", "total_uncorrectable"))
		found.add(observation{
			index: number(card.text("gpu")), bus: busAddress(card.text("bus", "bdf")), name: card.text("asic", "market_name"),
			deviceID: hexDigits(card.text("asic", "device_id")), revision: hexDigits(card.text("asic", "rev_id")),
			architecture: gfxArchitecture(card.text("asic", "target_graphics_version")),
			// Its "MB" are MiB.
			memoryMiB: number(cmp.Or(card.text("vram", "size", "value"), card.text("vram", "size"), card.text("vram", "vram_size_mb"))),
			problem:   health{program: "amd-smi", fields: eccFields(card), uncorrected: number(uncorrected)}.problem(),
		})
	}
	return found
}

// eccFields are the only ones of amd-smi's that decide on health.
func eccFields(card value) (fields []field) {
	for _, name := range []string{"total_uncorrectable_count", "total_uncorrectable"} {
		text, _ := card.at("ecc", name).v.(string)
		fields = append(fields, field{"ecc." + name, text})
	}
	return fields
}

var cardKey = regexp.MustCompile(`^card(\d{1,4})$`)

func parseROCmSMI(document value) (found listing) {
	object, _ := document.v.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		match := cardKey.FindStringSubmatch(key)
		if match == nil {
			continue
		}
		card := value{object[key]}
		seen := observation{
			index: number(match[1]), bus: busAddress(card.text("PCI Bus")), node: digits(card.text("Node ID")),
			name: cmp.Or(card.text("Card Series"), card.text("Device Name")),
			// Where there is a "GPU ID", "Card model" is the subsystem's.
			deviceID: hexDigits(cmp.Or(card.text("Device ID"), card.text("GPU ID"), card.text("Card Model"))),
			revision: hexDigits(card.text("Device Rev")), architecture: gfxArchitecture(card.text("GFX Version")),
			memoryMiB: number(card.text("VRAM Total Memory (B)")) >> 20,
		}
		if unique := hexDigits(card.text("Unique ID")); unique != "" {
			seen.uuid = "GPU-" + strings.Repeat("0", 16-len(unique)) + unique
		}
		found.add(seen)
	}
	slices.SortFunc(found.cards, func(a, b observation) int { return a.index - b.index })
	found.note("amd_driver", document.text("system", "Driver version"))
	return found
}

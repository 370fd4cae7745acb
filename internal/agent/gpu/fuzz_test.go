package gpu

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
)

func FuzzNVIDIA(f *testing.F) {
	f.Add(twoCards, xmlOf(""))
	f.Add(twoCards, migList)
	f.Add(migList+migList, "")
	f.Add("index, name\n0, NVIDIA L4\n0, NVIDIA L4\n", "")
	fuzzOutputs(f, NVIDIA, parseNVIDIA)
}

func FuzzAMD(f *testing.F) {
	f.Add(twoAgents, rocmSMI)
	f.Add(amdSMI, "0 [0x74a1 : 0x00] 45.0°C\n  AMD Instinct MI300X\n")
	f.Add(`{"card1": {"Device ID": "0x740f"}, "card01": {"Device ID": "0x740f"}}`, "")
	fuzzOutputs(f, AMD, parseAMD)
}

// fuzzOutputs holds that no two outputs give cards that jobs could share, or
// values that would break a variable, a path or a line.
func fuzzOutputs(f *testing.F, brand string, parse func(string) listing) {
	m := machine{root: f.TempDir()}
	shape := regexp.MustCompile(`^[\w/-]+ ` + brand + `_\w+ (sm_\d+|gfx[0-9a-f]+)? \d+$`)
	f.Fuzz(func(t *testing.T, first, second string) {
		var found listing
		for _, output := range []string{first, second} {
			answer := parse(output)
			answer.markLost(output)
			found.merge(answer)
		}
		report := Report{Environment: map[string]string{}}
		report.add(m, brand, found)
		seen := map[string]bool{}
		for _, card := range report.GPUs {
			if seen[card.ID] || !shape.MatchString(summary(card)) || strings.ContainsFunc(card.Name+card.Problem, unicode.IsControl) {
				t.Errorf("%+v", card)
			}
			seen[card.ID] = true
		}
	})
}

package report

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Otherwise a line would get the cached rank of one with other digits.
func TestNoRuleTellsOneDigitFromAnother(t *testing.T) {
	ranges := regexp.MustCompile(`[01]-9|\{[\d,]+\}`)
	for _, rule := range slices.Concat(demotions, rules) {
		text := strings.Join(rule.keys, "|")
		if rule.pattern != nil {
			text += " " + rule.pattern.String()
		}
		if strings.ContainsAny(ranges.ReplaceAllString(text, ""), digits[1:]) {
			t.Errorf("a digit other than 0 is in %s", text)
		}
	}
}

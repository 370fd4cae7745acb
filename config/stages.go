package config

import (
	"slices"
	"strings"
)

// Allows tells whether a run with these optional tests and this target meets the
// condition, its Paths aside.
func (c Condition) Allows(enabled []string, target Target) bool {
	allows := func(list []string, values ...string) bool {
		return len(list) == 0 || slices.ContainsFunc(list, func(name string) bool {
			return slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(name, value) })
		})
	}
	return allows(c.Enabled, enabled...) && allows(c.Releases, target.Release) && allows(c.Archs, target.Arch)
}

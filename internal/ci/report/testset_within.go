package report

import "slices"

// Within tells whether each test of the set is in one of some others.
func (s TestSet) Within(others ...TestSet) bool {
	all := map[string]bool{}
	for test := range slices.Chunk(slices.Concat(others...), digestBytes) {
		all[string(test)] = true
	}
	for test := range slices.Chunk(s, digestBytes) {
		if !all[string(test)] {
			return false
		}
	}
	return true
}

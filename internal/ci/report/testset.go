package report

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sort"
)

const digestBytes = 8

// TestSet is a set of test names: the first 8 bytes of each name's SHA-256, sorted
// and joined. It stays small however long the names are. Its form is stored data.
type TestSet []byte

// NewTestSet returns the set of some names.
func NewTestSet(tests ...string) TestSet {
	digests := make([]uint64, len(tests))
	for i, test := range tests {
		digests[i] = digest(test)
	}
	return setOf(digests)
}

func digest(test string) uint64 {
	sum := sha256.Sum256([]byte(test))
	return binary.BigEndian.Uint64(sum[:])
}

func setOf(digests []uint64) TestSet {
	slices.Sort(digests)
	var set TestSet
	for _, d := range slices.Compact(digests) {
		set = binary.BigEndian.AppendUint64(set, d)
	}
	return set
}

// Len is the number of its tests.
func (s TestSet) Len() int { return len(s) / digestBytes }

// Has tells whether a test is in the set.
func (s TestSet) Has(test string) bool {
	wanted := binary.BigEndian.AppendUint64(nil, digest(test))
	_, found := sort.Find(s.Len(), func(i int) int {
		return bytes.Compare(wanted, s[i*digestBytes:(i+1)*digestBytes])
	})
	return found
}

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

func (s TestSet) clean() TestSet { return setOf(s.digests()) }

func (s TestSet) digests() []uint64 {
	digests := make([]uint64, min(s.Len(), maxTests))
	for i := range digests {
		digests[i] = binary.BigEndian.Uint64(s[i*digestBytes:])
	}
	return digests
}

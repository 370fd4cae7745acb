package store

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// With any other dictionary, the threads that are archived would read as nonsense.
func TestTheArchivesDictionaryNeverChanges(t *testing.T) {
	must.Equal(t, fmt.Sprintf("%.8x", sha256.Sum256([]byte(archiveDictionary))), "74aba4db2b2451c1")
}

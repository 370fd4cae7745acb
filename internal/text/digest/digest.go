// Package digest detects changes in a value without storing the value.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Of returns a short hash of some strings. Digests are stored, so it must not change.
func Of(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// Update sets a stored digest, and tells whether that changed it.
func Update(stored *string, now string) bool {
	changed := *stored != now
	*stored = now
	return changed
}

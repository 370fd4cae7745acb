package lane

import (
	"testing"
	"time"
)

func TestTheWaitAfterCrashesStartsShortAndGrows(t *testing.T) {
	for crashes, want := range map[int]time.Duration{4: time.Minute, 5: 5 * time.Minute, 6: 25 * time.Minute, 7: 2 * time.Hour, 500: 2 * time.Hour} {
		if got := afterCrashes(crashes); got != want {
			t.Errorf("after %d crashes: %s, want %s", crashes, got, want)
		}
	}
}

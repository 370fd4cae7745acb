package thread

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAGroupCountsOnlyIfAllThatItIsBuiltOnIsInTheQueue(t *testing.T) {
	// Each entry is "base>group", and the group asked for is that of the one with a star.
	for queue, want := range map[string]string{
		"m>a*":         "a on m with []",
		"m>a a>b b>c*": "c on m with [{1  a} {2  b}]",
		"m>a m>b*":     "b on m with [{1  a}]",
		"> m>b*":       "b on m with [{1  }]",
		"m>a m>a*":     "a on m with [{1  }]",
		"m>a* m>a":     " on  with []",
		"m>a >*":       " on  with []",
		"m>a gone>c*":  " on  with []",
		"m>a":          " on  with []",
	} {
		var entries []forge.QueueEntry
		place := -1
		for i, entry := range strings.Fields(queue) {
			if strings.HasSuffix(entry, "*") {
				place = i
			}
			base, commit, _ := strings.Cut(strings.TrimSuffix(entry, "*"), ">")
			entries = append(entries, forge.QueueEntry{Number: i + 1, Base: base, Group: commit})
		}
		g := groupAt(entries, place)
		must.Equal(t, queue+": "+fmt.Sprintf("%s on %s with %v", g.Commit, g.Base, g.Ahead), queue+": "+want)
	}
}

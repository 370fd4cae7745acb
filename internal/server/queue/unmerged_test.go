package queue

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/ci"
)

func TestAnUnmergedCommitSharesNoCacheWithTheAdminsRuns(t *testing.T) {
	for unmerged, want := range map[bool]string{false: "7-admin", true: ""} {
		// Through the stored form, which is what a job is handed out from.
		run, err := decode[ci.RunSpec](encode(ci.RunSpec{Repository: ci.Repository{ID: 7}, Unmerged: unmerged}))
		run.Owner.Origin = ci.OriginAdmin
		if got := run.CacheScope(); err != nil || got != want {
			t.Errorf("unmerged %t: got %q (%v), want %q", unmerged, got, err, want)
		}
	}
}

package queue

import "testing"

func TestAnUnmergedCommitSharesNoCacheWithTheAdminsRuns(t *testing.T) {
	for unmerged, want := range map[bool]string{false: "7-admin", true: ""} {
		// Through the stored form, which is what a job is handed out from.
		run, err := decode[RunSpec](encode(RunSpec{Repository: Repository{ID: 7}, Unmerged: unmerged}))
		run.Owner.Kind = OwnerAdmin
		if got := run.cacheScope(); err != nil || got != want {
			t.Errorf("unmerged %t: got %q (%v), want %q", unmerged, got, err, want)
		}
	}
}

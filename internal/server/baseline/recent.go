package baseline

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Recent returns a build and those before it that can show a test to be flaky, newest first.
// Of those, it reads only the jobs that have failed in some build. It returns none for a build without results.
func Recent(tx *store.Tx, q *queue.Queue, b ib.Build) ([]triage.Build, error) {
	filter := b.Filter(b.Commits[0])
	filter.BeforeRun = b.RunID + 1
	finished, err := tx.FinishedIBs(filter, triage.FlakyWindow)
	if err != nil || len(finished) == 0 || finished[0].ID != b.ID {
		return nil, err
	}
	h, failed := newHistory(q), map[ci.JobKey]bool{}
	var newest []ci.Job
	for _, build := range slices.Backward(finished) {
		if newest, err = h.usableJobs(tx, build); err != nil {
			return nil, err
		}
		for _, job := range newest {
			failed[job.Unsharded()] = failed[job.Unsharded()] || job.WentWrong()
		}
	}
	all := lists.Map(lists.Filter(newest, func(j ci.Job) bool { return j.Shard == 0 }), func(j ci.Job) triage.Result { return triage.Result{Job: j} })
	return store.Convert(finished, nil, func(build store.FinishedIB) (triage.Build, error) {
		wanted := lists.Filter(all, func(r triage.Result) bool { return build.ID == b.ID || failed[r.Unsharded()] })
		return h.build(tx, build, ci.Checkout{}, wanted)
	})
}

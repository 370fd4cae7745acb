package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/retention"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	day = 24 * time.Hour
	// recently is how long an eviction or a refusal is worth a warning.
	recently = day
)

func (e *checker) checkStorage(ctx context.Context, report reporter) {
	stored, err := readDatabase(ctx, e.Database, (*store.Tx).Storage)
	if err != nil {
		report(Fault, err.Error(), fixDatabase)
		return
	}
	disk, err := queue.DiskOf(e.DataDir)
	if err != nil {
		report(Fault, err.Error(), "check --data-dir, and that this user may reach it")
		return
	}
	s := queue.SpaceOf(e.config.Storage, disk, stored)
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	figures := fmt.Sprintf("logs, artifacts and caches take %s of a quota of %s; their disk has %s free, with a reserve of %s",
		size(s.Used), size(s.Quota), size(s.Free), size(s.Reserve))
	fixRoom := "make room on the data directory's disk, or keep fewer artifacts"
	if s.QuotaIsNearer() {
		fixRoom = "raise storage.max_total, or keep fewer artifacts"
	}
	switch {
	case s.Left() >= 0:
		report(OK, figures, "")
	case s.Free < s.Reserve/2 || time.Since(stored.RefusedAt) < recently:
		report(Fault, "there is no room for artifacts: "+figures, fixRoom)
	default:
		// A running server is about to evict.
		report(Warning, "the data directory is past a limit: "+figures, fixRoom)
	}
	if time.Since(stored.RefusedAt) < recently {
		report(Warning, "an upload was refused for lack of room at "+stored.RefusedAt.Format(time.RFC3339), fixRoom)
	}
	if time.Since(stored.EvictedAt) < recently {
		report(Warning, "files were evicted before their time, last at "+stored.EvictedAt.Format(time.RFC3339), fixRoom)
	}
	if s.LastKeptRun > 0 && stored.OldBytes > 0 {
		report(Warning, size(stored.OldBytes)+" of artifacts are from before the upgrade, and are not evicted to make room",
			"wait for storage.keep_artifacts to pass, or allow it by setting storage.max_total or storage.reserve")
	}
}

func (e *checker) checkHistory(ctx context.Context, report reporter) {
	stored, err := readDatabase(ctx, e.Database, (*store.Tx).Storage)
	switch keep := retention.Keep(e.config, stored); {
	case err != nil:
		report(Fault, err.Error(), fixDatabase)
	case keep == 0:
		report(Warning, "this database was upgraded, so runs, results and the history of closed threads are kept for ever, and it keeps growing",
			"set storage.keep_history, such as to 90d; who signed a merged pull request is always kept")
	default:
		// A run stays for as long as it has files.
		keep = max(keep, e.config.Storage.KeepLogs, e.config.Storage.KeepArtifacts)
		span := keep.String()
		if keep >= 2*day {
			span = fmt.Sprintf("%d days", keep/day)
		}
		report(OK, "runs are kept for "+span, "")
	}
}

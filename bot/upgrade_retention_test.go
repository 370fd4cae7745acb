package bot_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestTheReleasedDatabaseLosesNoHistoryToAnUpgrade(t *testing.T) {
	for engine, create := range engines {
		t.Run(engine, func(t *testing.T) {
			location, w := create(t), harness.New(t, storyPolicy)
			harness.LoadDatabase(w, filepath.Join(schemasDir, "8", engine+".gz"), location)
			w.Options.Database = location
			w.Restart(storyPolicy)
			before := harness.CountRows(t, location)
			stored := must.Get(store.Get(w.Context(), w.Bot.Parts().Store, (*store.Tx).Storage))
			must.Equal(t, stored, store.Storage{Upgraded: true, LastOldRun: int64(before["runs"])})

			w.Advance(1000 * 24 * time.Hour)
			w.OK(w.Bot.Parts().PruneHistory(w.Context()))
			must.Equal(t, harness.CountRows(t, location), before)
		})
	}
}

package bot_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestVetoesGoFirstInADatabaseOfSchema8(t *testing.T) {
	t.Parallel()
	for engine, database := range engines {
		t.Run(engine, func(t *testing.T) {
			location, w := database(t), scenarios[0].world(t, "sqlite")
			s := playStory(w)
			harness.LoadDatabase(w, filepath.Join(schemasDir, "8", engine+".gz"), location)
			// The green pull request's outbox holds a reaction and then a red check.
			db := harness.OpenSQL(location)
			for _, write := range [][2]string{
				{"reaction", `{"content":"eyes"}`},
				{store.WriteCheck, fmt.Sprintf(`{"head":%q,"verdict":"red","title":"Blocked","summary":"It was rejected."}`, s.signed.View().Head)},
			} {
				must.Get(db.Exec(`INSERT INTO outbox (repository_id, number, kind, desired, priority, created_at, body) VALUES ($1, $2, $3, $4, 0, 1, $5)`,
					w.Repo.ID(), s.signed.Number(), write[0], write[0] == store.WriteCheck, write[1]))
			}
			must.Get(db.Exec(`UPDATE lanes SET due_at = 1 WHERE kind = 'outbox' AND repository_id = $1 AND number = $2`, w.Repo.ID(), s.signed.Number()))
			w.OK(db.Close())

			s.signed.ExpectCheck("success")
			w.Options.Database = location
			w.Restart(storyPolicy)
			w.ReadStore(func(tx *store.Tx) error {
				w.Equal("an unfinished check may be green", must.Get(tx.MayBeGreen(w.Repo.ID(), s.running.View().Head)), false)
				return nil
			})
			w.FailRequests("POST", "/reactions")
			w.RunUntilIdle()
			w.Equal("green", s.signed.IsGreen(), false)
			s.unread.ExpectCheck("in_progress")
			w.Equal("check runs, of which the unfinished one is updated", len(s.unread.CheckRuns()), 1)
		})
	}
}

func TestAnOldBuildThatNeverStartedJoinsTheRepositoryOfItsSeries(t *testing.T) {
	for engine, create := range engines {
		t.Run(engine, func(t *testing.T) {
			location, w := create(t), harness.New(t, harness.Manual)
			harness.LoadDatabase(w, schemasDir+"/8/takeover-"+engine+".gz", location)
			db := harness.OpenSQL(location)
			must.Get(db.Exec(`INSERT INTO ib_series (name) VALUES ('main');
				INSERT INTO ibs (series, name, release_name, arch, cause, requester, slot, created_at, skipped_at)
				VALUES ('main', 'main_2026-03-01-1100', '', '', 'schedule', '', 1, 1, 1)`))
			w.OK(db.Close())
			w.Options.Database = location
			w.Restart(harness.WithBuild(harness.TwiceDaily))
			w.OK(w.Bot.Parts().FireSchedules(w.Context()))
			w.Equal("the repository", w.ExpectBuilds("01-1100 skipped")[0].Series.Repository, "acme/widgets")
		})
	}
}

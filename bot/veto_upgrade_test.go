package bot

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

func TestVetoesGoFirstInADatabaseOfSchema8(t *testing.T) {
	t.Parallel()
	for engine, database := range engines {
		t.Run(engine, func(t *testing.T) {
			location, w := database(t), tellings[0].world(t, "sqlite")
			s := w.playStory()
			loadDatabase(w, filepath.Join(schemasDir, "8", engine+".gz"), location)
			// The green pull request owes a reaction and then a red check.
			db := openSQL(location)
			for _, write := range [][2]string{
				{writeReaction, `{"content":"eyes"}`},
				{writeCheck, fmt.Sprintf(`{"head":%q,"verdict":"red","title":"Blocked","summary":"It was rejected."}`, s.signed.View().Head)},
			} {
				must(db.Exec(`INSERT INTO outbox (repository_id, number, kind, desired, priority, created_at, body) VALUES ($1, $2, $3, $4, 0, 1, $5)`,
					w.repo.ID(), s.signed.Number(), write[0], write[0] == writeCheck, write[1]))
			}
			must(db.Exec(`UPDATE lanes SET due_at = 1 WHERE kind = 'outbox' AND repository_id = $1 AND number = $2`, w.repo.ID(), s.signed.Number()))
			w.ok(db.Close())

			s.signed.expectCheck("success")
			w.options.Database = location
			w.restart(storyPolicy)
			w.ok(w.bot.store.Read(t.Context(), func(tx *store.Tx) error {
				w.equal("an unfinished check may be green", must(tx.MayBeGreen(w.repo.ID(), s.running.View().Head)), false)
				return nil
			}))
			w.fail("POST", "/reactions")
			w.settle()
			w.equal("green", s.signed.isGreen(), false)
			s.unread.expectCheck("in_progress")
			w.equal("check runs, of which the unfinished one is updated", len(s.unread.CheckRuns()), 1)
		})
	}
}

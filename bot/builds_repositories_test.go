package bot

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func buildingBoth(keys string) string {
	return building(keys) + "  - {repository: acme/tools, branch: main, " + keys + "}\n"
}

func (w *world) installTools(private bool) *fakegithub.Repo {
	tools := w.createRepo("acme/tools", private)
	w.settle()
	w.sweep()
	return tools
}

func TestTwoRepositoriesShareNothingOfTheirBuildsOfMain(t *testing.T) {
	onBothDatabases(t, buildingBoth(twiceDaily+", tag: true, open_issue: true"), func(w *world) {
		tools := w.installTools(false)
		w.pushTo(tools)
		w.passSlots(0)
		w.passSlots(time.Hour)
		const name = "main_2026-03-02-1100"
		w.expectBuilds("02-1100 running", "02-1100 running")
		w.equal("tags", []string{w.repo.Tag(name), tools.Tag(name)}, []string{w.repo.Tip("main"), tools.Tip("main")})
		caches := map[string]bool{}
		for range 2 {
			job := w.takeJob()
			caches[job.CacheScope] = true
			w.finish(job, "")
		}
		w.equal("caches", caches, map[string]bool{fmt.Sprint(w.repo.ID(), "-ib"): true, fmt.Sprint(tools.ID(), "-ib"): true})

		w.pushTo(tools)
		w.passSlots(12 * time.Hour)
		w.failSort()
		w.expectBuilds("02-1100 passed", "02-1100 passed", "02-2300 skipped", "02-2300 failed")
		w.expectOwnIssues()
		w.contains(tools.Thread(1).View().Body, "sort")

		ofWidgets := w.openStarted()
		w.failSort()
		w.contains(ofWidgets.result(), "1 new")
		ofTools := w.propose(tools, fakegithub.NewPull{})
		ofTools.say("core-signer", "please test")
		w.failSort()
		w.contains(ofTools.result(), "1 also in the IB")

		visitor := w.browser()
		w.contains(visitor.get("/runs/5").Body.String(), "/ibs/main_2026-03-02-2300?repository=acme%2ftools")
		for _, path := range []string{"/ibs/" + name + "?", "/api/v1/ibs/" + name + "?", "/ibs/tests/history?test=sort&series=main&"} {
			answer := visitor.get(path)
			w.equal(path, answer.Code, http.StatusBadRequest)
			w.contains(answer.Body.String(), "acme/tools, acme/widgets")
			answer = visitor.get(path + "repository=acme/widgets")
			w.equal(path, answer.Code, http.StatusOK)
			w.expectAbsent(answer.Body.String(), "acme/tools", "acme%2ftools")
		}
	})
}

func TestAPrivateRepositoryDoesNotMakeABuildsNameAmbiguous(t *testing.T) {
	w := newWorld(t, buildingBoth(twiceDaily))
	w.installTools(true)
	w.askForBuild()
	w.settle()
	const name = "main_2026-03-02-1000"
	visitor, admin := w.browser(), w.browser()
	for _, path := range []string{"/ibs", "/api/v1/ibs", "/ibs/" + name, "/ibs/tests/history?test=sort&series=main"} {
		answer := visitor.get(path)
		w.equal(path, answer.Code, http.StatusOK)
		w.expectAbsent(answer.Body.String(), "tools")
	}
	for _, path := range []string{"/api/v1/ibs", "/api/v1/ibs/" + name} {
		w.equal(path, visitor.get(path+"?repository=acme/tools").Body, visitor.get(path+"?repository=acme/none").Body)
	}
	admin.header.Set("Authorization", "Bearer "+must(w.bot.queue.CreateToken(w.Context(), queue.TokenSpec{Name: "operator", Role: queue.RoleAdmin})))
	w.contains(admin.get("/api/v1/ibs/"+name).Body.String(), "acme/tools, acme/widgets")
}

func TestASecondRepositoryHasMissedNoSlotOfTheFirst(t *testing.T) {
	w := newWorld(t, building(twiceDaily))
	w.passSlots(0)
	w.advance(2 * time.Hour)
	w.restart(buildingBoth(twiceDaily))
	w.installTools(false)
	w.passSlots(0)
	w.equal("the repository", w.expectBuilds("02-1100 running")[0].Series.Repository, "acme/widgets")
}

func TestASeriesOutlastsTheRenamingOfItsRepository(t *testing.T) {
	w := newWorld(t, building(twiceDaily))
	w.passSlots(0)
	w.passSlots(time.Hour)
	w.endJob("")
	w.ok(w.repo.Rename("gadgets"))
	w.settle()
	w.passSlots(12 * time.Hour)
	w.equal("the repository", w.expectBuilds("02-1100 passed", "02-2300 skipped")[0].Series.Repository, "acme/gadgets")
}

func TestAnOldBuildThatNeverStartedJoinsTheRepositoryOfItsSeries(t *testing.T) {
	for engine, create := range engines {
		t.Run(engine, func(t *testing.T) {
			location, w := create(t), newWorld(t, manual)
			loadDatabase(w, schemasDir+"/8/takeover-"+engine+".gz", location)
			db := openSQL(location)
			must(db.Exec(`INSERT INTO ib_series (name) VALUES ('main');
				INSERT INTO ibs (series, name, release_name, arch, cause, requester, slot, created_at, skipped_at)
				VALUES ('main', 'main_2026-03-01-1100', '', '', 'schedule', '', 1, 1, 1)`))
			w.ok(db.Close())
			w.options.Database = location
			w.restart(building(twiceDaily))
			w.ok(w.bot.fireSlots(w.Context(), w.bot.config.Load(), true))
			w.equal("the repository", w.expectBuilds("01-1100 skipped")[0].Series.Repository, "acme/widgets")
		})
	}
}

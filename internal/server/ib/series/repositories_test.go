package series_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

func buildingBoth(keys string) string {
	return harness.WithBuild(keys) + "  - {repository: acme/tools, branch: main, " + keys + "}\n"
}

func installTools(w *harness.World, private bool) *fakegithub.Repo {
	tools := w.CreateRepo("acme/tools", private)
	w.RunUntilIdle()
	w.Sweep()
	return tools
}

func TestTwoRepositoriesShareNothingOfTheirBuildsOfMain(t *testing.T) {
	harness.OnBothDatabases(t, buildingBoth(harness.TwiceDaily+", tag: true, open_issue: true"), func(w *harness.World) {
		tools := installTools(w, false)
		w.PushTo(tools)
		w.RunSchedules(0)
		w.RunSchedules(time.Hour)
		const name = "main_2026-03-02-1100"
		w.ExpectBuilds("02-1100 running", "02-1100 running")
		w.Equal("tags", []string{w.Repo.Tag(name), tools.Tag(name)}, []string{w.Repo.Tip("main"), tools.Tip("main")})
		caches := map[string]bool{}
		for range 2 {
			job := w.TakeJob()
			caches[job.CacheScope] = true
			w.Finish(job, "")
		}
		w.Equal("caches", caches, map[string]bool{fmt.Sprint(w.Repo.ID(), "-ib"): true, fmt.Sprint(tools.ID(), "-ib"): true})

		w.PushTo(tools)
		w.RunSchedules(12 * time.Hour)
		w.FailSort()
		w.ExpectBuilds("02-1100 passed", "02-1100 passed", "02-2300 skipped", "02-2300 failed")
		w.ExpectOwnIssues()
		w.Contains(tools.Thread(1).View().Body, "sort")

		ofWidgets := w.OpenStarted()
		w.FailSort()
		w.Contains(ofWidgets.ResultComment(), "1 new")
		ofTools := w.Propose(tools, fakegithub.NewPull{})
		ofTools.Say("core-signer", "please test")
		w.FailSort()
		w.Contains(ofTools.ResultComment(), "1 also in the IB")

		visitor := w.Browser()
		w.Contains(visitor.Get("/runs/5").Body.String(), "/ibs/main_2026-03-02-2300?repository=acme%2ftools")
		for _, path := range []string{"/ibs/" + name + "?", "/api/v1/ibs/" + name + "?", "/ibs/tests/history?test=sort&series=main&"} {
			answer := visitor.Get(path)
			w.Equal(path, answer.Code, http.StatusBadRequest)
			w.Contains(answer.Body.String(), "acme/tools, acme/widgets")
			answer = visitor.Get(path + "repository=acme/widgets")
			w.Equal(path, answer.Code, http.StatusOK)
			w.ExpectAbsent(answer.Body.String(), "acme/tools", "acme%2ftools")
		}
	})
}

func TestAPrivateRepositoryDoesNotMakeABuildsNameAmbiguous(t *testing.T) {
	w := harness.New(t, buildingBoth(harness.TwiceDaily))
	installTools(w, true)
	w.RequestBuild()
	w.RunUntilIdle()
	const name = "main_2026-03-02-1000"
	visitor, admin := w.Browser(), w.Browser()
	for _, path := range []string{"/ibs", "/api/v1/ibs", "/ibs/" + name, "/ibs/tests/history?test=sort&series=main"} {
		answer := visitor.Get(path)
		w.Equal(path, answer.Code, http.StatusOK)
		w.ExpectAbsent(answer.Body.String(), "tools")
	}
	for _, path := range []string{"/api/v1/ibs", "/api/v1/ibs/" + name} {
		w.Equal(path, visitor.Get(path+"?repository=acme/tools").Body, visitor.Get(path+"?repository=acme/none").Body)
	}
	admin.Header.Set("Authorization", "Bearer "+w.NewToken(queue.TokenSpec{Name: "operator", Role: queue.RoleAdmin}))
	w.Contains(admin.Get("/api/v1/ibs/"+name).Body.String(), "acme/tools, acme/widgets")
}

func TestASecondRepositoryHasMissedNoSlotOfTheFirst(t *testing.T) {
	w := harness.New(t, harness.WithBuild(harness.TwiceDaily))
	w.RunSchedules(0)
	w.Advance(2 * time.Hour)
	w.Restart(buildingBoth(harness.TwiceDaily))
	installTools(w, false)
	w.RunSchedules(0)
	w.Equal("the repository", w.ExpectBuilds("02-1100 running")[0].Series.Repository, "acme/widgets")
}

func TestASeriesOutlastsTheRenamingOfItsRepository(t *testing.T) {
	w := harness.New(t, harness.WithBuild(harness.TwiceDaily))
	w.RunSchedules(0)
	w.RunSchedules(time.Hour)
	w.EndJob("")
	w.OK(w.Repo.Rename("gadgets"))
	w.RunUntilIdle()
	w.RunSchedules(12 * time.Hour)
	w.Equal("the repository", w.ExpectBuilds("02-1100 passed", "02-2300 skipped")[0].Series.Repository, "acme/gadgets")
	for _, name := range []string{"acme/widgets", "acme/gadgets"} {
		w.Equal("a trigger for "+name, w.PostAsAdmin("ibs", `{"repository": "`+name+`"}`).Code, http.StatusOK)
	}
}

func TestAParkedSeriesHoldsUpNoOtherOfItsName(t *testing.T) {
	harness.OnBothDatabases(t, buildingBoth(harness.TwiceDaily), func(w *harness.World) {
		tools := installTools(w, false)
		mend := w.FailRequests(http.MethodGet, fmt.Sprint(tools.ID(), "/git/ref/"))
		w.RequestBuild()
		w.WaitUntilParked()
		w.ExpectParked("acme/tools:main builds")
		w.Equal("the other's state", w.AllBuilds()[0].RunID != 0, true)
		mend()
		w.Equal("the retry", w.PostAsAdmin("parked/retry", `{"name": "acme/tools:main"}`).Code, http.StatusOK)
		w.RunUntilIdle()
		w.ExpectParked()
		w.Equal("its state", w.AllBuilds()[1].State, "running")
	})
}

func TestAMissedSlotOutlastsChangesToAnotherRepositorysSeries(t *testing.T) {
	const yearly = "  - {repository: acme/tools, branch: main, schedule: '0 0 1 1 *'}\n"
	alone := harness.WithBuild(harness.TwiceDaily)
	first, second := alone+yearly, strings.Replace(alone, "integration_builds:\n", "integration_builds:\n"+yearly, 1)
	for name, configs := range map[string][2]string{
		"added before": {alone, second}, "moved up": {first, second}, "moved down": {second, first}, "removed": {second, alone},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, configs[0])
			w.RunSchedules(0)
			w.Advance(2 * time.Hour)
			w.Restart(configs[1])
			w.RunSchedules(0)
			w.ExpectBuilds("02-1100 running")
		})
	}
}

func TestArchitecturesOfTwoRepositoriesAgreeOnTheCommitsThatTheyTag(t *testing.T) {
	w := harness.New(t, harness.WithBuild("archs: el8, tag: true")+
		"  - {repository: acme/tools, branch: main, with: {acme/widgets: main}, archs: el9, tag: true}\ntargets: {archs: [el8, el9]}\n")
	tools := installTools(w, false)
	mend := w.FailRequests(http.MethodGet, fmt.Sprint(tools.ID(), "/git/ref/"))
	w.RequestBuild()
	w.WaitUntilParked()
	pinned := w.Repo.Tip("main")
	w.PushTo(w.Repo)
	mend()
	w.PostAsAdmin("parked/retry", `{"all": true}`)
	w.RunUntilIdle()
	for _, build := range w.ExpectBuilds("02-0900 running", "02-0900 running") {
		commit, _ := build.Commit(w.Repo.ID())
		w.Equal(build.Target.Arch, []string{commit.SHA, commit.Tag}, []string{pinned, "made"})
	}
}

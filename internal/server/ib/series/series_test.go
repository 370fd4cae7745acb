package series_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestASlotFiresOnceAcrossReplicasRestartsAndDowntime(t *testing.T) {
	policy := harness.WithBuild(harness.TwiceDaily)
	harness.OnBothDatabases(t, policy, func(w *harness.World) {
		w.RunSchedules(0)
		w.ExpectBuilds()
		w.Wait(time.Hour)
		w.ExpectBuilds() // Step fires no slot

		w.OnThreeReplicas(func(replica bot.Parts) error { return replica.FireSchedules(w.Context()) })
		w.Restart(policy)
		w.RunSchedules(time.Second)
		w.ExpectBuilds("02-1100 running")
		w.EndJob("")

		w.PushTo(w.Repo)
		w.Advance(71 * time.Hour)
		w.Contains(w.Scrape(), "pleasetest_ib_overdue 1")
		w.Restart(policy)
		w.RunSchedules(0)
		w.ExpectBuilds("02-1100 passed", "04-2300 running")
		w.Contains(w.Scrape(), "pleasetest_ib_overdue 0", "pleasetest_ib_last_build_age_seconds 255600")

		// Neither a new schedule nor one that comes back has missed anything.
		w.ReloadWith(harness.WithBuild(`schedule: "0 0 1 1 *"`))
		w.RunSchedules(0)
		w.ReloadWith(policy)
		w.RunSchedules(24 * time.Hour)
		w.ExpectBuilds("02-1100 passed", "04-2300 running")
	})
}

func TestRunFiresASlotAndStartsItsJob(t *testing.T) {
	w := harness.New(t, harness.WithBuild(harness.TwiceDaily))
	w.RunSchedules(0)
	w.Advance(time.Hour)
	defer w.RunInBackground(w.Bot)()
	must.Eventually(t, "a build to start", func() bool { b := w.AllBuilds(); return len(b) > 0 && b[0].State != ib.Waiting })
	w.ExpectBuilds("02-1100 running")
}

func TestAnUnchangedBuildIsSkippedOnlyAfterAVerdict(t *testing.T) {
	harness.OnBothDatabases(t, harness.WithBuild(harness.TwiceDaily), func(w *harness.World) {
		w.RunSchedules(0)
		w.RunSchedules(time.Hour)
		first := w.AllBuilds()[0]
		w.WriteStore(func(tx *store.Tx) error {
			return w.Queue().Cancel(tx, ci.Owner{Origin: ci.OriginIB, RepositoryID: first.Commits[0].RepositoryID, Number: int(first.ID)}, "")
		})
		w.RunSchedules(12 * time.Hour)
		w.EndJob("it does not compile")
		w.RunSchedules(12 * time.Hour)
		w.RequestBuild()
		w.RequestBuild()
		w.RunUntilIdle()
		w.EndJob("")
		w.EndJob("")
		w.ReloadWith(strings.Replace(harness.WithBuild(harness.TwiceDaily), "make", "make all", 1))
		w.RunSchedules(12 * time.Hour)
		builds := w.ExpectBuilds("02-1100 cancelled", "02-2300 failed", "03-1100 skipped", "03-1100-2 passed", "03-1100-3 passed", "03-2300 running")
		w.Equal("why", builds[2].Detail, "nothing has changed since main_2026-03-02-2300")

		w.ReadStore(func(tx *store.Tx) error {
			var baselines []int64
			for _, b := range must.Get(tx.FinishedIBs(builds[5].Filter(builds[5].Commits[0]), len(builds))) {
				baselines = append(baselines, b.RunID)
			}
			w.Equal("baselines", baselines, []int64{builds[4].RunID, builds[3].RunID, builds[1].RunID})
			return nil
		})
	})
}

func TestAFailedBuildIsRepeatedIfAJobCameToNoVerdict(t *testing.T) {
	w := harness.New(t, strings.Replace(harness.WithBuild(harness.TwiceDaily), "build: make", "build: make\n      lint: make lint", 1))
	w.RunSchedules(0)
	w.RunSchedules(time.Hour)
	w.EndJob("it does not compile")
	for range queue.MaxTries {
		w.Advance(10 * time.Minute)
		w.OK(w.Runner.Finish(w.Context(), w.TakeJob().Lease, protocol.Result{Outcome: protocol.OutcomeInfraError, Detail: "the disk is full"}))
	}
	w.RunSchedules(12 * time.Hour)
	w.ExpectBuilds("02-1100 failed", "02-2300 running")
}

func TestABuildWaitsVisiblyForItsBranchesAndTagsThem(t *testing.T) {
	policy := strings.Replace(harness.WithBuild("with: {acme/recipes: stable}, tag: true"), "build: make", "build: {run: make, when: {paths: [src/]}}", 1)
	harness.OnBothDatabases(t, policy, func(w *harness.World) {
		recipes := w.CreateRepo("acme/recipes", false)
		mend := w.FailRequests(http.MethodGet, "/git/ref/")
		w.RequestBuild()
		w.RunUntilIdle()
		w.Contains(w.ExpectBuilds("02-0900 waiting")[0].Detail, "status 502")
		mend()
		w.Wait(time.Hour)
		w.Contains(w.ExpectBuilds("02-0900 waiting")[0].Detail, "cannot read the branch stable of acme/recipes")
		w.Contains(w.Scrape(), "pleasetest_ib_overdue 1")

		const name = "main_2026-03-02-0900"
		old := recipes.Tip("main")
		w.OK(recipes.CreateTag(name, old))
		w.OK(recipes.CreateBranch("stable", w.PushTo(recipes)))
		w.GitHub.FailNext(http.MethodPost, "/git/refs", fakegithub.Fault{AfterEffect: true})
		w.Wait(time.Minute)
		w.Wait(time.Minute)
		commits := w.ExpectBuilds("02-0900 running")[0].Commits
		w.Equal("pins", []string{commits[0].SHA, commits[1].SHA}, []string{w.Repo.Tip("main"), recipes.Tip("stable")})
		w.Equal("tags", []string{w.Repo.Tag(name), recipes.Tag(name)}, []string{commits[0].SHA, old})
		w.Equal("their states", []string{commits[0].Tag, commits[1].Tag}, []string{ib.TagMade, ib.TagRefused})
		w.Contains(commits[1].TagProblem, "already exists, on "+old)
		w.Equal("the job's variable", w.TakeJob().Env["PLEASETEST_IB"], name)
	})
}

func TestABurstOfMergesCollapsesIntoOneMoreBuild(t *testing.T) {
	harness.OnBothDatabases(t, harness.WithBuild("after_merge: true"), func(w *harness.World) {
		w.ExpectBuilds("02-0900 running")
		var tip string
		for range 2 {
			tip = w.PushTo(w.Repo)
			w.RunUntilIdle()
		}
		w.OK(w.Repo.CreateBranch("other", ""))
		w.Sweep()
		w.ExpectBuilds("02-0900 running", "02-0900-2 skipped", "02-0900-3 waiting")
		w.EndJob("")
		w.RunUntilIdle()
		w.EndJob("")
		w.Sweep()
		w.Equal("the commit", w.ExpectBuilds("02-0900 passed", "02-0900-2 skipped", "02-0900-3 passed")[2].Commits[0].SHA, tip)
	})
}

func TestPollingFindsAMerge(t *testing.T) {
	w := harness.New(t, harness.WithBuild("after_merge: true"), harness.Polling)
	w.EndJob("")
	w.PushTo(w.Repo)
	w.Wait(time.Minute)
	w.ExpectBuilds("02-0900 passed")
	w.Sweep()
	w.Sweep()
	w.ExpectBuilds("02-0900 passed", "02-0901 running")
}

func TestArchitecturesShareANameAndItsCommits(t *testing.T) {
	w := harness.New(t, harness.WithBuild("archs: [amd64, arm64]")+"targets: {archs: [amd64, arm64]}\n")
	var reads int
	w.GitHub.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/git/ref/") {
			reads++
			w.PushTo(w.Repo)
		}
		next.ServeHTTP(rw, r)
	})
	w.RequestBuild()
	w.RunUntilIdle()
	builds := w.ExpectBuilds("02-0900 running", "02-0900 running")
	w.Equal("pushes in between", reads, 2)
	w.Equal("the commit", builds[1].Commits[0].SHA, builds[0].Commits[0].SHA)
}

func TestATagThatNeedsThePermissionForWorkflowsSaysSo(t *testing.T) {
	w := harness.New(t, harness.WithBuild("tag: true"))
	w.RequestBuild()
	w.Intercept(http.MethodPost, "/git/refs", func(rw http.ResponseWriter, r *http.Request, github http.Handler) {
		_, _ = w.Repo.Commit("main", w.Change(".github/workflows/lint.yml"))
		github.ServeHTTP(rw, r)
	})
	w.RunUntilIdle()
	w.Contains(w.ExpectBuilds("02-0900 running")[0].Commits[0].TagProblem, "lacks workflows: write")
}

func TestAnAnnotatedTagIsJudgedByItsCommit(t *testing.T) {
	for _, state := range []string{ib.TagMade, ib.TagRefused} {
		t.Run(state, func(t *testing.T) {
			w := harness.New(t, harness.WithBuild(`schedule: "0 3 * * *", tag: true`))
			tagged := w.Repo.Tip("main")
			w.OK(w.Repo.CreateAnnotatedTag("main_2026-03-02-0900", tagged))
			if state == ib.TagRefused {
				w.PushTo(w.Repo)
			}
			w.RequestBuild()
			w.RunUntilIdle()
			commit := w.ExpectBuilds("02-0900 running")[0].Commits[0]
			w.Equal("the tag's state", commit.Tag, state)
			if state == ib.TagRefused {
				w.Contains(commit.TagProblem, "already exists, on "+tagged)
			}
		})
	}
}

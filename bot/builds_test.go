package bot

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// building returns a policy with one integration build of acme/widgets.
func building(keys string) string {
	return manual + "integration_builds:\n  - {repository: acme/widgets, branch: main, " + keys + "}\n"
}

// The world starts at 10:00 in Zurich.
const twiceDaily = `schedule: "0 11,23 * * *", time_zone: Europe/Zurich`

func (w *world) askForBuild() {
	w.Helper()
	w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error {
		_, err := ib.Trigger(tx, w.bot.config.Load().IntegrationBuilds, "admin")
		return err
	}))
}

// passSlots moves the clock and does what Run would.
func (w *world) passSlots(d time.Duration) {
	w.Helper()
	w.advance(d)
	w.ok(w.bot.fireSlots(w.Context(), w.bot.config.Load(), true))
	w.settle()
}

// allBuilds returns the oldest first.
func (w *world) allBuilds() (builds []ib.Build) {
	w.Helper()
	w.ok(w.bot.store.Read(w.Context(), func(tx *store.Tx) (err error) {
		builds, err = ib.List(tx, store.Series{}, 0, 100)
		return err
	}))
	slices.Reverse(builds)
	return builds
}

func (w *world) expectBuilds(want ...string) []ib.Build {
	w.Helper()
	var got []string
	builds := w.allBuilds()
	for _, b := range builds {
		got = append(got, fmt.Sprint(strings.TrimPrefix(b.Name, "main_2026-03-"), " ", b.State))
	}
	w.equal("builds", got, want)
	return builds
}

func (w *world) pushTo(repo *fakegithub.Repo) string {
	return must(repo.Commit("main", w.change("src/direct.cc")))
}

func (w *world) scrape() string {
	return w.serve(httptest.NewRequest(http.MethodGet, "/metrics", nil)).Body.String()
}

func TestASlotFiresOnceAcrossReplicasRestartsAndDowntime(t *testing.T) {
	policy := building(twiceDaily)
	onBothDatabases(t, policy, func(w *world) {
		w.passSlots(0)
		w.expectBuilds()
		w.wait(time.Hour)
		w.expectBuilds() // Step fires no slot

		var replicas sync.WaitGroup
		for range 3 {
			replica := must(New(w.Context(), w.options))
			defer replica.Close()
			replicas.Go(func() {
				if err := replica.fireSlots(w.Context(), replica.config.Load(), true); err != nil {
					w.Error(err)
				}
			})
		}
		replicas.Wait()
		w.restart(policy)
		w.passSlots(time.Second)
		w.expectBuilds("02-1100 running")
		w.endJob("")

		w.pushTo(w.repo)
		w.advance(71 * time.Hour)
		w.contains(w.scrape(), "pleasetest_ib_overdue 1")
		w.restart(policy)
		w.passSlots(0)
		w.expectBuilds("02-1100 passed", "04-2300 running")
		w.contains(w.scrape(), "pleasetest_ib_overdue 0")
		w.contains(w.scrape(), "pleasetest_ib_last_build_age_seconds 255600")

		// Neither a new schedule nor one that comes back has missed anything.
		w.ok(w.bot.Reload(w.Context(), parse(building(`schedule: "0 0 1 1 *"`))))
		w.passSlots(0)
		w.ok(w.bot.Reload(w.Context(), parse(policy)))
		w.passSlots(24 * time.Hour)
		w.expectBuilds("02-1100 passed", "04-2300 running")
	})
}

func TestRunFiresASlotAndStartsItsJob(t *testing.T) {
	w := newWorld(t, building(twiceDaily))
	w.passSlots(0)
	w.advance(time.Hour)
	ctx, stop := context.WithCancel(w.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = w.bot.Run(ctx) })
	defer running.Wait()
	defer stop()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if builds := w.allBuilds(); len(builds) > 0 && builds[0].State != ib.Waiting {
			break
		}
	}
	w.expectBuilds("02-1100 running")
}

func TestAnUnchangedBuildIsSkippedOnlyAfterAVerdict(t *testing.T) {
	onBothDatabases(t, building(twiceDaily), func(w *world) {
		w.passSlots(0)
		w.passSlots(time.Hour)
		first := w.allBuilds()[0]
		w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error {
			return w.bot.queue.Cancel(tx, ci.Owner{Origin: ci.OriginIB, RepositoryID: first.Commits[0].RepositoryID, Number: int(first.ID)}, "")
		}))
		w.passSlots(12 * time.Hour)
		w.endJob("it does not compile")
		w.passSlots(12 * time.Hour)
		w.askForBuild()
		w.askForBuild()
		w.settle()
		w.endJob("")
		w.endJob("")
		w.ok(w.bot.Reload(w.Context(), parse(strings.Replace(building(twiceDaily), "make", "make all", 1))))
		w.passSlots(12 * time.Hour)
		builds := w.expectBuilds("02-1100 cancelled", "02-2300 failed", "03-1100 skipped", "03-1100-2 passed", "03-1100-3 passed", "03-2300 running")
		w.equal("why", builds[2].Detail, "nothing has changed since main_2026-03-02-2300")

		w.ok(w.bot.store.Read(w.Context(), func(tx *store.Tx) error {
			var baselines []int64
			for _, b := range must(ib.Newest(tx, w.bot.config.Load().IntegrationBuilds[0])) {
				baselines = append(baselines, b.RunID)
			}
			w.equal("baselines", baselines, []int64{builds[4].RunID, builds[3].RunID, builds[1].RunID})
			return nil
		}))
	})
}

func TestAFailedBuildIsRepeatedIfAJobCameToNoVerdict(t *testing.T) {
	w := newWorld(t, strings.Replace(building(twiceDaily), "build: make", "build: make\n      lint: make lint", 1))
	w.passSlots(0)
	w.passSlots(time.Hour)
	w.endJob("it does not compile")
	for range queue.MaxTries {
		w.advance(10 * time.Minute)
		w.ok(w.runner.Finish(w.Context(), w.takeJob().Lease, protocol.Result{Outcome: protocol.OutcomeInfraError, Detail: "the disk is full"}))
	}
	w.passSlots(12 * time.Hour)
	w.expectBuilds("02-1100 failed", "02-2300 running")
}

func TestABuildWaitsVisiblyForItsBranchesAndTagsThem(t *testing.T) {
	policy := strings.Replace(building("with: {acme/recipes: stable}, tag: true"), "build: make", "build: {run: make, when: {paths: [src/]}}", 1)
	onBothDatabases(t, policy, func(w *world) {
		recipes := w.createRepo("acme/recipes", false)
		mend := w.fail(http.MethodGet, "/git/ref/")
		w.askForBuild()
		w.settle()
		w.contains(w.expectBuilds("02-0900 waiting")[0].Detail, "status 502")
		mend()
		w.wait(time.Hour)
		w.contains(w.expectBuilds("02-0900 waiting")[0].Detail, "cannot read the branch stable of acme/recipes")
		w.contains(w.scrape(), "pleasetest_ib_overdue 1")

		const name = "main_2026-03-02-0900"
		old := recipes.Tip("main")
		w.ok(recipes.CreateTag(name, old))
		w.ok(recipes.CreateBranch("stable", w.pushTo(recipes)))
		w.github.FailNext(http.MethodPost, "/git/refs", fakegithub.Fault{AfterEffect: true})
		w.wait(time.Minute)
		w.wait(time.Minute)
		commits := w.expectBuilds("02-0900 running")[0].Commits
		w.equal("pins", []string{commits[0].SHA, commits[1].SHA}, []string{w.repo.Tip("main"), recipes.Tip("stable")})
		w.equal("tags", []string{w.repo.Tag(name), recipes.Tag(name)}, []string{commits[0].SHA, old})
		w.equal("their states", []string{commits[0].Tag, commits[1].Tag}, []string{ib.TagMade, ib.TagRefused})
		w.contains(commits[1].TagProblem, "already exists, on "+old)
		w.equal("the job's variable", w.takeJob().Env["PLEASETEST_IB"], name)
	})
}

func TestABurstOfMergesCollapsesIntoOneMoreBuild(t *testing.T) {
	onBothDatabases(t, building("after_merge: true"), func(w *world) {
		w.expectBuilds("02-0900 running")
		var tip string
		for range 2 {
			tip = w.pushTo(w.repo)
			w.settle()
		}
		w.ok(w.repo.CreateBranch("other", ""))
		w.sweep()
		w.expectBuilds("02-0900 running", "02-0900-2 skipped", "02-0900-3 waiting")
		w.endJob("")
		w.settle()
		w.endJob("")
		w.sweep()
		w.equal("the commit", w.expectBuilds("02-0900 passed", "02-0900-2 skipped", "02-0900-3 passed")[2].Commits[0].SHA, tip)
	})
}

func TestPollingFindsAMerge(t *testing.T) {
	w := newWorld(t, building("after_merge: true"), polling)
	w.endJob("")
	w.pushTo(w.repo)
	w.wait(time.Minute)
	w.expectBuilds("02-0900 passed")
	w.sweep()
	w.sweep()
	w.expectBuilds("02-0900 passed", "02-0901 running")
}

func TestArchitecturesShareANameAndItsCommits(t *testing.T) {
	w := newWorld(t, building("archs: [amd64, arm64]")+"targets: {archs: [amd64, arm64]}\n")
	var reads int
	w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/git/ref/") {
			reads++
			w.pushTo(w.repo)
		}
		next.ServeHTTP(rw, r)
	})
	w.askForBuild()
	w.settle()
	builds := w.expectBuilds("02-0900 running", "02-0900 running")
	w.equal("pushes in between", reads, 2)
	w.equal("the commit", builds[1].Commits[0].SHA, builds[0].Commits[0].SHA)
}

func TestAnAnnotatedTagIsJudgedByItsCommit(t *testing.T) {
	for _, state := range []string{ib.TagMade, ib.TagRefused} {
		t.Run(state, func(t *testing.T) {
			w := newWorld(t, building(`schedule: "0 3 * * *", tag: true`))
			tagged := w.repo.Tip("main")
			w.ok(w.repo.CreateAnnotatedTag("main_2026-03-02-0900", tagged))
			if state == ib.TagRefused {
				w.pushTo(w.repo)
			}
			w.askForBuild()
			w.settle()
			commit := w.expectBuilds("02-0900 running")[0].Commits[0]
			w.equal("the tag's state", commit.Tag, state)
			if state == ib.TagRefused {
				w.contains(commit.TagProblem, "already exists, on "+tagged)
			}
		})
	}
}

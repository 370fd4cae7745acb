package bot

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	accepting = withBaseline + "accept_ib_failures: true\n"
	// toolsBuild takes in acme/widgets through `with`.
	toolsBuild = "  - {repository: acme/tools, branch: stable, with: {acme/widgets: main}}\n"

	sortFails, sortPasses = true, false
)

// endSort ends a job whose one test is sort.
func (w *world) endSort(job *protocol.Assignment, fails bool) {
	w.Helper()
	results, detail := report.Results{Counts: report.Counts{Passed: 1}, Passed: report.NewTestSet("sort")}, ""
	if fails {
		failure := report.Case{Test: "sort", Status: report.Failed, Finding: report.Finding{Headline: "Assertion `sorted' failed"}}
		results, detail = report.Results{Counts: report.Counts{Failed: 1}, Failures: []report.Case{failure}}, "1 test failed"
	}
	results.Numbers = map[string]float64{"memory": 100}
	w.ok(w.runner.SendResults(w.Context(), job.Lease, results))
	w.finish(job, detail)
	w.settle()
}

// startSeries starts one of the configured builds, and returns its job. Its runner leaves a pull request's job running.
func (w *world) startSeries(index int) *protocol.Assignment {
	w.Helper()
	w.advance(time.Second)
	w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error {
		_, err := ib.Trigger(tx, w.bot.config.Load().IntegrationBuilds[index:index+1], "admin")
		return err
	}))
	w.settle()
	id := fmt.Sprint(w.serial.Add(1))
	return must(w.runner.Claim(w.Context(), protocol.Claim{Runner: "builder", Session: id, Key: id, CPUSlotFree: true}))
}

func (w *world) buildSort(fails bool) (name string) {
	w.Helper()
	job := w.startSeries(0)
	w.endSort(job, fails)
	return job.Env["PLEASETEST_IB"]
}

// pushAndBuild returns the new commit.
func (w *world) pushAndBuild(fails bool) string {
	w.Helper()
	commit := w.pushTo(w.repo)
	w.buildSort(fails)
	return commit
}

func (w *world) resetMain(commit string) {
	w.ok(w.repo.ResetBranch("main", commit))
	w.settle()
}

func (t thread) lastResult() string {
	results := t.botComments(string(labels.RunResult))
	return results[len(results)-1].Body
}

func (w *world) addTools() {
	w.ok(w.createRepo("acme/tools", false).CreateBranch("stable", ""))
	w.settle()
	w.sweep()
}

// leaveArtifacts gives a job an archive that holds its run's id.
func (w *world) leaveArtifacts(job *protocol.Assignment) *protocol.Assignment {
	w.Helper()
	w.ok(w.runner.UploadArtifacts(w.Context(), job.Lease, strings.NewReader(fmt.Sprint(job.Run))))
	return job
}

// prunedRuns lets all files expire, and returns those of some runs whose artifacts are then gone.
func (w *world) prunedRuns(runs ...int64) (pruned []int64) {
	w.Helper()
	w.advance(400 * 24 * time.Hour)
	w.ok(w.bot.queue.Tick(w.Context()))
	w.ok(w.bot.store.Read(w.Context(), func(tx *store.Tx) error {
		for _, id := range runs {
			if must(w.bot.queue.RunByID(tx, id)).Jobs[0].ArtifactBytes == 0 {
				pruned = append(pruned, id)
			}
		}
		return nil
	}))
	return pruned
}

func withArtifacts(policy string) string {
	return strings.Replace(policy, "build: make", "build: {run: make, artifacts: [out], baseline_artifacts: [build]}", 1)
}

func TestABranchsOwnBuildComesFirst(t *testing.T) {
	onBothDatabases(t, withArtifacts(withBaseline+toolsBuild), func(w *world) {
		w.addTools()
		other := w.leaveArtifacts(w.startSeries(1))
		w.endSort(other, sortFails)
		early := w.openStarted()
		job := w.takeJob()
		w.equal("artifacts without a build of its own", job.Baseline.Run, other.Run)
		w.endSort(job, sortFails)
		w.contains(early.result(), "1 also in the IB")
		w.ok(early.Close("contributor"))

		own := w.leaveArtifacts(w.startSeries(0))
		w.endSort(own, sortPasses)
		w.endSort(w.leaveArtifacts(w.startSeries(1)), sortFails)
		w.equal("pruned", w.prunedRuns(own.Run, other.Run), []int64{other.Run})
		pull := w.openStarted()
		job = w.takeJob()
		w.equal("artifacts", job.Baseline.Run, own.Run)
		w.endSort(job, sortFails)
		w.contains(pull.result(), "(IB): 1 new.")
	})
}

func TestAnotherRepositorysBuildsTeachNoFlakiness(t *testing.T) {
	w := newWorld(t, withBaseline+toolsBuild)
	w.addTools()
	for range 2 {
		w.endSort(w.startSeries(1), sortFails)
		w.pushAndBuild(sortPasses)
	}
	pull := w.openStarted()
	w.endSort(w.takeJob(), sortFails)
	w.contains(pull.result(), "(IB): 1 new.")
}

func TestAnotherRepositorysBuildsDoNotHideABrokenBranch(t *testing.T) {
	w := newWorld(t, building("open_issue: true")+toolsBuild)
	w.addTools()
	w.buildSort(sortPasses)
	for range 31 {
		w.endSort(w.startSeries(1), sortPasses)
	}
	w.pushAndBuild(sortFails)
	w.expectOwnIssues("open")
}

func TestARetestKeepsItsBaselineAndTellsOfTheFix(t *testing.T) {
	onBothDatabases(t, withBaseline, func(w *world) {
		broken := w.buildSort(sortFails)
		pull := w.openStarted()
		w.endSort(w.takeJob(), sortFails)
		w.contains(pull.status(), "`retest`")
		for _, fails := range []bool{sortFails, sortPasses} {
			w.pushAndBuild(fails)
			checks := pull.CheckRuns()
			for _, text := range []string{pull.status(), checks[len(checks)-1].Summary} {
				w.equal("advises a retest", strings.Contains(text, "`retest`"), fails)
				w.equal("tells of a fix", strings.Contains(text, "take in the fix"), !fails)
			}
		}
		w.contains(pull.result(), "1 also in the IB")
		pull.say("core-signer", "retest")
		from := w.mark()
		w.endSort(w.takeJob(), sortFails)
		w.equal("reads", w.requests(from, http.MethodGet, ""), 0)
		w.contains(pull.lastResult(), "1 also in the IB")
		w.contains(pull.lastResult(), broken+"`")
		w.restart(withBaseline)
		pull.say("core-signer", "+1")
		checks := pull.CheckRuns()
		for _, text := range []string{pull.lastResult(), pull.status(), checks[len(checks)-1].Summary, checks[len(checks)-1].Text} {
			w.contains(text, "`please test` would take in the fix")
			w.expectAbsent(text, "retest")
		}
		for _, path := range []string{"/api/v1/pulls", fmt.Sprint("/threads/acme/widgets/", pull.Number())} {
			w.contains(w.visitor().text(path, http.StatusOK), "would take in the fix")
		}

		pull.say("core-signer", "please test")
		w.endSort(w.takeJob(), sortFails)
		w.contains(pull.lastResult(), "(IB): 1 new.")
		w.expectAbsent(pull.lastResult()+pull.status(), "take in the fix")
	})
}

func TestTheBaselineFollowsAncestry(t *testing.T) {
	const isNew, known, unknown = "(IB): 1 new.", "(IB): 1 also in the IB.", "(IB): 1 unknown."
	nothing := func(*world) {}
	for name, c := range map[string]struct {
		before, during func(*world)
		want           string
		reads          int
	}{
		"a later build breaks": {
			func(w *world) { w.buildSort(sortPasses) }, func(w *world) { w.pushAndBuild(sortFails) }, isNew, 0,
		},
		"only a later build": {nothing, func(w *world) { w.pushAndBuild(sortFails) }, unknown, 1},
		"the base is built meanwhile": {
			func(w *world) { w.buildSort(sortPasses); w.pushTo(w.repo) },
			func(w *world) { w.buildSort(sortFails); w.pushAndBuild(sortPasses) }, known, 0,
		},
		"more later builds than are searched": {
			func(w *world) { w.buildSort(sortFails) },
			func(w *world) {
				for range 31 {
					w.pushAndBuild(sortPasses)
				}
			}, known, 0,
		},
		"a rewrite drops many builds": {
			func(w *world) {
				good := w.pushAndBuild(sortPasses)
				for range 15 {
					w.pushAndBuild(sortFails)
				}
				w.resetMain(good)
				w.pushTo(w.repo)
			}, nothing, isNew, 4,
		},
		"an older commit is built again": {
			func(w *world) {
				broken, fixed := w.pushTo(w.repo), w.pushAndBuild(sortPasses)
				w.resetMain(broken)
				w.buildSort(sortFails)
				w.resetMain(fixed)
				w.pushTo(w.repo)
			}, nothing, isNew, 2,
		},
		"a commit below the base is built meanwhile": {
			func(w *world) {
				w.buildSort(sortPasses)
				w.ok(w.repo.CreateBranch("below", w.pushTo(w.repo)))
				w.pushTo(w.repo)
			},
			func(w *world) { w.resetMain(w.repo.Tip("below")); w.buildSort(sortFails) }, known, 2,
		},
		"dropped builds teach no flakiness": {
			func(w *world) {
				start := w.repo.Tip("main")
				for _, fails := range []bool{sortFails, sortPasses, sortFails, sortPasses} {
					w.pushAndBuild(fails)
				}
				w.resetMain(start)
				w.pushAndBuild(sortPasses)
			}, nothing, isNew, 1,
		},
		"one request confirms a flaky history": {
			func(w *world) {
				for _, fails := range []bool{sortFails, sortPasses, sortFails, sortPasses} {
					w.pushAndBuild(fails)
				}
			}, nothing, "(IB): 1 flaky.", 1,
		},
		"GitHub does not answer": {
			func(w *world) { w.buildSort(sortFails); w.pushTo(w.repo) },
			func(w *world) { w.fail(http.MethodGet, "/compare/") }, unknown, 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, accepting)
			c.before(w)
			pull := w.openStarted()
			job := w.takeJob()
			c.during(w)
			from := w.mark()
			w.endSort(job, sortFails)
			w.contains(pull.result(), c.want)
			w.equal("accepted", strings.HasPrefix(pull.result(), "+1"), c.want == known)
			if reads := w.requests(from, http.MethodGet, ""); reads > c.reads {
				w.Errorf("%d reads, want at most %d", reads, c.reads)
			}
		})
	}
}

func TestABuildDuringThePrecheckIsLater(t *testing.T) {
	w := newWorld(t, strings.Replace(withBaseline, "pipelines:\n", "pipeline: default\nprecheck: lint\npipelines:\n  lint: {stages: {lint: make lint}}\n", 1))
	token := queue.TokenSpec{Name: "untrusted", Scope: queue.Scope{Untrusted: true}}
	w.runner = protocol.NewClient(publicURL, must(w.bot.queue.CreateToken(w.Context(), token)), w)
	w.buildSort(sortFails)
	w.pushTo(w.repo)
	pull := w.openStarted()
	precheck := w.takeJob()
	w.pushAndBuild(sortPasses)
	w.finish(precheck, "")
	w.settle()
	w.endSort(w.takeJob(), sortFails)
	w.contains(pull.result(), "1 also in the IB")
	w.contains(pull.result(), "`please test` would take in the fix")
}

func TestALaterBuildOfACompanionsBaseExcusesNothing(t *testing.T) {
	w := newWorld(t, building("with: {acme/tools: main}"))
	w.addTools()
	tools := w.github.Repo("acme/tools")
	w.buildSort(sortPasses)
	pull := w.openPull()
	pull.say("core-signer", fmt.Sprintf("please test with acme/tools#%d", w.propose(tools, fakegithub.NewPull{}).Number()))
	job := w.takeJob()
	w.pushTo(tools)
	w.buildSort(sortFails)
	w.endSort(job, sortFails)
	w.contains(pull.result(), "(IB): 1 new.")
}

func TestAFixInThePipelineIsNoFlakiness(t *testing.T) {
	w := newWorld(t, withBaseline)
	w.buildSort(sortFails)
	w.ok(w.bot.Reload(w.Context(), parse(strings.Replace(withBaseline, "make", "make all", 1))))
	w.buildSort(sortPasses)
	pull := w.openStarted()
	w.endSort(w.takeJob(), sortFails)
	w.contains(pull.result(), "(IB): 1 new.")
}

func TestAnOutageLiftsNoThreshold(t *testing.T) {
	w := newWorld(t, withBaseline+"comparisons: [{numbers: memory, increase: 10%, fail: true}]\n")
	w.buildSort(sortPasses)
	w.pushTo(w.repo)
	pull := w.openStarted()
	mend := w.fail(http.MethodGet, "/compare/")
	w.endSort(w.takeJob(), sortPasses)
	w.contains(pull.result(), "**not compared**, which **fails the run**")
	pull.expectCheck("failure")
	mend()
	pull.say("core-signer", "retest")
	w.endSort(w.takeJob(), sortPasses)
	w.contains(pull.lastResult(), "**Tests passed**")
}

func TestBaselineArtifactsAreThoseOfTheRunsBase(t *testing.T) {
	onBothDatabases(t, withArtifacts(withBaseline), func(w *world) {
		build := func() int64 {
			w.pushTo(w.repo)
			job := w.leaveArtifacts(w.startSeries(0))
			w.endSort(job, sortPasses)
			return job.Run
		}
		unused, ofBase := build(), build()
		kept := w.repo.Tip("main")
		dropped := build()
		w.resetMain(kept)
		w.pushTo(w.repo)
		pull := w.openStarted()
		job := w.takeJob()
		w.equal("baseline", job.Baseline.Run, ofBase)
		w.endSort(job, sortFails)
		later := build()
		w.equal("pruned", w.prunedRuns(unused, ofBase, later), []int64{unused})

		pull.say("core-signer", "retest")
		mend := w.fail(http.MethodGet, "/compare/")
		claim := protocol.Claim{Runner: "runner", Session: "outage", Key: "outage", CPUSlotFree: true}
		if job, err := w.runner.Claim(w.Context(), claim); err == nil {
			w.Fatalf("a job started without knowing its baseline: %+v", job)
		}
		mend()
		job = must(w.runner.Claim(w.Context(), claim))
		w.equal("baseline of the retest", job.Baseline.Run, ofBase)
		archive := must(w.runner.OpenInput(w.Context(), job.Lease, job.Baseline.Inputs[0]))
		defer archive.Close()
		w.equal("its archive", string(must(io.ReadAll(archive))), ofBase)
		w.endSort(job, sortFails)

		w.ok(pull.Close("contributor"))
		w.settle()
		w.equal("pruned once it is closed", w.prunedRuns(ofBase, dropped, later), []int64{ofBase, dropped})
	})
}

func TestArtifactsOutlastABuildThatLeftNone(t *testing.T) {
	w := newWorld(t, withArtifacts(withBaseline))
	good := w.leaveArtifacts(w.startSeries(0))
	w.endSort(good, sortPasses)
	w.pushTo(w.repo)
	w.finish(w.startSeries(0), "it does not compile")
	w.equal("pruned", len(w.prunedRuns(good.Run)), 0)
}

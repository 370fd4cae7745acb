package baseline_test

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
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	accepting = harness.WithBaseline + "accept_ib_failures: true\n"
	// toolsBuild takes in acme/widgets through `with`.
	toolsBuild = "  - {repository: acme/tools, branch: stable, with: {acme/widgets: main}}\n"

	sortFails, sortPasses = true, false
)

// endSort ends a job whose one test is sort.
func endSort(w *harness.World, job *protocol.Assignment, fails bool) {
	w.Helper()
	results, detail := report.Results{Counts: report.Counts{Passed: 1}, Passed: report.NewTestSet("sort")}, ""
	if fails {
		failure := report.Case{Test: "sort", Status: report.Failed, Finding: harness.SortFailure()}
		results, detail = report.Results{Counts: report.Counts{Failed: 1}, Failures: []report.Case{failure}}, "1 test failed"
	}
	results.Numbers = map[string]float64{"memory": 100}
	w.OK(w.Runner.SendResults(w.Context(), job.Lease, results))
	w.Finish(job, detail)
	w.RunUntilIdle()
}

// startSeries starts one of the configured builds, and returns its job. Its runner leaves a pull request's job running.
func startSeries(w *harness.World, index int) *protocol.Assignment {
	w.Helper()
	w.Advance(time.Second)
	w.WriteStore(func(tx *store.Tx) error {
		_, err := ib.Trigger(tx, w.Options.Config.IntegrationBuilds[index:index+1], "admin")
		return err
	})
	w.RunUntilIdle()
	id := fmt.Sprint(w.Serial.Add(1))
	return must.Get(w.Runner.Claim(w.Context(), protocol.Claim{Runner: "builder", Session: id, Key: id, CPUSlotFree: true}))
}

func buildSort(w *harness.World, fails bool) (name string) {
	w.Helper()
	job := startSeries(w, 0)
	endSort(w, job, fails)
	return job.Env["PLEASETEST_IB"]
}

// pushAndBuild returns the new commit.
func pushAndBuild(w *harness.World, fails bool) string {
	w.Helper()
	commit := w.PushTo(w.Repo)
	buildSort(w, fails)
	return commit
}

func resetMain(w *harness.World, commit string) {
	w.OK(w.Repo.ResetBranch("main", commit))
	w.RunUntilIdle()
}

func lastResult(t harness.Thread) string {
	results := t.BotComments(string(labels.RunResult))
	return results[len(results)-1].Body
}

func addTools(w *harness.World) {
	w.OK(w.CreateRepo("acme/tools", false).CreateBranch("stable", ""))
	w.RunUntilIdle()
	w.Sweep()
}

// leaveArtifacts gives a job an archive that holds its run's id.
func leaveArtifacts(w *harness.World, job *protocol.Assignment) *protocol.Assignment {
	w.Helper()
	w.OK(w.Runner.UploadArtifacts(w.Context(), job.Lease, strings.NewReader(fmt.Sprint(job.Run))))
	return job
}

// prunedRuns lets all files expire, and returns those of some runs whose artifacts are then gone.
func prunedRuns(w *harness.World, runs ...int64) (pruned []int64) {
	w.Helper()
	w.Advance(400 * 24 * time.Hour)
	w.Tick()
	w.ReadStore(func(tx *store.Tx) error {
		for _, id := range runs {
			if must.Get(w.Queue().RunByID(tx, id)).Jobs[0].ArtifactBytes == 0 {
				pruned = append(pruned, id)
			}
		}
		return nil
	})
	return pruned
}

func withArtifacts(policy string) string {
	return strings.Replace(policy, "build: make", "build: {run: make, artifacts: [out], baseline_artifacts: [build]}", 1)
}

func TestAnEvictedBaselineIsBuiltAgainThoughNothingHasChanged(t *testing.T) {
	w := harness.New(t, withArtifacts(harness.WithBuild(harness.TwiceDaily))+"storage: {max_total: 1KiB}\n")
	finish := func(bytes int) *protocol.Assignment {
		w.Helper()
		job := w.TakeJob()
		w.OK(w.Runner.UploadArtifacts(w.Context(), job.Lease, strings.NewReader(strings.Repeat("x", bytes))))
		w.Finish(job, "")
		w.RunUntilIdle()
		return job
	}
	w.RunSchedules(0)
	w.RunSchedules(time.Hour)
	finish(600)
	w.RunSchedules(12 * time.Hour)
	w.ExpectNoJob()

	w.ReloadWith(harness.WithBuild(harness.TwiceDaily) + "storage: {max_total: 1KiB}\n")
	w.OpenStarted()
	finish(600)
	w.ReloadWith(withArtifacts(harness.WithBuild(harness.TwiceDaily)) + "storage: {max_total: 1KiB}\n")
	pull := w.OpenStarted()
	w.ExpectNoJob()
	w.RunUntilIdle()
	w.Contains(pull.ResultComment(), "removed to make room", "pleasetest ib trigger")

	w.RunSchedules(12 * time.Hour)
	rebuilt := finish(600)
	pull.Say("core-signer", "retest")
	w.Equal("the baseline", finish(1).Baseline.Run, rebuilt.Run)
	pull.ExpectLabel("tests-approved")
}

func TestABranchsOwnBuildComesFirst(t *testing.T) {
	harness.OnBothDatabases(t, withArtifacts(harness.WithBaseline+toolsBuild), func(w *harness.World) {
		addTools(w)
		other := leaveArtifacts(w, startSeries(w, 1))
		endSort(w, other, sortFails)
		early := w.OpenStarted()
		job := w.TakeJob()
		w.Equal("artifacts without a build of its own", job.Baseline.Run, other.Run)
		endSort(w, job, sortFails)
		w.Contains(early.ResultComment(), "1 also in the IB")
		w.OK(early.Close("contributor"))

		own := leaveArtifacts(w, startSeries(w, 0))
		endSort(w, own, sortPasses)
		endSort(w, leaveArtifacts(w, startSeries(w, 1)), sortFails)
		w.Equal("pruned", prunedRuns(w, own.Run, other.Run), []int64{other.Run})
		pull := w.OpenStarted()
		job = w.TakeJob()
		w.Equal("artifacts", job.Baseline.Run, own.Run)
		endSort(w, job, sortFails)
		w.Contains(pull.ResultComment(), "(IB): 1 new.")
	})
}

func TestAnotherRepositorysBuildsTeachNoFlakiness(t *testing.T) {
	w := harness.New(t, harness.WithBaseline+toolsBuild)
	addTools(w)
	for range 2 {
		endSort(w, startSeries(w, 1), sortFails)
		pushAndBuild(w, sortPasses)
	}
	pull := w.OpenStarted()
	endSort(w, w.TakeJob(), sortFails)
	w.Contains(pull.ResultComment(), "(IB): 1 new.")
}

func TestAnotherRepositorysBuildsDoNotHideABrokenBranch(t *testing.T) {
	w := harness.New(t, harness.WithBuild("open_issue: true")+toolsBuild)
	addTools(w)
	buildSort(w, sortPasses)
	for range 31 {
		endSort(w, startSeries(w, 1), sortPasses)
	}
	pushAndBuild(w, sortFails)
	w.ExpectOwnIssues("open")
}

func TestARetestKeepsItsBaselineAndTellsOfTheFix(t *testing.T) {
	harness.OnBothDatabases(t, harness.WithBaseline, func(w *harness.World) {
		broken := buildSort(w, sortFails)
		pull := w.OpenStarted()
		endSort(w, w.TakeJob(), sortFails)
		w.Contains(pull.StatusComment(), "`retest`")
		for _, fails := range []bool{sortFails, sortPasses} {
			pushAndBuild(w, fails)
			checks := pull.CheckRuns()
			for _, text := range []string{pull.StatusComment(), checks[len(checks)-1].Summary} {
				w.Equal("advises a retest", strings.Contains(text, "`retest`"), fails)
				w.Equal("tells of a fix", strings.Contains(text, "take in the fix"), !fails)
			}
		}
		w.Contains(pull.ResultComment(), "1 also in the IB")
		pull.Say("core-signer", "retest")
		from := w.RequestCount()
		endSort(w, w.TakeJob(), sortFails)
		w.Equal("reads", w.CountRequests(from, http.MethodGet, ""), 0)
		w.Contains(lastResult(pull), "1 also in the IB")
		w.Contains(lastResult(pull), broken+"`")
		w.Restart(harness.WithBaseline)
		pull.Say("core-signer", "+1")
		checks := pull.CheckRuns()
		for _, text := range []string{lastResult(pull), pull.StatusComment(), checks[len(checks)-1].Summary, checks[len(checks)-1].Text} {
			w.Contains(text, "`please test` would take in the fix")
			w.ExpectAbsent(text, "retest")
		}
		for _, path := range []string{"/api/v1/pulls", fmt.Sprint("/threads/acme/widgets/", pull.Number())} {
			w.Contains(w.Visitor().Text(path, http.StatusOK), "would take in the fix")
		}

		pull.Say("core-signer", "please test")
		endSort(w, w.TakeJob(), sortFails)
		w.Contains(lastResult(pull), "(IB): 1 new.")
		w.ExpectAbsent(lastResult(pull)+pull.StatusComment(), "take in the fix")
	})
}

func TestTheBaselineFollowsAncestry(t *testing.T) {
	const isNew, known, unknown = "(IB): 1 new.", "(IB): 1 also in the IB.", "(IB): 1 unknown."
	nothing := func(*harness.World) {}
	for name, c := range map[string]struct {
		before, during func(*harness.World)
		want           string
		reads          int
	}{
		"a later build breaks": {
			func(w *harness.World) { buildSort(w, sortPasses) }, func(w *harness.World) { pushAndBuild(w, sortFails) }, isNew, 0,
		},
		"only a later build": {nothing, func(w *harness.World) { pushAndBuild(w, sortFails) }, unknown, 1},
		"the base is built meanwhile": {
			func(w *harness.World) { buildSort(w, sortPasses); w.PushTo(w.Repo) },
			func(w *harness.World) { buildSort(w, sortFails); pushAndBuild(w, sortPasses) }, known, 0,
		},
		"more later builds than are searched": {
			func(w *harness.World) { buildSort(w, sortFails) },
			func(w *harness.World) {
				for range 31 {
					pushAndBuild(w, sortPasses)
				}
			}, known, 0,
		},
		"a rewrite drops many builds": {
			func(w *harness.World) {
				good := pushAndBuild(w, sortPasses)
				for range 15 {
					pushAndBuild(w, sortFails)
				}
				resetMain(w, good)
				w.PushTo(w.Repo)
			}, nothing, isNew, 4,
		},
		"an older commit is built again": {
			func(w *harness.World) {
				broken, fixed := w.PushTo(w.Repo), pushAndBuild(w, sortPasses)
				resetMain(w, broken)
				buildSort(w, sortFails)
				resetMain(w, fixed)
				w.PushTo(w.Repo)
			}, nothing, isNew, 2,
		},
		"a commit below the base is built meanwhile": {
			func(w *harness.World) {
				buildSort(w, sortPasses)
				w.OK(w.Repo.CreateBranch("below", w.PushTo(w.Repo)))
				w.PushTo(w.Repo)
			},
			func(w *harness.World) { resetMain(w, w.Repo.Tip("below")); buildSort(w, sortFails) }, known, 2,
		},
		"dropped builds teach no flakiness": {
			func(w *harness.World) {
				start := w.Repo.Tip("main")
				for _, fails := range []bool{sortFails, sortPasses, sortFails, sortPasses} {
					pushAndBuild(w, fails)
				}
				resetMain(w, start)
				pushAndBuild(w, sortPasses)
			}, nothing, isNew, 1,
		},
		"one request confirms a flaky history": {
			func(w *harness.World) {
				for _, fails := range []bool{sortFails, sortPasses, sortFails, sortPasses} {
					pushAndBuild(w, fails)
				}
			}, nothing, "(IB): 1 flaky.", 1,
		},
		"the diff takes too long": {
			func(w *harness.World) { buildSort(w, sortFails); w.PushTo(w.Repo) },
			func(w *harness.World) { w.Repo.SetLag(fakegithub.Lag{Diffs: true}) }, known, 2,
		},
		"GitHub does not answer": {
			func(w *harness.World) { buildSort(w, sortFails); w.PushTo(w.Repo) },
			func(w *harness.World) { w.FailRequests(http.MethodGet, "/compare/") }, unknown, 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, accepting)
			c.before(w)
			pull := w.OpenStarted()
			job := w.TakeJob()
			c.during(w)
			from := w.RequestCount()
			endSort(w, job, sortFails)
			w.Contains(pull.ResultComment(), c.want)
			w.Equal("accepted", strings.HasPrefix(pull.ResultComment(), "+1"), c.want == known)
			if reads := w.CountRequests(from, http.MethodGet, ""); reads > c.reads {
				w.Errorf("%d reads, want at most %d", reads, c.reads)
			}
		})
	}
}

func TestABuildDuringThePrecheckIsLater(t *testing.T) {
	w := harness.New(t, strings.Replace(harness.WithBaseline, "pipelines:\n", "pipeline: default\nprecheck: lint\npipelines:\n  lint: {stages: {lint: make lint}}\n", 1))
	token := queue.TokenSpec{Name: "untrusted", Scope: queue.Scope{Untrusted: true}}
	w.Runner = protocol.NewClient(harness.PublicURL, w.NewToken(token), w)
	buildSort(w, sortFails)
	w.PushTo(w.Repo)
	pull := w.OpenStarted()
	precheck := w.TakeJob()
	pushAndBuild(w, sortPasses)
	w.Finish(precheck, "")
	w.RunUntilIdle()
	endSort(w, w.TakeJob(), sortFails)
	w.Contains(pull.ResultComment(), "1 also in the IB", "`please test` would take in the fix")
}

func TestALaterBuildOfACompanionsBaseExcusesNothing(t *testing.T) {
	w := harness.New(t, harness.WithBuild("with: {acme/tools: main}"))
	addTools(w)
	tools := w.GitHub.Repo("acme/tools")
	buildSort(w, sortPasses)
	pull := w.OpenPull()
	pull.Say("core-signer", fmt.Sprintf("please test with acme/tools#%d", w.Propose(tools, fakegithub.NewPull{}).Number()))
	job := w.TakeJob()
	w.PushTo(tools)
	buildSort(w, sortFails)
	endSort(w, job, sortFails)
	w.Contains(pull.ResultComment(), "(IB): 1 new.")
}

func TestAFixInThePipelineIsNoFlakiness(t *testing.T) {
	w := harness.New(t, harness.WithBaseline)
	buildSort(w, sortFails)
	w.ReloadWith(strings.Replace(harness.WithBaseline, "make", "make all", 1))
	buildSort(w, sortPasses)
	pull := w.OpenStarted()
	endSort(w, w.TakeJob(), sortFails)
	w.Contains(pull.ResultComment(), "(IB): 1 new.")
}

func TestAnOutageLiftsNoThreshold(t *testing.T) {
	w := harness.New(t, harness.WithBaseline+"comparisons: [{numbers: memory, increase: 10%, fail: true}]\n")
	buildSort(w, sortPasses)
	w.PushTo(w.Repo)
	pull := w.OpenStarted()
	mend := w.FailRequests(http.MethodGet, "/compare/")
	endSort(w, w.TakeJob(), sortPasses)
	w.Contains(pull.ResultComment(), "**not compared**, which **fails the run**")
	pull.ExpectCheck("failure")
	mend()
	pull.Say("core-signer", "retest")
	endSort(w, w.TakeJob(), sortPasses)
	w.Contains(lastResult(pull), "**Tests passed**")
}

func TestBaselineArtifactsAreThoseOfTheRunsBase(t *testing.T) {
	harness.OnBothDatabases(t, withArtifacts(harness.WithBaseline), func(w *harness.World) {
		build := func() int64 {
			w.PushTo(w.Repo)
			job := leaveArtifacts(w, startSeries(w, 0))
			endSort(w, job, sortPasses)
			return job.Run
		}
		unused, ofBase := build(), build()
		kept := w.Repo.Tip("main")
		dropped := build()
		resetMain(w, kept)
		w.PushTo(w.Repo)
		pull := w.OpenStarted()
		job := w.TakeJob()
		w.Equal("baseline", job.Baseline.Run, ofBase)
		endSort(w, job, sortFails)
		later := build()
		w.Equal("pruned", prunedRuns(w, unused, ofBase, later), []int64{unused})

		pull.Say("core-signer", "retest")
		mend := w.FailRequests(http.MethodGet, "/compare/")
		claim := protocol.Claim{Runner: "runner", Session: "outage", Key: "outage", CPUSlotFree: true}
		if job, err := w.Runner.Claim(w.Context(), claim); err == nil {
			w.Fatalf("a job started without knowing its baseline: %+v", job)
		}
		mend()
		job = must.Get(w.Runner.Claim(w.Context(), claim))
		w.Equal("baseline of the retest", job.Baseline.Run, ofBase)
		archive := must.Get(w.Runner.OpenInput(w.Context(), job.Lease, job.Baseline.Inputs[0]))
		defer archive.Close()
		w.Equal("its archive", string(must.Get(io.ReadAll(archive))), ofBase)
		endSort(w, job, sortFails)

		w.OK(pull.Close("contributor"))
		w.RunUntilIdle()
		w.Equal("pruned once it is closed", prunedRuns(w, ofBase, dropped, later), []int64{ofBase, dropped})
	})
}

func TestArtifactsOutlastABuildThatLeftNone(t *testing.T) {
	w := harness.New(t, withArtifacts(harness.WithBaseline))
	good := leaveArtifacts(w, startSeries(w, 0))
	endSort(w, good, sortPasses)
	w.PushTo(w.Repo)
	w.Finish(startSeries(w, 0), "it does not compile")
	w.Equal("pruned", len(prunedRuns(w, good.Run)), 0)
}

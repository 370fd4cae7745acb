package queue

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestARunGoesThroughItsGraph(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		cpu, gpus := w.runner("cpu", Scope{}), w.runner("gpus", Scope{}, h100, mi300x)
		gpus.offer.CPUSlotFree = false
		owner := w.start(request(1, stage("build"), gpuStage("gpu", "build")))
		gpus.findNothing()
		build := cpu.take()
		w.expect(owner, "", "build running", "gpu/amd_mi300x waiting", "gpu/nvidia_h100 waiting")
		must.OK(t, cpu.report(build, ci.OutcomePassed))
		cpu.findNothing()
		gpus.work(ci.OutcomePassed, ci.OutcomePassed)
		w.expect(owner, ci.OutcomePassed, "build passed", "gpu/amd_mi300x passed", "gpu/nvidia_h100 passed")
		step, end := Change{Owner: owner, RunID: build.Run, Round: 1}, Change{Owner: owner, RunID: build.Run, Round: 1, Ended: true}
		must.Equal(t, w.changes, []Change{step, step, step, step, step, end})

		must.FailWith(t, w.write(func(tx *store.Tx) error { _, err := w.Start(tx, request(1, stage("build"))); return err }), store.ErrExists)
		second := w.start(request(2, stage("build")))
		must.OK(t, w.write(func(tx *store.Tx) error {
			runs, err := w.RunsAfter(tx, build.Run)
			if len(runs) != 1 || runs[0].Owner != second || runs[0].Requester != "tester" {
				t.Errorf("got %+v", runs)
			}
			return err
		}))
	})
}

func TestAJobGetsTheRequestAsItWas(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		gpu := gpuStage("gpu")
		gpu.Env = map[string]string{"THREADS": "4", "OPTIONS": "default"}
		spec := request(7, gpu)
		spec.Target = config.Target{Release: "15.10", Arch: "el9"}
		spec.Enabled, spec.Workflows, spec.With = []string{"gpu"}, []string{"4.53", "limited"}, []string{"example/lib#3"}
		spec.Variables = map[string]string{"OPTIONS": "$(asked) 'for'"}
		w.start(spec)
		gpu.Run, gpu.Env["THREADS"] = "reloaded", "reloaded"

		job := w.runner("gpus", Scope{}, h100).take()
		must.Equal(t, job.Script, "make gpu")
		must.Equal(t, job.TimeLimit, protocol.Duration(time.Hour))
		must.Equal(t, job.Checkouts, []protocol.Checkout{{
			Repository: "Example/app", CloneURL: "https://git.example/app.git", BaseBranch: "main", BaseSHA: baseSHA,
			Heads:      []protocol.Head{{PullRequest: 7, SHA: headSHA}},
			Submodules: true, Tags: true, LFS: true, OpenPullRequests: []int{},
		}})
		must.Equal(t, job.Env, map[string]string{
			"THREADS": "4", "OPTIONS": "$(asked) 'for'", "PLEASETEST_SHARD": "0", "PLEASETEST_SHARDS": "1",
			"PLEASETEST_KIND": "test", "PLEASETEST_RUN": fmt.Sprint(job.Run), "PLEASETEST_IB": "", "PLEASETEST_JOB": fmt.Sprint(job.Job), "PLEASETEST_STAGE": "gpu", "PLEASETEST_TESTS": "",
			"PLEASETEST_REPOSITORY": "Example/app", "PLEASETEST_PULL_REQUEST": "7", "PLEASETEST_WITH": "example/lib#3",
			"PLEASETEST_HEAD_SHA": headSHA, "PLEASETEST_BASE_SHA": baseSHA, "PLEASETEST_BASE_BRANCH": "main",
			"PLEASETEST_RELEASE": "15.10", "PLEASETEST_ARCH": "el9", "PLEASETEST_ENABLED": "gpu", "PLEASETEST_WORKFLOWS": "4.53,limited",
			"PLEASETEST_FLAVOUR": "nvidia_h100", "PLEASETEST_GPU_BRAND": "nvidia", "PLEASETEST_GPU_ARCH": "sm_90",
			"PLEASETEST_FLAVOURS": "amd_mi300x,nvidia_h100", "PLEASETEST_GPU_ARCHS": "gfx942,sm_90",
		})
	})
}

func TestARunThatCannotStartSaysWhy(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		for i, test := range []struct {
			change  func(*ci.RunSpec)
			outcome ci.Outcome
			detail  string
		}{
			{func(r *ci.RunSpec) { r.Flavours = nil }, ci.OutcomeSkipped, "no stage"},
			{func(r *ci.RunSpec) { r.Pipeline = nil }, ci.OutcomeSkipped, "no stage"},
			{func(r *ci.RunSpec) { r.Variables = map[string]string{"A=B": ""} }, ci.OutcomeInfraError, `"A=B"`},
			{func(r *ci.RunSpec) { r.Variables = map[string]string{"PLEASETEST_FLAVOUR": ""} }, ci.OutcomeInfraError, "PLEASETEST_FLAVOUR"},
			{func(r *ci.RunSpec) { r.Workflows = []string{"a\x00b"} }, ci.OutcomeInfraError, "PLEASETEST_WORKFLOWS"},
			{func(r *ci.RunSpec) { r.Checkouts[0].Heads[0].SHA = "main" }, ci.OutcomeInfraError, "not pinned"},
			{func(r *ci.RunSpec) { r.Owner.Origin = "unheard-of" }, ci.OutcomeInfraError, "not an origin"},
			{func(r *ci.RunSpec) { r.Pipeline.Stages[0].Run = strings.Repeat("x", maxJobBytes) }, ci.OutcomeInfraError, "over the limit"},
		} {
			spec := request(i, gpuStage("gpu"))
			test.change(&spec)
			w.expect(w.start(spec), test.outcome)
			if detail := w.run(spec.Owner).Detail; !strings.Contains(detail, test.detail) {
				t.Errorf("got %q, want %q", detail, test.detail)
			}
			must.Equal(t, len(w.endedRounds()), i+1)
		}
	})
}

func TestFailuresSkipDependentsAndKeepTheirKind(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		for i, outcome := range []ci.Outcome{ci.OutcomeFailed, ci.OutcomeTimedOut} {
			owner := w.start(request(i, stage("build"), stage("unit", "build"), stage("sum", "unit"), stage("lint")))
			r.work(outcome)
			w.expect(owner, "", "build "+string(outcome), "unit skipped", "sum skipped", "lint queued")
			r.work(ci.OutcomePassed)
			must.Equal(t, w.run(owner).Outcome, outcome)
		}
		owner := w.start(request(9, stage("build")))
		conflict := &protocol.Conflict{Repository: "example/app", PullRequest: 9, Files: []string{"a.txt"}}
		must.OK(t, r.Finish(t.Context(), r.take().Lease, protocol.Result{Outcome: protocol.OutcomeConflict, Detail: "two\nlines\x00", Conflict: conflict}))
		w.expect(owner, ci.OutcomeConflict, "build conflict")
		must.Equal(t, w.run(owner).Jobs[0].Conflict, (*ci.Conflict)(conflict))
		must.Equal(t, w.run(owner).Jobs[0].Detail, "two lines")
	})
}

func TestOptionalStagesNeitherFailARunNorLeaveATestOut(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		profile, plot := stage("profile", "build"), stage("plot", "profile")
		profile.Optional, plot.Optional = true, true
		stages := []*config.Stage{stage("build"), profile, plot, stage("unit", "profile")}
		owner := w.start(request(1, stages...))
		r.work(ci.OutcomePassed, ci.OutcomeFailed, ci.OutcomePassed)
		w.expect(owner, ci.OutcomePassed, "build passed", "profile failed", "plot skipped", "unit passed")
		owner = w.start(request(2, stages...))
		r.work(ci.OutcomeFailed)
		w.expect(owner, ci.OutcomeFailed, "build failed", "profile skipped", "plot skipped", "unit skipped")
		must.Equal(t, w.run(owner).Jobs[3].Detail, "needs build, which did not pass")
	})
}

func TestRetestRedoesOnlyWhatFailed(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("gpus", Scope{}, h100, mi300x)
		owner := w.start(request(1, stage("build"), gpuStage("gpu", "build"), stage("sum", "gpu")))
		must.FailWith(t, w.retest(owner), ErrNothingToRetest)
		r.work(ci.OutcomePassed, ci.OutcomeFailed, ci.OutcomeTimedOut)
		must.FailWith(t, w.retest(owner, "nvidia_t4"), ErrNothingToRetest)

		must.OK(t, w.retest(owner, "amd_mi300x"))
		w.expect(owner, "", "build passed", "gpu/amd_mi300x queued", "gpu/nvidia_h100 timed_out", "sum skipped")
		r.work(ci.OutcomePassed)
		must.Equal(t, w.run(owner).Outcome, ci.OutcomeTimedOut)

		must.OK(t, w.retest(owner))
		w.expect(owner, "", "build passed", "gpu/amd_mi300x passed", "gpu/nvidia_h100 queued", "sum waiting")
		r.work(ci.OutcomePassed, ci.OutcomePassed)
		run := w.run(owner)
		must.Equal(t, run.Outcome, ci.OutcomePassed)
		must.Equal(t, []int{run.Jobs[0].Round, run.Jobs[1].Round, run.Jobs[2].Round, run.Jobs[3].Round}, []int{1, 2, 3, 3})
		must.Equal(t, []int{run.Jobs[0].Attempt, run.Jobs[1].Attempt, run.Jobs[2].Attempt, run.Jobs[3].Attempt}, []int{1, 2, 2, 1})
		must.Equal(t, w.endedRounds(), []int{1, 2, 3})
		must.FailWith(t, w.retest(ci.Owner{Number: 404}), store.ErrNotFound)
	})
}

func TestUrgentFirstThenOldest(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		r.offer.Tags = []string{"big"}
		r.findNothing()
		var owners []ci.Owner
		for number := range 5 {
			spec := request(number, stage("build"))
			spec.Urgent = number == 2 || number == 4
			if number%2 == 1 {
				spec.Pipeline.Stages[0].Tags = []string{"big"}
			}
			owners = append(owners, w.start(spec))
			w.clock.Advance(time.Second)
		}
		must.OK(t, w.write(func(tx *store.Tx) error {
			return errors.Join(w.SetUrgent(tx, 1, 3, true), w.SetUrgent(tx, 1, 2, false))
		}))
		order := []int{3, 4, 0, 1, 2}
		for i, number := range order {
			job := w.run(owners[number]).Jobs[0]
			must.Equal(t, []int{job.Place, job.LiveRunners}, []int{i + 1, 1})
		}
		for _, number := range order {
			must.Equal(t, r.take().Env["PLEASETEST_PULL_REQUEST"], fmt.Sprint(number))
		}
	})
}

func TestQueueDeadlinesEndEveryRun(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner := w.start(request(1, gpuStage("gpu"), stage("sum", "gpu")))
		w.pass(h100.QueueDeadline - time.Second)
		w.expect(owner, "", "gpu/amd_mi300x queued", "gpu/nvidia_h100 queued", "sum waiting")
		w.pass(time.Second)
		w.expect(owner, "", "gpu/amd_mi300x queued", "gpu/nvidia_h100 no_runner", "sum skipped")
		must.Equal(t, w.run(owner).Jobs[1].Detail, "no runner took the job within 2h")
		w.pass(mi300x.QueueDeadline)
		w.expect(owner, ci.OutcomeNoRunner, "gpu/amd_mi300x no_runner", "gpu/nvidia_h100 no_runner", "sum skipped")
		must.Equal(t, w.endedRounds(), []int{1})
	})
}

func TestAChangeCommitsWithItsNoticeOrNotAtAll(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		owner := w.start(request(1, stage("build")))
		job := r.take()
		w.options.OnChange = func(*store.Tx, Change) error { return errors.New("the inbox is broken") }
		must.FailWith(t, r.report(job, ci.OutcomePassed), protocol.ErrUnavailable)
		w.expect(owner, "", "build running")
		w.options.OnChange = nil
		must.OK(t, r.report(job, ci.OutcomePassed))
		w.expect(owner, ci.OutcomePassed, "build passed")
	})
}

package queue

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func passing(test string) report.Results {
	return report.Results{Counts: report.Counts{Passed: 1}, Passed: report.NewTestSet(test)}
}

func failing(test string) report.Results {
	results := passing("other")
	results.Counts.Failed, results.Failures = 1, []report.Case{{Test: test, Status: report.Failed}}
	return results
}

func (r *testRunner) conclude(results report.Results, outcome ci.Outcome) *protocol.Assignment {
	r.t.Helper()
	job := r.take()
	must.OK(r.t, errors.Join(r.SendResults(r.t.Context(), job.Lease, results), r.report(job, outcome)))
	return job
}

func (w *world) results(attemptID int64) (results report.Results) {
	w.t.Helper()
	must.OK(w.t, w.store.Read(w.t.Context(), func(tx *store.Tx) (err error) {
		if results, err = w.Results(tx, attemptID); err != nil {
			return err
		}
		must.Equal(w.t, results.Passed, nil)
		results.Passed, err = w.Passed(tx, attemptID)
		return err
	}))
	return results
}

func ibRequest(number int, stages ...*config.Stage) ci.RunSpec {
	spec := request(number, stages...)
	spec.Owner.Origin, spec.Checkouts[0].Heads = ci.OriginIB, nil
	spec.Variables = map[string]string{ci.VariableIB: "main_" + strconv.Itoa(number)}
	return spec
}

func TestOnlyTheHolderOfAnAttemptSetsItsResults(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.configure(config.Config{LogPatterns: config.LogPatterns{Noise: []string{"harmless"}}})
		unit := stage("unit")
		unit.Reports = []string{"*.xml"}
		w.start(request(1, unit))
		r := w.runner("cpu", Scope{})
		job := r.take()
		must.Equal(t, [][]string{job.Reports, job.LogPatterns.Noise}, [][]string{{"*.xml"}, {"harmless"}})
		must.Equal(t, w.results(job.Attempt), report.Results{})

		must.OK(t, errors.Join(r.SendResults(t.Context(), job.Lease, passing("a")), r.SendResults(t.Context(), job.Lease, failing("b"))))
		must.FailWith(t, w.runner("other", Scope{}).SendResults(t.Context(), job.Lease, passing("c")), protocol.ErrLeaseLost)
		must.OK(t, r.report(job, ci.OutcomeFailed))
		must.FailWith(t, r.SendResults(t.Context(), job.Lease, passing("d")), protocol.ErrLeaseLost)
		must.Equal(t, w.results(job.Attempt), failing("b"))
	})
}

func TestResultsAreCutToTheirLimits(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.start(request(1, stage("unit")))
		r := w.runner("cpu", Scope{})
		job := r.take()
		for body, status := range map[string]int{
			`{"counts": "many"}`: http.StatusBadRequest, strings.Repeat(" ", protocol.MaxResultsBytes+1): http.StatusRequestEntityTooLarge,
		} {
			put := must.Get(http.NewRequestWithContext(t.Context(), http.MethodPut, w.url+protocol.Prefix+"attempts/1/results?epoch=1", strings.NewReader(body)))
			put.Header.Set("Authorization", "Bearer "+r.secret)
			response, err := http.DefaultClient.Do(put)
			must.OK(t, err)
			must.OK(t, response.Body.Close())
			must.Equal(t, response.StatusCode, status)
		}
		results := failing("two\nlines\x00")
		results.Summary = strings.Repeat("s", 2*report.MaxSummaryBytes)
		must.OK(t, r.SendResults(t.Context(), job.Lease, results))
		if got := w.results(job.Attempt); len(got.Summary) > report.MaxSummaryBytes || strings.ContainsAny(got.Failures[0].Test, "\n\x00") {
			t.Errorf("a summary of %d bytes, and %+v", len(got.Summary), got.Failures)
		}
	})
}

func TestAPassMustAgreeWithItsResults(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("all", Scope{}, h100)
		skipped := &report.Results{Counts: report.Counts{Skipped: 2}}
		for i, test := range []struct {
			stage   *config.Stage
			reports []string
			results *report.Results
			detail  string
		}{
			{stage("plain"), nil, nil, ""},
			{stage("good"), []string{"r.xml"}, new(passing("a")), ""},
			{stage("skips"), []string{"r.xml"}, skipped, ""},
			{gpuStage("skips"), nil, skipped, "skipped"},
			{stage("silent"), []string{"r.xml"}, nil, "sent no results"},
			{stage("empty"), []string{"r.xml"}, &report.Results{}, "no test"},
			{stage("lying"), []string{"r.xml"}, new(failing("a")), "failed"},
			{stage("missing"), []string{"r.xml"}, &report.Results{Problems: []string{"r.xml is missing"}}, "r.xml is missing"},
		} {
			test.stage.Reports = test.reports
			spec := request(i+1, test.stage)
			spec.Flavours = []config.Flavour{h100}
			owner := w.start(spec)
			if test.results == nil {
				r.work(ci.OutcomePassed)
			} else {
				r.conclude(*test.results, ci.OutcomePassed)
			}
			run := w.run(owner)
			if (run.Outcome == ci.OutcomePassed) != (test.detail == "") || !strings.Contains(run.Jobs[0].Detail, test.detail) {
				t.Errorf("%s is %s: %q", test.stage.Name, run.Outcome, run.Jobs[0].Detail)
			}
		}
	})
}

func TestResultsOutlastARetestAndTheLogs(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.configure(config.Config{Storage: config.Storage{KeepLogs: time.Hour}})
		r := w.runner("cpu", Scope{})
		owner := w.start(request(1, stage("lint"), stage("unit")))
		r.conclude(passing("style"), ci.OutcomePassed)
		first := r.conclude(failing("sum"), ci.OutcomeFailed)
		must.OK(t, w.retest(owner))
		r.conclude(passing("sum"), ci.OutcomePassed)
		jobs := w.run(owner).Jobs
		must.Equal(t, []report.Results{w.results(jobs[0].AttemptID), w.results(jobs[1].AttemptID)}, []report.Results{passing("style"), passing("sum")})

		w.start(ibRequest(1, stage("unit")))
		build := r.conclude(failing("sum"), ci.OutcomeFailed)
		must.Equal(t, build.Env[ci.VariableIB], "main_1")
		w.pass(time.Hour)
		must.Equal(t, w.results(build.Attempt), failing("sum"))
		pruned := failing("sum")
		pruned.Passed = nil
		must.Equal(t, w.results(first.Attempt), pruned)
	})
}

func TestAPullRequestCannotCallItselfAnIB(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		spec := request(1, stage("unit"))
		spec.Variables = map[string]string{ci.VariableIB: "main_1"}
		w.expect(w.start(spec), ci.OutcomeInfraError)
	})
}

// listedBaselines chooses the first of runs that fits, and keeps the runs up to the id spared.
type listedBaselines struct {
	queue  *Queue
	runs   []int64
	spared int64
}

func (b *listedBaselines) Keeps(_ *store.Tx, id int64, _ store.RunFiles) (bool, error) {
	return id <= b.spared, nil
}

func (b *listedBaselines) Candidates(*store.Tx, int64, ci.RunSpec) ([]int64, error) {
	return b.runs, nil
}

func (b *listedBaselines) Artifacts(ctx context.Context, need BaselineNeed) (offer *protocol.Baseline, err error) {
	err = b.queue.store.Read(ctx, func(tx *store.Tx) (err error) {
		for i := 0; i < len(b.runs) && offer == nil && err == nil; i++ {
			offer, err = b.queue.OfferBaseline(tx, need, b.runs[i])
		}
		return err
	})
	return offer, err
}

func TestSparedRunsHoldUpNoPruning(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.configure(config.Config{Storage: config.Storage{KeepLogs: time.Hour, KeepArtifacts: time.Hour}})
		baselines := &listedBaselines{spared: pruneBatch}
		w.UseBaselines(baselines)
		r := w.runner("cpu", Scope{})
		for number := range pruneBatch + 1 {
			w.start(ibRequest(number, stage("build")))
			r.produce(ci.OutcomePassed)
		}
		w.pass(time.Hour)
		must.Equal(t, len(w.storedFiles()), 2*pruneBatch)
		baselines.spared = 1
		w.pass(time.Hour)
		must.Equal(t, w.storedFiles(), []string{"1.archive", "1.log"})
	})
}

func TestTheBaselineIsTheNewestRunThatAJobMayHave(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		baselines := &listedBaselines{queue: w.Queue}
		w.UseBaselines(baselines)
		r := w.runner("all", Scope{}, h100, mi300x)
		build := func(spec ci.RunSpec) (last *protocol.Assignment) {
			run := w.run(w.start(spec))
			for range run.Jobs {
				last = r.produce(map[bool]ci.Outcome{true: ci.OutcomePassed, false: ci.OutcomeFailed}[last == nil])
			}
			baselines.runs = append([]int64{run.ID}, baselines.runs...)
			return last
		}
		number := 0
		ask := func(change func(*ci.RunSpec)) (name string, archives []string) {
			compare := gpuStage("compare")
			compare.BaselineArtifacts = []string{"build", "kernels"}
			number++
			spec := request(number, compare)
			spec.Flavours = []config.Flavour{h100}
			change(&spec)
			w.start(spec)
			job := r.take()
			must.Equal(t, job.Baseline.Stages, compare.BaselineArtifacts)
			job.Inputs = job.Baseline.Inputs
			archives = r.fetch(job)
			must.OK(t, r.report(job, ci.OutcomePassed))
			return job.Baseline.Name, archives
		}
		expect := func(change func(*ci.RunSpec), name string, archives ...string) {
			t.Helper()
			gotName, got := ask(change)
			must.Equal(t, append(got, gotName), append(archives, name))
		}
		plain := func(*ci.RunSpec) {}
		private := func(spec *ci.RunSpec) {
			spec.Checkouts = append(spec.Checkouts, ci.Checkout{Repository: ci.Repository{ID: 2, Name: "example/secret"}, Private: true, BaseSHA: baseSHA})
		}
		expect(plain, "")

		whole := []*config.Stage{stage("build"), stage("docs"), gpuStage("kernels")}
		build(ibRequest(1, whole...))
		secret := ibRequest(2, whole...)
		private(&secret)
		build(secret)
		build(ibRequest(3, stage("build")))
		must.OK(t, os.Remove(w.artifactsPath(build(ibRequest(4, whole...)).Attempt)))

		expect(plain, "main_1", "build", "kernels/nvidia_h100")
		expect(private, "main_2", "build", "kernels/nvidia_h100")
		expect(func(spec *ci.RunSpec) { spec.Kind = ci.KindPrecheck }, "")
	})
}

func TestTheServerReadsTheLogOfARunnerThatDoesNot(t *testing.T) {
	const failed, passed = "[ RUN      ] A.b\n[  FAILED  ] A.b (0 ms)\n", "[ RUN      ] A.b\n[       OK ] A.b (0 ms)\n"
	eachWorld(t, func(t *testing.T, w *world) {
		w.configure(config.Config{Storage: config.Storage{MaxLogBytes: 1000}})
		r := w.runner("cpu", Scope{})
		for i, test := range []struct {
			log, detail, reported string
			optsOut, checksLog    bool
			want                  string
		}{
			{log: failed, want: "the script exited 0, but its log shows a failed test, A.b; if that is intended, set ignore_log_failures"},
			{log: failed + passed},
			{log: failed, optsOut: true},
			{log: failed, reported: "other", want: "a failed test, A.b"},
			{log: failed, reported: "A.b"},
			{log: "1 failed in 0.1s\n", want: "line 1 shows a failure"},
			{log: strings.Repeat(passed, 100), want: "it is cut at its limit; upgrade the runner"},
			{log: strings.Repeat(passed, 100), checksLog: true},
			{log: strings.Repeat(passed, 100), optsOut: true},
			{detail: protocol.LogIncomplete, want: "not all of it arrived"},
		} {
			unit := stage("unit")
			if unit.IgnoreLogFailures = test.optsOut; test.reported != "" {
				unit.Reports = []string{"r.xml"}
			}
			spec := request(i+1, unit)
			if i%2 == 1 {
				spec = ibRequest(i+1, unit)
			}
			owner := w.start(spec)
			r.offer.ChecksLog = test.checksLog
			job := r.take()
			must.Equal(t, job.IgnoreLogFailures, test.optsOut)
			if test.log != "" {
				_, err := r.AppendLog(t.Context(), job.Lease, 0, []byte(test.log))
				must.OK(t, err)
			}
			if test.reported != "" {
				must.OK(t, r.SendResults(t.Context(), job.Lease, passing(test.reported)))
			}
			for range 2 {
				must.OK(t, r.Finish(t.Context(), job.Lease, protocol.Result{Outcome: protocol.OutcomePassed, ExitCode: new(0), Detail: test.detail}))
			}
			run := w.run(owner)
			if (run.Outcome == ci.OutcomePassed) != (test.want == "") || !strings.Contains(run.Jobs[0].Detail, test.want) {
				t.Errorf("case %d is %s: %q", i, run.Outcome, run.Jobs[0].Detail)
			}
			if results := w.results(job.Attempt); strings.Contains(test.want, "A.b") {
				must.Equal(t, results.Counts.Failed, 1)
				must.Equal(t, []any{results.Failures[0].Test, results.Failures[0].Status, results.FromLog}, []any{"A.b", report.Failed, true})
			}
		}
	})
}

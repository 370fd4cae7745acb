package queue

import (
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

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

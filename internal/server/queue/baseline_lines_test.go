package queue

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAJobGetsTheLinesOfTheNearestPassThatItMaySee(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.configure(config.Config{Storage: config.Storage{KeepLogs: time.Hour}})
		baselines := &listedBaselines{queue: w.Queue}
		w.UseBaselines(baselines)
		r := w.runner("cpu", Scope{})
		// do runs a job, and returns the lines that it was given.
		do := func(spec ci.RunSpec, log string, outcome ci.Outcome) report.Baseline {
			t.Helper()
			id := w.run(w.start(spec)).ID
			job := r.take()
			_, err := r.AppendLog(t.Context(), job.Lease, 0, []byte(log))
			must.OK(t, errors.Join(err, r.report(job, outcome)))
			if spec.Owner.Origin == ci.OriginIB {
				baselines.runs = append([]int64{id}, baselines.runs...)
			}
			return job.BaselineLines
		}
		linesOf := func(log string) report.Baseline {
			return must.Get(must.Get(report.NewReader(report.Patterns{})).ReadBaseline(strings.NewReader(log)))
		}
		private := func(spec ci.RunSpec) ci.RunSpec {
			spec.Checkouts = append(spec.Checkouts, ci.Checkout{Repository: ci.Repository{ID: 2, Name: "example/secret"}, Private: true, BaseSHA: baseSHA})
			return spec
		}
		kept := func() int {
			return len(slices.DeleteFunc(w.storedFiles(), func(name string) bool { return !strings.HasSuffix(name, ".lines") }))
		}
		unit := stage("unit")
		must.Equal(t, do(ibRequest(1, unit), "error: old", ci.OutcomePassed), nil)
		must.Equal(t, do(ibRequest(2, unit), "error: public", ci.OutcomePassed), linesOf("error: old"))
		do(private(ibRequest(3, unit)), "error: private", ci.OutcomePassed)
		do(ibRequest(4, unit), "error: fatal", ci.OutcomeFailed)
		do(ibRequest(5, stage("docs")), "error: elsewhere", ci.OutcomePassed)

		must.Equal(t, do(request(1, unit), "error: of a pull request", ci.OutcomePassed), linesOf("error: public"))
		must.Equal(t, do(private(request(2, unit)), "fine", ci.OutcomePassed), linesOf("error: private"))
		precheck := request(3, unit)
		precheck.Kind = ci.KindPrecheck
		must.Equal(t, do(precheck, "fine", ci.OutcomePassed), nil)
		must.Equal(t, kept(), 4)

		w.pass(time.Hour)
		must.Equal(t, kept(), 0)
		must.Equal(t, do(request(4, unit), "fine", ci.OutcomePassed), nil)
	})
}

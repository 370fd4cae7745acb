package queue

import (
	"fmt"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func (w *world) startExternal() (ci.Owner, int64) {
	spec := request(1, stage("unused"))
	spec.External = &ci.External{Timeout: 2 * time.Hour}
	owner := w.start(spec)
	return owner, w.run(owner).ID
}

func (w *world) report(id int64, stages ...ExternalStage) error {
	return w.write(func(tx *store.Tx) error { return w.ReportStages(tx, id, stages) })
}

func (w *world) attach(id int64, stage string, results report.Results) error {
	return w.write(func(tx *store.Tx) error {
		_, err := w.AttachResults(tx, id, ci.JobKey{Stage: stage}, results)
		return err
	})
}

func TestExternalRunHasADeadlineInEachRound(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner, id := w.startExternal()
		must.OK(t, w.report(id, ExternalStage{JobKey: ci.JobKey{Stage: "build"}, Outcome: ci.OutcomeFailed}))
		w.pass(time.Hour)
		w.expect(owner, "", "build failed")
		must.OK(t, w.write(func(tx *store.Tx) error {
			return w.EndExternal(tx, id, ExternalEnd{Outcome: ci.OutcomeFailed, ResultText: "-1\x00\xff"})
		}))
		w.pass(3 * time.Hour)
		must.Equal(t, w.run(owner).ResultText, "-1\uFFFD")
		must.FailWith(t, w.retest(owner), ErrNothingToRetest)
		must.FailWith(t, w.report(id, ExternalStage{JobKey: ci.JobKey{Stage: "build"}}), ErrRunEnded)

		must.OK(t, w.write(func(tx *store.Tx) error { return w.Reopen(tx, id) }))
		must.OK(t, w.report(id, ExternalStage{JobKey: ci.JobKey{Stage: "build"}}))
		w.pass(time.Hour)
		w.expect(owner, "", "build running")
		w.pass(time.Hour)
		w.expect(owner, ci.OutcomeTimedOut, "build timed_out")
		must.Equal(t, w.run(owner).Detail, "Jenkins did not finish within 2h")
		must.Equal(t, w.endedRounds(), []int{1, 2})
	})
}

func TestExternalRunIsReadAfterAnAbsenceBeforeItTimesOut(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner, _ := w.startExternal()
		w.clock.Advance(3 * time.Hour)
		must.OK(t, w.extendAfterDowntime(t.Context()))
		w.pass(time.Minute)
		w.expect(owner, "")
		w.pass(externalGrace)
		w.expect(owner, ci.OutcomeTimedOut)
	})
}

func TestReportsBelongToOneTryOfAnExternalStage(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner, id := w.startExternal()
		failing := report.Results{Counts: report.Counts{Failed: 1}}
		must.OK(t, w.report(id, ExternalStage{JobKey: ci.JobKey{Stage: "heard"}}))
		must.OK(t, w.attach(id, "heard", failing))
		must.OK(t, w.attach(id, "early", failing))
		w.expect(owner, "", "heard running", "early failed")

		must.OK(t, w.report(id, ExternalStage{JobKey: ci.JobKey{Stage: "heard"}, Outcome: ci.OutcomeFailed}))
		must.OK(t, w.report(id, ExternalStage{JobKey: ci.JobKey{Stage: "heard"}}, ExternalStage{JobKey: ci.JobKey{Stage: "early"}}))
		jobs := w.run(owner).Jobs
		must.Equal(t, []bool{jobs[0].AttemptID != 0, jobs[1].AttemptID != 0}, []bool{false, true})
		must.OK(t, w.attach(id, "heard", failing))

		w.cancel(owner)
		w.expect(owner, ci.OutcomeCancelled, "heard cancelled", "early cancelled")
		must.FailWith(t, w.attach(id, "heard", failing), ErrRunEnded)
		must.FailWith(t, w.attach(w.run(w.start(request(2, stage("build")))).ID, "build", failing), errNotExternal)
	})
}

// Jenkins would take the owner's number for that of a pull request.
func TestNoOtherOriginReachesJenkins(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		for _, origin := range []ci.Origin{ci.OriginAdmin, "unheard-of"} {
			spec := request(1)
			spec.Owner.Origin, spec.External = origin, &ci.External{HandedOver: true}
			must.FailWith(t, w.write(func(tx *store.Tx) error { _, err := w.Start(tx, spec); return err }), errNotForExecutor)
		}
	})
}

func TestExternalJobsAreBounded(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner, id := w.startExternal()
		var stages []ExternalStage
		for i := range maxExternalJobs + 1 {
			stages = append(stages, ExternalStage{JobKey: ci.JobKey{Stage: fmt.Sprint("stage", i)}})
		}
		must.OK(t, w.report(id, stages...))
		must.Equal(t, len(w.run(owner).Jobs), maxExternalJobs)
		must.FailWith(t, w.attach(id, "more", report.Results{}), ErrTooManyJobs)
	})
}

func TestOnlyWebAddressesBecomeLinks(t *testing.T) {
	for address, want := range map[string]string{
		"https://ci.example/job/7/?a=b":      "https://ci.example/job/7/?a=b",
		"https://ci.example/?a=) @someone <": "https://ci.example/?a=%29%20%40someone%20%3C",
		"https://user:secret@ci.example/":    "",
		"javascript:alert(1)":                "",
		"//ci.example":                       "",
	} {
		must.Equal(t, webLink(address), want)
	}
}

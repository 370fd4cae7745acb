package queue

import (
	"fmt"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

func (w *world) startExternal() (ci.Owner, int64) {
	spec := request(1, stage("unused"))
	spec.External = &ci.External{Timeout: 2 * time.Hour}
	owner := w.start(spec)
	return owner, w.run(owner).ID
}

func (w *world) hear(id int64, stages ...ExternalStage) error {
	return w.write(func(tx *store.Tx) error { return w.ReportStages(tx, id, stages) })
}

func (w *world) attach(id int64, stage string, results report.Results) error {
	return w.write(func(tx *store.Tx) error { _, err := w.AttachResults(tx, id, stage, "", results); return err })
}

func TestExternalRunHasADeadlineInEachRound(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner, id := w.startExternal()
		must(t, w.hear(id, ExternalStage{Stage: "build", Outcome: ci.OutcomeFailed}))
		w.pass(time.Hour)
		w.expect(owner, "", "build failed")
		must(t, w.write(func(tx *store.Tx) error {
			return w.EndExternal(tx, id, ExternalEnd{Outcome: ci.OutcomeFailed, ResultText: "-1\x00\xff"})
		}))
		w.pass(3 * time.Hour)
		same(t, w.run(owner).ResultText, "-1\uFFFD")
		refused(t, w.retest(owner), ErrNothingToRetest)
		refused(t, w.hear(id, ExternalStage{Stage: "build"}), ErrRunEnded)

		must(t, w.write(func(tx *store.Tx) error { return w.Reopen(tx, id) }))
		must(t, w.hear(id, ExternalStage{Stage: "build"}))
		w.pass(time.Hour)
		w.expect(owner, "", "build running")
		w.pass(time.Hour)
		w.expect(owner, ci.OutcomeTimedOut, "build timed_out")
		same(t, w.run(owner).Detail, "Jenkins did not finish within 2h")
		same(t, w.endedRounds(), []int{1, 2})
	})
}

func TestExternalRunIsReadAfterAnAbsenceBeforeItTimesOut(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner, _ := w.startExternal()
		w.clock.Advance(3 * time.Hour)
		must(t, w.forgiveAbsence(t.Context()))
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
		must(t, w.hear(id, ExternalStage{Stage: "heard"}))
		must(t, w.attach(id, "heard", failing))
		must(t, w.attach(id, "early", failing))
		w.expect(owner, "", "heard running", "early failed")

		must(t, w.hear(id, ExternalStage{Stage: "heard", Outcome: ci.OutcomeFailed}))
		must(t, w.hear(id, ExternalStage{Stage: "heard"}, ExternalStage{Stage: "early"}))
		jobs := w.run(owner).Jobs
		same(t, []bool{jobs[0].AttemptID != 0, jobs[1].AttemptID != 0}, []bool{false, true})
		must(t, w.attach(id, "heard", failing))

		w.cancel(owner)
		w.expect(owner, ci.OutcomeCancelled, "heard cancelled", "early cancelled")
		refused(t, w.attach(id, "heard", failing), ErrRunEnded)
		refused(t, w.attach(w.run(w.start(request(2, stage("build")))).ID, "build", failing), ErrNotExternal)
	})
}

func TestExternalJobsAreBounded(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner, id := w.startExternal()
		var stages []ExternalStage
		for i := range MaxExternalJobs + 1 {
			stages = append(stages, ExternalStage{Stage: fmt.Sprint("stage", i)})
		}
		must(t, w.hear(id, stages...))
		same(t, len(w.run(owner).Jobs), MaxExternalJobs)
		refused(t, w.attach(id, "more", report.Results{}), ErrTooManyJobs)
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
		same(t, webLink(address), want)
	}
}

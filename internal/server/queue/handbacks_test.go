package queue

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// handBack takes a job and hands it back.
func (r *testRunner) handBack(reason protocol.Reason, detail string) {
	r.t.Helper()
	must.OK(r.t, r.Finish(r.t.Context(), r.take().Lease, protocol.HandBack(reason, detail)))
}

func TestAFullDiskIsFreeOnceAndFailsTheJobOnASecondRunner(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		one, two := w.runner("one", Scope{}), w.runner("two", Scope{})
		two.findNothing()
		owner := w.start(request(1, stage("build")))
		one.handBack(protocol.ReasonDiskFilled, "the disk is full")
		one.findNothing()
		for range maxHandBacks {
			two.handBack(protocol.ReasonDiskWasFull, "the disk is full")
			one.handBack(protocol.ReasonDiskWasFull, "the disk is full")
		}
		must.Equal(t, w.run(owner).Jobs[0].Tries, 0)
		two.handBack(protocol.ReasonDiskFilled, "the disk is full")
		w.expect(owner, ci.OutcomeFailed, "build failed")
		must.Equal(t, w.run(owner).Jobs[0].Detail, "the job filled the disk of runner one, and then of two: the disk is full")
		must.Equal(t, w.endedRounds(), []int{1})
	})
}

func TestFillingTheOnlyRunnersDiskAgainFailsTheJob(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("one", Scope{})
		owner := w.start(request(1, stage("build")))
		for _, again := range []bool{false, true} {
			job := r.take()
			must.Equal(t, job.FilledDisk, again)
			must.OK(t, r.Finish(t.Context(), job.Lease, protocol.HandBack(protocol.ReasonDiskFilled, "the disk is full")))
		}
		must.Equal(t, w.run(owner).Jobs[0].Outcome, ci.OutcomeFailed)
	})
}

func TestShutdownsAreFreeButNotEndlessly(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("one", Scope{})
		w.runner("other", Scope{}).findNothing()
		owner := w.start(request(1, stage("build")))
		released := protocol.Result{Outcome: protocol.OutcomeInfraError, Detail: "the runner was shut down; the script had not started"}
		must.OK(t, r.Finish(t.Context(), r.take().Lease, released))
		for i := 1; i < maxShutdowns+MaxTries; i++ {
			must.Equal(t, w.run(owner).Jobs[0].Tries, max(0, i-maxShutdowns))
			r.handBack(protocol.ReasonShutdown, "stopped")
		}
		must.Equal(t, w.run(owner).Jobs[0].Outcome, ci.OutcomeInfraError)
	})
}

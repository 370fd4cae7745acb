package queue

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func (r *testRunner) renew(job *protocol.Assignment) error {
	_, err := r.Renew(r.t.Context(), job.Lease, protocol.Renew{})
	return err
}

func (r *testRunner) shutOut(job *protocol.Assignment) {
	r.t.Helper()
	_, err := r.AppendLog(r.t.Context(), job.Lease, 0, []byte("late"))
	must.FailWith(r.t, err, protocol.ErrLeaseLost)
	must.FailWith(r.t, r.renew(job), protocol.ErrLeaseLost)
	must.FailWith(r.t, r.report(job, ci.OutcomePassed), protocol.ErrLeaseLost)
}

func (w *world) attempt(job *protocol.Assignment) (attempt store.Attempt) {
	must.OK(w.t, w.store.Read(w.t.Context(), func(tx *store.Tx) (err error) { attempt, err = tx.AttemptByID(job.Attempt); return err }))
	return attempt
}

func TestALostJobGoesToAnotherRunner(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner := w.start(request(1, stage("build")))
		stalled, other := w.runner("stalled", Scope{}), w.runner("other", Scope{})
		old := stalled.take()
		w.pass(DefaultLease - time.Second)
		must.OK(t, stalled.renew(old))
		w.pass(DefaultLease - time.Second)
		other.findNothing()
		w.pass(time.Second)
		must.Equal(t, w.run(owner).Jobs[0].Detail, "runner stalled stopped answering")
		stalled.findNothing()
		retry := other.take()
		stalled.shutOut(old)
		must.OK(t, other.report(retry, ci.OutcomeFailed))
		w.expect(owner, ci.OutcomeFailed, "build failed")
		must.Equal(t, w.run(owner).Jobs[0].Runner, "other")
	})
}

func TestAJobReturnsToItsRunnerWhenNoOtherIsLeft(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("only", Scope{})
		w.runner("gone", Scope{}).findNothing()
		owner := w.start(request(1, stage("build")))
		r.work(ci.OutcomeInfraError)
		w.pass(liveFor)
		r.findNothing()
		w.pass(time.Second)
		r.work(ci.OutcomePassed)
		must.Equal(t, w.run(owner).Jobs[0].Tries, 2)
	})
}

func TestRetriesAreBounded(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		owner := w.start(request(1, stage("build")))
		r.work(ci.OutcomeInfraError, ci.OutcomeCancelled)
		r.take()
		w.pass(DefaultLease)
		w.expect(owner, ci.OutcomeInfraError, "build infrastructure_error")
		must.OK(t, w.retest(owner))
		r.work(ci.OutcomeInfraError, ci.OutcomePassed)
		w.expect(owner, ci.OutcomePassed, "build passed")
	})
}

func TestARunnerCannotRenewForEver(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		owner := w.start(request(1, stage("build")))
		job := r.take()
		w.clock.Advance(time.Hour + overrun - time.Second)
		for range 2 {
			must.OK(t, r.renew(job))
			w.pass(DefaultLease / 2)
		}
		w.expect(owner, ci.OutcomeTimedOut, "build timed_out")
	})
}

func TestDowntimePastAJobsLimitDoesNotTimeItOut(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		back, gone := w.runner("back", Scope{}), w.runner("gone", Scope{})
		owner := w.start(request(1, stage("a"), stage("b")))
		uploading := back.take()
		gone.take()
		w.clock.Advance(3 * time.Hour)
		must.OK(t, w.extendAfterDowntime(t.Context()))
		for range 4 {
			must.OK(t, back.renew(uploading))
			w.pass(DefaultLease / 2)
		}
		w.expect(owner, "", "a running", "b queued")
	})
}

func TestARunnerRidesOutDowntime(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		owner := w.start(request(1, stage("a"), stage("b")))
		job := r.take()
		w.clock.Advance(time.Hour)
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan struct{})
		go func() { defer close(done); w.Serve(ctx) }()
		must.Eventually(t, "a longer lease", func() bool { return w.attempt(job).ExpiresAt.After(w.clock.Now()) })
		cancel()
		<-done
		w.pass(time.Second)
		w.expect(owner, "", "a running", "b queued")
	})
}

func TestARunnerWritesOnlyToItsOwnAttemptAndReportsOnce(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner := w.start(request(1, stage("build")))
		r := w.runner("holder", Scope{})
		job := r.take()
		w.runner("other", Scope{}).shutOut(job)
		r.shutOut(&protocol.Assignment{Lease: protocol.Lease{Attempt: job.Attempt, Epoch: job.Epoch + 1}})
		r.shutOut(&protocol.Assignment{Lease: protocol.Lease{Attempt: 404, Epoch: 1}})
		must.FailWith(t, r.report(job, ci.OutcomeSkipped), protocol.ErrBadRequest)
		must.OK(t, r.report(job, ci.OutcomeFailed))
		must.OK(t, r.report(job, ci.OutcomePassed))
		w.expect(owner, ci.OutcomeFailed, "build failed")
		must.Equal(t, w.endedRounds(), []int{1})
	})
}

func TestCancelReachesTheRunnerAndFreesTheCardOnlyThen(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("gpus", Scope{}, h100)
		owner := w.start(request(1, gpuStage("gpu")))
		job := r.take()
		w.clock.Advance(time.Second)
		renewals := make(chan protocol.Renewal, 1)
		go func() {
			renewal, _ := r.Renew(t.Context(), job.Lease, protocol.Renew{Wait: protocol.Duration(protocol.MaxWait)})
			renewals <- renewal
		}()
		must.Eventually(t, "a renewal", func() bool { return w.attempt(job).ExpiresAt.Equal(w.clock.Now().Add(DefaultLease)) })
		w.clock.Advance(time.Second)
		w.cancel(owner)
		w.cancel(owner)
		must.Equal(t, soon(t, renewals), protocol.Renewal{Action: protocol.ActionCancel, Reason: "aborted by tester"})
		// The new expiry shows that a durable write came between the cancellation and its answer.
		must.Equal(t, w.attempt(job).ExpiresAt.Sub(w.clock.Now()), DefaultLease)
		w.expect(owner, ci.OutcomeCancelled, "gpu/amd_mi300x cancelled", "gpu/nvidia_h100 cancelled")
		must.Equal(t, w.endedRounds(), []int{1})

		must.OK(t, w.retest(owner, h100.Name))
		answers := make(chan answer, 1)
		r.poll(answers)
		w.awaitResting(1)
		must.OK(t, r.report(job, ci.OutcomePassed))
		must.Equal(t, soon(t, answers).job.Cards, job.Cards)
		w.expect(owner, "", "gpu/amd_mi300x cancelled", "gpu/nvidia_h100 running")
	})
}

func TestLogsGrowByOffsetUpToTheirLimit(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.configure(config.Config{Storage: config.Storage{MaxLogBytes: 10}})
		must.WriteFile(t, w.logPath(1), "from an earlier database")
		w.start(request(1, stage("build")))
		r := w.runner("cpu", Scope{})
		job := r.take()
		_, err := w.OpenLog(job.Attempt)
		must.FailWith(t, err, store.ErrNotFound)
		for _, step := range []struct {
			offset int64
			chunk  string
			want   protocol.LogState
		}{
			{0, "0123", protocol.LogState{Size: 4}},
			{0, "xx", protocol.LogState{Size: 4}},
			{5, "gap", protocol.LogState{Size: 4}},
			{2, "2345", protocol.LogState{Size: 6}},
			{6, "6789", protocol.LogState{Size: 10}},
			{10, "more", protocol.LogState{Size: 10, Full: true}},
			{10, "more", protocol.LogState{Size: 10, Full: true}},
		} {
			state, err := r.AppendLog(t.Context(), job.Lease, step.offset, []byte(step.chunk))
			must.OK(t, err)
			must.Equal(t, state, step.want)
		}
		file, err := w.OpenLog(job.Attempt)
		must.OK(t, err)
		defer file.Close()
		text := must.Get(io.ReadAll(file))
		must.Equal(t, string(text), "0123456789\n[pleasetest: the log is cut here, at its limit of 10 bytes]\n")
	})
}

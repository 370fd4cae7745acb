package queue

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// pauseOf is what is left of the wait of a run's first job.
func (w *world) pauseOf(owner ci.Owner) time.Duration {
	id := w.run(owner).Jobs[0].ID
	job := must.Get(store.Get(w.t.Context(), w.store, func(tx *store.Tx) (store.Job, error) { return tx.JobByID(id) }))
	return job.RetryAt.Sub(w.clock.Now())
}

func TestEveryCheckoutGetsATokenAndOnlyAPrivateOneItsOwn(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.options.CloneToken = func(_ context.Context, c ci.Checkout) (string, error) {
			return fmt.Sprint(c.Repository.Name, " ", c.Private), nil
		}
		spec := request(1, stage("build"))
		spec.Checkouts = append(spec.Checkouts,
			ci.Checkout{Repository: ci.Repository{Name: "example/secret"}, Private: true, BaseSHA: baseSHA},
			ci.Checkout{Repository: ci.Repository{Name: "other/open"}, BaseSHA: baseSHA})
		w.start(spec)
		r := w.runner("cpu", Scope{})
		tokens := lists.Map(r.take().Checkouts, func(c protocol.Checkout) []any { return []any{c.CloneToken, c.Public} })
		must.Equal(t, tokens, [][]any{{"Example/app false", true}, {"example/secret true", false}, {"Example/app false", true}})

		plain := request(2, stage("build"))
		plain.Checkouts[0].CloneURL = "http://git.example/app.git"
		w.start(plain)
		must.Equal(t, r.take().Checkouts[0].CloneToken, "")
	})
}

func TestAnOutageCostsNoTryUntilTheQueueDeadline(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("one", Scope{})
		owner := w.start(request(1, stage("build")))
		var waited time.Duration
		for most := firstPause; ; most = min(2*most, lastPause) {
			r.handBack(protocol.ReasonOutage, "GitHub is unavailable")
			if w.run(owner).Outcome != "" {
				break
			}
			pause := w.pauseOf(owner)
			if pause < most/2-time.Millisecond || pause > most {
				t.Fatalf("after %s the pause is %s, want up to %s", waited, pause, most)
			}
			w.pass(pause - time.Millisecond)
			r.findNothing()
			w.pass(time.Millisecond)
			waited += pause
		}
		job := w.run(owner).Jobs[0]
		must.Equal(t, []any{job.Outcome, job.Tries, job.Detail}, []any{ci.OutcomeInfraError, 0, "the job could not start within 1h: GitHub is unavailable"})
		must.Equal(t, waited >= time.Hour && waited < time.Hour+lastPause, true)
	})
}

func TestAJobThatWaitsForGitHubHoldsNoCardAndNoOtherJob(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("gpus", Scope{}, h100, h100)
		both := gpuStage("both")
		both.GPU.Count = 2
		w.start(onH100(1, both))
		w.start(onH100(2, gpuStage("one")))
		r.handBack(protocol.ReasonOutage, "")
		must.Equal(t, r.take().Stage, "one")
	})
}

func TestRunnersWithABrokenNetworkCannotKeepAJob(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		one, two, well := w.runner("one", Scope{}), w.runner("two", Scope{}), w.runner("well", Scope{})
		well.findNothing()
		owner := w.start(request(1, stage("build")))
		one.handBack(protocol.ReasonOutage, "")
		w.pass(w.pauseOf(owner))
		one.findNothing()
		two.handBack(protocol.ReasonOutage, "")
		pause := w.pauseOf(owner)
		w.pass(pause)
		one.findNothing()
		two.findNothing()
		// The fault may have been GitHub's, and the others may be busy for hours.
		w.pass(pause + time.Millisecond)
		one.handBack(protocol.ReasonOutage, "")
		w.pass(w.pauseOf(owner))
		well.work(ci.OutcomePassed)
		must.Equal(t, w.run(owner).Jobs[0].Tries, 1)
	})
}

func TestOtherFailedFetchesCostTriesButBackOff(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("one", Scope{})
		owner := w.start(request(1, stage("build")))
		// A runner that gives no reason is read by git's words.
		const failure = "checking out a/b: commit 1234 could not be fetched: git fetch (exit code 128): fatal: "
		for _, said := range []string{"unable to access 'u': The requested URL returned error: 503", "repository 'u' not found", "not our ref", "not our ref"} {
			must.OK(t, r.Finish(t.Context(), r.take().Lease, protocol.Result{Outcome: protocol.OutcomeInfraError, Detail: failure + said}))
			r.findNothing()
			w.pass(lastPause)
		}
		must.Equal(t, w.run(owner).Jobs[0].Outcome, ci.OutcomeInfraError)
	})
}

func TestAJobWithoutATokenGoesBackAtOnce(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner, r := w.start(request(1, stage("build"))), w.runner("cpu", Scope{})
		fail := func(err error, times int) []any {
			w.options.CloneToken = func(context.Context, ci.Checkout) (string, error) { return "", err }
			for range times {
				r.findNothing()
				w.pass(lastPause)
			}
			job := w.run(owner).Jobs[0]
			return []any{job.State, job.Tries, job.Detail}
		}
		const problem = "the server could not get a token to clone Example/app"
		must.Equal(t, fail(errors.New("502"), 2*MaxTries), []any{ci.StateQueued, 0, "GitHub is unavailable: " + problem})
		must.Equal(t, fail(forge.ErrSuspended, MaxTries), []any{ci.StateEnded, MaxTries, "GitHub refused: " + problem})
	})
}

func TestARunnerThatIsKilledWhileItStopsCostsNoTry(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner, r := w.start(request(1, stage("build"))), w.runner("cpu", Scope{})
		leave := func(stopping bool) {
			job := r.take()
			r.offer.Leaving, r.offer.Stopping = true, stopping
			r.findNothing()
			must.Get(r.Renew(t.Context(), job.Lease, protocol.Renew{}))
			must.Equal(t, must.Get(store.Get(t.Context(), w.store, w.Runners))[0].Stopping, true)
			r.offer.Leaving, r.offer.Stopping, r.offer.Session = false, false, r.offer.Session+"+"
		}
		leave(true)
		w.pass(DefaultLease)
		must.Equal(t, w.run(owner).Jobs[0].Detail, "runner cpu was shut down before the job had ended")
		leave(true)
		leave(false)
		w.pass(DefaultLease)
		must.Equal(t, w.run(owner).Jobs[0].Tries, 1)
	})
}

func TestAPollThatOutlivesItsRunnerWinsNoJob(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		r.offer.Leaving = true
		r.findNothing()
		w.start(request(1, stage("build")))
		r.offer.Leaving = false
		must.Equal(t, must.Get(r.ask(t.Context(), "dropped", time.Millisecond)), nil)
		must.Equal(t, must.Get(store.Get(t.Context(), w.store, w.Runners))[0].Live, false)
		r.offer.Session = "restarted"
		r.take()
	})
}

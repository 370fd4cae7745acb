package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// busyRunner prepares jobs, and its H100s are busy until it says otherwise.
type busyRunner struct {
	*testRunner
	files map[int64]*protocol.Assignment
}

func (w *world) busyRunner(name string, scope Scope, cards int) *busyRunner {
	return makeBusy(w.runner(name, scope, slices.Repeat([]config.Flavour{h100}, cards)...))
}

func makeBusy(r *testRunner) *busyRunner {
	r.offer.CPUSlotFree, r.offer.Prepares = false, protocol.MaxPrepared
	for i := range r.offer.Cards {
		r.offer.Cards[i].Busy = true
	}
	return &busyRunner{r, map[int64]*protocol.Assignment{}}
}

func (r *busyRunner) hear(wait time.Duration) protocol.Answer {
	claim := r.offer
	claim.Key, claim.Wait = rand.Text(), protocol.Duration(wait)
	return must.Get(r.Poll(r.t.Context(), claim))
}

// prepares follows the server until it has no more to say, and compares the stages of the jobs that the runner then has.
func (r *busyRunner) prepares(want string) {
	r.t.Helper()
	for answer := r.hear(0); answer != (protocol.Answer{}); answer = r.hear(0) {
		r.offer.Prepared = lists.Map(answer.Upcoming.Keep, func(id int64) protocol.Prepared { return protocol.Prepared{Job: id} })
		if id := answer.Upcoming.Add; id != 0 {
			r.offer.Prepared, r.files[id] = append(r.offer.Prepared, protocol.Prepared{Job: id}), answer.Upcoming.Files
		}
	}
	stages := lists.Map(r.offer.Prepared, func(p protocol.Prepared) string { return r.files[p.Job].Stage })
	must.Equal(r.t, strings.Join(lowerSet(stages), " "), want)
}

// next frees the first card for one claim.
func (r *busyRunner) next() *protocol.Assignment {
	r.t.Helper()
	r.offer.Cards[0].Busy = false
	job := r.take()
	r.offer.Cards[0].Busy, r.offer.Released = true, append(r.offer.Released, job.Attempt)
	return job
}

func onH100(number int, stages ...*config.Stage) ci.RunSpec {
	spec := request(number, stages...)
	spec.Flavours = []config.Flavour{h100}
	return spec
}

// startEach starts a run of one GPU job for each name.
func (w *world) startEach(names ...string) (owners []ci.Owner) {
	for _, name := range names {
		owners = append(owners, w.start(onH100(int(name[0]), gpuStage(name))))
	}
	return owners
}

func TestPreparingIsNoClaim(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owners := w.startEach("a", "b")
		busy := w.busyRunner("busy", Scope{}, 1)
		busy.prepares("a")
		w.clock.Advance(time.Second)
		job := w.run(owners[0]).Jobs[0]
		must.Equal(t, []any{job.State, job.Place, job.Tries, job.AttemptID}, []any{ci.StateQueued, 1, 0, int64(0)})
		must.Equal(t, w.runner("idle", Scope{}, h100).take().Stage, "a")
		busy.prepares("b")
	})
}

func TestRunnersPrepareDifferentJobsAndTheOrderHolds(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.startEach("a", "b", "c", "d", "e", "f", "g")
		var runners []*busyRunner
		for _, want := range []string{"a", "a b", "a c", "d"} {
			runners = append(runners, w.busyRunner("runner-"+want[len(want)-1:], Scope{}, 1))
			runners[len(runners)-1].prepares(want)
		}
		must.Equal(t, runners[3].next().Stage, "a")
		for i, want := range []string{"b e", "b", "b c", "d"} {
			runners[i].prepares(want)
		}
		urgent := onH100(1, gpuStage("urgent"))
		urgent.Urgent = true
		w.start(urgent)
		must.Equal(t, runners[1].next().Stage, "urgent")
	})
}

func TestWithinARunARunnerGetsWhatItHasPrepared(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.start(onH100(1, gpuStage("a"), gpuStage("b"), gpuStage("c")))
		first, second := w.busyRunner("first", Scope{}, 1), w.busyRunner("second", Scope{}, 1)
		first.prepares("a")
		second.prepares("b")
		first.offer.Leaving = true
		first.findNothing()
		second.prepares("b")
		must.Equal(t, second.next().Stage, "b")
		second.prepares("a")
	})
}

func TestARunnerPreparesWhatFillsItsCards(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		pair := gpuStage("pair")
		pair.GPU.Count = 2
		w.start(onH100(1, stage("cpu"), pair))
		w.startEach("a", "b")
		r := w.busyRunner("three", Scope{}, 3)
		r.prepares("a pair")
		// The free card is kept for the pair, though another job is ready for it.
		r.offer.Cards[0].Busy = false
		r.prepares("a pair")
		r.offer.Cards[1].Busy = false
		must.Equal(t, r.take().Stage, "pair")
	})
}

func TestARunnerPreparesOnlyWhatItCouldGet(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owners := w.startEach("a")
		w.busyRunner("scoped", Scope{Repositories: []string{"example/other"}}, 1).prepares("")
		_, ticket := w.launcher("cluster", Scope{}).launch(1)
		makeBusy(ticket).prepares("")
		r := w.busyRunner("box", Scope{}, 1)
		for _, steps := range [][2]func(*store.Tx) error{
			{func(tx *store.Tx) error { return w.Pause(tx, h100.Name, "driver", "operator") }, func(tx *store.Tx) error { return w.Resume(tx, h100.Name) }},
			{func(tx *store.Tx) error { return w.Drain(tx, "box", "fan") }, func(tx *store.Tx) error { return w.Undrain(tx, "box") }},
			{
				func(tx *store.Tx) error { return w.DrainCards(tx, CardDrain{Machine: cardOf("box", "0")}) },
				func(tx *store.Tx) error { return w.UndrainCards(tx, cardOf("box", "0")) },
			},
			{func(tx *store.Tx) error { return w.Cancel(tx, owners[0], "aborted") }, func(tx *store.Tx) error { return w.Retest(tx, owners[0], nil, nil) }},
		} {
			r.prepares("a")
			must.OK(t, w.write(steps[0]))
			r.prepares("")
			must.OK(t, w.write(steps[1]))
		}
		r.prepares("a")
		w.cancel(owners[0])
		must.OK(t, w.retest(owners[0]))
		must.Equal(t, r.hear(0).Upcoming.Add, r.offer.Prepared[0].Job)
	})
}

func TestAJobToPrepareHasItsInputsAndNoSecrets(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		path := must.WriteFile(t, t.TempDir()+"/key", "the value")
		w.configure(config.Config{Secrets: []config.Secret{{Name: "KEY", File: path, PullRequests: true}}})
		test := gpuStage("test", "build")
		test.Secrets = []string{"KEY"}
		owner := w.start(onH100(1, stage("build"), test))
		stranger := w.runner("builder", Scope{})
		stranger.produce(ci.OutcomePassed)
		r := w.busyRunner("box", Scope{}, 1)
		r.prepares("test")
		files := r.files[r.offer.Prepared[0].Job]
		fetch := func(r *testRunner, input protocol.Input) error {
			body, err := r.OpenInput(t.Context(), protocol.Lease{PreparedJob: files.Job}, input)
			if err == nil {
				defer body.Close()
				must.Equal(t, string(must.Get(io.ReadAll(body))), "build")
			}
			return err
		}
		must.OK(t, fetch(r.testRunner, files.Inputs[0]))
		must.FailWith(t, fetch(r.testRunner, protocol.Input{Attempt: 99}), protocol.ErrBadRequest)
		must.FailWith(t, fetch(stranger, files.Inputs[0]), protocol.ErrLeaseLost)

		job := r.next()
		must.Equal(t, job.Secrets["KEY"], "the value")
		must.Equal(t, files.Secrets, nil)
		must.Equal(t, job.Files(), *files)
		r.prepares("")
		must.OK(t, fetch(r.testRunner, files.Inputs[0]))
		w.cancel(owner)
		must.FailWith(t, fetch(r.testRunner, files.Inputs[0]), protocol.ErrLeaseLost)
	})
}

func TestAJobThatCannotBeDescribedHoldsNothingUp(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		spec := onH100(1, gpuStage("a"))
		spec.Checkouts[0].Private = true
		w.start(spec)
		w.options.CloneToken = func(context.Context, ci.Checkout) (string, error) { return "", errors.New("GitHub is down") }
		r := w.busyRunner("box", Scope{}, 1)
		upcoming := r.hear(0).Upcoming
		must.Equal(t, upcoming.Files, nil)
		r.offer.Prepared = []protocol.Prepared{{Job: upcoming.Add}}
		must.Equal(t, r.hear(0), protocol.Answer{})
	})
}

func TestOnlyAJobThatWasPreparedIsHandedOutWithoutACard(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owners := w.startEach("a", "b")
		r := w.busyRunner("box", Scope{}, 1)
		r.prepares("a")
		prepared := r.offer.Prepared[0].Job
		r.offer.Prepared = []protocol.Prepared{{Job: w.run(owners[1]).Jobs[0].ID, Failed: true}, {Job: prepared}}
		must.Equal(t, r.hear(0), protocol.Answer{Upcoming: &protocol.Upcoming{Keep: []int64{prepared}}})
		r.offer.Prepared = []protocol.Prepared{{Job: prepared, Failed: true}}
		job := r.take()
		must.Equal(t, []any{job.Stage, job.ReportOnly, len(job.Cards)}, []any{"a", true, 0})
	})
}

func TestAWaitingPollHearsWhatToPrepareThroughAnyReplica(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r, replica := w.busyRunner("box", Scope{}, 1), newWorld(t, w.location, w.clock)
		answers := make(chan protocol.Answer, 1)
		go func() { answers <- r.hear(protocol.MaxWait) }()
		w.awaitResting(1)
		owner := replica.startEach("a")[0]
		w.pass(0)
		r.offer.Prepared = []protocol.Prepared{{Job: soon(t, answers).Upcoming.Add}}
		go func() { answers <- r.hear(protocol.MaxWait) }()
		w.awaitResting(1)
		replica.cancel(owner)
		w.pass(0)
		must.Equal(t, soon(t, answers).Upcoming, &protocol.Upcoming{})
	})
}

func TestACardIsFreeOnceItsAttemptHasReleasedIt(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owners := w.startEach("a", "b")
		r := w.runner("box", Scope{}, h100)
		first := r.take()
		r.findNothing()
		r.offer.Released = []int64{first.Attempt}
		must.Equal(t, r.take().Cards, first.Cards)
		held := must.Get(store.Get(t.Context(), w.store, w.Runners))[0].Jobs
		must.Equal(t, []int{len(held[0].Cards), len(held[1].Cards)}, []int{0, 1})
		must.OK(t, errors.Join(r.upload(first, "late"), r.report(first, ci.OutcomePassed)))
		w.expect(owners[0], ci.OutcomePassed, "a/nvidia_h100 passed")
	})
}

func TestCardTimeIsCountedOnce(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("box", Scope{}, h100)
		report := func(session string, present, busy int) {
			const second = protocol.Duration(time.Second)
			times := protocol.CardTime{Present: protocol.Duration(present) * second, Busy: protocol.Duration(busy) * second}
			r.offer.Session, r.offer.CardTime = session, map[string]protocol.CardTime{h100.Name: times, "not_listed": times}
			r.findNothing()
		}
		report("first", 60, 0)
		w.clock.Advance(busyShareDays * 24 * time.Hour)
		report("first", 100, 30)
		report("first", 100, 30)
		report("first", 80, 10)
		report("second", 10, 20)

		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(newWorld(t, w.location, w.clock).Collectors()...)
		counters := map[string]float64{}
		for _, family := range must.Get(registry.Gather()) {
			for _, metric := range family.GetMetric() {
				if counter := metric.GetCounter(); counter != nil {
					counters[family.GetName()+" "+metric.GetLabel()[0].GetValue()] = counter.GetValue()
				}
			}
		}
		must.Equal(t, counters, map[string]float64{"pleasetest_card_seconds_total nvidia_h100": 110, "pleasetest_card_busy_seconds_total nvidia_h100": 40})
		must.Equal(t, must.Get(store.Get(t.Context(), w.store, w.BusyShares)), map[string]float64{h100.Name: 0.8})
	})
}

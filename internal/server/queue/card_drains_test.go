package queue

import (
	"errors"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func cardOf(runner, card string) ci.Machine { return ci.Machine{Runner: runner, Cards: []string{card}} }

func (w *world) drainCard(runner, card string) {
	w.t.Helper()
	must.OK(w.t, w.write(func(tx *store.Tx) error {
		return w.DrainCards(tx, CardDrain{Machine: cardOf(runner, card), Flavour: h100.Name, Reason: "ECC errors"})
	}))
}

func (w *world) undrainCard(runner, card string) error {
	return w.write(func(tx *store.Tx) error { return w.UndrainCards(tx, cardOf(runner, card)) })
}

func (w *world) startOnH100(number int) ci.Owner {
	spec := request(number, gpuStage("kernels"))
	spec.Flavours = []config.Flavour{h100}
	return w.start(spec)
}

func TestADrainedCardGetsNoJobAndTheOthersGoOn(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r, other := w.runner("box", Scope{}, h100, h100), w.runner("other", Scope{}, h100)
		r.findNothing()
		w.drainCard("box", "0")
		capacity := func() Capacity { return must.Get(store.Get(t.Context(), w.store, w.Capacities))[h100.Name] }
		must.Equal(t, capacity(), Capacity{Runners: 1, Cards: 1, UnfitCards: 1})
		must.Equal(t, must.Get(store.Get(t.Context(), w.store, w.loadByFlavour))[h100.Name].drainedCards, 1)

		w.startOnH100(1)
		w.startOnH100(2)
		last := w.startOnH100(3)
		r.Client = protocol.NewClient(newWorld(t, w.location, w.clock).url, r.secret, nil) // another server
		must.Equal(t, r.take().Cards, []string{"1"})
		r.findNothing()
		w.drainCard("box", "1")
		must.Equal(t, w.run(last).Jobs[0].LiveRunners, 0)
		must.Equal(t, other.take().Cards, []string{"0"})

		must.OK(t, w.undrainCard("box", "0"))
		must.Equal(t, errors.Is(w.undrainCard("box", "0"), store.ErrNotFound), true)
		must.Equal(t, capacity(), Capacity{Runners: 2, Cards: 2, UnfitCards: 1})
		must.Equal(t, r.take().Cards, []string{"0"})
	})
}

func TestACardWithAUUIDStaysDrainedUnderAnotherName(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.drainCard("slurm-1", "GPU-a")
		must.Equal(t, DrainedCardsOf(must.Get(store.Get(t.Context(), w.store, w.Runners)), "slurm-1"), []string{"GPU-a"})
		r := w.runner("slurm-2", Scope{}, h100)
		r.offer.Cards[0].ID = "GPU-a"
		w.startOnH100(1)
		r.findNothing()

		again := CardDrain{Machine: cardOf("slurm-2", "GPU-a"), Reason: "later", By: store.ThreadID{RepositoryID: 1, Number: 1}}
		must.OK(t, w.write(func(tx *store.Tx) error { return w.DrainCards(tx, again) }))
		must.Equal(t, must.Get(store.Get(t.Context(), w.store, w.CardDrains)), []CardDrain{
			{Machine: cardOf("slurm-1", "GPU-a"), Flavour: h100.Name, Reason: "ECC errors", Since: w.clock.Now()},
		})
		must.OK(t, w.undrainCard("slurm-2", "GPU-a"))
		r.take()
	})
}

func TestAWaitingPollNoticesACardsDrainAndItsEnd(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		bad, good := w.runner("bad", Scope{}, h100), w.runner("good", Scope{}, h100)
		ofBad, ofGood := make(chan answer, 1), make(chan answer, 1)
		bad.poll(ofBad)
		w.awaitResting(1)
		good.poll(ofGood)
		w.awaitResting(2)
		w.drainCard("bad", "0")
		first, second := w.startOnH100(1), w.startOnH100(2)
		must.Equal(t, soon(t, ofGood).job.Run, w.run(first).ID)
		w.awaitResting(1)
		w.expect(second, "", "kernels/nvidia_h100 queued")
		must.OK(t, w.undrainCard("bad", "0"))
		must.Equal(t, soon(t, ofBad).job.Run, w.run(second).ID)
	})
}

func TestADrainedCardAddsNoCardTime(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("box", Scope{}, h100, h100)
		counted := func(present, busy time.Duration) []store.CardTime {
			r.offer.CardTime = map[string]protocol.CardTime{h100.Name: {Present: protocol.Duration(present), Busy: protocol.Duration(busy)}}
			r.findNothing()
			return must.Get(store.Get(t.Context(), w.store, func(tx *store.Tx) ([]store.CardTime, error) { return tx.CardTimeSince(time.Time{}) }))
		}
		counted(20*time.Second, 0)
		w.drainCard("box", "0")
		must.Equal(t, counted(40*time.Second, 4*time.Second), []store.CardTime{{Flavour: h100.Name, Present: 30_000, Busy: 4_000}})
		must.OK(t, w.undrainCard("box", "0"))
		must.Equal(t, counted(60*time.Second, 4*time.Second), []store.CardTime{{Flavour: h100.Name, Present: 50_000, Busy: 4_000}})
	})
}

package queue

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const anHour = protocol.Duration(time.Hour)

type testLauncher struct {
	*protocol.Client
	w *world
}

func (w *world) launcher(name string, scope Scope) testLauncher {
	secret := must.Get(w.CreateToken(w.t.Context(), TokenSpec{Name: name, Role: RoleLauncher, Scope: scope}))
	return testLauncher{protocol.NewClient(w.url, secret, nil), w}
}

func (l testLauncher) demand() protocol.Demand {
	demand, err := l.Demand(l.w.t.Context())
	must.OK(l.w.t, err)
	return demand
}

func (l testLauncher) states() (states []protocol.TicketState) {
	for _, ticket := range l.demand().Tickets {
		states = append(states, ticket.State)
	}
	return states
}

// launch returns a ticket and its runner, which has that many H100s or else a CPU slot.
func (l testLauncher) launch(cards int) (int64, *testRunner) {
	shape, offer := protocol.Shape{Cards: cards, TimeLimit: anHour}, protocol.Claim{Runner: "node", Session: "s", CPUSlotFree: cards == 0}
	for i := range cards {
		shape.Flavour, offer.Cards = h100.Name, append(offer.Cards, protocol.Card{ID: string(rune('0' + i)), Flavour: h100.Name})
	}
	ticket, err := l.IssueTicket(l.w.t.Context(), protocol.TicketRequest{Shape: shape})
	must.OK(l.w.t, err)
	return ticket.ID, &testRunner{protocol.NewClient(l.w.url, ticket.Token, nil), l.w.t, ticket.Token, offer}
}

func TestDemandIsWhatALauncherCouldServe(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		image, large := stage("image"), gpuStage("large")
		image.Image, image.Tags, large.GPU.MinMemoryMiB = "toolchain", []string{"big"}, 1000
		owner := w.start(request(1, gpuStage("gpu"), large))
		urgent, foreign, precheck := request(2, image), request(3, stage("build")), request(4, stage("check"))
		urgent.Urgent, foreign.Repository.Name, precheck.Untrusted = true, "example/other", true
		for _, spec := range []ci.RunSpec{urgent, foreign, precheck} {
			w.start(spec)
		}
		must.OK(t, w.write(func(tx *store.Tx) error { return w.Pause(tx, mi300x.Name, "new driver", "operator") }))
		l := w.launcher("cluster", Scope{Repositories: []string{"example/app"}})
		must.Equal(t, l.demand(), protocol.Demand{Launcher: "cluster", Wants: []protocol.Want{
			{Shape: protocol.Shape{Tags: []string{"big"}, Container: true, TimeLimit: anHour}, Jobs: 1},
			{Shape: protocol.Shape{Flavour: h100.Name, Cards: 1, TimeLimit: anHour}, Jobs: 2},
		}}, cmpopts.EquateEmpty())
		launchers := func() []int { jobs := w.run(owner).Jobs; return []int{jobs[0].Launchers, jobs[1].Launchers} }
		l.launch(1)
		must.Equal(t, launchers(), []int{0, 1})
		w.pass(liveFor + time.Second)
		must.Equal(t, launchers(), []int{0, 0})
	})
}

func TestATicketServesOneProcessAndOneJob(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		foreign := request(1, stage("build"))
		foreign.Repository.Name = "example/other"
		w.start(foreign)
		l := w.launcher("cluster", Scope{Repositories: []string{"example/app"}})
		id, r := l.launch(0)
		must.Equal(t, l.states(), []protocol.TicketState{protocol.TicketIssued})
		r.findNothing()
		must.Equal(t, l.states(), []protocol.TicketState{protocol.TicketConnected})
		second := *r
		second.offer.Session = "another"
		_, err := second.ask(t.Context(), "key", 0)
		must.FailWith(t, err, protocol.ErrUnauthorized)

		owner := w.start(request(2, stage("a"), stage("b")))
		job, err := r.ask(t.Context(), "key", 0)
		must.OK(t, err)
		again, err := r.ask(t.Context(), "key", 0)
		must.OK(t, err)
		must.Equal(t, again, job)
		r.findNothing()
		must.Equal(t, w.run(owner).Jobs[1].LiveRunners, 0)
		must.FailWith(t, l.WithdrawTicket(t.Context(), id), protocol.ErrLeaseLost)
		must.Equal(t, l.states(), []protocol.TicketState{protocol.TicketBusy})

		must.OK(t, r.report(job, ci.OutcomePassed))
		r.findNothing()
		must.OK(t, w.launcher("second", Scope{}).WithdrawTicket(t.Context(), id))
		must.Equal(t, l.states(), []protocol.TicketState{protocol.TicketSpent})
		must.OK(t, errors.Join(l.WithdrawTicket(t.Context(), id), l.WithdrawTicket(t.Context(), id)))
		must.Equal(t, l.states(), nil)
		_, err = r.ask(t.Context(), "key", 0)
		must.FailWith(t, err, protocol.ErrUnauthorized)
	})
}

func TestTicketsAreHiddenAndDieWithTheirLauncher(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		l := w.launcher("cluster", Scope{})
		_, r := l.launch(0)
		tokens, err := w.Tokens(t.Context())
		must.OK(t, err)
		must.Equal(t, tokens, []Token{{Name: "cluster", Role: RoleLauncher, CreatedAt: w.clock.Now()}})
		_, err = r.Demand(t.Context())
		must.FailWith(t, err, protocol.ErrUnauthorized)
		_, err = l.Claim(t.Context(), protocol.Claim{Runner: "a", Session: "s", Key: "k"})
		must.FailWith(t, err, protocol.ErrUnauthorized)
		_, err = l.IssueTicket(t.Context(), protocol.TicketRequest{Shape: protocol.Shape{Cards: 1}})
		must.FailWith(t, err, protocol.ErrBadRequest)

		answers := make(chan answer, 1)
		r.poll(answers)
		w.awaitResting(1)
		must.OK(t, w.RevokeToken(t.Context(), "cluster"))
		must.FailWith(t, soon(t, answers).err, protocol.ErrUnauthorized)
	})
}

func TestAWithdrawalNeverCostsAJob(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		l := w.launcher("cluster", Scope{})
		for number := range 8 {
			w.start(request(number, stage("build")))
			id, r := l.launch(0)
			var group errgroup.Group
			group.Go(func() error { return l.WithdrawTicket(t.Context(), id) })
			job, claimErr := r.ask(t.Context(), "key", 0)
			if withdrawErr := group.Wait(); job != nil {
				must.FailWith(t, withdrawErr, protocol.ErrLeaseLost)
			} else {
				must.OK(t, withdrawErr)
				must.FailWith(t, claimErr, protocol.ErrUnauthorized)
			}
		}
	})
}

func TestATicketPrefersTheJobThatItIsFor(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		four := gpuStage("four")
		four.GPU = &config.GPUNeed{Count: 4}
		w.start(request(1, gpuStage("one"), four))
		_, r := w.launcher("cluster", Scope{}).launch(4)
		must.Equal(t, r.take().Stage, "four")
	})
}

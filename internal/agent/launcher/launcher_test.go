package launcher

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// fleet is a server and a cluster in memory, and a launcher between them.
type fleet struct {
	t       *testing.T
	now     time.Time
	pools   map[string]*pool
	queued  []protocol.Shape
	tickets []protocol.Ticket
	runners []runner
	issued  int64
	// around wraps each of the launcher's calls, to lose it or its answer.
	around   func(call string, do func() error) error
	launcher *launcher
	logs     *observer.ObservedLogs
}

func newFleet(t *testing.T, queued ...protocol.Shape) *fleet {
	f := &fleet{t: t, now: time.Unix(0, 0), queued: queued, around: reliably,
		pools: map[string]*pool{h100: {flavour: h100, max: 3}, "": {max: 2}}}
	f.restart()
	return f
}

func reliably(_ string, do func() error) error { return do() }

func (f *fleet) restart() {
	core, logs := observer.New(zap.WarnLevel)
	f.logs = logs
	f.launcher = newLauncher(Options{Server: f, Cluster: f, Settings: Settings{f.pools}, Interval: 15 * time.Second, Logger: zap.New(core)})
}

func (f *fleet) step(after time.Duration) {
	f.now = f.now.Add(after)
	if err := f.launcher.step(f.t.Context(), f.now); err != nil && !errors.Is(err, errLost) {
		f.t.Fatal(err)
	}
}

var errLost = errors.New("no answer")

func (f *fleet) ticket(id int64) *protocol.Ticket {
	if i := slices.IndexFunc(f.tickets, func(t protocol.Ticket) bool { return t.ID == id }); i >= 0 {
		return &f.tickets[i]
	}
	return nil
}

func (f *fleet) alive(flavour string) (count int) {
	for _, r := range f.runners {
		if r.flavour == flavour && r.phase != ended {
			count++
		}
	}
	return count
}

func (f *fleet) Demand(context.Context) (demand protocol.Demand, err error) {
	err = f.around("demand", func() error {
		demand = protocol.Demand{Launcher: "cluster", Tickets: slices.Clone(f.tickets)}
		for _, shape := range f.queued {
			demand.Wants = append(demand.Wants, protocol.Want{Shape: shape, Jobs: 1})
		}
		return nil
	})
	return demand, err
}

func (f *fleet) IssueTicket(_ context.Context, request protocol.TicketRequest) (ticket protocol.Ticket, err error) {
	err = f.around("issue", func() error {
		f.issued++
		ticket = protocol.Ticket{ID: f.issued, Shape: request.Shape, State: protocol.TicketIssued}
		f.tickets = append(f.tickets, ticket)
		ticket.Token = fmt.Sprint("secret-", ticket.ID)
		return nil
	})
	return ticket, err
}

func (f *fleet) WithdrawTicket(_ context.Context, id int64) error {
	return f.around("withdraw", func() error {
		if t := f.ticket(id); t != nil && t.State == protocol.TicketBusy {
			return protocol.ErrLeaseLost
		}
		f.tickets = slices.DeleteFunc(f.tickets, func(t protocol.Ticket) bool { return t.ID == id })
		return nil
	})
}

func (f *fleet) list(context.Context, string) (runners []runner, err error) {
	err = f.around("list", func() error { runners = slices.Clone(f.runners); return nil })
	return runners, err
}

func (f *fleet) submit(_ context.Context, o runnerSpec) error {
	return f.around("submit", func() error {
		f.runners = append(f.runners, runner{id: fmt.Sprint(o.ticket.ID), ticket: o.ticket.ID, flavour: o.pool.flavour})
		if alive := f.alive(o.pool.flavour); alive > o.pool.max {
			f.t.Fatalf("%d runners of %s, with a max of %d", alive, flavourName(o.pool.flavour), o.pool.max)
		}
		return nil
	})
}

func (f *fleet) remove(_ context.Context, gone runner) error {
	return f.around("remove", func() error {
		if t := f.ticket(gone.ticket); t != nil {
			f.t.Fatalf("runner %s was removed while its ticket was %s", gone.id, t.State)
		}
		f.runners = slices.DeleteFunc(f.runners, func(r runner) bool { return r.id == gone.id })
		return nil
	})
}

// advance takes a runner one stage further in its life.
func (f *fleet) advance(r *runner) {
	t := f.ticket(r.ticket)
	switch {
	case t != nil && t.State == protocol.TicketBusy:
		t.State = protocol.TicketSpent
	case r.phase == ended || r.phase == stuck:
	case t == nil || t.State == protocol.TicketSpent:
		r.phase = ended
	case t.State == protocol.TicketIssued:
		r.phase, t.State = running, protocol.TicketConnected
	default:
		if i := slices.IndexFunc(f.queued, func(s protocol.Shape) bool {
			return s.Flavour == t.Flavour && s.Cards <= t.Cards && s.TimeLimit <= t.TimeLimit
		}); i >= 0 {
			f.queued, t.State = slices.Delete(f.queued, i, i+1), protocol.TicketBusy
		}
	}
}

// randomEvent changes one thing without the launcher's knowledge.
func (f *fleet) randomEvent(random *rand.Rand) {
	shapes := []protocol.Shape{shapeOf("", 0, time.Hour), shapeOf(h100, 1, time.Hour), shapeOf(h100, 1, 2*time.Hour), shapeOf(h100, 2, time.Hour)}
	switch roll := random.IntN(20); {
	case roll < 4:
		f.queued = append(f.queued, shapes[random.IntN(len(shapes))])
	case roll < 6 && len(f.queued) > 0:
		f.queued = f.queued[1:]
	case len(f.runners) == 0:
	case roll == 6:
		f.runners[random.IntN(len(f.runners))].phase = ended
	default:
		f.advance(&f.runners[random.IntN(len(f.runners))])
	}
}

// injectFaults loses calls and answers, and kills the launcher in the middle of its steps.
func (f *fleet) injectFaults(random *rand.Rand) {
	killed := false
	f.around = func(_ string, do func() error) error {
		f.randomEvent(random)
		roll := random.IntN(30)
		if killed || roll == 0 {
			return errLost
		}
		err := do()
		if killed = roll == 1; killed || roll == 2 {
			return errLost
		}
		return err
	}
	for range 40 {
		if f.step(time.Duration(random.IntN(90)) * time.Second); killed {
			killed = false
			f.restart()
		}
	}
}

func (f *fleet) runToTheEnd() {
	for range 300 {
		for i := range f.runners {
			f.advance(&f.runners[i])
		}
		if f.step(maxBackoff); len(f.queued)+len(f.tickets)+len(f.runners) == 0 {
			return
		}
	}
	f.t.Fatalf("left over: jobs %v, tickets %v, runners %v", f.queued, f.tickets, f.runners)
}

// The fleet's own methods check the cap, and that no runner is stopped while it could have a job.
func TestNothingLeaksOrDoublesWhateverIsLost(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := newFleet(t)
			f.injectFaults(rand.New(rand.NewPCG(seed, 0)))
			f.around = reliably
			for range 3 * len(f.pools) {
				f.step(maxBackoff)
			}
			issued, runners := f.issued, slices.Clone(f.runners)
			f.restart()
			if f.step(0); f.issued != issued || !slices.Equal(f.runners, runners) {
				t.Fatalf("a restart changed %v to %v", runners, f.runners)
			}
			for flavour := range f.pools {
				waiting := slices.DeleteFunc(slices.Clone(f.tickets), func(t protocol.Ticket) bool { return t.Flavour != flavour || t.State == protocol.TicketBusy })
				jobs := slices.DeleteFunc(slices.Clone(f.queued), func(s protocol.Shape) bool { return s.Flavour != flavour })
				if len(waiting) > len(jobs) {
					t.Fatalf("the tickets %v wait for the jobs %v", waiting, jobs)
				}
			}
			f.runToTheEnd()
		})
	}
}

func TestALostAnswerOfTheClusterDoublesNothing(t *testing.T) {
	f := newFleet(t, shapeOf(h100, 1, time.Hour))
	f.around = func(call string, do func() error) error {
		if err := do(); call != "submit" {
			return err
		}
		return errLost
	}
	for range 3 {
		f.step(maxBackoff)
	}
	if f.issued != 1 || len(f.runners) != 1 {
		t.Errorf("%d tickets were issued, and the runners are %v", f.issued, f.runners)
	}
}

func TestFailuresBackOffAndNeverLogTheToken(t *testing.T) {
	job := shapeOf(h100, 1, time.Hour)
	f := newFleet(t, job, job, job)
	var tried []int64
	f.around = func(call string, do func() error) error {
		if call != "submit" {
			return do()
		}
		tried = append(tried, f.now.Unix())
		return fmt.Errorf("invalid account near secret-%d", f.issued)
	}
	for f.step(0); f.now.Unix() < 2200; {
		f.step(15 * time.Second)
	}
	if expected := []int64{0, 30, 90, 210, 450, 930, 1530, 2130}; !slices.Equal(tried, expected) {
		t.Errorf("tried at %v s, want %v", tried, expected)
	}
	if logged := fmt.Sprint(f.logs.All()); strings.Contains(logged, "secret-") || !strings.Contains(logged, "invalid account near [token]") {
		t.Errorf("logged %s", logged)
	}

	f.around = reliably
	if f.step(maxBackoff); f.alive(h100) != 1 {
		t.Fatalf("after failures, the first try is %v", f.runners)
	}
	f.advance(&f.runners[0])
	f.advance(&f.runners[0])
	if f.step(time.Second); f.alive(h100) != 3 {
		t.Errorf("once a job is taken, the runners are %v", f.runners)
	}
}

func TestAFinishedRunnerHasTimeToLeave(t *testing.T) {
	f := newFleet(t, shapeOf(h100, 1, time.Hour))
	f.step(0)
	for range 3 {
		f.advance(&f.runners[0])
	}
	f.step(0)
	if f.step(exitGrace - time.Second); len(f.runners) != 1 {
		t.Fatal("it was removed at once")
	}
	if f.step(time.Second); len(f.runners)+len(f.tickets) != 0 {
		t.Errorf("left over: %v, %v", f.runners, f.tickets)
	}
}

func TestARefusedTokenEndsTheLauncher(t *testing.T) {
	f := newFleet(t)
	f.around = func(string, func() error) error { return protocol.ErrUnauthorized }
	must.FailWith(t, Run(t.Context(), f.launcher.Options), protocol.ErrUnauthorized)
}

package launcher

import (
	"cmp"
	"slices"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

// reason says why a runner or a ticket goes.
type reason string

const (
	notNeeded reason = "no job waits for it"
	overCap   reason = "its flavour has more than its max"
	finished  reason = "it has had its job"
	noTicket  reason = "it has no ticket"
	noRunner  reason = "the cluster does not have it"
	failed    reason = "it ended or got stuck without taking a job"
)

// retirement withdraws a ticket, and only then removes a runner. Either may be nil.
type retirement struct {
	ticket *protocol.Ticket
	runner *runner
	why    reason
}

// refusal is a job of one of our flavours that no runner of ours could take.
type refusal struct {
	shape protocol.Shape
	why   string
}

type plan struct {
	retire []retirement
	// submit has the most pressing first.
	submit  []protocol.Shape
	refused []refusal
}

// decide compares what is wanted with what there is. The runners must have been
// listed before the demand was read: then one that has ended with its ticket
// unused did not merely finish in between.
func decide(pools map[string]*pool, demand protocol.Demand, runners []runner) plan {
	var p plan
	waiting := p.pair(demand.Tickets, runners)
	wants := p.servable(pools, demand.Wants)

	// Those nearest to taking a job are the ones to keep.
	slices.SortStableFunc(waiting, func(a, b retirement) int {
		return cmp.Or(cmp.Compare(progress(b), progress(a)), cmp.Compare(a.ticket.ID, b.ticket.ID))
	})
	waiting = p.trim(pools, demand.Tickets, waiting)
	// Runners made for just such a job go first, so that a short job does not use up a long runner.
	waiting = cover(wants, waiting, func(has, needs protocol.Duration) bool { return has == needs })
	waiting = cover(wants, waiting, func(has, needs protocol.Duration) bool { return has > needs })
	p.retire = append(p.retire, waiting...)

	// What is retired here counts until the cluster shows it gone: the withdrawal may be refused.
	present := map[string]int{}
	for _, r := range runners {
		if r.phase != ended {
			present[r.flavour]++
		}
	}
	// A job that lost its runner counts until its lease ends, or trim would undo what is submitted here.
	for _, t := range demand.Tickets {
		if r := runnerOf(t.ID, runners); t.State == protocol.TicketBusy && (r == nil || r.phase == ended) {
			present[t.Flavour]++
		}
	}
	for _, want := range wants {
		for range min(want.Jobs, pools[want.Flavour].max-present[want.Flavour]) {
			p.submit = append(p.submit, want.Shape)
			present[want.Flavour]++
		}
	}
	return p
}

// pair retires all that can take no job, and returns the runners that still can.
func (p *plan) pair(tickets []protocol.Ticket, runners []runner) (waiting []retirement) {
	for _, ticket := range tickets {
		r := runnerOf(ticket.ID, runners)
		switch {
		case ticket.State == protocol.TicketSpent:
			p.retire = append(p.retire, retirement{&ticket, r, finished})
		case ticket.State != protocol.TicketIssued && ticket.State != protocol.TicketConnected:
			// Busy, or a state of a later server's: not ours to end.
		case r == nil:
			p.retire = append(p.retire, retirement{&ticket, nil, noRunner})
		case r.phase == ended || r.phase == stuck:
			p.retire = append(p.retire, retirement{&ticket, r, failed})
		default:
			waiting = append(waiting, retirement{&ticket, r, notNeeded})
		}
	}
	for i := range runners {
		r := &runners[i]
		// Of two runners with one ticket, nothing tells which has the job. The other ends by itself.
		if !slices.ContainsFunc(tickets, func(t protocol.Ticket) bool { return t.ID == r.ticket }) {
			p.retire = append(p.retire, retirement{nil, r, noTicket})
		}
	}
	return waiting
}

// trim retires the last of the waiting runners where a max has been lowered.
func (p *plan) trim(pools map[string]*pool, tickets []protocol.Ticket, waiting []retirement) (kept []retirement) {
	count := map[string]int{}
	for _, t := range tickets {
		if t.State == protocol.TicketBusy {
			count[t.Flavour]++
		}
	}
	for _, w := range waiting {
		flavour := w.ticket.Flavour
		if count[flavour]++; pools[flavour] != nil && count[flavour] > pools[flavour].max {
			p.retire = append(p.retire, retirement{w.ticket, w.runner, overCap})
		} else {
			kept = append(kept, w)
		}
	}
	return kept
}

// runnerOf prefers a runner that has not ended.
func runnerOf(ticket int64, runners []runner) (found *runner) {
	for i, r := range runners {
		if r.ticket == ticket && (found == nil || found.phase == ended) {
			found = &runners[i]
		}
	}
	return found
}

func (p *plan) servable(pools map[string]*pool, all []protocol.Want) (wants []protocol.Want) {
	for _, want := range all {
		pool := pools[want.Flavour]
		if pool == nil {
			continue
		}
		if why := pool.refuses(want.Shape); why != "" {
			p.refused = append(p.refused, refusal{want.Shape, why})
		} else {
			wants = append(wants, want)
		}
	}
	return wants
}

func progress(w retirement) int {
	switch {
	case w.ticket.State == protocol.TicketConnected:
		return 2
	case w.runner.phase == running:
		return 1
	}
	return 0
}

// cover takes a job off the wants for each waiting runner that suits one, and returns the other runners.
func cover(wants []protocol.Want, waiting []retirement, suits func(has, needs protocol.Duration) bool) []retirement {
	return slices.DeleteFunc(waiting, func(w retirement) bool {
		for i, want := range wants {
			if want.Jobs > 0 && want.Flavour == w.ticket.Flavour && want.Cards == w.ticket.Cards &&
				suits(w.ticket.TimeLimit, want.TimeLimit) {
				wants[i].Jobs--
				return true
			}
		}
		return false
	})
}

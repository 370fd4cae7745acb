package launcher

import (
	"fmt"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const h100 = "nvidia_h100"

func shapeOf(flavour string, cards int, limit time.Duration) protocol.Shape {
	return protocol.Shape{Flavour: flavour, Cards: cards, TimeLimit: protocol.Duration(limit)}
}

func describe(p plan) (lines []string) {
	for _, r := range p.retire {
		line := ""
		if r.ticket != nil {
			line += fmt.Sprintf("withdraw %d, ", r.ticket.ID)
		}
		if r.runner != nil {
			line += fmt.Sprintf("remove %s, ", r.runner.id)
		}
		lines = append(lines, line+string(r.why))
	}
	for _, s := range p.submit {
		lines = append(lines, fmt.Sprintf("submit %d %s for %s", s.Cards, flavourName(s.Flavour), time.Duration(s.TimeLimit)))
	}
	for _, r := range p.refused {
		lines = append(lines, r.why)
	}
	return lines
}

func TestDecide(t *testing.T) {
	hour, long, four := shapeOf(h100, 1, time.Hour), shapeOf(h100, 1, 3*time.Hour), shapeOf(h100, 4, time.Hour)
	jobs := func(n int, shape protocol.Shape) protocol.Want { return protocol.Want{Shape: shape, Jobs: n} }
	// held is a ticket and its runner, numbered from 1. Either may be absent.
	type held struct {
		shape protocol.Shape
		state protocol.TicketState
		phase phase
	}
	const absent phase = -1
	issued, connected, busy, spent := protocol.TicketIssued, protocol.TicketConnected, protocol.TicketBusy, protocol.TicketSpent
	const submitHour = "submit 1 nvidia_h100 for 1h0m0s"
	for _, c := range []struct {
		name  string
		wants []protocol.Want
		have  []held
		plan  []string
	}{
		{"a runner for each job", []protocol.Want{jobs(1, hour), jobs(1, shapeOf("", 0, time.Minute))}, nil,
			[]string{submitHour, "submit 0 cpu for 1m0s"}},
		{"the cap goes to the most pressing", []protocol.Want{jobs(1, four), jobs(9, hour)}, nil,
			[]string{"submit 4 nvidia_h100 for 1h0m0s", submitHour}},
		{"busy and pending runners count", []protocol.Want{jobs(9, hour)}, []held{{hour, busy, running}, {hour, issued, pending}}, nil},
		{"so does a job that lost its runner", []protocol.Want{jobs(9, hour)}, []held{{hour, busy, absent}}, []string{submitHour}},
		{"a busy runner covers no job", []protocol.Want{jobs(1, hour)}, []held{{hour, busy, running}}, []string{submitHour}},
		{"another launcher's flavour", []protocol.Want{jobs(1, shapeOf("amd_mi300x", 1, time.Hour))}, nil, nil},
		{"the one furthest from a job goes", []protocol.Want{jobs(1, hour)}, []held{{hour, issued, pending}, {hour, connected, running}},
			[]string{"withdraw 1, remove j1, " + string(notNeeded)}},
		{"a long runner does for a short job", []protocol.Want{jobs(1, hour)}, []held{{long, issued, pending}}, nil},
		{"a short runner does not for a long job", []protocol.Want{jobs(1, long)}, []held{{hour, issued, pending}},
			[]string{"withdraw 1, remove j1, " + string(notNeeded), "submit 1 nvidia_h100 for 3h0m0s"}},
		{"each job keeps its own runner", []protocol.Want{jobs(1, hour), jobs(1, long)}, []held{{long, issued, pending}, {hour, issued, pending}}, nil},
		{"four cards are not held for one", []protocol.Want{jobs(1, hour)}, []held{{four, issued, pending}},
			[]string{"withdraw 1, remove j1, " + string(notNeeded), submitHour}},
		{"a lowered cap", []protocol.Want{jobs(9, hour)}, []held{{hour, busy, running}, {hour, issued, pending}, {hour, issued, pending}},
			[]string{"withdraw 3, remove j3, " + string(overCap)}},
		{"leftovers", nil, []held{{hour, issued, absent}, {hour, "", running}, {hour, spent, ended}, {hour, issued, stuck}}, []string{
			"withdraw 1, " + string(noRunner), "withdraw 3, remove j3, " + string(finished),
			"withdraw 4, remove j4, " + string(failed), "remove j2, " + string(noTicket)}},
		{"a later server's state", nil, []held{{hour, "migrating", running}}, nil},
		{"jobs that no runner could take", []protocol.Want{
			jobs(1, shapeOf(h100, 1, 4*time.Hour)), jobs(1, protocol.Shape{Tags: []string{"rdma"}}), jobs(1, protocol.Shape{Container: true}),
		}, nil, []string{
			"its time limit of 4h0m0s and the margin of 15m0s exceed the flavour's fixed time of 4h0m0s",
			`it needs the tag "rdma", which is not among the flavour's tags`,
			"it names an image, and the flavour's runner flags lack --container"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			pools := map[string]*pool{h100: {flavour: h100, max: 2, margin: defaultMargin, fixedTime: 4 * time.Hour}, "": {max: 1}}
			demand := protocol.Demand{Wants: c.wants}
			var runners []runner
			for i, h := range c.have {
				id := int64(i + 1)
				if h.state != "" {
					demand.Tickets = append(demand.Tickets, protocol.Ticket{ID: id, Shape: h.shape, State: h.state})
				}
				if h.phase != absent {
					runners = append(runners, runner{id: fmt.Sprint("j", id), ticket: id, flavour: h.shape.Flavour, phase: h.phase})
				}
			}
			must.Equal(t, describe(decide(pools, demand, runners)), c.plan)
		})
	}
}

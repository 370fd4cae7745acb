package protocol

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// The routes of launchers, which start one-shot runners on a cluster. They take
// a launcher's token.
const (
	RouteDemand   = "GET " + Prefix + "demand"
	RouteTicket   = "POST " + Prefix + "tickets"
	RouteWithdraw = "DELETE " + Prefix + "tickets/{ticket}"

	ParamTicket = "ticket"
)

// Demand is what a launcher needs in order to decide what to start and what to withdraw.
type Demand struct {
	// Launcher is the name of the caller's token. It stays the same across restarts.
	Launcher string `json:"launcher"`
	// Wants are the queued jobs that the token could serve, most pressing first.
	// Those of a paused flavour are left out.
	Wants []Want `json:"wants"`
	// Tickets are the caller's, until it withdraws them.
	Tickets []Ticket `json:"tickets"`
}

// Want is a number of queued jobs that ask the same of a runner.
type Want struct {
	Shape
	Jobs int `json:"jobs"`
}

// Shape is what a job asks of a runner, as far as a cluster has to know.
type Shape struct {
	// Flavour is empty, and Cards zero, for a job without a GPU.
	Flavour   string   `json:"flavour,omitempty"`
	Cards     int      `json:"cards,omitempty"`
	Tags      []string `json:"tags,omitempty"`
	Container bool     `json:"container,omitempty"`
	TimeLimit Duration `json:"time_limit_ms"`
}

// TicketRequest asks for a single-use token for one runner.
type TicketRequest struct {
	Shape
}

// TicketState is how far a ticket's runner has come.
type TicketState string

// The states of a ticket.
const (
	// TicketIssued has not been used yet.
	TicketIssued TicketState = "issued"
	// TicketConnected has been used by a runner, which has no job yet.
	TicketConnected TicketState = "connected"
	// TicketBusy has a job.
	TicketBusy TicketState = "busy"
	// TicketSpent has had its job, and is of no more use.
	TicketSpent TicketState = "spent"
)

// Ticket is a token that serves one runner process, for one job.
type Ticket struct {
	ID int64 `json:"id"`
	Shape
	State    TicketState `json:"state"`
	IssuedAt time.Time   `json:"issued_at"`
	// Token is given only in the answer to a TicketRequest.
	Token string `json:"token,omitempty"`
}

// Demand returns the queued jobs that a launcher could serve, and its tickets.
func (c *Client) Demand(ctx context.Context) (Demand, error) {
	return decodeAnswer[Demand](c.call(ctx, http.MethodGet, "demand", "", nil))
}

// IssueTicket returns a new single-use token, with the scope of the caller's.
func (c *Client) IssueTicket(ctx context.Context, request TicketRequest) (Ticket, error) {
	return decodeAnswer[Ticket](c.postJSON(ctx, "tickets", request))
}

// WithdrawTicket revokes a ticket and forgets it; an unknown one is no error. One
// whose runner has a job is left alone, and the error is ErrLeaseLost: so after
// a success that runner can be stopped without costing a job.
func (c *Client) WithdrawTicket(ctx context.Context, id int64) error {
	_, err := c.call(ctx, http.MethodDelete, fmt.Sprintf("tickets/%d", id), "", nil)
	return err
}

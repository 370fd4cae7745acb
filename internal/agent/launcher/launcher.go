package launcher

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

const (
	// callTimeout bounds each call to the server or the cluster.
	callTimeout = time.Minute
	maxBackoff  = 10 * time.Minute
	// exitGrace is how long a runner that has had its job may take to leave by itself.
	exitGrace = time.Minute
)

// Server is the launcher's side of the runner protocol.
type Server interface {
	Demand(ctx context.Context) (protocol.Demand, error)
	IssueTicket(ctx context.Context, request protocol.TicketRequest) (protocol.Ticket, error)
	WithdrawTicket(ctx context.Context, id int64) error
}

// Options configure a launcher.
type Options struct {
	Server Server
	// URL is the server's address for runners.
	URL      string
	Cluster  Cluster
	Settings Settings
	Interval time.Duration
	Logger   *zap.Logger
}

// launcher keeps no state that a restart would need.
type launcher struct {
	Options
	owner    string
	backoffs map[string]backoff
	// finishedAt is when each ticket was first seen spent.
	finishedAt map[int64]time.Time
	// logged holds the conditions logged up to the last step, and current those met in this one.
	logged, current map[string]bool
}

// backoff holds a flavour back after its runners have failed.
type backoff struct {
	wait  time.Duration
	until time.Time
	// ticket is the latest that failed. A job taken on a later one ends the backoff.
	ticket int64
}

func newLauncher(options Options) *launcher {
	return &launcher{
		Options: options, backoffs: map[string]backoff{}, finishedAt: map[int64]time.Time{},
		logged: map[string]bool{}, current: map[string]bool{},
	}
}

// Run launches runners until the context ends or the server refuses the token.
// It leaves its runners on the cluster, for the next start to find.
func Run(ctx context.Context, options Options) error {
	l := newLauncher(options)
	for {
		err := l.step(ctx, time.Now())
		if errors.Is(err, protocol.ErrUnauthorized) {
			return fmt.Errorf("%w; a launcher needs a token with the launcher role", err)
		}
		if err != nil && ctx.Err() == nil {
			l.warnOnce("changing nothing until the next look", zap.String("cause", err.Error()))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(l.Interval):
		}
	}
}

func (l *launcher) step(ctx context.Context, now time.Time) error {
	demand, runners, err := l.poll(ctx)
	if err != nil {
		return err
	}
	l.logged, l.current = l.current, map[string]bool{}
	l.observe(demand.Tickets, runners, now)
	p := decide(l.Settings.pools, demand, runners)
	for _, r := range p.refused {
		l.warnOnce("starting no runner for a job", zap.String("flavour", flavourName(r.shape.Flavour)), zap.String("cause", r.why))
	}
	for _, r := range p.retire {
		if err := l.retire(ctx, r, now); err != nil {
			return err
		}
	}
	for _, shape := range p.submit {
		if err := l.submit(ctx, shape, now); err != nil {
			return err
		}
	}
	return nil
}

func (l *launcher) poll(ctx context.Context) (demand protocol.Demand, runners []runner, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if l.owner == "" {
		if demand, err = l.Server.Demand(ctx); err != nil {
			return demand, nil, fmt.Errorf("asking the server: %w", err)
		}
		if demand.Launcher == "" {
			return demand, nil, errors.New("the answer names no launcher; is this the address of a pleasetest server?")
		}
		l.owner = ownerOf(l.URL, demand.Launcher)
		l.Logger.Info("connected", zap.String("launcher", demand.Launcher), zap.String("mark", l.owner))
	}
	if runners, err = l.Cluster.list(ctx, l.owner); err != nil {
		return demand, nil, fmt.Errorf("asking the cluster: %w", err)
	}
	if demand, err = l.Server.Demand(ctx); err != nil {
		return demand, nil, fmt.Errorf("asking the server: %w", err)
	}
	if ownerOf(l.URL, demand.Launcher) != l.owner {
		return demand, nil, fmt.Errorf("the server now calls this launcher %q; restart it if that is right", demand.Launcher)
	}
	return demand, runners, nil
}

func (l *launcher) observe(tickets []protocol.Ticket, runners []runner, now time.Time) {
	maps.DeleteFunc(l.finishedAt, func(id int64, _ time.Time) bool {
		return !slices.ContainsFunc(tickets, func(t protocol.Ticket) bool { return t.ID == id })
	})
	for _, t := range tickets {
		if _, seen := l.finishedAt[t.ID]; t.State == protocol.TicketSpent && !seen {
			l.finishedAt[t.ID] = now
		}
		if (t.State == protocol.TicketBusy || t.State == protocol.TicketSpent) && t.ID > l.backoffs[t.Flavour].ticket {
			delete(l.backoffs, t.Flavour)
		}
	}
	for _, r := range runners {
		if r.phase == pending && r.detail != "" && l.isNew(r.id+r.detail) {
			l.Logger.Info("a runner waits on the cluster", zap.String("job", r.id), zap.String("cause", r.detail))
		}
	}
}

func (l *launcher) retire(ctx context.Context, r retirement, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	present := r.runner != nil && r.runner.phase != ended
	if r.why == finished && present && now.Sub(l.finishedAt[r.ticket.ID]) < exitGrace {
		return nil
	}
	if r.ticket != nil {
		err := l.Server.WithdrawTicket(ctx, r.ticket.ID)
		if errors.Is(err, protocol.ErrLeaseLost) {
			return nil // it has just taken a job
		}
		if err != nil {
			return fmt.Errorf("withdrawing ticket %d: %w", r.ticket.ID, err)
		}
		l.Logger.Info("withdrew a ticket", zap.Int64("ticket", r.ticket.ID), zap.String("why", string(r.why)))
	}
	switch r.why {
	case failed:
		l.backOff(*r.ticket, now, fmt.Sprintf("job %s took no job and is %s: %s", r.runner.id, r.runner.state, r.runner.detail))
	case noRunner:
		// It may have died and left the cluster's list between two polls.
		l.backOff(*r.ticket, now, string(r.why))
	}
	if r.runner == nil {
		return nil
	}
	// One that cannot be removed must not hold up the rest. It comes up again, as having no ticket.
	if err := l.Cluster.remove(ctx, *r.runner); err != nil {
		l.warnOnce("cannot remove a runner", zap.String("job", r.runner.id), zap.String("cause", err.Error()))
	} else if present {
		l.Logger.Info("removed a runner", zap.String("job", r.runner.id), zap.String("why", string(r.why)))
	}
	return nil
}

func (l *launcher) submit(ctx context.Context, shape protocol.Shape, now time.Time) error {
	b, failing := l.backoffs[shape.Flavour]
	if now.Before(b.until) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	ticket, err := l.Server.IssueTicket(ctx, protocol.TicketRequest{Shape: shape})
	if err != nil {
		return fmt.Errorf("asking for a ticket: %w", err)
	}
	ticket.Shape = shape
	o := l.Settings.pools[shape.Flavour].runnerSpec(l.URL, l.owner, ticket)
	if err := l.Cluster.submit(ctx, o); err != nil {
		// The ticket stays, since only the answer may have been lost. The next poll shows whether the runner exists.
		l.backOff(ticket, now, strings.ReplaceAll(err.Error(), ticket.Token, "[token]"))
		return nil
	}
	l.Logger.Info("submitted a runner", zap.String("name", runnerName(l.owner, ticket.ID)),
		zap.String("flavour", flavourName(shape.Flavour)), zap.Int("cards", shape.Cards), zap.Duration("time", o.time))
	if failing {
		// One at a time until one of them takes a job.
		b.until = now.Add(b.wait)
		l.backoffs[shape.Flavour] = b
	}
	return nil
}

func (l *launcher) backOff(ticket protocol.Ticket, now time.Time, cause string) {
	b := l.backoffs[ticket.Flavour]
	if ticket.ID == b.ticket {
		return
	}
	b.wait = min(2*max(b.wait, l.Interval), maxBackoff)
	b.until, b.ticket = now.Add(b.wait), max(b.ticket, ticket.ID)
	l.backoffs[ticket.Flavour] = b
	l.Logger.Warn("a runner failed; backing off", zap.String("flavour", flavourName(ticket.Flavour)),
		zap.Int64("ticket", ticket.ID), zap.Duration("wait", b.wait), zap.String("cause", cause))
}

// warnOnce logs a condition when it begins. The fields must be strings.
func (l *launcher) warnOnce(message string, fields ...zap.Field) {
	key := message
	for _, field := range fields {
		key += "\n" + field.String
	}
	if l.isNew(key) {
		l.Logger.Warn(message, fields...)
	}
}

func (l *launcher) isNew(key string) bool {
	isNew := !l.logged[key] && !l.current[key]
	l.current[key] = true
	return isNew
}

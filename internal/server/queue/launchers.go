package queue

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Limits that keep a launcher's demand within one message.
const (
	maxTickets    = 2000
	maxShapeBytes = 300
	maxWants      = 500
)

func (c class) shape() protocol.Shape {
	return protocol.Shape{Flavour: c.Flavour, Cards: c.Cards, Tags: c.Tags, Container: c.Container, TimeLimit: protocol.Duration(c.TimeLimit)}
}

func (q *Queue) serveDemand(w http.ResponseWriter, r *http.Request, from caller) error {
	if err := q.store.Write(r.Context(), func(tx *store.Tx) error { return tx.SeeLauncher(from.id) }); err != nil {
		return err
	}
	demand := protocol.Demand{Launcher: from.name}
	err := q.store.Read(r.Context(), func(tx *store.Tx) (err error) {
		if demand.Wants, err = wantsOf(tx, from.scope); err != nil {
			return err
		}
		demand.Tickets, err = ticketsOf(tx, from.id)
		return err
	})
	if err == nil {
		protocol.WriteMessage(w, demand)
	}
	return err
}

func wantsOf(tx *store.Tx, scope Scope) ([]protocol.Want, error) {
	classes, err := openClasses(tx)
	if err != nil {
		return nil, err
	}
	wants := []protocol.Want{}
	positions := map[string]int{}
	for _, c := range classes {
		// A launcher cannot choose the card.
		if !scope.allows(c.class) || !c.On.IsZero() {
			continue
		}
		jobs, err := tx.CountQueued(c.key, 0, maxTickets)
		if err != nil {
			return nil, err
		}
		key := encode(c.shape())
		if i, ok := positions[key]; ok {
			wants[i].Jobs += jobs
		} else if len(wants) < maxWants {
			positions[key] = len(wants)
			wants = append(wants, protocol.Want{Shape: c.shape(), Jobs: jobs})
		}
	}
	return wants, nil
}

func ticketsOf(tx *store.Tx, launcherID int64) ([]protocol.Ticket, error) {
	rows, err := tx.TicketsOf(launcherID)
	return store.Convert(rows, err, func(row store.Token) (protocol.Ticket, error) {
		shape, shapeErr := decode[protocol.Shape](row.Shape)
		state, stateErr := ticketState(tx, row)
		return protocol.Ticket{ID: row.ID, Shape: shape, State: state, IssuedAt: row.CreatedAt}, errors.Join(shapeErr, stateErr)
	})
}

func ticketState(tx *store.Tx, ticket store.Token) (protocol.TicketState, error) {
	switch {
	case ticket.Session == "":
		return protocol.TicketIssued, nil
	case ticket.AttemptID == 0:
		return protocol.TicketConnected, nil
	}
	attempt, err := tx.AttemptByID(ticket.AttemptID)
	if attempt.EndedAt.IsZero() {
		return protocol.TicketBusy, err
	}
	return protocol.TicketSpent, err
}

func (q *Queue) serveTicket(w http.ResponseWriter, r *http.Request, from caller) error {
	request, err := protocol.ReadMessage[protocol.TicketRequest](r)
	if err != nil {
		return err
	}
	if request.Cards < 0 || request.Cards > maxCards || (request.Flavour == "") != (request.Cards == 0) {
		return fmt.Errorf("%w: a ticket is for 1 to %d cards of a flavour, or has neither", protocol.ErrBadRequest, maxCards)
	}
	if len(encode(request.Shape)) > maxShapeBytes {
		return fmt.Errorf("%w: a ticket's flavour and tags are over the limit of %d bytes", protocol.ErrTooLarge, maxShapeBytes)
	}
	ticket := protocol.Ticket{Shape: request.Shape, State: protocol.TicketIssued, Token: "pleasetest_ticket_" + rand.Text()}
	err = q.store.Write(r.Context(), func(tx *store.Tx) (err error) {
		ticket.IssuedAt = tx.Now()
		ticket.ID, err = issueTicket(tx, from, ticket)
		return err
	})
	if err == nil {
		protocol.WriteMessage(w, ticket)
	}
	return err
}

func issueTicket(tx *store.Tx, from caller, ticket protocol.Ticket) (int64, error) {
	launcher, err := lockCaller(tx, from)
	if err != nil {
		return 0, err
	}
	held, heldErr := tx.TicketsOf(launcher.ID)
	launched, launchedErr := decode[[]string](launcher.Launched)
	if err := errors.Join(heldErr, launchedErr); err != nil {
		return 0, err
	}
	if len(held) >= maxTickets {
		return 0, fmt.Errorf("%w: a launcher can hold at most %d tickets", protocol.ErrTooLarge, maxTickets)
	}
	launcher.Launched = encode(lowerSet(append(launched, ticket.Flavour)))
	if err := tx.SaveTokenUse(launcher); err != nil {
		return 0, err
	}
	// No other token's name has a slash.
	return tx.AddTicket(store.Token{
		Name: launcher.Name + "/" + strings.ToLower(rand.Text()[:12]), Role: string(RoleRunner), Scope: launcher.Scope,
		LauncherID: launcher.ID, Shape: encode(ticket.Shape),
	}, hashOf(ticket.Token))
}

func lockCaller(tx *store.Tx, from caller) (store.Token, error) {
	token, err := tx.LockToken(from.id)
	if errors.Is(err, store.ErrNotFound) {
		err = errUnknownToken
	}
	return token, err
}

func (q *Queue) serveWithdraw(w http.ResponseWriter, r *http.Request, from caller) error {
	text := r.PathValue(protocol.ParamTicket)
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return fmt.Errorf("%w: a ticket is a whole number, not %.40q", protocol.ErrBadRequest, text)
	}
	if err := q.store.Write(r.Context(), func(tx *store.Tx) error { return withdrawTicket(tx, from, id) }); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// withdrawTicket takes the same lock as a claim, so only one of the two wins.
func withdrawTicket(tx *store.Tx, from caller, id int64) error {
	ticket, err := tx.LockToken(id)
	if err != nil || ticket.LauncherID != from.id {
		return store.IgnoreNotFound(err)
	}
	state, err := ticketState(tx, ticket)
	if err != nil {
		return err
	}
	if state == protocol.TicketBusy {
		return fmt.Errorf("%w: the ticket's runner has a job", protocol.ErrLeaseLost)
	}
	tx.Notify(topicQueue)
	return tx.RevokeToken(ticket.Name)
}

// useTicket binds the caller's ticket to the first session that shows it. It
// returns nil for a token that is no ticket.
func useTicket(tx *store.Tx, from caller, session string) (*store.Token, error) {
	if !from.ticket {
		return nil, nil
	}
	ticket, err := lockCaller(tx, from)
	switch {
	case err != nil || ticket.Session == session:
		return &ticket, err
	case ticket.Session != "":
		return nil, fmt.Errorf("%w: it is a single-use ticket, and another process has used it", protocol.ErrUnauthorized)
	}
	ticket.Session = session
	return &ticket, tx.SaveTokenUse(ticket)
}

// preferShape puts first the jobs that a ticket was asked for, so that four cards
// which were long waited for on a cluster do not go to a job that needs one.
func preferShape(classes []queuedClass, ticket store.Token) error {
	shape, err := decode[protocol.Shape](ticket.Shape)
	rank := func(c queuedClass) int {
		if c.Cards == shape.Cards && strings.EqualFold(c.Flavour, shape.Flavour) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(classes, func(a, b queuedClass) int { return rank(a) - rank(b) })
	return err
}

// Launcher is one that has polled in the last minute.
type Launcher struct {
	// Flavours are those that it has asked tickets for. It may know more.
	Flavours []string
	scope    Scope
}

// Launchers lists the live launchers.
func Launchers(tx *store.Tx) ([]Launcher, error) {
	rows, err := tx.LaunchersSeenSince(tx.Now().Add(-liveFor))
	return store.Convert(rows, err, func(row store.Token) (Launcher, error) {
		scope, scopeErr := decode[Scope](row.Scope)
		flavours, flavoursErr := decode[[]string](row.Launched)
		return Launcher{flavours, scope}, errors.Join(scopeErr, flavoursErr)
	})
}

func (l Launcher) serves(c class) bool {
	return l.scope.allows(c) && slices.Contains(l.Flavours, c.Flavour)
}

package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const noSuchRunner = "there is no runner %.60q; see `pleasetest runner list`"

// runnersNamed may return several, as each token has its own.
func (s *server) runnersNamed(tx *store.Tx, name string) ([]queue.Runner, error) {
	runners, err := s.Queue.Runners(tx)
	return lists.Filter(runners, func(r queue.Runner) bool { return r.Name == name }), err
}

func (s *server) drainCard(c adminCall, request api.Reason) (api.Done, error) {
	id := c.PathValue("card")
	return s.change(c, noSuchRunner, func(tx *store.Tx, name string) error {
		runners, err := s.runnersNamed(tx, name)
		if err != nil {
			return err
		} else if len(runners) == 0 {
			return store.ErrNotFound
		}
		cards := slices.Concat(lists.Map(runners, func(r queue.Runner) []protocol.Card { return r.Cards })...)
		if card, found := lists.Find(cards, func(card protocol.Card) bool { return card.ID == id }); found {
			machine := ci.Machine{Runner: name, Cards: []string{id}}
			return s.Queue.DrainCards(tx, queue.CardDrain{Machine: machine, Flavour: card.Flavour, Reason: request.Reason})
		} else if len(cards) == 0 {
			return api.Errorf(http.StatusNotFound, "the runner %.60q has no cards", name)
		}
		ids := lists.Map(cards, func(card protocol.Card) string { return card.ID })
		return api.Errorf(http.StatusNotFound, "the runner %.60q has no card %.80q; it has: %s", name, id, strings.Join(ids, ", "))
	})
}

func (s *server) undrainCard(c adminCall) (api.Done, error) {
	return s.change(c, "that card of the runner %.60q is not drained; see `pleasetest runner list`", func(tx *store.Tx, name string) error {
		return s.Queue.UndrainCards(tx, ci.Machine{Runner: name, Cards: []string{c.PathValue("card")}})
	})
}

// onlyCardsDrained explains why a runner has no drain to end, if some of its cards have. It is store.ErrNotFound otherwise.
func (s *server) onlyCardsDrained(tx *store.Tx, name string) error {
	runners, err := s.runnersNamed(tx, name)
	if err != nil {
		return err
	}
	if ids := queue.DrainedCardsOf(runners, name); len(ids) > 0 {
		return api.Errorf(http.StatusNotFound, "the runner %.60q is not drained, but these of its cards are: %s; name one with --card", name, strings.Join(ids, ", "))
	}
	return store.ErrNotFound
}

// describeDrain gives the reason of an investigation only to those who may see its evidence, as it may name tests.
func (q queueCall) describeDrain(d queue.CardDrain) (api.CardDrain, error) {
	described := api.CardDrain{Runner: d.Runner, Card: d.Cards[0], Since: d.Since, Reason: "an investigation found it at fault"}
	if d.Evidence == 0 {
		if d.By == (store.ThreadID{}) {
			described.Reason = d.Reason
		}
		return described, nil
	}
	run, err := q.queue.RunWithoutJobs(q.tx, d.Evidence)
	if err != nil {
		return described, store.IgnoreNotFound(err)
	}
	seen, err := q.maySee(run)
	if seen {
		described.Reason, described.Run = d.Reason, run.ID
	}
	return described, err
}

package web

import (
	"net/http"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestADrainedCardShowsItsEvidenceToThoseWhoMaySeeTheRun(t *testing.T) {
	eachRunsWorld(t, func(t *testing.T, w *runsWorld) {
		w.cfg.GPUs.Flavours = []config.Flavour{{Name: "nvidia_h100"}}
		w.cards = []protocol.Card{{ID: "0", Flavour: "nvidia_h100"}, {ID: "1", Flavour: "nvidia_h100"}, {ID: "2", Flavour: "nvidia_h100"}}
		open, secret := w.start(w.request(openRepo)), w.start(w.request(vaultRepo))
		w.take()
		drain := func(card, reason string, run int64) {
			w.write(func(tx *store.Tx) error {
				return w.queue.DrainCards(tx, queue.CardDrain{
					Machine: ci.Machine{Runner: "node", Cards: []string{card}}, Flavour: "nvidia_h100", Reason: reason,
					Evidence: run, By: store.ThreadID{RepositoryID: 1, Number: 1},
				})
			})
		}
		drain("0", "Sort<int> fails only here", open)
		drain("1", "Skunkworks fails only here", secret)
		w.shows("/queue", "Sort&lt;int&gt; fails only here", `<a href="/runs/1">Evidence</a>`, "an investigation found it at fault")
		w.hides("/queue", "Skunkworks")
		flavour := visitorGets[api.Page[api.QueueFlavour]](w, "queue?flavour=nvidia_h100").Items[0]
		must.Equal(t, []int64{int64(flavour.Cards), flavour.DrainedCards[0].Run, flavour.DrainedCards[1].Run}, []int64{1, open, 0})
		cards := visitorGets[api.Page[api.QueueRunner]](w, "queue/runners").Items[0].Cards
		must.Equal(t, cards[1:], []api.QueueCard{{Flavour: "nvidia_h100", Problem: "drained", Drained: true}, {Flavour: "nvidia_h100"}})
		must.Contain(t, w.get(w.admin, "/api/v1/runners", http.StatusOK).Body.String(), "Skunkworks")
	})
}

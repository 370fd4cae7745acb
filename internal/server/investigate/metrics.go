package investigate

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/metrics"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

var (
	openGauge = prometheus.NewDesc("pleasetest_investigations_open",
		"Investigations that have not ended, by what failed.", []string{"origin"}, nil)
	limitGauge = prometheus.NewDesc("pleasetest_investigation_budget_limit_seconds",
		"Card time that investigations may have in 24 hours.", []string{"flavour"}, nil)
	usedGauge = prometheus.NewDesc("pleasetest_investigation_budget_used_seconds",
		"Card time that they have had in the last 24 hours.", []string{"flavour"}, nil)
	reservedGauge = prometheus.NewDesc("pleasetest_investigation_budget_reserved_seconds",
		"Card time that their unfinished trials will probably still take.", []string{"flavour"}, nil)
	spentCounter = prometheus.NewDesc("pleasetest_investigation_card_seconds_total",
		"Time for which the ended attempts of trials held cards, added up over the cards.", []string{"flavour"}, nil)
)

// Collector reports how many investigations are open, and what they cost.
func Collector(s *store.Store, q *queue.Queue) prometheus.Collector {
	return metrics.FromDatabase(s, func(tx *store.Tx, out metrics.Gauges) error {
		open, openErr := tx.OpenInvestigations()
		budgets, budgetsErr := q.TrialBudgets(tx)
		spent, spentErr := tx.TrialTime()
		if err := errors.Join(openErr, budgetsErr, spentErr); err != nil {
			return err
		}
		for _, origin := range []ci.Origin{ci.OriginThread, ci.OriginIB} {
			out.Set(openGauge, float64(open[origin]), origin.Rules().Name)
		}
		for flavour, budget := range budgets.Flavours {
			out.Set(limitGauge, budget.Limit.Seconds(), flavour)
			out.Set(usedGauge, budget.Used.Seconds(), flavour)
			out.Set(reservedGauge, budget.Reserved.Seconds(), flavour)
			// A counter that starts at 0 has a rate from its first rise.
			out <- prometheus.MustNewConstMetric(spentCounter, prometheus.CounterValue, spent[flavour].Seconds(), flavour)
		}
		return nil
	}, openGauge, limitGauge, usedGauge, reservedGauge, spentCounter)
}

package metrics

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

var (
	budgetLabels     = []string{"installation", "window"}
	writesLeft       = prometheus.NewDesc("pleasetest_github_writes_remaining", "Writes left of the budget for new content, or of the one budget.", budgetLabels, nil)
	writesLimit      = prometheus.NewDesc("pleasetest_github_writes_limit", "The budget for new content, or the one budget.", budgetLabels, nil)
	otherWritesLeft  = prometheus.NewDesc("pleasetest_github_other_writes_remaining", "Writes left of the budget for other writes.", budgetLabels, nil)
	otherWritesLimit = prometheus.NewDesc("pleasetest_github_other_writes_limit", "The budget for other writes.", budgetLabels, nil)
	fallenBack       = prometheus.NewDesc("pleasetest_github_writes_fallback_seconds", "How much longer all writes share one budget after a limit of GitHub's.", []string{"installation"}, nil)
)

func (out Gauges) setWrites(tx *store.Tx, pacing config.Pacing) error {
	installations, err := tx.ServedInstallations()
	if err != nil {
		return err
	}
	for _, id := range installations {
		until, err := tx.OneBudgetUntil(id)
		if err != nil {
			return err
		}
		out.Set(fallenBack, max(until.Sub(tx.Now()), 0).Seconds(), strconv.FormatInt(id, 10))
		content, other := store.ContentWrites, pacing.Other
		if pacing.OneBudget() || until.After(tx.Now()) {
			content, other = store.AllWrites, config.Rate{}
		}
		if err := out.setBudget(tx, id, content, pacing.Content(), writesLeft, writesLimit); err != nil {
			return err
		}
		if err := out.setBudget(tx, id, store.OtherWrites, other, otherWritesLeft, otherWritesLimit); err != nil {
			return err
		}
	}
	return nil
}

func (out Gauges) setBudget(tx *store.Tx, installationID int64, tally store.Tally, rate config.Rate, left, limit *prometheus.Desc) error {
	for window, budget := range map[string]store.Allowance{
		"minute": {Writes: rate.PerMinute, Window: time.Minute}, "hour": {Writes: rate.PerHour, Window: time.Hour},
	} {
		sent, err := tx.WritesSent(installationID, tally, budget.Window)
		if err != nil {
			return err
		}
		out.Set(left, float64(max(budget.Writes-sent, 0)), strconv.FormatInt(installationID, 10), window)
		out.Set(limit, float64(budget.Writes), strconv.FormatInt(installationID, 10), window)
	}
	return nil
}

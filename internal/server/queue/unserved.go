package queue

import (
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// EndUnserved ends a run's queued jobs that no live runner could take, without
// waiting for their deadline. It is for a fleet that will not grow, once its
// first runner has connected; until then it does nothing.
func (q *Queue) EndUnserved(tx *store.Tx, runID int64) error {
	live, err := loadFleet(tx)
	if err != nil || len(live) == 0 {
		return err
	}
	p, err := q.lock(tx, runID)
	if err != nil {
		return err
	}
	for _, j := range p.jobs {
		c, err := decode[class](j.Class)
		if err != nil {
			return err
		}
		if !j.is(ci.StateQueued) || live.serving(c) > 0 {
			continue
		}
		demands := c.demands()
		if j.UsesGPU() {
			demands = append([]string{"a healthy " + c.Flavour + " card"}, demands...)
		}
		j.end(ci.OutcomeNoRunner, "it needs "+strings.Join(demands, ", "), tx.Now())
	}
	return p.save()
}

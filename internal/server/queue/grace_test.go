package queue

import (
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAStagesGraceCountsTowardsItsTime(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r, slow := w.runner("cpu", Scope{}), stage("build")
		slow.Grace = 5 * time.Minute
		owner := w.start(request(1, slow))
		r.offer.TimeLeft = protocol.Duration(slow.Timeout)
		r.findNothing()
		r.offer.TimeLeft += protocol.Duration(slow.Grace)
		job := r.take()
		must.Equal(t, time.Duration(job.Grace), slow.Grace)
		w.clock.Advance(slow.Timeout + overrun + time.Minute)
		must.OK(t, r.renew(job))
		w.pass(DefaultLease / 2)
		w.expect(owner, ci.Outcome(""), "build running")
	})
}

package queue

import (
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
)

// shardsFault says why the last shard to pass fails for them all, or "". A retest of it asks again.
func (p *lockedRun) shardsFault(last *job) (string, error) {
	if last.Shards < 2 {
		return "", nil
	}
	var attempts []int64
	for _, j := range p.jobs {
		if j.Unsharded() != last.Unsharded() {
			continue
		}
		if j != last && !j.endedAs(ci.OutcomePassed) {
			return "", nil
		}
		attempts = append(attempts, j.AttemptID)
	}
	if len(attempts) < last.Shards {
		return "", nil // a trial has only one
	}
	shards := make([]report.Results, len(attempts))
	for i, id := range attempts {
		var err error
		if shards[i], _, err = storedResults(p.tx, id); err != nil {
			return "", err
		}
	}
	return report.ShardsFault(shards), nil
}

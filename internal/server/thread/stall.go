package thread

import (
	"context"
	"errors"
	"fmt"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/labels"
)

// errStalled keeps the inbox from being parked, after which a hold would wait for its next try.
const errStalled = lane.ExcusedError("the thread waits for GitHub")

// fetchOrStall answers the needs. If a read fails, it still carries out the commands that can do without it.
func (r *Reconciliation) fetchOrStall(ctx context.Context) error {
	failure := r.fetchNeeds(ctx)
	if failure == nil || ctx.Err() != nil || !r.stallsOn(failure) {
		return failure
	}
	lasting := r.claim.Failures > 0 || errors.Is(failure, forge.ErrSlowDiff)
	r.Apply(labels.ReadFailed{Need: r.need, Reason: publicReason(failure), Lasting: lasting})
	err := r.fetchNeeds(ctx)
	r.Apply(labels.Tick{})
	return errors.Join(fmt.Errorf("%w: %w", errStalled, failure), err)
}

// stallsOn is false where nothing could be written either, or there is no thread to write on.
func (r *Reconciliation) stallsOn(failure error) bool {
	_, limited := errors.AsType[*forge.RateLimitError](failure)
	_, changes := r.need.(labels.NeedContent)
	return labels.IsRead(r.need) && r.state.ThreadState() != "" && !limited && !errors.Is(failure, forge.ErrSuspended) &&
		(changes || !errors.Is(failure, forge.ErrNotFound))
}

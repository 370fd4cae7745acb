package outbox

import (
	"context"
	"errors"
	"slices"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// swapLabels removes and adds labels in one GraphQL request, where REST would take two or more. It only saves requests:
// whatever it cannot do, it leaves to those. A write that has been tried is left to them too, so nothing depends on GraphQL.
func (s *Sender) swapLabels(ctx context.Context, w Labels, own map[string]labels.Definition) error {
	add, remove := labelChanges(s.shown.Labels, w.Want, s.shown.Placed, own)
	if len(add) == 0 || len(remove) == 0 || w.Thread == "" || s.Tried() {
		return nil
	}
	if err := s.prepareToAdd(ctx, add, own); err != nil {
		return err
	}
	addIDs, removeIDs := s.outbox.defined.nodeIDs(s.Repo.ID, add), s.outbox.defined.nodeIDs(s.Repo.ID, remove)
	if slices.Contains(addIDs, "") || slices.Contains(removeIDs, "") {
		return nil
	}
	if err := s.reserve(ctx, swapCost); err != nil {
		if _, paced := errors.AsType[pacedError](err); paced {
			return nil
		}
		return err
	}
	var after []forge.Label
	err := s.CallReserved(ctx, func(ctx context.Context) (err error) {
		after, err = s.Client.SwapLabels(ctx, w.Thread, removeIDs, addIDs)
		return err
	})
	if limit, limited := errors.AsType[*forge.RateLimitError](err); limited && !limit.Secondary {
		// GraphQL's own limit refuses a request whole.
		return nil
	}
	if forge.IsRefusal(err) {
		s.outbox.Log.Debug("GitHub refused to swap labels", zap.String("repository", s.Repo.Name), zap.Int("number", s.Thread.Number), zap.Error(err))
		return s.rereadLabels(ctx)
	}
	if err != nil {
		return err
	}
	s.shown.Labels = lists.Map(after, func(label forge.Label) string { return label.Name })
	for _, label := range after {
		if slices.Contains(addIDs, label.NodeID) && !hasLabel(add, label.Name) {
			// Someone has renamed it, so it is the wrong one, and must go again.
			s.shown.Placed = append(s.shown.Placed, label.Name)
			s.outbox.defined.forget(s.Repo.ID)
		}
	}
	return nil
}

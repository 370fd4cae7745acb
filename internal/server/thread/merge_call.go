package thread

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// route is the way in which GitHub takes a merge.
type route int

const (
	// viaMerge is tried first, as its refusal tells of a queue, so that an ordinary merge needs no read to rule that out.
	viaMerge route = iota
	viaStack
	viaQueue
)

// routeInStack refuses while any pull request is open below, since GitHub would merge that too.
func (m merger) routeInStack(ctx context.Context) (route, error) {
	below, err := m.Client.OpenBelow(ctx, m.Thread.Number)
	switch {
	case err != nil:
		return viaStack, withoutRefusal(err)
	case len(below) > 0:
		return viaStack, &forge.RefusedError{Status: http.StatusForbidden, Message: fmt.Sprintf("#%d lies below it in a stack, and must be merged first", below[0])}
	case m.hasQueue(ctx):
		return viaQueue, nil
	}
	return viaStack, nil
}

// hasQueue is false if GitHub does not say. The merge is then refused again, and explained.
func (m merger) hasQueue(ctx context.Context) bool {
	queue, _ := m.Client.MergeQueueOf(ctx, m.Thread.Number)
	return queue.Enabled
}

// callMerge asks GitHub to merge, and again by another route if the refusal calls for one.
func (m merger) callMerge(ctx context.Context, head string, via route) (progress forge.MergeProgress, err error) {
	number, method := m.Thread.Number, m.Policy.Merge.Method
	err = m.CallReserved(ctx, func(ctx context.Context) (err error) {
		switch via {
		case viaStack:
			progress, err = m.Client.MergeAsync(ctx, number, head, method)
		case viaQueue:
			progress, err = m.Client.Enqueue(ctx, number, head)
		default:
			_, err = m.Client.Merge(ctx, number, head, method)
			progress.Merged = err == nil
		}
		return err
	})
	switch refused, isRefused := errors.AsType[*forge.RefusedError](err); {
	case !isRefused || via == viaQueue:
	case via == viaMerge && refused.IsAboutStack():
		if via, err = m.routeInStack(ctx); err == nil {
			return m.callMerge(ctx, head, via)
		}
	case refused.IsAboutQueue(), refused.Status == http.StatusMethodNotAllowed && m.hasQueue(ctx):
		return m.callMerge(ctx, head, viaQueue)
	}
	return progress, err
}

// finish tells the thread what has become of the merge.
func (m merger) finish(ctx context.Context, decided labels.View, progress forge.MergeProgress, err error) error {
	head := decided.Head
	if errors.Is(err, forge.ErrHeadMoved) {
		return m.followHead(ctx, head, err)
	}
	refused, isRefused := errors.AsType[*forge.RefusedError](err)
	if errors.Is(err, forge.ErrBaseModified) {
		return withoutRefusal(err)
	}
	if err != nil && !isRefused {
		// Only the answer may have been lost, and a merged pull request keeps its green check.
		_, readErr := m.decide(ctx, labels.Refresh{})
		return errors.Join(err, withoutRefusal(readErr))
	}
	m.deps.Log.Info("merge", zap.String("repository", m.Repo.Name), zap.Int("number", m.Thread.Number), zap.String("head", head),
		zap.Bool("merged", progress.Merged), zap.Error(err))
	// Where the merge goes on, the thread is told at once. Its veto would take the green check away as soon as this write ends.
	switch {
	case progress.Merged:
		m.Merged()
		m.OnAck = func(tx *store.Tx) error {
			// The check that waits would only undo the green one.
			if err := tx.DropWrites(m.Thread, store.WriteCheck, store.WriteVeto); err != nil {
				return err
			}
			return inbox.Enqueue(tx, m.Thread, inbox.KindMerged, inbox.Merged{Head: head})
		}
		return nil
	case err == nil:
		_, err = m.decide(ctx, labels.MergeAccepted{Head: head, Request: progress.Request})
		return withoutRefusal(err)
	case refused.MayBeTooSoon() && (decided.Merging || m.TurnedGreen()):
		_, err = m.decide(ctx, labels.MergeRefused{Head: head, Reason: refused.Message, TooSoon: true}, labels.Refresh{})
		return withoutRefusal(err)
	}
	refusal := inbox.MergeRefused{Head: head, Reason: refused.Message, LacksWorkflows: m.Client.MayLackWorkflows(ctx, refused)}
	m.OnAck = func(tx *store.Tx) error {
		if err := inbox.Enqueue(tx, m.Thread, inbox.KindMergeRefused, refusal); err != nil {
			return err
		}
		return inbox.Enqueue(tx, m.Thread, inbox.KindRefresh, inbox.Refresh{PullRequest: true})
	}
	return nil
}

// followHead reads the push that overtook a merge. While the merge is due all
// the same, as when GitHub does not show the push yet, it fails and so backs off.
func (m merger) followHead(ctx context.Context, head string, refusal error) error {
	m.deps.Log.Info("a push overtook the merge", zap.String("repository", m.Repo.Name), zap.Int("number", m.Thread.Number), zap.String("head", head))
	view, err := m.decide(ctx, labels.Refresh{})
	if err == nil && view.MergeDue {
		err = refusal
	}
	return withoutRefusal(err)
}

package thread

import (
	"context"
	"errors"
	"strings"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// read turns one message into facts and applies them.
func (r *Reconciliation) read(ctx context.Context, message store.Message) error {
	if r.Policy != nil && r.lostHead() {
		r.Apply(labels.Refresh{})
	}
	if name, isWebhook := strings.CutPrefix(message.Kind, inbox.WebhookPrefix); isWebhook {
		event, err := forge.ParseEvent(name, message.Body)
		if err != nil {
			// Trying again cannot help, and the sweep finds whatever it announced.
			r.deps.Log.Warn("dropping a delivery that cannot be read", zap.String("event", name), zap.Error(err))
			return nil
		}
		return r.readEvent(ctx, event, message.ReceivedAt)
	}
	if r.Policy == nil {
		return nil
	}
	fact, err := r.factOf(ctx, message)
	if err == nil {
		r.Apply(fact)
	}
	return err
}

// lostHead tells whether the pull request was stored without its head and base, as the first release
// did after an issues event. Until it is read again it counts as unmanaged, and even a hold is ignored.
func (r *Reconciliation) lostHead() bool {
	return r.Stored.PullRequest && r.Stored.Head == "" && r.state.ThreadState() != "" && r.View().Head == ""
}

func (r *Reconciliation) factOf(ctx context.Context, message store.Message) (labels.Fact, error) {
	switch message.Kind {
	case inbox.KindTick, inbox.KindAdopt:
		return labels.Tick{}, nil
	case inbox.KindStatuses:
		r.executor.OnStatuses()
		return labels.Tick{}, nil
	case inbox.KindCheckOverwritten:
		r.notes.Check = ""
		return labels.Tick{}, nil
	case inbox.KindWriteDropped, inbox.KindRestored:
		r.notes.Check = ""
		r.notes.LabelRereads++
		r.notes.StatusRewrites++
		r.notes.Queue.forgetShown()
		r.notes.Returned = r.notes.Returned || message.Kind == inbox.KindWriteDropped
		return labels.Refresh{}, nil
	case inbox.KindDiscarded:
		return r.readDiscarded(ctx, message)
	case inbox.KindMerged:
		body, err := inbox.Decode[inbox.Merged](message)
		return labels.MergeDone{Head: body.Head}, err
	case inbox.KindReloaded:
		return labels.Reloaded{}, nil
	case inbox.KindRefresh:
		body, err := inbox.Decode[inbox.Refresh](message)
		r.Stored.PullRequest = body.PullRequest
		return labels.Refresh{}, err
	case inbox.KindRunEnded:
		body, err := inbox.Decode[inbox.RunEnded](message)
		if err != nil {
			return nil, err
		}
		return r.runEnded(ctx, body)
	case inbox.KindInvestigated:
		body, err := inbox.Decode[inbox.Investigated](message)
		if err != nil {
			return nil, err
		}
		return r.investigated(ctx, body)
	case inbox.KindOther:
		body, err := inbox.Decode[inbox.Other](message)
		return labels.Other{Ref: commands.Ref{Repo: body.Repo, Number: body.Number}, State: labels.ThreadState(body.State)}, err
	case inbox.KindMergeRefused:
		body, err := inbox.Decode[inbox.MergeRefused](message)
		return labels.MergeRefused{Head: body.Head, Reason: body.Reason, LacksWorkflows: body.LacksWorkflows}, err
	case inbox.KindMergeGroup:
		body, err := inbox.Decode[inbox.MergeGroup](message)
		return r.readMergeGroup(body.Commit), err
	case inbox.KindRerun:
		body, err := inbox.Decode[inbox.Rerun](message)
		if err != nil {
			return nil, err
		}
		by, err := r.Identify(ctx, forge.User{ID: body.UserID, Login: body.Login})
		return labels.Rerun{By: by, Head: body.Head, At: message.ReceivedAt}, err
	}
	return nil, errors.New("a newer pleasetest wrote this message: upgrade this replica")
}

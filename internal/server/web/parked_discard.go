package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
)

const whyDiscarded = "an admin discarded it"

// discarding is the transaction that gives up an event or a write.
type discarding struct {
	tx     *store.Tx
	thread store.ThreadID
	item   waiting
	// message tells the thread.
	message inbox.Discarded
}

func (s *server) discard(c adminCall, request api.Discard) (gone api.Discarded, err error) {
	err = s.Store.Write(c.Context(), func(tx *store.Tx) (err error) {
		d := discarding{tx: tx}
		if d.thread, err = threadNamed(tx, request.Name); err != nil {
			return err
		}
		claim, err := d.claim(strings.TrimSpace(request.ID))
		if err != nil {
			return err
		}
		gone.Waiting, d.message = d.item.Waiting, inbox.Discarded{Admin: c.admin, ID: d.item.ID, Kind: d.item.Kind}
		drop := d.dropWrite
		if d.item.event != nil {
			drop = d.dropEvent
		}
		if gone.Consequence, err = drop(); err != nil {
			return err
		}
		// What is left starts afresh: the failures so far were not its own.
		return errors.Join(d.record(gone.Consequence), tx.Release(claim, store.Ending{DueAt: tx.Now()}))
	})
	if err == nil {
		s.Logger.Warn("an admin discarded an event or a write", zap.String("admin", c.admin), zap.String("name", request.Name),
			zap.String("id", gone.ID), zap.String("kind", gone.Kind), zap.String("error", gone.Error))
	}
	return gone, err
}

// claim finds the item, and keeps workers off its lane.
func (d *discarding) claim(id string) (store.Claim, error) {
	if err := d.find(id); err != nil {
		return store.Claim{}, err
	}
	lane := d.item.Lane
	claim, err := d.tx.ClaimLane(d.thread.Lane(store.LaneKind(lane)), time.Minute)
	if err == nil {
		// It may have been sent, or become a veto, before the lane was locked.
		if err := d.find(id); err != nil {
			return claim, err
		}
	}
	if errors.Is(err, store.ErrNotFound) || d.item.Lane != lane {
		err = api.Errorf(http.StatusConflict, "the server is working on this %s right now; try again in a moment", lane)
	}
	return claim, err
}

func (d *discarding) find(id string) error {
	items, err := waitingIn(d.tx, d.thread)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(items, func(item waiting) bool { return item.ID == id })
	if i < 0 {
		return api.Errorf(http.StatusNotFound, "nothing with the ID %.200q waits there; see `pleasetest parked show`", id)
	}
	d.item = items[i]
	return nil
}

func (d *discarding) dropEvent() (consequence string, err error) {
	consequence = "The thread is read again from GitHub before anything merges."
	switch d.item.Kind {
	case inbox.KindReloaded, inbox.KindRestored, inbox.KindWriteDropped, inbox.KindCheckOverwritten, inbox.KindDiscarded:
		return "", api.Errorf(http.StatusConflict,
			"%s only has the thread checked again, and without it the thread could pass or merge wrongly; it cannot be discarded", d.item.ID)
	case inbox.KindRunEnded:
		if d.message.Result = new(inbox.RunEnded); json.Unmarshal(d.item.event.Body, d.message.Result) != nil {
			d.message.Result = new(inbox.RunEnded)
		}
		consequence = "The run counts as failed, and `please test` starts another."
	}
	if d.thread.Number == 0 {
		consequence = "The next sweep reads the repositories again."
	}
	return consequence, d.tx.AckMessages([]store.Message{*d.item.event})
}

func (d *discarding) dropWrite() (consequence string, err error) {
	w := d.item.write
	thread, err := d.tx.Thread(d.thread)
	if err = store.IgnoreNotFound(err); err != nil {
		return "", err
	}
	switch {
	case w.Kind == store.WriteVeto && thread.Open:
		return "", api.Errorf(http.StatusConflict,
			"%s takes away a green check, which would let the pull request be merged; it holds up nothing else, and can be discarded once that is closed", d.item.ID)
	case w.Kind == store.WriteVeto:
		consequence = "The check on the last commit may still be green."
	case w.Kind == store.WriteMerge:
		consequence = "A `merge` command is cancelled, and an automatic merge is tried again later."
		err = inbox.Enqueue(d.tx, d.thread, inbox.KindMergeRefused, inbox.MergeRefused{Head: thread.Head, Reason: "it kept failing, and " + whyDiscarded})
	case w.Kind == store.WriteOpen || w.Kind == store.WriteBase:
		// It may have been all that stood before a merge.
		consequence = "It was not carried out, and a merge that is due waits for a new command."
		err = errors.Join(d.tx.DropWrites(d.thread, store.WriteMerge), d.tx.EnqueueMessage(d.thread, inbox.KindWriteDropped, nil, time.Time{}))
	case w.Kind == store.WriteTag:
		consequence, err = "The build's tag counts as refused.", d.refuseTag()
	case w.Desired:
		consequence = "GitHub may show an outdated one until it next changes."
	default:
		consequence = "It is not tried again."
	}
	return consequence, errors.Join(err, d.tx.AckWrite(w))
}

func (d *discarding) refuseTag() error {
	var tag struct {
		Build        int64 `json:"build"`
		RepositoryID int64 `json:"repository_id"`
	}
	// One that cannot be read names no build, and changes none.
	_ = json.Unmarshal([]byte(d.item.write.Body), &tag)
	return d.tx.SetIBTag(tag.Build, tag.RepositoryID, ib.TagRefused, whyDiscarded)
}

// record writes the thread's history and tells the thread. The admin is named in Why, since By is a login on GitHub.
func (d *discarding) record(consequence string) error {
	if d.thread.Number == 0 {
		return nil
	}
	what := "write"
	if d.item.event != nil {
		what = "event"
	}
	fact := history.Entry{
		Action: history.Discarded, Subject: d.item.Kind, Why: fmt.Sprintf("The admin `%s` discarded this %s. %s", d.message.Admin, what, consequence),
	}.Stored()
	return errors.Join(d.tx.AddFact(d.thread, fact.Kind, fact.Body), inbox.Enqueue(d.tx, d.thread, inbox.KindDiscarded, d.message))
}

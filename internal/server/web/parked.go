package web

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// mostParkedShown keeps the notice short after an outage.
const mostParkedShown = 10

var threadLanes = []store.LaneKind{store.InboxLane, store.OutboxLane, store.VetoLane}

var errParkedUnread = api.Errorf(http.StatusServiceUnavailable,
	"this thread is parked, as the bot fails each time that it reads it; an admin can see why with `pleasetest parked list`")

func describeParked(p store.Parked) api.Parked {
	return api.Parked{Name: p.Title(), Lane: string(p.Kind), Since: p.Since, NextTry: p.NextTry, Failures: p.Failures, Error: p.Error}
}

func (s *server) listParked(c adminCall) ([]api.Parked, error) {
	lanes, err := store.Get(c.Context(), s.Store, (*store.Tx).ParkedLanes)
	return lists.MapNonNil(lanes, describeParked), err
}

func (s *server) retryParked(c adminCall, request api.Retry) ([]api.Parked, error) {
	name := strings.TrimSpace(request.Name)
	if request.All == (name != "") {
		return nil, api.Errorf(http.StatusBadRequest, "give either a name or all")
	}
	var lanes []store.Parked
	err := s.Store.Write(c.Context(), func(tx *store.Tx) (err error) {
		lanes, err = tx.ParkedLanes()
		lanes = slices.DeleteFunc(lanes, func(p store.Parked) bool { return !request.All && !strings.EqualFold(p.Title(), name) })
		for _, p := range lanes {
			if err := tx.RetryNow(p.Lane); err != nil {
				return err
			}
		}
		return err
	})
	if err == nil && len(lanes) == 0 && !request.All {
		err = api.Errorf(http.StatusNotFound, "%.200q is not parked; see `pleasetest parked list`", name)
	}
	return lists.MapNonNil(lanes, describeParked), err
}

// parkedSince is zero for a thread that is not parked. Only admins see why, because an error can name anything.
func (c Call) parkedSince(id store.ThreadID) (time.Time, error) {
	for _, lane := range threadLanes {
		if since, err := c.tx.ParkedSince(id.Lane(lane)); err != nil || !since.IsZero() {
			return since, err
		}
	}
	return time.Time{}, nil
}

// parkedThread is named above the list, on which it may never have got a row.
type parkedThread struct {
	Repository string
	Number     int
}

func (c Call) parkedThreads(repos []Repository) (shown []parkedThread, more bool, err error) {
	lanes, err := c.tx.ParkedLanes()
	for _, p := range lanes {
		thread := parkedThread{p.Name, p.Thread.Number}
		seen := slices.ContainsFunc(repos, func(r Repository) bool { return r.ID == p.Thread.RepositoryID })
		if !seen || thread.Number == 0 || slices.Contains(shown, thread) {
			continue
		}
		if len(shown) == mostParkedShown {
			return shown, true, nil
		}
		shown = append(shown, thread)
	}
	return shown, false, err
}

// mostEventsShown is as many as one iteration reads, so the one that fails is among them.
const mostEventsShown = 100

// waiting is an event or else a write.
type waiting struct {
	api.Waiting
	event *store.Message
	write store.Write
}

func (s *server) listWaiting(c adminCall) ([]api.Waiting, error) {
	return store.Get(c.Context(), s.Store, func(tx *store.Tx) ([]api.Waiting, error) {
		id, err := threadNamed(tx, c.URL.Query().Get("name"))
		if err != nil {
			return nil, err
		}
		items, err := waitingIn(tx, id)
		return lists.MapNonNil(items, func(item waiting) api.Waiting { return item.Waiting }), err
	})
}

// threadNamed takes the names that the list of parked work gives, and those of threads that are not parked.
func threadNamed(tx *store.Tx, name string) (store.ThreadID, error) {
	name = strings.TrimSpace(name)
	parked, err := tx.ParkedLanes()
	if err != nil {
		return store.ThreadID{}, err
	}
	for _, p := range parked {
		if strings.EqualFold(p.Title(), name) && p.Kind != store.BuildLane {
			return p.Thread, nil
		}
	}
	if name == "app" {
		return store.ThreadID{}, nil
	}
	repository, digits, numbered := strings.Cut(name, "#")
	number, err := strconv.ParseUint(digits, 10, 31)
	if !strings.Contains(repository, "/") || numbered && (err != nil || number == 0) || strings.ContainsRune(name, 0) {
		return store.ThreadID{}, api.Errorf(http.StatusBadRequest, "%.200q is not a thread (owner/name#42), a repository (owner/name) or app", name)
	}
	repo, err := tx.RepositoryNamed(strings.ToValidUTF8(repository, "?"))
	err = notFoundAs(err, api.Errorf(http.StatusNotFound, "no repository is named %.200q", repository))
	return store.ThreadID{RepositoryID: repo.ID, Number: int(number)}, err
}

func waitingIn(tx *store.Tx, id store.ThreadID) (items []waiting, err error) {
	events, eventsErr := tx.DueMessages(id, mostEventsShown)
	writes, writesErr := tx.PendingWrites(id)
	if err := errors.Join(eventsErr, writesErr); err != nil {
		return nil, err
	}
	for _, e := range events {
		items = append(items, waiting{event: &e, Waiting: api.Waiting{
			ID: fmt.Sprint("event-", e.ID), Lane: string(store.InboxLane), Kind: e.Kind, Since: e.ReceivedAt,
		}})
	}
	for _, w := range writes {
		items = append(items, waiting{write: w, Waiting: api.Waiting{
			ID: fmt.Sprint("write-", w.ID), Lane: string(w.Lane()), Kind: w.Kind, Since: w.CreatedAt,
		}})
	}
	for _, lane := range threadLanes {
		failure, err := tx.LastError(lane, id)
		if err != nil {
			return nil, err
		}
		placeError(items, lane, failure)
	}
	return items, nil
}

// placeError puts a lane's error on its first item, unless it starts with the kind of some event. An iteration reads
// many events, so the error does not tell which of that kind it was.
func placeError(items []waiting, lane store.LaneKind, failure string) {
	placed := false
	for i, item := range items {
		if item.Lane == string(lane) && item.event != nil && strings.HasPrefix(failure, item.Kind+": ") {
			items[i].Error, placed = failure, true
		}
	}
	if first := slices.IndexFunc(items, func(item waiting) bool { return item.Lane == string(lane) }); first >= 0 && !placed {
		items[first].Error = failure
	}
}

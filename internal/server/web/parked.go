package web

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/store"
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
	return mapList(lanes, describeParked), err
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
	return mapList(lanes, describeParked), err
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

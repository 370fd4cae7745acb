package web

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func (s *server) listRunners(c adminCall) ([]queue.Runner, error) {
	return store.Get(c.Context(), s.Store, s.Queue.Runners)
}

func (s *server) listFlavours(c adminCall) ([]api.Flavour, error) {
	var pauses []store.Pause
	var runners []queue.Runner
	err := s.Store.Read(c.Context(), func(tx *store.Tx) (err error) {
		if pauses, err = tx.Pauses(); err == nil {
			runners, err = s.Queue.Runners(tx)
		}
		return err
	})
	usable := map[string]int{}
	for _, runner := range runners {
		for _, card := range runner.Cards {
			if runner.Live && !runner.Drained && card.Problem == "" {
				usable[strings.ToLower(card.Flavour)]++
			}
		}
	}
	return lists.MapNonNil(s.Config().GPUs.Flavours, func(f config.Flavour) api.Flavour {
		flavour := api.Flavour{Name: f.Name, Brand: f.Brand, Arch: f.Arch, OnDemand: f.OnDemand, Cards: usable[f.Name]}
		if i := slices.IndexFunc(pauses, func(p store.Pause) bool { return p.Flavour == f.Name }); i >= 0 {
			flavour.Pause = new(api.Pause(pauses[i]))
		}
		return flavour
	}), err
}

func (s *server) pauseFlavour(c adminCall) (api.Done, error) {
	name, gpus := strings.ToLower(c.PathValue("name")), s.Config().GPUs
	if _, known := gpus.Flavour(name); !known {
		names := plan.FlavourNames(gpus)
		return api.Done{}, api.Errorf(http.StatusNotFound, "there is no flavour %.60q; the configuration has: %s", name, strings.Join(names, ", "))
	}
	request, err := readJSON[api.Reason](c.Request)
	if err == nil {
		err = s.Store.Write(c.Context(), func(tx *store.Tx) error { return s.Queue.Pause(tx, name, request.Reason, c.admin) })
	}
	if errors.Is(err, queue.ErrBadPause) {
		err = api.Errorf(http.StatusBadRequest, "give a reason: it is shown on the pull requests that wait")
	}
	return api.Done{}, err
}

func (s *server) resumeFlavour(c adminCall) (api.Done, error) {
	return s.change(c, "the flavour %.60q is not paused; see `pleasetest flavour list`", s.Queue.Resume)
}

func (s *server) drainRunner(c adminCall, request api.Reason) (api.Done, error) {
	return s.change(c, noSuchRunner, func(tx *store.Tx, name string) error {
		return s.Queue.Drain(tx, name, request.Reason)
	})
}

func (s *server) undrainRunner(c adminCall) (api.Done, error) {
	return s.change(c, "the runner %.60q is not drained; see `pleasetest runner list`", func(tx *store.Tx, name string) error {
		if err := s.Queue.Undrain(tx, name); !errors.Is(err, store.ErrNotFound) {
			return err
		}
		return s.onlyCardsDrained(tx, name)
	})
}

// change does something to the thing that the path names. If there is no such
// thing, the answer is missing with that name filled in.
func (s *server) change(c adminCall, missing string, do func(tx *store.Tx, name string) error) (api.Done, error) {
	name := c.PathValue("name")
	err := s.Store.Write(c.Context(), func(tx *store.Tx) error { return do(tx, name) })
	return api.Done{}, notFoundAs(err, api.Errorf(http.StatusNotFound, missing, name))
}

package web

import (
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
)

const maxRefBytes = 255

// notInRef is what git-check-ref-format(1) rules out.
var notInRef = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^/|[/.]$`)

func (s *server) startRun(c adminCall, request api.StartRun) (started api.StartedRun, err error) {
	spec, err := s.planRun(c, request)
	if err != nil {
		return started, err
	}
	spec.Requester, started.Restricted = c.admin, spec.Unmerged
	err = s.Store.Write(c.Context(), func(tx *store.Tx) (err error) {
		// Nothing counts an admin's runs, so the time tells them apart.
		spec.Owner.Sequence = int(tx.Now().UnixMilli())
		for err = store.ErrExists; errors.Is(err, store.ErrExists); spec.Owner.Sequence++ {
			started.ID, err = s.Queue.Start(tx, spec)
		}
		if err != nil {
			return err
		}
		run, err := s.Queue.RunByID(tx, started.ID)
		if err == nil && run.Ended() {
			return api.Errorf(http.StatusBadRequest, "%s", run.Detail)
		}
		return err
	})
	if s.PublicURL != "" {
		started.URL = strings.TrimRight(s.PublicURL, "/") + "/runs/" + strconv.FormatInt(started.ID, 10)
	}
	return started, err
}

func (s *server) planRun(c adminCall, request api.StartRun) (spec ci.RunSpec, err error) {
	if s.ResolveRef == nil {
		return spec, api.Errorf(http.StatusNotImplemented, "only the server can ask GitHub for the commit; give its address with --server, and an admin's token")
	}
	if request.Ref == "" {
		return spec, api.Errorf(http.StatusBadRequest, "give a ref: a branch, a tag, a commit or pull/N")
	}
	for _, name := range []string{request.Ref, request.Branch} {
		if len(name) > maxRefBytes || notInRef.MatchString(name) {
			return spec, api.Errorf(http.StatusBadRequest, "%.100q is not the name of a branch, a tag or a commit", name)
		}
	}
	cfg := s.Config()
	policy, err := plan.ChooseRepository(cfg, request.Repository)
	if err != nil {
		return spec, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	source, err := s.ResolveRef(c.Context(), policy.Name, request.Ref, request.Branch)
	if err != nil {
		return spec, err
	}
	spec, err = plan.Spec(cfg, policy, source, plan.Request{
		Pipeline: request.Pipeline, Stages: request.Stages, Flavours: request.Flavours, Enable: request.Enable,
		Parameters: request.Parameters, Target: config.Target{Release: request.Release, Arch: request.Arch},
	})
	if err != nil {
		return spec, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	return spec, nil
}

func (s *server) cancelRun(c adminCall, request api.Reason) (api.Done, error) {
	why := "Cancelled by the admin " + c.admin + "."
	if reason := strings.TrimSpace(request.Reason); reason != "" {
		why = strings.TrimSuffix(why, ".") + ": " + reason
	}
	id := pathID(c.Request, "id")
	err := s.Store.Write(c.Context(), func(tx *store.Tx) error {
		// Locked first, so that the run cannot end between the check and the cancellation.
		stored, _, err := tx.LockRun(id)
		if err != nil {
			return notFoundAs(err, api.Errorf(http.StatusNotFound, "there is no run %.30q; see `pleasetest run list`", c.PathValue("id")))
		}
		if stored.Outcome != "" {
			return api.Errorf(http.StatusConflict, "run %d has already ended: %s", id, stored.Outcome)
		}
		run, err := s.Queue.RunByID(tx, id)
		if err != nil {
			return err
		}
		if err := errors.Join(queue.EnqueueAbort(tx, run), s.Queue.Cancel(tx, run.Owner, why)); err != nil || run.Owner.Thread() == 0 {
			return err
		}
		return s.recordCancellation(tx, id)
	})
	return api.Done{}, err
}

// recordCancellation writes the thread's history, whose state learns only that the run has ended.
// The admin is named in Why alone, since By is a login on GitHub.
func (s *server) recordCancellation(tx *store.Tx, runID int64) error {
	run, err := s.Queue.RunByID(tx, runID)
	if err != nil {
		return err
	}
	fact := history.Entry{
		Action: history.RunEnded, Commit: run.Checkouts[0].Heads[0].SHA, Subject: string(run.Kind),
		Outcome: string(run.Outcome), Why: run.Detail, Run: run.Owner.Sequence,
	}.Stored()
	return tx.AddFact(store.ThreadID{RepositoryID: run.Owner.RepositoryID, Number: run.Owner.Number}, fact.Kind, fact.Body)
}

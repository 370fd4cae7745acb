package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ib"
	"github.com/pleasetest/pleasetest/internal/store"
)

func (s *server) addIBRoutes() {
	adminRoute(s, http.MethodGet, "ibs", s.listIBs)
	adminRoute(s, http.MethodPost, "ibs", s.triggerIB)
	adminRoute(s, http.MethodGet, "ibs/{name}", s.showIB)
}

func (s *server) listIBs(c adminCall) ([]api.IB, error) {
	query := c.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "20"))
	if err != nil || limit < 1 || limit > api.MaxIBs {
		return nil, api.Errorf(http.StatusBadRequest, "the limit must be a number from 1 to %d", api.MaxIBs)
	}
	before, err := strconv.ParseInt(cmp.Or(query.Get("before"), "0"), 10, 64)
	if err != nil || before < 0 {
		return nil, api.Errorf(http.StatusBadRequest, `"before" must be the id of a build`)
	}
	var builds []ib.Build
	err = s.Store.Read(c.Context(), func(tx *store.Tx) (err error) {
		builds, err = ib.List(tx, searchable(query.Get("series")), before, limit)
		return err
	})
	return describeIBs(builds), err
}

// searchable replaces what PostgreSQL refuses as text by what no name has.
func searchable(name string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(name, "\x00", "?"), "?")
}

func (s *server) showIB(c adminCall) (described []api.IB, err error) {
	name := c.PathValue("name")
	err = s.Store.Read(c.Context(), func(tx *store.Tx) error {
		builds, err := ib.Named(tx, searchable(name))
		described = describeIBs(builds)
		for i := 0; i < len(described) && err == nil; i++ {
			described[i].Jobs, err = s.describeIBJobs(tx, described[i].Run)
		}
		return err
	})
	if err == nil && len(described) == 0 {
		err = api.Errorf(http.StatusNotFound, "there is no integration build %.80q; see `pleasetest ib list`", name)
	}
	return described, err
}

func (s *server) triggerIB(c adminCall) ([]api.IB, error) {
	request, err := readJSON[api.TriggerIB](c.Request)
	if err != nil {
		return nil, err
	}
	definitions, err := chooseIBs(s.Config().IntegrationBuilds, request)
	if err != nil {
		return nil, err
	}
	var builds []ib.Build
	err = s.Store.Write(c.Context(), func(tx *store.Tx) (err error) {
		builds, err = ib.Trigger(tx, definitions, c.admin)
		return err
	})
	return describeIBs(builds), err
}

func chooseIBs(all []*config.IntegrationBuild, request api.TriggerIB) (chosen []*config.IntegrationBuild, err error) {
	var series, archs []string
	for _, d := range all {
		if !slices.Contains(series, d.Name) {
			series = append(series, d.Name)
		}
		if request.Series == "" || request.Series == d.Name {
			archs = append(archs, cmp.Or(d.Target.Arch, "none"))
			if request.Arch == "" || request.Arch == d.Target.Arch {
				chosen = append(chosen, d)
			}
		}
	}
	switch {
	case len(all) == 0:
		return nil, api.Errorf(http.StatusNotFound, `the configuration has no "integration_builds"`)
	case request.Series == "" && len(series) > 1:
		return nil, api.Errorf(http.StatusBadRequest, "name the series to build: %s", strings.Join(series, ", "))
	case len(archs) == 0:
		return nil, api.Errorf(http.StatusNotFound, "there is no series %.80q; the configuration has: %s", request.Series, strings.Join(series, ", "))
	case len(chosen) == 0:
		return nil, api.Errorf(http.StatusNotFound, "it is not built for %.80q; its architectures are: %s", request.Arch, strings.Join(archs, ", "))
	}
	return chosen, nil
}

func describeIBs(builds []ib.Build) []api.IB {
	described := make([]api.IB, len(builds))
	for i, b := range builds {
		described[i] = api.IB{
			ID: b.ID, Name: b.Name, Series: b.Series, Release: b.Target.Release, Arch: b.Target.Arch,
			Cause: string(b.Cause), Requester: b.Requester, State: string(b.State), Detail: b.Detail,
			Slot: b.Slot, CreatedAt: b.CreatedAt, EndedAt: b.EndedAt, Run: b.RunID, Commits: []api.IBCommit{},
		}
		for _, c := range b.Commits {
			described[i].Commits = append(described[i].Commits,
				api.IBCommit{Repository: c.Repository, Branch: c.Branch, SHA: c.SHA, Tag: c.Tag, TagProblem: c.TagProblem})
		}
	}
	return described
}

func (s *server) describeIBJobs(tx *store.Tx, runID int64) (jobs []api.IBJob, err error) {
	if runID == 0 {
		return nil, nil
	}
	run, err := s.Queue.RunByID(tx, runID)
	if err != nil {
		return nil, err
	}
	for _, j := range run.Jobs {
		job := api.IBJob{
			ID: j.ID, Stage: j.Stage, Flavour: j.Flavour, State: cmp.Or(string(j.Outcome), string(j.State)), Detail: j.Detail, Runner: j.Runner,
		}
		if j.AttemptID != 0 {
			results, err := s.Queue.Results(tx, j.AttemptID)
			if err != nil {
				return nil, err
			}
			job.Tests, job.Failed = results.Counts.Tests(), results.Counts.Failed+results.Counts.Errored
			for _, failure := range results.Failures {
				job.Failures = append(job.Failures, api.IBFailure{Test: failure.Test, Headline: failure.Headline})
			}
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

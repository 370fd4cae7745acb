package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
)

// statesByWeight decide what stands for several jobs: the first that any of them has.
var statesByWeight = []string{
	string(queue.OutcomeFailed), api.StateRejected, string(queue.OutcomeTimedOut), string(queue.OutcomeConflict),
	string(queue.OutcomeInfraError), string(queue.OutcomeNoRunner), string(queue.StateRunning), string(queue.StateQueued),
	string(queue.StateWaiting), string(queue.OutcomeCancelled), string(queue.OutcomeSkipped), string(queue.OutcomePassed),
}

func outweighs(a, b string) bool {
	return slices.Index(statesByWeight, a) < slices.Index(statesByWeight, b)
}

func (s *server) addIBRoutes() {
	adminRoute(s, http.MethodPost, "ibs", s.triggerIB)
	addView(s, resource[api.IBList]{api: "ibs", page: "/ibs", template: "ibs.html", load: s.listIBs}, gridOf)
	addView(s, resource[api.Page[api.IB]]{api: "ibs/{name}", page: "/ibs/{name}", template: "ib.html", load: s.showIB}, worstJobsFirst)
	addView(s, resource[api.Page[api.TestRecord]]{
		api: "ibs/tests/history", page: "/ibs/tests/history", template: "ib_history.html", load: s.testHistory,
	}, historyOf)
}

// searchable replaces what PostgreSQL refuses as text by what no name has.
func searchable(name string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(name, "\x00", "?"), "?")
}

// checkDefinition returns errNotFound unless the viewer sees all that a build is configured to take in.
func (c call) checkDefinition(d *config.IntegrationBuild) error {
	if c.viewer.Admin != "" {
		return nil
	}
	if d == nil {
		return errNotFound
	}
	for _, branch := range d.Branches {
		if _, err := c.repositoryNamed(branch.Repository); err != nil {
			return err
		}
	}
	return nil
}

// checkIB judges a build that has pinned nothing by its definition.
func (c call) checkIB(cfg *config.Config, b ib.Build) error {
	if len(b.Commits) == 0 || c.viewer.Admin != "" {
		return c.checkDefinition(b.Definition(cfg))
	}
	spec := queue.RunSpec{Repository: queue.Repository{ID: b.Commits[0].RepositoryID}}
	for _, commit := range b.Commits {
		spec.Checkouts = append(spec.Checkouts, queue.Checkout{Repository: queue.Repository{ID: commit.RepositoryID}, Private: commit.Private})
	}
	return c.checkRun(spec)
}

// scanIBs pages through the builds that the viewer sees, of the series and the architecture that the query names.
func scanIBs[T any](c call, cfg *config.Config, describe func(ib.Build) (T, error)) (api.Page[T], error) {
	query := c.URL.Query()
	list := func(before int64, limit int) ([]ib.Build, error) {
		return ib.List(c.tx, searchable(query.Get("series")), before, limit)
	}
	return scanPage(c, list, func(b ib.Build) int64 { return b.ID }, func(b ib.Build) (none T, _ error) {
		if arch := query.Get("arch"); arch != "" && arch != b.Target.Arch {
			return none, errNotFound
		}
		if err := c.checkIB(cfg, b); err != nil {
			return none, err
		}
		return describe(b)
	})
}

func (s *server) listIBs(c call) (list api.IBList, err error) {
	cfg := s.Config()
	list.Targets = []api.IBTarget{}
	for _, d := range cfg.IntegrationBuilds {
		if err := c.checkDefinition(d); errors.Is(err, errNotFound) {
			continue
		} else if err != nil {
			return list, err
		}
		list.Targets = append(list.Targets,
			api.IBTarget{Series: d.Name, Arch: d.Target.Arch, NextSlot: ib.ScheduleOf(d).Next(c.tx.Now()), AfterMerge: d.AfterMerge})
	}
	list.Page, err = scanIBs(c, cfg, func(b ib.Build) (api.IB, error) { return c.describeIB(b, false) })
	return list, err
}

func (s *server) showIB(c call) (page api.Page[api.IB], _ error) {
	name := c.PathValue("name")
	builds, err := ib.Named(c.tx, searchable(name))
	if err != nil {
		return page, err
	}
	for _, b := range builds {
		if err := c.checkIB(s.Config(), b); errors.Is(err, errNotFound) {
			continue
		} else if err != nil {
			return page, err
		}
		described, err := c.describeIB(b, true)
		if err != nil {
			return page, err
		}
		page.Items = append(page.Items, described)
	}
	switch {
	case len(page.Items) > 0:
		return page, nil
	case c.viewer.Admin != "":
		return page, api.Errorf(http.StatusNotFound, "there is no integration build %.80q; see `pleasetest ib list`", name)
	}
	return page, errNotFound
}

// outlineIB describes a build without its jobs.
func outlineIB(b ib.Build) api.IB {
	described := api.IB{
		ID: b.ID, Name: b.Name, Series: b.Series, Release: b.Target.Release, Arch: b.Target.Arch,
		Cause: string(b.Cause), Requester: b.Requester, State: string(b.State), Detail: b.Detail,
		Slot: b.Slot, CreatedAt: b.CreatedAt, EndedAt: b.EndedAt, Run: b.RunID, Commits: []api.IBCommit{}, Flavours: []api.IBFlavour{},
	}
	for _, c := range b.Commits {
		described.Commits = append(described.Commits,
			api.IBCommit{Repository: c.Repository, Branch: c.Branch, SHA: c.SHA, Tag: c.Tag, TagProblem: c.TagProblem})
	}
	return described
}

func (c call) describeIB(b ib.Build, withJobs bool) (api.IB, error) {
	described := outlineIB(b)
	if b.RunID == 0 {
		return described, nil
	}
	run, err := c.queue.RunByID(c.tx, b.RunID)
	if err != nil {
		return described, err
	}
	for _, j := range run.Jobs {
		result := triage.Result{Job: j}
		if withJobs || j.Outcome != queue.OutcomePassed {
			if result, err = c.resultOf(j); err != nil {
				return described, err
			}
		}
		job := describeIBJob(result)
		if withJobs {
			described.Jobs = append(described.Jobs, job)
		}
		described.Flavours = addToFlavour(described.Flavours, job)
	}
	slices.SortFunc(described.Flavours, func(a, b api.IBFlavour) int { return cmp.Compare(a.Flavour, b.Flavour) })
	return described, nil
}

func describeIBJob(r triage.Result) api.IBJob {
	counts := r.Results.Counts
	job := api.IBJob{
		ID: r.ID, Stage: r.Stage, Flavour: r.Flavour, State: jobState(r.Job), Detail: r.Detail, Runner: r.Runner,
		Tests: counts.Tests(), Failed: counts.Failed + counts.Errored,
	}
	for _, failed := range r.Results.Failures {
		failure := api.IBFailure{Test: failed.Test, Headline: failed.Headline}
		if r.Results.FromLog {
			failure.Line = failed.Line
		}
		job.Failures = append(job.Failures, failure)
	}
	return job
}

func addToFlavour(flavours []api.IBFlavour, job api.IBJob) []api.IBFlavour {
	i := slices.IndexFunc(flavours, func(f api.IBFlavour) bool { return f.Flavour == job.Flavour })
	if i < 0 {
		i, flavours = len(flavours), append(flavours, api.IBFlavour{Flavour: job.Flavour, State: job.State, Job: job.ID})
	}
	cell := &flavours[i]
	cell.Jobs++
	cell.FailedTests += job.Failed
	if job.State == string(queue.OutcomePassed) {
		cell.PassedJobs++
	}
	if outweighs(job.State, cell.State) {
		cell.State, cell.Job = job.State, job.ID
	}
	return flavours
}

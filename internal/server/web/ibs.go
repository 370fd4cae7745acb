package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// statesByWeight decide what stands for several jobs: the first that any of them has.
var statesByWeight = []string{
	string(ci.OutcomeFailed), api.StateRejected, string(ci.OutcomeTimedOut), string(ci.OutcomeConflict),
	string(ci.OutcomeInfraError), string(ci.OutcomeNoRunner), string(ci.StateRunning), string(ci.StateQueued),
	string(ci.StateWaiting), string(ci.OutcomeCancelled), string(ci.OutcomeSkipped), string(ci.OutcomePassed),
}

func outweighs(a, b string) bool {
	return slices.Index(statesByWeight, a) < slices.Index(statesByWeight, b)
}

// searchable replaces what PostgreSQL refuses as text by what no name has.
func searchable(name string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(name, "\x00", "?"), "?")
}

// checkDefinition returns ErrNotFound unless the viewer sees all that a build is configured to take in.
func (c Call) checkDefinition(d *config.IntegrationBuild) error {
	if c.viewer.Admin != "" {
		return nil
	}
	if d == nil {
		return ErrNotFound
	}
	for _, branch := range d.Branches {
		if _, err := c.repositoryNamed(branch.Repository); err != nil {
			return err
		}
	}
	return nil
}

// definitions returns the configured builds that the viewer sees.
func (c Call) definitions(cfg *config.Config) ([]*config.IntegrationBuild, error) {
	return describeVisible(cfg.IntegrationBuilds, func(d *config.IntegrationBuild) (*config.IntegrationBuild, error) {
		return d, c.checkDefinition(d)
	})
}

// checkIB judges a build that has pinned nothing by its definition.
func (c Call) checkIB(cfg *config.Config, b ib.Build) error {
	if len(b.Commits) == 0 || c.viewer.Admin != "" {
		return c.checkDefinition(b.Definition(cfg))
	}
	spec := ci.RunSpec{Repository: ci.Repository{ID: b.Commits[0].RepositoryID}}
	for _, commit := range b.Commits {
		spec.Checkouts = append(spec.Checkouts, ci.Checkout{Repository: ci.Repository{ID: commit.RepositoryID}, Private: commit.Private})
	}
	if b.RunID != 0 {
		run, err := c.queue.RunWithoutJobs(c.tx, b.RunID)
		if store.IgnoreNotFound(err) != nil {
			return err
		}
		spec.PrivateSubmodules = run.PrivateSubmodules
	}
	return c.checkRun(spec)
}

// ibRepository returns the repository that the query names, if any. An admin may name one that the App has not seen.
func (c Call) ibRepository() (name string, err error) {
	if name = searchable(strings.TrimSpace(c.URL.Query().Get("repository"))); name != "" && c.viewer.Admin == "" {
		_, err = c.repositoryNamed(name)
	}
	return name, err
}

// scanIBs pages through the builds that the viewer sees, of the repository, series and architecture that the query names.
func scanIBs[T any](c Call, cfg *config.Config, describe func(ib.Build) (T, error)) (api.Page[T], error) {
	query := c.URL.Query()
	repository, err := c.ibRepository()
	if err != nil {
		return api.Page[T]{}, err
	}
	list := func(before int64, limit int) ([]ib.Build, error) {
		return ib.List(c.tx, store.Series{Repository: repository, Name: searchable(query.Get("series"))}, before, limit)
	}
	return scanPage(c, list, func(b ib.Build) int64 { return b.ID }, func(b ib.Build) (none T, _ error) {
		if arch := query.Get("arch"); arch != "" && arch != b.Target.Arch {
			return none, ErrNotFound
		}
		if err := c.checkIB(cfg, b); err != nil {
			return none, err
		}
		return describe(b)
	})
}

func listIBs(c Call) (list api.IBList, err error) {
	cfg := c.server.Config()
	definitions, err := c.definitions(cfg)
	if err != nil {
		return list, err
	}
	list.Targets = lists.MapNonNil(definitions, func(d *config.IntegrationBuild) api.IBTarget {
		target := api.IBTarget{
			Repository: d.Repository(), Series: d.Name, Arch: d.Target.Arch, NextSlot: ib.ScheduleOf(d).Next(c.tx.Now()), AfterMerge: d.AfterMerge,
		}
		// Its builds go by the repository's present name, which the configuration may not have yet.
		if repo, err := c.tx.RepositoryNamed(d.Repository()); err == nil {
			target.Repository = repo.Name
		}
		return target
	})
	list.Page, err = scanIBs(c, cfg, func(b ib.Build) (api.IB, error) { return c.describeIB(b, false) })
	return list, err
}

func showIB(c Call) (page api.Page[api.IB], _ error) {
	name := c.PathValue("name")
	repository, err := c.ibRepository()
	if err != nil {
		return page, err
	}
	builds, err := ib.Named(c.tx, repository, searchable(name))
	if err != nil {
		return page, err
	}
	page.Items, err = describeVisible(builds, func(b ib.Build) (api.IB, error) {
		if err := c.checkIB(c.server.Config(), b); err != nil {
			return api.IB{}, err
		}
		return c.describeIB(b, true)
	})
	if err != nil {
		return page, err
	}
	var repositories []string
	for _, b := range page.Items {
		if slices.ContainsFunc(page.Items, func(other api.IB) bool { return other.Arch == b.Arch && other.Repository != b.Repository }) {
			repositories = append(repositories, b.Repository)
		}
	}
	switch {
	case len(repositories) > 0:
		return api.Page[api.IB]{}, errAmbiguous("a build "+name, repositories)
	case len(page.Items) > 0:
		return page, nil
	case c.viewer.Admin != "":
		return page, api.Errorf(http.StatusNotFound, "there is no integration build %.80q; see `pleasetest ib list`", name)
	}
	return page, ErrNotFound
}

// errAmbiguous asks for one of some repositories, all of which the viewer must be allowed to see.
func errAmbiguous(what string, repositories []string) error {
	return api.Errorf(http.StatusBadRequest, "several repositories have %s; add `--repo OWNER/NAME` to the command, or `repository=OWNER/NAME` to the address: %s",
		what, listOnce(repositories))
}

func listOnce(names []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}

// outlineIB describes a build without its jobs.
func outlineIB(b ib.Build) api.IB {
	return api.IB{
		ID: b.ID, Name: b.Name, Series: b.Series.Name, Repository: b.Series.Repository, Release: b.Target.Release, Arch: b.Target.Arch,
		Cause: string(b.Cause), Requester: b.Requester, State: string(b.State), Detail: b.Detail,
		Slot: b.Slot, CreatedAt: b.CreatedAt, EndedAt: b.EndedAt, Run: b.RunID, Commits: lists.MapNonNil(b.Commits, describeIBCommit), Flavours: []api.IBFlavour{},
	}
}

func describeIBCommit(c ib.Commit) api.IBCommit {
	return api.IBCommit{Repository: c.Repository, Branch: c.Branch, SHA: c.SHA, Tag: c.Tag, TagProblem: c.TagProblem}
}

func (c Call) describeIB(b ib.Build, withJobs bool) (api.IB, error) {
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
		if withJobs || j.Outcome != ci.OutcomePassed {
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
	if withJobs {
		described.Searches, err = c.searchesFor(b)
	}
	return described, err
}

func describeIBJob(r triage.Result) api.IBJob {
	counts := r.Results.Counts
	job := api.IBJob{
		ID: r.ID, JobKey: r.JobKey, State: jobState(r.Job), Detail: r.Detail, Runner: r.Runner,
		Tests: counts.Tests(), Failed: counts.Failed + counts.Errored, FailedAttempts: failedAttemptsOf(r.Job),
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
	if job.State == string(ci.OutcomePassed) {
		cell.PassedJobs++
	}
	if outweighs(job.State, cell.State) {
		cell.State, cell.Job = job.State, job.ID
	}
	return flavours
}

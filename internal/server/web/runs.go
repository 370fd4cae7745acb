package web

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// RunStates are those by which runs can be listed.
var RunStates = []string{
	api.StateRunning, string(ci.OutcomePassed), api.StateRejected, string(ci.OutcomeFailed), string(ci.OutcomeTimedOut),
	string(ci.OutcomeCancelled), string(ci.OutcomeConflict), string(ci.OutcomeInfraError),
	string(ci.OutcomeNoRunner), string(ci.OutcomeSkipped),
}

func listRuns(c Call) (api.Page[api.RunSummary], error) {
	filter, state, err := c.runFilter()
	if err != nil {
		return api.Page[api.RunSummary]{}, err
	}
	list := func(before int64, limit int) ([]ci.Run, error) {
		return c.queue.RunsBefore(c.tx, filter, before, limit)
	}
	return scanPage(c, list, func(run ci.Run) int64 { return run.ID }, func(run ci.Run) (summary api.RunSummary, err error) {
		// Triage changes the state only of a run that came to its end.
		if state != "" && !run.Outcome.Complete() && run.Verdict().State() != state {
			return summary, ErrNotFound
		}
		if err = c.checkRun(run.RunSpec); err == nil {
			summary, err = c.summarizeRun(run)
		}
		if err == nil && state != "" && summary.State != state {
			err = ErrNotFound
		}
		return summary, err
	})
}

func (c Call) runFilter() (filter store.RunFilter, state string, err error) {
	query := c.URL.Query()
	if state = query.Get("state"); state != "" && !slices.Contains(RunStates, state) {
		return filter, "", api.Errorf(http.StatusBadRequest, "state must be one of: %s", strings.Join(RunStates, ", "))
	}
	// A trial is no result of a pull request or a branch, so only its investigation lists it.
	filter.Unfinished, filter.NoTrials = state == api.StateRunning, true
	if name := query.Get("repository"); name != "" {
		repo, err := c.repositoryNamed(searchable(name))
		if err != nil {
			return filter, "", err
		}
		filter.RepositoryID = repo.ID
	}
	if filter.PullRequest, err = queryNumber(c.Request, "pull_request", 0); err == nil && filter.PullRequest != 0 && filter.RepositoryID == 0 {
		err = api.Errorf(http.StatusBadRequest, "pull_request needs a repository")
	}
	return filter, state, err
}

// summarizeRun describes a run that the viewer may see.
func (c Call) summarizeRun(run ci.Run) (api.RunSummary, error) {
	repo, err := c.repository(run.Repository.ID)
	if err != nil {
		return api.RunSummary{}, err
	}
	summary := api.RunSummary{
		ID: run.ID, Repository: repo.Name, Origin: run.Owner.Origin.Rules().Name, Kind: string(run.Kind),
		PullRequest: run.Owner.Thread(), IB: run.Variables[ci.VariableIB],
		Release: run.Target.Release, Arch: run.Target.Arch, Requester: run.Requester,
		State: run.Verdict().State(), Detail: run.Detail, Round: run.Round, Urgent: run.Urgent,
		CreatedAt: run.CreatedAt, EndedAt: run.EndedAt,
	}
	if run.External != nil {
		if summary.External = "followed"; run.External.HandedOver {
			summary.External = "handed_over"
		}
	}
	if len(run.Checkouts) > 0 {
		summary.Branch = run.Checkouts[0].BaseBranch
		summary.Commit, _ = commitOf(run.RunSpec)
	}
	if summary.Trial, err = c.trialOf(run); err != nil {
		return summary, err
	}
	if run.Outcome.Complete() {
		var report triage.Report
		report, err = baseline.TriageOf(c.tx, run.ID)
		summary.State = report.Apply(run.Verdict()).State()
	}
	return summary, err
}

// commitOf returns the head of a run's pull request, or else its base.
func commitOf(run ci.RunSpec) (sha string, isHead bool) {
	own := run.Checkouts[0]
	if len(own.Heads) > 0 {
		return own.Heads[0].SHA, true
	}
	return own.BaseSHA, false
}

func showRun(c Call) (api.Run, error) {
	id := pathID(c.Request, "id")
	if err := c.checkRunExists(id); err != nil {
		return api.Run{}, err
	}
	run, err := c.run(id)
	if err != nil {
		return api.Run{}, err
	}
	described := api.Run{
		Checkouts: lists.MapNonNil(run.Checkouts, c.describeCheckout), Enabled: listOf(run.Enabled), Workflows: listOf(run.Workflows),
		Stages: listOf(run.Stages), Flavours: []string{}, Variables: map[string]string{}, Jobs: []api.JobSummary{}, DeadlineAt: run.DeadlineAt, ResultText: run.ResultText,
	}
	maps.Copy(described.Variables, run.Variables)
	described.Omissions = run.Omissions()
	found, err := c.findingsOf(run)
	if err != nil {
		return described, err
	}
	described.Compared, described.Baselines = found.report.Compared, found.baselines
	var failures []api.Failure
	for _, job := range run.Jobs {
		summary, own, err := c.summarizeJob(job, found)
		if err != nil {
			return described, err
		}
		described.Jobs, failures = append(described.Jobs, summary), append(failures, own...)
		if job.UsesGPU() && !slices.Contains(described.Flavours, job.Flavour) {
			described.Flavours = append(described.Flavours, job.Flavour)
		}
	}
	described.Failures, described.Classes = firstOfEachClass(failures)
	described.MoreFailures = len(failures) - len(described.Failures)
	if described.Investigation, err = c.investigationOf(run); err != nil {
		return described, err
	}
	described.RunSummary, err = c.summarizeRun(run)
	return described, err
}

func (c Call) describeCheckout(checkout ci.Checkout) api.Checkout {
	described := api.Checkout{Repository: checkout.Repository.Name, Branch: checkout.BaseBranch, Base: checkout.BaseSHA}
	// A companion's repository need not be known.
	if repo, err := c.repository(checkout.Repository.ID); err == nil {
		described.Repository, described.URL = repo.Name, repo.HTMLURL
	}
	described.Heads = lists.MapNonNil(checkout.Heads, func(head ci.Head) api.Head { return api.Head(head) })
	return described
}

package web

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/queue"
)

// maxScanned bounds the rows that one page looks at, however few of them fit its filters.
const maxScanned = 2000

// RunStates are those by which runs can be listed.
var RunStates = []string{
	api.StateRunning, string(ci.OutcomePassed), api.StateRejected, string(ci.OutcomeFailed), string(ci.OutcomeTimedOut),
	string(ci.OutcomeCancelled), string(ci.OutcomeConflict), string(ci.OutcomeInfraError),
	string(ci.OutcomeNoRunner), string(ci.OutcomeSkipped),
}

func (s *server) addRunRoutes() {
	addResource(s, resource[api.Page[api.RunSummary]]{api: "runs", page: "/runs", template: "runs.html", load: listRuns})
	addView(s, resource[api.Run]{api: "runs/{id}", page: "/runs/{id}", template: "run.html", load: showRun}, runViewOf)
	s.addJobRoutes()
}

// scanPage pages through rows by falling id. Rows for which describe returns
// errNotFound are left out, so a page can be short and still have a next one.
func scanPage[Row, T any](c call, list func(before int64, limit int) ([]Row, error), id func(Row) int64, describe func(Row) (T, error)) (api.Page[T], error) {
	page := api.Page[T]{Items: []T{}}
	limit, after, err := c.paging()
	if err != nil {
		return page, err
	}
	before, err := strconv.ParseInt(cmp.Or(after, "0"), 10, 64)
	if err != nil || before < 0 {
		return page, api.Errorf(http.StatusBadRequest, `"after" must be the "next" of the page before`)
	}
	for scanned, batch := 0, limit+1; scanned < maxScanned; scanned, batch = scanned+batch, maxPageSize {
		rows, err := list(before, batch)
		if err != nil {
			return page, err
		}
		for _, row := range rows {
			switch item, err := describe(row); {
			case errors.Is(err, errNotFound):
			case err != nil:
				return page, err
			case len(page.Items) == limit:
				page.Next = strconv.FormatInt(before, 10)
				return page, nil
			default:
				page.Items = append(page.Items, item)
			}
			before = id(row)
		}
		if len(rows) < batch {
			return page, nil
		}
	}
	page.Next = strconv.FormatInt(before, 10)
	return page, nil
}

func listRuns(c call) (api.Page[api.RunSummary], error) {
	filter, state, err := c.runFilter()
	if err != nil {
		return api.Page[api.RunSummary]{}, err
	}
	list := func(before int64, limit int) ([]ci.Run, error) {
		return c.queue.RunsBefore(c.tx, filter, before, limit)
	}
	return scanPage(c, list, func(run ci.Run) int64 { return run.ID }, func(run ci.Run) (summary api.RunSummary, err error) {
		if v := run.Verdict(); state != "" && !v.Passed() && v.State() != state {
			return summary, errNotFound
		}
		if err = c.checkRun(run.RunSpec); err == nil {
			summary, err = c.summarizeRun(run)
		}
		if err == nil && state != "" && summary.State != state {
			err = errNotFound
		}
		return summary, err
	})
}

func (c call) runFilter() (filter queue.RunFilter, state string, err error) {
	query := c.URL.Query()
	if state = query.Get("state"); state != "" && !slices.Contains(RunStates, state) {
		return filter, "", api.Errorf(http.StatusBadRequest, "state must be one of: %s", strings.Join(RunStates, ", "))
	}
	filter.Unfinished = state == api.StateRunning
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

// queryNumber reads a parameter of the query that may be left out, and is not negative.
func queryNumber(r *http.Request, name string, otherwise int) (int, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseInt(text, 10, 48)
	if err != nil || n < 0 {
		return 0, api.Errorf(http.StatusBadRequest, "%s must be a whole number, 0 or more", name)
	}
	return int(n), nil
}

// summarizeRun describes a run that the viewer may see.
func (c call) summarizeRun(run ci.Run) (api.RunSummary, error) {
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
		own := run.Checkouts[0]
		summary.Branch, summary.Commit = own.BaseBranch, own.BaseSHA
		if len(own.Heads) > 0 {
			summary.Commit = own.Heads[0].SHA
		}
	}
	// Only a pass can be overturned, so no other run's triage is read.
	if run.Verdict().Passed() {
		var report triage.Report
		report, err = baseline.TriageOf(c.tx, run.ID)
		summary.State = report.Apply(run.Verdict()).State()
	}
	return summary, err
}

func showRun(c call) (api.Run, error) {
	id, err := c.id("id")
	if err != nil {
		return api.Run{}, err
	}
	run, err := c.run(id)
	if err != nil {
		return api.Run{}, err
	}
	return c.describeRun(run)
}

// describeRun describes a run that the viewer may see, with its jobs and what they found.
func (c call) describeRun(run ci.Run) (api.Run, error) {
	described := api.Run{
		Checkouts: []api.Checkout{}, Enabled: listOf(run.Enabled), Flavours: []string{}, Workflows: listOf(run.Workflows),
		Variables: map[string]string{}, Jobs: []api.JobSummary{}, DeadlineAt: run.DeadlineAt, ResultText: run.ResultText,
	}
	maps.Copy(described.Variables, run.Variables)
	for _, checkout := range run.Checkouts {
		described.Checkouts = append(described.Checkouts, c.describeCheckout(checkout))
	}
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
	described.RunSummary, err = c.summarizeRun(run)
	return described, err
}

func (c call) describeCheckout(checkout ci.Checkout) api.Checkout {
	described := api.Checkout{Repository: checkout.Repository.Name, Branch: checkout.BaseBranch, Base: checkout.BaseSHA, Heads: []api.Head{}}
	// A companion's repository need not be known.
	if repo, err := c.repository(checkout.Repository.ID); err == nil {
		described.Repository, described.URL = repo.Name, repo.HTMLURL
	}
	for _, head := range checkout.Heads {
		described.Heads = append(described.Heads, api.Head(head))
	}
	return described
}

// listOf keeps a list from being null in JSON.
func listOf[T any](items []T) []T { return append([]T{}, items...) }

package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
)

func (s *server) testHistory(c call) (api.Page[api.TestRecord], error) {
	query := c.URL.Query()
	test, stage := query.Get("test"), query.Get("stage")
	if test == "" {
		return api.Page[api.TestRecord]{}, api.Errorf(http.StatusBadRequest, "name a test, as in `?test=NAME`")
	}
	if query.Get("repository") == "" {
		definitions, err := c.definitions(s.Config())
		definitions = slices.DeleteFunc(definitions, func(d *config.IntegrationBuild) bool {
			return d.Name != query.Get("series") || query.Get("arch") != "" && d.Target.Arch != query.Get("arch")
		})
		if err := cmp.Or(err, checkOneRepository(definitions)); err != nil {
			return api.Page[api.TestRecord]{}, err
		}
	}
	return scanIBs(c, s.Config(), func(b ib.Build) (api.TestRecord, error) {
		record := api.TestRecord{
			IB: b.ID, Name: b.Name, Repository: b.Series.Repository, Arch: b.Target.Arch, CreatedAt: b.CreatedAt,
			Commits: outlineIB(b).Commits, Results: []api.TestResult{},
		}
		if b.RunID == 0 {
			return record, errNotFound
		}
		run, err := c.queue.RunByID(c.tx, b.RunID)
		if err != nil {
			return record, err
		}
		for _, job := range run.Jobs {
			if stage != "" && job.Stage != stage || job.AttemptID == 0 || job.State != queue.StateEnded {
				continue
			}
			result, err := c.testResult(job, test)
			if err != nil {
				return record, err
			}
			if result.State != "" {
				record.Results = append(record.Results, result)
			}
		}
		return record, nil
	})
}

// testResult has no state if the job skipped the test, or did not come to it.
func (c call) testResult(job queue.Job, test string) (api.TestResult, error) {
	result := api.TestResult{Job: job.ID, JobKey: job.JobKey}
	passed, err := c.queue.Passed(c.tx, job.AttemptID)
	if err != nil || passed.Has(test) {
		result.State = string(report.Passed)
		return result, err
	}
	results, err := c.queue.Results(c.tx, job.AttemptID)
	if i := slices.IndexFunc(results.Failures, func(failed report.Case) bool { return failed.Test == test }); i >= 0 {
		failed := results.Failures[i]
		result.State, result.Headline = string(failed.Status), failed.Headline
		if results.FromLog {
			result.Line = failed.Line
		}
	}
	return result, err
}

// historyView is a test's history with a column for each flavour.
type historyView struct {
	api.Page[api.TestRecord]
	Flavours     []string
	Runs, Failed int
}

func historyOf(_ call, page api.Page[api.TestRecord]) (historyView, error) {
	view := historyView{Page: page}
	for _, record := range page.Items {
		for _, result := range record.Results {
			view.Flavours = append(view.Flavours, result.Flavour)
			if view.Runs++; result.State != string(report.Passed) {
				view.Failed++
			}
		}
	}
	slices.Sort(view.Flavours)
	view.Flavours = slices.Compact(view.Flavours)
	return view, nil
}

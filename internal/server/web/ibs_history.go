package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func testHistory(c Call) (api.Page[api.TestRecord], error) {
	query := c.URL.Query()
	test, stage := query.Get("test"), query.Get("stage")
	if test == "" {
		return api.Page[api.TestRecord]{}, api.Errorf(http.StatusBadRequest, "name a test, as in `?test=NAME`")
	}
	if query.Get("repository") == "" {
		definitions, err := c.definitions(c.server.Config())
		definitions = slices.DeleteFunc(definitions, func(d *config.IntegrationBuild) bool {
			return d.Name != query.Get("series") || query.Get("arch") != "" && d.Target.Arch != query.Get("arch")
		})
		if err := cmp.Or(err, checkOneRepository(definitions)); err != nil {
			return api.Page[api.TestRecord]{}, err
		}
	}
	return scanIBs(c, c.server.Config(), func(b ib.Build) (record api.TestRecord, err error) {
		record = api.TestRecord{
			IB: b.ID, Name: b.Name, Repository: b.Series.Repository, Arch: b.Target.Arch, CreatedAt: b.CreatedAt,
			Commits: lists.MapNonNil(b.Commits, describeIBCommit),
		}
		if b.RunID == 0 {
			return record, ErrNotFound
		}
		record.Results, err = baseline.TestIn(c.tx, c.queue, b.RunID, stage, test)
		return record, err
	})
}

// historyView is a test's history with a column for each flavour.
type historyView struct {
	api.Page[api.TestRecord]
	Flavours     []string
	Runs, Failed int
}

func historyOf(_ Call, page api.Page[api.TestRecord]) (historyView, error) {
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

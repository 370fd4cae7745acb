package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/flaky"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	flakyDays       = 30
	flakyTestsShown = 200
	flakesShown     = 5
	// suggestedQuarantineDays gives the date in the line to paste.
	suggestedQuarantineDays = 30
)

func listFlakyTests(c Call) (api.FlakyTests, error) {
	list, query := api.FlakyTests{Days: flakyDays, Items: []api.FlakyTest{}}, c.URL.Query()
	order := query.Get("sort")
	if order != "" && order != "runs" && order != "card_time" {
		return list, api.Errorf(http.StatusBadRequest, "sort must be runs or card_time")
	}
	repositories, err := c.repositoriesWithFlakes(query.Get("repository"))
	if err != nil {
		return list, err
	}
	for _, repo := range repositories {
		tests, err := c.flakyTestsOf(repo, query.Get("test"))
		if err != nil {
			return list, err
		}
		list.Items = append(list.Items, tests...)
	}
	slices.SortFunc(list.Items, func(a, b api.FlakyTest) int {
		first, second := cmp.Compare(b.Runs, a.Runs), cmp.Compare(b.CardSeconds, a.CardSeconds)
		if order == "card_time" {
			first, second = second, first
		}
		return cmp.Or(first, second, cmp.Compare(a.Repository, b.Repository), cmp.Compare(a.Test, b.Test))
	})
	list.More = max(0, len(list.Items)-flakyTestsShown)
	list.Items = list.Items[:len(list.Items)-list.More]
	return list, nil
}

func (c Call) repositoriesWithFlakes(name string) ([]store.Repository, error) {
	if name != "" {
		repo, err := c.repositoryNamed(searchable(name))
		return []store.Repository{repo}, err
	}
	ids, err := c.tx.RepositoriesWithFlakes()
	if err != nil {
		return nil, err
	}
	return describeVisible(ids, c.repository)
}

// flakyTestsOf describes one test, or else those that have flaked or cost something of late, or are in quarantine.
func (c Call) flakyTestsOf(repo store.Repository, only string) (listed []api.FlakyTest, _ error) {
	now := c.tx.Now()
	since := now.AddDate(0, 0, -flakyDays)
	tests, hidden, err := c.visibleFlakes(repo.ID, only)
	costs, costsErr := c.tx.FlakeCosts(repo.ID, since)
	quarantines, quarantinesErr := c.tx.Quarantines(repo.ID)
	if err := errors.Join(err, costsErr, quarantinesErr); err != nil {
		return nil, err
	}
	for _, cost := range costs {
		if t, shown := tests[cost.Test]; shown && !hidden[cost.RunID] {
			t.Runs, t.CardSeconds = t.Runs+cost.Runs, t.CardSeconds+int64(cost.CardTime/time.Second)
			tests[cost.Test] = t
		}
	}
	// The name of a quarantined test is known to all who can read its thread.
	for _, q := range quarantines {
		if q.InForce(now) && (only == "" || only == q.Test) {
			t := tests[q.Test]
			t.Quarantine = &api.Quarantine{By: q.Login, Reason: q.Reason, Until: triage.LastDay(q.EndsAt), Thread: q.Number, Passes: q.Passes}
			tests[q.Test] = t
		}
	}
	for name, t := range tests {
		command := commands.Command{Kind: commands.Unquarantine, Test: name}
		if t.Quarantine == nil {
			command.Kind, command.Until = commands.Quarantine, now.UTC().AddDate(0, 0, suggestedQuarantineDays)
		}
		t.Repository, t.Test, t.Evidence, t.Command = repo.Name, name, listOf(t.Evidence), command.Line("")
		if only != "" || t.Quarantine != nil || t.Runs > 0 || t.Evidence[0].FailedAt.After(since) {
			listed = append(listed, t)
		}
	}
	return listed, nil
}

// visibleFlakes sorts by test the evidence of the runs that the viewer may see, and marks the other runs.
func (c Call) visibleFlakes(repositoryID int64, only string) (tests map[string]api.FlakyTest, hidden map[int64]bool, _ error) {
	flakes, err := flaky.Evidence(c.tx, repositoryID)
	tests, hidden = map[string]api.FlakyTest{}, map[int64]bool{}
	for _, f := range flakes {
		if only != "" && f.Test != only {
			continue
		}
		if _, checked := hidden[f.RunID]; !checked {
			run, err := c.queue.RunWithoutJobs(c.tx, f.RunID)
			seen, seeErr := c.maySee(run)
			if err := errors.Join(err, seeErr); err != nil {
				return nil, nil, err
			}
			hidden[f.RunID] = !seen
		}
		if hidden[f.RunID] {
			continue
		}
		t := tests[f.Test]
		if t.Flakes++; t.Flakes <= flakesShown {
			t.Evidence = append(t.Evidence, api.Flake{Run: f.RunID, Job: f.JobID, JobKey: f.JobKey, Source: f.Source, Headline: f.Headline, FailedAt: f.FailedAt})
		}
		tests[f.Test] = t
	}
	return tests, hidden, err
}

func describeQuarantine(q *triage.Quarantine) *api.Quarantine {
	if q == nil {
		return nil
	}
	return &api.Quarantine{By: q.By, Reason: q.Reason, Until: triage.LastDay(q.EndsAt)}
}

package web

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

func seconds(d time.Duration) int64 { return int64(d.Round(time.Second) / time.Second) }

func listInvestigations(c Call) (list api.InvestigationList, err error) {
	var repo store.Repository
	if name := c.URL.Query().Get("repository"); name != "" {
		if repo, err = c.repositoryNamed(searchable(name)); err != nil {
			return list, err
		}
	}
	rows := func(before int64, limit int) ([]store.Investigation, error) {
		return c.tx.InvestigationsBefore(repo.ID, cmp.Or(before, math.MaxInt64), limit)
	}
	if list.Page, err = scanPage(c, rows, func(row store.Investigation) int64 { return row.RunID }, c.listInvestigation); err != nil {
		return list, err
	}
	budgets, err := c.queue.TrialBudgets(c.tx)
	list.Enabled, list.Budgets = c.server.Config().Investigations.Enabled, []api.Budget{}
	for _, flavour := range slices.Sorted(maps.Keys(budgets.Flavours)) {
		b := budgets.Flavours[flavour]
		list.Budgets = append(list.Budgets, api.Budget{
			Flavour: flavour, LimitSeconds: seconds(b.Limit), UsedSeconds: seconds(b.Used), ReservedSeconds: seconds(b.Reserved),
		})
	}
	return list, err
}

func (c Call) listInvestigation(row store.Investigation) (listed api.ListedInvestigation, _ error) {
	run, err := c.queue.RunWithoutJobs(c.tx, row.RunID)
	if err == nil {
		err = c.checkRun(run.RunSpec)
	}
	if err != nil {
		return listed, err
	}
	i, err := c.readInvestigation(run, row)
	if listed.InvestigationSummary = i.InvestigationSummary; err == nil {
		listed.Run, err = c.summarizeRun(run)
	}
	return listed, err
}

// investigation is all that can be said of one without reading its trials.
type investigation struct {
	api.InvestigationSummary
	// jobs are those of a pull request's.
	jobs []triage.JobInvestigation
	// costs are by the trial's run.
	costs map[int64]time.Duration
}

func (c Call) readInvestigation(run ci.Run, row store.Investigation) (i investigation, err error) {
	if i.costs, err = c.queue.TrialCosts(c.tx, row.RepositoryID, row.RunID); err != nil {
		return i, err
	}
	i.StartedAt, i.TrialCount, i.Found = row.StartedAt, len(i.costs), map[string]int{}
	var total time.Duration
	for _, cost := range i.costs {
		total += cost
	}
	i.CardSeconds = seconds(total)
	if run.Owner.Thread() != 0 {
		err = i.readPull(row)
	} else {
		err = i.readBuild(row)
	}
	switch {
	case !row.DueAt.IsZero():
		i.State = api.InvestigationOpen
	case i.StoppedBy != "":
		i.State = api.InvestigationStopped
	default:
		i.State = api.InvestigationEnded
	}
	return i, err
}

func (i *investigation) readPull(row store.Investigation) error {
	var state triage.Investigation
	err := json.Unmarshal([]byte(row.State), &state)
	i.StoppedBy, i.jobs = state.StoppedBy, state.Jobs
	for _, job := range state.Jobs {
		if !job.Done {
			continue
		}
		for _, proof := range job.Proofs {
			i.Found[findingOf(proof)]++
		}
		if len(job.Proofs) == 0 {
			i.Found[triage.Undecided]++
		}
	}
	return err
}

func (i *investigation) readBuild(row store.Investigation) error {
	var state culprit.Investigation
	err := json.Unmarshal([]byte(row.State), &state)
	for _, c := range state.Cases() {
		if c.Finding != nil {
			i.Found[string(c.Finding.Kind)]++
		}
		if found, blamed := c.Culprit(); blamed && !slices.Contains(i.Culprits, describeSuspect(found)) {
			i.Culprits = append(i.Culprits, describeSuspect(found))
		}
	}
	return err
}

func findingOf(proof triage.Proof) string { return cmp.Or(string(proof.Class), triage.Undecided) }

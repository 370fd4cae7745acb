package web

import (
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	// cpuFlavour is the name shown for the queue's flavour "".
	cpuFlavour = "cpu"
	// jobsAtAGlance is how many of each flavour's jobs the page of all flavours shows.
	jobsAtAGlance = 5
)

// queueCall is a call about the queue, or about the one flavour that its query names.
type queueCall struct {
	Call
	gpus   config.GPUs
	only   string
	names  []string
	queued map[string]int
	// owners caches the fields that a job takes from its run, since many jobs share a run.
	owners map[int64]api.QueueJob
}

func queueKey(flavour string) string {
	if flavour == cpuFlavour {
		return ""
	}
	return flavour
}

func ofQueue[T any](load func(queueCall) (T, error)) func(Call) (T, error) {
	return func(c Call) (none T, err error) {
		q := queueCall{Call: c, gpus: c.server.Config().GPUs, owners: map[int64]api.QueueJob{}}
		if q.queued, err = c.queue.QueuedByFlavour(c.tx); err != nil {
			return none, err
		}
		// Jobs can still wait for a flavour that the configuration has dropped.
		keys := append(slices.Collect(maps.Keys(q.queued)), "")
		for _, flavour := range q.gpus.Flavours {
			keys = append(keys, flavour.Name)
		}
		slices.Sort(keys)
		q.names = slices.Compact(keys)
		q.names[0] = cpuFlavour
		if q.only = strings.ToLower(strings.TrimSpace(c.URL.Query().Get("flavour"))); q.only != "" {
			if !slices.Contains(q.names, q.only) {
				return none, api.Errorf(http.StatusNotFound, "there is no such flavour; the queue has: %s", strings.Join(q.names, ", "))
			}
			q.names = []string{q.only}
		}
		return load(q)
	}
}

func (q queueCall) flavourPage() (api.Page[api.QueueFlavour], error) {
	flavours, err := q.flavours()
	if err != nil {
		return api.Page[api.QueueFlavour]{}, err
	}
	return PageOf(q.Call, flavours, func(f api.QueueFlavour) api.QueueFlavour { return f })
}

func (q queueCall) flavours() ([]api.QueueFlavour, error) {
	pauses, err := q.tx.Pauses()
	if err != nil {
		return nil, err
	}
	capacities, err := q.queue.Capacities(q.tx)
	if err != nil {
		return nil, err
	}
	shares, err := q.queue.BusyShares(q.tx)
	if err != nil {
		return nil, err
	}
	drains, err := q.queue.CardDrains(q.tx)
	if err != nil {
		return nil, err
	}
	waits, err := q.server.waits.byFlavour(q.Call)
	if err != nil {
		return nil, err
	}
	return describeVisible(q.names, func(name string) (api.QueueFlavour, error) {
		key := queueKey(name)
		configured, _ := q.gpus.Flavour(key)
		f := api.QueueFlavour{
			Name: name, Arch: configured.Arch, OnDemand: configured.OnDemand, Waits: listOf(waits[key]),
			Queued: min(q.queued[key], queue.MaxPlace), MoreQueued: q.queued[key] > queue.MaxPlace,
			Runners: capacities[key].Runners, Cards: capacities[key].Cards, UnfitCards: capacities[key].UnfitCards,
		}
		if at := slices.IndexFunc(pauses, func(p store.Pause) bool { return p.Flavour == key }); at >= 0 {
			f.Paused, f.PausedSince = pauses[at].Reason, pauses[at].Since
		}
		if share, ok := shares[key]; ok {
			f.BusyPercent = new(int(math.Round(100 * share)))
		}
		drained := lists.Filter(drains, func(d queue.CardDrain) bool { return d.Flavour == key })
		if f.DrainedCards, err = describeVisible(drained, q.describeDrain); err != nil {
			return f, err
		}
		f.Running, err = q.tx.RunningJobs(key)
		return f, err
	})
}

func (q queueCall) jobPage() (api.Page[api.QueueJob], error) {
	limit, after, err := q.paging()
	if err == nil && q.only == "" {
		err = api.Errorf(http.StatusBadRequest, "name a flavour, as in ?flavour=%s", cpuFlavour)
	}
	if err != nil {
		return api.Page[api.QueueJob]{}, err
	}
	return q.jobs(q.only, after, limit)
}

// jobs pages by place, because a place reveals nothing of a private job. It stops at queue.MaxPlace.
func (q queueCall) jobs(flavour, after string, limit int) (api.Page[api.QueueJob], error) {
	page := api.Page[api.QueueJob]{Items: []api.QueueJob{}}
	skip, err := positionOf(after)
	left := min(q.queued[queueKey(flavour)], queue.MaxPlace) - skip
	if err != nil || left <= 0 {
		return page, err
	}
	if left > limit {
		page.Next = strconv.Itoa(skip + limit)
	}
	queued, err := q.tx.QueuedJobs(queueKey(flavour), skip, min(left, limit))
	for i, row := range queued {
		job, err := q.describeQueued(row)
		if err != nil {
			return page, err
		}
		job.Place = skip + i + 1
		page.Items = append(page.Items, job)
	}
	return page, err
}

func (q queueCall) describeQueued(row store.Job) (job api.QueueJob, err error) {
	job, known := q.owners[row.RunID]
	if !known {
		if job, err = q.describeOwner(row.RunID); err != nil {
			return job, err
		}
		q.owners[row.RunID] = job
	}
	if !job.Private {
		job.ID, job.Stage, job.Part, job.Since = row.ID, row.Stage, row.Part(), row.QueuedAt
		if job.LastProblem = row.Detail; row.RetryAt.After(q.tx.Now()) {
			job.RetryAt = row.RetryAt
		}
		job.Placement, err = placementOf(row)
	}
	return job, err
}

func (q queueCall) describeOwner(runID int64) (api.QueueJob, error) {
	run, err := q.queue.RunWithoutJobs(q.tx, runID)
	if err != nil {
		return api.QueueJob{}, err
	}
	if seen, err := q.maySee(run); !seen {
		return api.QueueJob{Private: true}, err
	}
	return api.QueueJob{
		Run: run.ID, Repository: run.Repository.Name, PullRequest: run.Owner.Thread(), IB: run.Owner.IB() != 0,
		Requester: run.Requester, Urgent: run.Urgent, Investigates: run.Owner.Investigated(),
	}, nil
}

func (q queueCall) runnerPage() (api.Page[api.QueueRunner], error) {
	var flavour *string
	if q.only != "" {
		flavour = new(queueKey(q.only))
	}
	return pageByPosition(q.Call, func(skip, limit int) ([]queue.Runner, error) {
		return q.queue.SomeRunners(q.tx, flavour, skip, limit)
	}, q.describeRunner)
}

func (q queueCall) describeRunner(runner queue.Runner) (described api.QueueRunner, err error) {
	described = api.QueueRunner{
		Name: runner.Name, State: "idle", DrainReason: runner.DrainReason, Simulated: runner.Simulated,
		Problems: listOf(runner.Problems), Cards: []api.QueueCard{},
	}
	switch {
	case runner.Stopping:
		described.State = "stopping"
	case !runner.Live:
		described.State, described.LastSeen = "offline", runner.LastSeen
	case runner.Drained:
		described.State = "drained"
	case runner.DiskFull:
		described.State = "disk_full"
	case len(runner.Jobs) > 0:
		described.State = "running"
	}
	for _, card := range runner.Cards {
		held := slices.ContainsFunc(runner.Jobs, func(job queue.HeldJob) bool { return slices.Contains(job.Cards, card.ID) })
		described.Cards = append(described.Cards, api.QueueCard{
			Flavour: card.Flavour, MemoryMiB: card.MemoryMiB, Busy: held || card.Busy, Problem: card.Problem,
			Drained: slices.ContainsFunc(runner.DrainedCards, func(d queue.CardDrain) bool { return d.Has(runner.Name, card.ID) }),
		})
	}
	described.Jobs, err = describeVisible(runner.Jobs, func(held queue.HeldJob) (api.QueueJob, error) {
		return q.describeQueued(store.Job{ID: held.Job, RunID: held.Run, JobKey: held.JobKey, QueuedAt: held.StartedAt})
	})
	return described, err
}

type queuePage struct {
	// Only is the flavour that was asked for, if any.
	Only     string
	Flavours []flavourPanel
	Runners  api.Page[api.QueueRunner]
}

type flavourPanel struct {
	api.QueueFlavour
	Jobs api.Page[api.QueueJob]
	Plot waitPlot
}

func (q queueCall) page() (queuePage, error) {
	page := queuePage{Only: q.only}
	flavours, err := q.flavours()
	if err != nil {
		return page, err
	}
	limit, after := jobsAtAGlance, ""
	if q.only != "" {
		limit, after = defaultPageSize, q.URL.Query().Get("place")
	}
	for _, flavour := range flavours {
		jobs, err := q.jobs(flavour.Name, after, limit)
		if err != nil {
			return page, err
		}
		page.Flavours = append(page.Flavours, flavourPanel{flavour, jobs, plotWaits(flavour.Waits, q.tx.Now())})
	}
	page.Runners, err = q.runnerPage()
	return page, err
}

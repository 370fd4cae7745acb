package queue

import (
	"cmp"
	"slices"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// upcomingDepth is how far into each class's queue jobs are prepared.
	upcomingDepth = 64
	// maxPreparers is how many runners prepare the first job of a queue, which goes to whichever is free first.
	maxPreparers = 3
)

// upcomingJob is a queued job that needs a card.
type upcomingJob struct {
	store.UpcomingJob
	class *queuedClass
	// preparers are runners, in the order in which they began. The job counts as the first one's.
	preparers []int64
}

// upcomingJobs lists the first jobs of the classes that need cards and are wanted, in the queue's order.
func upcomingJobs(tx *store.Tx, classes []queuedClass, wanted func(class) bool) ([]upcomingJob, error) {
	var jobs []upcomingJob
	for _, c := range classes {
		if c.Cards == 0 || !wanted(c.class) {
			continue
		}
		rows, err := tx.UpcomingJobs(c.key, upcomingDepth, tx.Now().Add(-liveFor))
		if err != nil {
			return nil, err
		}
		for i, row := range rows {
			if i == 0 || rows[i-1].ID != row.ID {
				jobs = append(jobs, upcomingJob{UpcomingJob: row, class: &c})
			}
			if last := &jobs[len(jobs)-1]; row.PreparerID != 0 {
				last.preparers = append(last.preparers, row.PreparerID)
			}
		}
	}
	slices.SortFunc(jobs, func(a, b upcomingJob) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.Position, b.Position), cmp.Compare(a.ID, b.ID))
	})
	return jobs, nil
}

// preparer is a runner that can make the files of jobs before it has cards for them.
type preparer struct {
	runnerID int64
	whenIdle ability
	limit    int
	// listed are the jobs that it says it has.
	listed []int64
}

// choose returns the jobs that the runner should prepare, in the queue's order. For each flavour, those are the first
// jobs that no other runner prepares, as many as fill its cards, and the one that it would get if it were free now.
func (p *preparer) choose(queued []upcomingJob) []upcomingJob {
	queued = slices.DeleteFunc(slices.Clone(queued), func(j upcomingJob) bool {
		return j.AvoidRunnerID == p.runnerID || !p.whenIdle.serves(j.class.class)
	})
	room := map[string]int{}
	for _, card := range p.whenIdle.Cards {
		room[card.Flavour]++
	}
	var own []upcomingJob
	for _, j := range p.ownFirst(queued) {
		if room[j.class.Flavour] > 0 && (len(j.preparers) == 0 || j.preparers[0] == p.runnerID) {
			own, room[j.class.Flavour] = append(own, j), room[j.class.Flavour]-j.class.Cards
		}
	}
	var chosen []upcomingJob
	seen := map[string]bool{}
	for _, j := range queued {
		first := !seen[j.class.Flavour]
		seen[j.class.Flavour] = true
		if slices.ContainsFunc(own, func(other upcomingJob) bool { return other.ID == j.ID }) ||
			first && !slices.ContainsFunc(own, j.tiesWith) && (len(j.preparers) < maxPreparers || slices.Contains(j.preparers, p.runnerID)) {
			chosen = append(chosen, j)
		}
	}
	return chosen[:min(len(chosen), p.limit)]
}

// tiesWith is true of like jobs of one run. Of those, a runner gets the one that it has prepared.
func (j upcomingJob) tiesWith(other upcomingJob) bool {
	return j.RunID == other.RunID && j.class.key == other.class.key
}

// ownFirst moves each job that the runner has begun ahead of those that it ties with, so that it is not given up for one of them.
func (p *preparer) ownFirst(queued []upcomingJob) []upcomingJob {
	ordered := make([]upcomingJob, 0, len(queued))
	for _, j := range queued {
		at := len(ordered)
		if p.has(j) {
			if i := slices.IndexFunc(ordered, func(other upcomingJob) bool { return j.tiesWith(other) && !p.has(other) }); i >= 0 {
				at = i
			}
		}
		ordered = slices.Insert(ordered, at, j)
	}
	return ordered
}

// has is false for a job that was retested since the runner was told of it.
func (p *preparer) has(j upcomingJob) bool {
	return slices.Contains(p.listed, j.ID) && slices.Contains(j.preparers, p.runnerID)
}

// change returns which of its jobs the runner should keep, and the one that it should add next, or 0.
func (p *preparer) change(queued []upcomingJob) (keep []int64, add int64, changed bool) {
	for _, j := range p.choose(queued) {
		if p.has(j) {
			keep = append(keep, j.ID)
		} else {
			add = cmp.Or(add, j.ID)
		}
	}
	return keep, add, add != 0 || len(keep) < len(p.listed)
}

package soak

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	freeAttempts = "attempts that cost no try"
	evictions    = "archives evicted"
)

// handBacks name what is counted for these words in an attempt's detail.
var handBacks = map[string]string{
	"shut down": "jobs handed back by a stopped runner", "GitHub is unavailable": "jobs handed back in an outage", "is full": "jobs handed back by a full disk",
}

func (a *audit) checkJobs() {
	for _, run := range a.runs {
		for _, summary := range run.Jobs {
			job, err := api.Call[api.Job](a.t.Context(), a.client, http.MethodGet, fmt.Sprint("jobs/", summary.ID), nil)
			must.OK(a.t, err)
			a.checkAttempts(job)
			a.checkTries(job)
			if hasVerdict(job.State) {
				a.checkLog(job)
			}
		}
	}
}

func hasVerdict(state string) bool { return state == "passed" || state == "failed" }

// checkAttempts allows a job another try only after one that came to nothing.
func (a *audit) checkAttempts(job api.Job) {
	if job.State == "infrastructure_error" && job.Tries < 3 {
		a.t.Errorf("violation: job %d was given up early: %+v", job.ID, job.Attempts)
	}
	for _, attempt := range job.Attempts[:max(0, len(job.Attempts)-1)] {
		a.counts["attempts that came to nothing"]++
		if hasVerdict(attempt.State) || attempt.State == "running" {
			a.t.Errorf("violation: job %d ran twice: %+v", job.ID, job.Attempts)
		}
	}
}

// checkTries allows a job to lose one only to a SIGKILL: never to a restart, a failed fetch or a full disk.
func (a *audit) checkTries(job api.Job) {
	allowed := 1
	if job.State == "infrastructure_error" {
		allowed = 0
	}
	for _, attempt := range job.Attempts {
		killed := func(d death) bool {
			// A poll can win a job just after its runner has died.
			overlaps := attempt.StartedAt.Before(d.until.Add(time.Second)) && attempt.EndedAt.After(d.from)
			return overlaps && (d.runner == attempt.Runner || d.runner == "" && strings.HasSuffix(attempt.Detail, "stopped answering"))
		}
		if attempt.State == "infrastructure_error" && slices.ContainsFunc(a.cluster.deaths, killed) {
			allowed++
		}
		for words, name := range handBacks {
			if strings.Contains(attempt.Detail, words) {
				a.counts[name]++
			}
		}
		if attempt.ArtifactsEvicted {
			a.counts[evictions]++
		}
	}
	if job.Tries > allowed {
		a.t.Errorf("violation: job %d has used %d tries, and kills explain %d: %+v", job.ID, job.Tries, allowed, job.Attempts)
	}
	a.counts[freeAttempts] += len(job.Attempts) - job.Tries
}

// checkLog wants from each server all that the job printed, once and in order.
func (a *audit) checkLog(job api.Job) {
	printed := fmt.Sprintf("job %d on %s\n", job.ID, job.Run.Commit)
	for line := range linesPerJob {
		printed += fmt.Sprintln("line", line+1)
	}
	for i := range a.cluster.servers {
		code, log := a.cluster.servers[i].Load().Get(fmt.Sprintf("%sjobs/%d/log", api.Prefix, job.ID))
		if code != http.StatusOK || !strings.Contains(log, printed) || strings.Count(log, "\nline ") != linesPerJob {
			a.t.Errorf("violation: server %d answers %d for the log of job %d:\n%s", i, code, job.ID, log)
		}
	}
	a.counts[logsRead]++
}

// checkCards reads what the jobs themselves wrote. A job that signs again after another has shared its card.
func (a *audit) checkCards() {
	paths := must.Get(filepath.Glob(filepath.Join(a.cluster.cards, "*")))
	for _, path := range paths {
		text := must.Get(os.ReadFile(path))
		seen := map[string]bool{}
		for _, holder := range slices.Compact(strings.Fields(string(text))) {
			if seen[holder] {
				a.t.Errorf("violation: %s shared the card %s", holder, filepath.Base(path))
			}
			seen[holder] = true
		}
		a.counts[cardJobs] += len(seen)
	}
}

package soak

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func (a *audit) checkJobs() {
	for _, run := range a.runs {
		for _, summary := range run.Jobs {
			job, err := api.Call[api.Job](a.t.Context(), a.client, http.MethodGet, fmt.Sprint("jobs/", summary.ID), nil)
			must.OK(a.t, err)
			a.checkAttempts(job)
			if hasVerdict(job.State) {
				a.checkLog(job)
			}
		}
	}
}

func hasVerdict(state string) bool { return state == "passed" || state == "failed" }

// checkAttempts allows a job another try only after one that came to nothing.
func (a *audit) checkAttempts(job api.Job) {
	if job.State == "infrastructure_error" && len(job.Attempts) < 3 {
		a.t.Errorf("violation: job %d was given up early: %+v", job.ID, job.Attempts)
	}
	for _, attempt := range job.Attempts[:max(0, len(job.Attempts)-1)] {
		a.counts["tries lost and made again"]++
		if hasVerdict(attempt.State) || attempt.State == "running" {
			a.t.Errorf("violation: job %d ran twice: %+v", job.ID, job.Attempts)
		}
	}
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

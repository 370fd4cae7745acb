package web

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// job returns the job that the path names, and its run.
func (c Call) job() (ci.Run, ci.Job, error) {
	row, err := c.jobRow(pathID(c.Request, "id"))
	if err != nil {
		return ci.Run{}, ci.Job{}, err
	}
	run, err := c.run(row.RunID)
	if err != nil {
		return ci.Run{}, ci.Job{}, err
	}
	return run, run.Jobs[slices.IndexFunc(run.Jobs, func(job ci.Job) bool { return job.ID == row.ID })], nil
}

func showJob(c Call) (described api.Job, err error) {
	run, job, err := c.job()
	if err != nil {
		return described, err
	}
	found, err := c.findingsOf(run)
	if err != nil {
		return described, err
	}
	if described.JobSummary, described.Failures, err = c.summarizeJob(job, found); err != nil {
		return described, err
	}
	if described.HeadlineLine, err = c.headlineLine(job, described.Failures); err != nil {
		return described, err
	}
	attempts, err := c.attemptsOf(job)
	if err != nil {
		return described, err
	}
	described.Attempt, described.Attempts = presentAttempt(job, attempts), []api.Attempt{}
	described.Tries = job.Tries
	for i, a := range attempts {
		attempt := api.Attempt{
			Number: i + 1, State: cmp.Or(string(a.Outcome), api.StateRunning), Detail: a.Detail, Runner: a.Runner,
			StartedAt: a.StartedAt, EndedAt: a.EndedAt, Environment: map[string]string{},
			LogPruned: a.LogPruned, ArtifactBytes: a.ArtifactBytes, ArtifactsPruned: a.ArtifactsPruned,
			LogEvicted: a.LogEvicted, ArtifactsEvicted: a.ArtifactsEvicted,
		}
		maps.Copy(attempt.Environment, a.Environment)
		described.Attempts = append(described.Attempts, attempt)
	}
	described.Run, err = c.summarizeRun(run)
	return described, err
}

// attemptsOf gives an external job the uploads that came with a log.
func (c Call) attemptsOf(job ci.Job) ([]queue.Attempt, error) {
	if job.External {
		return c.queue.UploadedLogs(c.tx, job)
	}
	return c.queue.Attempts(c.tx, job.ID)
}

// headlineLine falls back on the log's own headline, as tests from a report file have no line.
func (c Call) headlineLine(job ci.Job, failures []api.Failure) (int, error) {
	if i := slices.IndexFunc(failures, func(f api.Failure) bool { return f.Line > 0 }); i >= 0 {
		return failures[i].Line, nil
	}
	if job.Outcome == ci.OutcomePassed {
		return 0, nil
	}
	result, err := c.resultOf(job)
	return result.Results.Log.Line, err
}

// presentAttempt counts from 1, and is 0 before the first attempt of the job's round.
func presentAttempt(job ci.Job, attempts []queue.Attempt) int {
	return 1 + slices.IndexFunc(attempts, func(a queue.Attempt) bool { return a.ID == job.AttemptID })
}

// chosenAttempt is the number that the query asks for, or else the present one.
func (c Call) chosenAttempt(present, all int) (int, error) {
	number, err := queryNumber(c.Request, "attempt", 0)
	if err == nil && number > all {
		err = api.Errorf(http.StatusNotFound, "the job has had %s", wording.Plural(all, "attempt"))
	}
	return cmp.Or(number, present), err
}

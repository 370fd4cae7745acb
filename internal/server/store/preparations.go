package store

import "time"

// Preparation says that a runner makes the files of a queued job, as it is in one round of its run.
type Preparation struct {
	RunnerID, JobID int64
	Round           int
	Inputs          string
}

// SetPreparation adds one, or replaces the runner's of the same job.
func (tx *Tx) SetPreparation(p Preparation) error {
	return tx.do(`INSERT INTO preparations (runner_id, job_id, round, inputs) VALUES ($1, $2, $3, $4)
		ON CONFLICT (runner_id, job_id) DO UPDATE SET round = excluded.round, inputs = excluded.inputs`, p.RunnerID, p.JobID, p.Round, p.Inputs)
}

// DeletePreparation is no error if there is none.
func (tx *Tx) DeletePreparation(runnerID, jobID int64) error {
	return tx.do(`DELETE FROM preparations WHERE runner_id = $1 AND job_id = $2`, runnerID, jobID)
}

// JobsPreparedBy lists those of a runner, whether or not they are still queued.
func (tx *Tx) JobsPreparedBy(runnerID int64) ([]int64, error) {
	return column[int64](tx, `SELECT job_id FROM preparations WHERE runner_id = $1`, runnerID)
}

// PreparedInputs lists the inputs of each preparation that a token's runners have of a job, until its round is over.
func (tx *Tx) PreparedInputs(tokenID, jobID int64) ([]string, error) {
	return column[string](tx, `SELECT p.inputs FROM preparations p JOIN runners r ON r.id = p.runner_id JOIN jobs j ON j.id = p.job_id
		WHERE r.token_id = $1 AND p.job_id = $2 AND j.round = p.round AND j.ended_at = 0`, tokenID, jobID)
}

// UpcomingJob is a queued job, with one of the runners that prepare it, or 0.
type UpcomingJob struct {
	ID, RunID     int64
	Priority      int
	Position      int64
	AvoidRunnerID int64
	PreparerID    int64
}

// UpcomingJobs lists the first limit jobs of a class. A job comes once for each runner that prepares it and was seen
// since then, in the order in which they began.
func (tx *Tx) UpcomingJobs(class string, limit int, since time.Time) ([]UpcomingJob, error) {
	fields := func(j *UpcomingJob) []any {
		return []any{&j.ID, &j.RunID, &j.Priority, &j.Position, &j.AvoidRunnerID, &j.PreparerID}
	}
	return collect(tx, fields, `SELECT j.id, j.run_id, j.priority, j.turn, j.avoid_runner_id, COALESCE(r.id, 0)
		FROM (SELECT id, run_id, priority, turn, avoid_runner_id, round FROM jobs
			WHERE `+dueJob+` AND class = $2 ORDER BY priority, turn, id LIMIT $3) AS j
		LEFT JOIN preparations p ON p.job_id = j.id AND p.round = j.round
		LEFT JOIN runners r ON r.id = p.runner_id AND r.seen_at >= $4 AND NOT r.leaving
		ORDER BY j.priority, j.turn, j.id, p.id`, millis(tx.Now()), class, limit, millis(since))
}

// LockPreparedJob is LockNextJob among the jobs that the runner has prepared, of the run whose turn it is.
func (tx *Tx) LockPreparedJob(class string, runnerID int64) (Job, error) {
	id, err := value[int64](tx, `SELECT jobs.id FROM preparations p JOIN jobs ON jobs.id = p.job_id WHERE p.runner_id = $3 AND `+jobForRunner+`
		AND run_id = (SELECT run_id FROM jobs WHERE `+jobForRunner+` ORDER BY priority, turn, id LIMIT 1) ORDER BY p.id LIMIT 1`,
		millis(tx.Now()), class, runnerID)
	if err != nil {
		return Job{}, err
	}
	return tx.LockQueuedJob(id)
}

// LockQueuedJob returns ErrNotFound if the job is not queued, or if somebody else is taking it.
func (tx *Tx) LockQueuedJob(id int64) (Job, error) {
	return first(tx, jobFields, selectJobs+`WHERE id = $1 AND state = 'queued'`+tx.skipLocked(), id)
}

package queue

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	// MaxPlace is the last place in a queue that is counted; it stands for all later ones.
	MaxPlace = 1000
	// RunsPerPage is the most that RunsAfter returns.
	RunsPerPage = 500
)

// jobResult is what a runner reported beside the outcome. Its JSON form is stored data.
type jobResult struct {
	ExitCode  *int          `json:"exit_code,omitempty"`
	Conflict  *ci.Conflict  `json:"conflict,omitempty"`
	URL       string        `json:"url,omitempty"`
	Omissions []ci.Omission `json:"omissions,omitempty"`
	// Excused lets the jobs that need a failed one run.
	Excused bool `json:"excused,omitempty"`
	// HandBacks is all that a job has until it ends.
	HandBacks handBacks `json:"hand_backs,omitzero"`
}

// Run returns an owner's run, or store.ErrNotFound.
func (q *Queue) Run(tx *store.Tx, owner ci.Owner) (ci.Run, error) {
	id, err := tx.RunIDOf(storedOwner(owner))
	if err != nil {
		return ci.Run{}, err
	}
	return q.RunByID(tx, id)
}

// RunByID returns a run, or store.ErrNotFound.
func (q *Queue) RunByID(tx *store.Tx, id int64) (ci.Run, error) {
	row, err := tx.RunByID(id)
	if err != nil {
		return ci.Run{}, err
	}
	return (&viewer{tx: tx}).run(row)
}

// RunsAfter returns the next page of runs with an id above id, lowest first.
func (q *Queue) RunsAfter(tx *store.Tx, id int64) ([]ci.Run, error) {
	rows, err := tx.RunsAfter(id, RunsPerPage)
	return store.Convert(rows, err, (&viewer{tx: tx}).run)
}

// viewer reads the fleet once, and only if some job waits for it.
type viewer struct {
	tx        *store.Tx
	fleet     fleet
	pauses    map[string]string
	launchers []Launcher
}

func (v *viewer) run(row store.Run) (ci.Run, error) {
	run, err := runWithoutJobs(row)
	if err != nil {
		return ci.Run{}, err
	}
	if run.External != nil {
		external, err := v.tx.ExternalRunByID(row.ID)
		if err != nil {
			return ci.Run{}, err
		}
		run.DeadlineAt, run.ResultText = external.DeadlineAt, external.ResultText
	}
	jobs, err := v.tx.JobsOfRun(row.ID)
	if err != nil {
		return ci.Run{}, err
	}
	run.Jobs = make([]ci.Job, len(jobs))
	for i, job := range jobs {
		if run.Jobs[i], err = viewJob(job, jobs); err != nil {
			return ci.Run{}, err
		}
		if err := v.addQueueStatus(&run.Jobs[i], job); err != nil {
			return ci.Run{}, err
		}
	}
	return run, v.addAttempts(run)
}

func (v *viewer) addAttempts(run ci.Run) error {
	if !slices.ContainsFunc(run.Jobs, func(job ci.Job) bool { return job.AttemptID != 0 }) {
		return nil
	}
	attempts, err := v.tx.AttemptsOfRun(run.ID)
	if err != nil {
		return err
	}
	for _, attempt := range attempts {
		i := slices.IndexFunc(run.Jobs, func(job ci.Job) bool { return job.AttemptID == attempt.ID })
		if i < 0 {
			continue
		}
		for _, other := range attempts {
			if other.JobID == attempt.JobID && other.Epoch <= attempt.Epoch {
				run.Jobs[i].Attempt++
			}
		}
		if run.Jobs[i].Attempt > 1 || run.Jobs[i].Outcome != ci.OutcomePassed {
			if run.Jobs[i].FailedAttempts, err = failedAttempts(attempts, attempt.JobID, run.Jobs[i].Round); err != nil {
				return err
			}
		}
		if !attempt.ArtifactsPruned {
			run.Jobs[i].ArtifactBytes = attempt.ArtifactBytes
		}
		if run.Jobs[i].Cards, err = decode[[]string](attempt.Cards); err != nil {
			return err
		}
		if run.Jobs[i].Environment, err = decode[map[string]string](attempt.Environment); err != nil {
			return err
		}
	}
	return nil
}

func viewJob(row store.Job, siblings []store.Job) (ci.Job, error) {
	spec, err := decode[jobSpec](row.Spec)
	if err != nil {
		return ci.Job{}, err
	}
	result, err := decode[jobResult](row.Result)
	job := ci.Job{
		ID: row.ID, JobKey: row.JobKey, Optional: spec.Optional, Repeatable: spec.repeatable(),
		State: ci.State(row.State), Outcome: ci.Outcome(row.Outcome), Round: row.Round,
		Detail: row.Detail, ExitCode: result.ExitCode, Conflict: result.Conflict, External: row.Class == "", URL: result.URL,
		AttemptID: row.AttemptID, Tries: row.Tries, Runner: row.Runner, Simulated: row.Simulated,
		QueuedAt: row.QueuedAt, StartedAt: row.StartedAt, EndedAt: row.EndedAt, Omissions: result.Omissions,
		FetchesFail: result.HandBacks.Pause >= lastPause/2,
	}
	job.Needs = lists.Map(spec.Needs, func(position int) int64 { return siblings[position].ID })
	return job, err
}

func (v *viewer) addQueueStatus(job *ci.Job, row store.Job) error {
	if job.External || job.State == ci.StateEnded {
		return nil
	}
	c, err := decode[class](row.Class)
	if err != nil {
		return err
	}
	if v.pauses == nil {
		if v.pauses, err = v.tx.PauseReasons(); err != nil {
			return err
		}
	}
	job.Paused = v.pauses[c.Flavour]
	if job.State == ci.StateRunning {
		return nil
	}
	if v.fleet == nil {
		if v.fleet, err = loadFleet(v.tx); err != nil {
			return err
		}
		if v.launchers, err = Launchers(v.tx); err != nil {
			return err
		}
	}
	job.LiveRunners = v.fleet.serving(c)
	for _, l := range v.launchers {
		if l.serves(c) {
			job.Launchers++
		}
	}
	if job.State != ci.StateQueued {
		return nil
	}
	ahead, err := v.tx.JobsAhead(row, MaxPlace-1)
	job.Place = ahead + 1
	return err
}

// RunWithoutJobs is RunByID for those who need only the request and its outcome.
func (q *Queue) RunWithoutJobs(tx *store.Tx, id int64) (ci.Run, error) {
	row, err := tx.RunByID(id)
	if err != nil {
		return ci.Run{}, err
	}
	return runWithoutJobs(row)
}

// RunID returns the id of an owner's run, or store.ErrNotFound.
func (q *Queue) RunID(tx *store.Tx, owner ci.Owner) (int64, error) {
	return tx.RunIDOf(storedOwner(owner))
}

// LatestRunsOf lists a thread's runs without their jobs, newest first.
func (q *Queue) LatestRunsOf(tx *store.Tx, thread store.ThreadID, limit int) ([]ci.Run, error) {
	rows, err := tx.LatestRunsOf(storedOwner(ci.ThreadOwner(thread.RepositoryID, thread.Number, 0)), limit)
	return store.Convert(rows, err, runWithoutJobs)
}

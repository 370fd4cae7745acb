package queue

import (
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Outcome is why a job or a run ended. It is empty until then.
type Outcome string

// The outcomes. Only OutcomePassed is good news.
const (
	OutcomePassed     = Outcome(protocol.OutcomePassed)
	OutcomeFailed     = Outcome(protocol.OutcomeFailed)
	OutcomeTimedOut   = Outcome(protocol.OutcomeTimedOut)
	OutcomeCancelled  = Outcome(protocol.OutcomeCancelled)
	OutcomeConflict   = Outcome(protocol.OutcomeConflict)
	OutcomeInfraError = Outcome(protocol.OutcomeInfraError)
	OutcomeNoRunner   = Outcome("no_runner")
	// OutcomeSkipped is a job whose needs were not met, or a run with no job to do.
	OutcomeSkipped = Outcome("skipped")
)

// State is how far a job has come.
type State string

// A job waits for those that it needs, and is then queued for a runner.
const (
	StateWaiting State = "waiting"
	StateQueued  State = "queued"
	StateRunning State = "running"
	StateEnded   State = "ended"
)

const (
	// MaxPlace is the last place in a queue that is counted; it stands for all later ones.
	MaxPlace = 1000
	// RunsPerPage is the most that RunsAfter returns.
	RunsPerPage = 500
)

// Run is a run as it stands.
type Run struct {
	ID int64
	// RunSpec is the request, without its Pipeline and ChangedPaths.
	RunSpec
	// Round is 1, and one more for each retest.
	Round   int
	Outcome Outcome
	// Detail says why a run was cancelled or ended without a job, or what a pass does not prove.
	Detail    string
	CreatedAt time.Time
	EndedAt   time.Time
	// Jobs come after those that they need.
	Jobs []Job
	// DeadlineAt is that of an unfinished external run, and ResultText Jenkins's account of a finished one.
	DeadlineAt time.Time
	ResultText string
}

// Ended tells whether every job of the latest round has.
func (r Run) Ended() bool { return r.Outcome != "" }

// Job is a job as it stands.
type Job struct {
	ID       int64
	Stage    string
	Flavour  string
	Optional bool
	// Needs are the ids of other jobs.
	Needs []int64

	State   State
	Outcome Outcome
	// Round is the last round that asked for the job.
	Round int
	// Detail is one line of plain text, which the job itself may have written.
	Detail   string
	ExitCode *int
	Conflict *protocol.Conflict
	// External jobs are Jenkins's. They have no log, and an attempt only if reports were uploaded.
	External bool
	// URL is where Jenkins shows a job of an external run. It is http(s), and safe in a link.
	URL string

	// AttemptID names the log of the round's latest attempt; it is 0 before the first.
	AttemptID int64
	// Attempt is its number among those of every round, from 1.
	Attempt   int
	Tries     int
	Runner    string
	Simulated bool

	QueuedAt  time.Time
	StartedAt time.Time
	EndedAt   time.Time

	// Place counts from 1 among the queued jobs of the flavour, and is 0 unless queued.
	Place int
	// LiveRunners could take a waiting or queued job once they are free.
	LiveRunners int
	// Launchers have started runners of its flavour, may serve it, and have polled in the last minute.
	Launchers int
	// Paused is the reason why an unfinished job's flavour is paused, if it is.
	Paused string

	// Environment describes the machine and the cards of the latest attempt.
	Environment map[string]string
	// ArtifactBytes is the size of what OpenArtifacts gives for AttemptID, or 0.
	ArtifactBytes int64
}

// jobResult is what a runner reported beside the outcome. Its JSON form is stored data.
type jobResult struct {
	ExitCode *int               `json:"exit_code,omitempty"`
	Conflict *protocol.Conflict `json:"conflict,omitempty"`
	URL      string             `json:"url,omitempty"`
}

// Run returns an owner's run, or store.ErrNotFound.
func (q *Queue) Run(tx *store.Tx, owner Owner) (Run, error) {
	id, err := tx.RunIDOf(owner.stored())
	if err != nil {
		return Run{}, err
	}
	return q.RunByID(tx, id)
}

// RunByID returns a run, or store.ErrNotFound.
func (q *Queue) RunByID(tx *store.Tx, id int64) (Run, error) {
	row, err := tx.RunByID(id)
	if err != nil {
		return Run{}, err
	}
	return (&viewer{tx: tx}).run(row)
}

// RunsAfter returns the next page of runs with an id above id, lowest first.
func (q *Queue) RunsAfter(tx *store.Tx, id int64) ([]Run, error) {
	rows, err := tx.RunsAfter(id, RunsPerPage)
	if err != nil {
		return nil, err
	}
	v := &viewer{tx: tx}
	runs := make([]Run, len(rows))
	for i, row := range rows {
		if runs[i], err = v.run(row); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// viewer reads the fleet once, and only if some job waits for it.
type viewer struct {
	tx        *store.Tx
	fleet     fleet
	pauses    pauses
	launchers []launcher
}

func (v *viewer) run(row store.Run) (Run, error) {
	run, err := runWithoutJobs(row)
	if err != nil {
		return Run{}, err
	}
	if run.External != nil {
		external, err := v.tx.ExternalRunByID(row.ID)
		if err != nil {
			return Run{}, err
		}
		run.DeadlineAt, run.ResultText = external.DeadlineAt, external.ResultText
	}
	jobs, err := v.tx.JobsOfRun(row.ID)
	if err != nil {
		return Run{}, err
	}
	run.Jobs = make([]Job, len(jobs))
	for i, job := range jobs {
		if run.Jobs[i], err = viewJob(job, jobs); err != nil {
			return Run{}, err
		}
		if err := v.addProspects(&run.Jobs[i], job); err != nil {
			return Run{}, err
		}
	}
	return run, v.addAttempts(run)
}

func (v *viewer) addAttempts(run Run) error {
	if !slices.ContainsFunc(run.Jobs, func(job Job) bool { return job.AttemptID != 0 }) {
		return nil
	}
	attempts, err := v.tx.AttemptsOfRun(run.ID)
	if err != nil {
		return err
	}
	for _, attempt := range attempts {
		i := slices.IndexFunc(run.Jobs, func(job Job) bool { return job.AttemptID == attempt.ID })
		if i < 0 {
			continue
		}
		for _, other := range attempts {
			if other.JobID == attempt.JobID && other.Epoch <= attempt.Epoch {
				run.Jobs[i].Attempt++
			}
		}
		if !attempt.ArtifactsPruned {
			run.Jobs[i].ArtifactBytes = attempt.ArtifactBytes
		}
		if run.Jobs[i].Environment, err = decode[map[string]string](attempt.Environment); err != nil {
			return err
		}
	}
	return nil
}

func viewJob(row store.Job, siblings []store.Job) (Job, error) {
	spec, err := decode[jobSpec](row.Spec)
	if err != nil {
		return Job{}, err
	}
	result, err := decode[jobResult](row.Result)
	job := Job{
		ID: row.ID, Stage: row.Stage, Flavour: row.Flavour, Optional: spec.Optional,
		State: State(row.State), Outcome: Outcome(row.Outcome), Round: row.Round,
		Detail: row.Detail, ExitCode: result.ExitCode, Conflict: result.Conflict, External: row.Class == "", URL: result.URL,
		AttemptID: row.AttemptID, Tries: row.Tries, Runner: row.Runner, Simulated: row.Simulated,
		QueuedAt: row.QueuedAt, StartedAt: row.StartedAt, EndedAt: row.EndedAt,
	}
	for _, position := range spec.Needs {
		job.Needs = append(job.Needs, siblings[position].ID)
	}
	return job, err
}

func (v *viewer) addProspects(job *Job, row store.Job) error {
	if job.External || job.State == StateEnded {
		return nil
	}
	c, err := decode[class](row.Class)
	if err != nil {
		return err
	}
	if v.pauses == nil {
		if v.pauses, err = loadPauses(v.tx); err != nil {
			return err
		}
	}
	job.Paused = v.pauses[c.Flavour]
	if job.State == StateRunning {
		return nil
	}
	if v.fleet == nil {
		if v.fleet, err = loadFleet(v.tx); err != nil {
			return err
		}
		if v.launchers, err = loadLaunchers(v.tx); err != nil {
			return err
		}
	}
	job.LiveRunners = v.fleet.serving(c)
	for _, l := range v.launchers {
		if l.serves(c) {
			job.Launchers++
		}
	}
	if job.State != StateQueued {
		return nil
	}
	ahead, err := v.tx.JobsAhead(row, MaxPlace-1)
	job.Place = ahead + 1
	return err
}

package store

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// InvestigationLane takes the next steps of a repository's investigations.
const InvestigationLane LaneKind = "investigations"

// Investigation is that of one run's failures.
type Investigation struct {
	RunID, RepositoryID int64
	// Version is 0 until it is stored.
	Version   int64
	StartedAt time.Time
	// DueAt is when to look at it again, and zero once it has ended.
	DueAt time.Time
	State string
}

const selectInvestigations = `SELECT run_id, repository_id, version, started_at, due_at, state FROM investigations `

func investigationFields(i *Investigation) []any {
	return []any{&i.RunID, &i.RepositoryID, &i.Version, instant{&i.StartedAt}, instant{&i.DueAt}, &i.State}
}

// Investigation returns a run's, or ErrNotFound.
func (tx *Tx) Investigation(runID int64) (Investigation, error) {
	return first(tx, investigationFields, selectInvestigations+`WHERE run_id = $1`, runID)
}

// LockInvestigation is Investigation for one who will change it.
func (tx *Tx) LockInvestigation(runID int64) (Investigation, error) {
	return first(tx, investigationFields, selectInvestigations+`WHERE run_id = $1`+tx.forUpdate(), runID)
}

// SaveInvestigation adds one, or replaces one that is locked.
func (tx *Tx) SaveInvestigation(i Investigation) error {
	err := tx.do(`INSERT INTO investigations (run_id, repository_id, version, started_at, due_at, state) VALUES ($1, $2, 1, $3, $4, $5)
		ON CONFLICT (run_id) DO UPDATE SET version = investigations.version + 1, due_at = excluded.due_at, state = excluded.state`,
		i.RunID, i.RepositoryID, millis(tx.Now()), millis(i.DueAt), i.State)
	if err != nil || i.DueAt.IsZero() {
		return err
	}
	return tx.wake(ThreadID{RepositoryID: i.RepositoryID}.Lane(InvestigationLane), i.DueAt, Ordinary)
}

// WakeInvestigation makes one due now, unless it has ended.
func (tx *Tx) WakeInvestigation(repositoryID, runID int64) error {
	open, err := tx.changes(`UPDATE investigations SET due_at = $2, version = version + 1 WHERE run_id = $1 AND due_at > 0`, runID, millis(tx.Now()))
	if !open {
		return err
	}
	return tx.wake(ThreadID{RepositoryID: repositoryID}.Lane(InvestigationLane), tx.Now(), Ordinary)
}

// DueInvestigations lists a repository's, oldest first.
func (tx *Tx) DueInvestigations(repositoryID int64) ([]Investigation, error) {
	return collect(tx, investigationFields, selectInvestigations+`WHERE repository_id = $1 AND due_at > 0 AND due_at <= $2 ORDER BY run_id`,
		repositoryID, millis(tx.Now()))
}

// NextInvestigationDue returns the zero time if all of a repository's have ended.
func (tx *Tx) NextInvestigationDue(repositoryID int64) (time.Time, error) {
	return tx.queryTime(`SELECT MIN(due_at) FROM investigations WHERE repository_id = $1 AND due_at > 0`, repositoryID)
}

// Trial is a run that repeats one job of another.
type Trial struct {
	RunID, RepeatsJob int64
	Code, Recipe      string
	Flavour           string
	// ExpectedTime is in milliseconds of card time.
	ExpectedTime int64
	CreatedAt    time.Time
}

const selectTrials = `SELECT run_id, repeats_job, code, recipe, flavour, expected_time, trials.created_at FROM trials `

func trialFields(t *Trial) []any {
	return []any{&t.RunID, &t.RepeatsJob, &t.Code, &t.Recipe, &t.Flavour, &t.ExpectedTime, instant{&t.CreatedAt}}
}

// AddTrial records what a new run is a trial of.
func (tx *Tx) AddTrial(t Trial) error {
	return tx.do(`INSERT INTO trials (run_id, repeats_job, code, recipe, flavour, expected_time, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		t.RunID, t.RepeatsJob, t.Code, t.Recipe, t.Flavour, t.ExpectedTime, millis(tx.Now()))
}

// TrialsOf lists those of a run's investigation, oldest first.
func (tx *Tx) TrialsOf(repositoryID, runID int64) ([]Trial, error) {
	return collect(tx, trialFields, selectTrials+`JOIN runs ON runs.id = run_id
		WHERE owner_kind = $1 AND repository_id = $2 AND owner_number = $3 ORDER BY run_id`, string(ci.OriginInvestigation), repositoryID, runID)
}

// TrialsOfCode lists those of any investigation that began since a time on some commits, oldest first.
func (tx *Tx) TrialsOfCode(code string, since time.Time) ([]Trial, error) {
	return collect(tx, trialFields, selectTrials+`WHERE code = $1 AND created_at >= $2 ORDER BY run_id`, code, millis(since))
}

// TrialAttempt is an attempt at a job of a trial. A trial that has none yet is listed with no Cards.
type TrialAttempt struct {
	RunID              int64
	Flavour, Cards     string
	StartedAt, EndedAt time.Time
	// Unfinished and ExpectedTime are the trial's.
	Unfinished   bool
	ExpectedTime int64
}

// TrialAttemptsSince lists those of the trials with cards that began since a time.
func (tx *Tx) TrialAttemptsSince(since time.Time) ([]TrialAttempt, error) {
	fields := func(a *TrialAttempt) []any {
		return []any{&a.RunID, &a.Flavour, &a.Cards, instant{&a.StartedAt}, instant{&a.EndedAt}, &a.Unfinished, &a.ExpectedTime}
	}
	return collect(tx, fields, `SELECT t.run_id, LOWER(j.flavour), COALESCE(a.cards, ''), a.started_at, a.ended_at, j.ended_at = 0 AND LOWER(j.flavour) = t.flavour, t.expected_time
		FROM trials t JOIN jobs j ON j.run_id = t.run_id LEFT JOIN attempts a ON a.job_id = j.id
		WHERE t.created_at >= $1 AND j.flavour <> '' ORDER BY t.run_id`, millis(since))
}

package store

import (
	"fmt"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// RunOwner is whom a run belongs to. No two runs have the same.
type RunOwner struct {
	Kind         string
	RepositoryID int64
	Number       int
	Sequence     int
}

// Run is one request to the queue. Whoever changes several of its jobs locks
// the run, then its jobs, then their attempts.
type Run struct {
	ID        int64
	Owner     RunOwner
	Requester string
	Spec      string
	Urgent    bool
	Round     int
	Share     string
	Position  int64
	Outcome   string
	Detail    string
	CreatedAt time.Time
	EndedAt   time.Time
}

const selectRuns = `SELECT id, owner_kind, repository_id, owner_number, owner_sequence, requester, spec,
	urgent, round, outcome, detail, created_at, ended_at, share, turn FROM runs `

func runFields(r *Run) []any {
	return []any{&r.ID, &r.Owner.Kind, &r.Owner.RepositoryID, &r.Owner.Number, &r.Owner.Sequence, &r.Requester, &r.Spec,
		&r.Urgent, &r.Round, &r.Outcome, &r.Detail, instant{&r.CreatedAt}, instant{&r.EndedAt}, &r.Share, &r.Position}
}

// AddRun returns the new run's id, or ErrExists if its owner has one.
func (tx *Tx) AddRun(r Run) (int64, error) {
	return tx.insertUnique(`INSERT INTO runs
		(owner_kind, repository_id, owner_number, owner_sequence, requester, spec, urgent, round, created_at, share, turn)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT DO NOTHING RETURNING id`,
		r.Owner.Kind, r.Owner.RepositoryID, r.Owner.Number, r.Owner.Sequence, r.Requester, r.Spec, r.Urgent, r.Round, millis(tx.Now()),
		r.Share, r.Position)
}

// SaveRun stores a run's progress.
func (tx *Tx) SaveRun(r Run) error {
	return tx.do(`UPDATE runs SET round = $1, outcome = $2, detail = $3, ended_at = $4, turn = $5 WHERE id = $6`,
		r.Round, r.Outcome, r.Detail, millis(r.EndedAt), r.Position, r.ID)
}

// RunIDOf finds an owner's run.
func (tx *Tx) RunIDOf(o RunOwner) (int64, error) {
	return value[int64](tx, `SELECT id FROM runs
		WHERE owner_kind = $1 AND repository_id = $2 AND owner_number = $3 AND owner_sequence = $4`,
		o.Kind, o.RepositoryID, o.Number, o.Sequence)
}

// RunByID reads a run.
func (tx *Tx) RunByID(id int64) (Run, error) {
	return first(tx, runFields, selectRuns+`WHERE id = $1`, id)
}

// LockRun reads and locks a run and its jobs.
func (tx *Tx) LockRun(id int64) (Run, []Job, error) {
	run, err := first(tx, runFields, selectRuns+`WHERE id = $1`+tx.forUpdate(), id)
	if err != nil {
		return Run{}, nil, err
	}
	jobs, err := collect(tx, jobFields, selectJobs+`WHERE run_id = $1 ORDER BY id`+tx.forUpdate(), id)
	return run, jobs, err
}

// RunsAfter lists the runs with a higher id, lowest first.
func (tx *Tx) RunsAfter(id int64, limit int) ([]Run, error) {
	return collect(tx, runFields, selectRuns+`WHERE id > $1 ORDER BY id LIMIT $2`, id, limit)
}

// SetRunsUrgent marks the runs of an owner, whatever their sequence, and gives
// their unfinished jobs a priority.
func (tx *Tx) SetRunsUrgent(o RunOwner, urgent bool, priority int) error {
	const owned = `owner_kind = $2 AND repository_id = $3 AND owner_number = $4`
	changed, err := tx.exec(`UPDATE runs SET urgent = $1 WHERE urgent <> $1 AND `+owned, urgent, o.Kind, o.RepositoryID, o.Number)
	if err != nil || changed == 0 {
		return err
	}
	return tx.do(`UPDATE jobs SET priority = $1 WHERE ended_at = 0 AND run_id IN (SELECT id FROM runs WHERE `+owned+`)`,
		priority, o.Kind, o.RepositoryID, o.Number)
}

// UnfinishedRuns counts those of a share, up to limit, and returns the last of their positions in the queue.
func (tx *Tx) UnfinishedRuns(share string, limit int) (count int, last int64, err error) {
	err = tx.queryRow(`SELECT COUNT(*), COALESCE(MAX(turn), 0) FROM (SELECT turn FROM runs
		WHERE ended_at = 0 AND share = $1 ORDER BY turn DESC LIMIT $2) AS unfinished`, share, limit).Scan(&count, &last)
	return count, last, err
}

// RunFilter narrows a list of runs. Its zero value takes all.
type RunFilter struct {
	RepositoryID int64
	// PullRequest is one of that repository.
	PullRequest int
	Unfinished  bool
	// NoTrials leaves out the runs that investigations have started.
	NoTrials bool
}

// RunsBefore lists the runs with a lower id, newest first.
func (tx *Tx) RunsBefore(filter RunFilter, id int64, limit int) ([]Run, error) {
	where, args := `WHERE id < $1`, []any{id, limit}
	equal := func(column string, value any) {
		args = append(args, value)
		where += fmt.Sprintf(` AND %s = $%d`, column, len(args))
	}
	if filter.RepositoryID != 0 {
		equal("repository_id", filter.RepositoryID)
	}
	if filter.PullRequest != 0 {
		equal("owner_kind", string(ci.OriginThread))
		equal("owner_number", filter.PullRequest)
	}
	if filter.NoTrials {
		where += ` AND owner_kind <> '` + string(ci.OriginInvestigation) + `'`
	}
	if filter.Unfinished {
		where += ` AND ended_at = 0`
	}
	return collect(tx, runFields, selectRuns+where+` ORDER BY id DESC LIMIT $2`, args...)
}

// LatestRunsOf lists an owner's runs, whatever their sequence, newest first.
func (tx *Tx) LatestRunsOf(o RunOwner, limit int) ([]Run, error) {
	return collect(tx, runFields, selectRuns+`WHERE owner_kind = $1 AND repository_id = $2 AND owner_number = $3
		ORDER BY owner_sequence DESC LIMIT $4`, o.Kind, o.RepositoryID, o.Number, limit)
}

// ExternalRun is what is kept beside a run that something else carries out.
type ExternalRun struct {
	RunID int64
	// DeadlineAt is zero once the run has ended.
	DeadlineAt time.Time
	ResultText string
}

// SaveExternalRun adds or replaces it, for a run that is new or locked.
func (tx *Tx) SaveExternalRun(r ExternalRun) error {
	return tx.do(`INSERT INTO external_runs (run_id, deadline_at, result_text) VALUES ($1, $2, $3)
		ON CONFLICT (run_id) DO UPDATE SET deadline_at = excluded.deadline_at, result_text = excluded.result_text`,
		r.RunID, millis(r.DeadlineAt), r.ResultText)
}

// ExternalRunByID returns ErrNotFound for an ordinary run.
func (tx *Tx) ExternalRunByID(runID int64) (ExternalRun, error) {
	r := ExternalRun{RunID: runID}
	err := tx.queryRow(`SELECT deadline_at, result_text FROM external_runs WHERE run_id = $1`, runID).Scan(instant{&r.DeadlineAt}, &r.ResultText)
	return r, err
}

// OverdueExternalRuns lists up to limit that are past their deadline.
func (tx *Tx) OverdueExternalRuns(limit int) ([]int64, error) {
	return column[int64](tx, `SELECT run_id FROM external_runs WHERE deadline_at > 0 AND deadline_at <= $1
		ORDER BY deadline_at LIMIT $2`, millis(tx.Now()), limit)
}

// PostponeExternalDeadlines keeps every unfinished external run open at least until then.
func (tx *Tx) PostponeExternalDeadlines(until time.Time) error {
	return tx.do(`UPDATE external_runs SET deadline_at = $1 WHERE deadline_at > 0 AND deadline_at < $1`, millis(until))
}

package store

import (
	"fmt"
	"time"
)

// RunFilter narrows a list of runs. Its zero value takes all.
type RunFilter struct {
	RepositoryID int64
	// OwnerKind and Number, if Number is set, name an owner in that repository.
	OwnerKind  string
	Number     int
	Unfinished bool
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
	if filter.Number != 0 {
		equal("owner_kind", filter.OwnerKind)
		equal("owner_number", filter.Number)
	}
	if filter.Unfinished {
		where += ` AND ended_at = 0`
	}
	return collect(tx, scanRun, selectRuns+where+` ORDER BY id DESC LIMIT $2`, args...)
}

// AttemptsOfJob lists a job's attempts of all rounds, oldest first.
func (tx *Tx) AttemptsOfJob(jobID int64) ([]Attempt, error) {
	return collect(tx, scanAttempt, selectAttempts+`WHERE job_id = $1 ORDER BY epoch`, jobID)
}

// LogsPrunedThrough is a time by which all of a run's pruned attempts had started, or zero if none is pruned.
func (tx *Tx) LogsPrunedThrough(runID int64) (through time.Time, err error) {
	err = tx.queryRow(`SELECT logs_pruned_for FROM runs WHERE id = $1`, runID).Scan(instant{&through})
	return through, err
}

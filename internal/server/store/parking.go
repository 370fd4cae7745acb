package store

import (
	"errors"
	"strconv"
	"time"
)

// Parked is a lane that has failed for so long that new work no longer wakes it.
type Parked struct {
	Lane
	// Name is the repository's or, for a BuildLane, the series'. It is empty if that is not known.
	Name           string
	Since, NextTry time.Time
	Failures       int
	Error          string
}

// selectParked names a series by its lane, as in "owner/name:main", only if another lane has a series of that name.
const selectParked = `SELECT kind, repository_id, number, COALESCE(
		(SELECT MIN(series) FROM ibs WHERE series = (SELECT MIN(series) FROM ibs WHERE lane = ib_series.id) HAVING COUNT(DISTINCT lane) = 1),
		ib_series.name, repositories.name, ''), parked_at, due_at, failures, last_error
	FROM lanes LEFT JOIN repositories ON repositories.id = repository_id
	LEFT JOIN ib_series ON kind = '` + string(BuildLane) + `' AND ib_series.id = number WHERE parked_at > 0 `

// ParkedLanes lists them, the longest parked first.
func (tx *Tx) ParkedLanes() ([]Parked, error) {
	fields := func(p *Parked) []any {
		return []any{&p.Kind, &p.Thread.RepositoryID, &p.Thread.Number, &p.Name, instant{&p.Since}, instant{&p.NextTry}, &p.Failures, &p.Error}
	}
	parked, err := collect(tx, fields, selectParked+`ORDER BY parked_at, repository_id, number, kind`)
	for i, p := range parked {
		if p.Kind == BuildLane {
			parked[i].Series, parked[i].Thread.Number = p.Thread.Number, 0
		}
	}
	return parked, err
}

// ParkedSince returns when a lane was parked, or the zero time.
func (tx *Tx) ParkedSince(l Lane) (time.Time, error) {
	return tx.queryTime(`SELECT parked_at FROM lanes WHERE kind = $1 AND repository_id = $2 AND number = $3`,
		l.Kind, l.Thread.RepositoryID, *l.number())
}

// LastError returns the error that ended a lane's last iteration, if one did.
func (tx *Tx) LastError(kind LaneKind, id ThreadID) (string, error) {
	text, err := value[string](tx, `SELECT last_error FROM lanes WHERE kind = $1 AND repository_id = $2 AND number = $3`,
		kind, id.RepositoryID, id.Number)
	return text, IgnoreNotFound(err)
}

// RetryNow makes a lane that waits due now. A parked one stays parked until an iteration succeeds.
func (tx *Tx) RetryNow(l Lane) error {
	tx.Notify(string(l.Kind))
	return tx.do(`UPDATE lanes SET due_at = $4 WHERE kind = $1 AND repository_id = $2 AND number = $3 AND due_at > $4`,
		l.Kind, l.Thread.RepositoryID, *l.number(), millis(tx.Now()))
}

// RetryParkedNow makes every parked lane due now, but those whose last holder never came back.
func (tx *Tx) RetryParkedNow() error {
	return tx.do(`UPDATE lanes SET due_at = $1 WHERE parked_at > 0 AND abandoned = 0 AND due_at > $1`, millis(tx.Now()))
}

// Title names the lane's thread, repository or series for an operator.
func (p Parked) Title() string {
	switch {
	case p.Kind == BuildLane:
		return p.Name
	case p.Thread == ThreadID{}:
		return "app"
	case p.Name == "":
		return p.Thread.String()
	case p.Thread.Number == 0:
		return p.Name
	}
	return p.Name + "#" + strconv.Itoa(p.Thread.Number)
}

// Failure tells how a thread's inbox is doing.
type Failure struct {
	// Count is that of the iterations in a row that ended in an error, and Error the last.
	Count int
	Error string
	// Excused errors go away by themselves, as a rate limit does.
	Excused bool
	// Idle says that the inbox has nothing to do.
	Idle bool
}

// InboxFailure returns that of a thread, which need not be known.
func (tx *Tx) InboxFailure(id ThreadID) (f Failure, err error) {
	err = tx.queryRow(`SELECT failures, last_error, failing_since = 0, due_at = 0 AND expires_at = 0 FROM lanes
		WHERE kind = $1 AND repository_id = $2 AND number = $3`, InboxLane, id.RepositoryID, id.Number).
		Scan(&f.Count, &f.Error, &f.Excused, &f.Idle)
	if errors.Is(err, ErrNotFound) {
		return Failure{Idle: true}, nil
	}
	return f, err
}

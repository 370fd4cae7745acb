package store

import (
	"errors"
	"fmt"
	"time"
)

// ThreadID names a thread. Number 0 stands for the repository itself.
type ThreadID struct {
	RepositoryID int64
	Number       int
}

func (id ThreadID) String() string { return fmt.Sprintf("%d#%d", id.RepositoryID, id.Number) }

// LaneKind is a kind of work. It is also the topic that
// is notified when such a lane falls due.
type LaneKind string

// The kinds of lane.
const (
	InboxLane  LaneKind = "inbox"
	OutboxLane LaneKind = "outbox"
	// VetoLane sends the thread's WriteVeto, apart from its other writes.
	VetoLane LaneKind = "veto"
)

// Lane names one stream of work. A BuildLane belongs to a Series, and any other to a Thread.
type Lane struct {
	Kind   LaneKind
	Thread ThreadID
	Series int
}

// Lane returns one of the thread's lanes.
func (id ThreadID) Lane(kind LaneKind) Lane { return Lane{Kind: kind, Thread: id} }

// Owner names the lane's thread or series in a log.
func (l Lane) Owner() string {
	if l.Kind == BuildLane {
		return fmt.Sprint("series ", l.Series)
	}
	return l.Thread.String()
}

// number is where the lane's row keeps its thread's number or its series.
func (l *Lane) number() *int {
	if l.Kind == BuildLane {
		return &l.Series
	}
	return &l.Thread.Number
}

// Priority orders lanes and writes, lowest first.
type Priority int

// The priorities.
const (
	Essential Priority = iota
	Ordinary
	Cosmetic
	// Bulk is for work that comes by the hundred, and that nobody waits for.
	Bulk
)

// ErrClaimLost means that a claim has expired or passed to another worker.
// Nothing of its transaction is committed.
var ErrClaimLost = errors.New("the claim has expired")

// Claim is the right to work on a lane until it expires.
type Claim struct {
	Lane
	Epoch int64
	// Failures counts the holders in a row that ended with an error.
	Failures int
	// FailingSince is when the first of those that were not Excused ended.
	FailingSince time.Time
	// Abandoned counts the holders in a row that never released it. TakenOver means that the last was one.
	Abandoned int
	TakenOver bool
	Parked    bool
	// Memory is what the last holder left with Remember.
	Memory string
}

// wake makes a lane due no later than at, unless it is parked.
func (tx *Tx) wake(l Lane, at time.Time, priority Priority) error {
	tx.Notify(string(l.Kind))
	return tx.do(`INSERT INTO lanes (kind, repository_id, number, due_at, priority, epoch) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (kind, repository_id, number) DO UPDATE SET
			priority = CASE WHEN lanes.due_at = 0 OR excluded.priority < lanes.priority THEN excluded.priority ELSE lanes.priority END,
			due_at = CASE WHEN lanes.due_at = 0 OR excluded.due_at < lanes.due_at AND lanes.parked_at = 0 THEN excluded.due_at ELSE lanes.due_at END`,
		l.Kind, l.Thread.RepositoryID, *l.number(), millis(at), priority, tx.firstEpoch())
}

// firstEpoch is above that of any claim on a lane of the same name that retention has deleted.
func (tx *Tx) firstEpoch() int64 { return millis(tx.Now()) }

// NextDue returns when a lane of this kind can next be claimed, or the zero time.
func (tx *Tx) NextDue(kind LaneKind) (time.Time, error) {
	// Each priority is its own range of the index.
	const first = `FROM lanes WHERE kind = $1 AND due_at > 0 AND expires_at <= $2 AND priority =`
	return tx.queryTime(`SELECT MIN(due) FROM (SELECT MIN(due_at) AS due `+first+` $3
		UNION ALL SELECT MIN(due_at) `+first+` $4 UNION ALL SELECT MIN(due_at) `+first+` $5 UNION ALL SELECT MIN(due_at) `+first+` $6) AS firsts`,
		kind, millis(tx.Now()), Essential, Ordinary, Cosmetic, Bulk)
}

// ClaimDue claims the lane that most needs work, or returns ErrNotFound.
func (tx *Tx) ClaimDue(kind LaneKind, lease time.Duration) (Claim, error) {
	for priority := Essential; priority <= Bulk; priority++ {
		l := Lane{Kind: kind}
		err := tx.queryRow(`SELECT repository_id, number FROM lanes
			WHERE kind = $1 AND priority = $2 AND due_at > 0 AND due_at <= $3 AND expires_at <= $3
			ORDER BY due_at LIMIT 1`+tx.skipLocked(), kind, priority, millis(tx.Now())).Scan(&l.Thread.RepositoryID, l.number())
		if err == nil {
			return tx.ClaimLane(l, lease)
		}
		if !errors.Is(err, ErrNotFound) {
			return Claim{}, err
		}
	}
	return Claim{}, ErrNotFound
}

// ClaimLane claims one lane, due or not. It returns ErrNotFound while another worker holds it.
func (tx *Tx) ClaimLane(l Lane, lease time.Duration) (Claim, error) {
	claim := Claim{Lane: l}
	err := tx.queryRow(`UPDATE lanes SET epoch = epoch + 1, expires_at = $4,
			taken_over = expires_at > 0, abandoned = abandoned + CASE WHEN expires_at > 0 THEN 1 ELSE 0 END
		WHERE kind = $1 AND repository_id = $2 AND number = $3 AND expires_at <= $5
		RETURNING epoch, failures, failing_since, abandoned, taken_over, parked_at > 0, memory`,
		l.Kind, l.Thread.RepositoryID, *l.number(), millis(tx.Now().Add(lease)), millis(tx.Now())).
		Scan(&claim.Epoch, &claim.Failures, instant{&claim.FailingSince}, &claim.Abandoned, &claim.TakenOver, &claim.Parked, &claim.Memory)
	return claim, err
}

// Renew renews a claim and locks its lane for the rest of the transaction. Every
// transaction that commits a claim's work starts with it.
func (tx *Tx) Renew(c Claim, lease time.Duration) error {
	changed, err := tx.exec(`UPDATE lanes SET expires_at = $5
		WHERE kind = $1 AND repository_id = $2 AND number = $3 AND epoch = $4 AND expires_at > $6`,
		c.Kind, c.Thread.RepositoryID, *c.number(), c.Epoch, millis(tx.Now().Add(lease)), millis(tx.Now()))
	if err == nil && changed == 0 {
		return tx.fail(ErrClaimLost)
	}
	return err
}

// Remember leaves a note for the next holder of a held lane. A holder that got this
// far was not brought down by the work, so the count of those that vanished starts again.
func (tx *Tx) Remember(c Claim, memory string) error {
	return tx.do(`UPDATE lanes SET memory = $4, abandoned = 0 WHERE kind = $1 AND repository_id = $2 AND number = $3`,
		c.Kind, c.Thread.RepositoryID, *c.number(), memory)
}

// Ending tells how a holder leaves its lane.
type Ending struct {
	// DueAt is when to come back; zero if there is nothing left to do.
	DueAt    time.Time
	Priority Priority
	// Failure is the error that stopped the work, or empty.
	Failure string
	// Excused means that the failure says nothing about this lane.
	Excused bool
	// Untried leaves the count of failures as it is.
	Untried bool
	// Abandoned keeps the count of holders that never released it.
	Abandoned bool
	// Parked keeps new work from making it due before DueAt.
	Parked bool
}

// Release gives up a held lane.
func (tx *Tx) Release(c Claim, end Ending) error {
	var failures, abandoned int
	var failingSince time.Time
	if end.Failure != "" {
		failures = c.Failures
	}
	if end.Failure != "" && !end.Untried {
		failures++
	}
	if end.Failure != "" && !end.Excused {
		if failingSince = c.FailingSince; c.Failures == 0 || failingSince.IsZero() {
			failingSince = tx.Now()
		}
	}
	if end.Abandoned {
		abandoned = c.Abandoned
	}
	if !end.DueAt.IsZero() {
		tx.Notify(string(c.Kind))
	}
	err := tx.do(`UPDATE lanes SET expires_at = 0, due_at = $4, priority = $5, failures = $6, last_error = $7,
			failing_since = $8, abandoned = $9, parked_at = CASE WHEN NOT $10 THEN 0 WHEN parked_at > 0 THEN parked_at ELSE $11 END
		WHERE kind = $1 AND repository_id = $2 AND number = $3`,
		c.Kind, c.Thread.RepositoryID, *c.number(), millis(end.DueAt), end.Priority, failures, end.Failure,
		millis(failingSince), abandoned, end.Parked, millis(tx.Now()))
	if err == nil && c.Kind == InboxLane && c.Parked && !end.Parked {
		// A merge may have waited for this.
		return tx.RetryNow(c.Thread.Lane(OutboxLane))
	}
	return err
}

// Backlog is the work that waits in lanes of one kind.
type Backlog struct {
	Items int
	// Oldest is when the oldest item fell due; zero if there is none.
	Oldest time.Time
	// Failing counts the lanes whose last iteration ended with an error.
	Failing int
}

// Backlog measures the inboxes, the outboxes or the pending requests to the external executor. It leaves out the items of parked ones, which would hide all others.
func (tx *Tx) Backlog(kind LaneKind) (Backlog, error) {
	query := `SELECT COUNT(*), MIN(due_at) FROM inbox WHERE due_at <= $1`
	switch kind {
	case OutboxLane:
		query = `SELECT COUNT(*), MIN(created_at) FROM outbox WHERE created_at <= $1`
	case ExecutorLane:
		query = `SELECT COUNT(*), MIN(created_at) FROM handovers WHERE due_at > 0 AND sent_at = 0 AND created_at <= $1`
	}
	var b Backlog
	query += ` AND (repository_id, number) NOT IN (SELECT repository_id, number FROM lanes WHERE parked_at > 0 AND kind <> $2)`
	if err := tx.queryRow(query, millis(tx.Now()), BuildLane).Scan(&b.Items, instant{&b.Oldest}); err != nil {
		return b, err
	}
	err := tx.queryRow(`SELECT COUNT(*) FROM lanes WHERE kind = $1 AND due_at > 0 AND failures > 0`, kind).Scan(&b.Failing)
	return b, err
}

// ClaimPeriod tells whether the caller is the first, among all replicas, to ask
// for a name in the given time.
func (tx *Tx) ClaimPeriod(name string, every time.Duration) (bool, error) {
	return tx.changes(`INSERT INTO turns (name, taken_at) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET taken_at = excluded.taken_at WHERE turns.taken_at <= $3`,
		name, millis(tx.Now()), millis(tx.Now().Add(-every)))
}

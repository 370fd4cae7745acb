package store

import (
	"errors"
	"fmt"
	"time"
)

// Thread is the stored state of a pull request or an issue.
type Thread struct {
	ID          ThreadID
	PullRequest bool
	Open        bool
	Head        string
	// ListedAt is GitHub's time when the thread and its comments were last read in full.
	ListedAt  time.Time
	ChangedAt time.Time
	// RenderedUnder is the fingerprint of the configuration at its last reconciliation.
	RenderedUnder string
	// Adoption is the last of its repository's that it took part in.
	Adoption int
	// State is the state machine's, and Notes are the bot's own.
	State, Notes string
	// Archived threads must be unarchived before anything is stored for them.
	Archived bool
}

// Thread returns a thread, or ErrNotFound.
func (tx *Tx) Thread(id ThreadID) (Thread, error) {
	t := Thread{ID: id}
	err := tx.queryRow(`SELECT pull_request, is_open, head, listed_at, changed_at, drawn_under, notes, state, adoption FROM threads
		WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number).
		Scan(&t.PullRequest, &t.Open, &t.Head, instant{&t.ListedAt}, instant{&t.ChangedAt}, &t.RenderedUnder, &t.Notes, &t.State, &t.Adoption)
	if !errors.Is(err, ErrNotFound) {
		return t, err
	}
	a, err := tx.archived(id)
	if err != nil {
		return t, err
	}
	return a.thread(id), nil
}

// IsPullRequest is false for an issue, and for a thread that is not stored.
func (tx *Tx) IsPullRequest(id ThreadID) (bool, error) {
	is, err := value[bool](tx, `SELECT pull_request FROM threads WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
	return is, IgnoreNotFound(err)
}

// SaveThread stores a thread whose inbox lane the transaction holds.
func (tx *Tx) SaveThread(t Thread) error {
	return tx.do(`INSERT INTO threads (repository_id, number, pull_request, is_open, head, listed_at, changed_at, drawn_under, notes, state, adoption)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (repository_id, number) DO UPDATE SET pull_request = excluded.pull_request, is_open = excluded.is_open,
			head = excluded.head, listed_at = excluded.listed_at, changed_at = excluded.changed_at,
			drawn_under = excluded.drawn_under, notes = excluded.notes, state = excluded.state, adoption = excluded.adoption`,
		t.ID.RepositoryID, t.ID.Number, t.PullRequest, t.Open, t.Head, millis(t.ListedAt), millis(tx.Now()), t.RenderedUnder, t.Notes, t.State, t.Adoption)
}

// ListedAt returns when a thread was last read in full, or the zero time.
func (tx *Tx) ListedAt(id ThreadID) (time.Time, error) {
	return tx.queryTime(`SELECT listed_at FROM threads WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
}

// OpenWithHead returns the numbers of a repository's open pull requests that have a head.
// The "+ 0" keeps the planner from walking all its threads by number.
func (tx *Tx) OpenWithHead(repositoryID int64, head string) ([]int, error) {
	return column[int](tx, `SELECT number FROM threads WHERE repository_id = $1 AND head = $2 AND is_open ORDER BY number + 0`,
		repositoryID, head)
}

func threadIDFields(id *ThreadID) []any {
	return []any{&id.RepositoryID, &id.Number}
}

// OpenThreadsNotUnder returns the open threads that are not known to have been
// rendered under the configuration with a fingerprint.
func (tx *Tx) OpenThreadsNotUnder(fingerprint string) ([]ThreadID, error) {
	return collect(tx, threadIDFields, `SELECT repository_id, number FROM threads
		WHERE is_open AND (drawn_under <> $1 OR drawn_under = '') ORDER BY repository_id, number`, fingerprint)
}

// LeftUnfinished returns the pull requests that an earlier release saw end in the last while, and whose check it left unfinished.
func (tx *Tx) LeftUnfinished(while time.Duration) ([]ThreadID, error) {
	return collect(tx, threadIDFields, `SELECT repository_id, number FROM threads AS t
		WHERE NOT is_open AND changed_at > $1 AND notes NOT LIKE '%"checks_finished"%' AND (
			EXISTS (SELECT 1 FROM checks AS c WHERE c.repository_id = t.repository_id AND c.head = t.head AND c.run_id <> 0)
			OR EXISTS (SELECT 1 FROM lanes AS l
				WHERE l.kind = $2 AND l.repository_id = t.repository_id AND l.number = t.number AND l.memory LIKE '%"check_id":%'))`,
		millis(tx.Now().Add(-while)), OutboxLane)
}

// Fact is one entry of a thread's audit trail.
type Fact struct {
	ID   int64
	At   time.Time
	Kind string
	Body string
}

// AddFact appends to a thread's audit trail.
func (tx *Tx) AddFact(id ThreadID, kind, body string) error {
	return tx.do(`INSERT INTO facts (repository_id, number, at, kind, body) VALUES ($1, $2, $3, $4, $5)`,
		id.RepositoryID, id.Number, millis(tx.Now()), kind, body)
}

// FactsBefore returns up to limit of a thread's facts of one kind with an id below before, newest first.
func (tx *Tx) FactsBefore(id ThreadID, kind string, before int64, limit int) ([]Fact, error) {
	facts, err := collect(tx, func(f *Fact) []any { return []any{&f.ID, instant{&f.At}, &f.Kind, &f.Body} },
		`SELECT id, at, kind, body FROM facts WHERE repository_id = $1 AND number = $2 AND kind = $3 AND id < $4 ORDER BY id DESC LIMIT $5`,
		id.RepositoryID, id.Number, kind, before, limit)
	if err != nil || len(facts) > 0 {
		return facts, err
	}
	a, err := tx.archived(id)
	return a.factsBefore(kind, before, limit), IgnoreNotFound(err)
}

// Watch is a thread's interest in a pull request, named as "owner/name#n".
type Watch struct {
	Thread  ThreadID
	Watched string
}

// SetWatches replaces the pull requests that a thread must hear of.
func (tx *Tx) SetWatches(id ThreadID, watched []string) error {
	tx.step(`DELETE FROM watches WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
	for _, name := range watched {
		tx.step(`INSERT INTO watches (repository_id, number, watched, checked_at) VALUES ($1, $2, $3, $4)`,
			id.RepositoryID, id.Number, name, millis(tx.Now()))
	}
	return tx.failed
}

// Watchers returns the threads that must hear of a pull request.
func (tx *Tx) Watchers(watched string) ([]ThreadID, error) {
	return collect(tx, threadIDFields, `SELECT repository_id, number FROM watches WHERE watched = $1 ORDER BY repository_id, number`, watched)
}

// TakeStaleWatches returns the watches not checked for a while, and marks them checked.
func (tx *Tx) TakeStaleWatches(age time.Duration) ([]Watch, error) {
	fields := func(w *Watch) []any { return []any{&w.Thread.RepositoryID, &w.Thread.Number, &w.Watched} }
	return collect(tx, fields, `UPDATE watches SET checked_at = $1 WHERE checked_at <= $2 RETURNING repository_id, number, watched`,
		millis(tx.Now()), millis(tx.Now().Add(-age)))
}

// QueueToMerge puts a pull request last among those that merge into a branch one at a time.
func (tx *Tx) QueueToMerge(id ThreadID, branch string) error {
	if err := tx.LeaveMergeQueue(id); err != nil {
		return err
	}
	return tx.do(`INSERT INTO merge_queue (repository_id, number, branch) VALUES ($1, $2, $3)`, id.RepositoryID, id.Number, branch)
}

// LeaveMergeQueue takes a pull request out of its queue, if it is in one.
func (tx *Tx) LeaveMergeQueue(id ThreadID) error {
	// The lock lasts to the commit, so that two that join at once cannot each find itself first.
	tx.lockName(fmt.Sprint("merge queue of ", id.RepositoryID))
	return tx.do(`DELETE FROM merge_queue WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
}

// FirstToMerge returns the number of the pull request at the front of a branch's queue, or 0.
func (tx *Tx) FirstToMerge(repositoryID int64, branch string) (int, error) {
	return value[int](tx, `SELECT COALESCE(
		(SELECT number FROM merge_queue WHERE repository_id = $1 AND branch = $2 ORDER BY id LIMIT 1), 0)`, repositoryID, branch)
}

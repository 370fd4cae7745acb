package store

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// archivedThread is all that stays of an old thread. Its JSON form is stored data.
type archivedThread struct {
	PullRequest bool            `json:"pull_request,omitempty"`
	Head        string          `json:"head,omitempty"`
	ListedAt    int64           `json:"listed_at,omitempty"`
	Adoption    int             `json:"adoption,omitempty"`
	Notes       json.RawMessage `json:"notes,omitempty"`
	State       json.RawMessage `json:"state,omitempty"`
	// Shown is the memory of its outbox, without which it would get a second status comment.
	Shown json.RawMessage `json:"shown,omitempty"`
	// Facts are newest first.
	Facts []archivedFact `json:"facts,omitempty"`
}

type archivedFact struct {
	ID   int64           `json:"id"`
	At   int64           `json:"at"`
	Kind string          `json:"kind"`
	Body json.RawMessage `json:"body"`
}

// archiveDictionary is the text that most threads have in common, which they then need not hold. It is stored data: never change it.
const archiveDictionary = `"state":"closed","closed_at":17,"toggled":{"at":17},"opening":true,"mode":"100644","blob":"","base_mode":"100644","base_blob":"","hunks":"",` +
	`"replies":{"holds":{"wish":{"asks":[{"at":"cleared":{"at":"marks":{"enabled":["gpus":["flavours":["flavour":"target":{"release":"arch":"` +
	`"rejected","failed":[{"stage":"failed_flavours":["override":{"stamp":"reason":"-pending","pending-signatures","precheck","lapsed",` +
	`{"pull_request":true,"head":"","listed_at":17,"notes":{"vouched":{"digest":"","at":"202Z"},"labels":"","check":"","status":"","substance":"",` +
	`"status_at":"202Z","status_doubts":1,"altered":"","checks_finished":true},"state":{"version":1,"thread":{"known":true,"pull_request":true,` +
	`"title":"","author":{"id":,"login":""},"state":"merged","installed_at":17,"seen_at":17,"active":true,"routed":true,"routed_at":17},` +
	`"head":{"sha":"","base":"main","epoch":2,"since":17,"other_at":17,"pusher":{"id":,"login":""},"former":[""],"updated_at":17},` +
	`"content":{"head":"","base":"main","base_tip":"","merge_base":"","commits":2,"revision":2,"files":[{"path":"","revision":1,"owners":[""]}],` +
	`"owned":true},"feed":{"floor":17,"records":{"comment ":{"at":17,"given":"9f86d081884c7d659a2feaa0","shown":"9f86d081884c7d659a2feaa0",` +
	`"text":"e9a390782b25d424","edited_at":17,"line":"e9a390782b25d424"},"comment ":{"at":17,"given":"c59dc4e44ff99288156d4dff",` +
	`"shown":"c59dc4e44ff99288156d4dff","text":"c59dc4e44ff99288","edited_at":17,"line":"c59dc4e44ff99288"},"given":"283128acef14943c127f7327"}},` +
	`"newest_id":,"seen":,"reported":},"signatures":{"":{"stamp":{"at":17,"id":,"origin":"comment"},"status":"approved","by":{"id":,"login":"",` +
	`"listed_as":""},"commit":"","revision":1}},"runs":[{"number":1,"round":1,"kind":"test","phase":"passed","stamp":{"at":17},"epoch":1,"head":"",` +
	`"required":true,"jobs":[{"stage":"build"},{"stage":""}],"jobs_known":true,"ended_at":17,"pruned":true}],"run_count":1,"recheck":{"blocked":true},` +
	`"told":{"welcome":true,"head":"","categories":[""],"signed":"fully-signed"}},"shown":{"labels":["tests-approved","fully-signed"],"placed":["` +
	`"status_id":,"reactions":[{"comment_id":,"id":,"content":"+1"}]},"facts":[{"id":,"at":17000,"kind":"history","body":{"action":"pruned"}},` +
	`{"id":,"at":17000,"kind":"history","body":{"action":"merged","commit":""}},{"id":,"at":17000,"kind":"history","body":{"action":"command",` +
	`"by":"","commit":"","subject":"merge","outcome":"done","comment_id":"subject":"+1","outcome":"done","comment_id":}}]}`

// archiveWriters are reused, as each takes a megabyte.
var archiveWriters = sync.Pool{New: func() any {
	w, _ := flate.NewWriterDict(nil, flate.BestCompression, []byte(archiveDictionary)) // it refuses only a wrong level
	return w
}}

func (a archivedThread) pack() ([]byte, error) {
	var packed bytes.Buffer
	w := archiveWriters.Get().(*flate.Writer)
	defer archiveWriters.Put(w)
	w.Reset(&packed)
	err := errors.Join(json.NewEncoder(w).Encode(a), w.Close())
	return packed.Bytes(), err
}

func (tx *Tx) archived(id ThreadID) (a archivedThread, err error) {
	packed, err := value[[]byte](tx, `SELECT packed FROM archived_threads WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
	if err != nil {
		return a, err
	}
	if err := json.NewDecoder(flate.NewReaderDict(bytes.NewReader(packed), []byte(archiveDictionary))).Decode(&a); err != nil {
		return a, fmt.Errorf("the archived thread %s: %w", id, err)
	}
	return a, nil
}

func (a archivedThread) thread(id ThreadID) Thread {
	return Thread{
		ID: id, PullRequest: a.PullRequest, Head: a.Head, ListedAt: fromMillis(a.ListedAt), Adoption: a.Adoption,
		Notes: string(a.Notes), State: string(a.State), Archived: true,
	}
}

func (a archivedThread) factsBefore(kind string, before int64, limit int) (facts []Fact) {
	for _, f := range a.Facts {
		if f.Kind == kind && f.ID < before && len(facts) < limit {
			facts = append(facts, Fact{ID: f.ID, At: fromMillis(f.At), Kind: f.Kind, Body: string(f.Body)})
		}
	}
	return facts
}

// ClosedThread is a place in the order in which closed threads last changed.
type ClosedThread struct {
	ID        ThreadID
	ChangedAt time.Time
}

// ClosedThreads lists up to limit that last changed before a time. They start after the given one, which may be the zero value.
func (tx *Tx) ClosedThreads(changedBefore time.Time, after ClosedThread, limit int) ([]ClosedThread, error) {
	fields := func(t *ClosedThread) []any { return []any{&t.ID.RepositoryID, &t.ID.Number, instant{&t.ChangedAt}} }
	return collect(tx, fields, `SELECT repository_id, number, changed_at FROM threads
		WHERE NOT is_open AND changed_at < $1 AND (changed_at, repository_id, number) > ($2, $3, $4)
		ORDER BY changed_at, repository_id, number LIMIT $5`, millis(changedBefore), millis(after.ChangedAt), after.ID.RepositoryID, after.ID.Number, limit)
}

// threadLanes takes a thread's id as $1 and $2.
const threadLanes = `FROM lanes WHERE kind IN (` + threadLaneKinds + `) AND repository_id = $1 AND number = $2`

const (
	threadLaneKinds = `'` + string(InboxLane) + `', '` + string(OutboxLane) + `', '` + string(VetoLane) + `', '` + string(ExecutorLane) + `'`
	laneIsIdle      = `due_at = 0 AND expires_at = 0`
)

// LockIfAtRest keeps all work from a thread until the commit. It is false if some is waiting or under way, or if a run of it is not outdated.
func (tx *Tx) LockIfAtRest(id ThreadID, cutoff time.Time) (bool, error) {
	idle, err := column[bool](tx, `SELECT `+laneIsIdle+` `+threadLanes+tx.forUpdate(), id.RepositoryID, id.Number)
	if err != nil || slices.Contains(idle, false) {
		return false, err
	}
	return value[bool](tx, `SELECT NOT EXISTS (SELECT 1 FROM outbox WHERE repository_id = $1 AND number = $2)
		AND NOT EXISTS (SELECT 1 FROM runs WHERE owner_kind = 'thread' AND repository_id = $1 AND owner_number = $2 AND NOT (`+runIsOutdated("$3")+`))`,
		id.RepositoryID, id.Number, millis(cutoff))
}

// ArchiveThread packs a thread that is locked and at rest into one row, with only the given facts, newest first.
func (tx *Tx) ArchiveThread(t Thread, facts []Fact) error {
	id := t.ID
	shown, err := value[string](tx, `SELECT memory FROM lanes WHERE kind = $3 AND repository_id = $1 AND number = $2`, id.RepositoryID, id.Number, OutboxLane)
	if IgnoreNotFound(err) != nil {
		return err
	}
	a := archivedThread{
		PullRequest: t.PullRequest, Head: t.Head, ListedAt: millis(t.ListedAt), Adoption: t.Adoption,
		Notes: []byte(t.Notes), State: []byte(t.State), Shown: []byte(shown),
	}
	for _, f := range facts {
		a.Facts = append(a.Facts, archivedFact{ID: f.ID, At: millis(f.At), Kind: f.Kind, Body: []byte(f.Body)})
	}
	packed, err := a.pack()
	if err != nil {
		return err
	}
	tx.step(`DELETE `+threadLanes, id.RepositoryID, id.Number)
	tx.step(`DELETE FROM facts WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
	tx.step(`DELETE FROM threads WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
	return tx.do(`INSERT INTO archived_threads (repository_id, number, packed) VALUES ($1, $2, $3)`, id.RepositoryID, id.Number, packed)
}

// UnarchiveThread makes an ordinary thread of one whose inbox lane the transaction holds.
func (tx *Tx) UnarchiveThread(id ThreadID) error {
	a, err := tx.archived(id)
	if err != nil {
		return err
	}
	for _, f := range a.Facts {
		tx.step(`INSERT INTO facts (id, repository_id, number, at, kind, body) VALUES ($1, $2, $3, $4, $5, $6)`,
			f.ID, id.RepositoryID, id.Number, f.At, f.Kind, string(f.Body))
	}
	tx.step(`INSERT INTO lanes (kind, repository_id, number, due_at, epoch, memory) VALUES ($1, $2, $3, 0, $4, $5)
		ON CONFLICT (kind, repository_id, number) DO UPDATE SET memory = excluded.memory`, OutboxLane, id.RepositoryID, id.Number, tx.firstEpoch(), string(a.Shown))
	tx.step(`DELETE FROM archived_threads WHERE repository_id = $1 AND number = $2`, id.RepositoryID, id.Number)
	return tx.SaveThread(a.thread(id))
}

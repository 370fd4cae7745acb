// Package inbox holds the messages that go into a thread's inbox, from the
// server or from a command that works on its database.
package inbox

import (
	"encoding/json"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// The kinds of message in an inbox. They and their bodies are stored data.
const (
	// WebhookPrefix is followed by the name of GitHub's event.
	WebhookPrefix = "github:"

	KindTick         = "tick"
	KindRefresh      = "refresh"
	KindReloaded     = "reloaded"
	KindRunEnded     = "run-ended"
	KindOther        = "other"
	KindRerun        = "rerun"
	KindMerged       = "merged"
	KindMergeRefused = "merge-refused"
	// KindMergeGroup says that GitHub's merge queue may hold the pull request, or have a new group for it.
	KindMergeGroup = "merge-group"
	// KindStatuses says that the account which reports on runs has given the head a status.
	KindStatuses = "statuses"
	// KindCheckOverwritten says that the check may no longer show the verdict.
	KindCheckOverwritten = "check-overwritten"
	// KindWriteDropped says that labels, check or status were not sent, as the repository was not served.
	KindWriteDropped = "write-dropped"
	// KindRestored says that GitHub may show what the database has lost in a restore.
	KindRestored = "restored"
	// KindAdopt has a thread taken over from another bot, unless it has been.
	KindAdopt = "adopt"
	// KindDiscarded says that an admin has given up one of the thread's events or writes.
	KindDiscarded = "discarded"
	// KindInvestigated says that the investigation of a run has its findings.
	KindInvestigated = "investigated"
)

// Refresh asks for a thread to be read from GitHub again.
type Refresh struct {
	PullRequest bool `json:"pull_request"`
}

// RunEnded is the end of one round of a run. It carries the verdict, as the run may be in another round by the time that it is read.
type RunEnded struct {
	Run   int `json:"run"`
	Round int `json:"round"`
	ci.Verdict
}

// UnmarshalJSON also reads the messages of released servers, which have two flags in place of the outcome.
func (m *RunEnded) UnmarshalJSON(data []byte) error {
	type fields RunEnded
	stored := struct {
		*fields
		Passed    bool `json:"passed"`
		Cancelled bool `json:"cancelled"`
	}{fields: (*fields)(m)}
	err := json.Unmarshal(data, &stored)
	if stored.Cancelled {
		m.Outcome = ci.OutcomeCancelled
	} else if stored.Passed {
		m.Outcome = ci.OutcomePassed
	}
	return err
}

// Investigated names a round of one of the thread's runs.
type Investigated struct {
	Run   int `json:"run"`
	Round int `json:"round"`
}

// Other is the new state of a pull request that the thread watches.
type Other struct {
	Repo   string `json:"repo"`
	Number int    `json:"number"`
	State  string `json:"state"`
}

// Rerun is a click on "Re-run all checks".
type Rerun struct {
	UserID int64  `json:"user_id"`
	Login  string `json:"login"`
	Head   string `json:"head"`
}

// Merged says that the bot has merged a head.
type Merged struct {
	Head string `json:"head"`
}

// MergeRefused is GitHub's refusal to merge a head.
type MergeRefused struct {
	Head   string `json:"head"`
	Reason string `json:"reason"`
	// LacksWorkflows says that a missing permission explains it.
	LacksWorkflows bool `json:"lacks_workflows,omitempty"`
}

// MergeGroup names the commit of a group that a sweep has found, or none.
type MergeGroup struct {
	Commit string `json:"commit,omitempty"`
}

// Discarded names what was given up, and by whom.
type Discarded struct {
	Admin string `json:"admin"`
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	// Result is set for a KindRunEnded. It is empty if that could not be read.
	Result *RunEnded `json:"result,omitempty"`
}

// Enqueue puts a message in a thread's inbox, to be read at once.
func Enqueue[T any](tx *store.Tx, id store.ThreadID, kind string, message T) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return tx.EnqueueMessage(id, kind, body, time.Time{})
}

// EnqueueBehind is Enqueue for a message that many threads get at once. Other threads' webhooks go first.
func EnqueueBehind[T any](tx *store.Tx, id store.ThreadID, kind string, message T) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return tx.EnqueueMessageBehind(id, kind, body, store.Ordinary)
}

// Decode reads the body of a message.
func Decode[T any](message store.Message) (body T, err error) {
	err = json.Unmarshal(message.Body, &body)
	return body, err
}

// Wake has a thread rendered again.
func Wake(tx *store.Tx, id store.ThreadID) error {
	return tx.EnqueueMessage(id, KindTick, nil, time.Time{})
}

// TellOwner tells a thread of its run's progress, and an integration build of its end,
// in the transaction that made it.
func TellOwner(tx *store.Tx, q *queue.Queue, change queue.Change) error {
	switch listener := change.Owner.Origin.Rules().Listener; {
	case listener == ci.IBListener && change.Ended:
		return tx.IBRunEnded(change.Owner.IB())
	case listener == ci.MergeGroupListener && change.Ended:
		return Wake(tx, store.ThreadID{RepositoryID: change.Owner.RepositoryID, Number: change.Owner.Number})
	case listener == ci.InvestigationListener && change.Ended:
		return tx.WakeInvestigation(change.Owner.RepositoryID, change.Owner.Investigated())
	case listener != ci.ThreadListener:
		return nil
	}
	id := store.ThreadID{RepositoryID: change.Owner.RepositoryID, Number: change.Owner.Number}
	if !change.Ended {
		return Wake(tx, id)
	}
	run, err := q.RunByID(tx, change.RunID)
	if err != nil {
		return err
	}
	return Enqueue(tx, id, KindRunEnded, RunEnded{Run: change.Owner.Sequence, Round: change.Round, Verdict: run.Verdict()})
}

// TellWatchers passes on that a pull request has closed, reopened or merged.
func TellWatchers(tx *store.Tx, ref commands.Ref, state labels.ThreadState) error {
	watchers, err := tx.Watchers(ref.String())
	if err != nil {
		return err
	}
	for _, id := range watchers {
		if err := Enqueue(tx, id, KindOther, Other{Repo: ref.Repo, Number: ref.Number, State: string(state)}); err != nil {
			return err
		}
	}
	return nil
}

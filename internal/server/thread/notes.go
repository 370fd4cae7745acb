package thread

import (
	"encoding/json"
	"time"
)

// notes are what the bot keeps beside a thread's state. They are stored data.
type notes struct {
	// These are digests of the desired state that was last put in the outbox.
	Labels string `json:"labels,omitempty"`
	Check  string `json:"check,omitempty"`
	Status string `json:"status,omitempty"`
	// Substance is Status without the progress of jobs.
	Substance string    `json:"substance,omitempty"`
	StatusAt  time.Time `json:"status_at,omitzero"`
	// These count the times that GitHub may have come to show something else. A change has it written again.
	LabelRereads   int `json:"label_doubts,omitempty"`
	StatusRewrites int `json:"status_doubts,omitempty"`
	// Altered is a digest of the wrong status texts that the last listing showed.
	Altered string `json:"altered,omitempty"`
	// Listed is a digest of what the lists of pull requests were last given.
	Listed string `json:"listed,omitempty"`

	// ChecksFinished is set once the check runs of a merged or closed pull request have been seen to.
	ChecksFinished bool `json:"checks_finished,omitempty"`
	// NodeID is the thread's name in GraphQL.
	NodeID string `json:"node_id,omitempty"`

	// Unanswered is set if the last reconciliation ended with a need.
	Unanswered bool `json:"unanswered,omitempty"`
	// Returned blocks automatic merges after a reinstall or shadow mode, because a command
	// written meanwhile, such as `assign` or `close`, was never acted on.
	Returned bool `json:"returned,omitempty"`

	// RestoredAt is the last restore of the database that the thread has been told of.
	RestoredAt     time.Time       `json:"restored_at,omitzero"`
	Investigations []investigation `json:"investigations,omitempty"`

	// MergeQueue is the branch in whose queue it stands.
	MergeQueue string     `json:"merge_queue,omitempty"`
	Queue      queueNotes `json:"github_queue,omitzero"`

	MergeEnqueued bool      `json:"merge_owed,omitempty"`
	Urgent        bool      `json:"urgent,omitempty"`
	Watching      []string  `json:"watching,omitempty"`
	WakeAt        time.Time `json:"wake_at,omitzero"`
}

// endFutureWaits undoes what a clock that was ahead has left, which would otherwise last until its time came.
func (n *notes) endFutureWaits(now time.Time) {
	for _, at := range []*time.Time{&n.StatusAt, &n.Queue.DueAt} {
		if at.Sub(now) > time.Hour {
			*at = now
		}
	}
}

// forgetShown has everything rendered afresh, since GitHub may show something else by now.
func (n *notes) forgetShown() {
	n.Labels, n.Check, n.Status, n.Substance, n.MergeEnqueued = "", "", "", "", false
	n.LabelRereads++
	n.StatusRewrites++
	n.Queue.forgetShown()
}

// LoadNotes reads a Hook's or an Executor's notes. They share one JSON object with the thread's own, so their keys must differ.
func (r *Reconciliation) LoadNotes(into any) error {
	if r.Stored.Notes == "" {
		return nil
	}
	return json.Unmarshal([]byte(r.Stored.Notes), into)
}

// SaveNotes stores a struct for LoadNotes. Notes that are not saved again are gone.
func (c *Commit) SaveNotes(value any) error {
	object, err := json.Marshal(value)
	if len(object) > len("{}") {
		c.savedNotes = append(c.savedNotes, string(object[1:len(object)-1]))
	}
	return err
}

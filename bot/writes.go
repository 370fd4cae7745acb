package bot

import (
	"encoding/json"
	"strings"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// The kinds of write in an outbox. They and their bodies are stored data.
const (
	// These are sent once each, in order.
	writeReaction = "reaction"
	writeComment  = "comment"
	writeOpen     = store.WriteOpen
	writeBase     = store.WriteBase

	// These are desired state: a backlog collapses to the last value.
	writeLabels      = "labels"
	writeCheck       = store.WriteCheck
	writeVeto        = store.WriteVeto
	writeStatus      = "status"
	writeMilestone   = "milestone"
	writeMerge       = store.WriteMerge
	writeDefinitions = "definitions"
)

type reactionWrite struct {
	// CommentID is 0 for the description.
	CommentID int64 `json:"comment_id,omitempty"`
	// Content replaces the bot's earlier reaction; empty only removes that.
	Content string `json:"content,omitempty"`
}

type commentWrite struct {
	Body string `json:"body"`
	// RepositoryID and Number are set for a comment on another thread.
	RepositoryID int64 `json:"repository_id,omitempty"`
	Number       int   `json:"number,omitempty"`
}

type openWrite struct {
	Open        bool `json:"open"`
	PullRequest bool `json:"pull_request"`
}

type baseWrite struct {
	Branch string `json:"branch"`
}

type milestoneWrite struct {
	Milestone string `json:"milestone"`
}

type labelsWrite struct {
	Want []string `json:"want"`
	// A change in Doubts makes the sender read the labels before it trusts its memory.
	Doubts int `json:"doubts,omitempty"`
}

type checkWrite struct {
	Head    string `json:"head"`
	Verdict string `json:"verdict"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
	Text    string `json:"text,omitempty"`
	// Shared is set while another open pull request has the same head.
	Shared bool `json:"shared,omitempty"`
}

type statusWrite struct {
	Body string `json:"body"`
}

type mergeWrite struct {
	Base      string `json:"base"`
	MergeBase string `json:"merge_base"`
}

// owe adds a write that is sent once.
func owe[T any](tx *store.Tx, id store.ThreadID, kind string, priority store.Priority, write T) error {
	return addOwed(tx, id, store.Write{Kind: kind, Priority: priority}, write)
}

// desire sets desired state, in place of any of its kind that still waits.
func desire[T any](tx *store.Tx, id store.ThreadID, kind string, priority store.Priority, write T) error {
	return addOwed(tx, id, store.Write{Kind: kind, Priority: priority, Desired: true}, write)
}

func addOwed[T any](tx *store.Tx, id store.ThreadID, owed store.Write, write T) error {
	body, err := json.Marshal(write)
	if err != nil {
		return err
	}
	owed.Body = string(body)
	return tx.EnqueueWrite(id, owed)
}

// storableText makes any text fit for a column of either database.
func storableText(text string) string {
	const most = 1000
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), most)], "\x00", ""), "")
}

func decode[T any](body []byte) (T, error) {
	var value T
	err := json.Unmarshal(body, &value)
	return value, err
}

// Package history is the part of a thread's audit trail that people read: who
// did what, on which commit, and what came of it.
package history

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// factKind marks entries among a thread's stored facts.
const factKind = "history"

const cancelled = "cancelled"

// Action is the sort of thing that happened.
type Action string

// The actions.
const (
	Opened     Action = "opened"
	Pushed     Action = "pushed"
	Retargeted Action = "retargeted"
	Commanded  Action = "command"
	Lapsed     Action = "lapsed"
	RunStarted Action = "run-started"
	RunEnded   Action = "run-ended"
	Merged     Action = "merged"
	Closed     Action = "closed"
	Reopened   Action = "reopened"
	// Accepted is a failed run that the policy overrode, with nobody's command.
	Accepted Action = "accepted"
	// Investigated is the end of a run's investigation. Its Subject lists the findings, and its Outcome is ended or stopped.
	Investigated Action = "investigated"
	// Redone is a round that repeats what a bad machine failed.
	Redone Action = "redone"
	// Discarded is an event or a write that an admin gave up. Its Subject is the kind.
	Discarded Action = "discarded"
)

// Entry is one line of a thread's history. Its JSON form is stored data.
type Entry struct {
	ID     int64     `json:"id,omitempty"`
	At     time.Time `json:"at,omitzero"`
	Action Action    `json:"action"`
	By     string    `json:"by,omitempty"`
	Commit string    `json:"commit,omitempty"`
	// Subject is the command, the category, the base branch, the kind of run or an override's reason.
	Subject string `json:"subject,omitempty"`
	// Outcome is a command's verdict or a run's.
	Outcome string `json:"outcome,omitempty"`
	// Why is plain sentences, with names between backticks.
	Why string `json:"why,omitempty"`
	// Run is the run's number within the thread.
	Run int `json:"run,omitempty"`
	// CommentID is that of the comment that gave a command.
	CommentID int64 `json:"comment_id,omitempty"`
}

// Of returns the entries for a fact and its effects.
func Of(fact labels.Fact, effects []labels.Effect) []Entry {
	var entries []Entry
	if f, ok := fact.(labels.Snapshot); ok {
		actions := map[labels.Cause]Action{labels.Opened: Opened, labels.Pushed: Pushed, labels.Retargeted: Retargeted}
		if action, ok := actions[f.Cause]; ok {
			entries = append(entries, Entry{Action: action, By: f.Sender.Login, Commit: f.Head, Subject: f.Base})
		}
	}
	for _, effect := range effects {
		entries = slices.Insert(entries, placeOf(effect, entries), ofEffect(effect)...)
	}
	return entries
}

// placeOf puts a command before the runs that it started or cancelled, although it is answered after them.
func placeOf(effect labels.Effect, entries []Entry) int {
	place := len(entries)
	if answer, ok := effect.(labels.Answer); !ok || answer.Verdict != labels.Done {
		return place
	}
	for place > 0 && (entries[place-1].Action == RunStarted || entries[place-1].Outcome == cancelled) {
		place--
	}
	return place
}

// OfStateChange returns the entry for a fact that closed, reopened or merged the thread.
// Only the webhook of that very act tells who did it.
func OfStateChange(fact labels.Fact, was, is labels.ThreadState) (entry Entry, changed bool) {
	entry.Action = map[labels.ThreadState]Action{labels.Open: Reopened, labels.Closed: Closed, labels.Merged: Merged}[is]
	switch f := fact.(type) {
	case labels.Snapshot:
		if entry.Commit = f.Head; f.Cause == labels.StateSet {
			entry.By = f.Sender.Login
		}
	case labels.MergeDone:
		entry.Commit = f.Head
	}
	return entry, was != "" && was != is
}

func ofEffect(effect labels.Effect) []Entry {
	switch e := effect.(type) {
	case labels.Answer:
		entry := Entry{Action: Commanded, By: e.To.Login, Commit: e.Head, Subject: e.Command.Line(""), Outcome: string(e.Verdict), Why: e.Why}
		if e.Command.Mistake != nil || entry.Subject == "" {
			entry.Subject = string(e.Command.Kind)
		}
		if e.Source.Origin == labels.FromComment {
			entry.CommentID = e.Source.ID
		}
		return []Entry{entry}
	case labels.StartRun:
		entry := Entry{Action: RunStarted, By: e.Run.By.Login, Commit: e.Run.Head, Subject: string(e.Run.Kind), Run: e.Run.Number}
		if e.Run.Repeat {
			entry.By, entry.Why = "", "The last result was older than `merge.fresh_for`, and the base branch has moved."
		}
		return []Entry{entry}
	case labels.CancelRun:
		return []Entry{{Action: RunEnded, Outcome: cancelled, Why: e.Why, Run: e.Run}}
	case labels.Announce:
		var entries []Entry
		if run := e.Run; run.Number != 0 {
			entries = append(entries, Entry{Action: RunEnded, Commit: run.Head, Subject: string(run.Kind), Outcome: string(run.Phase), Run: run.Number})
		}
		entries = append(entries, ofAcceptance(e.Run, "The integration build")...)
		for _, l := range e.Lapsed {
			entries = append(entries, Entry{Action: Lapsed, By: l.By.Login, Commit: l.Commit, Subject: l.Category, Why: l.Why()})
		}
		return entries
	}
	return nil
}

// ofAcceptance has an entry if the policy has overridden a run. other names what has its failures too.
func ofAcceptance(run labels.Run, other string) []Entry {
	if run.Override == "" || run.OverriddenBy != "" {
		return nil
	}
	return []Entry{{
		Action: Accepted, Commit: run.Head, Subject: run.Override, Run: run.Number,
		Why: other + " has every failure with the same cause, and `accept_ib_failures` is on.",
	}}
}

// Stored returns the entry as a stored fact.
func (e Entry) Stored() store.Fact {
	// An entry holds only plain values, which always marshal.
	body, _ := json.Marshal(e)
	return store.Fact{Kind: factKind, Body: string(body)}
}

// Before returns up to limit of a thread's entries with an id below before, newest first.
func Before(tx *store.Tx, id store.ThreadID, before int64, limit int) ([]Entry, error) {
	facts, err := tx.FactsBefore(id, factKind, before, limit)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(facts))
	for i, fact := range facts {
		if err := json.Unmarshal([]byte(fact.Body), &entries[i]); err != nil {
			return nil, fmt.Errorf("history entry %d: %w", fact.ID, err)
		}
		entries[i].ID, entries[i].At = fact.ID, fact.At
	}
	return entries, nil
}

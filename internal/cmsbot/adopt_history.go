package cmsbot

import (
	"encoding/json"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// actionAdopted is the taking over of a thread from cms-bot. With a Subject it is one thing that was taken or left.
const actionAdopted history.Action = "adopted"

// The outcomes of what an adoption found.
const (
	Taken      = "taken"
	NotTaken   = "not-taken"
	Unanswered = "unanswered"
)

// reportKind marks the stored fact that holds all the entries of one adoption.
const reportKind = "adoption-report"

// OfAdoption returns the entry for an adoption, and then one for each finding.
func OfAdoption(head string, findings []labels.Finding) []history.Entry {
	outcomes := map[labels.Verdict]string{labels.Done: Taken, labels.Refused: NotTaken, labels.Waiting: Unanswered}
	entries := []history.Entry{{Action: actionAdopted, Commit: head}}
	for _, f := range findings {
		entries = append(entries, history.Entry{Action: actionAdopted, Subject: f.Subject, Outcome: outcomes[f.Verdict], Why: f.Why, CommentID: f.CommentID})
	}
	return entries
}

// StoredAdoption returns the facts that keep an adoption's entries, both in the history and as one report.
func StoredAdoption(entries []history.Entry) []store.Fact {
	// Entries hold only plain values, which always marshal.
	body, _ := json.Marshal(entries)
	return append([]store.Fact{{Kind: reportKind, Body: string(body)}}, lists.Map(entries, history.Entry.Stored)...)
}

// ReadAdoption returns the entries of a thread's last adoption, or none.
func ReadAdoption(tx *store.Tx, id store.ThreadID) (entries []history.Entry, err error) {
	facts, err := tx.FactsBefore(id, reportKind, 1<<63-1, 1)
	if err != nil || len(facts) == 0 {
		return nil, err
	}
	err = json.Unmarshal([]byte(facts[0].Body), &entries)
	return entries, err
}

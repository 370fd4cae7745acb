package cmsbot

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// readToWriteDelay is how long cms-bot may take between reading a thread and writing to it.
const readToWriteDelay = time.Minute

var (
	holdAnnouncement = regexp.MustCompile(`^\s*Pull request has been put on hold by ([^\r\n]*)`)
	loginPattern     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,38}$`)
	commentAddress   = regexp.MustCompile(`#issuecomment-([0-9]{1,18})$`)
)

// Traces is what a thread shows of cms-bot's work.
type Traces struct {
	Source
	// Predecessor is the login of this App, whose labels from an earlier adoption are as good as cms-bot's.
	Predecessor string
	// OwnApprovalsAt, if not zero, is when this App itself came to the thread's present approvals, on its present head.
	OwnApprovalsAt time.Time
	// Thread gives the labels and the head, from one read.
	Thread   forge.Thread
	Comments []forge.Comment
	Events   []forge.IssueEvent
	// Statuses are those of the head, oldest first.
	Statuses []forge.Status
}

func (t Traces) isAccount(user forge.User) bool { return t.AccountID != 0 && user.ID == t.AccountID }

// IsBot tells cms-bot and this App from people.
func (t Traces) IsBot(user forge.User) bool {
	return t.isAccount(user) || user.Bot && strings.EqualFold(user.Login, t.Predecessor)
}

// bookkeeping picks the statuses that cms-bot itself keeps for the pull request, as opposed to its
// jobs' results. Their contexts are cut to the last word, such as "jenkins" or "ack".
func (s Source) bookkeeping(statuses []forge.Status) []forge.Status {
	var own []forge.Status
	for _, status := range statuses {
		path, isBots := strings.CutPrefix(status.Context, "bot/")
		// Old commits have no number in their contexts.
		status.Context = strings.TrimPrefix(path, strconv.Itoa(s.Number)+"/")
		if isBots && s.AccountID != 0 && status.Creator.ID == s.AccountID && !strings.Contains(status.Context, "/") {
			own = append(own, status)
		}
	}
	return own
}

// Write is something that cms-bot wrote.
type Write struct {
	At time.Time
	// What is "a label", "a comment" or "a status".
	What string
}

// LastWrite returns cms-bot's latest write, or the zero Write. What Jenkins posts under
// the same account does not count: it goes on after cms-bot has stopped.
func (t Traces) LastWrite() Write {
	var last Write
	note := func(at time.Time, what string) {
		if at.After(last.At) {
			last = Write{at, what}
		}
	}
	for _, e := range t.Events {
		if t.isAccount(e.Actor) && e.Label != "" {
			note(e.At, "a label")
		}
	}
	for _, c := range t.Comments {
		if result, isResult := ReadResult(c.Body); t.isAccount(c.Author) && !isResult && result.Commit == "" {
			note(c.CreatedAt, "a comment")
		}
	}
	for _, status := range t.bookkeeping(t.Statuses) {
		note(status.CreatedAt, "a status")
	}
	return last
}

// LookedAt returns the last time at which the labels are known to have been right.
func (t Traces) LookedAt() time.Time {
	last := slices.MaxFunc([]time.Time{t.LastWrite().At, t.OwnApprovalsAt}, time.Time.Compare)
	for _, e := range t.Events {
		if t.IsBot(e.Actor) && e.Label != "" && e.At.After(last) {
			last = e.At
		}
	}
	return last
}

// lastEvent returns the place of the last event of a kind, or -1.
func (t Traces) lastEvent(kind, label string) int {
	for i, e := range slices.Backward(t.Events) {
		if e.Kind == kind && strings.EqualFold(e.Label, label) {
			return i
		}
	}
	return -1
}

// SawHeadAt returns when cms-bot first wrote on the head, or else OwnApprovalsAt. A
// status from before a force-push says nothing: the commit may have been away since.
func (t Traces) SawHeadAt() time.Time {
	forced := t.lastEvent(forge.EventForcePushed, "")
	for _, status := range t.bookkeeping(t.Statuses) {
		if forced < 0 || !status.CreatedAt.Before(t.Events[forced].At) {
			return status.CreatedAt
		}
	}
	return t.OwnApprovalsAt
}

// LastStatus returns the id of cms-bot's newest own status among some, or 0.
func (s Source) LastStatus(statuses []forge.Status) (id int64) {
	for _, status := range s.bookkeeping(statuses) {
		id = max(id, status.ID)
	}
	return id
}

// ChangedSince tells whether the head was force-pushed or the base changed at or after a time.
func (t Traces) ChangedSince(at time.Time) bool {
	return slices.ContainsFunc(t.Events, func(e forge.IssueEvent) bool {
		return (e.Kind == forge.EventForcePushed || e.Kind == forge.EventBaseChanged) && !e.At.Before(at)
	})
}

// Retargeted tells whether the base branch was changed after cms-bot's last look.
func (t Traces) Retargeted() bool {
	i := t.lastEvent(forge.EventBaseChanged, "")
	return i >= 0 && !t.Events[i].At.Before(t.LookedAt())
}

// Distrust is a label that is on the thread and cannot be believed.
type Distrust struct {
	Label string
	// By is whoever put it on. It is empty if cms-bot did, before a force-push that it never saw.
	By string
}

// Labels returns, in lower case, the labels that can be believed, and those that cannot.
// One that can only hold a merge back is believed whoever put it on, and even if
// someone has taken it off behind cms-bot's back.
func (t Traces) Labels() (believed []string, distrusted []Distrust) {
	unseenPush := -1
	if t.SawHeadAt().IsZero() {
		unseenPush = t.lastEvent(forge.EventForcePushed, "")
	}
	for _, label := range t.Thread.Labels {
		label = strings.ToLower(label)
		switch put := t.lastEvent(forge.EventLabeled, label); {
		case isObjection(label):
			believed = append(believed, label)
		case put >= 0 && !t.IsBot(t.Events[put].Actor):
			distrusted = append(distrusted, Distrust{label, cmp.Or(t.Events[put].Actor.Login, "ghost")})
		case put < unseenPush && (strings.HasSuffix(label, "-approved") || strings.HasPrefix(label, "tests-")):
			distrusted = append(distrusted, Distrust{Label: label})
		default:
			believed = append(believed, label)
		}
	}
	lookedAt := t.LookedAt()
	for _, e := range t.Events {
		label := strings.ToLower(e.Label)
		if e.Kind != forge.EventUnlabeled || t.IsBot(e.Actor) || e.At.Before(lookedAt) || !isObjection(label) || slices.Contains(believed, label) {
			continue
		}
		put, taken := t.lastEvent(forge.EventLabeled, label), t.lastEvent(forge.EventUnlabeled, label)
		if put >= 0 && t.IsBot(t.Events[put].Actor) && !t.IsBot(t.Events[taken].Actor) {
			believed = append(believed, label)
		}
	}
	return believed, distrusted
}

func isObjection(label string) bool {
	return label == "hold" || strings.HasSuffix(label, "-pending") || strings.HasSuffix(label, "-rejected")
}

// Holders returns the logins of all whose hold cms-bot has announced, lifted since or not.
func (t Traces) Holders() []string {
	var logins []string
	for _, c := range t.Comments {
		match := holdAnnouncement.FindStringSubmatch(c.Body)
		if match == nil || !t.isAccount(c.Author) {
			continue
		}
		for name := range strings.SplitSeq(match[1], ",") {
			if login := strings.ToLower(strings.Trim(name, " \t@`")); loginPattern.MatchString(login) && !slices.Contains(logins, login) {
				logins = append(logins, login)
			}
		}
	}
	return logins
}

// Unreached returns the ids of the comments that nothing shows cms-bot to have read. Its reaction still may.
func (t Traces) Unreached() []int64 {
	var acknowledged int64
	readUpTo := t.LookedAt()
	for _, status := range t.bookkeeping(t.Statuses) {
		if status.Context == "ack" {
			acknowledged = max(acknowledged, commentOf(status))
		}
	}
	if acknowledged != 0 {
		readUpTo = readUpTo.Add(-readToWriteDelay)
	}
	var unreached []int64
	for _, c := range t.Comments {
		if c.ID > acknowledged && !c.CreatedAt.Before(readUpTo) && !t.isAccount(c.Author) {
			unreached = append(unreached, c.ID)
		}
	}
	return unreached
}

// commentOf returns the id of the comment that a status links to, or 0.
func commentOf(status forge.Status) int64 {
	match := commentAddress.FindStringSubmatch(status.URL)
	if match == nil {
		return 0
	}
	id, _ := strconv.ParseInt(match[1], 10, 64) // 18 digits always fit
	return id
}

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

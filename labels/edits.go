package labels

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
)

// This file handles edits and deletions of comments whose webhook was missed.

// editor is who made the edits that were missed.
type editor int

const (
	unknownEditor editor = iota
	theWriter
	someoneElse
	writerAndOthers
)

func textDigest(body string) string {
	sum := sha256.Sum256([]byte(body))
	return hex.EncodeToString(sum[:8])
}

// GrantingComments returns the ids of the comments on which an approval, an override,
// an `enable none` or a `merge` stands. An answer to NeedComments has to account for each.
func (s State) GrantingComments() []int64 {
	var ids []int64
	for _, given := range (&reading{state: s.stored}).grants() {
		if Origin(given.Origin) == FromComment && !s.stored.Feed.Records[recordKey(given.source())].Removed {
			ids = append(ids, given.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// GrantedSince is a time since which each of the GrantingComments was written or edited.
func (s State) GrantedSince() time.Time {
	grants := (&reading{state: s.stored}).grants()
	if len(grants) == 0 {
		return time.Time{}
	}
	return time.Unix(slices.MinFunc(grants, stamp.compare).At, 0).UTC()
}

// MissedEdit tells whether a listed comment was edited without a webhook arriving, so that its editor must be looked up.
func (s State) MissedEdit(c Comment, policy *config.Repository) bool {
	return (&reading{state: s.stored, policy: policy}).missedEdit(c)
}

// grants returns the commands that bring a merge nearer.
func (r *reading) grants() (stamps []stamp) {
	if r.isMerged() {
		return nil
	}
	for _, signed := range r.Signatures {
		if Status(signed.Status) == Approved {
			stamps = append(stamps, signed.Stamp)
		}
	}
	for _, run := range r.Runs {
		if run.Override.Reason != "" {
			stamps = append(stamps, run.Override.Stamp)
		}
	}
	if r.Settings.Enable.None {
		stamps = append(stamps, r.Settings.Enable.Stamp)
	}
	for _, q := range r.Quarantines {
		stamps = append(stamps, q.Stamp)
	}
	return without(append(stamps, r.Merge.Asked), func(given stamp) bool { return !given.set() })
}

func (r *reading) isGranting(source Source) bool {
	return slices.ContainsFunc(r.grants(), func(given stamp) bool { return given.source() == source })
}

// stillGrants tells whether a comment's new text still asks for everything that the comment granted.
func (r *reading) stillGrants(source Source, body string) bool {
	command := commands.Parse(body, r.policy)
	for category, signed := range r.Signatures {
		approves := command.Kind == commands.Approve && (len(command.Categories) == 0 || slices.Contains(command.Categories, category))
		if signed.approvesBy(source) && !approves && (command.Kind != commands.Merge || !r.isRelease(category)) {
			return false
		}
	}
	overrides := slices.ContainsFunc(r.Runs, func(run run) bool { return run.Override.givenBy(source) })
	disables := (command.Kind == commands.Enable || command.Options.SetsEnable) && len(command.Options.Enable) == 0
	return command.Mistake == nil && !r.losesQuarantine(source, command) && (!overrides || command.Kind == commands.Override) &&
		(!r.Settings.Enable.disablesBy(source) || disables) &&
		(r.Merge.Asked.source() != source || command.Kind == commands.Merge)
}

func (s signature) approvesBy(source Source) bool {
	return Status(s.Status) == Approved && s.Stamp.source() == source
}

func (o override) givenBy(source Source) bool { return o.Reason != "" && o.Stamp.source() == source }

func (e enableSetting) disablesBy(source Source) bool { return e.None && e.Stamp.source() == source }

// endGrants ends what a comment granted, when it is unknown who changed it. Holds and rejections stay.
func (st *step) endGrants(source Source) {
	st.withdrawQuarantines(source)
	if st.isMerged() {
		return
	}
	st.Queue = without(st.Queue, func(p pending) bool { return p.Stamp.source() == source && !st.parse(p.Body).IsVeto() })
	for category, signed := range st.Signatures {
		if signed.approvesBy(source) {
			st.lapse(category, lapsedByComment, nil)
		}
	}
	for i, r := range st.Runs {
		if r.Override.givenBy(source) {
			st.Runs[i].Override = override{Stamp: r.Override.Stamp}
			st.answerLater(r.Override.Stamp, person{Login: r.Override.By}, commands.Override, Refused, whyCommentChanged)
		}
	}
	if enable := &st.Settings.Enable; enable.disablesBy(source) {
		enable.None = false
	}
	if st.Merge.Asked.source() == source {
		st.cancelMerge(whyCommentChanged)
	}
}

func (r *reading) missedEdit(c Comment) bool {
	known, seen := r.Feed.Records[recordKey(c.source())]
	edited, granting := c.UpdatedAt.Unix(), r.isGranting(c.source())
	switch {
	case c.Author.ID == 0, known.Deleted:
		return false
	case known.Text != "":
		return edited > known.EditedAt || edited == known.EditedAt && textDigest(c.Body) != known.Text
	case c.UpdatedAt.Equal(c.CreatedAt), r.predatesAdoption(stamp{At: edited, ID: c.ID}):
		return false
	case !seen && granting:
		return !r.stillGrants(c.source(), c.Body)
	}
	command := commands.Parse(c.Body, r.policy)
	shown := digest(command)
	if seen {
		return shown != known.Shown || granting && shown != known.Given
	}
	// An old comment without a record may be a command that was carried out and forgotten.
	return shown != "" && r.counts(c.CreatedAt, command.IsVeto()) && (c.CreatedAt.Unix() >= r.listFrom() || len(r.Feed.Records) < keptRecords)
}

// editorOf tells who made the edits since the version of a comment that was last seen.
func (r *reading) editorOf(c Comment, history []Edit) editor {
	since := max(r.Feed.Records[recordKey(c.source())].EditedAt, c.CreatedAt.Unix())
	missed := without(history, func(e Edit) bool { return e.At.Unix() <= since })
	// With several edits in that second, it is unknown which one was seen.
	if ties := without(history, func(e Edit) bool { return e.At.Unix() != since }); len(ties) > 1 {
		missed = append(missed, ties...)
	}
	if len(missed) == 0 || !slices.MaxFunc(missed, func(a, b Edit) int { return a.At.Compare(b.At) }).At.Equal(c.UpdatedAt) {
		return unknownEditor
	}
	switch len(without(missed, func(e Edit) bool { return e.EditorID == c.Author.ID })) {
	case 0:
		return theWriter
	case len(missed):
		return someoneElse
	}
	return writerAndOthers
}

// noteMissedEdit handles a listed comment whose edit was missed. neverSeen says that its first text may have been missed too.
func (st *step) noteMissedEdit(c Comment, by editor, neverSeen bool) {
	command := commands.Parse(c.Body, st.policy)
	key, shown := recordKey(c.source()), st.commandIn(c, c.Body)
	known, seen := st.Feed.Records[key]
	if by == someoneElse && (seen || !neverSeen) {
		st.noteForeignEdit(c)
		return
	}
	if by == theWriter && seen {
		st.noteEdit(c, known.Shown)
		return
	}
	if by == writerAndOthers || shown != known.Shown || shown != known.Given || !seen {
		st.endGrants(c.source())
	}
	if shown == known.Shown {
		return
	}
	// The edit may not have changed the command. One that was never listed gets the date that grants least.
	p := c.asPending(c.UpdatedAt.Unix())
	if !command.IsVeto() && !seen && c.CreatedAt.Unix() >= st.listFrom() {
		p = c.asPending(c.CreatedAt.Unix())
	}
	if p.Unverified = by != theWriter && !command.IsVeto(); !p.Unverified {
		known = record{At: c.UpdatedAt.Unix(), Given: shown}
	} else if !seen {
		known = record{At: c.UpdatedAt.Unix(), Unverified: true}
	}
	known.Shown = shown
	if st.Feed.Records[key] = known; shown != "" {
		st.enqueue(p)
	}
}

// noteText remembers the version of a comment that has been dealt with.
func (st *step) noteText(c Comment) {
	key := recordKey(c.source())
	if known, seen := st.Feed.Records[key]; seen && !known.Deleted && c.UpdatedAt.Unix() >= known.EditedAt {
		known.Text, known.Line, known.EditedAt = textDigest(c.Body), st.lineDigest(c.Body), c.UpdatedAt.Unix()
		st.Feed.Records[key] = known
	}
}

// lineDigest is empty unless the first line alone gives the same command.
func (st *step) lineDigest(body string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(body), "\n")
	if st.digestOf(line) != st.digestOf(body) {
		return ""
	}
	return textDigest(strings.TrimSpace(line))
}

// commandIn returns the digest of the command in another version of a comment. An unchanged first line keeps its
// earlier digest, even if a new policy would parse it differently.
func (st *step) commandIn(c Comment, body string) string {
	if known := st.Feed.Records[recordKey(c.source())]; known.Line != "" && known.Line == st.lineDigest(body) {
		return known.Shown
	}
	return st.digestOf(body)
}

// followsMissedEdit tells whether a webhook starts from another text than the one last seen.
func (r *reading) followsMissedEdit(c Comment, before string) bool {
	known := r.Feed.Records[recordKey(c.source())]
	repeated := c.Action == Edited && c.UpdatedAt.Unix() == known.EditedAt && textDigest(c.Body) == known.Text
	return known.Text != "" && c.UpdatedAt.Unix() >= known.EditedAt && textDigest(before) != known.Text && !repeated
}

// noteForeignDeletion records that someone other than the writer deleted a comment, so that what it granted stays.
func (st *step) noteForeignDeletion(c Comment) {
	if st.followsMissedEdit(c, c.Body) {
		st.endGrants(c.source())
	}
	key := recordKey(c.source())
	if known, seen := st.Feed.Records[key]; seen || st.isGranting(c.source()) {
		known.Removed = true
		st.Feed.Records[key] = known
	}
}

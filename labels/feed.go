package labels

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/commands"
)

const (
	// listingLag is how many seconds a comment may take to show in GitHub's listings.
	listingLag = 120
	// keptRecords is how many old records are kept after a listing, so that a late edit or deletion still finds its comment.
	keptRecords = 32
	// maxRecords is the number of records above which the comments are listed, so that old records can be dropped.
	maxRecords = 2 * keptRecords
)

// digest is equal for comments that give the same command, and empty for prose.
func digest(command commands.Command) string {
	if command.Kind == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(command.String()))
	return hex.EncodeToString(sum[:12])
}

func (st *step) digestOf(body string) string { return digest(commands.Parse(body, st.policy)) }

func recordKey(source Source) string { return fmt.Sprintf("%s %d", source.Origin, source.ID) }

func (c Comment) source() Source { return Source{Origin: FromComment, ID: c.ID} }

// asPending returns the comment as a command given at a time.
func (c Comment) asPending(at int64) pending {
	return pending{Stamp: stamp{At: at, ID: c.ID, Origin: string(FromComment)}, By: person(c.Author), Body: c.Body}
}

func (c Comment) apply(st *step) {
	byWriter := c.ActorID == c.Author.ID
	switch {
	case c.Action == Written:
		st.count(c)
		st.noteWritten(c)
	case c.Action == Edited && st.predatesAdoption(stamp{At: c.UpdatedAt.Unix(), ID: c.ID}):
		// The adoption has read the comment as this edit left it.
	case c.Action == Edited && byWriter:
		st.noteEdit(c, st.commandIn(c, c.PreviousBody))
		st.noteText(c)
	case c.Action == Edited && st.followsMissedEdit(c, c.PreviousBody):
		// The edit before it may have been the writer's.
		st.Feed.Stale = true
	case c.Action == Edited:
		st.noteForeignEdit(c)
		st.noteText(c)
	case c.Action == Deleted && byWriter:
		st.noteDeletion(c)
	case c.Action == Deleted:
		st.noteForeignDeletion(c)
	}
	f := &st.Feed
	if c.Action == Deleted {
		// A deletion lowers the count, which would hide a missing comment from the tally.
		f.Seen = min(f.Seen, f.Reported-1)
	}
	if len(f.Records) > maxRecords && c.UpdatedAt.Unix() > f.Floor+2*listingLag {
		f.Stale = true
	}
}

// count keeps the tally that hints at a missing webhook. A comment that arrives
// after a newer one is not counted, which at worst costs a listing.
func (st *step) count(c Comment) {
	f := &st.Feed
	if c.ID <= f.NewestID {
		return
	}
	f.NewestID = c.ID
	missing := f.Reported - f.Seen
	if c.ThreadComments > f.Reported+1 {
		missing += c.ThreadComments - f.Reported - 1
	}
	f.Reported, f.Seen = c.ThreadComments, c.ThreadComments-missing
}

func (st *step) noteWritten(c Comment) {
	if st.noteCommand(c.asPending(c.CreatedAt.Unix()), st.digestOf(c.Body)) && st.Feed.Records[recordKey(c.source())].Shown == st.digestOf(c.Body) {
		st.noteText(c)
	}
}

// noteCommand queues a command as first written, unless it has been seen before.
func (st *step) noteCommand(p pending, given string) (queued bool) {
	if given == "" {
		return false
	}
	key := recordKey(p.Stamp.source())
	known, seen := st.Feed.Records[key]
	if seen && (!known.Unverified || p.Unverified) || !seen && p.Stamp.At < st.Feed.Floor {
		return false
	}
	st.Feed.Records[key] = record{At: p.Stamp.At, Given: given, Shown: cmp.Or(known.Shown, given), Unverified: p.Unverified}
	st.enqueue(p)
	return true
}

// noteEdit takes the writer's edit to another command as a new command, given now.
// before is the digest of the command that the comment showed until then.
func (st *step) noteEdit(c Comment, before string) {
	key, at := recordKey(c.source()), c.UpdatedAt.Unix()
	known, seen := st.Feed.Records[key]
	now, given := st.commandIn(c, c.Body), before
	if seen && !known.Unverified {
		given = known.Given
	}
	if known.Deleted || at < known.At && !known.Unverified {
		return
	}
	if now == given {
		if seen && !known.Unverified {
			// An earlier edit that is delivered later must not replace this one.
			known.At, known.Shown = at, now
			st.Feed.Records[key] = known
		}
		return
	}
	st.withdraw(c.source())
	if now == "" || now == before {
		// A command that someone else edited in is not the writer's, even if the writer's edit keeps it.
		st.Feed.Records[key] = record{At: at, Shown: now}
		st.emit(Answer{Source: c.source(), To: c.Author, Head: st.Head.SHA, Verdict: Withdrawn})
		return
	}
	st.Feed.Records[key] = record{At: at, Given: now, Shown: now}
	st.enqueue(c.asPending(at))
}

// noteForeignEdit records an edit by someone other than the writer, so that a later listing does not take it for a missed one.
func (st *step) noteForeignEdit(c Comment) {
	key := recordKey(c.source())
	known, seen := st.Feed.Records[key]
	if !seen {
		known = record{At: c.UpdatedAt.Unix(), Unverified: true}
	}
	if known.Shown = st.commandIn(c, c.Body); seen || known.Shown != "" || st.isGranting(c.source()) {
		st.Feed.Records[key] = known
	}
}

func (st *step) noteDeletion(c Comment) {
	key := recordKey(c.source())
	known, seen := st.Feed.Records[key]
	if known.Deleted {
		return
	}
	st.withdraw(c.source())
	if seen || st.digestOf(c.Body) != "" {
		st.Feed.Records[key] = record{At: max(known.At, c.UpdatedAt.Unix()), Deleted: true}
	}
}

func (r *reading) listFrom() int64 {
	return cmp.Or(r.Feed.AwayFrom, max(r.Feed.Floor, r.Thread.InstalledAt))
}

// counts tells whether something written at a time may be acted on. From a time when the bot was not installed, only vetoes count.
func (r *reading) counts(written time.Time, veto bool) bool {
	return written.Unix() >= r.Thread.InstalledAt || veto && r.Feed.AwayFrom != 0 && written.Unix() >= r.Feed.AwayFrom
}

func (f Comments) apply(st *step) {
	newest, missing := st.Feed.NewestID, st.Feed.Seen < st.Feed.Reported
	for _, id := range f.Gone {
		st.endGrants(Comment{ID: id}.source())
	}
	for _, c := range f.Comments {
		if c.ID > newest {
			st.Feed.NewestID = max(st.Feed.NewestID, c.ID)
			st.Feed.Reported++
		}
		switch {
		case st.missedEdit(c):
			st.noteMissedEdit(c, st.editorOf(c, f.Edits[c.ID]), missing || c.ID > newest)
			st.noteText(c)
		case c.UpdatedAt.Equal(c.CreatedAt) && st.counts(c.CreatedAt, st.parse(c.Body).IsVeto()):
			st.noteWritten(c)
		}
	}
	for _, review := range f.Reviews {
		if st.counts(review.At, review.State == ReviewRejected) {
			st.noteReview(review, true)
		}
	}
	st.Feed.Seen, st.Feed.Stale, st.Feed.AwayFrom = st.Feed.Reported, false, 0
	st.Feed.Floor = max(st.Feed.Floor, f.At.Unix()-listingLag)
	st.forgetOldRecords()
}

func (st *step) forgetOldRecords() {
	records := st.Feed.Records
	keys := sortedKeys(records)
	granting := map[string]bool{}
	for _, given := range st.grants() {
		granting[recordKey(given.source())] = true
	}
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(records[b].At, records[a].At) })
	for _, key := range keys[min(len(keys), keptRecords):] {
		if records[key].At < st.Feed.Floor && !granting[key] {
			delete(records, key)
		}
	}
}

func (f Review) apply(st *step) { st.noteReview(f, false) }

func (st *step) noteReview(review Review, listed bool) {
	if !st.policy.Rules.ReviewsSign {
		return
	}
	given := stamp{At: review.At.Unix(), ID: review.ID, Origin: string(FromReview)}
	p := pending{Stamp: given, By: person(review.Author), Commit: review.Commit, Listed: listed}
	switch review.State {
	case ReviewApproved:
		p.Body = "+1"
	case ReviewRejected:
		p.Body = "-1"
	case ReviewDismissed:
		st.withdraw(given.source())
		if given.At >= st.Feed.Floor {
			st.Feed.Records[recordKey(given.source())] = record{At: given.At, Deleted: true}
		}
		return
	default:
		return
	}
	// The webhook knows the reviewed commit for certain, so it replaces a listed review that waits.
	if i := slices.IndexFunc(st.Queue, func(q pending) bool { return q.Stamp == given && q.Listed }); i >= 0 && !listed {
		st.Queue[i].Commit, st.Queue[i].Listed = review.Commit, false
	}
	st.noteCommand(p, p.Body)
}

func (f Rerun) apply(st *step) {
	body := "retest"
	if st.precheckStatus() == Rejected {
		body = "code-checks"
	}
	// A click has no id of its own, so its time stands in.
	given := stamp{At: f.At.Unix(), ID: f.At.UnixMilli(), Origin: string(FromButton)}
	st.noteCommand(pending{Stamp: given, By: person(f.By), Body: body, Commit: f.Head}, body)
}

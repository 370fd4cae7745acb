package labels

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
)

// quietMarker in a description keeps the bot from mentioning anyone.
const quietMarker = "<notify></notify>"

func (f Snapshot) apply(st *step) {
	// An empty head or base would look like a change, and end every signature and run.
	if (f.PullRequest || st.Thread.PullRequest) && (f.Head == "" || f.Base == "") {
		st.Thread.Stale = true
		return
	}
	first := !st.Thread.Known
	if !first && st.doubts(f) {
		st.takeDoubted(f)
		if f.Cause == Opened {
			st.noteDescription(f)
		}
		return
	}
	st.takeIfNewest(f)
	if f.PullRequest {
		st.noteHeads(f)
		st.learnHeadTime(f)
		st.dropStaleAdoptedApprovals()
	}
	if f.Cause == Read {
		st.Thread.Stale = false
		for i := range st.Queue {
			st.Queue[i].Read = true
		}
	}
	if first && st.Restore.CatchingUp {
		st.Restore.CatchingUp = f.CreatedAt.Unix() <= st.Restore.At
		st.Feed.Stale = st.Feed.Stale || st.Restore.CatchingUp
	}
	recent := !f.CreatedAt.Before(f.InstalledAt)
	if f.Cause == Opened || first && recent {
		st.noteDescription(f)
	}
	if f.PullRequest && (!first || recent || f.Cause != Read) {
		st.testOnPush(f)
	}
}

func (st *step) takeIfNewest(f Snapshot) {
	switch at := f.At.Unix(); {
	case !st.Thread.Known, f.Cause == Read, at > st.Thread.SeenAt, at == st.Thread.SeenAt && !st.contradicts(f):
		st.takeSnapshot(f)
	case at == st.Thread.SeenAt:
		// Within one second only a push that names the previous head proves its order.
		st.Thread.Stale = true
		if f.Cause == Pushed && f.Before == st.Head.SHA {
			st.takeSnapshot(f)
		}
	case st.isOvertakenPush(f):
		st.takeOvertakenPush(f)
	}
}

func (st *step) contradicts(f Snapshot) bool {
	return f.Head != st.Head.SHA || f.Base != st.Head.Base ||
		string(f.State) != st.Thread.State || f.Draft != st.Thread.Draft
}

// takeSnapshot takes a snapshot as the newest.
func (st *step) takeSnapshot(f Snapshot) {
	t, at := &st.Thread, f.At.Unix()
	if ThreadState(t.State) == Merged {
		f.State = Merged
	} else {
		t.OptedOut = st.optsOut(f)
		// It was merged after the backup, so this state is out of date and must not change its labels.
		t.Active = t.Active && (f.State != Merged || !st.Restore.CatchingUp)
	}
	if f.PullRequest && (f.Head != st.Head.SHA || f.Base != st.Head.Base) {
		st.changeHead(f)
	}
	st.noteStack(f)
	// A webhook dates a change. A read only shows that it came after the last snapshot.
	changedAt := at
	if f.Cause == Read {
		changedAt = t.SeenAt
	}
	if t.Known && string(f.State) != t.State {
		t.ClosedAt, t.Routed = changedAt, false
		t.Toggled.At = max(t.Toggled.At, changedAt)
	}
	if f.Draft != t.Draft {
		t.DraftAt = changedAt
	}
	if t.Active && f.InstalledAt.Unix() > max(t.InstalledAt, st.Feed.Floor) {
		st.Feed.AwayFrom, st.Feed.Stale = st.listFrom(), true
	}
	t.InstalledAt = max(t.InstalledAt, f.InstalledAt.Unix())
	t.Known, t.SeenAt = true, max(t.SeenAt, at)
	t.PullRequest, t.Title, t.Author = f.PullRequest, f.Title, person(f.Author)
	t.State, t.Draft, t.Private = string(f.State), f.Draft, f.Private
	t.Quiet = containsMarker(f.Body, quietMarker)

	switch {
	case f.State == Merged:
		st.Merge = merge{}
		st.dropWaitingRuns(whyMerged)
	case f.State == Closed:
		st.cancelMerge(whyClosed)
	case f.Draft:
		st.cancelMerge(whyDraft)
	}
	// No event says for certain who changed a description.
	if description := (Source{Origin: FromDescription}); st.isGranting(description) && !st.stillGrants(description, f.Body) {
		st.endGrants(description)
	}
}

func (st *step) optsOut(f Snapshot) bool {
	optOut := st.policy.OptOut
	return slices.ContainsFunc(optOut.TitlePrefixes, func(prefix string) bool { return strings.HasPrefix(f.Title, prefix) }) ||
		slices.ContainsFunc(optOut.DescriptionMarkers, func(marker string) bool { return containsMarker(f.Body, marker) })
}

// containsMarker ignores letter case and white space, as people retype markers by hand.
func containsMarker(text, marker string) bool {
	squeeze := func(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), "")) }
	return strings.Contains(squeeze(text), squeeze(marker))
}

// untouched tells whether a snapshot shows the thread as it was opened.
func (f Snapshot) untouched() bool {
	return f.Cause == Opened || f.UpdatedAt.Equal(f.CreatedAt)
}

// noteDescription takes the description's first line as the author's first command.
func (st *step) noteDescription(f Snapshot) {
	command := commands.Parse(f.Body, st.policy)
	if command.Kind == "" {
		return
	}
	// Someone else may have edited a description that was not seen as written.
	// That is worth the risk only for labels that block nothing.
	harmless := slices.Contains([]commands.Kind{commands.Type, commands.Urgent, commands.Backport}, command.Kind)
	st.noteCommand(pending{
		Stamp:      stamp{At: f.CreatedAt.Unix(), Origin: string(FromDescription)},
		By:         person(f.Author),
		Body:       f.Body,
		Unverified: !f.untouched() && !harmless,
	}, digest(command))
}

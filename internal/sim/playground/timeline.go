package playground

import (
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// entry is a comment, a stretch of label changes, or another act.
type entry struct {
	// Index never changes, so that a page keeps the entry's nodes.
	Index int
	Kind  fakegithub.ActivityKind
	Actor string
	// Role is the actor's, or "bot".
	Role string
	Time time.Time
	// Text is the activity's.
	Text           string
	Comment        fakegithub.Comment
	Added, Removed []string
}

func (s *site) timeline(thread *fakegithub.Thread) (entries []entry) {
	standing := map[int64]fakegithub.Comment{}
	activities := s.GitHub.Activities(0)
	for _, comment := range thread.Comments() {
		standing[comment.ID] = comment
	}
	for i, a := range activities {
		if a.Number != thread.Number() || a.Repo != s.Repo.FullName() {
			continue
		}
		e := entry{Index: i, Kind: a.Kind, Actor: a.Actor, Role: s.roleOf(a), Time: a.Time, Text: a.Text}
		switch a.Kind {
		case fakegithub.Commented:
			if e.Comment = standing[a.ID]; e.Comment.ID != 0 {
				entries = append(entries, e)
			}
		case fakegithub.Labeled, fakegithub.Unlabeled:
			e.Kind = fakegithub.Labeled
			if last := len(entries) - 1; last < 0 || entries[last].Kind != e.Kind || entries[last].Actor != e.Actor {
				entries = append(entries, e)
			}
			entries[len(entries)-1].relabel(a)
		case fakegithub.Opened, fakegithub.Pushed, fakegithub.Merged, fakegithub.Closed, fakegithub.Reopened:
			entries = append(entries, e)
		}
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.Kind == fakegithub.Labeled && len(e.Added)+len(e.Removed) == 0 })
}

// relabel leaves out a label that came and went within the entry.
func (e *entry) relabel(a fakegithub.Activity) {
	same, opposite := &e.Added, &e.Removed
	if a.Kind == fakegithub.Unlabeled {
		same, opposite = opposite, same
	}
	if i := slices.Index(*opposite, a.Text); i >= 0 {
		*opposite = slices.Delete(*opposite, i, i+1)
	} else {
		*same = append(*same, a.Text)
	}
}

func (s *site) roleOf(a fakegithub.Activity) string {
	if a.ByBot {
		return "bot"
	}
	for _, role := range s.Roles {
		if role.Login == a.Actor {
			return role.Name
		}
	}
	return ""
}

package labels

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/pleasetest/pleasetest/commands"
)

// stateVersion is raised, with a migration in UnmarshalJSON, whenever stored
// data would otherwise change its meaning.
const stateVersion = 1

// State is all that the bot remembers of one thread. The zero State is a thread
// of which nothing is known. A State is never changed: Apply returns a new one.
type State struct{ stored state }

// ThreadState is empty while nothing is known of the thread.
func (s State) ThreadState() ThreadState { return ThreadState(s.stored.Thread.State) }

// MarshalJSON returns the versioned form in which a State is stored.
func (s State) MarshalJSON() ([]byte, error) {
	s.stored.Version = stateVersion
	return json.Marshal(&s.stored)
}

// UnmarshalJSON reads what this or an earlier release stored.
func (s *State) UnmarshalJSON(data []byte) error {
	var stored state
	err := json.Unmarshal(data, &stored)
	if stored.Version > stateVersion {
		return fmt.Errorf("the thread was stored in format %d, and this pleasetest reads up to %d: upgrade it",
			stored.Version, stateVersion)
	}
	if err != nil {
		return fmt.Errorf("reading a stored thread: %w", err)
	}
	stored.Version = 0
	s.stored = stored
	return nil
}

// clone copies the collections that a step changes in place. Those inside their
// elements are shared, and so are only ever replaced.
func (s state) clone() state {
	s.Queue = slices.Clone(s.Queue)
	s.Runs = slices.Clone(s.Runs)
	s.Signatures = cloneMap(s.Signatures)
	s.Assigned = cloneMap(s.Assigned)
	s.Holds = cloneMap(s.Holds)
	s.Allowed = cloneMap(s.Allowed)
	s.Marks = cloneMap(s.Marks)
	s.Others = cloneMap(s.Others)
	s.Feed.Records = cloneMap(s.Feed.Records)
	s.Feed.Replies = cloneMap(s.Feed.Replies)
	return s
}

// cloneMap returns a copy that is never nil.
func cloneMap[K comparable, V any](m map[K]V) map[K]V {
	copied := make(map[K]V, len(m))
	maps.Copy(copied, m)
	return copied
}

// withEntry returns a copy of m that has one more entry.
func withEntry[V any](m map[string]V, key string, value V) map[string]V {
	m = cloneMap(m)
	m[key] = value
	return m
}

// without returns a copy of list that lacks the elements for which drop is true.
func without[T any](list []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), drop)
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K {
	return slices.Sorted(maps.Keys(m))
}

func sortedSet(list []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(list)))
}

func (a stamp) compare(b stamp) int {
	return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.ID, b.ID))
}

func (a stamp) before(b stamp) bool { return a.compare(b) < 0 }

func (a stamp) set() bool { return a != stamp{} }

func (a stamp) source() Source { return Source{Origin: Origin(a.Origin), ID: a.ID} }

// maxSetters bounds how many commands are remembered for one flag.
const maxSetters = 20

func (w flag) isSet() bool { return len(w.SetBy) > 0 }

// add records a command that sets the flag, unless a newer one has cleared it.
func (w flag) add(at stamp) flag {
	if at.before(w.Cleared) {
		return w
	}
	w.SetBy = append(slices.Clone(w.SetBy), at)
	slices.SortFunc(w.SetBy, stamp.compare)
	w.SetBy = w.SetBy[max(0, len(w.SetBy)-maxSetters):]
	return w
}

// clear drops the commands that are not newer than the one at.
func (w flag) clear(at stamp) flag {
	w.SetBy = without(w.SetBy, func(ask stamp) bool { return !at.before(ask) })
	if w.Cleared.before(at) {
		w.Cleared = at
	}
	return w
}

func (w flag) withdraw(source Source) flag {
	w.SetBy = without(w.SetBy, func(ask stamp) bool { return ask.source() == source })
	return w
}

func (r ref) String() string { return commands.Ref(r).String() }

func storeOther(o Other) other {
	return other{
		Ref: ref(o.Ref), State: string(o.State), RepoID: o.RepoID, InstallationID: o.InstallationID,
		Private: o.Private, CloneURL: o.CloneURL, Head: o.Head, Base: o.Base, BaseTip: o.BaseTip, SameRepository: o.SameRepository,
	}
}

func (o other) export() Other {
	return Other{
		Ref: commands.Ref(o.Ref), State: ThreadState(o.State), RepoID: o.RepoID, InstallationID: o.InstallationID,
		Private: o.Private, CloneURL: o.CloneURL, Head: o.Head, Base: o.Base, BaseTip: o.BaseTip, SameRepository: o.SameRepository,
	}
}

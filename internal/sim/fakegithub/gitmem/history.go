package gitmem

import (
	"cmp"
	"maps"
	"slices"
)

// ancestors returns a commit and all that it descends from; nothing for an unknown id.
func (s *Store) ancestors(id ID) map[ID]*Commit {
	seen := map[ID]*Commit{}
	for todo := []ID{id}; len(todo) > 0; todo = todo[1:] {
		if commit := s.commits[todo[0]]; commit != nil && seen[commit.ID] == nil {
			seen[commit.ID] = commit
			todo = append(todo, commit.Parents...)
		}
	}
	return seen
}

func olderFirst(a, b *Commit) int {
	return cmp.Or(cmp.Compare(a.generation, b.generation), cmp.Compare(a.ID, b.ID))
}

// MergeBase returns a best common ancestor of two commits, or nil if they have none.
func (s *Store) MergeBase(a, b ID) *Commit {
	var best *Commit
	ofA := s.ancestors(a)
	for id, commit := range s.ancestors(b) {
		if ofA[id] != nil && (best == nil || olderFirst(best, commit) < 0) {
			best = commit
		}
	}
	return best
}

// Between lists the commits that head has and base lacks, parents first.
func (s *Store) Between(base, head ID) []*Commit {
	commits := s.ancestors(head)
	for id := range s.ancestors(base) {
		delete(commits, id)
	}
	return slices.SortedFunc(maps.Values(commits), olderFirst)
}

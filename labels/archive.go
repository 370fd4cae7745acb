package labels

import "github.com/pleasetest/pleasetest/internal/text/lists"

// HoldsRun tells whether the thread can still show, follow or retest one of its runs.
func (s State) HoldsRun(number int) bool {
	_, holds := lists.Find(s.stored.Runs, func(r run) bool { return r.Number == number && !r.Pruned })
	return holds
}

// Archived returns the state of a closed thread whose runs are about to be deleted. Their results and overrides
// stand, but they cannot be retested. A merged pull request also forgets what would tell that a file has changed.
func (s State) Archived() State {
	stored := s.stored.clone()
	for i := range stored.Runs {
		stored.Runs[i].Pruned = true
	}
	if s.ThreadState() == Merged {
		stored.Content.Files = lists.Map(stored.Content.Files, func(f file) file { return file{Path: f.Path, Revision: f.Revision, Owners: f.Owners} })
	}
	return State{stored: stored}
}

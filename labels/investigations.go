package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/config"
)

// Investigated is the end of the investigation of a round that failed.
type Investigated struct {
	Run, Round int
	// AlsoInIB is that of RunEnded, now that the base has been run too.
	AlsoInIB bool
	// Redo says that a bad machine failed some of its jobs.
	Redo bool
}

// ReviseResult edits the result of a round, which said that the bot was looking into it.
type ReviseResult struct{ Run Run }

// RedoRun starts a new round with the jobs that a bad machine failed.
type RedoRun struct{ Run, Round int }

func (ReviseResult) effect() {}
func (RedoRun) effect()      {}

func (f Investigated) apply(st *step) {
	i := slices.IndexFunc(st.Runs, func(r run) bool { return r.Number == f.Run && r.Round == f.Round && r.Investigating })
	if i < 0 {
		return
	}
	r := &st.Runs[i]
	r.Investigating = false
	if f.AlsoInIB && st.acceptIBFailures(r) && r.isKind(PartialRun) {
		st.weighAgainstFullRun(*r, r.Failed)
	}
	st.emit(ReviseResult{Run: st.exportRun(*r)})
	if f.Redo {
		r.beginRound()
		st.emit(RedoRun{Run: r.Number, Round: r.Round})
	}
}

// acceptIBFailures overrides a failed run by itself, if the policy says so.
func (st *step) acceptIBFailures(r *run) (accepted bool) {
	if accepted = st.policy.AcceptIBFailures && (r.isKind(TestRun) || r.isKind(PartialRun)); accepted {
		r.Override = override{Reason: config.IBFailure}
	}
	return accepted
}

// endInvestigations spares the cards once nobody waits for an answer.
func (st *step) endInvestigations() {
	for i, r := range st.Runs {
		st.Runs[i].Investigating = r.Investigating && r.is(RunFailed) && r.Override.Reason == "" && st.isOpen()
	}
}

// abortInvestigations ends those of the runs that were asked for before an `abort`.
func (j *judging) abortInvestigations() (ended bool) {
	for i, r := range j.Runs {
		if r.Investigating && !j.stamp().before(r.Stamp) {
			j.Runs[i].Investigating, ended = false, true
		}
	}
	return ended
}

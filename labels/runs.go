package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// RunKind tells what a run is for.
type RunKind string

// The kinds of run.
const (
	TestRun     RunKind = "test"
	BuildRun    RunKind = "build"
	PrecheckRun RunKind = "precheck"
	// PartialRun is a test of the stages that were asked for by name.
	PartialRun RunKind = "partial"
)

// Phase tells how far a run has come.
type Phase string

// The phases of a run. It is waiting while the pre-check has not passed.
const (
	RunWaiting Phase = "waiting"
	RunStarted Phase = "started"
	RunPassed  Phase = "passed"
	RunFailed  Phase = "failed"
)

func (r run) is(phase Phase) bool      { return Phase(r.Phase) == phase }
func (r run) isKind(kind RunKind) bool { return RunKind(r.Kind) == kind }

func (r run) ended() bool { return r.is(RunPassed) || r.is(RunFailed) }

// beginRound takes a run's verdict back.
func (r *run) beginRound() {
	r.Round++
	r.Phase, r.Override, r.ResultUnannounced, r.Investigating = string(RunStarted), override{}, false, false
	r.FirstEndedAt, r.Jobs, r.JobsKnown = r.testedAt(), nil, false
}

func (r run) command() commands.Kind {
	if r.isKind(BuildRun) {
		return commands.Build
	}
	return commands.Test
}

func (r run) companions() []ref { return lists.Map(r.With, func(o other) ref { return o.Ref }) }

// onHead tells whether a run belongs to the pull request as it now is.
func (r *reading) onHead(run run) bool { return run.Epoch == r.Head.Epoch }

// decidingRuns returns the runs that the tests label follows: the required one if
// there is one, or else all the optional ones.
func (r *reading) decidingRuns() []run {
	tests := lists.Filter(r.Runs, func(run run) bool { return run.isKind(TestRun) && r.onHead(run) })
	return firstSet(lists.Filter(tests, r.isRequired), tests)
}

// isRequired uses the current policy, because a run for the branch's former target is not enough.
func (r *reading) isRequired(run run) bool {
	branch := r.branch()
	return run.Required && !run.Optional && branch != nil && run.Target == target(branch.Target)
}

func (r *reading) testStatus() Status {
	runs := r.decidingRuns()
	switch {
	case len(runs) == 0:
		return Pending
	case slices.ContainsFunc(runs, func(run run) bool { return run.is(RunWaiting) || run.is(RunStarted) }):
		return Started
	case slices.ContainsFunc(runs, func(run run) bool { return run.is(RunFailed) && run.Override.Reason == "" }):
		return Rejected
	}
	return Approved
}

// companions returns the pull requests that the block or a deciding run names.
func (r *reading) companions() []ref {
	refs := slices.Clone(r.Settings.Block.With)
	for _, run := range r.decidingRuns() {
		refs = append(refs, run.companions()...)
	}
	return distinct(refs)
}

// addRun numbers a run and puts it in the place of the one that it replaces.
func (st *step) addRun(added run) *run {
	st.RunCount++
	// A new test run allows an adopted pull request to merge automatically.
	st.Adopted.MergeSuspended = st.Adopted.MergeSuspended && !added.isKind(TestRun)
	added.Number, added.Round = st.RunCount, 1
	added.Epoch, added.Head, added.Base = st.Head.Epoch, st.Head.SHA, st.Head.Base
	added.Phase = string(RunWaiting)
	// Where pushes start tests, runs on older heads are of no more use to anyone.
	byPush := Origin(added.Stamp.Origin) == FromPush
	st.removeRuns(func(old run) bool {
		replaced := old.asksSame(added) || old.isSpentBy(added)
		return replaced || byPush && !st.onHead(old)
	}, CancelRun{Why: whyReplaced}, Done)
	st.Runs = append(st.Runs, added)
	return &st.Runs[len(st.Runs)-1]
}

// removeRuns drops runs, cancelling those that have started and giving a last
// verdict to those that waited.
func (st *step) removeRuns(drop func(run) bool, cancel CancelRun, verdict Verdict) {
	for _, old := range st.Runs {
		switch {
		case !drop(old):
		case old.is(RunStarted):
			cancel.Run = old.Number
			st.emit(cancel)
		case old.is(RunWaiting):
			st.answerLater(old.Stamp, old.By, old.command(), verdict, cancel.Why)
		}
	}
	st.Runs = without(st.Runs, drop)
}

func (st *step) dropWaitingRuns(why string) {
	st.removeRuns(func(r run) bool { return r.is(RunWaiting) }, CancelRun{Why: why}, Refused)
}

// dropRunsOfOldHead ends what belonged to the previous head. Tests that run go on, but no longer count.
func (st *step) dropRunsOfOldHead(newHead string) {
	st.removeRuns(func(r run) bool { return !r.is(RunStarted) || r.isKind(PrecheckRun) },
		CancelRun{Why: whyHeadMoved(newHead)}, Refused)
}

// cancelRunsOfClosed stops what runs for a pull request that is closed or merged. A request that waits costs
// nothing, so it stays for a reopening, and so does the need for a pre-check.
func (st *step) cancelRunsOfClosed() {
	if !st.policy.Rules.CancelOnClose || st.isOpen() || st.Thread.Stale && !st.isMerged() {
		return
	}
	why := whyCancelledByClosing
	if st.isMerged() {
		why = whyMerged
	}
	if precheck, _ := st.precheckRun(); precheck.is(RunStarted) {
		st.Head.PrecheckDue = true
	}
	st.removeRuns(func(r run) bool { return r.is(RunStarted) }, CancelRun{Aborted: true, Why: why}, Done)
}

func (st *step) start(r *run) {
	_, file := st.pipelineOf(*r)
	pipeline, _ := st.narrow(r) // a run that has none has been refused
	r.Phase, r.FileBroken = string(RunStarted), file.Broken()
	st.emit(StartRun{Run: st.exportRun(*r), Pipeline: pipeline, File: file, Paths: st.paths()})
}

func (st *step) releaseWaitingRuns() {
	if st.awaitsPrecheck() {
		return
	}
	for i := range st.Runs {
		r := &st.Runs[i]
		if !r.is(RunWaiting) || st.pipelineNeed(*r) != nil {
			continue
		}
		if whyNot := st.refit(r); whyNot != "" {
			st.answerLater(r.Stamp, r.By, r.command(), Refused, whyNot)
			continue
		}
		st.start(r)
		st.answerLater(r.Stamp, r.By, r.command(), Done, "")
	}
	st.Runs = without(st.Runs, func(r run) bool { return r.is(RunWaiting) && st.pipelineNeed(r) == nil })
}

// refit fits a run that has waited to the policy, which may have changed meanwhile.
func (r *reading) refit(waiting *run) (whyNot string) {
	if r.fitToPolicy(waiting); waiting.isKind(TestRun) && waiting.lacksFlavours() {
		return whyNoFlavour(waiting.GPUs, r.policy.GPUs)
	}
	if repo := r.lacksBeside(*waiting); repo != "" {
		return whyBesideSince(repo)
	}
	_, whyNot = r.narrow(waiting)
	return whyNot
}

func (f RunEnded) apply(st *step) {
	i := slices.IndexFunc(st.Runs, func(r run) bool { return r.Number == f.Run && r.Round == f.Round && r.is(RunStarted) })
	if i < 0 {
		return
	}
	r := &st.Runs[i]
	if f.Cancelled || !st.onHead(*r) {
		st.Runs = slices.Delete(st.Runs, i, i+1)
		return
	}
	r.Phase, r.EndedAt, r.FailedFlavours = string(RunFailed), st.now, f.FailedFlavours
	r.External, r.Optional, r.Failed = f.External, f.Optional, partsOf(f.FailedJobs)
	if f.Passed {
		r.Phase = string(RunPassed)
	}
	if r.Investigating = f.Investigating; !f.Passed && f.AlsoInIB {
		st.acceptIBFailures(r)
	}
	r.ResultUnannounced = !f.Passed || !r.isKind(PrecheckRun)
	st.weighAgainstFullRun(*r, partsOf(f.PassedJobs))
}

func (f RunReopened) apply(st *step) {
	for i, r := range st.Runs {
		if r.Number == f.Run && r.Round == f.Round && r.ended() {
			st.Runs[i].beginRound()
		}
	}
}

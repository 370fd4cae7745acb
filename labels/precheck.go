package labels

import "github.com/pleasetest/pleasetest/internal/text/lists"

// precheckRun returns the pre-check of the present head, if one was started.
func (r *reading) precheckRun() (run, bool) {
	return lists.Find(r.Runs, func(run run) bool { return run.isKind(PrecheckRun) && r.onHead(run) })
}

// precheckStatus is empty where the branch requires no pre-check.
func (r *reading) precheckStatus() Status {
	if branch := r.branch(); branch == nil || !branch.PrecheckRequired {
		return ""
	}
	switch run, _ := r.precheckRun(); Phase(run.Phase) {
	case RunPassed:
		return Approved
	case RunFailed:
		return Rejected
	}
	return Pending
}

// awaitsPrecheck tells whether runs and announcements wait for the pre-check.
func (r *reading) awaitsPrecheck() bool {
	status := r.precheckStatus()
	return status != "" && status != Approved
}

func (st *step) startDuePrecheck() {
	if !st.Head.PrecheckDue || st.oversize() != nil {
		return
	}
	st.Head.PrecheckDue = false
	if _, started := st.precheckRun(); st.awaitsPrecheck() && !started {
		st.startPrecheck(run{BaseTip: st.Content.BaseTip, By: st.Thread.Author})
	}
}

func (st *step) startPrecheck(r run) {
	r.Kind, r.Target = string(PrecheckRun), target(st.branch().Target)
	st.start(st.addRun(r))
}

func (j *judging) precheck() *outcome {
	if stop := j.requireFreshRead(); stop != nil {
		return stop
	}
	if stop := j.mayRun(); stop != nil {
		return stop
	}
	if j.branch().Precheck == nil {
		return refuse(whyNoPrecheck(j.Head.Base))
	}
	tip, stop := j.baseTip()
	if stop != nil {
		return stop
	}
	j.startPrecheck(run{Stamp: j.stamp(), By: j.by(), BaseTip: tip})
	return done()
}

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

// duePrecheck returns the one that a push asks for, if it has yet to start.
func (r *reading) duePrecheck() (run, bool) {
	_, started := r.precheckRun()
	due := r.Head.PrecheckDue && r.oversize() == nil && r.awaitsPrecheck() && !started
	return run{Kind: string(PrecheckRun), BaseTip: r.Content.BaseTip, By: r.Thread.Author}, due
}

func (st *step) startDuePrecheck() {
	precheck, due := st.duePrecheck()
	if st.oversize() != nil || due && st.pipelineNeed(precheck) != nil {
		return
	}
	if st.Head.PrecheckDue = false; due {
		st.startPrecheck(precheck)
	}
}

func (st *step) startPrecheck(r run) {
	r.Target = target(st.branch().Target)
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
	planned := run{Kind: string(PrecheckRun), Stamp: j.stamp(), By: j.by(), BaseTip: tip}
	if stop := j.requirePipeline(planned); stop != nil {
		return stop
	}
	j.startPrecheck(planned)
	return done()
}

package labels

import "slices"

// clockSlack is how many seconds GitHub's clock and ours may differ.
const clockSlack = 5

// mayRun refuses what cannot be tested now, or could not when the command was written.
func (j *judging) mayRun() *outcome {
	switch {
	case j.isMerged():
		return refuse(whyMerged)
	case !j.isOpen() || j.stamp().At < j.Thread.ClosedAt:
		return refuse(whyClosed)
	case j.standing() == Misdirected:
		return refuse(whyMisdirected(j.Head.Base, j.branch()))
	case j.oversize() != nil:
		return &outcome{verdict: Refused, why: whyOversize(j.oversize()), who: j.mayWaive(j.oversize())}
	}
	return nil
}

// mayRunOnHead adds head binding to mayRun, for commands that express trust in the code.
func (j *judging) mayRunOnHead() *outcome {
	if stop := j.bindToHead(); stop != nil {
		return stop
	}
	return j.mayRun()
}

func (j *judging) request(kind RunKind) *outcome {
	if stop := j.mayRunOnHead(); stop != nil {
		return stop
	}
	options := j.command.Options
	planned := j.plan(options)
	if planned.Kind = string(kind); len(options.Stages) > 0 {
		planned.Kind, planned.Stages, planned.GPUs = string(PartialRun), options.Stages, firstSet(options.GPUs, planned.GPUs)
	}
	if planned.isKind(TestRun) && planned.lacksFlavours() {
		return refuse(whyNoFlavour(planned.GPUs, j.policy.GPUs))
	}
	var stop *outcome
	if planned.With, stop = j.lookUp(firstSet(storeRefs(options.With), j.Settings.Block.With)); stop != nil {
		return stop
	}
	if planned.BaseTip, stop = j.baseTip(); stop != nil {
		return stop
	}
	if slices.ContainsFunc(planned.With, func(o other) bool { return o.Head == j.Head.SHA && o.Base == j.Head.Base }) {
		return refuse(whyOwnCompanion)
	}
	if planned.Beside, stop = j.pinBeside(); stop != nil {
		return stop
	}
	if stop := j.requirePipeline(planned); stop != nil {
		return stop
	}
	if stop := j.checkPartial(&planned); stop != nil {
		return stop
	}
	planned.Stamp, planned.By = j.stamp(), j.by()
	if j.superseded(planned) {
		return done()
	}
	j.remember(planned.With)
	added := j.addRun(planned)
	if j.awaitsPrecheck() {
		// The pre-check may have been cancelled, or required only since the last push.
		j.Head.PrecheckDue = true
		return &outcome{verdict: Waiting, why: whyAwaitsPrecheck}
	}
	j.start(added)
	if len(added.LeftOut) > 0 {
		return &outcome{verdict: Done, why: whyLeftOut(added.LeftOut), reply: true}
	}
	return done()
}

// superseded tells whether a late request has been answered by a newer one or by an abort.
// A push gives way to any request for the same run.
func (j *judging) superseded(planned run) bool {
	return planned.Stamp.before(j.Aborted) || slices.ContainsFunc(j.Runs, func(r run) bool {
		return r.asksSame(planned) && j.onHead(r) &&
			(planned.Stamp.before(r.Stamp) || Origin(planned.Stamp.Origin) == FromPush)
	})
}

func (j *judging) abort() *outcome {
	stops := func(r run) bool {
		return (r.is(RunStarted) || r.is(RunWaiting)) && !r.isKind(PrecheckRun) && !j.stamp().before(r.Stamp)
	}
	// A refused abort is recorded too, because the request that it stops may be delivered later.
	if j.Aborted.before(j.stamp()) {
		j.Aborted = j.stamp()
	}
	if investigated := j.abortInvestigations(); !j.abortQueued() && !investigated && !slices.ContainsFunc(j.Runs, stops) {
		return refuse(whyNothingRuns)
	}
	j.removeRuns(stops, CancelRun{Aborted: true, Why: whyAborted(j.by().Login)}, Withdrawn)
	return done()
}

// failedBefore tells whether a run had failed when the command was written.
func (j *judging) failedBefore(r run) bool {
	return r.is(RunFailed) && j.onHead(r) && r.Stamp.before(j.stamp()) && r.EndedAt <= j.stamp().At+clockSlack
}

func (j *judging) override() *outcome {
	if stop := j.bindToHead(); stop != nil {
		return stop
	}
	failed := without(j.decidingRuns(), func(r run) bool { return !j.failedBefore(r) })
	if len(failed) == 0 && slices.ContainsFunc(j.partialRuns(), j.failedBefore) {
		return refuse(whyPartialNotOverridden)
	}
	if len(failed) == 0 {
		return refuse(whyNothingToOverride(j.Head.SHA))
	}
	if slices.ContainsFunc(failed, func(r run) bool { return r.FileBroken }) {
		return refuse(whyNoJobRan)
	}
	for i, r := range j.Runs {
		covered := slices.ContainsFunc(failed, func(f run) bool { return f.Number == r.Number })
		if covered && !j.stamp().before(r.Override.Stamp) {
			j.Runs[i].Override = override{Stamp: j.stamp(), Reason: j.command.Reason, By: j.by().Login}
		}
	}
	return done()
}

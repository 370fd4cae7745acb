// Package labels is the state machine of a pull request or issue: signatures,
// holds, runs and the merge, and the labels that follow from them.
//
// It is pure. Apply takes a state, a fact and a policy, and returns the new state,
// what must be done, and what it must know to go on. State.View gives the one
// value from which labels, comments, checks and pages are rendered.
package labels

import (
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
)

// Result is what follows from a fact.
type Result struct {
	State   State
	Effects []Effect
	// Need, if not nil, is what to fetch and apply next. It need not be stored:
	// any later fact returns it again until it is answered.
	Need Need
}

// Apply applies one fact. The time only ends waits and paces replies: the order
// of commands and pushes comes from the times inside the facts.
func Apply(current State, fact Fact, policy *config.Repository, now time.Time) Result {
	st := &step{reading: reading{state: current.stored.clone(), policy: policy}, now: now.Unix()}
	st.endFutureWaits()
	st.followPolicy()
	fact.apply(st)
	if st.lacking != nil {
		return Result{State: current, Need: st.lacking}
	}
	need := st.advance()
	st.followQueue()
	st.followWaivers()
	st.noteBlockers()
	if !st.reloading {
		st.endStall(need)
		st.WakeAt = st.nextWake()
	}
	return Result{State: State{stored: st.state}, Effects: st.effects, Need: need}
}

// reading answers questions about a state under a policy, without changing it.
type reading struct {
	state
	policy *config.Repository
	// owners caches the categories of Content.Files, by index.
	owners [][]string
}

// step applies one fact to a copy of the state, and collects the effects.
type step struct {
	reading
	now     int64
	effects []Effect
	// reloading keeps the step from judging commands and starting runs.
	reloading bool
	// failure is the reason why the look-up that was last asked for failed.
	failure string
	// newestBase is the tip of the base branch, if this fact has brought it.
	newestBase string
	// lacking is what a fact needs before it can be applied at all.
	lacking Need
}

func (st *step) emit(effect Effect) { st.effects = append(st.effects, effect) }

// advance makes all the progress that needs no further look-up.
func (st *step) advance() Need {
	defer st.endInvestigations()
	st.dropImpossibleMerge()
	if st.reloading {
		return st.reload()
	}
	st.cancelRunsOfClosed()
	// The jobs come first, since they are known even while GitHub does not answer.
	if need := st.jobsNeed(); need != nil {
		st.announceResults()
		return need
	}
	if st.Unread.paused {
		return st.advancePaused()
	}
	if need := st.threadNeed(); need != nil {
		return need
	}
	if !st.Thread.Known {
		return nil
	}
	st.route()
	if need := st.renewWaitingRuns(); need != nil {
		return need
	}
	st.applyAutomaticRules()
	if need := st.judgeQueue(); need != nil {
		return need
	}
	if need := st.readDuePipelines(); need != nil {
		return need
	}
	if need := st.recheck(); need != nil {
		return need
	}
	st.announceUnlessRestored()
	st.forgetUnreferenced()
	st.forgetUnusedVersions()
	return nil
}

// threadNeed returns what must be known before any command can be judged.
func (st *step) threadNeed() Need {
	waiting := len(st.Queue) > 0
	switch {
	case !st.Thread.Known && (waiting || st.Thread.Stale):
		return NeedThread{}
	case !st.Thread.Known:
		return nil
	case st.Feed.Stale || waiting && st.Feed.Seen < st.Feed.Reported:
		return NeedComments{
			Since:   time.Unix(st.listFrom(), 0).UTC(),
			Reviews: st.Thread.PullRequest && st.policy.Rules.ReviewsSign,
		}
	case st.Thread.Stale && st.now >= st.Head.Doubt.RetryAt:
		return NeedThread{}
	case st.wantsContent():
		return NeedContent{Head: st.Head.SHA, Base: st.Head.Base, MaxFiles: st.maxFiles()}
	}
	return nil
}

// applyAutomaticRules does what needs no command: it ends outdated signatures, sets the milestone and starts waiting runs.
func (st *step) applyAutomaticRules() {
	if st.Merge.RetryAt <= st.now {
		st.Merge.RetryAt = 0
	}
	if st.Merge.AgainAt <= st.now {
		st.Merge.AgainAt = 0
	}
	if st.isOpen() && st.standing() == Ready {
		st.Thread.Active = true
	}
	if st.standing() != Ready || !st.contentCurrent() || st.isMerged() {
		return
	}
	st.lapseUncovered()
	if st.isOpen() && st.Thread.PullRequest {
		st.setMilestone()
		st.startDuePrecheck()
		st.releaseWaitingRuns()
	}
}

// nextWake returns when the first wait ends, or 0. An expired wait is blocked by something else, so waking for it
// would be a busy loop.
func (st *step) nextWake() int64 {
	times := []int64{st.Head.Doubt.RetryAt}
	if st.isOpen() {
		times = append(times, st.Merge.RetryAt, st.Merge.AgainAt, st.Recheck.Answers.RetryAt, st.PipelineFiles.RetryAt)
	}
	for _, p := range st.Queue {
		times = append(times, st.movingUntil(), p.RetryAt, p.HeadWait)
	}
	if times = without(times, func(at int64) bool { return at <= st.now }); len(times) == 0 {
		return 0
	}
	return slices.Min(times)
}

func (Tick) apply(st *step) { st.Unread.paused = false }

func (Refresh) apply(st *step) {
	st.Thread.Stale, st.Head.Doubt.RetryAt = true, 0
	st.Feed.Stale = true
	st.Recheck.begin()
}

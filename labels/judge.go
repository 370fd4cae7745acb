package labels

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
)

const (
	// One account gets at most maxReplies replies on a thread in replyWindow seconds.
	maxReplies  = 3
	replyWindow = 300
	// A failed look-up is tried again after firstRetry seconds, doubling up to lastRetry.
	firstRetry = 15
	lastRetry  = 600
	// maxDelayed is how many of one account's commands wait for a look-up.
	maxDelayed = 20
)

// judging is one command that is being checked and carried out.
type judging struct {
	*step
	pending *pending
	command commands.Command
}

// outcome is the result of judging a command: a verdict, no answer, a need or a wait. A handler changes nothing
// before it returns a need or a wait.
type outcome struct {
	verdict Verdict
	why     string
	who     config.People
	retry   string
	reply   bool

	need      Need
	waitUntil int64
}

func done() *outcome             { return &outcome{verdict: Done} }
func noAnswer() *outcome         { return &outcome{} }
func refuse(why string) *outcome { return &outcome{verdict: Refused, why: why} }

func (j *judging) stamp() stamp { return j.pending.Stamp }
func (j *judging) by() person   { return j.pending.By }

func (st *step) enqueue(p pending) {
	if st.predatesAdoption(p.Stamp) {
		return
	}
	st.Queue = append(st.Queue, p)
	slices.SortStableFunc(st.Queue, func(a, b pending) int { return a.Stamp.compare(b.Stamp) })
}

// judgeQueue judges commands in the order written. One whose look-up has failed holds up its writer's
// later commands and a merge, but nobody else. A stall holds up everyone's. Neither stops those that go ahead.
func (st *step) judgeQueue() Need {
	if st.now < st.movingUntil() {
		return nil
	}
	// delayed holds the failures that each writer's commands wait for, and noneAhead the writers for whom one that would go ahead waits too.
	delayed, noneAhead := map[int64][]string{}, map[int64]bool{}
	for i := 0; i < len(st.Queue); {
		p, length := st.Queue[i], len(st.Queue)
		j := &judging{step: st, pending: &p, command: st.parse(p.Body)}
		ahead := delayed[p.By.ID]
		failure, stalled := st.stall()
		var result *outcome
		switch {
		case p.Failure != "" && st.now < p.RetryAt:
			failure, noneAhead[p.By.ID] = p.Failure, noneAhead[p.By.ID] || j.goesAhead()
		case p.Rejects != nil && ThreadState(st.Thread.State) == Closed && !st.contentCurrent():
			// Its changes are read if it is reopened.
			i++
			continue
		case !stalled && len(ahead) == 0:
			result = j.judge()
		case len(ahead) >= maxDelayed && p.Failure == "" && (!j.goesAhead() || noneAhead[p.By.ID]):
			result = refuse(whyTooManyWait)
		case !noneAhead[p.By.ID]:
			result = j.judgeAhead()
		}
		switch {
		case result == nil:
			j.wait(cmp.Or(append([]string{failure}, ahead...)...))
			st.Queue[i], delayed[p.By.ID] = p, append(ahead, p.Failure)
			i++
		case result.need != nil && st.failure != "":
			j.delay()
			st.Queue[i] = p
		case result.need != nil || result.waitUntil != 0:
			p.RetryAt = 0
			st.Queue[i] = p
			return result.need
		default:
			dropped := length - len(st.Queue) // by an abort
			st.Queue = slices.Delete(st.Queue, i-dropped, i-dropped+1)
			if p.Rejects == nil || result.verdict != Done {
				j.answer(result)
			}
			if !st.Unread.paused {
				st.applyAutomaticRules()
			}
			if dropped > 0 {
				// Nothing else would wake the commands that waited behind those.
				return st.judgeQueue()
			}
		}
	}
	return nil
}

// delay puts off the command whose look-up has just failed.
func (j *judging) delay() {
	p := j.pending
	p.RetryAt = j.retryAt(p.Failures)
	p.Failures++
	j.wait(j.failure)
	j.failure = ""
}

func (st *step) retryAt(failures int) int64 {
	return st.now + min(int64(firstRetry)<<min(failures, 10), lastRetry)
}

// wait keeps a command back, and says so once if there is a failure to name.
func (j *judging) wait(failure string) {
	p := j.pending
	if p.Failure == "" && failure != "" && p.Rejects == nil && j.standing() != Ignored {
		j.answer(&outcome{verdict: Waiting, why: whyDelayed(p.By.Login, failure)})
	}
	// The head may change during the wait, so earlier reads are discarded.
	p.Failure, p.Read, p.BaseTips, p.Others, p.Beside, p.Tests = cmp.Or(failure, p.Failure), false, nil, nil, nil, nil
}

func (j *judging) judge() *outcome {
	switch {
	case j.command.Kind == "":
		return noAnswer()
	case j.predatesRestore(*j.pending):
		return j.judgeAgain()
	}
	return j.judgeOnce()
}

func (j *judging) judgeOnce() *outcome {
	mistake := j.command.Mistake
	if j.standing() == Ignored && !j.revertsUnread() {
		return j.judgeOnIgnoredThread()
	}
	if stop := j.checkRights(); stop != nil {
		return stop
	}
	switch {
	case j.pending.Unverified:
		return &outcome{verdict: Unclear, why: whyUnverified}
	case mistake != nil && mistake.Guess:
		return &outcome{verdict: Unclear}
	case mistake != nil:
		return &outcome{verdict: Refused}
	case j.isMerged() && slices.Contains([]commands.Kind{commands.Approve, commands.Reject, commands.Assign, commands.Unassign}, j.command.Kind):
		return refuse(whyFinal)
	}
	return j.handle()
}

// judgeOnIgnoredThread answers nothing on an ignored thread. Holds and rejections still
// count there, or an author could dodge them by opting out for a while.
func (j *judging) judgeOnIgnoredThread() *outcome {
	objection := slices.Contains([]commands.Kind{commands.Hold, commands.Unhold, commands.Reject}, j.command.Kind)
	if !objection || j.isMerged() || j.command.Mistake != nil || j.pending.Unverified {
		return noAnswer()
	}
	result := j.checkRights()
	if result == nil {
		result = j.handle()
	}
	return &outcome{need: result.need}
}

var handlers = map[commands.Kind]func(*judging) *outcome{
	commands.Approve:        func(j *judging) *outcome { return j.sign(Approved) },
	commands.Reject:         func(j *judging) *outcome { return j.sign(Rejected) },
	commands.Assign:         (*judging).assign,
	commands.Unassign:       (*judging).unassign,
	commands.Hold:           (*judging).hold,
	commands.Unhold:         (*judging).unhold,
	commands.Test:           func(j *judging) *outcome { return j.request(TestRun) },
	commands.Build:          func(j *judging) *outcome { return j.request(BuildRun) },
	commands.Retest:         (*judging).retest,
	commands.Enable:         (*judging).enable,
	commands.IgnoreChecks:   (*judging).ignoreChecks,
	commands.TestParameters: (*judging).setParameters,
	commands.Abort:          (*judging).abort,
	commands.Override:       (*judging).override,
	commands.Quarantine:     (*judging).quarantine,
	commands.Unquarantine:   (*judging).unquarantine,
	commands.Allow:          (*judging).allow,
	commands.Precheck:       (*judging).precheck,
	commands.Type:           (*judging).setTypes,
	commands.Urgent:         (*judging).urgent,
	commands.Backport:       (*judging).backport,
	commands.Merge:          (*judging).merge,
	commands.Close:          func(j *judging) *outcome { return j.setOpen(false) },
	commands.Reopen:         func(j *judging) *outcome { return j.setOpen(true) },
	commands.Revert:         (*judging).revert,
	commands.AllowCommits:   func(j *judging) *outcome { return j.waiveLimit(j.commitExcess(), &j.Thread.CommitsAllowed) },
	commands.AllowFiles:     func(j *judging) *outcome { return j.waiveLimit(j.fileExcess(), &j.Thread.FilesAllowed) },
	commands.Help:           (*judging).inform,
	commands.Status:         (*judging).inform,
}

func (j *judging) handle() *outcome {
	if handler, ok := handlers[j.command.Kind]; ok {
		return handler(j)
	}
	return refuse(whyUnhandled)
}

func (*judging) inform() *outcome { return &outcome{verdict: Done, reply: true} }

func (j *judging) answer(result *outcome) {
	// A push is only an implicit request, so its refusal is reported only where that is asked for.
	if result.verdict == "" || Origin(j.stamp().Origin) == FromPush && result.verdict != Done && !result.reply {
		return
	}
	reply := result.reply || result.verdict == Refused || result.verdict == Unclear
	j.emit(Answer{
		Source: j.stamp().source(), To: Person(j.by()), Command: j.command, Head: j.Head.SHA,
		Verdict: result.verdict, Reply: reply && j.mayReply(j.by()),
		Why: result.why, Who: result.who, Retry: result.retry,
	})
}

// answerLater changes the answer to a command that was judged earlier.
func (st *step) answerLater(given stamp, to person, kind commands.Kind, verdict Verdict, why string) {
	if origin := Origin(given.Origin); origin == FromPush || origin == fromRepeat {
		return
	}
	st.emit(Answer{
		Source: given.source(), To: Person(to), Command: commands.Command{Kind: kind}, Head: st.Head.SHA,
		Verdict: verdict, Reply: verdict == Refused && st.mayReply(to), Why: why,
	})
}

// mayReply counts a reply to someone, unless they have had enough.
func (st *step) mayReply(to person) bool {
	// Two bots that answer each other would never stop.
	if strings.HasSuffix(to.Login, "[bot]") {
		return false
	}
	for id, times := range st.Feed.Replies {
		st.Feed.Replies[id] = without(times, func(at int64) bool { return at <= st.now-replyWindow })
		if len(st.Feed.Replies[id]) == 0 {
			delete(st.Feed.Replies, id)
		}
	}
	if len(st.Feed.Replies[to.ID]) >= maxReplies {
		return false
	}
	st.Feed.Replies[to.ID] = append(st.Feed.Replies[to.ID], st.now)
	return true
}

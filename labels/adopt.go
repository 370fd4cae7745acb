package labels

import (
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/commands"
)

// Adoption replaces a thread's decisions with those that another bot left there. It replies to nobody, announces
// nothing and merges nothing. Its effects are Findings, a CancelRun for each of this bot's runs, and a StartRun for
// each of the other's that is still running.
//
// While it lacks something, Apply returns the state unchanged, with a Need. Add
// the answer to Answers and apply it again. Once applied, its Need is NeedComments.
type Adoption struct {
	// At is the time of the adoption. No command written before it is carried out.
	At time.Time
	// Snapshot is a Read of a thread that was opened by then.
	Snapshot Snapshot
	// LookedAt is the time of the other bot's last write. SawHead says that it wrote on the current head.
	LookedAt time.Time
	SawHead  bool
	// HeadSince, if not zero, is a time from which the head is known to have been there.
	HeadSince time.Time
	// StaleReason, if not empty, says why the labels may describe an earlier head.
	StaleReason string `json:"Doubt"` // as the audit trail has it
	// Labels are the ones that can be trusted.
	Labels []string
	// Comments are people's, up to At, oldest first. Unanswered holds the ids of
	// those that the other bot never got to.
	Comments   []Comment
	Unanswered []int64
	// Holders are those whose hold it announced.
	Holders []Person
	// Reported are the runs that it reported on this head.
	Reported []AdoptedRun
	Answers  []Fact
}

// Finding is one thing that an Adoption has taken (Done), has left (Refused), or
// that has to be written again because nobody answered it (Waiting).
type Finding struct {
	Subject string
	Verdict Verdict
	Why     string
	// CommentID is that of the comment behind it, or 0.
	CommentID int64
}

func (Finding) effect() {}

const (
	// fromAdoption is the origin of a decision whose only evidence is a label.
	fromAdoption = "adoption"
	// unknownLogin is the author of such a decision. It is not a valid GitHub login.
	unknownLogin = "(unknown)"
)

// adopting applies an Adoption to a copy of the state, which is discarded if a look-up is missing.
type adopting struct {
	*step
	Adoption
	// answered holds the answers to the look-ups, as each old command gets them.
	answered pending
	old      []oldCommand
	findings []Finding
	// ignored are the commands that got no answer, and that the adoption does not carry out.
	ignored []oldCommand
}

type oldCommand struct {
	pending
	command    commands.Command
	unanswered bool
	// editedAt is 0 if it stands as written.
	editedAt int64
	// settings are those in force when it was written.
	settings settings
}

func (f Adoption) apply(st *step) {
	a := &adopting{step: &step{reading: reading{state: st.clone(), policy: st.policy}, now: st.now}, Adoption: f}
	stages := []func() Need{a.begin, a.takeCommands, a.takeCategories, a.takeRuns, a.takeSignatures, a.findIgnored}
	for _, stage := range stages {
		if st.lacking = stage(); st.lacking != nil {
			return
		}
	}
	a.takeHolds()
	a.takeMarks()
	a.finish()
	for _, r := range st.Runs {
		if r.is(RunStarted) {
			st.emit(CancelRun{Run: r.Number, Why: whyAdopted})
		}
	}
	st.reading = a.reading
	for _, r := range st.Runs {
		if r.is(RunStarted) {
			st.emit(StartRun{Run: st.exportRun(r), Pipeline: st.serverPipeline(r), Paths: st.paths()})
		}
	}
	for _, finding := range a.findings {
		st.emit(finding)
	}
}

// begin keeps the thread, its head and its content, and clears every decision.
func (a *adopting) begin() Need {
	snapshot, at := a.Snapshot, a.At.Unix()
	snapshot.apply(a.step)
	was := a.state
	a.state = state{Thread: was.Thread, Head: was.Head, Content: was.Content, RunCount: was.RunCount, Restore: restore{At: was.Restore.At}}.clone()
	t := &a.Thread
	t.Active, t.CommitsAllowed, t.FilesAllowed, t.Stale = false, false, false, was.Head.Doubt.SHA != ""
	if snapshot.Head != a.Head.SHA {
		// What was read with the snapshot is about a head that a push has replaced.
		a.StaleReason, a.Reported = whyPushedSinceLook(a.Head.SHA), nil
	}
	t.InstalledAt = max(t.InstalledAt, at)
	a.Adopted = adopted{Until: stamp{At: at}, Epoch: a.Head.Epoch}
	if !a.LookedAt.IsZero() {
		a.Adopted.LastWriteAt = a.LookedAt.Unix()
	}
	a.checkHeadTimes()

	a.Queue = []pending{{Read: true}}
	for _, answer := range a.Answers {
		answer.apply(a.step)
	}
	a.answered, a.Queue = a.Queue[0], nil
	// Even a closed pull request needs its content: without it no signature could outlive the reopening.
	if a.branch() != nil && !a.contentCurrent() && a.failure == "" && ThreadState(t.State) != Merged {
		return NeedContent{Head: a.Head.SHA, Base: a.Head.Base, MaxFiles: a.maxFiles()}
	}

	a.note(pending{Stamp: stamp{At: snapshot.CreatedAt.Unix(), Origin: string(FromDescription)}, By: t.Author, Body: snapshot.Body}, 0)
	for _, c := range a.Comments {
		var editedAt int64
		if c.UpdatedAt.After(c.CreatedAt) {
			editedAt = c.UpdatedAt.Unix()
		}
		a.note(c.asPending(c.CreatedAt.Unix()), editedAt)
		a.Adopted.Until.ID = max(a.Adopted.Until.ID, c.ID)
	}
	return nil
}

// checkHeadTimes combines the pushes that this bot has seen with what the caller knows of the head.
func (a *adopting) checkHeadTimes() {
	h, looked := &a.Head, a.Adopted.LastWriteAt
	unseen := h.OtherAt > looked || h.OtherAt != 0 && h.Since >= looked && !a.SawHead
	if unseen && a.StaleReason == "" {
		a.StaleReason = whyPushedSinceLook(h.SHA)
	}
	if since := a.HeadSince.Unix(); !a.HeadSince.IsZero() && since >= h.OtherAt {
		h.Since = min(h.Since, since)
	}
}

func (a *adopting) note(p pending, editedAt int64) {
	if command := commands.Parse(p.Body, a.policy); command.Kind != "" {
		// An edit may have made an objection of a comment that the other bot had read.
		objects := command.Kind == commands.Hold || command.Kind == commands.Assign
		unanswered := slices.Contains(a.Unanswered, p.Stamp.ID) || objects && editedAt > a.Adopted.LastWriteAt
		a.old = append(a.old, oldCommand{pending: p, command: command, unanswered: unanswered, editedAt: editedAt})
	}
}

// judging prepares an old command to be judged. Its answer is not sent.
func (a *adopting) judging(c oldCommand) *judging {
	p := a.answered
	p.Stamp, p.By, p.Body = c.Stamp, c.By, c.Body
	return &judging{step: a.step, pending: &p, command: c.command}
}

// lastBy returns the newest old command that fits and whose writer had the right to it.
func (a *adopting) lastBy(fits func(oldCommand) bool) (oldCommand, bool, Need) {
	for _, c := range slices.Backward(a.old) {
		// The other bot knows no partial runs.
		if c.command.Mistake != nil || len(c.command.Options.Stages) > 0 || !fits(c) {
			continue
		}
		if stop := a.judging(c).checkRights(); stop == nil {
			return c, true, nil
		} else if stop.need != nil {
			return oldCommand{}, false, stop.need
		}
	}
	return oldCommand{}, false, nil
}

func (a *adopting) hasLabel(name string) bool { return slices.Contains(a.Labels, lower(name)) }

// byLabel is the stamp of a decision that has a label but no comment. Every later command is newer.
func (a *adopting) byLabel() stamp { return stamp{At: a.At.Unix(), Origin: fromAdoption} }

func (a *adopting) find(verdict Verdict, subject, why string, given stamp) {
	a.findings = append(a.findings, Finding{Subject: subject, Verdict: verdict, Why: why, CommentID: given.ID})
}

// finish records the other bot's announcements and actions, so that they are not repeated.
func (a *adopting) finish() {
	t, at := &a.Thread, a.At.Unix()
	t.Routed, t.RoutedAt = a.isOpen(), 0
	t.Active = a.isOpen() && a.standing() == Ready
	a.Head.PrecheckDue, a.Head.AutoTested = a.precheckDue(), a.Head.OtherAt <= at
	a.Feed.Floor = at
	// A thread that neither bot handles yet is welcomed once it is handled.
	handled := a.standing() == Ready || len(a.Labels) > 0
	a.Announced = announced{Welcome: handled && !t.Draft, Head: a.Head.SHA, Categories: a.required()}
	if branch := a.branch(); branch != nil {
		a.Announced.Milestone = branch.Milestone
	}
	a.announceOversize()
	a.announceAssignments()
	a.announceHolds()
	a.announceSigned()
	a.forgetUnreferenced()
	if t.PullRequest {
		a.Adopted.MergeSuspended = a.wouldMergeIfOpen()
	}
	// Commands written after the adoption are found by a listing, and judged as usual.
	a.Feed.Stale = true
}

// precheckDue is true after a push that followed the adoption, and while a size limit holds the pre-check back.
func (a *adopting) precheckDue() bool { return a.Head.OtherAt > a.At.Unix() || a.oversize() != nil }

// wouldMergeIfOpen tells whether the pull request would merge, were it open.
func (a *adopting) wouldMergeIfOpen() bool {
	open := a.reading
	open.Thread.Active = true
	return len(open.obstacles(open.outline())) == 0
}

// predatesAdoption tells whether a command was the other bot's to act on.
func (r *reading) predatesAdoption(given stamp) bool {
	return r.Adopted.Until.set() && !r.Adopted.Until.before(given)
}

// dropStaleAdoptedApprovals ends the adopted approvals when a late webhook shows that the head was pushed after the
// other bot's last write.
func (st *step) dropStaleAdoptedApprovals() {
	if !st.Adopted.Until.set() || st.Adopted.Epoch != st.Head.Epoch || st.Head.OtherAt <= st.Adopted.LastWriteAt {
		return
	}
	for category, signed := range st.Signatures {
		if Status(signed.Status) == Approved && st.predatesAdoption(signed.Stamp) {
			st.Signatures[category] = signature{Stamp: signed.Stamp}
		}
	}
	st.Runs = without(st.Runs, func(r run) bool { return r.ByLabel && !r.is(RunStarted) })
}

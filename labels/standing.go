package labels

import "github.com/pleasetest/pleasetest/config"

// Standing tells how far the bot handles a thread.
type Standing string

// The standings.
const (
	// Unknown threads have not been read yet, or were closed before the bot saw them.
	Unknown Standing = "unknown"
	// Ignored threads are empty, opted out, or on an unmanaged branch.
	Ignored Standing = "ignored"
	// Misdirected pull requests came to a branch that is closed or stands for another.
	Misdirected Standing = "misdirected"
	// Oversized pull requests have been over a size limit from the start.
	Oversized Standing = "oversized"
	// Ready threads are handled in full.
	Ready Standing = "ready"
)

// fileCap bounds the files read for a repository that sets no limit of its own.
const fileCap = 20000

// routeWait is how many seconds commands wait for the bot's own change of base.
const routeWait = 60

func (r *reading) isOpen() bool { return ThreadState(r.Thread.State) == Open }

func (r *reading) isMerged() bool { return ThreadState(r.Thread.State) == Merged }

// branch returns the policy of the base branch; nil for an issue or an unmanaged branch.
func (r *reading) branch() *config.Branch {
	if !r.Thread.PullRequest {
		return nil
	}
	return r.policy.Branch(r.Head.Base)
}

func (r *reading) standing() Standing {
	branch := r.branch()
	switch {
	case !r.Thread.Known:
		return Unknown
	case r.Thread.OptedOut:
		return Ignored
	case !r.Thread.PullRequest:
		return Ready
	case branch == nil:
		return Ignored
	case !branch.TakesPullRequests():
		return Misdirected
	case !r.contentCurrent() && !r.Thread.Active:
		return Unknown
	case r.contentCurrent() && len(r.Content.Files) == 0 && !r.Content.TooMany:
		return Ignored
	case r.oversize() != nil && !r.Thread.Active:
		return Oversized
	}
	return Ready
}

func (r *reading) contentCurrent() bool {
	return !r.Thread.PullRequest || r.Content.Head == r.Head.SHA && r.Content.Base == r.Head.Base
}

func (r *reading) wantsContent() bool {
	branch := r.branch()
	return branch != nil && branch.TakesPullRequests() && r.isOpen() && !r.Thread.OptedOut && !r.contentCurrent()
}

func (r *reading) maxFiles() int {
	if limit := r.policy.Limits.FilesRefuse; limit > 0 {
		return min(limit, fileCap)
	}
	return fileCap
}

// excess is a size limit that a pull request has reached.
type excess struct {
	topic        Topic
	count, limit int
	// final limits cannot be waived.
	final bool
}

func (r *reading) oversize() *excess {
	if e := r.commitExcess(); e != nil {
		return e
	}
	return r.fileExcess()
}

func (r *reading) commitExcess() *excess {
	limits := r.policy.Limits
	return exceeds(TooManyCommits, r.Content.Commits, limits.CommitsWarn, limits.CommitsRefuse, r.Thread.CommitsAllowed)
}

func (r *reading) fileExcess() *excess {
	count := len(r.Content.Files)
	if r.Content.TooMany {
		count = r.maxFiles()
	}
	return exceeds(TooManyFiles, count, r.policy.Limits.FilesWarn, r.maxFiles(), r.Thread.FilesAllowed)
}

func exceeds(topic Topic, count, warn, refuse int, allowed bool) *excess {
	switch {
	case refuse > 0 && count >= refuse:
		return &excess{topic: topic, count: count, limit: refuse, final: true}
	case warn > 0 && count >= warn && !allowed:
		return &excess{topic: topic, count: count, limit: warn}
	}
	return nil
}

// route applies the base branch's rule, once for each arrival on it. A branch
// that is closed later therefore blocks its pull requests without closing them.
func (st *step) route() {
	branch := st.branch()
	if st.Thread.Routed || !st.isOpen() || st.Thread.OptedOut || branch == nil {
		return
	}
	st.Thread.Routed, st.Thread.RoutedAt = true, st.now
	switch {
	case branch.RetargetTo != "":
		st.emit(SetBase{Branch: branch.RetargetTo})
		st.emit(Announce{Topic: MovedBranch, Why: whyMisdirected(st.Head.Base, branch)})
	case branch.Closed:
		// Closing notifies the author and the status comment gives the reason.
		// A draft is easily forgotten, so it gets a comment as well.
		if st.Thread.Draft {
			st.emit(Announce{Topic: BranchClosed, Why: whyMisdirected(st.Head.Base, branch)})
		}
		st.emit(SetOpen{Open: false})
	}
}

// movingUntil returns until when commands wait for the bot's change of base, or 0.
func (r *reading) movingUntil() int64 {
	if branch := r.branch(); branch != nil && branch.RetargetTo != "" && r.isOpen() {
		return r.Thread.RoutedAt + routeWait
	}
	return 0
}

func (st *step) setMilestone() {
	if milestone := st.branch().Milestone; milestone != "" && milestone != st.Announced.Milestone {
		st.Announced.Milestone = milestone
		st.emit(SetMilestone{Milestone: milestone})
	}
}

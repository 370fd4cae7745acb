package labels

import (
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
)

// Need is something that the machine must know before it can go on. The caller
// fetches it and applies the answer as a fact.
type Need interface{ need() }

type (
	// NeedThread asks for a fresh Snapshot.
	NeedThread struct{}
	// NeedComments asks for the comments changed since a time, and perhaps all reviews.
	NeedComments struct {
		Since   time.Time
		Reviews bool
	}
	// NeedContent asks what Head changes against Base, up to MaxFiles files.
	NeedContent struct {
		Head, Base string
		MaxFiles   int
	}
	// NeedBaseTip asks for the newest commit of a branch.
	NeedBaseTip struct{ Branch string }
	// NeedMembership asks whether an account is in a team.
	NeedMembership struct{ Team, Login string }
	// NeedAccess asks what an account may do in a repository.
	NeedAccess struct{ Repo, Login string }
	// NeedAccount asks who has a login.
	NeedAccount struct{ Login string }
	// NeedOther asks about another pull request.
	NeedOther struct{ Ref commands.Ref }
	// NeedBeside asks where a repository of the standing `with` is, for a run on the branch Base.
	NeedBeside struct {
		With config.RepositoryBranch
		Base string
	}
	// NeedJobs asks which jobs the verdict of a run that has ended speaks for.
	NeedJobs struct{ Run int }
	// NeedAnswer asks for the bot's own reaction to a command from before a restore.
	NeedAnswer struct{ Source Source }
)

func (NeedThread) need()     {}
func (NeedComments) need()   {}
func (NeedContent) need()    {}
func (NeedBaseTip) need()    {}
func (NeedMembership) need() {}
func (NeedAccess) need()     {}
func (NeedAccount) need()    {}
func (NeedOther) need()      {}
func (NeedBeside) need()     {}
func (NeedJobs) need()       {}
func (NeedAnswer) need()     {}

// Effect is something that must be done once. What must merely be true, such as
// the labels, is in the View.
type Effect interface{ effect() }

// Origin is the way in which a command was given.
type Origin string

// The origins of commands.
const (
	FromComment     Origin = "comment"
	FromDescription Origin = "description"
	FromReview      Origin = "review"
	FromPush        Origin = "push"
	FromButton      Origin = "button"
)

// Source identifies where a command was given. ID is that of the comment or review.
type Source struct {
	Origin Origin
	ID     int64
}

// Verdict is the bot's answer to a command.
type Verdict string

// The verdicts. Withdrawn follows when the writer removes or rewrites the command.
const (
	Done      Verdict = "done"
	Waiting   Verdict = "waiting"
	Refused   Verdict = "refused"
	Unclear   Verdict = "unclear"
	Withdrawn Verdict = "withdrawn"
)

// Answer tells the writer of a command what became of it.
type Answer struct {
	Source  Source
	To      Person
	Command commands.Command
	// Head is the commit that the pull request had when the command was judged.
	Head    string
	Verdict Verdict
	// Reply asks for a comment as well as a reaction.
	Reply bool
	// Why gives the reason for any verdict but Done, and for Done what was left out.
	// Like every reason here it is plain sentences, with names between backticks.
	Why string
	// Who could have given the command.
	Who config.People
	// Retry is a line that would work in its place.
	Retry string
}

// Topic is a kind of announcement.
type Topic string

// The announcements.
const (
	Welcome         Topic = "welcome"
	Updated         Topic = "updated"
	SignatureLapsed Topic = "lapsed"
	Held            Topic = "hold"
	Assigned        Topic = "assigned"
	RunResult       Topic = "result"
	PrecheckFailed  Topic = "precheck"
	FullySigned     Topic = "fully-signed"
	DraftSigned     Topic = "draft-signed"
	LinkedReminder  Topic = "linked-reminder"
	BranchClosed    Topic = "branch-closed"
	MovedBranch     Topic = "retargeted"
	TooManyCommits  Topic = "too-many-commits"
	TooManyFiles    Topic = "too-many-files"
	NotMerged       Topic = "not-merged"
	LeftQueue       Topic = "dequeued"
)

// Announce asks for a new comment.
type Announce struct {
	Topic Topic
	// Names are the holders (Held) or the categories (Assigned; Updated: the new ones).
	Names []string
	// Lapsed are the signatures that have ended.
	Lapsed []Lapse
	// Run is the subject of RunResult and PrecheckFailed.
	Run Run
	// On is the pull request on which a LinkedReminder is posted.
	On commands.Ref
	// Mention are the people to notify.
	Mention config.People
	Why     string
}

// StartRun asks for the jobs of a run to be queued.
type StartRun struct {
	Run      Run
	Pipeline *config.Pipeline
	// File is what the repository's pipeline file means for it.
	File ci.PipelineFile
	// Paths are those that the pull request changes.
	Paths []string
}

// CancelRun stops a run's jobs.
type CancelRun struct {
	Run int
	// Aborted is set when an `abort` command or a closing is the cause, and no other run takes its place.
	Aborted bool
	Why     string
}

// RetestRun starts a new round of a run's failed jobs: those of some stages and flavours, or all.
type RetestRun struct {
	Run, Round       int
	Stages, Flavours []string
}

// SetOpen closes or reopens the thread.
type SetOpen struct{ Open bool }

// SetBase moves the pull request to another base branch.
type SetBase struct{ Branch string }

// SetMilestone gives the pull request a milestone, by title or number.
type SetMilestone struct{ Milestone string }

// OpenRevert asks for a pull request that reverts this one, unless there is one.
type OpenRevert struct{ By Person }

func (Answer) effect()       {}
func (Announce) effect()     {}
func (StartRun) effect()     {}
func (CancelRun) effect()    {}
func (RetestRun) effect()    {}
func (SetOpen) effect()      {}
func (SetBase) effect()      {}
func (SetMilestone) effect() {}
func (OpenRevert) effect()   {}

package labels

import (
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Status is that of a category, of the tests or of the pre-check. Only tests are ever Started.
type Status string

// The statuses.
const (
	Pending  Status = "pending"
	Started  Status = "started"
	Approved Status = "approved"
	Rejected Status = "rejected"
)

// View is a thread as people should see it. Its slices and maps are read-only.
type View struct {
	Standing Standing
	// Active is set once the bot has begun to label the thread, even if it has since stopped.
	Active bool

	PullRequest bool
	Title       string
	Author      Person
	State       ThreadState
	Draft       bool
	Head, Base  string
	MergeBase   string

	Labels     []Label
	Categories []Category
	Holders    []string
	Tests      Status
	// precheck is empty where none is required.
	precheck Status
	// Runs are those on the present head, and older ones that still run.
	Runs []Run
	// Next holds the settings that a plain `please test` would get.
	Next   Run
	Urgent bool
	// Quiet says that announcements mention nobody.
	Quiet bool
	// AdoptedAt is zero unless the thread was taken over from another bot.
	AdoptedAt time.Time

	// Blockers are all that keeps a pull request from merging by itself.
	Blockers []Blocker
	// MergeDue asks the bot to merge Head, after it has caught up on the thread.
	MergeDue bool
	// Merging says that the merge has been asked of GitHub and is not over, so that the check must stay green.
	Merging bool
	// MergeRequest names a merge that GitHub is making in the background.
	MergeRequest string
	Queue        Queue
	Stack        Stack
	// MergeQueued says that it needs its base branch's merge slot, and HasMergeSlot that it holds it.
	MergeQueued, HasMergeSlot bool
	// Mergers may give the `merge` command.
	Mergers config.People
	// MergeRefusal is GitHub's last reason not to merge this head, as a sentence.
	MergeRefusal string

	// Watching lists the pull requests whose merge or closing this thread must hear of.
	Watching []commands.Ref
	// WakeAt, if not zero, is when the thread needs a Tick.
	WakeAt time.Time
}

// Category is one category that must sign.
type Category struct {
	Name    string
	Status  Status
	Signers config.People
	// AssignedBy is empty unless someone assigned it.
	AssignedBy string
	// ByTests is set if the tests, not a person, have approved it.
	ByTests bool
	// By, Commit and At describe the signature that stands.
	By     Person
	Commit string
	At     time.Time
	// Lapse describes the last signature, if a change has ended it.
	Lapse *Lapse
}

// lapseCause tells what ended a signature.
type lapseCause string

// The causes of a lapse.
const (
	// lapsedByChange is a change to its files or to the base branch.
	lapsedByChange lapseCause = ""
	// lapsedByOwnership is a policy that gave its category more of the changed files.
	lapsedByOwnership lapseCause = "ownership"
	// lapsedByRights is a writer who could not give it now.
	lapsedByRights lapseCause = "rights"
	// lapsedByComment is an edit or a deletion that may have been its writer's.
	lapsedByComment lapseCause = "comment"
)

// Lapse is a signature that has ended without being withdrawn.
type Lapse struct {
	Category string
	cause    lapseCause
	By       Person
	Commit   string
	// files are the first of count changed files. There are none if the base branch changed.
	files []string
	count int
}

// Run is one request, with the settings in force for it.
type Run struct {
	// Number counts the thread's runs, and Round this run's retests, from 1.
	Number, Round int
	Kind          RunKind
	Phase         Phase
	By            Person
	Head, Base    string
	BaseTip       string
	// AskedAt is zero for a run that no request is known for.
	AskedAt time.Time
	// Outdated runs belong to an earlier head.
	Outdated bool
	// Adopted runs were asked of another bot, and are only followed.
	Adopted bool
	// Repeat runs are the bot's own, in place of an old pass on a base that has moved.
	Repeat bool

	// Stages are those that a PartialRun was asked for.
	Stages []string
	// Beside are the pinned repositories of the standing `with`.
	Beside []ci.Checkout

	// Target is Asked, completed from the branch.
	Target, Asked config.Target
	Required      bool
	Enabled       []string
	// EnablesNone says that Enabled is empty by request.
	EnablesNone bool
	// EnabledByPath gives the path pattern behind each test that nobody asked for.
	EnabledByPath map[string]string
	// GPUs are as asked for, and Flavours what that comes to.
	GPUs, Flavours []string
	// LeftOut are the tests and GPUs that were enabled, and that the policy no longer has.
	LeftOut   []string
	Workflows []string
	With      []Other
	Variables map[string]string

	// Override is the reason for which OverriddenBy accepted its failure.
	// OverriddenBy is empty if the policy's AcceptIBFailures did.
	Override, OverriddenBy string
	// Investigating says that the bot is looking into its failures.
	Investigating bool
}

// outline returns the part of the view that is needed to tell what blocks a merge.
func (r *reading) outline() View {
	t := r.Thread
	v := View{
		Standing: r.standing(), Active: t.Active || t.Shown,
		PullRequest: t.PullRequest, Title: t.Title, Author: Person(t.Author), State: ThreadState(t.State),
		Draft: t.Draft, Head: r.Head.SHA, Base: r.Head.Base, MergeBase: r.Content.MergeBase,
		Holders: r.holders(), Tests: r.testStatus(), precheck: r.precheckStatus(),
		Urgent: r.Marks[labelUrgent].Flag.isSet(), Quiet: r.quiet(), WakeAt: timeOf(r.WakeAt),
	}
	if r.labelled() {
		v.Categories = r.categories()
	}
	if r.branch() != nil {
		v.Next = r.nextRun()
		v.Mergers = r.holdersOf(r.rolesFor(commands.Merge)...)
	}
	return v
}

// View returns the thread as people should see it under a policy.
func (s State) View(policy *config.Repository) View {
	r := &reading{state: s.stored, policy: policy}
	v := r.outline()
	v.AdoptedAt = timeOf(r.Adopted.Until.At)
	v.Runs = lists.Map(r.Runs, r.exportRun)
	if r.labelled() {
		v.Labels = r.labels(v)
	}
	if r.Merge.Refusal != "" {
		v.MergeRefusal = r.Merge.whyRefused()
	}
	v.MergeQueued = r.queuedToMerge()
	v.HasMergeSlot = v.MergeQueued && r.Merge.HasSlot
	v.Blockers = r.blockers(v)
	v.MergeDue, v.Merging, v.MergeRequest = r.mergeDue(v.Blockers), r.isMerging(v.Blockers), r.Merge.Request
	v.Queue, v.Stack = r.queue(v), r.stackView()
	for _, named := range r.referenced() {
		if r.isOpen() && r.stateOf(named) != Merged {
			v.Watching = append(v.Watching, commands.Ref(named))
		}
	}
	return v
}

// labelled tells whether the thread carries the bot's labels.
func (r *reading) labelled() bool {
	standing := r.standing()
	// What was merged keeps them, even when its branch is no longer managed.
	final := r.isMerged() && !r.Thread.OptedOut && r.contentCurrent() && len(r.Content.Files) > 0
	return r.Thread.Shown && standing == Unknown || r.Thread.Active && (standing == Ready || standing == Misdirected || final)
}

func (r *reading) categories() []Category {
	required := r.required()
	categories := make([]Category, len(required))
	for i, name := range required {
		c := Category{Name: name, Status: r.categoryStatus(name, required), Signers: r.signersOf(name)}
		if a := r.Assigned[name]; a.Flag.isSet() {
			c.AssignedBy = a.By
		}
		switch signed, _ := r.signature(name); {
		case r.signed(name) != Pending:
			c.By, c.Commit, c.At = Person(signed.By), signed.Commit, time.Unix(signed.Stamp.At, 0).UTC()
		case c.Status == Approved:
			c.ByTests = true
		case signed.Lapse.Lapsed:
			c.Lapse = new(signed.exportLapse(name))
		}
		categories[i] = c
	}
	return categories
}

func (s signature) exportLapse(category string) Lapse {
	return Lapse{Category: category, cause: lapseCause(s.Lapse.Cause), By: Person(s.By), Commit: s.Commit, files: s.Lapse.Files, count: s.Lapse.Count}
}

func (r *reading) exportRun(run run) Run {
	askedAt := run.Stamp.At
	if run.Adopted {
		askedAt = run.HandedAt
	}
	return Run{
		Number: run.Number, Round: run.Round, Kind: RunKind(run.Kind), Phase: Phase(run.Phase), By: Person(run.By), AskedAt: timeOf(askedAt),
		Head: run.Head, Base: run.Base, BaseTip: run.BaseTip, Outdated: !r.onHead(run), Adopted: run.Adopted, Repeat: run.isRepeat(),
		Target: config.Target(run.Target), Asked: config.Target(run.Asked), Required: r.isRequired(run),
		Enabled: run.Enabled, EnablesNone: run.EnablesNone, EnabledByPath: run.ByPath, GPUs: run.GPUs, Flavours: run.Flavours,
		LeftOut: run.LeftOut, Workflows: run.Workflows, With: lists.Map(run.With, other.export), Variables: run.Variables,
		Stages: run.Stages, Beside: lists.Map(run.Beside, beside.export),
		Override: run.Override.Reason, OverriddenBy: run.Override.By, Investigating: run.Investigating,
	}
}

func (r *reading) nextRun() Run {
	next := r.plan(commands.Options{})
	next.Kind, next.Epoch = string(TestRun), r.Head.Epoch
	for _, companion := range r.Settings.Block.With {
		next.With = append(next.With, other{Ref: companion, State: string(r.stateOf(companion))})
	}
	return r.exportRun(next)
}

// timeOf converts a stored time, in which 0 stands for none.
func timeOf(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

package labels

// The types in this file are the stored form of a thread. They share nothing with
// the exported types, so that those can grow without touching stored data.
// Times are Unix seconds.

type state struct {
	Version int `json:"version"`

	Thread  thread  `json:"thread,omitzero"`
	Head    head    `json:"head,omitzero"`
	Content content `json:"content,omitzero"`
	Feed    feed    `json:"feed,omitzero"`
	// Queue holds the commands not yet judged, oldest first.
	Queue  []pending `json:"queue,omitempty"`
	Unread unread    `json:"unread,omitzero"`

	Signatures map[string]signature  `json:"signatures,omitempty"`
	Assigned   map[string]assignment `json:"assigned,omitempty"`
	Holds      map[int64]hold        `json:"holds,omitempty"`
	// HoldsLifted is the last time that a coordinator lifted every hold.
	HoldsLifted stamp             `json:"holds_lifted,omitzero"`
	Allowed     map[int64]allowed `json:"allowed,omitempty"`
	Marks       map[string]mark   `json:"marks,omitempty"`
	Backport    backport          `json:"backport,omitzero"`
	Quarantines []quarantine      `json:"quarantines,omitempty"`
	// Others holds the last known state of each pull request that this one names.
	Others map[string]string `json:"others,omitempty"`

	Settings settings `json:"settings,omitzero"`
	Runs     []run    `json:"runs,omitempty"`
	RunCount int      `json:"run_count,omitempty"`
	Aborted  stamp    `json:"aborted,omitzero"`

	PipelineFiles pipelineFiles `json:"pipeline_files,omitzero"`

	Adopted adopted `json:"adopted,omitzero"`

	Recheck recheck `json:"recheck,omitzero"`
	Restore restore `json:"restore,omitzero"`

	Merge     merge      `json:"merge,omitzero"`
	Enqueued  queueEntry `json:"enqueued,omitzero"`
	Stack     stack      `json:"stack,omitzero"`
	Announced announced  `json:"told,omitzero"`
	// WakeAt is when the first of the waits above ends.
	WakeAt int64 `json:"wake_at,omitempty"`
}

// unread is a read of the thread, its comments or its changes that keeps failing.
type unread struct {
	Why     string `json:"why,omitempty"`
	Failure string `json:"failure,omitempty"`
	// paused lasts from a ReadFailed to the next Tick, and is not stored.
	paused bool
}

// adopted is what remains of taking the thread over from another bot.
type adopted struct {
	// Until is the last command that was the other bot's to handle.
	Until stamp `json:"until"`
	// Epoch is that of the adopted head, and LastWriteAt the time of the other bot's last write.
	Epoch       int   `json:"epoch,omitempty"`
	LastWriteAt int64 `json:"looked_at,omitempty"`
	// MergeSuspended blocks the automatic merge of a pull request that was ready at its adoption, until someone signs or tests.
	MergeSuspended bool `json:"dormant,omitempty"`
}

// recheck is the check of signers and base that precedes a merge.
type recheck struct {
	Due bool `json:"due,omitempty"`
	// Blocked says that the merge was blocked after the last step. Unconfirmed says that no recheck has finished since it was unblocked.
	Blocked     bool `json:"blocked,omitempty"`
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Answers holds its look-ups, and no command.
	Answers pending `json:"answers,omitzero"`
}

// restore is the last time that the database was put back from a backup.
type restore struct {
	At int64 `json:"at"`
	// CatchingUp lasts until all that was written by then has been judged.
	CatchingUp bool `json:"catching_up,omitempty"`
}

type person struct {
	ID       int64  `json:"id"`
	Login    string `json:"login"`
	ListedAs string `json:"listed_as,omitempty"`
}

// stamp orders commands as they were written, and says where each was given.
type stamp struct {
	At     int64  `json:"at"`
	ID     int64  `json:"id,omitempty"`
	Origin string `json:"origin,omitempty"`
}

type thread struct {
	Known       bool   `json:"known,omitempty"`
	PullRequest bool   `json:"pull_request,omitempty"`
	Title       string `json:"title,omitempty"`
	Author      person `json:"author,omitzero"`
	State       string `json:"state,omitempty"`
	Draft       bool   `json:"draft,omitempty"`
	Private     bool   `json:"private,omitempty"`
	OptedOut    bool   `json:"opted_out,omitempty"`
	Quiet       bool   `json:"quiet,omitempty"`
	InstalledAt int64  `json:"installed_at,omitempty"`
	// SeenAt is the time of the newest snapshot.
	SeenAt int64 `json:"seen_at,omitempty"`
	// Stale asks for a read, because two snapshots cannot be put in order.
	Stale bool `json:"stale,omitempty"`
	// ClosedAt and DraftAt are the last times at which it is known to have been so.
	ClosedAt int64 `json:"closed_at,omitempty"`
	DraftAt  int64 `json:"draft_at,omitempty"`
	// Toggled is the last closing or reopening, by command or by button.
	Toggled stamp `json:"toggled,omitzero"`
	// Active is set once the bot has begun to label the thread.
	Active bool `json:"active,omitempty"`
	// Shown is set if a failing read had it labelled before that.
	Shown bool `json:"shown,omitempty"`
	// Routed is set once the base branch's rule (closed, retargeted) has been applied.
	Routed         bool  `json:"routed,omitempty"`
	RoutedAt       int64 `json:"routed_at,omitempty"`
	CommitsAllowed bool  `json:"commits_allowed,omitempty"`
	FilesAllowed   bool  `json:"files_allowed,omitempty"`
}

// head is the pull request's commit and base branch, and what is known of since when.
type head struct {
	SHA  string `json:"sha,omitempty"`
	Base string `json:"base,omitempty"`
	// Epoch counts changes of either, so that a head that returns is a new one.
	Epoch int `json:"epoch,omitempty"`
	// Since is the earliest time at which this head is known to have been there.
	Since int64 `json:"since,omitempty"`
	// OtherAt is the latest time at which another one is known to have been there,
	// and OtherBaseAt the same for another base branch.
	OtherAt     int64 `json:"other_at,omitempty"`
	OtherBaseAt int64 `json:"other_base_at,omitempty"`
	// Opening marks the head that the pull request opened with.
	Opening bool `json:"opening,omitempty"`
	// Pusher is zero until a webhook has announced this head.
	Pusher      person `json:"pusher,omitzero"`
	AutoTested  bool   `json:"auto_tested,omitempty"`
	PrecheckDue bool   `json:"precheck_owed,omitempty"`
	// Former are the last commits that a push has replaced, and UpdatedAt the newest updated_at seen with this one.
	Former    []string  `json:"former,omitempty"`
	UpdatedAt int64     `json:"updated_at,omitempty"`
	Doubt     headDoubt `json:"doubt,omitzero"`
	// HiddenUntil is until when GitHub may have shown people an earlier head in place of this one.
	HiddenUntil int64 `json:"hidden_until,omitempty"`
}

// headDoubt is another head that the last read showed, and that was not believed.
type headDoubt struct {
	SHA     string `json:"sha"`
	Since   int64  `json:"since"`
	RetryAt int64  `json:"retry_at,omitempty"`
}

type content struct {
	Head      string `json:"head,omitempty"`
	Base      string `json:"base,omitempty"`
	BaseTip   string `json:"base_tip,omitempty"`
	MergeBase string `json:"merge_base,omitempty"`
	Commits   int    `json:"commits,omitempty"`
	TooMany   bool   `json:"too_many,omitempty"`
	// Revision counts the times that the changes themselves differed.
	Revision int `json:"revision,omitempty"`
	// Files are sorted by path, and replaced whole, never changed in place.
	Files []file `json:"files,omitempty"`
	// Owned says that the files have their Owners, and Release is the release category of the same policy.
	Owned   bool   `json:"owned,omitempty"`
	Release string `json:"release,omitempty"`
	// ByTests are the categories for which passing tests stand in under that policy.
	ByTests []string `json:"by_tests,omitempty"`
}

type file struct {
	Path     string `json:"path"`
	Mode     string `json:"mode,omitempty"`
	Blob     string `json:"blob,omitempty"`
	BaseMode string `json:"base_mode,omitempty"`
	BaseBlob string `json:"base_blob,omitempty"`
	Hunks    string `json:"hunks,omitempty"`
	// Revision is the one in which this file's change took its present form.
	Revision int      `json:"revision,omitempty"`
	Owners   []string `json:"owners,omitempty"`
}

// feed remembers which comments have been seen.
type feed struct {
	// Floor is the time before which every comment has been listed.
	Floor int64 `json:"floor,omitempty"`
	// AwayFrom, if not 0, is the start of a period in which the bot was not installed, and whose comments have not been listed.
	AwayFrom int64 `json:"away_from,omitempty"`
	// Records cover the commands written since Floor, and a few older ones.
	Records map[string]record `json:"records,omitempty"`
	// NewestID is the highest comment id seen.
	NewestID int64 `json:"newest_id,omitempty"`
	// Seen falling short of Reported hints that a comment's webhook is missing.
	Seen     int `json:"seen,omitempty"`
	Reported int `json:"reported,omitempty"`
	// Stale asks for a listing even though no command waits.
	Stale bool `json:"stale,omitempty"`
	// Replies holds the times of recent replies to each account.
	Replies map[int64][]int64 `json:"replies,omitempty"`
}

type record struct {
	At int64 `json:"at"`
	// Given is a digest of the command as its writer left it, and Shown of the
	// one that the comment now shows, whoever put it there.
	Given string `json:"given,omitempty"`
	Shown string `json:"shown,omitempty"`
	// Unverified means that the writer's own text has not been seen.
	Unverified bool `json:"unverified,omitempty"`
	// Deleted is by its writer, and Removed by someone else.
	Deleted bool `json:"deleted,omitempty"`
	Removed bool `json:"removed,omitempty"`
	// Text is a digest of the whole comment as it was at EditedAt.
	Text     string `json:"text,omitempty"`
	EditedAt int64  `json:"edited_at,omitempty"`
	// Line is a digest of its first line then, if that held all of the command.
	Line string `json:"line,omitempty"`
}

// pending is a command that waits to be judged, with what has been looked up for it.
type pending struct {
	Stamp stamp  `json:"stamp"`
	By    person `json:"by"`
	Body  string `json:"body"`
	// Commit is the head named by a review, a push or a button.
	Commit string `json:"commit,omitempty"`
	// Listed reviews must prove their order too: GitHub moves their commit.
	Listed     bool `json:"listed,omitempty"`
	Unverified bool `json:"unverified,omitempty"`

	Read     bool              `json:"read,omitempty"`
	BaseTips map[string]string `json:"base_tips,omitempty"`
	// Grants holds the answers about teams and repository access.
	Grants   map[string]bool      `json:"grants,omitempty"`
	Accounts map[string]person    `json:"accounts,omitempty"`
	Others   map[string]other     `json:"others,omitempty"`
	Beside   map[string]beside    `json:"beside,omitempty"`
	Tests    map[string]flakyTest `json:"tests,omitempty"`
	// Answered is the verdict that it got before a restore, if any.
	Answered    string `json:"answered,omitempty"`
	AnswerKnown bool   `json:"answer_known,omitempty"`

	// Rejects are the categories for which a rejection counts while it waits.
	Rejects []string `json:"rejects,omitempty"`

	// HeadWait is when it stops waiting for the webhook of a push.
	HeadWait int64 `json:"head_wait,omitempty"`
	// RetryAt is when a failed look-up is tried again.
	RetryAt  int64  `json:"retry_at,omitempty"`
	Failures int    `json:"failures,omitempty"`
	Failure  string `json:"failure,omitempty"`
}

type other struct {
	Ref            ref    `json:"ref"`
	State          string `json:"state,omitempty"`
	RepoID         int64  `json:"repo_id,omitempty"`
	InstallationID int64  `json:"installation_id,omitempty"`
	Private        bool   `json:"private,omitempty"`
	CloneURL       string `json:"clone_url,omitempty"`
	Head           string `json:"head,omitempty"`
	Base           string `json:"base,omitempty"`
	BaseTip        string `json:"base_tip,omitempty"`
	SameRepository bool   `json:"same_repository,omitempty"`
}

// beside is a repository of the standing `with`, pinned. In a pending command it may have a Problem instead.
type beside struct {
	Repo           string `json:"repo"`
	RepoID         int64  `json:"repo_id,omitempty"`
	InstallationID int64  `json:"installation_id,omitempty"`
	Private        bool   `json:"private,omitempty"`
	CloneURL       string `json:"clone_url,omitempty"`
	Branch         string `json:"branch,omitempty"`
	Tip            string `json:"tip,omitempty"`
	Problem        string `json:"problem,omitempty"`
}

type ref struct {
	Repo   string `json:"repo"`
	Number int    `json:"number"`
}

// signature is the latest decision on a category. It stays, with no status, after it is withdrawn or has lapsed, so
// that nothing older can replace it.
type signature struct {
	Stamp    stamp  `json:"stamp"`
	Status   string `json:"status,omitempty"`
	By       person `json:"by,omitzero"`
	Commit   string `json:"commit,omitempty"`
	Revision int    `json:"revision,omitempty"`
	Lapse    lapse  `json:"lapse,omitzero"`
	// Lost are the sorted files that it approved, and that a policy has since taken from its category.
	Lost []string `json:"lost,omitempty"`
	// StackBase is the branch that the pull request's stack ended on when it was given.
	StackBase string `json:"stack_base,omitempty"`
}

type lapse struct {
	Lapsed bool   `json:"lapsed,omitempty"`
	Cause  string `json:"cause,omitempty"`
	// Files are the first few of Count changed files; none for a new base branch.
	Files     []string `json:"files,omitempty"`
	Count     int      `json:"count,omitempty"`
	Announced bool     `json:"told,omitempty"`
}

type assignment struct {
	Flag        flag   `json:"wish"`
	By          string `json:"by,omitempty"`
	Unannounced bool   `json:"owed,omitempty"`
}

// flag is set as long as any command that set it remains.
type flag struct {
	SetBy []stamp `json:"asks,omitempty"`
	// Cleared is the last command that took it away.
	Cleared stamp `json:"cleared,omitzero"`
}

type hold struct {
	Flag        flag   `json:"wish"`
	By          person `json:"by"`
	Unannounced bool   `json:"owed,omitempty"`
}

type allowed struct {
	Flag  flag   `json:"wish"`
	Login string `json:"login"`
	// Redundant rights, given to someone who was a tester anyway, get no label.
	Redundant bool `json:"redundant,omitempty"`
}

// mark is a label that blocks nothing.
type mark struct {
	Flag flag `json:"wish"`
	// Hidden keeps a path label away, for as long as this command stands.
	Hidden stamp `json:"hidden,omitzero"`
}

type backport struct {
	Stamp stamp `json:"stamp"`
	// Asks are the commands that stand, oldest first. The last one counts.
	Asks []backportAsk `json:"asks,omitempty"`
}

type backportAsk struct {
	Stamp    stamp `json:"stamp"`
	Original ref   `json:"original"`
}

type settings struct {
	Enable enableSetting `json:"enable,omitzero"`
	Ignore ignoreSetting `json:"ignore,omitzero"`
	Block  blockSetting  `json:"block,omitzero"`
}

type enableSetting struct {
	Stamp stamp    `json:"stamp"`
	Tests []string `json:"tests,omitempty"`
	GPUs  []string `json:"gpus,omitempty"`
	// None is `enable none`, which also overrides path rules.
	None bool `json:"none,omitempty"`
}

type ignoreSetting struct {
	Stamp  stamp    `json:"stamp"`
	Set    bool     `json:"set,omitempty"`
	Checks []string `json:"checks,omitempty"`
}

type blockSetting struct {
	Stamp     stamp             `json:"stamp"`
	GPUs      []string          `json:"gpus,omitempty"`
	Workflows []string          `json:"workflows,omitempty"`
	With      []ref             `json:"with,omitempty"`
	Target    target            `json:"target,omitzero"`
	Variables map[string]string `json:"variables,omitempty"`
}

type target struct {
	Release string `json:"release,omitempty"`
	Arch    string `json:"arch,omitempty"`
}

type run struct {
	Number int    `json:"number"`
	Round  int    `json:"round"`
	Kind   string `json:"kind"`
	Phase  string `json:"phase"`
	Stamp  stamp  `json:"stamp,omitzero"`
	By     person `json:"by,omitzero"`

	Epoch   int    `json:"epoch"`
	Head    string `json:"head"`
	Base    string `json:"base"`
	BaseTip string `json:"base_tip"`

	Target    target            `json:"target,omitzero"`
	Asked     target            `json:"asked,omitzero"`
	Required  bool              `json:"required,omitempty"`
	Enabled   []string          `json:"enabled,omitempty"`
	ByPath    map[string]string `json:"by_path,omitempty"`
	GPUs      []string          `json:"gpus,omitempty"`
	Flavours  []string          `json:"flavours,omitempty"`
	Workflows []string          `json:"workflows,omitempty"`
	With      []other           `json:"with,omitempty"`
	Variables map[string]string `json:"variables,omitempty"`

	Beside []beside `json:"beside,omitempty"`
	// Stages are those that a partial run was asked for.
	Stages []string `json:"stages,omitempty"`
	// Failed is what failed in its last round that ended, and Contradicted what has failed only in a partial run.
	Failed       []part `json:"failed,omitempty"`
	Contradicted []part `json:"contradicted,omitempty"`

	EnablesNone bool `json:"enables_none,omitempty"`
	// LeftOut are the tests and flavours that were enabled, and that the policy no longer had.
	LeftOut []string `json:"left_out,omitempty"`

	// Jobs are those that its verdict speaks for, once JobsKnown.
	Jobs      []job `json:"jobs,omitempty"`
	JobsKnown bool  `json:"jobs_known,omitempty"`
	// FileBroken says that its pipeline file let no job start.
	FileBroken bool `json:"file_broken,omitempty"`
	// CheckedBase is the newest commit of the base whose pipeline file its verdict was held against.
	CheckedBase string `json:"checked_base,omitempty"`
	// FirstEndedAt is the end of the first round, once a retest has begun another, or the date of a base that could not be renewed.
	FirstEndedAt int64 `json:"first_ended_at,omitempty"`

	EndedAt           int64    `json:"ended_at,omitempty"`
	FailedFlavours    []string `json:"failed_flavours,omitempty"`
	Override          override `json:"override,omitzero"`
	ResultUnannounced bool     `json:"result_owed,omitempty"`
	Investigating     bool     `json:"investigating,omitempty"`

	// External and Optional are as the last RunEnded said.
	External bool `json:"external,omitempty"`
	Optional bool `json:"optional,omitempty"`

	// Pruned runs have only their result left.
	Pruned bool `json:"pruned,omitempty"`

	// Adopted runs were another bot's. ByLabel marks those known only from a label.
	Adopted bool `json:"adopted,omitempty"`
	ByLabel bool `json:"by_label,omitempty"`
	// HandedAt is when the other bot handed it over, or 0 if it is simply the latest on its head.
	HandedAt int64 `json:"handed_at,omitempty"`
}

type job struct {
	Stage   string `json:"stage"`
	Flavour string `json:"flavour,omitempty"`
	Cell    string `json:"cell,omitempty"`
}

// part is one job of a run.
type part struct {
	Stage   string `json:"stage"`
	Flavour string `json:"flavour,omitempty"`
	Cell    string `json:"cell,omitempty"`
	Shard   int    `json:"shard,omitempty"`
	Shards  int    `json:"shards,omitempty"`
}

type override struct {
	Stamp  stamp  `json:"stamp"`
	Reason string `json:"reason,omitempty"`
	// By is empty if the policy accepted the failure.
	By string `json:"by,omitempty"`
}

type merge struct {
	// Asked is the `merge` command that is being carried out.
	Asked stamp  `json:"asked,omitzero"`
	By    person `json:"by,omitzero"`
	// Waived are the blockers that it goes past.
	Waived []string `json:"waived,omitempty"`
	// Refusal is GitHub's last reason not to merge this head.
	Refusal  string `json:"refusal,omitempty"`
	Refusals int    `json:"refusals,omitempty"`
	RetryAt  int64  `json:"retry_at,omitempty"`
	// LacksWorkflows says that a missing permission explains the Refusal.
	LacksWorkflows bool `json:"lacks_workflows,omitempty"`
	// TooSoon counts the refusals that may only have come too soon after the green check. The next try is at AgainAt.
	TooSoon int   `json:"too_soon,omitempty"`
	AgainAt int64 `json:"again_at,omitempty"`
	// Request names the merge that GitHub is making in the background.
	Request string  `json:"request,omitempty"`
	Removed removal `json:"removed,omitzero"`
	// Unblocked says that a reload took the last blocker away.
	Unblocked bool `json:"unblocked,omitempty"`
	// HasSlot says that it holds the merge slot: no other pull request merges automatically into its base branch.
	HasSlot bool `json:"turn,omitempty"`
}

// announced is what has been announced.
type announced struct {
	Welcome bool `json:"welcome,omitempty"`
	// Head and Categories are those of the last welcome or update.
	Head       string   `json:"head,omitempty"`
	Categories []string `json:"categories,omitempty"`
	Signed     string   `json:"signed,omitempty"`
	Oversize   string   `json:"oversize,omitempty"`
	Milestone  string   `json:"milestone,omitempty"`
}

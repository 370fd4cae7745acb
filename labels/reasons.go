package labels

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/spelling"
)

// Every reason that the machine gives is here. Each is plain sentences in which
// whatever came from outside stands between backticks, on one line.

const (
	whyClosed          = "The pull request is closed, or was when this was written."
	whyNothingToRevert = "Only a pull request that has been merged can be reverted."
	whyMerged          = "The pull request has been merged."
	whyDraft           = "It is a draft: mark it ready for review first."
	whyIgnored         = "The bot leaves this alone: it is empty, has opted out, or its base branch is not managed."
	whyUnread          = "The newest changes have not been read from GitHub yet."
	whyContentChanged  = "What the pull request changes is no longer what it was when this was written."
	whyUnverified      = "This text has been edited, and I cannot tell by whom. Write the command as a new comment."
	whyUnhandled       = "This version of the bot cannot carry that out."
	whyOwnPullRequest  = "Authors cannot approve their own pull request."
	whyOwnCompanion    = "A pull request cannot be tested with itself."
	whyReplaced        = "A newer request has replaced it."
	whyAwaitsPrecheck  = "The tests start when the pre-check has passed."
	whyPrecheckFirst   = "The pre-check has to pass first. Ask again after it has."
	whyExternalRetest  = "Jenkins made that run, and cannot be asked to repeat only what failed."
	whyPrunedRetest    = "That run has been pruned, as it was older than the server keeps history."
	whyNothingRuns     = "Nothing is running or waiting."
	whyToggledSince    = "It has been closed or reopened since this was written."
	whyNotOversize     = "The pull request is not over that limit."
	whyUnassigned      = "No category is assigned yet. Comment `assign <category>`."
	whyFullySigned     = "Every category has approved, and there is no hold."
	whyNotFullySigned  = "A category has not approved, a path has no owner, or there is a hold."
	whyTooManyWait     = "Too many of your commands already wait for an answer from GitHub. Ask again after they have had theirs."
	whyFinal           = "The pull request has been merged, so its signatures are final."
	whyCommentChanged  = "This comment has been edited or deleted, and I cannot tell by whom. Write the command as a new comment."
	whyBeforeRestore   = "This was written before the bot's database was restored, and may have been carried out already. If you still want it, write it again."
	whyUnblocked       = "Its last blocker went with a change of the configuration, which merges nothing. Comment `merge`, or sign once more, to have it merged."
	whyRechecking      = "What it rests on is being checked with GitHub once more."
	whyAskedFor        = "A comment asked for it."

	whyCancelledByClosing   = "The pull request has been closed."
	whyNoPartialRuns        = "Jenkins runs these tests, and cannot be asked for single stages. Comment `please test`."
	whyOnlyPartial          = "Only some stages were asked for on this commit, and a partial run does not allow a merge. Comment `please test`."
	whyPartialNotOverridden = "Only a partial run has failed, and that cannot be accepted. Comment `retest`, or `please test` for a full run."
)

const (
	maxQuoted   = 200
	maxListed   = 5
	shortCommit = 7
)

func lower(s string) string { return strings.ToLower(s) }

func short(commit string) string { return commit[:min(len(commit), shortCommit)] }

// code quotes text so that it can be neither markup nor a mention.
func code(text string) string {
	runes := []rune(strings.ReplaceAll(safetext.Printable(text), "`", "'"))
	if len(runes) > maxQuoted {
		runes = append(runes[:maxQuoted], '…')
	}
	if len(runes) == 0 {
		runes = []rune{' '}
	}
	return "`" + string(runes) + "`"
}

// list quotes the first few of total names.
func list(names []string, total int) string {
	quoted := lists.Map(names[:min(len(names), maxListed)], code)
	text := strings.Join(quoted, ", ")
	if more := total - len(quoted); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

func all(names []string) string { return list(names, len(names)) }

// roleNames holds the roles that do not read as "a" and their name.
var roleNames = map[commands.Role]string{
	commands.Author:       "the author",
	commands.Lead:         "a signer or release manager",
	commands.IssueTracker: "an issue tracker",
}

func whyNoRight(kind commands.Kind, roles []commands.Role, login string) string {
	names := lists.Map(roles, func(role commands.Role) string { return cmp.Or(roleNames[role], "a "+string(role)) })
	why := fmt.Sprintf("Only %s can use %s.", strings.Join(names, " or "), code(string(kind)))
	if slices.Contains(roles, commands.Tester) {
		why += " A signer or release manager can make you one here with " + code("allow @"+login+" test rights") + "."
	}
	return why
}

func whyNotOnIssues(kind commands.Kind) string {
	return code(string(kind)) + " works only on pull requests."
}

func whyDelayed(login, failure string) string {
	return fmt.Sprintf("A command from %s waits for an answer from GitHub (%s). It will be tried again.", code(login), code(failure))
}

// failureOldHead is what a command waits for while the head is in doubt.
const failureOldHead = "it still shows an earlier version"

func whyHeadInDoubt(shown, head string) string {
	if shown == head {
		return "GitHub shows an earlier version of the pull request than it did before. Nothing is approved, started on request or merged until it has caught up."
	}
	return fmt.Sprintf("GitHub shows the commit %s, although %s was pushed after it. Nothing is approved, started on request or merged until it is clear which is the head.",
		code(short(shown)), code(short(head)))
}

func whyNotGiven(need Need, failure string) string {
	what := "this thread"
	switch n := need.(type) {
	case NeedComments:
		what = "the latest comments"
	case NeedContent:
		what = "the changes of " + code(short(n.Head))
	}
	return fmt.Sprintf("GitHub does not give %s (%s). Until it does, nothing is approved, tested or merged; `hold`, `close`, `abort` and rejections still work.", what, code(failure))
}

func whyUnjudged(queue []pending) string {
	for _, p := range queue {
		if p.Failure != "" {
			return whyDelayed(p.By.Login, p.Failure)
		}
	}
	return "A command from " + code(queue[0].By.Login) + " is being checked."
}

func whyHeadMoved(head string) string {
	return "The commit or the base branch has changed since this was written. The head is now " + code(short(head)) + "."
}

func whyOtherCommit(named, head string) string {
	return fmt.Sprintf("That names %s, but the head is %s.", code(short(named)), code(short(head)))
}

func whyOrderUnknown(head string) string {
	return "I cannot tell whether this was written before or after " + code(short(head)) + " was pushed."
}

func whyJustPushed(head string) string {
	return code(short(head)) + " was pushed only seconds before this was written, so you may not have seen it."
}

func whyShownLate(head string) string {
	return "GitHub was slow to show " + code(short(head)) + " after it was pushed, so you may not have seen it."
}

func whyMisdirected(base string, branch *config.Branch) string {
	if branch.RetargetTo != "" {
		return fmt.Sprintf("Changes for %s go to %s.", code(base), code(branch.RetargetTo))
	}
	return "The branch " + code(base) + " is closed and takes no pull requests."
}

func whyOversize(over *excess) string {
	things, command, remedy := "commits", commands.AllowCommits, "Squash it, or check its base branch."
	if over.topic == TooManyFiles {
		things, command, remedy = "changed files", commands.AllowFiles, "Split it, or check its base branch."
	}
	if over.final {
		return fmt.Sprintf("A pull request with %d or more %s cannot be handled. %s", over.limit, things, remedy)
	}
	return fmt.Sprintf("It has %d %s, and from %d on an issue tracker has to comment %s. %s",
		over.count, things, over.limit, code(string(command)), remedy)
}

func whyNoSuchAccount(login string) string { return "There is no account " + code(login) + "." }

func whyNoSuchPullRequest(r ref) string {
	return "There is no pull request " + code(r.String()) + " that can be used here. Check the number; a private one works only from a private repository."
}

func whyNotASigner(category string) string {
	return "You are not a signer of " + code(category) + "."
}

func whyNotRequired(category string) string {
	return fmt.Sprintf("%s does not have to sign this. To require it, comment %s.", code(category), code("assign "+category))
}

func whyNothingToSign(required []string) string {
	if len(required) == 0 {
		return "No category has to sign this."
	}
	return "None of your categories has to sign this. It needs " + all(required) + "."
}

func whyNotAssigned(categories []string) string {
	return "Nobody assigned " + all(categories) + ". A category that owns a changed path cannot be dropped."
}

func whyCategory(c Category, testsMaySign bool) string {
	name, commit := code(c.Name), ""
	if c.Commit != "" {
		commit = " at " + code(short(c.Commit))
	}
	switch {
	case c.ByTests:
		return name + " is approved because the tests are."
	case c.Status != Pending:
		return fmt.Sprintf("%s was %s by %s%s.", name, c.Status, code(c.By.Login), commit)
	case c.Lapse != nil:
		return c.Lapse.Why()
	case testsMaySign:
		return name + " is approved when the tests are, or when it signs."
	case c.Name == config.UnownedCategory:
		return "Some changed paths have no owner, so any one signer has to approve them."
	}
	return name + " has not signed."
}

// Why says what ended the signature.
func (l Lapse) Why() string {
	start, by := code(l.Category)+" has to sign again: ", code(l.By.Login)
	switch l.cause {
	case lapsedByOwnership:
		return start + "the configuration gave it " + list(l.files, l.count) + " after " + by + " signed."
	case lapsedByRights:
		return start + "the approval by " + by + " would not be accepted now."
	case lapsedByComment:
		return start + "the comment with which " + by + " signed has been edited or deleted."
	}
	what := "the base branch"
	if l.count > 0 {
		what = list(l.files, l.count)
	}
	return start + fmt.Sprintf("%s changed after %s signed %s.", what, by, code(short(l.Commit)))
}

func whyUnowned(paths []string) string {
	return "No category owns " + all(paths) + ". Give it an owner in the configuration, or use `merge`."
}

func whyHeld(holders []string) string {
	return "On hold by " + all(holders) + ", until `unhold`."
}

func whyHeldSince(login string) string {
	return code(login) + " has put it on hold since this was written."
}

func whyRejectedSince(login string) string {
	return code(login) + " has rejected it since this was written."
}

func whyNoOwnHold(holders []string) string {
	if len(holders) == 0 {
		return "There is no hold to lift."
	}
	return "You have no hold here. Only its holder or a coordinator can lift the hold by " + all(holders) + "."
}

func whyNoPrecheck(base string) string { return "There is no pre-check for " + code(base) + "." }

// whyTestsFailed offers `retest` only where it would be accepted.
func whyTestsFailed(runs []run) string {
	if slices.ContainsFunc(runs, func(r run) bool { return r.FileBroken }) {
		return "The pipeline file could not be used, so no test ran. Once it is mended, comment `please test`."
	}
	if slices.ContainsFunc(runs, func(r run) bool { return r.is(RunFailed) && (r.Adopted || r.External) }) {
		return "The tests failed. Push a fix, or comment `please test` to run them all again."
	}
	return "The tests failed. Push a fix, or comment `retest` to repeat the failed jobs."
}

func whyPrecheck(status Status, started bool) string {
	switch {
	case status == Approved:
		return "The pre-check passed."
	case status == Rejected:
		return "The pre-check failed. Push a fix, or comment `code-checks` to run it again."
	case started:
		return "The pre-check has not finished."
	}
	return "The pre-check has not run on this commit. Comment `code-checks`."
}

func whyAborted(login string) string { return "Aborted by " + code(login) + "." }

func whyAbortedWaiting(login string) string {
	return code(login) + " wrote `abort` while this waited for an answer from GitHub."
}

func whyNothingFailed(head string) string {
	return "No finished run on " + code(short(head)) + " has failed jobs to repeat."
}

func whyFlavourDidNotFail(asked, failed []string) string {
	if len(failed) == 0 {
		return "No GPU job failed. A plain `retest` repeats the jobs that did."
	}
	return fmt.Sprintf("Nothing failed on %s. It did on %s.", all(asked), all(failed))
}

func whyStageDidNotFail(stages, flavours []string, failed []part) string {
	asked := all(stages)
	if len(flavours) > 0 {
		asked += " on " + all(flavours)
	}
	return fmt.Sprintf("No job of %s failed. What did: %s.", asked, all(lists.Map(failed, part.name)))
}

func (p part) name() string {
	return Job{Stage: p.Stage, Flavour: p.Flavour, Cell: config.Cell(p.Cell), Shard: p.Shard, Shards: p.Shards}.Name()
}

func whyNoSuchStage(name string, known []string, isOptionalTest bool) string {
	why := "The pipeline has no stage " + code(name) + ". "
	if isOptionalTest {
		return why + "For the optional test, comment " + code("enable "+name) + " and then `please test`."
	}
	if nearest, ok := spelling.Closest(name, known); ok {
		return why + "Did you mean " + code(nearest) + "?"
	}
	return why + "It has " + all(known) + "."
}

func whyStageLeftOut(left *plan.StageError) string {
	why := "The stage " + code(left.Stage)
	switch {
	case len(left.Choices) == 0:
		return why + " runs on no GPU that the configuration has."
	case left.Flag == "flavour":
		return why + " runs only on " + all(left.Choices) + ". Name one after it."
	}
	return why + " runs only for " + all(left.Choices) + ". Add " + code("for "+left.Choices[0]) + "."
}

func whyNoStageOn(gpu string) string { return "None of those stages runs on " + code(gpu) + "." }

func whyContradicted(parts []part) string {
	return all(lists.Map(parts, part.name)) + " failed in a partial run of this commit, so the full run's result does not allow a merge. " +
		"Push a fix, or comment " + code(requestFor(parts)) + " or `please test`."
}

func whyNotBeside(repo, problem string) string {
	return "Every run needs " + code(repo) + " beside it, but " + problem + ". An admin can check `with` by `pleasetest doctor`."
}

func whyBesideSince(repo string) string {
	return "The configuration has come to build it beside " + code(repo) + " since this was asked for. Ask again."
}

func whyNothingToOverride(head string) string {
	return "There is no failed run on " + code(short(head)) + " to accept. An override covers one run, after it has failed."
}

func whyNoRequiredRun(optionalRan bool, required config.Target) string {
	if optionalRan {
		return "Only optional runs were asked for. A run for " + code(required.String()) + " is required."
	}
	return "The tests have not run on this commit. Comment `please test`."
}

func whyTestsRun(r run) string {
	switch {
	case r.is(RunWaiting):
		return whyAwaitsPrecheck
	case r.isRepeat() && len(r.Beside) > 0:
		return "The tests are being run again, because " + code(r.Base) + " or a repository beside it has moved since their last result."
	case r.isRepeat():
		return "The tests are being run again, because " + code(r.Base) + " has moved since their last result."
	}
	return "The tests have not finished."
}

func whyRunLacks(tests []string) string {
	return "The last run did not include " + all(tests) + ". Comment `please test`."
}

func whyTestsLabel(status Status, head string) string {
	verb := map[Status]string{Pending: "have not run", Started: "were asked for", Approved: "passed", Rejected: "failed"}[status]
	return fmt.Sprintf("The tests %s on %s.", verb, code(short(head)))
}

func whyOverridden(o override) string {
	if o.By == "" {
		return "Every failure is also in the integration build, so the run was accepted automatically."
	}
	return fmt.Sprintf("%s accepted the failure as %s.", code(o.By), code(o.Reason))
}

func whyExternal(companions []ref) string {
	return "It is tested with " + all(lists.Map(companions, ref.String)) + "."
}

func whyCompanion(companion ref, state ThreadState) string {
	if state == Closed {
		return "It is tested with " + code(companion.String()) + ", which was closed without being merged."
	}
	return "It is tested with " + code(companion.String()) + ", which has to be merged first."
}

func whyBackport(original ref, state ThreadState) string {
	return fmt.Sprintf("It is a backport of %s, which is %s.", code(original.String()), state)
}

func whyAllowed(login string) string { return code(login) + " may run the tests here." }

func whyPathLabel(pattern string) string { return "A changed path matches " + code(pattern) + "." }

func whyGitHubRefused(reason string) string { return "GitHub refused the merge: " + code(reason) + "." }

func whyCategoryGone(name string, a assignment) string {
	why, remedy := code(name)+" is assigned", "Assign the one that took its place, if any, and"
	if a.By == unknownLogin {
		why, remedy = "At the adoption it waited for "+code(name), "Add it there, or"
	}
	return why + ", and the configuration has no such category. " + remedy + " comment " + code("unassign "+name) + "."
}

func whyUncovered(stages []string, command string) string {
	return "The last run does not cover " + all(stages) + ", which the configuration has come to require. Comment " + code(command) + "."
}

func whyNoFlavour(asked []string, gpus config.GPUs) string {
	why := "GPU tests are enabled, but the configuration has no flavour to run them on by default."
	if len(asked) > 0 {
		why = "GPU tests are enabled for " + all(asked) + ", which the configuration has no flavour for."
	}
	if len(gpus.Flavours) == 0 {
		return why + " Comment `enable none`."
	}
	return why + " Enable one that it has, as with " + code("enable "+gpus.Flavours[0].Name) + ", or comment `enable none`."
}

func whyLeftOut(names []string) string {
	return "The run leaves out " + all(names) + ", which the configuration no longer has."
}

func whyFlavourGone(names []string) string {
	return "It failed on " + all(names) + ", which the configuration no longer has."
}

func whyAwaitsMergeSlot(base string) string {
	return "It waits for its turn: pull requests are tested on the newest " + code(base) + " and merged one at a time."
}

func whyRecheckFailed(failure string) string {
	return "GitHub did not confirm its signers or its base branch (" + code(failure) + "). It will be asked again."
}

const whyQuarantineSetSince = "A later comment has begun or ended that test's quarantine."

func whyQuarantineDate(today, last time.Time) string {
	return fmt.Sprintf("A quarantine must end between today, %s, and %s, which is %d days ahead. It can be renewed.",
		today.Format(time.DateOnly), last.Format(time.DateOnly), MaxQuarantineDays)
}

func whyNotFlaky(test string, near []string) string {
	return "Merged code has not shown " + code(test) + " to be flaky, and a pull request's own runs do not count." + nearTests(near) +
		" A test that fails in every integration build is broken, not flaky: its failures are already classed as `also-in-ib`."
}

func whyNotQuarantined(test string, near []string) string {
	return code(test) + " is not in quarantine." + nearTests(near)
}

func nearTests(near []string) string {
	if len(near) == 0 {
		return ""
	}
	return " Did you mean " + strings.Join(lists.Map(near, code), " or ") + "?"
}

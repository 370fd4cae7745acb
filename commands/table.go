package commands

import (
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// row is all that is known of one command.
type row struct {
	Spec
	// names are the words that start the command, in lower case.
	names []string
	// read turns the arguments into the fields of a Command.
	read func(reader) (Command, *Mistake)
	// write is the reverse. Without it, the command is written as its Kind.
	write func(Command) string
	// examples makes comments from a policy's names. Without it, the first name is the example.
	examples func(*config.Repository) []string
	// vocabulary returns the words that may follow the name, to tell a typo from a sentence.
	vocabulary func(*config.Repository) []string
	// takesCommit allows a final "at <sha>".
	takesCommit bool
	// takesList marks arguments that are separated by commas.
	takesList bool
	// takesStages allows the names of stages.
	takesStages bool
	// unmistakable names never start an ordinary sentence.
	unmistakable bool
	// saidToPeople names also start requests to a person. With more words they are prose, unless the bot is mentioned.
	saidToPeople bool
	// isMeant, if set, tells a mistaken command from a sentence, for arguments that are free text.
	isMeant func(reader) bool
	// polite commands are usually written with "please".
	polite bool
}

// Table returns every command, in the order of the reference page.
func Table() []Spec {
	return lists.Map(table, row.spec)
}

// Lookup returns the Spec of a command, or the zero Spec, which allows nobody.
func Lookup(kind Kind) Spec {
	if row := rowOf(kind); row != nil {
		return row.spec()
	}
	return Spec{}
}

// spec returns a copy, so that no caller can change who may give a command.
func (r row) spec() Spec {
	spec := r.Spec
	spec.Syntax, spec.Who, spec.WhoOnIssues = slices.Clone(spec.Syntax), slices.Clone(spec.Who), slices.Clone(spec.WhoOnIssues)
	return spec
}

func rowOf(kind Kind) *row {
	for i := range table {
		if table[i].Kind == kind {
			return &table[i]
		}
	}
	return nil
}

// fixed makes examples or a vocabulary that are the same under every policy.
func fixed(texts ...string) func(*config.Repository) []string {
	return func(*config.Repository) []string { return slices.Clone(texts) }
}

func assignVocabulary(policy *config.Repository) []string {
	return append(policy.CategoryNames(), packageWords...)
}

func testVocabulary(policy *config.Repository) []string {
	return append(requestVocabulary(policy), stageWords...)
}

func retestVocabulary(policy *config.Repository) []string {
	return slices.Concat(gpuNames(policy), stageNames(policy), stageWords, []string{only})
}

var (
	everyone  = []Role{Anyone}
	signers   = []Role{Signer}
	testers   = []Role{Tester}
	leads     = []Role{Lead}
	trackers  = []Role{IssueTracker}
	assigners = []Role{Signer, IssueTracker}
	holders   = []Role{Lead, HoldManager}
	labellers = []Role{Lead, Author}
	closers   = []Role{Lead, IssueTracker}
)

const requestOptions = " [workflows <list>] [with <pull requests>] [for <target>] [using <option>] [at <sha>]"

var table = []row{
	{
		Spec: Spec{
			Kind: Test, Who: testers,
			Syntax: []string{"test" + requestOptions, "test [only] [stages] <stages> [<GPU brands or flavours>] [<options>]"},
			Summary: "Runs the tests. The options come in any order, each at most once; they apply to this run alone " +
				"and override `test parameters` field by field. A target is a release, an architecture or `release/architecture`. " +
				"Naming stages runs only them and those that they need. Such a partial run moves no label, and never allows a merge.",
		},
		names: []string{"test"}, read: readRequest, write: writeRequest, examples: testExamples,
		vocabulary: testVocabulary, takesCommit: true, takesList: true, takesStages: true, polite: true,
	},
	{
		Spec: Spec{
			Kind: Build, Who: testers,
			Syntax:  []string{"build" + requestOptions},
			Summary: "Compiles without testing, and moves no label. It has the options of `test`, but takes no stages.",
		},
		names: []string{"build"}, read: readRequest, write: writeRequest, examples: fixed("please build"),
		vocabulary: requestVocabulary, takesCommit: true, takesList: true, polite: true,
	},
	{
		Spec: Spec{
			Kind: Retest, Who: testers,
			Syntax:  []string{"retest [<stages>] [<GPU brands or flavours>] [at <sha>]"},
			Summary: "Runs the failed jobs of the latest run again, or only those of the stages and GPUs named. After a push, use `test`.",
		},
		names: []string{"retest"}, read: readRetest, write: writeRetest, examples: retestExamples,
		vocabulary: retestVocabulary, takesCommit: true, takesList: true, takesStages: true, polite: true,
	},
	{
		Spec: Spec{
			Kind: Abort, Who: testers,
			Syntax:  []string{"abort [test]"},
			Summary: "Stops the tests that are running or being investigated, and drops those that wait.",
		},
		names: []string{"abort", "abort test", "abort tests"}, read: readNothing,
	},
	{
		Spec: Spec{
			Kind: Enable, Who: testers,
			Syntax: []string{"enable <tests, GPU brands or flavours>", "enable none"},
			Summary: "Chooses the optional tests of later runs, also after a push. A brand means its default flavours; " +
				"`cuda` is `nvidia` and `rocm` is `amd`. `none` also turns off the tests that paths enable.",
		},
		names: []string{"enable"}, read: readEnable, write: writeEnable, examples: enableExamples,
		vocabulary: enableChoices, takesList: true,
	},
	{
		Spec: Spec{
			Kind: IgnoreChecks, Who: testers,
			Syntax:  []string{"ignore <checks>", "ignore none"},
			Summary: "Tells later runs to ignore some checks, also after a push.",
		},
		names: []string{"ignore"}, read: readIgnore, write: writeIgnore, examples: ignoreExamples,
		vocabulary: func(policy *config.Repository) []string { return policy.IgnorableChecks.Names }, takesList: true,
	},
	{
		Spec: Spec{
			Kind: TestParameters, Who: testers,
			Syntax: []string{blockHeading},
			Summary: "Sets options for later runs, with one `key = value` on each line below. It replaces the previous block, " +
				"but leaves `enable` alone unless it names it. One bad line refuses the whole block.",
		},
		names: []string{string(TestParameters), blockHeading}, read: readBlock, write: writeBlock, examples: blockExamples,
	},
	{
		Spec: Spec{
			Kind: Override, Who: testers,
			Syntax:  []string{"ignore tests-rejected [with] <reason> [at <sha>]"},
			Summary: "Accepts one failed run: the labels become `tests-approved` and `tests-<reason>`.",
		},
		names: []string{string(Override)}, read: readOverride, write: writeOverride, examples: overrideExamples,
		takesCommit: true, unmistakable: true,
	},
	{
		Spec: Spec{
			Kind: Quarantine, Who: leads, WhoOnIssues: signers,
			Syntax: []string{"quarantine <test> until <YYYY-MM-DD> because <reason>"},
			Summary: "Keeps a flaky test from rejecting the repository's pull requests when it fails with its known cause. " +
				"The test still runs. Put its name between backticks.",
		},
		names: []string{"quarantine"}, read: readQuarantine, write: writeQuarantine, isMeant: namesTest,
		examples: fixed("quarantine Sort.large until 2027-02-01 because it races on MI300"),
	},
	{
		Spec: Spec{
			Kind: Unquarantine, Who: leads, WhoOnIssues: signers,
			Syntax:  []string{"unquarantine <test>"},
			Summary: "Ends a test's quarantine, on whichever thread it began.",
		},
		names: []string{"unquarantine"}, read: readUnquarantine, write: writeUnquarantine, isMeant: namesTest,
		examples: fixed("unquarantine Sort.large"),
	},
	{
		Spec: Spec{
			Kind: Precheck, Who: []Role{Tester, Author},
			Syntax:  []string{"code-checks"},
			Summary: "Runs the pre-check again.",
		},
		names: []string{"code-checks"}, read: readNothing, examples: precheckExamples,
		// cms-bot takes these options, so they are refused and not ignored.
		vocabulary: fixed("with", "and", "apply", "patch"),
	},
	{
		Spec: Spec{
			Kind: Allow, Who: leads,
			Syntax:  []string{"allow @<user> test rights"},
			Summary: "Makes someone a tester on this pull request.",
		},
		names: []string{"allow"}, read: readAllow, write: writeAllow, examples: fixed("allow @contributor test rights"),
		vocabulary: fixed("test", "rights"),
	},
	{
		Spec: Spec{
			Kind: Approve, Who: signers, WhoOnIssues: signers,
			Syntax:  []string{"+1 [at <sha>]", "+<category> [at <sha>]"},
			Summary: "Signs each required category of yours, or the one named. `approve`, `approved`, `sign` and `signed` mean `+1`.",
		},
		names: []string{"+1", "approve", "approved", "sign", "signed"}, read: readSignature, write: writeSignature,
		examples: signatureExamples("+"), takesCommit: true,
	},
	{
		Spec: Spec{
			Kind: Reject, Who: signers, WhoOnIssues: signers,
			Syntax:  []string{"-1 [at <sha>]", "-<category> [at <sha>]"},
			Summary: "Rejects each required category of yours, or the one named; the last word wins. `reject` and `rejected` mean `-1`.",
		},
		names: []string{"-1", "reject", "rejected"}, read: readSignature, write: writeSignature,
		examples: signatureExamples("-"), takesCommit: true,
	},
	{
		Spec: Spec{
			Kind: Assign, Who: assigners, WhoOnIssues: assigners,
			Syntax:  []string{"assign [from|package] <categories or packages>"},
			Summary: "Requires more categories to sign. A package stands for its owners, and brings its path labels too.",
		},
		names: []string{"assign"}, read: readAssignment, write: writeAssignment, examples: assignExamples(Assign),
		vocabulary: assignVocabulary, takesList: true,
	},
	{
		Spec: Spec{
			Kind: Unassign, Who: assigners, WhoOnIssues: assigners,
			Syntax:  []string{"unassign [from|package] <categories or packages>"},
			Summary: "Drops categories that were assigned. Those that own a changed file stay.",
		},
		names: []string{"unassign"}, read: readAssignment, write: writeAssignment, examples: assignExamples(Unassign),
		vocabulary: assignVocabulary, takesList: true,
	},
	{
		Spec: Spec{
			Kind: Hold, Who: holders, WhoOnIssues: holders,
			Syntax:  []string{"hold"},
			Summary: "Keeps the thread from being fully signed, and so from merging by itself. Each person has one hold.",
		},
		names: []string{"hold"}, read: readNothing,
	},
	{
		Spec: Spec{
			Kind: Unhold, Who: holders, WhoOnIssues: holders,
			Syntax:  []string{"unhold"},
			Summary: "Lifts your own hold. A coordinator lifts everyone's, and a lead those of people who may no longer hold.",
		},
		names: []string{"unhold"}, read: readNothing,
	},
	{
		Spec: Spec{
			Kind: Type, Who: labellers, WhoOnIssues: labellers,
			Syntax:  []string{"type <labels>"},
			Summary: "Adds type labels or path labels, which block nothing. `-<label>` removes one.",
		},
		names: []string{"type"}, read: readType, write: writeType, examples: typeExamples,
		vocabulary: typeSpellings, takesList: true,
	},
	{
		Spec: Spec{
			Kind: Urgent, Who: labellers, WhoOnIssues: labellers,
			Syntax:  []string{"urgent"},
			Summary: "Adds the label `urgent`.",
		},
		names: []string{"urgent"}, read: readNothing,
	},
	{
		Spec: Spec{
			Kind: Backport, Who: labellers,
			Syntax:  []string{"backport [of] <pull request>"},
			Summary: "Adds the label `backport`, which becomes `backport-ok` once the original is merged.",
		},
		names: []string{"backport"}, read: readBackport, write: writeBackport, examples: fixed("backport of #123"),
		vocabulary: fixed("of"),
	},
	{
		Spec: Spec{
			Kind: Merge, Who: []Role{ReleaseManager},
			Syntax: []string{"merge [at <sha>]"},
			Summary: "Merges now, over holds and missing signatures. A coordinator's also signs the release category. " +
				"Where there is no release category, any lead may merge.",
		},
		names: []string{"merge"}, read: readNothing, takesCommit: true,
	},
	{
		Spec: Spec{
			Kind: Close, Who: leads, WhoOnIssues: closers,
			Syntax:  []string{"close"},
			Summary: "Closes the pull request or issue.",
		},
		names: []string{"close"}, read: readNothing,
	},
	{
		Spec: Spec{
			Kind: Reopen, Who: leads, WhoOnIssues: closers,
			Syntax:  []string{"reopen", "open"},
			Summary: "Opens a closed pull request or issue again.",
		},
		names: []string{"reopen", "open"}, read: readNothing,
	},
	{
		Spec: Spec{
			Kind: Revert, Who: leads,
			Syntax:  []string{"revert"},
			Summary: "On a merged pull request, opens another that reverts it. That one needs tests and signatures like any other.",
		},
		names: []string{"revert"}, read: readNothing, saidToPeople: true,
	},
	{
		Spec: Spec{
			Kind: AllowCommits, Who: trackers,
			Syntax:  []string{"+commit-count"},
			Summary: "Lets the bot handle a pull request with unusually many commits.",
		},
		names: []string{"+commit-count"}, read: readNothing,
		examples: func(policy *config.Repository) []string {
			return onlyIf(policy.Limits.CommitsWarn > 0, "+commit-count")
		},
	},
	{
		Spec: Spec{
			Kind: AllowFiles, Who: trackers,
			Syntax:  []string{"+file-count"},
			Summary: "Lets the bot handle a pull request with unusually many files.",
		},
		names: []string{"+file-count"}, read: readNothing,
		examples: func(policy *config.Repository) []string { return onlyIf(policy.Limits.FilesWarn > 0, "+file-count") },
	},
	{
		Spec: Spec{
			Kind: Status, Who: everyone, WhoOnIssues: everyone,
			Syntax:  []string{"status", "ping"},
			Summary: "Replies with what blocks the thread, and who can lift it.",
		},
		names: []string{"status", ping}, read: readNothing,
	},
	{
		Spec: Spec{
			Kind: Help, Who: everyone, WhoOnIssues: everyone,
			Syntax:  []string{"help"},
			Summary: "Replies with the list of commands.",
		},
		names: []string{"help"}, read: readNothing,
	},
}

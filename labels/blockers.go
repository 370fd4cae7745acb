package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
)

// BlockerKind tells what sort of thing blocks a merge.
type BlockerKind string

// The kinds of blocker.
const (
	BlockedByStanding  BlockerKind = "standing"
	BlockedBySize      BlockerKind = "size"
	BlockedByDraft     BlockerKind = "draft"
	BlockedByHold      BlockerKind = "hold"
	BlockedByPrecheck  BlockerKind = "precheck"
	BlockedByTests     BlockerKind = "tests"
	BlockedBySignature BlockerKind = "signature"
	BlockedByOwnership BlockerKind = "ownership"
	BlockedByCompanion BlockerKind = "companion"
	BlockedByCommand   BlockerKind = "command"
	BlockedByAdoption  BlockerKind = "adoption"
	BlockedByPolicy    BlockerKind = "policy"
	BlockedByRecheck   BlockerKind = "recheck"
	BlockedByMergeSlot BlockerKind = "turn"
	BlockedByStack     BlockerKind = "stack"

	BlockedByPipelineFile BlockerKind = "pipeline_file"
)

// Blocker is one reason why a pull request does not merge, or an issue is not fully signed.
type Blocker struct {
	Kind BlockerKind
	// Subject is the category or the companion, where there is one.
	Subject string
	// Failed tells a refusal or a failure from something that is merely awaited.
	Failed bool
	Why    string
	// Who can lift it. It is empty if anyone, or nobody in particular, can.
	Who config.People
}

// blockers returns what people must resolve, followed by the bot's own remaining steps.
func (r *reading) blockers(v View) []Blocker {
	blockers := r.obstacles(v)
	if all, stalled := r.stallBlockers(v, blockers); stalled {
		return all
	}
	if v.Standing != Ready || len(blockers) > 0 && blockers[0].Kind == BlockedByStanding {
		return blockers
	}
	if len(r.Queue) > 0 {
		blockers = append(blockers, Blocker{Kind: BlockedByCommand, Why: whyUnjudged(r.Queue)})
	}
	if v.MergeQueued && !v.HasMergeSlot {
		blockers = append(blockers, Blocker{Kind: BlockedByMergeSlot, Why: whyAwaitsMergeSlot(v.Base)})
	}
	return append(blockers, r.recheckBlockers()...)
}

func (r *reading) obstacles(v View) []Blocker {
	if b, ok := r.standingBlocker(v.Standing); ok {
		return []Blocker{b}
	}
	var blockers []Blocker
	if over := r.oversize(); over != nil {
		blockers = append(blockers, Blocker{Kind: BlockedBySize, Failed: true, Why: whyOversize(over), Who: r.mayWaive(over)})
	}
	if v.Standing == Oversized {
		return blockers
	}
	if v.Draft {
		blockers = append(blockers, Blocker{Kind: BlockedByDraft, Why: whyDraft})
	}
	blockers = append(blockers, r.holdBlockers(v)...)
	if v.PullRequest {
		blockers = append(blockers, r.testBlockers(v)...)
	}
	blockers = append(blockers, r.signatureBlockers(v)...)
	blockers = append(blockers, r.pipelineFileBlockers()...)
	blockers = append(blockers, r.companionBlockers()...)
	blockers = append(blockers, r.stackBlockers()...)
	switch {
	case len(blockers) > 0 || !r.policy.Merge.Automatic:
	case r.Adopted.MergeSuspended:
		return []Blocker{{Kind: BlockedByAdoption, Why: whyMergeSuspended, Who: v.Mergers}}
	case r.Merge.Unblocked:
		return []Blocker{{Kind: BlockedByPolicy, Why: whyUnblocked, Who: v.Mergers}}
	}
	return blockers
}

func (r *reading) holdBlockers(v View) []Blocker {
	if len(v.Holders) == 0 {
		return nil
	}
	return []Blocker{{Kind: BlockedByHold, Why: whyHeld(v.Holders), Who: r.mayLiftHolds()}}
}

func (r *reading) standingBlocker(standing Standing) (Blocker, bool) {
	b := Blocker{Kind: BlockedByStanding}
	switch {
	case standing == Ignored:
		b.Why, b.Failed = whyIgnored, true
	case standing == Misdirected:
		b.Why, b.Failed = whyMisdirected(r.Head.Base, r.branch()), true
	case standing == Unknown, !r.contentCurrent(), standing == Ready && !r.Thread.Active:
		b.Why = whyUnread
	}
	return b, b.Why != ""
}

func (r *reading) testBlockers(v View) []Blocker {
	var blockers []Blocker
	precheck, started := r.precheckRun()
	if r.awaitsPrecheck() {
		blockers = append(blockers, Blocker{
			Kind: BlockedByPrecheck, Failed: v.precheck == Rejected, Why: whyPrecheck(v.precheck, started),
		})
	} else if stages := r.uncovered(precheck); len(stages) > 0 && v.precheck != "" {
		blockers = append(blockers, Blocker{Kind: BlockedByPrecheck, Why: whyUncovered(stages, "code-checks")})
	}
	b := Blocker{Kind: BlockedByTests}
	followed := r.decidingRuns()
	noFlavour := run{Enabled: v.Next.Enabled, Flavours: v.Next.Flavours}.lacksFlavours()
	needsRun := v.Tests == Pending || v.Tests == Approved &&
		(len(r.uncovered(followed[0])) > 0 || r.policy.Rules.RequireEnabledTests && !slices.Equal(followed[0].GPUs, v.Next.GPUs))
	switch {
	case noFlavour && needsRun:
		b.Why = whyNoFlavour(v.Next.GPUs, r.policy.GPUs)
	case len(followed) == 0 && len(r.partialRuns()) > 0:
		b.Why = whyOnlyPartial
	case len(followed) == 0 || !r.isRequired(followed[0]):
		b.Why = whyNoRequiredRun(len(followed) > 0, r.branch().Target)
	case v.Tests == Started:
		b.Why = whyTestsRun(followed[0])
	case v.Tests == Rejected:
		b.Why, b.Failed = whyTestsFailed(followed), true
	case r.pipelineBroke(followed[0]):
		b.Why = whyPipelineFileBroke(r.policy.PipelineFile.Path, r.Head.Base)
	case len(followed[0].Contradicted) > 0:
		b.Why, b.Failed = whyContradicted(followed[0].Contradicted), true
	case len(r.uncovered(followed[0])) > 0:
		b.Why = whyUncovered(r.uncovered(followed[0]), "please test")
	case r.policy.Rules.RequireEnabledTests:
		if lacking := lacks(followed[0], v.Next); len(lacking) > 0 {
			b.Why = whyRunLacks(lacking)
		}
	}
	if b.Why == "" {
		return blockers
	}
	if v.Tests != Started {
		b.Who = r.holdersOf(commands.Tester)
	}
	return append(blockers, b)
}

// lacks returns the tests and flavours that are enabled now and were not part of a run.
func lacks(ran run, next Run) []string {
	if tests := without(next.Enabled, func(test string) bool { return slices.Contains(ran.Enabled, test) }); len(tests) > 0 {
		return tests
	}
	return without(next.Flavours, func(flavour string) bool { return slices.Contains(ran.Flavours, flavour) })
}

func (r *reading) signatureBlockers(v View) []Blocker {
	var blockers []Blocker
	required := r.required()
	for _, c := range v.Categories {
		if c.Status == Approved {
			continue
		}
		blockers = append(blockers, Blocker{
			Kind: BlockedBySignature, Subject: c.Name, Failed: c.Status == Rejected,
			Why: whyCategory(c, r.testsMaySign(c.Name, required)), Who: r.maySign(c.Name),
		})
	}
	for _, name := range r.goneCategories() {
		blockers = append(blockers, Blocker{
			Kind: BlockedByOwnership, Subject: name, Why: whyCategoryGone(name, r.Assigned[name]), Who: r.holdersOf(r.rolesFor(commands.Unassign)...),
		})
	}
	if unowned := r.unownedPaths(); len(unowned) > 0 {
		blockers = append(blockers, Blocker{Kind: BlockedByOwnership, Why: whyUnowned(unowned), Who: v.Mergers})
	}
	if !v.PullRequest && len(v.Categories) == 0 {
		blockers = append(blockers, Blocker{
			Kind: BlockedByOwnership, Why: whyUnassigned, Who: r.holdersOf(r.rolesFor(commands.Assign)...),
		})
	}
	return blockers
}

// maySign leaves out an author who may not.
func (r *reading) maySign(category string) config.People {
	who := r.signersOf(category)
	if r.Thread.PullRequest && r.policy.Rules.ForbidSelfSigning {
		who.Logins = without(who.Logins, func(login string) bool { return login == r.Thread.Author.ListedAs })
	}
	return who
}

func (r *reading) companionBlockers() []Blocker {
	var blockers []Blocker
	for _, companion := range r.companions() {
		if state := r.stateOf(companion); state != Merged && (r.policy.Merge.WaitForCompanions || r.changesTestedPipeline(companion)) {
			blockers = append(blockers, Blocker{
				Kind: BlockedByCompanion, Subject: companion.String(), Failed: state == Closed, Why: whyCompanion(companion, state),
			})
		}
	}
	return blockers
}

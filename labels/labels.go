package labels

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
)

const (
	labelTests             = "tests"
	labelPrecheck          = "code-checks"
	labelHold              = "hold"
	labelUrgent            = "urgent"
	labelNewPackage        = "new-package-pending"
	labelExternal          = "requires-external"
	labelPendingAssignment = "pending-assignment"
	labelPendingSignatures = "pending-signatures"
	labelFullySigned       = "fully-signed"
	labelFullySignedDraft  = "fully-signed-draft"
	labelBackport          = "backport"
	labelBackportOK        = "backport-ok"
	labelAllowPrefix       = "allow-"
)

// Label is a label that a thread should carry, with the reason.
type Label struct{ Name, Why string }

func statusLabel(subject string, status Status) string { return subject + "-" + string(status) }

func (r *reading) labels(v View) []Label {
	var labels []Label
	required := r.required()
	for _, c := range v.Categories {
		labels = append(labels, Label{statusLabel(c.Name, c.Status), whyCategory(c, r.testsMaySign(c.Name, required))})
	}
	if len(v.Holders) > 0 {
		labels = append(labels, Label{labelHold, whyHeld(v.Holders)})
	}
	if v.PullRequest {
		labels = append(labels, r.pullRequestLabels(v)...)
	} else if len(v.Categories) == 0 {
		labels = append(labels, Label{labelPendingAssignment, whyUnassigned})
	}
	switch signed := r.fullySigned(); {
	case signed && v.Draft:
		labels = append(labels, Label{labelFullySignedDraft, whyFullySigned + " " + whyDraft})
	case signed:
		labels = append(labels, Label{labelFullySigned, whyFullySigned})
	case v.PullRequest || len(v.Categories) > 0 || len(v.Holders) > 0:
		labels = append(labels, Label{labelPendingSignatures, whyNotFullySigned})
	}
	labels = append(labels, r.markLabels()...)
	slices.SortStableFunc(labels, func(a, b Label) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(labels, func(a, b Label) bool { return a.Name == b.Name })
}

func (r *reading) pullRequestLabels(v View) []Label {
	labels := []Label{{statusLabel(labelTests, v.Tests), whyTestsLabel(v.Tests, v.Head)}}
	for _, run := range r.decidingRuns() {
		if o := run.Override; o.Reason != "" && v.Tests == Approved {
			labels[0].Why = whyOverridden(o)
			labels = append(labels, Label{labelTests + "-" + o.Reason, whyOverridden(o)})
		}
	}
	if v.precheck != "" {
		_, started := r.precheckRun()
		labels = append(labels, Label{statusLabel(labelPrecheck, v.precheck), whyPrecheck(v.precheck, started)})
	}
	if unowned := r.unownedPaths(); len(unowned) > 0 {
		labels = append(labels, Label{labelNewPackage, whyUnowned(unowned)})
	}
	if companions := r.companions(); len(companions) > 0 {
		labels = append(labels, Label{labelExternal, whyExternal(companions)})
	}
	for _, a := range r.Allowed {
		if a.Flag.isSet() && !a.Redundant {
			labels = append(labels, Label{labelAllowPrefix + a.Login, whyAllowed(a.Login)})
		}
	}
	if original, ok := r.original(); ok {
		name := labelBackport
		if r.stateOf(original) == Merged {
			name = labelBackportOK
		}
		labels = append(labels, Label{name, whyBackport(original, r.stateOf(original))})
	}
	return labels
}

func (r *reading) markLabels() []Label {
	var labels []Label
	for name, m := range r.Marks {
		if m.Flag.isSet() {
			labels = append(labels, Label{name, whyAskedFor})
		}
	}
	for _, rule := range r.policy.PathLabels {
		if pattern, ok := r.touches(rule.Paths); ok && !r.Marks[rule.Label].Hidden.set() {
			labels = append(labels, Label{rule.Label, whyPathLabel(pattern)})
		}
	}
	return labels
}

// Definition is a label as it is created in a repository.
type Definition struct {
	Name string
	// Colour is six hex digits.
	Colour      string
	Description string
}

const (
	yellow = "fbca04"
	green  = "0e8a16"
	red    = "b60205"
	blue   = "1d76db"
	orange = "d93f0b"
	purple = "5319e7"
	grey   = "c5def5"
)

// Definitions returns the labels that the bot uses under a policy, apart from
// those that name a person.
func Definitions(policy *config.Repository) []Definition {
	definitions := []Definition{
		{statusLabel(labelTests, Pending), yellow, "The tests have not run on the newest commit"},
		{statusLabel(labelTests, Started), blue, "The tests are queued or running"},
		{statusLabel(labelTests, Approved), green, "The tests passed, or their failure was accepted"},
		{statusLabel(labelTests, Rejected), red, "The tests failed"},
		{labelHold, orange, "Someone has asked that this not be merged yet"},
		{labelUrgent, orange, "Its jobs go first in the queue"},
		{labelExternal, purple, "Tested together with other pull requests"},
		{labelPendingAssignment, yellow, "No category has been assigned yet"},
		{labelPendingSignatures, yellow, "A signature is missing, or there is a hold"},
		{labelFullySigned, green, "Every category has approved"},
		{labelFullySignedDraft, green, "Every category has approved, but it is still a draft"},
		{labelBackport, purple, "A backport of a pull request that has not been merged"},
		{labelBackportOK, green, "A backport of a merged pull request"},
	}
	signatures := func(subject, what string) {
		definitions = append(definitions,
			Definition{statusLabel(subject, Pending), yellow, "Waiting for " + what},
			Definition{statusLabel(subject, Approved), green, "Approved by " + what},
			Definition{statusLabel(subject, Rejected), red, "Rejected by " + what})
	}
	for _, c := range policy.Categories {
		signatures(c.Name, "the signers of "+c.Name)
	}
	if policy.Rules.AnySignerForUnowned {
		signatures(config.UnownedCategory, "a signer, for paths with no owner")
	} else {
		definitions = append(definitions, Definition{labelNewPackage, orange, "A changed path belongs to no category"})
	}
	if slices.ContainsFunc(policy.Branches, func(b *config.Branch) bool { return b.PrecheckRequired }) {
		signatures(labelPrecheck, "the pre-check")
	}
	reasons := policy.OverrideReasons
	if policy.AcceptIBFailures && !slices.Contains(reasons, config.IBFailure) {
		reasons = append(slices.Clone(reasons), config.IBFailure)
	}
	for _, reason := range reasons {
		definitions = append(definitions, Definition{labelTests + "-" + reason, purple, "A failure was accepted as " + reason})
	}
	for _, t := range policy.Types {
		definitions = append(definitions, Definition{t.Label, grey, "Set with the comment: type " + t.Label})
	}
	for _, rule := range policy.PathLabels {
		definitions = append(definitions, Definition{rule.Label, grey, "Follows from the paths that are changed"})
	}
	slices.SortStableFunc(definitions, func(a, b Definition) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(definitions, func(a, b Definition) bool { return a.Name == b.Name })
}

// PersonalDefinition returns the definition of a label that names a person.
func PersonalDefinition(name string) Definition {
	return Definition{name, grey, "This person may run the tests on the pull request"}
}

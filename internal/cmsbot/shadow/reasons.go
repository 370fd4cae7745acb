package shadow

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// reason says why the bot would not have a label, and which commands bear on it.
type reason struct {
	why   string
	kinds []commands.Kind
	// category narrows the commands to those about it.
	category string
}

func because(why string, kinds ...commands.Kind) reason { return reason{why: why, kinds: kinds} }

// lastOf returns the newest of the commands that bears on the label.
func (r reason) lastOf(ignored []Command, v labels.View) *Command {
	for _, c := range slices.Backward(ignored) {
		if slices.Contains(r.kinds, c.Kind) && (r.category == "" || c.concerns(r.category, v)) {
			return &c
		}
	}
	return nil
}

// concerns takes a plain `+1` to be about the writer's own categories. Team membership is not known here.
func (c Command) concerns(category string, v labels.View) bool {
	if len(c.Categories) > 0 {
		return containsFold(c.Categories, category)
	}
	i := slices.IndexFunc(v.Categories, func(other labels.Category) bool { return strings.EqualFold(other.Name, category) })
	return i < 0 || len(v.Categories[i].Signers.Teams) > 0 || containsFold(v.Categories[i].Signers.Logins, c.By)
}

var (
	statuses    = []labels.Status{labels.Pending, labels.Started, labels.Approved, labels.Rejected}
	testKinds   = []commands.Kind{commands.Test, commands.Retest, commands.Abort, commands.Override}
	signedNames = []string{"fully-signed", "fully-signed-draft", "pending-signatures"}
)

// reasons gives the bot's side of one pull request.
type reasons struct {
	view   labels.View
	policy *config.Repository
}

// ours returns the first of some labels that the bot would have.
func (r reasons) ours(names ...string) (labels.Label, bool) {
	return lists.Find(r.view.Labels, func(label labels.Label) bool { return containsFold(names, label.Name) })
}

// instead gives the reason for the one of some labels that the bot would have, or else the fallback.
func (r reasons) instead(names []string, fallback string) string {
	if label, has := r.ours(names...); has {
		return label.Why
	}
	return fallback
}

func withStatuses(subject string) (names []string) {
	for _, status := range statuses {
		names = append(names, subject+"-"+string(status))
	}
	return names
}

// against says why the bot would not have a label, given in lower case. A label
// that neither bot manages is not compared.
func (r reasons) against(name string) (why reason, owned bool) {
	if why, owned = r.byName(name); owned && len(r.view.Labels) == 0 {
		why = because(strings.Join(r.blockers(), " "), commands.AllowCommits, commands.AllowFiles)
	}
	return why, owned
}

func (r reasons) byName(name string) (why reason, owned bool) {
	switch name {
	case "fully-signed", "fully-signed-draft", "pending-signatures":
		missing := r.blockers(labels.BlockedByHold, labels.BlockedBySignature, labels.BlockedByOwnership)
		if _, unsigned := r.ours("pending-signatures"); unsigned && len(missing) > 0 {
			return because(strings.Join(missing, " ")), true
		}
		return because(r.instead(signedNames, "")), true
	case "hold":
		return because("Nobody holds it.", commands.Hold), true
	case "urgent":
		return because("No `urgent` command stands.", commands.Urgent), true
	case "requires-external":
		return because("Neither its test parameters nor the run that counts names another pull request.", commands.Test, commands.TestParameters), true
	case "backport", "backport-ok":
		return because(r.instead([]string{"backport", "backport-ok"}, "No `backport` command stands."), commands.Backport), true
	case "new-package-pending":
		return because("No changed path lacks an owner."), true
	case "pending-assignment":
		return because("Only an issue waits for a category."), true
	}
	if i := slices.IndexFunc(r.policy.PathLabels, func(l config.PathLabel) bool { return strings.EqualFold(l.Label, name) }); i >= 0 {
		return because("No changed path brings it, or a `type` command has removed it.", commands.Type, commands.Assign), true
	}
	if slices.ContainsFunc(r.policy.Types, func(t config.TypeLabel) bool { return strings.EqualFold(t.Label, name) }) {
		return because("No `type` command for it stands.", commands.Type), true
	}
	if cut := strings.LastIndexByte(name, '-'); cut > 0 && slices.Contains(statuses, labels.Status(name[cut+1:])) {
		return r.bySubject(name[:cut]), true
	}
	if excuse, ok := strings.CutPrefix(name, "tests-"); ok && (containsFold(r.policy.OverrideReasons, excuse) || excuse == config.IBFailure) {
		return because("No failed run on this commit has been accepted for that reason.", commands.Override), true
	}
	if strings.HasPrefix(name, "allow-") {
		return because("No `allow` command for that person stands, or they are a tester anyway.", commands.Allow), true
	}
	return reason{}, false
}

// bySubject is for the label of the tests, the pre-check or a category, which may be one that only cms-bot has.
func (r reasons) bySubject(subject string) reason {
	switch subject {
	case "tests":
		return because(r.instead(withStatuses(subject), ""), testKinds...)
	case "code-checks":
		return because(r.instead(withStatuses(subject), "Its base branch requires no pre-check."), commands.Precheck)
	}
	if label, required := r.ours(withStatuses(subject)...); required {
		return reason{label.Why, []commands.Kind{commands.Approve, commands.Reject, commands.Merge, commands.Unassign}, subject}
	}
	if r.policy.Category(subject) == nil {
		return because("The configuration has no such category.")
	}
	return reason{"That category owns no changed path, and is not assigned.", []commands.Kind{commands.Assign}, subject}
}

// blockers returns the reasons of some kinds, or of all.
func (r reasons) blockers(kinds ...labels.BlockerKind) (whys []string) {
	for _, b := range r.view.Blockers {
		if len(kinds) == 0 || slices.Contains(kinds, b.Kind) {
			whys = append(whys, b.Why)
		}
	}
	return whys
}

func (r reasons) againstMerging() []string {
	if whys := r.blockers(); len(whys) > 0 {
		return whys
	}
	return []string{"It waits for a `merge` command."}
}

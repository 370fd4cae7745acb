package labels

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
)

// notCategories are subjects of labels that only look like a category's.
var notCategories = []string{labelTests, labelPrecheck, "new-package", "comparison"}

// statusOf returns what the labels say of a subject. Of two, the worse counts.
func (a *adopting) statusOf(subject string) Status {
	for _, status := range []Status{Rejected, Pending, Started, Approved} {
		if a.hasLabel(statusLabel(subject, status)) {
			return status
		}
	}
	return ""
}

// takeCategories requires every category that has a label, and no assigned one that has lost it.
func (a *adopting) takeCategories() Need {
	for _, name := range sortedKeys(a.Assigned) {
		switch assigned := a.Assigned[name]; {
		case !assigned.Flag.isSet():
		case a.statusOf(name) == "" && a.seen(assigned.Flag):
			a.find(Refused, "assign "+name, whyNoLabel(assigned.By), assigned.Flag.SetBy[0])
			delete(a.Assigned, name)
		default:
			a.find(Done, "assign "+name, whyGivenBy(assigned.By), assigned.Flag.SetBy[0])
		}
	}
	required, byLabel := a.required(), assignment{Flag: flag{SetBy: []stamp{a.byLabel()}}, By: unknownLogin}
	known := slices.Concat(notCategories, required)
	for _, c := range a.policy.Categories {
		known = append(known, c.Name)
		if a.statusOf(c.Name) != "" && !slices.Contains(required, c.Name) {
			a.Assigned[c.Name] = byLabel
			a.find(Done, "assign "+c.Name, whyLabelAlone, stamp{})
		}
	}
	for _, label := range a.Labels {
		name := label[:max(strings.LastIndex(label, "-"), 0)]
		status := a.statusOf(name)
		isKnown := slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(other, name) })
		switch {
		case isKnown || status == Started || label != statusLabel(name, status):
		case status == Approved:
			a.find(Refused, label, whyNoSuchCategory(name), stamp{})
		default:
			// The assignment takes effect if the policy gains the category.
			a.Assigned[name] = byLabel
			a.find(Refused, label, whyCategoryGone(name, byLabel), stamp{})
		}
	}
	return nil
}

func (a *adopting) takeSignatures() Need {
	required := a.required()
	for _, category := range required {
		status := a.statusOf(category)
		last, need := a.signingComment(category, status)
		if need != nil {
			return need
		}
		if last.command.Kind == commands.Reject {
			status = Rejected
		}
		label := statusLabel(category, status)
		switch {
		case status != Approved && status != Rejected:
		case status == Approved && a.StaleReason != "":
			a.find(Refused, label, a.StaleReason, last.Stamp)
		case !a.contentCurrent() || a.Content.TooMany:
			a.find(Refused, label, whyNoContent, last.Stamp)
		case status == Approved && a.judging(last).signsOwnWork():
			a.find(Refused, label, whyOwnPullRequest, last.Stamp)
		case status == Approved && last.command.Kind == "" && a.testsMaySign(category, required):
			a.find(Done, label, whyFollowsTests, stamp{})
		default:
			a.judging(last).setSignature(category, status)
			a.find(Done, label, whyCategory(Category{Name: category, Status: status, By: Person(last.By), Commit: a.Head.SHA}, false), last.Stamp)
		}
	}
	return nil
}

// signingComment returns the comment behind a category's label, or a rejection that is too new to have a label. If
// there is neither, it returns an empty command.
func (a *adopting) signingComment(category string, status Status) (oldCommand, Need) {
	word := oldCommand{pending: pending{Stamp: a.byLabel(), By: person{Login: unknownLogin}}}
	for _, c := range slices.Backward(a.old) {
		kind, named := c.command.Kind, c.command.Categories
		isLast := word.command.Kind == ""
		fits := kind == commands.Reject && (status == Rejected || c.unanswered || isLast && c.editedAt > a.Adopted.LastWriteAt) ||
			kind == commands.Approve && status == Approved && isLast
		if !fits || c.command.Mistake != nil || len(named) > 0 && !slices.Contains(named, category) {
			continue
		}
		signs, need := a.judging(c).isAmong(c.By, a.signersOf(category))
		switch {
		case need != nil:
			return word, need
		case signs && kind == commands.Reject:
			return c, nil
		case signs:
			word = c
		}
	}
	return word, nil
}

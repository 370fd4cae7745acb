package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/config"
)

// required returns the sorted categories that must sign.
func (r *reading) required() []string {
	set := map[string]bool{}
	for _, owners := range r.fileOwners() {
		for _, owner := range owners {
			set[owner] = true
		}
	}
	for category, a := range r.Assigned {
		if a.Flag.isSet() && (r.policy.Category(category) != nil || r.isMerged()) {
			set[category] = true
		}
	}
	for _, p := range r.Queue {
		for _, category := range p.Rejects {
			if !r.contentCurrent() {
				set[category] = true
			}
		}
	}
	if release := r.releaseCategory(); release != "" {
		set[release] = true
	}
	return sortedKeys(set)
}

func (r *reading) releaseCategory() string {
	switch {
	case !r.Thread.PullRequest:
		return ""
	case r.isMerged() && r.Content.Owned:
		return r.Content.Release
	}
	return r.policy.ReleaseCategory
}

func (r *reading) isRelease(category string) bool { return category == r.releaseCategory() }

func (r *reading) unownedPaths() []string {
	var paths []string
	for i, owners := range r.fileOwners() {
		if len(owners) == 0 {
			paths = append(paths, r.Content.Files[i].Path)
		}
	}
	return paths
}

// signed returns what people have said of a category as the pull request now is.
func (r *reading) signed(category string) Status {
	latest, queued := r.signature(category)
	status := Status(latest.Status)
	if queued {
		return status
	}
	if status == "" || !r.contentCurrent() || len(r.unseenFiles(category)) > 0 {
		return Pending
	}
	return status
}

// testsMaySign tells whether passing tests stand in for a category. They never
// stand in for every reviewer.
func (r *reading) testsMaySign(category string, required []string) bool {
	if r.isMerged() && r.Content.Owned {
		return slices.Contains(r.Content.ByTests, category)
	}
	byTests := func(name string) bool {
		c := r.policy.Category(name)
		return c != nil && c.ApprovedByTests
	}
	return r.Thread.PullRequest && byTests(category) && !r.awaitsPersonForPipelineFile(category, required) &&
		slices.ContainsFunc(required, func(name string) bool { return !byTests(name) && !r.isRelease(name) })
}

func (r *reading) categoryStatus(category string, required []string) Status {
	status := r.signed(category)
	if status == Pending && r.testsMaySign(category, required) && r.testStatus() == Approved {
		return Approved
	}
	return status
}

func (r *reading) fullySigned() bool {
	required := r.required()
	if len(required) == 0 || !r.contentCurrent() || r.Content.TooMany || len(r.holders())+len(r.unownedPaths())+len(r.goneCategories()) > 0 {
		return false
	}
	return !slices.ContainsFunc(required, func(category string) bool {
		return !r.isRelease(category) && r.categoryStatus(category, required) != Approved
	})
}

func (j *judging) sign(status Status) *outcome {
	if stop := j.requireFreshRead(); stop != nil {
		return stop
	}
	// A rejection can only hold a merge back, so it need not prove what its writer saw.
	if status == Approved || j.command.At != "" {
		if stop := j.bindToHead(); stop != nil {
			return stop
		}
	}
	switch {
	case j.standing() == Misdirected:
		return refuse(whyMisdirected(j.Head.Base, j.branch()))
	case j.Content.TooMany:
		return refuse(whyOversize(j.fileExcess()))
	}
	categories, stop := j.categoriesToSign()
	if stop != nil {
		return stop
	}
	if status == Approved && j.signsOwnWork() {
		return &outcome{verdict: Refused, why: whyOwnPullRequest, who: j.maySign(categories[0])}
	}
	for _, category := range categories {
		j.setSignature(category, status)
	}
	if by := j.rejectedAfter(j.Merge.Asked); by != "" {
		j.cancelMerge(whyRejectedSince(by))
	}
	j.Adopted.MergeSuspended, j.Merge.Unblocked = false, false
	return done()
}

// rejectedAfter returns someone whose rejection is newer than a command, or "".
func (r *reading) rejectedAfter(given stamp) string {
	for _, category := range r.required() {
		if latest, _ := r.signature(category); r.signed(category) == Rejected && given.before(latest.Stamp) {
			return latest.By.Login
		}
	}
	return ""
}

func (j *judging) signsOwnWork() bool { return j.isOwnWork(j.by()) }

func (r *reading) isOwnWork(signer person) bool {
	return r.Thread.PullRequest && r.policy.Rules.ForbidSelfSigning && signer.ID == r.Thread.Author.ID
}

func (j *judging) setSignature(category string, status Status) {
	if !j.stamp().before(j.Signatures[category].Stamp) {
		j.Signatures[category] = signature{
			Stamp: j.stamp(), Status: string(status), By: j.by(), Commit: j.Head.SHA, Revision: j.Content.Revision, StackBase: j.Stack.Base,
		}
	}
}

// categoriesToSign returns those that the command names, or else all the writer's.
func (j *judging) categoriesToSign() ([]string, *outcome) {
	required, named := j.required(), j.command.Categories
	var own []string
	for _, category := range firstSet(named, required) {
		signs, need := j.isAmong(j.by(), j.signersOf(category))
		switch {
		case need != nil:
			return nil, &outcome{need: need}
		case !signs && len(named) > 0:
			return nil, j.refuseSignature(category)
		case !slices.Contains(required, category):
			return nil, refuse(whyNotRequired(category))
		case signs:
			own = append(own, category)
		}
	}
	if len(own) > 0 {
		return own, nil
	}
	if Origin(j.stamp().Origin) == FromReview {
		// Anyone may review. Only a comment is plainly addressed to the bot.
		return nil, noAnswer()
	}
	return nil, refuse(whyNothingToSign(required))
}

func (j *judging) refuseSignature(category string) *outcome {
	return &outcome{verdict: Refused, why: whyNotASigner(category), who: j.signersOf(category)}
}

func (j *judging) assign() *outcome {
	// It may have been merged without a webhook arriving.
	if stop := j.requireFreshRead(); stop != nil {
		return stop
	}
	required := j.required()
	for _, category := range j.command.Categories {
		a := j.Assigned[category]
		if j.stamp().before(a.Flag.Cleared) || j.isRelease(category) || category == config.UnownedCategory {
			continue
		}
		j.Assigned[category] = assignment{
			Flag: a.Flag.add(j.stamp()), By: j.by().Login, Unannounced: a.Unannounced || !slices.Contains(required, category),
		}
	}
	for _, label := range j.command.Labels {
		j.addMark(label)
	}
	return done()
}

func (j *judging) unassign() *outcome {
	if stop := j.requireFreshRead(); stop != nil {
		return stop
	}
	assigned := false
	for _, category := range j.command.Categories {
		was := j.Assigned[category].Flag
		assigned = assigned || was.isSet()
		// A refused unassign is recorded too, because the assignment that it drops may be delivered later.
		j.setAssignment(category, was.clear(j.stamp()))
	}
	if !assigned {
		return refuse(whyNotAssigned(j.command.Categories))
	}
	return done()
}

// setAssignment narrows an assignment. A category that no longer has to sign loses its signature.
func (st *step) setAssignment(category string, left flag) {
	a := st.Assigned[category]
	dropped := a.Flag.isSet() && !left.isSet()
	a.Flag, a.Unannounced = left, a.Unannounced && left.isSet()
	st.Assigned[category] = a
	if signed, ok := st.Signatures[category]; ok && dropped && !slices.Contains(st.required(), category) {
		st.Signatures[category] = signature{Stamp: signed.Stamp}
	}
}

package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
)

// This file makes sure that a change of policy alone never lets a pull request merge.

func (Reloaded) apply(st *step) { st.reloading = true }

// reload applies a new policy. It asks only for look-ups that may end an approval.
func (st *step) reload() Need {
	if !st.Thread.Active || st.isMerged() {
		return nil
	}
	if !st.contentCurrent() {
		// The signers are checked once it is known which categories sign.
		st.Recheck.Due = true
		return nil
	}
	st.lapseUncovered()
	need := st.rechecking().checkSigners()
	if st.Recheck.Due = st.Recheck.Due || need != nil; need == nil {
		need = st.jobsNeed()
	}
	if st.Thread.PullRequest && st.Recheck.Blocked && !st.blocked() {
		if st.Merge.Unblocked = st.policy.Merge.Automatic; !st.Merge.Unblocked {
			// The check is about to turn green.
			st.reloading = false
			return st.advance()
		}
	}
	st.announceUnlessRestored()
	return need
}

// followPolicy ends what was granted under a rule that no longer holds.
func (st *step) followPolicy() {
	if st.isMerged() {
		return
	}
	st.followOwners()
	if required := st.required(); st.Content.Owned {
		st.Content.ByTests = without(required, func(category string) bool { return !st.testsMaySign(category, required) })
	}
	for i, r := range st.Runs {
		if r.Override.Reason != "" && r.Override.By == "" && !st.policy.AcceptIBFailures {
			st.Runs[i].Override = override{}
		}
	}
}

// followOwners notes who owns each file. Where that has changed, an approval does not
// spread to files that it never covered, and a rejection goes with its files.
func (st *step) followOwners() {
	was, owners := st.Content, st.fileOwners()
	same := func(f file, now []string) bool { return slices.Equal(f.Owners, now) }
	if len(was.Files) == 0 || was.Owned && was.Release == st.policy.ReleaseCategory && slices.EqualFunc(was.Files, owners, same) {
		return
	}
	st.noteOwners()
	if !was.Owned {
		// A state stored without owners does not record whether it was blocked either.
		st.Recheck.Blocked = st.Recheck.Blocked || st.Announced.Signed != string(FullySigned)
	}
	for _, category := range sortedKeys(st.Signatures) {
		switch signed := st.Signatures[category]; Status(signed.Status) {
		case Approved:
			if was.Owned {
				st.limitApproval(category, was)
			}
		case Rejected:
			if !slices.Contains(st.required(), category) && !st.Assigned[category].Flag.isSet() {
				st.transferRejection(category, was)
			}
		}
	}
}

// covered tells whether a category's signature covered a file under the policy that was last followed.
func (st *step) covered(category string, was content, f file) bool {
	return category == was.Release || st.Assigned[category].Flag.isSet() || slices.Contains(f.Owners, category)
}

// limitApproval ends an approval whose category has gained a file, unless it had that file when it signed.
func (st *step) limitApproval(category string, was content) {
	signed := st.Signatures[category]
	var gained, lost []string
	for i, f := range was.Files {
		_, wasLost := slices.BinarySearch(signed.Lost, f.Path)
		switch signedFor, covers := wasLost || st.covered(category, was, f), st.covers(category, st.fileOwners()[i]); {
		case covers && !signedFor:
			gained = append(gained, f.Path)
		case signedFor && !covers:
			lost = append(lost, f.Path)
		}
	}
	signed.Lost = lost
	if st.Signatures[category] = signed; len(gained) > 0 {
		st.lapse(category, lapsedByOwnership, gained)
	}
}

// transferRejection gives a rejection to the present owners of its files, or of all if it is not known which those were.
func (st *step) transferRejection(category string, was content) {
	signed := st.Signatures[category]
	for i, f := range was.Files {
		if was.Owned && !st.covered(category, was, f) {
			continue
		}
		for _, owner := range st.fileOwners()[i] {
			st.Signatures[owner] = signature{Stamp: signed.Stamp, Status: signed.Status, By: signed.By, Commit: signed.Commit, Revision: was.Revision}
		}
	}
}

func (st *step) noteOwners() {
	files := slices.Clone(st.Content.Files)
	for i, owners := range st.fileOwners() {
		files[i].Owners = owners
	}
	st.Content.Files, st.Content.Owned, st.Content.Release = files, true, st.policy.ReleaseCategory
}

// goneCategories returns those that are assigned, and that the policy lacks.
func (r *reading) goneCategories() []string {
	return without(sortedKeys(r.Assigned), func(name string) bool {
		return r.isMerged() || !r.Assigned[name].Flag.isSet() || r.policy.Category(name) != nil
	})
}

// parse lets `unassign` name the categories that are gone.
func (r *reading) parse(body string) commands.Command {
	command := commands.Parse(body, r.policy)
	if command.Kind != commands.Unassign || command.Mistake == nil {
		return command
	}
	wider := *r.policy
	for _, name := range r.goneCategories() {
		wider.Categories = append(slices.Clip(wider.Categories), &config.Category{Name: name})
	}
	return commands.Parse(body, &wider)
}

// checkSigners ends each approval whose writer could not give it now.
func (j *judging) checkSigners() (need Need) {
	for _, category := range j.required() {
		signed := j.Signatures[category]
		// Nobody is known to be behind some adopted ones.
		if Status(signed.Status) != Approved || signed.By.ID == 0 {
			continue
		}
		may, lacking := j.isStillAmong(signed.By, j.signersOf(category))
		switch {
		case j.isOwnWork(signed.By), Origin(signed.Stamp.Origin) == FromReview && !j.policy.Rules.ReviewsSign, !may && lacking == nil:
			j.lapse(category, lapsedByRights, nil)
		case need == nil:
			need = lacking
		}
	}
	return need
}

// isStillAmong is like isAmong, but also finds someone whom the configuration has listed by name only since they wrote.
func (j *judging) isStillAmong(who person, people config.People) (bool, Need) {
	if !people.HasLogin(who.ListedAs) && people.HasLogin(who.Login) {
		now, known := j.pending.Accounts[lower(who.Login)]
		if !known {
			return false, NeedAccount{Login: who.Login}
		}
		if now.ID == who.ID {
			who = now
		}
	}
	return j.isAmong(who, people)
}

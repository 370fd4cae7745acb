package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
)

// A changed policy never clears a pull request. These are the rules that see to it.

func (Reloaded) apply(st *step) { st.reloading = true }

// reload redraws the thread, and asks only for what may end an approval.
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
	st.announceNews()
	return need
}

// followPolicy ends what was granted under a rule that no longer holds.
func (st *step) followPolicy() {
	if st.isMerged() {
		return
	}
	st.followOwners()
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
		return
	}
	for _, category := range sortedKeys(st.Signatures) {
		var gained, heirs []string
		for i, f := range was.Files {
			if category == was.Release || st.Assigned[category].Wish.stands() || slices.Contains(f.Owners, category) {
				heirs = append(heirs, owners[i]...)
			} else if st.covers(category, owners[i]) {
				gained = append(gained, f.Path)
			}
		}
		switch signed := st.Signatures[category]; Status(signed.Status) {
		case Approved:
			if len(gained) > 0 {
				st.lapse(category, LapsedByOwnership, gained)
			}
		case Rejected:
			if !slices.Contains(st.required(), category) && !st.Assigned[category].Wish.stands() {
				for _, heir := range heirs {
					st.Signatures[heir] = signature{Stamp: signed.Stamp, Status: signed.Status, By: signed.By, Commit: signed.Commit, Revision: was.Revision}
				}
			}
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
		return r.isMerged() || !r.Assigned[name].Wish.stands() || r.policy.Category(name) != nil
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
			j.lapse(category, LapsedByRights, nil)
		case need == nil:
			need = lacking
		}
	}
	return need
}

// isStillAmong is isAmong for someone whom the configuration may have come to list by name since they wrote.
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

package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
)

// checkRights lets a command go on only if its writer has one of its roles.
func (j *judging) checkRights() *outcome {
	kind := j.command.Kind
	roles := j.rolesFor(kind)
	if len(roles) == 0 {
		if j.command.Mistake != nil && j.command.Mistake.Guess {
			return noAnswer()
		}
		return refuse(whyNotOnIssues(kind))
	}
	// Whoever has lost the right to hold can still take their own hold back.
	if kind == commands.Unhold && j.Holds[j.by().ID].Flag.isSet() {
		return nil
	}
	may, need := j.has(j.by(), roles...)
	switch {
	case need != nil:
		return &outcome{need: need}
	case may:
		return nil
	case (kind == commands.Approve || kind == commands.Reject) && len(j.command.Categories) == 0:
		// From someone who is no signer, "+1" is an ordinary comment.
		return noAnswer()
	case kind == commands.Approve || kind == commands.Reject:
		return j.refuseSignature(j.command.Categories[0])
	}
	return &outcome{verdict: Refused, why: whyNoRight(kind, roles, j.by().Login), who: j.holdersOf(roles...)}
}

func (r *reading) rolesFor(kind commands.Kind) []commands.Role {
	spec := commands.Lookup(kind)
	switch {
	case !r.Thread.PullRequest:
		return spec.WhoOnIssues
	case kind == commands.Merge && r.policy.ReleaseCategory == "":
		return []commands.Role{commands.Lead}
	}
	return spec.Who
}

// holdersOf returns the configured people who have any of some roles.
func (r *reading) holdersOf(roles ...commands.Role) config.People {
	var people config.People
	for _, role := range roles {
		switch role {
		case commands.Signer:
			people = people.Union(r.policy.Signers())
		case commands.ReleaseManager:
			people = people.Union(r.releaseManagers())
		case commands.Lead:
			people = people.Union(r.policy.Signers(), r.releaseManagers())
		case commands.Tester:
			people = people.Union(r.policy.Signers(), r.releaseManagers(), r.policy.Testers)
		case commands.HoldManager:
			people = people.Union(r.policy.HoldManagers)
		case commands.IssueTracker:
			people = people.Union(r.policy.IssueTrackers)
		}
	}
	return people
}

// releaseManagers returns those of the base branch. An issue has none.
func (r *reading) releaseManagers() config.People {
	branch := r.branch()
	if branch == nil {
		return config.People{}
	}
	return branch.ReleaseManagers.Union(r.policy.Coordinators())
}

func (r *reading) signersOf(category string) config.People {
	if category == config.UnownedCategory {
		return r.policy.Signers()
	}
	if c := r.policy.Category(category); c != nil {
		return c.Signers
	}
	return config.People{}
}

// has tells whether someone has any of some roles. It asks GitHub only for what
// the configuration and the thread leave open.
func (j *judging) has(who person, roles ...commands.Role) (bool, Need) {
	tester := slices.Contains(roles, commands.Tester)
	switch {
	case slices.Contains(roles, commands.Anyone),
		slices.Contains(roles, commands.Author) && who.ID == j.Thread.Author.ID,
		tester && j.Allowed[who.ID].Flag.isSet():
		return true, nil
	}
	member, need := j.isAmong(who, j.holdersOf(roles...))
	if member || !tester || !j.policy.Rules.WritersTest {
		return member, need
	}
	writes, known := j.pending.Grants[writeGrant(j.policy.Name, who.Login)]
	if !known {
		return false, NeedAccess{Repo: j.policy.Name, Login: who.Login}
	}
	if writes {
		return true, nil
	}
	return false, need
}

func (j *judging) isAmong(who person, people config.People) (bool, Need) {
	if who.ListedAs != "" && people.HasLogin(who.ListedAs) {
		return true, nil
	}
	var need Need
	for _, team := range people.Teams {
		member, known := j.pending.Grants[teamGrant(team, who.Login)]
		if member {
			return true, nil
		}
		if !known && need == nil {
			need = NeedMembership{Team: team, Login: who.Login}
		}
	}
	return false, need
}

func (j *judging) allow() *outcome {
	who, known := j.pending.Accounts[lower(j.command.Login)]
	switch {
	case !known:
		return &outcome{need: NeedAccount{Login: j.command.Login}}
	case who.ID == 0:
		return refuse(whyNoSuchAccount(j.command.Login))
	}
	rights := j.Allowed[who.ID]
	if !rights.Flag.isSet() {
		tester, need := j.has(who, commands.Tester)
		if need != nil {
			return &outcome{need: need}
		}
		rights.Redundant = tester
	}
	rights.Login, rights.Flag = who.Login, rights.Flag.add(j.stamp())
	j.Allowed[who.ID] = rights
	return done()
}

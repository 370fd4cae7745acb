package labels

import (
	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
)

// holders returns the logins of those who hold the thread.
func (r *reading) holders() []string {
	var logins []string
	for _, h := range r.Holds {
		if h.Flag.isSet() {
			logins = append(logins, h.By.Login)
		}
	}
	return sortedSet(logins)
}

func (j *judging) hold() *outcome {
	if j.isMerged() {
		return refuse(whyMerged)
	}
	h := j.Holds[j.by().ID]
	if j.stamp().before(j.HoldsLifted) || j.stamp().before(h.Flag.Cleared) {
		return done()
	}
	j.Holds[j.by().ID] = hold{Flag: h.Flag.add(j.stamp()), By: j.by(), Unannounced: true}
	// `merge` goes over the holds that its writer could see, not over later ones.
	if j.Merge.Asked.before(j.stamp()) {
		j.cancelMerge(whyHeldSince(j.by().Login))
	}
	return done()
}

// heldAfter returns someone whose hold is newer than a command, or "".
func (r *reading) heldAfter(given stamp) string {
	for _, id := range sortedKeys(r.Holds) {
		if h := r.Holds[id]; h.Flag.isSet() && given.before(h.Flag.SetBy[len(h.Flag.SetBy)-1]) {
			return h.By.Login
		}
	}
	return ""
}

func (j *judging) unhold() *outcome {
	coordinator, need := j.isAmong(j.by(), j.policy.Coordinators())
	if need != nil {
		return &outcome{need: need}
	}
	if coordinator {
		for id, h := range j.Holds {
			h.Flag = h.Flag.clear(j.stamp())
			j.Holds[id] = h
		}
		if j.HoldsLifted.before(j.stamp()) {
			j.HoldsLifted = j.stamp()
		}
		return done()
	}
	if unknown := j.Holds[0]; unknown.Flag.isSet() && j.policy.Coordinators().Empty() {
		// Without coordinators nobody else could lift an adopted hold whose holder is unknown.
		delete(j.Holds, 0)
		j.Holds[j.by().ID] = hold{Flag: j.Holds[j.by().ID].Flag.clear(j.stamp()), By: j.by()}
		return done()
	}
	former, need := j.formerHolders()
	if need != nil {
		return &outcome{need: need}
	}
	for _, id := range former {
		h := j.Holds[id]
		h.Flag = h.Flag.clear(j.stamp())
		j.Holds[id] = h
	}
	// A refused unhold is recorded too, because the hold that it lifts may be delivered later.
	own := j.Holds[j.by().ID]
	j.Holds[j.by().ID] = hold{Flag: own.Flag.clear(j.stamp()), By: j.by(), Unannounced: own.Unannounced}
	if !own.Flag.isSet() && len(former) == 0 {
		return &outcome{verdict: Refused, why: whyNoOwnHold(j.holders()), who: j.mayLiftHolds()}
	}
	return done()
}

// formerHolders returns the others whose hold the writer may lift as a lead, because they may no longer hold.
func (j *judging) formerHolders() (ids []int64, _ Need) {
	for _, id := range sortedKeys(j.Holds) {
		h := j.Holds[id]
		if id == 0 || id == j.by().ID || !h.Flag.isSet() {
			continue
		}
		may, need := j.isStillAmong(h.By, j.mayHold())
		if need != nil {
			return nil, need
		}
		if !may {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	if lead, need := j.has(j.by(), commands.Lead); !lead {
		return nil, need
	}
	return ids, nil
}

func (r *reading) mayHold() config.People { return r.holdersOf(r.rolesFor(commands.Hold)...) }

func (r *reading) mayLiftHolds() config.People {
	holders := r.holders()
	if len(holders) == 0 {
		return config.People{}
	}
	holders = without(holders, func(login string) bool { return login == unknownLogin })
	for i, login := range holders {
		holders[i] = lower(login)
	}
	people, mayHold := r.policy.Coordinators().Union(config.People{Logins: sortedSet(holders)}), r.mayHold()
	for id, h := range r.Holds {
		if id != 0 && h.Flag.isSet() && len(mayHold.Teams) == 0 && !mayHold.HasLogin(h.By.ListedAs) && !mayHold.HasLogin(h.By.Login) {
			return people.Union(r.holdersOf(commands.Lead))
		}
	}
	return people
}

package labels

import "github.com/pleasetest/pleasetest/config"

// holders returns the logins of those who hold the thread.
func (r *reading) holders() []string {
	var logins []string
	for _, h := range r.Holds {
		if h.Wish.stands() {
			logins = append(logins, h.By.Login)
		}
	}
	return sortedSet(logins)
}

func (j *judging) hold() *outcome {
	if ThreadState(j.Thread.State) == Merged {
		return refuse(whyMerged)
	}
	h := j.Holds[j.by().ID]
	if j.stamp().before(j.HoldsLifted) || j.stamp().before(h.Wish.Cleared) {
		return done()
	}
	j.Holds[j.by().ID] = hold{Wish: h.Wish.ask(j.stamp()), By: j.by(), Owed: true}
	// `merge` goes over the holds that its writer could see, not over later ones.
	if j.Merge.Asked.before(j.stamp()) {
		j.cancelMerge(whyHeldSince(j.by().Login))
	}
	return done()
}

// heldAfter returns someone whose hold is newer than a command, or "".
func (r *reading) heldAfter(given stamp) string {
	for _, id := range sortedKeys(r.Holds) {
		if h := r.Holds[id]; h.Wish.stands() && given.before(h.Wish.Asks[len(h.Wish.Asks)-1]) {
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
			h.Wish = h.Wish.clear(j.stamp())
			j.Holds[id] = h
		}
		if j.HoldsLifted.before(j.stamp()) {
			j.HoldsLifted = j.stamp()
		}
		return done()
	}
	if unknown := j.Holds[0]; unknown.Wish.stands() && j.policy.Coordinators().Empty() {
		// Without coordinators nobody else could lift an adopted hold whose holder is unknown.
		delete(j.Holds, 0)
		j.Holds[j.by().ID] = hold{Wish: j.Holds[j.by().ID].Wish.clear(j.stamp()), By: j.by()}
		return done()
	}
	// Even a refused one leaves its stamp: the hold that it answers may be late.
	own := j.Holds[j.by().ID]
	j.Holds[j.by().ID] = hold{Wish: own.Wish.clear(j.stamp()), By: j.by(), Owed: own.Owed}
	if !own.Wish.stands() {
		return &outcome{verdict: Refused, why: whyNoOwnHold(j.holders()), who: j.mayLiftHolds()}
	}
	return done()
}

func (r *reading) mayLiftHolds() config.People {
	holders := r.holders()
	if len(holders) == 0 {
		return config.People{}
	}
	holders = without(holders, func(login string) bool { return login == unknownLogin })
	for i, login := range holders {
		holders[i] = lower(login)
	}
	return r.policy.Coordinators().Union(config.People{Logins: sortedSet(holders)})
}

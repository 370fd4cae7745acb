package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
)

// announce says what has not been said yet. Announcements follow from the state,
// so those that waited for the pre-check and are no longer true are never made.
func (st *step) announce() {
	standing := st.standing()
	if standing != Ready && standing != Oversized || !st.contentCurrent() {
		return
	}
	if st.isOpen() {
		st.announceOversize()
	}
	if standing != Ready || !st.Thread.Active {
		return
	}
	if st.Told.Head == "" {
		st.Told.Head, st.Told.Categories = st.Head.SHA, st.required()
	}
	if !st.fullySigned() {
		st.Told.Signed = ""
	}
	st.announceResults()
	if st.gated() || !st.isOpen() {
		return
	}
	st.announceHead()
	st.announceAssignments()
	st.announceHolds()
	st.announceSigned()
}

func (st *step) announceOversize() {
	over := st.oversize()
	if over == nil {
		st.Told.Oversize = ""
		return
	}
	key := string(over.topic)
	if over.final {
		key += " final"
	}
	if st.Told.Oversize != key {
		st.Told.Oversize = key
		st.emit(Announce{Topic: over.topic, Why: whyOversize(over), Mention: st.mention(st.mayWaive(over))})
	}
}

func (st *step) announceResults() {
	for i, r := range st.Runs {
		topic := RunResult
		if r.isKind(PrecheckRun) {
			topic = PrecheckFailed
		}
		if r.ResultOwed && (topic == PrecheckFailed || !st.gated()) {
			st.Runs[i].ResultOwed = false
			st.emit(Announce{Topic: topic, Run: st.exportRun(r)})
		}
	}
}

// announceHead welcomes the thread, or says what a push has changed.
func (st *step) announceHead() {
	required := st.required()
	var lapsed []Lapse
	for _, category := range sortedKeys(st.Signatures) {
		if signed := st.Signatures[category]; signed.Lapse.Lapsed && !signed.Lapse.Told {
			signed.Lapse.Told = true
			st.Signatures[category] = signed
			if slices.Contains(required, category) {
				lapsed = append(lapsed, signed.exportLapse(category))
			}
		}
	}
	switch {
	case !st.Told.Welcome && !st.Thread.Draft:
		st.Told.Welcome = true
		st.emit(Announce{Topic: Welcome, Lapsed: lapsed, Mention: st.mention(st.welcomed(required))})
	case st.Told.Head != st.Head.SHA || len(lapsed) > 0:
		topic := Updated
		if st.Told.Head == st.Head.SHA && !slices.ContainsFunc(lapsed, func(l Lapse) bool { return l.Cause == LapsedByChange }) {
			topic = SignatureLapsed
		}
		added := without(required, func(category string) bool {
			return slices.Contains(st.Told.Categories, category) || st.Assigned[category].Wish.stands()
		})
		concerned := slices.Clone(added)
		for _, l := range lapsed {
			concerned = append(concerned, l.Category)
		}
		st.emit(Announce{Topic: topic, Names: added, Lapsed: lapsed, Mention: st.mention(st.followersOf(concerned))})
	}
	st.Told.Head, st.Told.Categories = st.Head.SHA, required
}

// welcomed returns everyone who wants to hear of a new thread.
func (r *reading) welcomed(required []string) config.People {
	if !r.Thread.PullRequest {
		return r.policy.IssueTrackers.Union(r.followersOf(required))
	}
	people := r.followersOf(required).Union(r.releaseManagers())
	for _, watcher := range r.policy.Watchers {
		if _, ok := r.touches(watcher.Paths); ok {
			people = people.Union(watcher.People)
		}
	}
	return people
}

func (r *reading) followersOf(categories []string) config.People {
	var people config.People
	for _, name := range categories {
		people = people.Union(r.signersOf(name))
		if category := r.policy.Category(name); category != nil {
			people = people.Union(category.Watchers)
		}
	}
	return people
}

func (r *reading) quiet() bool { return r.Thread.Draft || r.Thread.Quiet }

// mention returns those of some people whom an announcement may notify.
func (r *reading) mention(people config.People) config.People {
	if r.quiet() {
		return config.People{}
	}
	people.Logins = without(people.Logins, func(login string) bool { return login == r.Thread.Author.ListedAs })
	return people
}

func (st *step) announceAssignments() {
	var added []string
	for _, category := range sortedKeys(st.Assigned) {
		if a := st.Assigned[category]; a.Owed {
			a.Owed = false
			st.Assigned[category] = a
			added = append(added, category)
		}
	}
	if len(added) > 0 {
		st.emit(Announce{Topic: Assigned, Names: added, Mention: st.mention(st.followersOf(added))})
	}
}

func (st *step) announceHolds() {
	var holders []string
	for id, h := range st.Holds {
		if h.Owed && h.Wish.stands() {
			holders = append(holders, h.By.Login)
		}
		h.Owed = false
		st.Holds[id] = h
	}
	if len(holders) > 0 {
		st.emit(Announce{Topic: Held, Names: sortedSet(holders)})
	}
}

func (st *step) announceSigned() {
	topic := FullySigned
	if st.Thread.Draft {
		topic = DraftSigned
	}
	if !st.fullySigned() || st.Told.Signed == string(topic) {
		return
	}
	st.Told.Signed = string(topic)
	if topic == DraftSigned {
		st.emit(Announce{Topic: topic})
		return
	}
	st.emit(Announce{Topic: topic, Mention: st.mention(st.releaseManagers())})
	for _, companion := range st.companions() {
		if st.stateOf(companion) == Open {
			st.emit(Announce{Topic: LinkedReminder, On: commands.Ref(companion)})
		}
	}
}

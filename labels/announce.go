package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
)

// announce emits the pending announcements. They are derived from the state, so one that waited for the pre-check and
// is no longer true is skipped.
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
	if st.Announced.Head == "" {
		st.Announced.Head, st.Announced.Categories = st.Head.SHA, st.required()
	}
	if !st.fullySigned() {
		st.Announced.Signed = ""
	}
	st.announceResults()
	if st.awaitsPrecheck() || !st.isOpen() {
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
		st.Announced.Oversize = ""
		return
	}
	key := string(over.topic)
	if over.final {
		key += " final"
	}
	if st.Announced.Oversize != key {
		st.Announced.Oversize = key
		st.emit(Announce{Topic: over.topic, Why: whyOversize(over), Mention: st.mention(st.mayWaive(over))})
	}
}

func (st *step) announceResults() {
	for i, r := range st.Runs {
		topic := RunResult
		if r.isKind(PrecheckRun) {
			topic = PrecheckFailed
		}
		if r.ResultUnannounced && (topic == PrecheckFailed || !st.awaitsPrecheck()) {
			st.Runs[i].ResultUnannounced = false
			st.emit(Announce{Topic: topic, Run: st.exportRun(r)})
		}
	}
}

// announceHead welcomes the thread, or says what a push has changed.
func (st *step) announceHead() {
	required := st.required()
	var lapsed []Lapse
	for _, category := range sortedKeys(st.Signatures) {
		if signed := st.Signatures[category]; signed.Lapse.Lapsed && !signed.Lapse.Announced {
			signed.Lapse.Announced = true
			st.Signatures[category] = signed
			if slices.Contains(required, category) {
				lapsed = append(lapsed, signed.exportLapse(category))
			}
		}
	}
	switch {
	case !st.Announced.Welcome && !st.Thread.Draft:
		st.Announced.Welcome = true
		st.emit(Announce{Topic: Welcome, Lapsed: lapsed, Mention: st.mention(st.welcomed(required))})
	case st.Announced.Head != st.Head.SHA || len(lapsed) > 0:
		topic := Updated
		if st.Announced.Head == st.Head.SHA && !slices.ContainsFunc(lapsed, func(l Lapse) bool { return l.cause == lapsedByChange }) {
			topic = SignatureLapsed
		}
		added := without(required, func(category string) bool {
			return slices.Contains(st.Announced.Categories, category) || st.Assigned[category].Flag.isSet()
		})
		concerned := slices.Clone(added)
		for _, l := range lapsed {
			concerned = append(concerned, l.Category)
		}
		st.emit(Announce{Topic: topic, Names: added, Lapsed: lapsed, Mention: st.mention(st.followersOf(concerned))})
	}
	st.Announced.Head, st.Announced.Categories = st.Head.SHA, required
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
		if a := st.Assigned[category]; a.Unannounced {
			a.Unannounced = false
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
		if h.Unannounced && h.Flag.isSet() {
			holders = append(holders, h.By.Login)
		}
		h.Unannounced = false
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
	if !st.fullySigned() || st.Announced.Signed == string(topic) {
		return
	}
	st.Announced.Signed = string(topic)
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

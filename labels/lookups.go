package labels

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
)

// A look-up's result goes to every waiting command, since all were written before it. It is not cached: a later
// command needs a new look-up.

func teamGrant(team, login string) string  { return strings.ToLower("team " + team + " " + login) }
func readGrant(repo, login string) string  { return strings.ToLower("read " + repo + " " + login) }
func writeGrant(repo, login string) string { return strings.ToLower("write " + repo + " " + login) }

// awaitingLookups returns all that waits for look-ups.
func (st *step) awaitingLookups() (all []*pending) {
	for i := range st.Queue {
		all = append(all, &st.Queue[i])
	}
	if st.Recheck.Due {
		all = append(all, &st.Recheck.Answers)
	}
	return all
}

func (st *step) grant(key string, granted bool) {
	for _, p := range st.awaitingLookups() {
		p.Grants = withEntry(p.Grants, key, granted)
	}
}

func (f Membership) apply(st *step) { st.grant(teamGrant(f.Team, f.Login), f.Member) }

func (f Access) apply(st *step) {
	st.grant(readGrant(f.Repo, f.Login), f.Read)
	st.grant(writeGrant(f.Repo, f.Login), f.Write)
}

func (f Account) apply(st *step) {
	for _, p := range st.awaitingLookups() {
		p.Accounts = withEntry(p.Accounts, strings.ToLower(f.Login), person(f.Person))
	}
}

func (f BaseTip) apply(st *step) {
	if f.Branch == st.Head.Base {
		st.newestBase = f.Commit
	}
	for _, p := range st.awaitingLookups() {
		p.BaseTips = withEntry(p.BaseTips, f.Branch, f.Commit)
	}
}

func (f Other) apply(st *step) {
	key := f.Ref.String()
	if known, named := st.Others[key]; named && f.State != "" && ThreadState(known) != Merged {
		st.Others[key] = string(f.State)
	}
	// A notice that it was closed or merged has no head, so it cannot pin the companion.
	if f.State != "" && f.Head == "" {
		return
	}
	for _, p := range st.awaitingLookups() {
		p.Others = withEntry(p.Others, key, storeOther(f))
	}
}

func (f LookupFailed) apply(st *step) { st.failure = cmp.Or(f.Reason, "no answer") }

// baseTip returns the newest commit of the base branch.
func (j *judging) baseTip() (string, *outcome) {
	tip, ok := j.pending.BaseTips[j.Head.Base]
	if !ok {
		return "", &outcome{need: NeedBaseTip{Branch: j.Head.Base}}
	}
	return tip, nil
}

// lookUp returns other pull requests, if the writer may name them here.
func (j *judging) lookUp(refs []ref) ([]other, *outcome) {
	var found []other
	for _, r := range refs {
		o, ok := j.pending.Others[r.String()]
		switch {
		case !ok:
			return nil, &outcome{need: NeedOther{Ref: commands.Ref(r)}}
		case o.State == "", o.Private && !j.Thread.Private:
			// One reason serves both, so that a public thread cannot probe private repositories.
			return nil, refuse(whyNoSuchPullRequest(r))
		}
		if o.Private && !strings.EqualFold(r.Repo, j.policy.Name) {
			mayRead, ok := j.pending.Grants[readGrant(r.Repo, j.by().Login)]
			if !ok {
				return nil, &outcome{need: NeedAccess{Repo: r.Repo, Login: j.by().Login}}
			}
			if !mayRead {
				return nil, refuse(whyNoSuchPullRequest(r))
			}
		}
		found = append(found, o)
	}
	return found, nil
}

// remember starts following other pull requests.
func (st *step) remember(others []other) {
	for _, o := range others {
		st.Others[o.Ref.String()] = o.State
	}
}

// referenced returns every pull request that this one's state refers to.
func (r *reading) referenced() []ref {
	refs := slices.Clone(r.Settings.Block.With)
	for _, ask := range r.Backport.Asks {
		refs = append(refs, ask.Original)
	}
	for _, run := range r.Runs {
		refs = append(refs, run.companions()...)
	}
	return distinct(refs)
}

func (r *reading) stateOf(other ref) ThreadState { return ThreadState(r.Others[other.String()]) }

func (st *step) forgetUnreferenced() {
	kept := make(map[string]string, len(st.Others))
	for _, r := range st.referenced() {
		kept[r.String()] = st.Others[r.String()]
	}
	st.Others = kept
}

// distinct drops repeats and keeps the order.
func distinct[T comparable](list []T) []T {
	seen := map[T]bool{}
	return without(list, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

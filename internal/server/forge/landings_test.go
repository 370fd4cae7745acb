package forge

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// open opens a pull request of some commits that add a file, and has its name as the title.
func (w *world) open(base, file string, commits int) *fakegithub.Thread {
	change := fakegithub.Change{Files: map[string]string{file: file}, Commits: commits}
	return must.Get(w.remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: file, Base: base, Change: change}))
}

func (w *world) push(branch, subject string) string {
	return must.Get(w.remote.Commit(branch, fakegithub.Change{Files: map[string]string{subject: subject}, Message: subject + "\n\nMore."}))
}

func merged(pull *fakegithub.Thread) string {
	return fmt.Sprint(pull.View().MergeCommit, " #", pull.Number(), " ", pull.View().Title, " by contributor")
}

// landings describes those of a branch since a commit, and counts the requests.
func (w *world) landings(t *testing.T, branch, older string) (described []string, complete bool, requests int) {
	must.Get(w.repo.BranchTip(t.Context(), branch)) // gets a token
	from := len(w.gh.Requests(0))
	landings, complete, err := w.repo.Landings(t.Context(), branch, older, w.remote.Tip(branch))
	must.OK(t, err)
	for _, l := range landings {
		must.Equal(t, l.At.Equal(epoch), true)
		if p := l.PullRequest; p != nil {
			described = append(described, fmt.Sprint(l.SHA, " #", p.Number, " ", p.Title, " by ", p.Author))
		} else {
			described = append(described, l.SHA+" "+l.Title)
		}
	}
	return described, complete, len(w.gh.Requests(from))
}

func TestEachMergeIsOneLandingAndSoIsEachPushedCommit(t *testing.T) {
	for method, wantRequests := range map[string]int{"merge": 2, "squash": 3, "rebase": 3} {
		for _, branch := range []string{"main", "release/1"} {
			t.Run(method+" into "+branch, func(t *testing.T) {
				w := newWorld(t)
				must.OK(t, w.remote.CreateBranch("release/1", ""))
				older := w.remote.Tip(branch)
				first, second := w.open(branch, "a.c", 3), w.open(branch, "b.c", 2)
				must.OK(t, w.open(first.Branch(), "inner.c", 1).Merge("contributor", "merge"))
				want := []string{w.push(branch, "one") + " one", w.push(branch, "Merge pull request #1") + " Merge pull request #1"}
				must.OK(t, first.Merge(fakegithub.AdminLogin, method))
				must.OK(t, second.Merge(fakegithub.AdminLogin, method))
				want = append(want, merged(first), merged(second), w.push(branch, "last")+" last")

				got, complete, requests := w.landings(t, branch, older)
				must.Equal(t, got, want)
				must.Equal(t, []any{complete, requests}, []any{true, wantRequests})
			})
		}
	}
}

func TestLandingsOfAMergeQueue(t *testing.T) {
	for _, method := range []string{"merge", "squash", "rebase"} {
		t.Run(method, func(t *testing.T) {
			w := newWorld(t)
			older := w.remote.Tip("main")
			first, second := w.open("main", "a.c", 2), w.open("main", "b.c", 3)
			pushed := w.push("main", "pushed")
			w.remote.RequireMergeQueue("main", fakegithub.QueueOptions{Method: method, MinEntries: 2})
			must.OK(t, first.Enqueue(fakegithub.AdminLogin))
			must.OK(t, second.Enqueue(fakegithub.AdminLogin))
			got, complete, _ := w.landings(t, "main", older)
			must.Equal(t, got, []string{pushed + " pushed", merged(first), merged(second)})
			must.Equal(t, complete, true)
		})
	}
}

func TestLandingsAskAboutAHundredCommitsAtATime(t *testing.T) {
	w := newWorld(t)
	older := w.remote.Tip("main")
	first, second := w.open("main", "a.c", 80), w.open("main", "b.c", 80)
	must.OK(t, first.Merge(fakegithub.AdminLogin, "rebase"))
	must.OK(t, second.Merge(fakegithub.AdminLogin, "rebase"))
	got, _, requests := w.landings(t, "main", older)
	must.Equal(t, got, []string{merged(first), merged(second)})
	must.Equal(t, requests, 5)

	w.gh.FailNext("POST", fakegithub.GraphQLRoute, fakegithub.Fault{Status: http.StatusBadGateway})
	if _, complete, err := w.repo.Landings(t.Context(), "main", older, w.remote.Tip("main")); complete || err == nil {
		t.Errorf("without GraphQL: complete %v, error %v", complete, err)
	}
}

func TestLandingsSayWhenTheyCannotBeListed(t *testing.T) {
	// pulled merges main into a branch with a commit of its own, and pushes that to main.
	pulled := func(t *testing.T, w *world) {
		update := must.Get(w.remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Update", Base: w.pull.Branch(), Head: "main"}))
		must.OK(t, update.Merge("contributor", "merge"))
		must.OK(t, w.remote.ResetBranch("main", w.pull.Branch()))
	}
	for name, build := range map[string]func(*testing.T, *world) (older string){
		"rewritten": func(t *testing.T, w *world) string {
			older := w.push("main", "dropped")
			must.OK(t, w.remote.ResetBranch("main", w.pull.Branch()))
			return older
		},
		"moved back": func(t *testing.T, w *world) string {
			start, older := w.remote.Tip("main"), w.push("main", "dropped")
			must.OK(t, w.remote.ResetBranch("main", start))
			return older
		},
		"the older commit is gone": func(*testing.T, *world) string { return fmt.Sprintf("%040d", 1) },
		"the older commit is a second parent": func(t *testing.T, w *world) string {
			older := w.push("main", "pushed")
			pulled(t, w)
			return older
		},
		"a merge is a second parent": func(t *testing.T, w *world) string {
			older := w.remote.Tip("main")
			must.OK(t, w.open("main", "a.c", 1).Merge(fakegithub.AdminLogin, "squash"))
			pulled(t, w)
			return older
		},
		"too long": func(_ *testing.T, w *world) string {
			older := w.remote.Tip("main")
			must.Get(w.remote.Commit("main", fakegithub.Change{Files: map[string]string{"log": "a"}, Commits: 1001}))
			return older
		},
		"a slow diff": func(_ *testing.T, w *world) string {
			older := w.remote.Tip("main")
			w.push("main", "pushed")
			w.remote.SetLag(fakegithub.Lag{Diffs: true})
			return older
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			got, complete, _ := w.landings(t, "main", build(t, w))
			must.Equal(t, []any{len(got), complete}, []any{0, false})
		})
	}
}

func TestABranchThatHasNotMovedHasNoLandings(t *testing.T) {
	w := newWorld(t)
	got, complete, requests := w.landings(t, "main", w.remote.Tip("main"))
	must.Equal(t, []any{len(got), complete, requests}, []any{0, true, 0})
}

func TestTheDatesOfPushedCommitsGiveWayToTheTimesOfMerges(t *testing.T) {
	at := func(hours int) time.Time { return epoch.Add(time.Duration(hours) * time.Hour) }
	pull := &MergedPullRequest{}
	landings := []Landing{{At: at(900)}, {At: at(2), PullRequest: pull}, {At: at(-50)}, {At: at(3)}, {At: at(4), PullRequest: pull}}
	orderTimes(landings)
	must.Equal(t, convert(landings, func(l Landing) time.Time { return l.At }), []time.Time{at(2), at(2), at(2), at(3), at(4)})
}

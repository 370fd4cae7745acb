package forge

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// failCompare makes every page of a comparison take too long.
func (w *world) failCompare() (mend func()) {
	return w.gh.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.Contains(r.URL.Path, "/compare/") {
			next.ServeHTTP(rw, r)
			return
		}
		rw.Header().Set("Content-Type", "application/json")
		rw.WriteHeader(http.StatusInternalServerError)
		fmt.Fprint(rw, `{"message": "Server Error: Sorry, this diff is taking too long to generate."}`)
	})
}

func TestComparisonsDoWithoutASlowDiff(t *testing.T) {
	moveMain := func(w *world) {
		must.Get(w.remote.Commit("main", files("other.c", w.remote.Tip("main"))))
	}
	for shape, build := range map[string]func(*testing.T, *world){
		"ahead":    func(*testing.T, *world) {},
		"diverged": func(_ *testing.T, w *world) { moveMain(w) },
		"behind": func(t *testing.T, w *world) {
			must.OK(t, w.pull.ResetHead("main"))
			moveMain(w)
		},
		"many commits": func(_ *testing.T, w *world) {
			must.Get(w.pull.Push(fakegithub.Change{Files: map[string]string{"a.c": "a"}, Commits: 150}))
			moveMain(w)
		},
		"the base merged in": func(t *testing.T, w *world) {
			moveMain(w)
			update := must.Get(w.remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Update", Base: "pull-1", Head: "main"}))
			must.OK(t, update.Merge("contributor", "merge"))
			moveMain(w)
		},
	} {
		for pages, slow := range map[string]func(*world){
			"first page": func(w *world) { w.remote.SetLag(fakegithub.Lag{Diffs: true}) },
			"every page": func(w *world) { w.failCompare() },
		} {
			t.Run(shape+"/"+pages, func(t *testing.T) {
				w, ctx := newWorld(t), t.Context()
				build(t, w)
				tip, head, want := w.remote.Tip("main"), w.pull.View().Head, w.changes(t)
				for i := range want.Files {
					want.Files[i].Hunks = ""
				}
				since := must.Get(w.repo.CommitsBetween(ctx, want.MergeBase, tip))
				slow(w)
				w.repo = w.repo.OnBranch("main")
				must.Equal(t, w.changes(t), want)
				must.Equal(t, must.Get(w.repo.IsAncestor(ctx, head, tip)), shape == "behind")
				must.Equal(t, must.Get(w.repo.IsAncestor(ctx, tip, head)), want.MergeBase == tip)
				got := must.Get(w.repo.HistoryBetween(ctx, "main", want.MergeBase, tip))
				must.Equal(t, []any{got.MergeBase, got.Total, got.Partial}, []any{want.MergeBase, since.Total, since.Total > 0})
			})
		}
	}
}

func TestASlowDiffIsAnErrorWhereNothingElseTells(t *testing.T) {
	w := newWorld(t)
	tip, head := w.remote.Tip("main"), w.pull.View().Head
	w.failCompare()
	w.gh.FailNext("POST", fakegithub.GraphQLRoute, fakegithub.Fault{Status: http.StatusNotFound})
	for _, why := range []string{"GraphQL fails", "the branch has moved"} {
		_, err := w.repo.OnBranch("main").Changes(t.Context(), w.number, tip, head, 0)
		if !errors.Is(err, ErrSlowDiff) || IsRefusal(err) {
			t.Errorf("%s: %v", why, err)
		}
		must.Get(w.remote.Commit("main", files("other.c", why)))
	}
}

func TestFormerPathWithoutADiff(t *testing.T) {
	for content, want := range map[string]string{lines(100, 120): "src/old.c true", lines(100, 121): " false", "": " true"} {
		w := newWorld(t)
		change := files("src/new.c", content)
		if content != "" {
			change.Delete = []string{"src/old.c"}
		}
		head := must.Get(w.pull.Push(change))
		w.remote.SetLag(fakegithub.Lag{Diffs: true})
		former, known, err := w.repo.FormerPath(t.Context(), w.remote.Tip("main"), head, "src/new.c")
		must.OK(t, err)
		must.Equal(t, fmt.Sprint(former, " ", known), want)
	}
}

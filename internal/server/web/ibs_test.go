package web

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestBuildsAndTheHistoryOfATest(t *testing.T) {
	eachRunsWorld(t, func(_ *testing.T, w *runsWorld) {
		w.shows("/ibs", "Nothing has been built yet", "Next: <time")
		w.build(openRepo)
		w.finish(w.take(), passingTest("A/b.c/0"), "")
		w.build(openRepo)
		w.finish(w.take(), passingTest("Other.test"), "")
		bad := w.build(openRepo)
		w.finish(w.take(), failingTest("A/b.c/0", "Unknown: lost"), "")
		skipped := w.ask(0)
		w.write(func(tx *store.Tx) error { return ib.Skip(tx, skipped.ID, "the branch is gone") })

		first := visitorGets[api.IBList](w, "ibs?limit=2")
		must.Equal(w.t, first.Items[0].State, "skipped")
		must.Equal(w.t, first.Items[1].Flavours, []api.IBFlavour{{State: "failed", Job: 3, Jobs: 1, FailedTests: 1}})
		rest := visitorGets[api.IBList](w, "ibs?limit=2&after="+first.Next)
		must.Equal(w.t, fmt.Sprint(len(rest.Items), rest.Next), "2")
		w.shows("/ibs", "the branch is gone", "1 failed")
		w.shows("/ibs/"+bad.Name, `href="/jobs/3#L2"`, "test=A%2fb.c%2f0")
		w.shows("/ibs/"+skipped.Name, "the branch is gone")

		var history []string
		for _, record := range visitorGets[api.Page[api.TestRecord]](w, "ibs/tests/history?test=A/b.c/0").Items {
			var results []string
			for _, r := range record.Results {
				results = append(results, fmt.Sprintf("{%d %s %s %s %s %d}", r.Job, r.Stage, r.Flavour, r.State, r.Headline, r.Line))
			}
			history = append(history, fmt.Sprint(results))
		}
		must.Equal(w.t, history, []string{"[{3 unit  failed CUDA error cudaErrorUnknown: lost 2}]", "[]", "[{1 unit  passed  0}]"})
		w.shows("/ibs/tests/history?test=A/b.c/0", "It failed 1 of 2 times in 3 builds")
		w.shows("/ibs/tests/history?test=A/b.c/0&stage=other", "None of these builds")
		w.get(w.visitor, "/ibs/tests/history", http.StatusBadRequest)
	})
}

func TestABuildThatTakesInAPrivateRepositoryIsHidden(t *testing.T) {
	eachRunsWorld(t, func(_ *testing.T, w *runsWorld) {
		mixed := w.build(openRepo, vaultRepo)
		w.finish(w.take(), passingTest("A.a"), "")
		waiting := w.ask(1)
		w.hides("/ibs", mixed.Name, waiting.Name, "hush")
		w.hides("/ibs/tests/history?test=A.a", mixed.Name)
		for _, name := range []string{mixed.Name, waiting.Name} {
			w.get(w.admin, "/ibs/"+name, http.StatusOK)
			must.Equal(w.t, w.get(w.visitor, "/api/v1/ibs/"+name, http.StatusNotFound).Body.String(),
				w.get(w.visitor, "/api/v1/ibs/%00none", http.StatusNotFound).Body.String())
		}
	})
}

package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func TestRunsArePagedAndFiltered(t *testing.T) {
	eachRunsWorld(t, func(_ *testing.T, w *runsWorld) {
		w.start(w.request(openRepo))
		w.finish(w.take(), passingTest("A.a"), "")
		w.start(w.request(openRepo))
		w.finish(w.take(), failingTest("A.a", "Unknown: x"), "")
		w.start(w.request(vaultRepo))
		withCompanion := w.request(openRepo)
		withCompanion.Checkouts = append(withCompanion.Checkouts, w.request(vaultRepo).Checkouts...)
		w.start(withCompanion)
		w.start(w.request(openRepo))

		for query, want := range map[string]string{
			"": "5 2 1 |", "limit=1": "5 |2 |1 |", "limit=3": "5 2 1 |", "state=running": "5 |", "state=failed": "2 |", "state=passed": "1 |",
			"repository=Example/App&pull_request=2": "2 |", "repository=example/app&pull_request=4": "|",
		} {
			got := ""
			for after := "0"; after != ""; got += "|" {
				page := visitorGets[api.Page[api.RunSummary]](w, "runs?"+query+"&after="+after)
				for _, run := range page.Items {
					got += fmt.Sprint(run.ID, " ")
				}
				after = page.Next
			}
			must.Equal(w.t, query+": "+got, query+": "+want)
		}
		w.hides("/runs", "example/vault")
		for _, query := range []string{"state=green", "after=x", "limit=0", "pull_request=1", "repository=example/app&pull_request=-1"} {
			w.get(w.visitor, "/api/v1/runs?"+query, http.StatusBadRequest)
		}
		for _, path := range []string{
			"runs?repository=example/vault", "runs?repository=%00%ff", "runs/3", "runs/4", "runs/99", "jobs/99",
			"jobs/4", "jobs/4/log", "jobs/4/log/lines", "jobs/4/log/find?text=a", "jobs/4/artifacts",
		} {
			must.Equal(w.t, strings.Contains(w.get(w.visitor, "/api/v1/"+path, http.StatusNotFound).Body.String(), ErrNotFound.Error()), true)
		}
	})
}

func TestARunShowsFailuresByClass(t *testing.T) {
	eachRunsWorld(t, func(_ *testing.T, w *runsWorld) {
		build := w.build(openRepo)
		old := failingTest("A.old", "InvalidValue: invalid argument")
		w.finish(w.take(), old+failingTest("A.mended", "Unknown: x")+passingTest("A.new"), "")
		id := w.start(w.request(openRepo))
		w.finish(w.take(), old+passingTest("A.mended")+failingTest("A.new", "IllegalAddress: <script>alert(1)</script>"), "")
		must.Equal(w.t, visitorGets[api.Run](w, "runs/2").Classes, map[string]int{"failed": 2})

		w.triage(id)
		run := visitorGets[api.Run](w, "runs/2")
		got := lists.Map(run.Failures, func(f api.Failure) string { return fmt.Sprint(f.Class, " ", f.Test, " ", f.Line) })
		must.Equal(w.t, got, []string{"new A.new 7", "also-in-ib A.old 2", "fixed A.mended 0"})
		must.Equal(w.t, run.Baselines[0].Name, build.Name)
		w.shows("/runs/2", `href="/jobs/2#L7"`, "&lt;script&gt;alert(1)", `href="/ibs/`+build.Name, "stage=unit&amp;test=A.new")
		w.shows("/jobs/2", `data-headline="7"`)
		w.shows("/runs/1", "A.mended", `href="/jobs/1#L5"`)
	})
}

func TestANumberRejectsARunThatPassed(t *testing.T) {
	eachRunsWorld(t, func(_ *testing.T, w *runsWorld) {
		once := vaultRepo
		once.Private = false
		w.write(func(tx *store.Tx) error { return tx.SaveRepository(once) })
		build := w.build(openRepo, once)
		w.finish(w.take(), passingTest("A.a"), "size 100100")
		id := w.start(w.request(openRepo))
		w.finish(w.take(), passingTest("A.a"), "size 150150")
		w.triage(id)
		run := visitorGets[api.Run](w, "runs/2")
		must.Equal(w.t, []string{run.State, run.Jobs[0].State}, []string{"rejected", "rejected"})
		for state, id := range map[string]int64{"passed": build.RunID, "rejected": id} {
			listed := visitorGets[api.Page[api.RunSummary]](w, "runs?state="+state).Items
			must.Equal(w.t, len(listed), 1)
			must.Equal(w.t, listed[0].ID, id)
		}
		w.shows("/runs/2", "150150", "100100", "&#43;50.0%", "fails the run")

		// A repository that the baseline took in turns private.
		w.write(func(tx *store.Tx) error { return tx.SaveRepository(vaultRepo) })
		w.hides("/runs/2", "100100", build.Name)
		w.hides("/jobs/2", "100100")
	})
}

func TestAMissingNumberIsNotCalledOverItsThreshold(t *testing.T) {
	eachRunsWorld(t, func(_ *testing.T, w *runsWorld) {
		w.build(openRepo)
		w.finish(w.take(), passingTest("A.a"), "size 100")
		id := w.start(w.request(openRepo))
		w.finish(w.take(), passingTest("A.a"), "other 1")
		w.triage(id)
		for _, page := range []string{"/runs/2", "/jobs/2"} {
			w.shows(page, "a number could not be compared", "fails the run")
		}
	})
}

func TestARunWithoutJobsHasAPage(t *testing.T) {
	eachRunsWorld(t, func(_ *testing.T, w *runsWorld) {
		spec := w.request(openRepo)
		spec.Variables = map[string]string{ci.VariableIB: "false"}
		w.start(spec)
		w.shows("/runs/1", "This run has no jobs", "infrastructure error")
	})
}

func TestStagesKeepALaneAsFarAsTheyAreNeeded(t *testing.T) {
	graph := graphOf([]api.JobSummary{
		{ID: 1, JobKey: ci.JobKey{Stage: "build"}, State: "passed"},
		{ID: 2, JobKey: ci.JobKey{Stage: "gpu"}, State: "passed", Needs: []int64{1}},
		{ID: 3, JobKey: ci.JobKey{Stage: "gpu"}, State: "failed", Needs: []int64{1}},
		{ID: 4, JobKey: ci.JobKey{Stage: "lint"}, State: "running"},
		{ID: 5, JobKey: ci.JobKey{Stage: "pack"}, State: "waiting", Needs: []int64{1, 2, 3}},
	})
	var got []string
	for _, row := range graph.Rows {
		got = append(got, fmt.Sprintln(row.Name, row.State, row.X, row.Through, row.Joins, row.Continues))
	}
	must.Equal(t, got, []string{
		"build passed 8 [] [] true\n", "gpu failed 24 [8] [M8 0Q8 24 24 24] true\n", "lint running 40 [8 24] [] false\n",
		"pack waiting 8 [] [M8 0Q8 24 8 24 M24 0Q24 24 8 24] false\n",
	})
}

package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestARecipeIsTheJobAsItWasHandedOut(t *testing.T) {
	eachRunsWorld(t, func(t *testing.T, w *runsWorld) {
		spec := w.request(openRepo)
		spec.Pipeline = &config.Pipeline{Stages: []*config.Stage{
			{Name: "build", Run: "make", Artifacts: []string{"out"}},
			{Name: "unit", Run: "make test", Needs: []string{"build"}, Env: map[string]string{"STYLE": "strict"}},
		}}
		spec.PipelineFile.Used = true
		w.start(spec)
		w.get(w.visitor, "/api/v1/jobs/2/recipe", http.StatusConflict)
		lost := w.take()
		must.OK(t, w.runner.Finish(t.Context(), lost.Lease, protocol.Result{Outcome: protocol.OutcomeInfraError}))
		build := w.take()
		must.OK(t, w.runner.UploadArtifacts(t.Context(), build.Lease, strings.NewReader("built")))
		w.finish(build, "done\n", "")
		unit := w.take()
		w.finish(unit, "done\n", "")
		w.shows("/jobs/2", "pleasetest run local --server URL --job 2")

		recipe := visitorGets[api.Recipe](w, "jobs/2/recipe")
		var got protocol.Assignment
		must.OK(t, json.Unmarshal(recipe.Assignment, &got))
		must.Equal(t, []any{got.Script, got.Env, got.Inputs, got.Checkouts}, []any{"make test", unit.Env, unit.Inputs, unit.Checkouts})
		must.Equal(t, recipe.Archives, []api.RecipeArchive{{Input: build.Attempt, Job: 1, Attempt: 2}})

		w.clock.Advance(1000 * 24 * time.Hour)
		must.OK(t, w.queue.Tick(t.Context()))
		must.Equal(t, visitorGets[api.Recipe](w, "jobs/2/recipe").Archives[0].Pruned, true)
	})
}

func TestARecipeHoldsNoTokenAndNoSecret(t *testing.T) {
	t.Setenv("HUSH", "the-secret")
	w := newRunsWorld(t, t.TempDir()+"/test.db")
	w.cfg.Secrets = []config.Secret{{Name: "KEY", Variable: "HUSH", PullRequests: true}, {Name: "DEPLOY", Variable: "HUSH"}}
	spec := w.request(vaultRepo)
	spec.Checkouts[0].Private, spec.Pipeline.Stages[0].Secrets = true, []string{"DEPLOY", "KEY"}
	w.start(spec)
	current := func() *config.Config { return w.cfg }
	minting := queue.New(queue.Options{Store: w.store, Config: current, CloneToken: func(context.Context, ci.Checkout) (string, error) {
		t.Error("a token was made")
		return "", nil
	}})
	admin := New(Options{Store: w.store, Queue: minting, Gate: gate.Open{}, Config: current, Operator: "operator"})

	w.start(w.request(openRepo))
	w.get(w.visitor, "/api/v1/jobs/1/recipe", http.StatusNotFound)
	public := visitorGets[api.Run](w, "runs/2")
	w.get(w.visitor, fmt.Sprintf("/api/v1/jobs/%d/recipe", public.Jobs[0].ID), http.StatusForbidden)
	text := w.get(admin, "/api/v1/jobs/1/recipe", http.StatusOK).Body.String()
	var recipe api.Recipe
	must.OK(t, json.Unmarshal([]byte(text), &recipe))
	must.Equal(t, recipe.Secrets, []string{"KEY"})
	if strings.Contains(text, "the-secret") {
		t.Errorf("the recipe holds a secret: %s", text)
	}
}

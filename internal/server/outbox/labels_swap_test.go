package outbox_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

func labelWrites(w *harness.World, mark int) (swaps, singles int) {
	return w.CountRequests(mark, "POST", fakegithub.GraphQLRoute), w.CountRequests(mark, "POST", "{issue_number}/labels") + w.CountRequests(mark, "DELETE", "/labels/{name}")
}

func TestASwapIsOneRequestAndKeepsALabelThatWasJustAdded(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.Paced)
	pull := w.OpenPull()
	w.Intercept("POST", fakegithub.GraphQLRoute, func(rw http.ResponseWriter, r *http.Request, github http.Handler) {
		w.OK(pull.AddLabels("writer", "question"))
		github.ServeHTTP(rw, r)
	})
	mark := w.RequestCount()
	pull.Say("core-signer", "please test")
	pull.ExpectLabels("core-pending pending-signatures question tests-started")
	swaps, singles := labelWrites(w, mark)
	w.Equal("swaps and single writes", []int{swaps, singles}, []int{1, 0})
}

func TestLabelsEndRightWhateverBecomesOfTheSwap(t *testing.T) {
	t.Parallel()
	always := func(status int, body string) func(*harness.World) {
		return func(w *harness.World) {
			w.Intercept("POST", fakegithub.GraphQLRoute, func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) {
				rw.WriteHeader(status)
				_, _ = rw.Write([]byte(body))
			})
		}
	}
	for name, c := range map[string]struct {
		upset func(*harness.World)
		wait  time.Duration
	}{
		"GraphQL's budget is spent": {upset: func(w *harness.World) { w.Installation.SpendGraphQLQuota() }},
		"the new label was deleted": {upset: func(w *harness.World) { w.Repo.DeleteLabel("tests-started") }},
		"the new label was renamed": {upset: func(w *harness.World) { w.Repo.RenameLabel("tests-started", "running") }},
		"a proxy lacks the route":   {upset: always(http.StatusNotFound, "")},
		"it is forbidden":           {upset: always(http.StatusOK, `{"errors": [{"type": "FORBIDDEN", "message": "No"}]}`)},
		"GraphQL is down":           {always(http.StatusBadGateway, ""), harness.FirstBackoff},
		"an unknown error":          {always(http.StatusOK, `{"errors": [{"message": "Something went wrong"}]}`), harness.FirstBackoff},
		"the answer is lost": {func(w *harness.World) {
			w.GitHub.FailNext("POST", fakegithub.GraphQLRoute, fakegithub.Fault{AfterEffect: true})
		}, harness.FirstBackoff},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			pull := w.OpenPull()
			w.AllowErrors = c.wait > 0
			c.upset(w)
			pull.Say("core-signer", "please test")
			w.Wait(c.wait)
			pull.ExpectLabels("core-pending pending-signatures tests-started")
			for _, label := range w.Repo.Labels() {
				w.Equal(label.Name+" is described", label.Description != "", true)
			}
		})
	}
}

func TestAChangeThatIsUndoneWhileItWaitsIsNotWritten(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	mark := w.RequestCount()
	for _, text := range []string{"hold", "unhold"} {
		pull.Write("core-signer", text)
		w.ReconcileOnly()
	}
	w.RunUntilIdle()
	swaps, singles := labelWrites(w, mark)
	w.Equal("label writes and status edits", swaps+singles+w.CountRequests(mark, "PATCH", "{comment_id}"), 0)
	w.Equal("reactions", w.CountRequests(mark, "POST", "/reactions"), 2)
}

func TestAJobThatStartsAtOnceCostsNoSecondEdit(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	mark := w.RequestCount()
	pull.Write("core-signer", "please test")
	w.ReconcileOnly()
	w.TakeJob()
	w.RunUntilIdle()
	w.Equal("it is shown as running", strings.Contains(pull.StatusComment(), "running on"), true)
	w.Wait(time.Minute)
	w.Equal("status edits", w.CountRequests(mark, "PATCH", "{comment_id}"), 1)
}

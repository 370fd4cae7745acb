package forge

import (
	"net/http"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestEditsNameEachEditor(t *testing.T) {
	w := newWorld(t)
	id := must.Get(w.pull.Comment("signer", "+1"))
	comment := must.Get(w.repo.Comment(t.Context(), id))
	must.Equal(t, len(must.Get(w.repo.Edits(t.Context(), comment))), 0)

	must.OK(t, w.pull.EditComment("meddler", id, "-1"))
	must.OK(t, w.repo.EditComment(t.Context(), id, "hold"))
	must.Equal(t, must.Get(w.repo.Edits(t.Context(), comment)), []Edit{{0, epoch}, {w.gh.AddUser("meddler"), epoch}, {comment.Author.ID, epoch}})

	for i := range 100 {
		must.OK(t, w.pull.EditComment("signer", id, lines(i, i+1)))
	}
	if edits, err := w.repo.Edits(t.Context(), comment); err == nil {
		t.Errorf("%d edits pass for the whole history", len(edits))
	}
	must.OK(t, w.pull.DeleteComment("signer", id))
	if _, err := w.repo.Edits(t.Context(), comment); err == nil {
		t.Error("an error with status 200 passes for an answer")
	}
}

func TestGraphQLsRateLimitStopsNoOtherCall(t *testing.T) {
	w := newWorld(t)
	comment := must.Get(w.repo.Comment(t.Context(), must.Get(w.pull.Comment("signer", "+1"))))
	w.gh.FailNext("POST", fakegithub.GraphQLRoute, fakegithub.Fault{
		Status: http.StatusForbidden, Message: "API rate limit exceeded", Header: http.Header{"X-Ratelimit-Remaining": {"0"}},
	})
	if _, err := w.repo.Edits(t.Context(), comment); err == nil {
		t.Error("the limit was not noticed")
	}
	must.Get(w.repo.PullRequest(t.Context(), w.number))
}

func TestGraphQLAddress(t *testing.T) {
	for root, want := range map[string]string{
		"": "https://api.github.com/graphql", "https://git.example/api/v3": "https://git.example/api/graphql",
	} {
		must.Equal(t, must.Get(New(Options{URL: root, AppID: 1, PrivateKey: fakegithub.AppKeyPEM()})).graphQLURL(), want)
	}
}

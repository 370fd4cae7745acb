package forge

import (
	"net/http"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func TestEditsNameEachEditor(t *testing.T) {
	w := newWorld(t)
	id := must(w.pull.Comment("signer", "+1"))
	comment := must(w.repo.Comment(t.Context(), id))
	equal(t, len(must(w.repo.Edits(t.Context(), comment))), 0)

	succeed(t, w.pull.EditComment("meddler", id, "-1"))
	succeed(t, w.repo.EditComment(t.Context(), id, "hold"))
	equal(t, must(w.repo.Edits(t.Context(), comment)), []Edit{{0, epoch}, {w.gh.AddUser("meddler"), epoch}, {comment.Author.ID, epoch}})

	for i := range 100 {
		succeed(t, w.pull.EditComment("signer", id, lines(i, i+1)))
	}
	if edits, err := w.repo.Edits(t.Context(), comment); err == nil {
		t.Errorf("%d edits pass for the whole history", len(edits))
	}
	succeed(t, w.pull.DeleteComment("signer", id))
	if _, err := w.repo.Edits(t.Context(), comment); err == nil {
		t.Error("an error with status 200 passes for an answer")
	}
}

func TestGraphQLsRateLimitStopsNoOtherCall(t *testing.T) {
	w := newWorld(t)
	comment := must(w.repo.Comment(t.Context(), must(w.pull.Comment("signer", "+1"))))
	w.gh.FailNext("POST", fakegithub.GraphQLRoute, fakegithub.Fault{
		Status: http.StatusForbidden, Message: "API rate limit exceeded", Header: http.Header{"X-Ratelimit-Remaining": {"0"}},
	})
	if _, err := w.repo.Edits(t.Context(), comment); err == nil {
		t.Error("the limit was not noticed")
	}
	must(w.repo.PullRequest(t.Context(), w.number))
}

func TestGraphQLAddress(t *testing.T) {
	for root, want := range map[string]string{
		"": "https://api.github.com/graphql", "https://git.example/api/v3": "https://git.example/api/graphql",
	} {
		equal(t, must(New(Options{URL: root, AppID: 1, PrivateKey: fakegithub.AppKeyPEM()})).graphQLURL(), want)
	}
}

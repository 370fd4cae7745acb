package forge

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// labelSwap puts "old" and "other" on the pull request, and returns a call that swaps "old" for "new".
func labelSwap(t *testing.T, w *world) func() ([]Label, error) {
	from, to := must.Get(w.repo.CreateLabel(t.Context(), Label{Name: "old"})), must.Get(w.repo.CreateLabel(t.Context(), Label{Name: "new"}))
	must.OK(t, w.pull.AddLabels("writer", "old", "other"))
	thread := must.Get(w.repo.PullRequest(t.Context(), w.number)).NodeID
	return func() ([]Label, error) { return w.repo.SwapLabels(t.Context(), thread, []string{from}, []string{to}) }
}

func limitOf(t *testing.T, err error) RateLimitError {
	t.Helper()
	limit, ok := errors.AsType[*RateLimitError](err)
	if !ok {
		t.Fatalf("got %v, want a rate limit", err)
	}
	return *limit
}

func TestASwapLeavesOtherLabelsAlone(t *testing.T) {
	w := newWorld(t)
	swap := labelSwap(t, w)
	for range 2 {
		must.Equal(t, convert(must.Get(swap()), func(l Label) string { return l.Name }), []string{"other", "new"})
	}
	w.remote.DeleteLabel("new")
	must.Equal(t, kindOf(swap()), "not found")
}

func TestGraphQLsOwnLimitUnderStatus200StopsOnlyGraphQL(t *testing.T) {
	w := newWorld(t)
	swap := labelSwap(t, w)
	w.installation.SpendGraphQLQuota()
	first, second := limitOf(t, errOf(swap())), limitOf(t, errOf(swap()))
	must.Equal(t, []any{first.Until.Sub(epoch), first.Secondary, second.Unsent}, []any{time.Hour, false, true})
	must.Equal(t, w.repo.Budget().Remaining > 0, true)
	must.Get(w.repo.PullRequest(t.Context(), w.number))
}

func TestTheContentLimitCanCutASwapInHalfAndStopsEveryCall(t *testing.T) {
	w := newWorld(t)
	swap := labelSwap(t, w)
	w.gh.EnforceLimits(fakegithub.EveryWrite)
	for range 79 {
		must.Get(w.repo.React(t.Context(), w.number, 0, "+1"))
	}
	must.Equal(t, limitOf(t, errOf(swap())).Secondary, true)
	must.Equal(t, w.pull.View().Labels, []string{"other"})
	must.Equal(t, limitOf(t, errOf(w.repo.PullRequest(t.Context(), w.number))).Unsent, true)
}

func TestOnlyNewContentMayCountAsContent(t *testing.T) {
	w := newWorld(t)
	w.gh.EnforceLimits(fakegithub.NewContent)
	for range 80 {
		must.Get(w.repo.CreateComment(t.Context(), w.number, "More"))
	}
	must.Get(w.repo.React(t.Context(), w.number, 0, "+1"))
	must.Equal(t, limitOf(t, errOf(w.repo.CreateComment(t.Context(), w.number, "More"))).Secondary, true)
}

func TestAGraphQLAnswerWithoutAResultIsNoSuccess(t *testing.T) {
	w := newWorld(t)
	swap := labelSwap(t, w)
	for _, body := range []string{`{}`, `{"data": null}`, `{"errors": [{"message": "Something went wrong"}]}`, `<html>`} {
		remove := w.gh.Intercept(func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = rw.Write([]byte(body)) })
		if _, err := swap(); err == nil || IsRefusal(err) {
			t.Errorf("%s: got %v, want a temporary error", body, err)
		}
		remove()
	}
}

package series_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

func TestASlowDiffHoldsUpNoIssue(t *testing.T) {
	w := harness.New(t, harness.WithBuild("open_issue: true"))
	w.BuildWith("a", "")
	w.PushTo(w.Repo)
	w.Repo.SetLag(fakegithub.Lag{Diffs: true})
	w.BuildWith("", "a")
	w.Contains(w.ExpectOwnIssues("open").View().Body, "not all changes to `acme/widgets` could be listed")
}

func TestATagThatCameTooSoonIsTriedAgainForAWhile(t *testing.T) {
	t.Parallel()
	for refusals, want := range map[int]string{3: ib.TagMade, 20: ib.TagRefused} {
		t.Run(want, func(t *testing.T) {
			w := harness.New(t, harness.WithBuild("tag: true"))
			w.AllowErrors = true
			for range refusals {
				w.GitHub.FailNext("POST", "/git/refs", fakegithub.Fault{Status: http.StatusUnprocessableEntity, Message: "Object does not exist"})
			}
			w.RequestBuild()
			for range 15 {
				w.Wait(5 * time.Minute)
				w.ExpectParked()
			}
			w.Equal("the tag's state", w.AllBuilds()[0].Commits[0].Tag, want)
		})
	}
}

package series_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func mergeInto(w *harness.World, repo *fakegithub.Repo, title, method string) string {
	w.Helper()
	pull := w.Propose(repo, fakegithub.NewPull{Title: title})
	w.OK(pull.Merge(fakegithub.AdminLogin, method))
	w.RunUntilIdle()
	return fmt.Sprintf("#%d ", pull.Number())
}

func TestAnIssueFollowsWhatIsNewlyFailing(t *testing.T) {
	harness.OnBothDatabases(t, harness.WithBuild("open_issue: true"), func(w *harness.World) {
		innocent := mergeInto(w, w.Repo, "Earlier", "merge")
		w.BuildWith("a b", "ancient")
		w.BuildWith("a b", "ancient")
		w.ExpectOwnIssues()

		first, second := mergeInto(w, w.Repo, "Ping @everyone `now`", "squash"), mergeInto(w, w.Repo, "Rebased", "rebase")
		w.BuildWith("b", "a ancient")
		issue := w.ExpectOwnIssues("open")
		body := issue.View().Body
		w.Contains(body, "`a` in `build`: `error in a`", "acme/widgets"+first+"`` Ping @everyone `now` `` by `contributor`", second)
		w.ExpectAbsent(body, "ancient", innocent)

		mark := w.RequestCount()
		w.BuildWith("b", "a ancient")
		w.Equal("edits while nothing changes", w.CountRequests(mark, http.MethodPatch, ""), 0)

		third := mergeInto(w, w.Repo, "Later", "merge")
		w.BuildWith("", "b added")
		older, newer, _ := strings.Cut(issue.View().Body, "`b` in")
		w.Contains(older, "**Not run**")
		w.Contains(newer, third, "`added` in `build`, which has not passed yet")
		w.ExpectAbsent(newer, first)

		w.BuildWith("b added", "")
		w.ExpectOwnIssues("open")
		w.ExpectAbsent(issue.View().Body, "`b`", third)
		w.BuildWith("a b added", "")
		w.ExpectOwnIssues("closed")

		issue.Say("contributor", "Thanks.")
		w.Sweep()
		issue.ExpectLabels("")
		w.Equal("comments", len(issue.Comments()), 1)

		w.RequestBuild()
		w.RunUntilIdle()
		w.EndJob("undefined reference")
		w.RunUntilIdle()
		body = w.ExpectOwnIssues("closed", "open").View().Body
		w.Contains(body, "`build` fails outside any test: `undefined reference`", "No commit has come in")
	})
}

func TestAnIssueIsNotDoubledAfterAnUncertainWrite(t *testing.T) {
	policy := harness.WithBuild("open_issue: true")
	harness.OnBothDatabases(t, policy, func(w *harness.World) {
		w.BuildWith("a", "")
		w.AllowErrors = true
		w.GitHub.FailNext(http.MethodPost, "/issues", fakegithub.Fault{AfterEffect: true})
		w.BuildWith("", "a")
		copied := must.Get(w.Repo.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "A copy", Body: w.ExpectOwnIssues("open").View().Body}))
		w.Restart(policy)
		w.Wait(time.Minute)
		w.ExpectOwnIssues("open")
		w.BuildWith("a", "")
		w.ExpectOwnIssues("closed")
		w.Equal("the copy", copied.View().State, "open")
	})
}

func TestClosingTheIssueForgetsARemovedTest(t *testing.T) {
	w := harness.New(t, harness.WithBuild("open_issue: true"))
	w.BuildWith("a b", "")
	w.BuildWith("b", "a")
	w.BuildWith("b", "")
	w.OK(w.ExpectOwnIssues("open").Close(fakegithub.AdminLogin))
	w.BuildWith("", "b")
	w.ExpectAbsent(w.ExpectOwnIssues("closed", "open").View().Body, "`a`")
}

func TestAPublicIssueNamesNothingPrivate(t *testing.T) {
	w := harness.New(t, harness.WithBuild("open_issue: true, with: {acme/secret: main}"))
	secret := w.CreateRepo("acme/secret", true)
	w.BuildWith("classified", "")
	mergeInto(w, secret, "Hidden plans", "merge")
	public := mergeInto(w, w.Repo, "In the open", "merge")
	w.BuildWith("", "classified")
	body := w.ExpectOwnIssues("open").View().Body
	w.Contains(body, "`build`: 1 failure", "acme/widgets"+public, "changes to private code")
	w.ExpectAbsent(body, "secret", "classified", "Hidden", "main_20", "/runs/", secret.Tip("main")[:7])
}

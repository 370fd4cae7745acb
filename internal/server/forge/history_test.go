package forge

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func TestHistoryGoesByGitHubsRecordOfMerges(t *testing.T) {
	w := newWorld(t)
	older := w.remote.Tip("main")
	must(w.remote.Commit("main", fakegithub.Change{Files: map[string]string{"log": "a\n"}, Commits: 150, Message: "Merge pull request #99\n\nNot so."}))
	pull := must(w.remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Real", Change: fakegithub.Change{Files: map[string]string{"b": "b\n"}}}))
	succeed(t, pull.Merge(fakegithub.AdminLogin, "squash"))
	newer := w.remote.Tip("main")

	history := must(w.repo.HistoryBetween(t.Context(), "main", older, newer))
	equal(t, []int{history.Total, len(history.Commits)}, []int{151, 151})
	equal(t, history.Partial, false)
	equal(t, history.Commits[0].Title, "Merge pull request #99")
	equal(t, history.PullRequests, []MergedPullRequest{{Number: pull.Number(), Title: "Real", Author: "contributor", SHA: newer}})
}

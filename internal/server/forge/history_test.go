package forge

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestHistoryGoesByGitHubsRecordOfMerges(t *testing.T) {
	w := newWorld(t)
	older := w.remote.Tip("main")
	must.Get(w.remote.Commit("main", fakegithub.Change{Files: map[string]string{"log": "a\n"}, Commits: 150, Message: "Merge pull request #99\n\nNot so."}))
	pull := must.Get(w.remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Real", Change: fakegithub.Change{Files: map[string]string{"b": "b\n"}}}))
	must.OK(t, pull.Merge(fakegithub.AdminLogin, "squash"))
	newer := w.remote.Tip("main")

	history := must.Get(w.repo.HistoryBetween(t.Context(), "main", older, newer))
	must.Equal(t, []int{history.Total, len(history.Commits)}, []int{151, 151})
	must.Equal(t, history.Partial, false)
	must.Equal(t, history.Commits[0].Title, "Merge pull request #99")
	must.Equal(t, history.PullRequests, []MergedPullRequest{{Number: pull.Number(), Title: "Real", Author: "contributor", SHA: newer}})
}

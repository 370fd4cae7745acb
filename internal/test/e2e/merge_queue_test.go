package e2e

import (
	"path/filepath"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAMergeQueueKeepsOutWhatBreaksOnlyTogether(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, filepath.Join(t.TempDir(), "bot.db"), `
repositories: [`+Repository+`]
categories: {core: {signers: [lead], paths: [src/]}}
pacing: {per_minute: 1000, per_hour: 10000}
pipelines:
  default:
    stages:
      build: |
        if [ -e src/one ] && [ -e src/two ]; then echo "error: one and two clash"; exit 1; fi
`)
	w.GitHub.Install("example", fakegithub.InstallOptions{}).Grant("merge_queues")
	w.Repo.RequireCheck("main", "pleasetest")
	w.Repo.RequireMergeQueue("main", fakegithub.QueueOptions{Method: "squash"})
	server := w.Serve()
	defer w.GitHub.DeliverTo(server.URL+"/webhook", nil)()
	var pulls []*fakegithub.Thread
	for _, path := range []string{"src/one", "src/two", "src/three"} {
		pull := w.OpenPull("contributor", map[string]string{path: "Text.\n"})
		w.AwaitLabel(pull, "core-pending")
		w.Ask(pull, "lead", "merge")
		must.Eventually(t, "a merge group", func() bool { return pull.MergeGroup() != "" })
		pulls = append(pulls, pull)
	}
	w.Runner(server, "runner")
	must.Eventually(t, "the last merge", func() bool { return pulls[2].View().State == "merged" })
	must.Contain(t, w.AwaitComment(pulls[1], "dequeued"), "one and two clash")
	must.Equal(t, []string{pulls[0].View().State, pulls[1].View().State}, []string{"merged", "open"})
}

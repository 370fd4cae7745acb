package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func TestWhatOnlySomeRepositoriesNeedToMergeIsChecked(t *testing.T) {
	for name, test := range map[string]struct {
		file, granted     string
		queue, subscribed bool
		want              []string
	}{
		"neither":             {file: "README"},
		"workflows":           {file: ".github/workflows/lint.yml", want: []string{"warning the App lacks workflows: write on a/app"}},
		"permitted workflows": {file: ".github/workflows/lint.yml", granted: "workflows"},
		"a queue":             {file: "README", queue: true, want: []string{"lacks merge_queues: read", "not subscribed to merge_group"}},
		"a permitted queue":   {file: "README", queue: true, granted: "merge_queues", subscribed: true, want: []string{"ok main of a/app has a merge queue"}},
	} {
		t.Run(name, func(t *testing.T) {
			gh := must.Get(fakegithub.Start(fakegithub.Options{}))
			defer gh.Close()
			repo := must.Get(gh.CreateRepo("a/app", fakegithub.RepoOptions{Files: map[string]string{test.file: "Text."}}))
			if test.queue {
				repo.RequireMergeQueue("main", fakegithub.QueueOptions{})
			}
			gh.Install("a", fakegithub.InstallOptions{Permissions: fakegithub.Permissions{"contents": "write", test.granted: "write"}})
			e := &checker{config: must.Get(config.Parse("test", []byte("repositories: [a/app]\nmerge: {automatic: true}\npipelines: {default: {stages: {build: make}}}\n")))}
			if test.subscribed {
				e.settings.Events = []string{"merge_group"}
			}
			e.App = must.Get(forge.New(forge.Options{URL: gh.URL(), AppID: gh.AppID(), PrivateKey: fakegithub.AppKeyPEM()}))
			defer e.App.Close()
			ignore := func(Status, string, string) {}
			e.checkInstallations(t.Context(), ignore)
			e.checkPaths(t.Context(), ignore)
			e.checkMerging(t.Context(), e.reporter("merging"))
			found := strings.Join(lists.Map(e.findings, func(f Finding) string { return fmt.Sprint(f.Status, " ", f.Detail) }), "\n")
			must.Contain(t, found, test.want...)
			must.Equal(t, len(e.findings), len(test.want))
			must.Equal(t, strings.Contains(found, string(Fault)), false)
		})
	}
}

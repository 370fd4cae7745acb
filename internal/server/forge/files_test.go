package forge

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func TestFilesGoPastATruncatedTree(t *testing.T) {
	gh := must(fakegithub.Start(fakegithub.Options{TreeLimit: 10}))
	defer gh.Close()
	contents := map[string]string{}
	var want []string
	for i := range 27 {
		path := fmt.Sprintf("%d/%d/%d.c", i/9, i/3%3, i%3)
		contents[path], want = "", append(want, path)
	}
	remote := must(gh.CreateRepo("acme/widgets", fakegithub.RepoOptions{Files: contents}))
	installation := gh.Install("acme", fakegithub.InstallOptions{})
	app := must(New(Options{URL: gh.URL(), AppID: gh.AppID(), PrivateKey: fakegithub.AppKeyPEM()}))
	defer app.Close()
	got := must(app.Repo(installation.ID(), Repository{ID: remote.ID(), FullName: "acme/widgets"}).Files(t.Context(), remote.Tip("main")))
	slices.Sort(got)
	equal(t, got, want)
}

package doctor

import (
	"fmt"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func TestAStandingWithIsChecked(t *testing.T) {
	gh := must.Get(fakegithub.Start(fakegithub.Options{}))
	defer gh.Close()
	for name, private := range map[string]bool{"a/app": false, "a/lib": false, "a/old": false, "a/secret": true} {
		must.Get(gh.CreateRepo(name, fakegithub.RepoOptions{Private: private, Files: map[string]string{"README": "Read me."}}))
	}
	gh.Install("a", fakegithub.InstallOptions{})
	e := &checker{config: must.Get(config.Parse("test", []byte(`repositories: [a/app]
pipelines: {default: {stages: {build: make}}}
with: [a/lib, a/old: v1, a/secret, a/typo]
branches: [main, "release/*"]
`)))}
	e.App = must.Get(forge.New(forge.Options{URL: gh.URL(), AppID: gh.AppID(), PrivateKey: fakegithub.AppKeyPEM()}))
	defer e.App.Close()
	e.checkInstallations(t.Context(), func(Status, string, string) {})
	e.checkWith(t.Context(), e.reporter("with"))
	must.Equal(t, lists.Map(e.findings, func(f Finding) string { return fmt.Sprint(f.Status, " ", f.Detail) }), []string{
		"ok main of a/app is built beside main of a/lib",
		"fault a/app: every run needs a/old at v1 beside it, but it lacks the branch to check out",
		"fault a/app: every run needs a/secret beside it, but it is private, and this repository is public",
		"fault a/app: every run needs a/typo beside it, but it does not exist, or the App cannot read it",
	})
}

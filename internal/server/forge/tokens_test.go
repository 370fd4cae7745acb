package forge

import (
	"net/http"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestPublicCloneTokenReadsNoContentsAndOutlastsAnOutage(t *testing.T) {
	s := newStub(t)
	token := func() (string, error) { return s.app.PublicCloneToken(t.Context(), stubInstallation, 7) }
	first := must.Get(token())
	s.expect(`POST /app/installations/5/access_tokens {"repository_ids":[7],"permissions":{"metadata":"read"}}`)
	must.Equal(t, must.Get(s.app.CloneToken(t.Context(), stubInstallation, 7)) == first, false)

	s.reply("POST /app/installations/5/access_tokens", http.StatusBadGateway, "{}")
	s.advance(50 * time.Minute)
	must.Equal(t, must.Get(token()), first)
	s.advance(6 * time.Minute)
	must.Equal(t, kindOf(token()), "temporary")
}

func TestANewTokenIsNeitherGivenUpNorTakenForALackOfPermission(t *testing.T) {
	github := must.Get(fakegithub.Start(fakegithub.Options{TokenDelay: 400 * time.Millisecond}))
	defer github.Close()
	remote := must.Get(github.CreateRepo("acme/widgets", fakegithub.RepoOptions{}))
	installation := github.Install("acme", fakegithub.InstallOptions{})
	pull := must.Get(remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Add a file", Change: files("a", "b")}))
	app := must.Get(New(Options{URL: github.URL(), AppID: github.AppID(), PrivateKey: fakegithub.AppKeyPEM()}))
	defer app.Close()
	repo := app.Repo(installation.ID(), Repository{ID: remote.ID(), FullName: remote.FullName()})
	must.Eventually(t, "the token to be accepted", func() bool {
		kind := kindOf(repo.CreateComment(t.Context(), pull.Number(), "hi"))
		if kind != "ok" && kind != "temporary" {
			t.Fatalf("the call was %s", kind)
		}
		return kind == "ok"
	})

	patient := must.Get(New(Options{URL: github.URL(), AppID: github.AppID(), PrivateKey: fakegithub.AppKeyPEM(), AwaitTokens: true}))
	defer patient.Close()
	_, _, err := patient.Repositories(t.Context(), installation.ID())
	must.OK(t, err)
}

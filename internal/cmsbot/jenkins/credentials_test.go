package jenkins

import (
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/sim/fakejenkins"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const signOnHeader, signOnValue = "SIGNED_IN_AS", "robot-7f3a"

func behindSignOn(t *testing.T, signOn fakejenkins.SignOn, value string) (*config.Jenkins, *fakejenkins.Server) {
	server := fakejenkins.Start(fakejenkins.CMSJobs()...)
	t.Cleanup(server.Close)
	signOn.Header, signOn.Value = signOnHeader, signOnValue
	server.RequireSignOn(signOn)
	return &config.Jenkins{URL: server.URL(), Header: config.Secret{Name: signOnHeader, File: must.WriteFile(t, t.TempDir()+"/value", value)}}, server
}

func TestAHeaderSignsInToStartAndStopBuilds(t *testing.T) {
	for _, c := range []struct{ noCrumbs, withToken bool }{{}, {noCrumbs: true}, {withToken: true}} {
		settings, server := behindSignOn(t, fakejenkins.SignOn{Others: fakejenkins.Redirect, NoCrumbs: c.noCrumbs}, "\ufeff"+signOnValue+"\r\n")
		if c.withToken {
			settings.User, settings.Token.File = fakejenkins.User, must.WriteFile(t, t.TempDir()+"/token", fakejenkins.Token)
		}
		ctx, client := t.Context(), must.Get(NewClient(settings))
		job := must.Get(client.Job(ctx, "tests", Test))
		running := must.Get(client.Start(ctx, job, testOf()))
		server.StartQueued()
		must.OK(t, client.Stop(ctx, running))
		must.OK(t, client.Stop(ctx, must.Get(client.Start(ctx, job, testOf()))))
		must.Equal(t, server.Builds()[0].Result, "ABORTED")
		must.Equal(t, server.Builds()[1].Cancelled, true)
	}
}

func TestAFailedSignOnIsExplainedWithoutSecretOrAddress(t *testing.T) {
	for rejection, want := range map[fakejenkins.Rejection]string{
		fakejenkins.Refuse:   "it ignores the sign-on header, and asks for a sign-in",
		fakejenkins.Redirect: "it may lead to a sign-on page",
		fakejenkins.ShowPage: "a web page came in place of Jenkins's answer",
	} {
		settings, server := behindSignOn(t, fakejenkins.SignOn{Others: rejection}, "expired-value")
		_, err := must.Get(NewClient(settings)).Start(t.Context(), Job{Name: "tests"}, testOf())
		must.Contain(t, publicProblem(err), want)
		if strings.Contains(err.Error(), "expired-value") || strings.Contains(err.Error(), "127.0.0.1") || len(server.Builds()) > 0 {
			t.Errorf("got %v, and the builds %v", err, server.Builds())
		}
	}
}

func TestAHeadersValueIsOneLine(t *testing.T) {
	for _, value := range []string{"", "robot\r\nX-Admin: yes"} {
		settings, _ := behindSignOn(t, fakejenkins.SignOn{}, value)
		_, err := NewClient(settings)
		must.FailWith(t, err, errNoHeader)
	}
}

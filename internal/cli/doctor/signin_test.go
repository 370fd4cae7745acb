package doctor

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAPrivateAppIsExplained(t *testing.T) {
	gh := must.Get(fakegithub.Start(fakegithub.Options{}))
	defer gh.Close()
	app := must.Get(forge.New(forge.Options{URL: gh.URL(), AppID: gh.AppID(), PrivateKey: fakegithub.AppKeyPEM()}))
	defer app.Close()
	settings := must.Get(app.Settings(t.Context()))
	settings.Owner.Login, settings.Owner.Type = "acme", "Organization"
	check := func(clientID string) string {
		e := &checker{Options: Options{App: app, ClientID: clientID}, settings: settings}
		e.checkSignIn(t.Context(), e.reporter("sign-in"))
		return fmt.Sprint(e.findings)
	}
	gh.ChangeSettings(fakegithub.Manifest{Public: true})
	must.Contain(t, check(gh.ClientID()), "ok the App is public")
	gh.ChangeSettings(fakegithub.Manifest{})
	must.Contain(t, check(gh.ClientID()), "warning the App is private", "only members of acme", "404", "/apps/pleasetest/advanced")
	must.Equal(t, check(""), "[]")
	gh.FailNext("GET", "/apps/pleasetest", fakegithub.Fault{Status: http.StatusUnauthorized})
	must.Contain(t, check(gh.ClientID()), "skipped GitHub does not say", "only members of acme")
}

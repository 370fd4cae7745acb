package web_test

import (
	"net/http"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

func TestAnOutsiderIsToldWhyAPrivateAppTurnsThemAway(t *testing.T) {
	const why, unfinished = "only members of the organisation that owns it", "Your sign-in has not finished"
	w := harness.New(t, harness.Manual, harness.WithSignIn)
	runIn(w, true)
	w.GitHub.ChangeSettings(fakegithub.Manifest{})
	w.GitHub.MakeOutsider("core-signer")
	reader := harness.Reader{World: w, Browser: w.Browser()}
	w.Contains(reader.Text("/runs/1", http.StatusNotFound), why)
	reader.ExpectWithout(unfinished, "/")

	w.Equal("the way back from GitHub", reader.Browser.Authorize("/signin", "core-signer"), "")
	w.Contains(reader.Page("/"), unfinished, why)

	w.GitHub.ChangeSettings(fakegithub.Manifest{Public: true})
	reader.Browser.Get(reader.Browser.Authorize("/signin", "core-signer"))
	w.ExpectAbsent(reader.Page("/runs/1"), unfinished, why)
}

package forge

import (
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAWrongClockDoesNotLockTheAppOut(t *testing.T) {
	t.Parallel()
	github := must.Get(fakegithub.Start(fakegithub.Options{Now: time.Now}))
	defer github.Close()
	app := must.Get(New(Options{URL: github.URL(), AppID: github.AppID(), PrivateKey: fakegithub.AppKeyPEM()}))
	defer app.Close()
	for _, off := range []time.Duration{time.Hour, -400 * 24 * time.Hour, 0} {
		app.signer.now = func() time.Time { return time.Now().Add(off) }
		before := len(github.Requests(0))
		for range 2 {
			_, err := app.Installations(t.Context())
			must.OK(t, err)
		}
		if requests := len(github.Requests(0)) - before; requests != 3 {
			t.Errorf("with a clock that is %s off, two calls took %d requests, and not one more than that", off, requests)
		}
	}
}

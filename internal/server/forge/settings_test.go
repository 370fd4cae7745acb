package forge

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestDeliveryAttemptsFollowTheCursor(t *testing.T) {
	const pings = 230
	github := must.Get(fakegithub.Start(fakegithub.Options{}))
	defer github.Close()
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	failed := make(chan error, pings+1)
	github.DeliverTo(receiver.URL, func(_ fakegithub.Delivery, err error) { failed <- err })
	for range pings {
		github.Ping()
		<-failed
	}
	app, err := New(Options{URL: github.URL(), AppID: github.AppID(), PrivateKey: fakegithub.AppKeyPEM()})
	must.OK(t, err)
	must.OK(t, app.Redeliver(t.Context(), 1))
	<-failed
	attempts, err := app.DeliveryAttempts(t.Context(), time.Hour)
	if err != nil || len(attempts) != pings+1 || attempts[0].GUID != attempts[pings].GUID || attempts[0].StatusCode != http.StatusNotFound {
		t.Fatalf("%d attempts, %v", len(attempts), err)
	}
}

func TestNewAppURL(t *testing.T) {
	for root, want := range map[string]string{
		"":                                "https://github.com",
		"https://api.example.org/api/v3/": "https://api.example.org",
		"https://api.acme.ghe.com":        "https://acme.ghe.com",
	} {
		registry, err := NewRegistry(root)
		must.OK(t, err)
		if got := registry.NewAppURL("acme", "s"); got != want+"/organizations/acme/settings/apps/new?state=s" {
			t.Errorf("%q: %s", root, got)
		}
	}
}

func TestAnEventIsLostOnlyIfNoAttemptArrived(t *testing.T) {
	attempts := []DeliveryAttempt{
		{GUID: "twice", StatusCode: 502}, {GUID: "mended", StatusCode: 202}, {GUID: "repeated", StatusCode: 503}, {GUID: "unanswered"},
		{GUID: "mended", StatusCode: 401}, {GUID: "twice", StatusCode: 401}, {GUID: "repeated", StatusCode: 202}, {GUID: "first", Event: "ping"},
	}
	must.Equal(t, Lost(attempts), []DeliveryAttempt{attempts[0], attempts[3]})
}

package intake_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const maxDelivery = 25 << 20

func signed(secret, event, body string) fakegithub.Delivery {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fakegithub.Delivery{GUID: "guid", Event: event, Body: []byte(body), Signature: fmt.Sprintf("sha256=%x", mac.Sum(nil))}
}

func TestIntakeAnswers(t *testing.T) {
	w := harness.New(t, harness.Manual)
	secret := w.GitHub.WebhookSecret()
	w.Equal("no signature", w.PostWebhook(fakegithub.Delivery{Event: "ping", Body: []byte("{}")}), 401)
	w.Equal("another secret", w.PostWebhook(signed("another", "ping", "{}")), 401)
	w.Equal("not JSON", w.PostWebhook(signed(secret, "issue_comment", "hello")), 400)
	w.Equal("unused and not JSON", w.PostWebhook(signed(secret, "star", "hello")), 400)
	w.Equal("unused", w.PostWebhook(signed(secret, "star", `{"action":"created"}`)), 200)
	w.Equal("ping", w.PostWebhook(signed(secret, "ping", "{}")), 200)
	huge := strings.Repeat(" ", maxDelivery+1)
	for _, length := range []int64{int64(len(huge)), -1} {
		request := httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(huge))
		request.ContentLength = length
		w.Equal("too large", w.Serve(request).Code, 413)
	}
}

func TestNoSecretAcceptsNoDelivery(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.Polling)
	w.Equal("signed with the empty secret", w.PostWebhook(signed("", "ping", "{}")), 401)
	w.Options.Poll = 0
	_, err := bot.New(t.Context(), w.Options)
	w.Contains(fmt.Sprint(err), "webhook secret")
}

func TestFormBodyAndDoubledDelivery(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenPull()
		pull.Write("core-signer", "hold")
		original := w.GitHub.TakeDeliveries()[0]
		form := signed(w.GitHub.WebhookSecret(), original.Event, url.Values{"payload": {string(original.Body)}}.Encode())
		for _, want := range []int{202, 200} {
			request := must.Get(form.Request(w.Context(), harness.PublicURL+"/webhook"))
			request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			w.Equal("status", w.Serve(request).Code, want)
			w.RunUntilIdle()
		}
		w.Equal("under another GUID", w.PostWebhook(original), 202)
		w.RunUntilIdle()
		pull.OnlyComment("hold")
	})
}

func TestStartsAndAcceptsDeliveriesWhileGitHubIsDown(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		mendReads, mendWrites := w.FailRequests("GET", "/"), w.FailRequests("POST", "/")
		mark := w.RequestCount()
		w.Restart(harness.Manual)
		pull := w.Propose(w.Repo, fakegithub.NewPull{})
		pull.Write("core-signer", "+1")
		w.Deliver()
		for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
			w.Equal(path, w.Serve(httptest.NewRequest(http.MethodGet, path, nil)).Code, 200)
		}
		w.Equal("requests to GitHub", w.RequestCount()-mark, 0)
		w.RunUntilIdle()
		w.Restart(harness.Manual)
		mendReads()
		mendWrites()
		w.Wait(time.Minute)
		pull.ExpectLabels("core-approved fully-signed tests-pending")
	})
}

func TestReadsPerEvent(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	mark := w.RequestCount()
	pull.Say("contributor", "Thanks for looking at this.")
	w.Equal("requests for a remark", w.RequestCount()-mark, 0)
	// This includes the echoes of the reaction, the labels and the status.
	pull.Say("core-signer", "please test")
	if reads := w.CountRequests(mark, "GET", ""); reads > 2 {
		t.Errorf("%d reads for a test request: %v", reads, w.GitHub.Requests(mark))
	}
	mark = w.RequestCount()
	w.EndJob("")
	w.RunUntilIdle()
	pull.OnlyComment("result")
	w.Equal("reads for a result and its echoes", w.CountRequests(mark, "GET", ""), 0)
}

func TestReadsDoNotGrowWithTheThread(t *testing.T) {
	w := harness.New(t, harness.Manual)
	readsAfter := func(comments int) int {
		pull := w.OpenPull()
		mark := w.RequestCount()
		for range comments {
			pull.Write("contributor", "One more thought.")
		}
		w.RunUntilIdle()
		w.Equal("requests for remarks", w.RequestCount()-mark, 0)
		pull.ExpectReaction(pull.Say("core-signer", "please test"), "+1")
		return w.CountRequests(mark, "GET", "")
	}
	short, long := readsAfter(10), readsAfter(1000)
	t.Logf("reads for `please test`: %d after 10 comments, %d after 1,000; for a remark or an echo: 0", short, long)
	if short > 2 || long != short {
		t.Error("want at most 2, and equal")
	}
}

func TestOnlyOwnLabelsAndEditsAreDroppedAsEchoes(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	answers := func() map[string]int {
		statuses := map[string]int{}
		for _, d := range w.GitHub.TakeDeliveries() {
			statuses[d.Action] = w.PostWebhook(d)
		}
		return statuses
	}
	pull.Write("core-signer", "hold")
	w.Deliver()
	must.Get(w.Bot.Step(t.Context()))
	w.Equal("the bot's", answers(), map[string]int{"created": http.StatusAccepted, "edited": http.StatusOK, "labeled": http.StatusOK})
	status := pull.OnlyComment("status")
	for _, by := range []string{"core-signer", "other[bot]"} {
		w.OK(pull.AddLabels(by, "by-"+by))
		w.OK(pull.EditComment(by, status.ID, by))
		w.Equal(by+"'s", answers(), map[string]int{"edited": http.StatusAccepted, "labeled": http.StatusAccepted})
	}
}

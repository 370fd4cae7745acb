package bot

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

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func signed(secret, event, body string) fakegithub.Delivery {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fakegithub.Delivery{GUID: "guid", Event: event, Body: []byte(body), Signature: fmt.Sprintf("sha256=%x", mac.Sum(nil))}
}

func TestIntakeAnswers(t *testing.T) {
	w := newWorld(t, manual)
	secret := w.github.WebhookSecret()
	w.equal("no signature", w.post(fakegithub.Delivery{Event: "ping", Body: []byte("{}")}), 401)
	w.equal("another secret", w.post(signed("another", "ping", "{}")), 401)
	w.equal("not JSON", w.post(signed(secret, "issue_comment", "hello")), 400)
	w.equal("unused and not JSON", w.post(signed(secret, "star", "hello")), 400)
	w.equal("unused", w.post(signed(secret, "star", `{"action":"created"}`)), 200)
	w.equal("ping", w.post(signed(secret, "ping", "{}")), 200)
	huge := strings.Repeat(" ", maxDelivery+1)
	for _, length := range []int64{int64(len(huge)), -1} {
		request := httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(huge))
		request.ContentLength = length
		w.equal("too large", w.serve(request).Code, 413)
	}
}

func TestNoSecretAcceptsNoDelivery(t *testing.T) {
	w := newWorld(t, manual, polling)
	w.equal("signed with the empty secret", w.post(signed("", "ping", "{}")), 401)
	w.options.Poll = 0
	_, err := New(t.Context(), w.options)
	w.contains(fmt.Sprint(err), "webhook secret")
}

func TestFormBodyAndDoubledDelivery(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openPull()
		pull.write("core-signer", "hold")
		original := w.github.TakeDeliveries()[0]
		form := signed(w.github.WebhookSecret(), original.Event, url.Values{"payload": {string(original.Body)}}.Encode())
		for _, want := range []int{202, 200} {
			request := must(form.Request(w.Context(), publicURL+"/webhook"))
			request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			w.equal("status", w.serve(request).Code, want)
			w.settle()
		}
		w.equal("under another GUID", w.post(original), 202)
		w.settle()
		pull.only("hold")
	})
}

func TestStartsAndAcceptsDeliveriesWhileGitHubIsDown(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		mendReads, mendWrites := w.fail("GET", "/"), w.fail("POST", "/")
		mark := w.mark()
		w.restart(manual)
		pull := w.propose(w.repo, fakegithub.NewPull{})
		pull.write("core-signer", "+1")
		w.deliver()
		for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
			w.equal(path, w.serve(httptest.NewRequest(http.MethodGet, path, nil)).Code, 200)
		}
		w.equal("requests to GitHub", w.mark()-mark, 0)
		w.settle()
		w.restart(manual)
		mendReads()
		mendWrites()
		w.wait(time.Minute)
		pull.expectLabels("core-approved fully-signed tests-pending")
	})
}

func TestReadsPerEvent(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	mark := w.mark()
	pull.say("contributor", "Thanks for looking at this.")
	w.equal("requests for a remark", w.mark()-mark, 0)
	// This includes the echoes of the reaction, the labels and the status.
	pull.say("core-signer", "please test")
	if reads := w.requests(mark, "GET", ""); reads > 2 {
		t.Errorf("%d reads for a test request: %v", reads, w.github.Requests(mark))
	}
	mark = w.mark()
	w.endJob("")
	w.settle()
	pull.only("result")
	w.equal("reads for a result and its echoes", w.requests(mark, "GET", ""), 0)
}

func TestReadsDoNotGrowWithTheThread(t *testing.T) {
	w := newWorld(t, manual)
	readsAfter := func(comments int) int {
		pull := w.openPull()
		mark := w.mark()
		for range comments {
			pull.write("contributor", "One more thought.")
		}
		w.settle()
		w.equal("requests for remarks", w.mark()-mark, 0)
		pull.expectReaction(pull.say("core-signer", "please test"), "+1")
		return w.requests(mark, "GET", "")
	}
	short, long := readsAfter(10), readsAfter(1000)
	t.Logf("reads for `please test`: %d after 10 comments, %d after 1,000; for a remark or an echo: 0", short, long)
	if short > 2 || long != short {
		t.Error("want at most 2, and equal")
	}
}

func TestOnlyOwnLabelsAndEditsAreDroppedAsEchoes(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	answers := func() map[string]int {
		statuses := map[string]int{}
		for _, d := range w.github.TakeDeliveries() {
			statuses[d.Action] = w.post(d)
		}
		return statuses
	}
	pull.write("core-signer", "hold")
	w.deliver()
	must(w.bot.Step(t.Context()))
	w.equal("the bot's", answers(), map[string]int{"created": http.StatusAccepted, "edited": http.StatusOK, "labeled": http.StatusOK})
	status := pull.only("status")
	for _, by := range []string{"core-signer", "other[bot]"} {
		w.ok(pull.AddLabels(by, "by-"+by))
		w.ok(pull.EditComment(by, status.ID, by))
		w.equal(by+"'s", answers(), map[string]int{"edited": http.StatusAccepted, "labeled": http.StatusAccepted})
	}
}

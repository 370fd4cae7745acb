package doctor

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/cli/setup"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

func (e *checker) checkWebhook(ctx context.Context, report reporter) {
	hook, err := e.App.Webhook(ctx)
	wanted := "the server's address and /webhook"
	if e.PublicURL != "" {
		wanted = setup.WebhookURL(e.PublicURL)
	}
	setIt := "set its URL to " + wanted + " at " + e.settings.Page
	switch {
	case err != nil:
		report(Fault, err.Error(), tryAgain)
	case hook.URL == "":
		report(Fault, "the App has no webhook", setIt+", or give --poll 15s")
	case hook.Secret == "":
		report(Fault, "the webhook has no secret, so the server refuses every delivery", "enter that of --webhook-secret-file at "+e.settings.Page)
	case e.PublicURL != "" && hook.URL != wanted, !strings.HasSuffix(hook.URL, "/webhook"):
		// A relay may pass them on; the deliveries tell.
		report(Warning, "GitHub delivers to "+hook.URL, "unless that leads to this server, "+setIt)
	default:
		report(OK, "GitHub delivers to "+hook.URL, "")
	}
}

func (e *checker) checkDeliveries(ctx context.Context, report reporter) {
	attempts, err := e.App.DeliveryAttempts(ctx, forge.RedeliveryWindow)
	if forge.IgnoreNotFound(err) != nil {
		report(Fault, err.Error(), tryAgain)
		return
	}
	lost := forge.Lost(attempts)
	switch {
	case len(lost) > 0:
		last := lost[0]
		detail := fmt.Sprintf("%d failed in the last 3 days; the latest, %s at %s: %s", len(lost), last.Event, last.At.Format(time.RFC3339), last.Status)
		switch {
		case last.ID != attempts[0].ID:
			report(Warning, detail, "a later one arrived, and the sweep finds all but edits and deletions; `pleasetest redeliver` brings those too")
		case last.Event == "installation" && len(attempts) <= 2:
			report(Warning, detail, "that is usual if the App was installed before the server started; `pleasetest redeliver` tries again")
		default:
			report(Fault, detail, e.fixFor(last)+", and then run `pleasetest redeliver`")
		}
	case len(attempts) == 0 || attempts[0].Failed() && attempts[0].Event == "ping":
		report(Warning, "none has arrived lately, so the webhook is untried", "comment on a pull request, and look again")
	default:
		report(OK, "none was lost in the last 3 days", "")
	}
}

func (e *checker) fixFor(attempt forge.DeliveryAttempt) string {
	switch code := attempt.StatusCode; {
	case code == http.StatusUnauthorized:
		return "put the same secret in --webhook-secret-file and at " + e.settings.Page
	case code == http.StatusRequestEntityTooLarge:
		return "let the proxy pass bodies of 25 MB"
	case code >= 300 && code < 500:
		return "make the webhook's URL lead to the server's /webhook, with no redirect or sign-in on the way"
	}
	return "check that the server runs, and that GitHub can reach it"
}

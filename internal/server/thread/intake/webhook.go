// Package intake puts GitHub's webhooks into the threads' inboxes, and asks again for those that failed.
package intake

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"os"
	"regexp"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/connlimit"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/metrics"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// maxDelivery is the largest payload that GitHub sends.
	maxDelivery = 25 << 20
	// intakeTimeout keeps the answer inside GitHub's 10 s.
	intakeTimeout = 9 * time.Second
	bodyTimeout   = 30 * time.Second
)

var plausibleGUID = regexp.MustCompile(`^[\w.:-]{1,100}$`)

// Options are what the webhook's handler needs.
type Options struct {
	Store   *store.Store
	GitHub  *forge.App
	Metrics *metrics.Set
	Log     *zap.Logger
	Secret  []byte
	// SpoolDir holds large bodies while they arrive.
	SpoolDir string
}

type webhook struct {
	Options
	bodies *bodies
}

// Handler stores a delivery and only then answers. It never calls GitHub.
func Handler(options Options) http.Handler {
	return &webhook{options, newBodies(options.Secret, options.SpoolDir)}
}

func (h *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, outcome, message := h.takeDelivery(w, r)
	h.Metrics.Deliveries.WithLabelValues(outcome).Inc()
	http.Error(w, message, status)
}

func (h *webhook) takeDelivery(w http.ResponseWriter, r *http.Request) (status int, outcome, message string) {
	// A proxy sends anyone's requests over one connection.
	connlimit.SetTrusted(r.Context(), false)
	// Not every ResponseWriter has deadlines, and none is needed where there is no connection.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
	r.Body = http.MaxBytesReader(w, r.Body, maxDelivery)
	body, release, err := h.bodies.read(r)
	defer release()
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return http.StatusRequestEntityTooLarge, "too_large", "the body is over 25 MB"
	case errors.Is(err, errUnsigned):
		return http.StatusUnauthorized, "unsigned", "X-Hub-Signature-256 is missing, or does not match this server's webhook secret"
	case errors.Is(err, errNotKept):
		h.Log.Error("a signed delivery could not be kept while it arrived; it will be asked for again", zap.Error(err))
		return http.StatusServiceUnavailable, "failed", "the delivery could not be stored"
	case errors.Is(err, os.ErrDeadlineExceeded):
		return http.StatusRequestTimeout, "malformed", "the body took over 30 s"
	case err != nil:
		return http.StatusBadRequest, "malformed", "the body was cut short"
	}
	return h.storeDelivery(r, body)
}

func (h *webhook) storeDelivery(r *http.Request, body []byte) (status int, outcome, message string) {
	event := r.Header.Get("X-GitHub-Event")
	payload, err := forge.Payload(r.Header.Get("Content-Type"), body)
	var route forge.Routing
	if err == nil {
		route, err = forge.Route(event, payload)
	}
	switch {
	case err != nil:
		return http.StatusBadRequest, "malformed", "the body is not JSON"
	case !route.Used:
		return http.StatusOK, "unused", "this event is not used"
	case h.GitHub.IsEcho(route):
		return http.StatusOK, "echo", "this is the bot's own doing"
	}
	guid := r.Header.Get("X-GitHub-Delivery")
	if !plausibleGUID.MatchString(guid) {
		sum := sha256.Sum256(payload)
		guid = hex.EncodeToString(sum[:])
	}
	if len(payload) > smallBody { // storing it, and reading it back, would each take several times its size
		payload = forge.Trim(event, payload)
	}
	// GitHub never retries, so a sender that hangs up must not undo the write.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), intakeTimeout)
	defer cancel()
	var isNew bool
	err = h.Store.Write(ctx, func(tx *store.Tx) (err error) {
		if isNew, err = tx.AcceptDelivery(guid); err != nil || !isNew {
			return err
		}
		if event == "membership" {
			// Done here, it precedes every later command, whichever thread is read first.
			return tx.ForgetTeams()
		}
		return tx.EnqueueMessage(store.ThreadID{RepositoryID: route.RepoID, Number: route.Number}, inbox.WebhookPrefix+event, payload, time.Time{})
	})
	switch {
	case err != nil:
		h.Log.Error("a delivery could not be stored", zap.String("delivery", guid), zap.Error(err))
		return http.StatusServiceUnavailable, "failed", "the delivery could not be stored"
	case !isNew:
		return http.StatusOK, "repeated", "already stored"
	}
	return http.StatusAccepted, "stored", "stored"
}

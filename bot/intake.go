package bot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"regexp"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/forge"
	"github.com/pleasetest/pleasetest/internal/letters"
	"github.com/pleasetest/pleasetest/internal/store"
)

const (
	// maxDelivery is the largest payload that GitHub sends.
	maxDelivery = 25 << 20
	// usualDelivery bounds what is set aside on the word of an unverified sender.
	usualDelivery = 64 << 10
	// intakeTimeout keeps the answer inside GitHub's 10 s.
	intakeTimeout = 9 * time.Second
	bodyTimeout   = 30 * time.Second
)

var plausibleGUID = regexp.MustCompile(`^[\w.:-]{1,100}$`)

// serveWebhook stores a delivery and only then answers. It never calls GitHub.
func (b *Bot) serveWebhook(w http.ResponseWriter, r *http.Request) {
	status, outcome, message := b.takeDelivery(w, r)
	b.metrics.deliveries.WithLabelValues(outcome).Inc()
	http.Error(w, message, status)
}

func (b *Bot) takeDelivery(w http.ResponseWriter, r *http.Request) (status int, outcome, message string) {
	body, err := readDelivery(w, r)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, "too_large", "the body is over 25 MB"
	}
	if err != nil {
		return http.StatusBadRequest, "malformed", "the body was cut short"
	}
	if !forge.VerifySignature(string(b.options.WebhookSecret), r.Header.Get("X-Hub-Signature-256"), body) {
		return http.StatusUnauthorized, "unsigned", "X-Hub-Signature-256 is missing, or does not match this server's webhook secret"
	}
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
	case b.github.IsEcho(route):
		return http.StatusOK, "echo", "this is the bot's own doing"
	}
	guid := r.Header.Get("X-GitHub-Delivery")
	if !plausibleGUID.MatchString(guid) {
		sum := sha256.Sum256(payload)
		guid = hex.EncodeToString(sum[:])
	}
	// GitHub never retries, so a sender that hangs up must not undo the write.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), intakeTimeout)
	defer cancel()
	var isNew bool
	err = b.store.Write(ctx, func(tx *store.Tx) (err error) {
		if isNew, err = tx.AcceptDelivery(guid); err != nil || !isNew {
			return err
		}
		if event == "membership" {
			// Done here, it precedes every later command, whichever thread is read first.
			return tx.ForgetTeams()
		}
		return tx.Post(store.ThreadID{RepositoryID: route.RepoID, Number: route.Number}, letters.WebhookPrefix+event, payload, time.Time{})
	})
	switch {
	case err != nil:
		b.log.Error("a delivery could not be stored", zap.String("delivery", guid), zap.Error(err))
		return http.StatusServiceUnavailable, "failed", "the delivery could not be stored"
	case !isNew:
		return http.StatusOK, "repeated", "already stored"
	}
	return http.StatusAccepted, "stored", "stored"
}

func readDelivery(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > maxDelivery {
		return nil, &http.MaxBytesError{Limit: maxDelivery}
	}
	// Not every ResponseWriter has deadlines, and none is needed where there is no connection.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), usualDelivery)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxDelivery))
	return body.Bytes(), err
}

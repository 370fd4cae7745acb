package fakegithub

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

const deliveryTimeout = 10 * time.Second

// Delivery is one signed webhook. Sending it again is a redelivery: the GUID stays.
type Delivery struct {
	GUID      string
	Event     string
	Action    string // empty for ping and push
	Body      []byte
	Signature string // the value of X-Hub-Signature-256
}

// Request makes the request that GitHub would send. It suits both an
// http.Client and a direct call of an http.Handler.
func (d Delivery) Request(ctx context.Context, url string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(d.Body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "GitHub-Hookshot/stand-in")
	request.Header.Set("X-GitHub-Event", d.Event)
	request.Header.Set("X-GitHub-Delivery", d.GUID)
	request.Header.Set("X-Hub-Signature-256", d.Signature)
	return request, nil
}

// Send posts the webhook. Like GitHub, it wants a 2xx within ten seconds and follows no redirect.
func (d Delivery) Send(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	request, err := d.Request(ctx, url)
	if err != nil {
		return err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("deliver %s: %w", d.Event, err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // only the status counts
	if response.StatusCode/100 != 2 {
		return &rejection{response.StatusCode, fmt.Sprintf("deliver %s: %s: %s", d.Event, response.Status, bytes.TrimSpace(answer))}
	}
	return nil
}

// TakeDeliveries empties the queue of webhooks, and returns them oldest first.
func (s *Server) TakeDeliveries() []Delivery {
	defer s.lock()()
	taken := s.deliveries
	s.deliveries = nil
	return taken
}

// DeliverTo sends queued and future webhooks to a URL, one at a time and in
// order, until stop or Close is called. Like GitHub it never retries; it reports
// each lost delivery to failed, which may be nil.
func (s *Server) DeliverTo(url string, failed func(Delivery, error)) (stop func()) {
	ctx, cancel := context.WithCancel(s.closing)
	done := make(chan struct{})
	s.workers.Go(func() {
		defer close(done)
		for {
			delivery, ok := s.awaitDelivery(ctx)
			if !ok {
				return
			}
			err := delivery.Send(s.closing, url)
			s.logAttempt(url, delivery, err)
			if err != nil && failed != nil && s.closing.Err() == nil {
				failed(delivery, err)
			}
		}
	})
	return func() {
		cancel()
		<-done
	}
}

func (s *Server) awaitDelivery(ctx context.Context) (Delivery, bool) {
	for ctx.Err() == nil {
		s.mu.Lock()
		queued, changed := s.deliveries, s.changed
		if len(queued) > 0 {
			s.deliveries = queued[1:]
			s.mu.Unlock()
			return queued[0], true
		}
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return Delivery{}, false
}

func (s *Server) enqueue(event, action string, payload any) {
	if !slices.Contains(webhookActions[event], action) {
		panic("webhookActions lacks " + event + " " + action)
	}
	if !s.subscribed(event) {
		return
	}
	body := encode(payload)
	mac := hmac.New(sha256.New, []byte(s.WebhookSecret()))
	mac.Write(body)
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	s.deliveries = append(s.deliveries, Delivery{
		GUID:  fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]),
		Event: event, Action: action, Body: body, Signature: fmt.Sprintf("sha256=%x", mac.Sum(nil)),
	})
	s.notify()
}

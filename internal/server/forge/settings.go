package forge

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// maxDeliveryPages bounds a look at recent deliveries to the newest 2,000.
const maxDeliveryPages = 20

// Settings are an App's, as its owner has set them.
type Settings struct {
	ID       int64  `json:"id"`
	Slug     string `json:"slug"`
	ClientID string `json:"client_id"`
	Owner    struct {
		Login string `json:"login"`
		Type  string `json:"type"`
	} `json:"owner"`
	PublicPage  string            `json:"html_url"`
	Permissions map[string]string `json:"permissions"`
	Events      []string          `json:"events"`

	// Page is where its owner changes them, and InstallPage where it is installed.
	Page        string `json:"-"`
	InstallPage string `json:"-"`
}

func (s *Settings) locate(a *App) {
	var org string
	if s.Owner.Type == "Organization" {
		org = s.Owner.Login
	}
	s.Page, s.InstallPage = a.siteURL(appsPath(org)+"/"+s.Slug), s.PublicPage+"/installations/new"
}

// Settings reads the App's settings.
func (a *App) Settings(ctx context.Context) (settings Settings, err error) {
	_, err = a.session(asApp).do(ctx, get("read the App", "app"), &settings)
	settings.locate(a)
	return settings, err
}

// IsPublic tells whether people outside its owner's account can install the App, and sign in through it.
// No field says so, but GitHub shows only a public App to a request without credentials.
func (a *App) IsPublic(ctx context.Context, slug string) (bool, error) {
	anonymous := userCaller{session: &session{app: a}}
	_, err := anonymous.do(ctx, get("read the App as a stranger", "apps/%s", segment(slug)), &wireID{})
	return err == nil, IgnoreNotFound(err)
}

// Webhook is the App's. Its URL is empty if there is none.
type Webhook struct {
	URL string `json:"url"`
	// Secret is masked, and empty if none is set.
	Secret string `json:"secret"`
}

// Webhook reads where the App's events go.
func (a *App) Webhook(ctx context.Context) (hook Webhook, err error) {
	_, err = a.session(asApp).do(ctx, get("read the webhook", "app/hook/config"), &hook)
	return hook, IgnoreNotFound(err)
}

// DeliveryAttempt is one try to deliver the event that GUID names.
type DeliveryAttempt struct {
	ID         int64     `json:"id"`
	GUID       string    `json:"guid"`
	Event      string    `json:"event"`
	At         time.Time `json:"delivered_at"`
	Status     string    `json:"status"`
	StatusCode int       `json:"status_code"`
	// RepositoryID is 0 for an event about no repository.
	RepositoryID int64 `json:"repository_id"`
}

// Failed tells whether the attempt got no 2xx.
func (d DeliveryAttempt) Failed() bool { return d.StatusCode/100 != 2 }

// DeliveryAttempts lists the recent ones, newest first. GitHub's own
// filter for failures is not used, as it leaves out those that got no answer.
func (a *App) DeliveryAttempts(ctx context.Context, within time.Duration) (attempts []DeliveryAttempt, err error) {
	query := url.Values{"per_page": {"100"}}
	for range maxDeliveryPages {
		var page []DeliveryAttempt
		got, err := a.session(asApp).do(ctx, get("list deliveries", "app/hook/deliveries?%s", query.Encode()), &page)
		if err != nil {
			return nil, err
		}
		for _, attempt := range page {
			if got.date.Sub(attempt.At) > within {
				return attempts, nil
			}
			attempts = append(attempts, attempt)
		}
		if got.cursor == "" {
			break
		}
		query.Set("cursor", got.cursor)
	}
	return attempts, nil
}

// Redeliver asks GitHub to send an attempt's event again.
func (a *App) Redeliver(ctx context.Context, attemptID int64) error {
	c := write("redeliver", http.MethodPost, nil, "app/hook/deliveries/%d/attempts", attemptID)
	c.queued = true
	_, err := a.session(asApp).do(ctx, c, nil)
	return err
}

// RedeliveryWindow is as far back as GitHub redelivers.
const RedeliveryWindow = 3 * 24 * time.Hour

// Lost picks, from attempts listed newest first, the last one of each event that never arrived.
// A ping is left out: GitHub sends it before any server can have the App's secret.
func Lost(attempts []DeliveryAttempt) (lost []DeliveryAttempt) {
	handled := map[string]bool{}
	for _, attempt := range attempts {
		handled[attempt.GUID] = handled[attempt.GUID] || !attempt.Failed() || attempt.Event == "ping"
	}
	for _, attempt := range attempts {
		if !handled[attempt.GUID] {
			lost, handled[attempt.GUID] = append(lost, attempt), true
		}
	}
	return lost
}

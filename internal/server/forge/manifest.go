package forge

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"
)

// Manifest describes an App to register.
type Manifest struct {
	Name        string `json:"name"`
	URL         string `json:"url"`
	Description string `json:"description"`
	// Hook is nil for no webhook: GitHub wants a URL even of one that is not active.
	Hook         *Hook    `json:"hook_attributes,omitempty"`
	RedirectURL  string   `json:"redirect_url"`
	CallbackURLs []string `json:"callback_urls,omitempty"`
	// Public Apps can be installed on accounts other than their owner's.
	Public      bool              `json:"public"`
	Permissions map[string]string `json:"default_permissions"`
	Events      []string          `json:"default_events,omitempty"`
}

// Hook is where an App's webhooks go.
type Hook struct {
	URL string `json:"url"`
}

// Credentials are what GitHub tells of a new App, once.
type Credentials struct {
	Settings
	ClientSecret  string `json:"client_secret"`
	WebhookSecret string `json:"webhook_secret"`
	PrivateKey    string `json:"pem"`
}

// Registry is a GitHub on which there is no App yet.
type Registry struct{ app *App }

// NewRegistry takes an API root, as Options.URL does, and makes no request.
func NewRegistry(apiURL string) (*Registry, error) {
	root, err := parseRoot(apiURL)
	if err != nil {
		return nil, err
	}
	client := &http.Client{CheckRedirect: noRedirects}
	return &Registry{&App{root: root, timeout: defaultTimeout, now: time.Now, plain: client}}, nil
}

// SiteURL is the address of a page, such as "owner/name".
func (r *Registry) SiteURL(path string) string { return r.app.siteURL(path) }

// NewAppURL is where a browser posts a manifest, for an organisation or, without one, for the signed-in user.
func (r *Registry) NewAppURL(org, state string) string {
	return r.app.siteURL(appsPath(org)+"/new") + "?" + url.Values{"state": {state}}.Encode()
}

func appsPath(org string) string {
	if org == "" {
		return "settings/apps"
	}
	return "organizations/" + org + "/settings/apps"
}

// Convert exchanges the code with which GitHub sent the browser back. It works once.
func (r *Registry) Convert(ctx context.Context, code string) (Credentials, error) {
	var credentials Credentials
	anonymous := userCaller{session: &session{app: r.app}}
	c := write("fetch the new App's credentials", http.MethodPost, nil, "app-manifests/%s/conversions", segment(code))
	if _, err := anonymous.do(ctx, c, &credentials); err != nil {
		return Credentials{}, err
	}
	if credentials.ID <= 0 || credentials.PrivateKey == "" {
		return Credentials{}, errors.New(c.operation + ": the answer has no id or no key")
	}
	credentials.locate(r.app)
	return credentials, nil
}

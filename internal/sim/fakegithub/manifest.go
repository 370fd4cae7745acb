package fakegithub

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

const maxAppName = 34

// Manifest is how an App was registered.
type Manifest struct {
	Name         string      `json:"name"`
	URL          string      `json:"url"`
	Hook         *Hook       `json:"hook_attributes"`
	RedirectURL  string      `json:"redirect_url"`
	CallbackURLs []string    `json:"callback_urls"`
	Public       bool        `json:"public"`
	Permissions  Permissions `json:"default_permissions"`
	Events       []string    `json:"default_events"`
}

// Hook is a manifest's webhook.
type Hook struct {
	URL string `json:"url"`
}

// registration is the App's settings. Until a manifest is converted, the App has every event and DefaultPermissions.
type registration struct {
	manifest *Manifest
	owner    *account
}

type pendingApp struct {
	manifest Manifest
	owner    *account
	expires  time.Time
}

// permissionOfEvent is what an App must be able to read in order to subscribe.
var permissionOfEvent = map[string]string{
	"check_run": "checks", "check_suite": "checks", "issue_comment": "issues", "issues": "issues", "membership": "members", "merge_group": "merge_queues",
	"pull_request": "pull_requests", "pull_request_review": "pull_requests", "push": "contents", "repository": "metadata",
	"status": "statuses",
}

var newAppPath = regexp.MustCompile(`^(?:/organizations/([^/]+))?/settings/apps/new$`)

// Manifest returns the App's settings, or nil if it was not registered through the manifest flow.
func (s *Server) Manifest() *Manifest {
	defer s.lock()()
	return s.registration.manifest
}

// ChangeSettings replaces the App's settings. Installations keep the permissions that they have accepted.
func (s *Server) ChangeSettings(settings Manifest) {
	defer s.lock()()
	s.registration.manifest = &settings
}

func (s *Server) appPermissions() Permissions {
	if m := s.registration.manifest; m != nil {
		permissions := Permissions{"metadata": "read"}
		maps.Copy(permissions, m.Permissions)
		return permissions
	}
	return DefaultPermissions()
}

func (s *Server) appEvents() []string {
	if m := s.registration.manifest; m != nil {
		return append([]string{}, m.Events...)
	}
	return defaultEvents
}

func (s *Server) appOwner() *account { return cmp.Or(s.registration.owner, s.admin()) }

// subscribed tells whether the App gets an event. Some come unasked.
func (s *Server) subscribed(event string) bool {
	switch m := s.registration.manifest; {
	case m == nil:
		return true
	case m.Hook == nil:
		return false
	case event == "ping", strings.HasPrefix(event, "installation"), strings.HasPrefix(event, "check_") && m.Permissions.allow("checks", "write"):
		return true
	default:
		return slices.Contains(m.Events, event)
	}
}

// serveNewApp serves the page to which a browser posts a manifest. The registration is confirmed at once.
func (s *Server) serveNewApp(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	var manifest Manifest
	err := json.Unmarshal([]byte(r.PostFormValue("manifest")), &manifest)
	back, urlErr := url.Parse(manifest.RedirectURL)
	if err = cmp.Or(err, urlErr, manifest.check()); err != nil {
		http.Error(w, "Invalid GitHub App configuration: "+err.Error(), http.StatusUnprocessableEntity)
		return
	}
	org := newAppPath.FindStringSubmatch(r.URL.Path)[1]
	back.RawQuery = url.Values{"code": {s.offerApp(manifest, org)}, "state": {r.URL.Query().Get("state")}}.Encode()
	http.Redirect(w, r, back.String(), http.StatusFound)
}

func (m Manifest) check() error {
	switch {
	case m.URL == "", m.Hook != nil && m.Hook.URL == "":
		return errors.New(`"url" wasn't supplied`)
	case m.RedirectURL == "":
		return errors.New(`"redirect_url" wasn't supplied`)
	case len(m.Name) > maxAppName:
		return fmt.Errorf("the name is longer than %d characters", maxAppName)
	case m.Hook == nil && len(m.Events) > 0:
		return errors.New("events need a hook")
	}
	for _, event := range m.Events {
		if !m.Permissions.allow(permissionOfEvent[event], "read") {
			return fmt.Errorf("the event %s is not supported by the permissions", event)
		}
	}
	return nil
}

func (s *Server) offerApp(manifest Manifest, org string) (code string) {
	defer s.lock()()
	owner := s.admin()
	if org != "" {
		owner = s.organization(org)
	}
	code = rand.Text()
	s.pendingApps[code] = pendingApp{manifest, owner, s.now().Add(time.Hour)}
	return code
}

// convertManifest makes the server's one App the one that was asked for.
func (c *call) convertManifest() (any, error) {
	s := c.server
	app, found := s.pendingApps[c.params["code"]]
	if !found || s.now().After(app.expires) {
		return nil, errNotFound
	}
	delete(s.pendingApps, c.params["code"])
	s.registration.manifest, s.registration.owner = &app.manifest, app.owner
	var webhookSecret *string
	if app.manifest.Hook != nil {
		webhookSecret = new(s.WebhookSecret())
	}
	c.status = http.StatusCreated
	return struct {
		*appJSON
		ClientSecret  string  `json:"client_secret"`
		WebhookSecret *string `json:"webhook_secret"`
		PEM           string  `json:"pem"`
	}{s.appJSON(), s.ClientSecret(), webhookSecret, string(AppKeyPEM())}, nil
}

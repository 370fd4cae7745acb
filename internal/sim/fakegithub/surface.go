package fakegithub

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// webhookActions is all that the stand-in sends. enqueue refuses anything else,
// so that no webhook escapes the check against GitHub's description.
var webhookActions = map[string][]string{
	"check_run":                 {"created", "completed", "rerequested"},
	"check_suite":               {"requested", "completed", "rerequested"},
	"installation":              {"created", "deleted", "suspend", "unsuspend", "new_permissions_accepted"},
	"installation_repositories": {"added", "removed"},
	"issue_comment":             {"created", "edited", "deleted"},
	"issues":                    {"opened", "edited", "closed", "reopened", "labeled", "unlabeled", "milestoned", "demilestoned"},
	"membership":                {"added", "removed"},
	"merge_group":               {"checks_requested", "destroyed"},
	"ping":                      {""},
	"pull_request": {
		"opened", "edited", "closed", "reopened", "labeled", "unlabeled", "milestoned", "demilestoned",
		"synchronize", "converted_to_draft", "ready_for_review", "enqueued", "dequeued",
	},
	"pull_request_review": {"submitted", "dismissed"},
	"push":                {""},
	"repository":          {"created", "renamed", "transferred", "privatized", "publicized"},
	"status":              {""},
}

// Name is "event.action", or the event where it has no action.
func (d Delivery) Name() string { return strings.TrimSuffix(d.Event+"."+d.Action, ".") }

// Webhooks lists the Name of every kind of Delivery.
func Webhooks() (names []string) {
	for _, event := range slices.Sorted(maps.Keys(webhookActions)) {
		for _, action := range webhookActions[event] {
			names = append(names, Delivery{Event: event, Action: action}.Name())
		}
	}
	return names
}

// Routes lists the API's routes, each as a method, a space and a pattern.
func Routes() []string {
	return slices.Compact(lists.MapNonNil(routes, func(r compiledRoute) string { return r.method + " " + r.documented() }))
}

// Match returns the pattern of a request's route in the API, empty if it has
// none, and the parameters in its path. A repository's id counts as its name.
func Match(r *http.Request) (pattern string, params map[string]string) {
	rt, params := findRoute(r)
	return rt.documented(), params
}

func (r route) documented() string { return strings.Replace(r.pattern, "...", "", 1) }

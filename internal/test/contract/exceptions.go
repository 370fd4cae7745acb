package contract

import (
	"net/http"
	"regexp"
	"slices"
)

// One exception is made by fakegithub.Match: /repositories/{id}/... is checked as
// /repos/{owner}/{repo}/..., for the reason that forge.Repo gives.

// anyRouteStatuses are documented once for the whole API, and seldom for a route.
var anyRouteStatuses = []int{
	http.StatusMovedPermanently, http.StatusNotModified, http.StatusUnauthorized,
	http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests,
}

// exceptions are departures from the descriptions that are made on purpose.
var exceptions = []*regexp.Regexp{
	// The schema wants a user and an enterprise at once. Its own example is a plain user.
	regexp.MustCompile(`^GET \S+ answer 200: at '[^']*/account': missing properties 'name', 'slug', 'created_at', 'updated_at'$`),
	// A label must have this field, but its schemas within an issue or a pull request do not list it.
	regexp.MustCompile(` answer 20\d: at '[^']*/labels/\*/archived_at': not described$`),
	// An App's address has brackets, which the format "email" forbids.
	regexp.MustCompile(`^(push|check_suite\.\w+): at '[^']*/email': '\d+\+[\w-]+\[bot\]@users\.noreply\.github\.com' is not valid email`),
	// Every webhook to an App names its installation, but these two schemas leave it out.
	regexp.MustCompile(`^pull_request\.(de)?milestoned: at '/installation': not described$`),
}

func excepted(problem string) bool {
	return slices.ContainsFunc(exceptions, func(e *regexp.Regexp) bool { return e.MatchString(problem) })
}

package fakegithub

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// access is what a route asks of its caller: one of the values below, or the
// name of a permission, at level read for GET and write otherwise.
type access string

const (
	appJWT   access = "app JWT"
	anyToken access = "any token"
	// ownCheck leaves the credentials to the handler.
	ownCheck access = "own check"
	// issuesOrPulls is pull_requests on a pull request, and issues on an issue.
	issuesOrPulls access = "issues or pull requests"
)

type route struct {
	method string
	// pattern is as in GitHub's OpenAPI description. A last parameter
	// written {name...} takes the rest of the path.
	pattern string
	access  access
	handle  handler
}

type handler func(*call) (any, error)

const (
	repoPath    = "/repos/{owner}/{repo}"
	repoIDPath  = "/repositories/{repository_id}"
	issuePath   = repoPath + "/issues/{issue_number}"
	commentPath = repoPath + "/issues/comments/{comment_id}"
	pullPath    = repoPath + "/pulls/{pull_number}"
	mergePath   = pullPath + "/merge"

	enterprisePrefix = "/api/v3"
)

// The first route that matches wins.
var routes = compile([]route{
	{"GET", "/app", appJWT, (*call).getApp},
	{"GET", "/apps/{app_slug}", ownCheck, (*call).getAppBySlug},
	{"POST", "/app-manifests/{code}/conversions", ownCheck, (*call).convertManifest},
	{"GET", "/app/hook/config", appJWT, (*call).getHookConfig},
	{"GET", "/app/hook/deliveries", appJWT, (*call).listHookAttempts},
	{"POST", "/app/hook/deliveries/{delivery_id}/attempts", appJWT, (*call).redeliver},
	{"GET", "/app/installations", appJWT, (*call).listInstallations},
	{"GET", "/app/installations/{installation_id}", appJWT, (*call).getInstallation},
	{"POST", "/app/installations/{installation_id}/access_tokens", appJWT, (*call).createToken},
	{"GET", "/installation/repositories", anyToken, (*call).listInstallationRepos},
	{"GET", "/user", ownCheck, asUser((*call).getProfile)},
	{"GET", "/user/installations", ownCheck, asUser((*call).listUserInstallations)},
	{"GET", "/user/installations/{installation_id}/repositories", ownCheck, asUser((*call).listUserRepos)},
	{"DELETE", "/applications/{client_id}/token", ownCheck, (*call).deleteUserToken},
	{"GET", "/users/{username}", anyToken, (*call).getUser},
	{"GET", "/orgs/{org}/teams/{team_slug}", "members", (*call).getTeam},
	{"GET", "/orgs/{org}/teams/{team_slug}/memberships/{username}", "members", (*call).getMembership},

	{"GET", repoPath, "metadata", (*call).getRepo},
	{"GET", repoPath + "/installation", appJWT, (*call).getRepoInstallation},
	{"GET", repoPath + "/collaborators/{username}/permission", "metadata", (*call).getPermission},
	{"GET", repoPath + "/labels", issuesOrPulls, (*call).listRepoLabels},
	{"POST", repoPath + "/labels", issuesOrPulls, withBody((*call).createLabel)},
	{"GET", repoPath + "/milestones", issuesOrPulls, (*call).listMilestones},

	{"GET", commentPath, issuesOrPulls, (*call).getComment},
	{"PATCH", commentPath, issuesOrPulls, withBody((*call).editComment)},
	{"GET", commentPath + "/reactions", issuesOrPulls, (*call).listReactions},
	{"POST", commentPath + "/reactions", issuesOrPulls, withBody((*call).createReaction)},
	{"DELETE", commentPath + "/reactions/{reaction_id}", issuesOrPulls, (*call).deleteReaction},

	{"GET", repoPath + "/issues", issuesOrPulls, (*call).listIssues},
	{"POST", repoPath + "/issues", "issues", withBody((*call).createIssue)},
	{"GET", issuePath, issuesOrPulls, (*call).getIssue},
	{"PATCH", issuePath, issuesOrPulls, withBody((*call).editIssue)},
	{"GET", issuePath + "/comments", issuesOrPulls, (*call).listComments},
	{"POST", issuePath + "/comments", issuesOrPulls, withBody((*call).createComment)},
	{"GET", issuePath + "/reactions", issuesOrPulls, (*call).listReactions},
	{"POST", issuePath + "/reactions", issuesOrPulls, withBody((*call).createReaction)},
	{"DELETE", issuePath + "/reactions/{reaction_id}", issuesOrPulls, (*call).deleteReaction},
	{"GET", issuePath + "/events", issuesOrPulls, (*call).listIssueEvents},
	{"GET", issuePath + "/labels", issuesOrPulls, (*call).listIssueLabels},
	{"POST", issuePath + "/labels", issuesOrPulls, (*call).addLabels},
	{"DELETE", issuePath + "/labels/{name}", issuesOrPulls, (*call).removeLabel},

	{"GET", repoPath + "/pulls", "pull_requests", (*call).listPulls},
	{"GET", pullPath, "pull_requests", (*call).getPull},
	{"PATCH", pullPath, "pull_requests", withBody((*call).editPull)},
	{"GET", pullPath + "/files", "pull_requests", (*call).listPullFiles},
	{"GET", pullPath + "/reviews", "pull_requests", (*call).listReviews},
	{"PUT", mergePath, "contents", withBody((*call).mergePull)},
	{"PUT", asyncMergePath, "contents", withBody((*call).mergeAsync)},
	{"GET", asyncMergePath + "/{uuid}", "contents", (*call).getAsyncMerge},
	{"GET", repoPath + "/stacks", "pull_requests", (*call).listStacks},
	{"GET", repoPath + "/git/matching-refs/{ref...}", "contents", (*call).listMatchingRefs},

	{"GET", repoPath + "/git/ref/{ref...}", "contents", (*call).getRef},
	{"GET", repoPath + "/git/tags/{tag_sha}", "contents", (*call).getTag},
	{"POST", repoPath + "/git/refs", "contents", withBody((*call).createRef)},
	{"GET", repoPath + "/git/trees/{tree_sha...}", "contents", (*call).getTree},
	{"GET", repoPath + "/git/blobs/{file_sha}", "contents", (*call).getBlob},
	{"GET", repoPath + "/compare/{basehead...}", "contents", (*call).compare},

	{"POST", repoPath + "/check-runs", "checks", withBody((*call).createCheckRun)},
	{"PATCH", repoPath + "/check-runs/{check_run_id}", "checks", (*call).updateCheckRun},
	{"GET", repoPath + "/commits/{ref}/check-runs", "checks", (*call).listCheckRuns},
	{"GET", repoPath + "/commits/{ref}/statuses", "statuses", (*call).listStatuses},
})

type compiledRoute struct {
	route
	segments []string
}

// compile also gives every repository route its alias by id.
func compile(table []route) []compiledRoute {
	var compiled []compiledRoute
	for _, r := range table {
		compiled = append(compiled, compiledRoute{r, strings.Split(r.pattern, "/")})
		if rest, ok := strings.CutPrefix(r.pattern, repoPath); ok {
			compiled = append(compiled, compiledRoute{r, strings.Split(repoIDPath+rest, "/")})
		}
	}
	return compiled
}

// match stands in for http.ServeMux, which refuses GitHub's overlapping patterns.
func (r compiledRoute) match(path []string) (map[string]string, bool) {
	last := len(r.segments) - 1
	if len(path) > last && strings.HasSuffix(r.segments[last], "...}") {
		path = append(path[:last:last], strings.Join(path[last:], "/"))
	}
	if !slices.EqualFunc(r.segments, path, func(want, got string) bool {
		return want == got || strings.HasPrefix(want, "{") && got != ""
	}) {
		return nil, false
	}
	params := map[string]string{}
	for i, segment := range r.segments {
		if strings.HasPrefix(segment, "{") {
			params[strings.Trim(segment, "{.}")], _ = url.PathUnescape(path[i]) // net/http has checked the escapes
		}
	}
	return params, true
}

func findRoute(r *http.Request) (route, map[string]string) {
	path := strings.Split(strings.TrimPrefix(r.URL.EscapedPath(), enterprisePrefix), "/")
	for _, candidate := range routes {
		if candidate.method != r.Method {
			continue
		}
		if params, ok := candidate.match(path); ok {
			return candidate.route, params
		}
	}
	return route{}, nil
}

// find returns a request's route pattern, empty if it has none, and its handler.
func (s *Server) find(r *http.Request) (string, http.HandlerFunc) {
	switch line := r.Method + " " + r.URL.Path; {
	case gitPath.MatchString(line):
		return GitRoute, s.serveGit
	case lfsBatchPath.MatchString(line):
		return LFSRoute, s.serveLFSBatch
	case strings.HasPrefix(line, "GET "+lfsObjectPrefix):
		return LFSRoute, s.serveLFSObject
	case line == "POST "+GraphQLRoute, line == "POST /api"+GraphQLRoute:
		return GraphQLRoute, s.serveRoute(route{access: anyToken, handle: withBody((*call).answerGraphQL)}, nil)
	case r.Method == http.MethodPost && newAppPath.MatchString(r.URL.Path):
		return r.URL.Path, s.serveNewApp
	case line == "GET /login/oauth/authorize":
		return r.URL.Path, s.serveAuthorize
	case line == "POST /login/oauth/access_token":
		return r.URL.Path, s.serveExchange
	}
	if rt, params := findRoute(r); rt.handle != nil {
		return rt.documented(), s.serveRoute(rt, params)
	}
	// Not GitHub's 404, which a client could take for an answer.
	return "", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, refuse(http.StatusNotImplemented, "The GitHub stand-in has no route "+r.Method+" "+r.URL.EscapedPath()))
	}
}

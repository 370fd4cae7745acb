package fakegithub

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// GraphQLRoute is the Route of a Request to the GraphQL API.
const GraphQLRoute = "/graphql"

// maxEdits is the most that one page of a connection holds.
const maxEdits = 100

// version is a comment's text as someone left it.
type version struct {
	by *account
	at time.Time
}

type object = map[string]any

type graphQLRequest struct {
	Query     string
	Variables object
}

func (r graphQLRequest) text(variable string) string {
	text, _ := r.Variables[variable].(string)
	return text
}

// answerGraphQL parses nothing: it knows each of the App's requests by a field in it.
func (c *call) answerGraphQL(request graphQLRequest) (any, error) {
	switch has := func(field string) bool { return strings.Contains(request.Query, field) }; {
	case has("userContentEdits"):
		return c.listEdits(request)
	case has("compare("):
		return c.compareRef(request)
	case has("removeLabelsFromLabelable") && has("addLabelsToLabelable"):
		return c.swapLabels(request)
	case has("associatedPullRequests"):
		return c.listAssociatedPulls(request)
	case has("revertPullRequest"):
		return c.revertPull(request)
	case has("dequeuePullRequest"):
		return c.dequeuePull(request.text("id"))
	case has("mergeQueue"):
		return c.queryMergeQueue(request)
	}
	return nil, refuse(http.StatusNotImplemented, "The GitHub stand-in does not know this query")
}

func (c *call) isGraphQL() bool {
	return c.request.URL.Path == GraphQLRoute || c.request.URL.Path == "/api"+GraphQLRoute
}

func isMutation(body []byte) bool {
	var request graphQLRequest
	return json.Unmarshal(body, &request) == nil && strings.HasPrefix(strings.TrimSpace(request.Query), "mutation")
}

// IsWrite tells whether a request to the API changes something, which a GraphQL query and a new token do not.
// It leaves the body to be read again.
func IsWrite(r *http.Request) bool {
	if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, GraphQLRoute) {
		return r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/access_tokens")
	}
	body, _ := io.ReadAll(io.LimitReader(r.Body, maxRequestBytes)) // what is cut short is refused as bad JSON
	r.Body = io.NopCloser(bytes.NewReader(body))
	return isMutation(body)
}

func numberOfNode(kind, id string) int64 {
	number, _ := strconv.ParseInt(strings.TrimPrefix(id, nodeID(kind, "")), 10, 64)
	return number
}

func unresolved(id any) object {
	return object{"type": "NOT_FOUND", "message": fmt.Sprintf("Could not resolve to a node with the global id of '%s'", id)}
}

// listEdits lists the edits of the comment with the node id $id.
func (c *call) listEdits(request graphQLRequest) (any, error) {
	id := numberOfNode("IC", request.text("id"))
	repo := first(c.server.repos, func(r *Repo) bool { return r.comments[id] != nil && (!r.private || c.token.covers(r)) })
	if repo == nil {
		return object{"data": object{"node": nil}, "errors": []object{unresolved(request.text("id"))}}, nil
	}
	nodes := []object{}
	for _, v := range slices.Backward(repo.comments[id].history()) {
		editor := object{}
		if v.by != c.server.bot {
			editor["databaseId"] = v.by.id
		}
		nodes = append(nodes, object{"editedAt": v.at, "editor": editor})
	}
	edits := object{"pageInfo": object{"hasNextPage": len(nodes) > maxEdits}, "nodes": nodes[:min(len(nodes), maxEdits)]}
	return object{"data": object{"node": object{"userContentEdits": edits}}}, nil
}

// history is empty until the first edit, and from then on starts with the comment's creation.
func (c *comment) history() []version {
	if len(c.edits) == 0 {
		return nil
	}
	return append([]version{{c.author, c.created}}, c.edits...)
}

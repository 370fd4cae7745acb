package fakegithub

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// GraphQLRoute is the Route of a Request to the GraphQL API, of which the
// stand-in knows one question: the edits of the comment with the node id $id.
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
	Variables struct{ ID string }
}

func (c *call) listEdits(request graphQLRequest) (any, error) {
	if !strings.Contains(request.Query, "userContentEdits") {
		return nil, refuse(http.StatusNotImplemented, "The GitHub stand-in does not know this query")
	}
	id, _ := strconv.ParseInt(strings.TrimPrefix(request.Variables.ID, nodeID("IC", "")), 10, 64)
	repo := first(c.server.repos, func(r *Repo) bool { return r.comments[id] != nil && (!r.private || c.token.covers(r)) })
	if repo == nil {
		message := fmt.Sprintf("Could not resolve to a node with the global id of '%s'", request.Variables.ID)
		return object{"data": object{"node": nil}, "errors": []object{{"type": "NOT_FOUND", "message": message}}}, nil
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

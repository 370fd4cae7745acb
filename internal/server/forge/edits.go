package forge

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
)

// Edit is one version of a comment's text. GitHub may list the first one too.
type Edit struct {
	// EditorID is 0 for an account that is gone, or is not a person's.
	EditorID int64
	At       time.Time
}

const editsQuery = `query($id: ID!) {
  node(id: $id) {
    ... on IssueComment {
      userContentEdits(first: 100) {
        pageInfo { hasNextPage }
        nodes { editedAt editor { ... on User { databaseId } } }
      }
    }
  }
}`

type editsRequest struct {
	Query     string            `json:"query"`
	Variables map[string]string `json:"variables"`
}

type wireEditHistory struct {
	// Errors come with status 200, a rate limit among them.
	Errors []struct {
		Message string `json:"message"`
	} `json:"errors"`
	Data struct {
		Node struct {
			Edits struct {
				PageInfo struct {
					HasNextPage bool `json:"hasNextPage"`
				} `json:"pageInfo"`
				Nodes []struct {
					EditedAt time.Time `json:"editedAt"`
					Editor   struct {
						ID int64 `json:"databaseId"`
					} `json:"editor"`
				} `json:"nodes"`
			} `json:"userContentEdits"`
		} `json:"node"`
	} `json:"data"`
}

// Edits returns who edited a comment and when, which only GraphQL tells. It
// returns the whole history, in no particular order, or an error.
func (r *Repo) Edits(ctx context.Context, comment Comment) ([]Edit, error) {
	request := editsRequest{Query: editsQuery, Variables: map[string]string{"id": comment.NodeID}}
	var answer wireEditHistory
	c := call{operation: "list a comment's edits", method: http.MethodPost, body: request, graphQL: true}
	if _, err := r.session.do(ctx, c, &answer); err != nil {
		return nil, err
	}
	history := answer.Data.Node.Edits
	switch {
	case len(answer.Errors) > 0:
		return nil, errors.New(c.operation + ": " + answer.Errors[0].Message)
	case history.PageInfo.HasNextPage:
		return nil, errors.New(c.operation + ": there are more than 100")
	}
	var edits []Edit
	for _, node := range history.Nodes {
		edits = append(edits, Edit{EditorID: node.Editor.ID, At: node.EditedAt})
	}
	return edits, nil
}

// graphQLURL is beside the API root on Enterprise Server, and below it elsewhere.
func (a *App) graphQLURL() string {
	return strings.TrimSuffix(a.root.String(), "v3/") + "graphql"
}

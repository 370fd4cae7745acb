package forge

import (
	"context"
	"errors"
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

type wireEditHistory struct {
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
}

// Edits returns who edited a comment and when, which only GraphQL tells. It
// returns the whole history, in no particular order, or an error.
func (r *Repo) Edits(ctx context.Context, comment Comment) ([]Edit, error) {
	const operation = "list a comment's edits"
	var answer wireEditHistory
	if err := r.graphQL(ctx, operation, editsQuery, map[string]any{"id": comment.NodeID}, &answer); err != nil {
		return nil, err
	}
	history := answer.Node.Edits
	if history.PageInfo.HasNextPage {
		return nil, errors.New(operation + ": there are more than 100")
	}
	var edits []Edit
	for _, node := range history.Nodes {
		edits = append(edits, Edit{EditorID: node.Editor.ID, At: node.EditedAt})
	}
	return edits, nil
}

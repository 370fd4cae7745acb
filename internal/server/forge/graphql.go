package forge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

type graphQLRequest struct {
	Query     string         `json:"query"`
	Variables map[string]any `json:"variables"`
}

// graphQL sends a query or a mutation, and decodes the answer's data. Any error in the answer fails
// the call, though the other fields of a mutation may have taken effect.
func (r *Repo) graphQL(ctx context.Context, operation, query string, variables map[string]any, data any) error {
	if strings.HasPrefix(query, "mutation") {
		if err := r.checkMayWrite(ctx, operation); err != nil {
			return err
		}
	}
	if err := r.session.graphQLLimits.check(r.session.app.now()); err != nil {
		return fmt.Errorf("%s: %w", operation, err)
	}
	c := call{operation: operation, method: http.MethodPost, body: graphQLRequest{query, variables}, graphQL: true}
	_, err := r.session.do(ctx, c, &struct {
		Data any `json:"data"`
	}{data})
	return err
}

// graphQLURL is beside the API root on Enterprise Server, and below it elsewhere.
func (a *App) graphQLURL() string {
	return strings.TrimSuffix(a.root.String(), "v3/") + "graphql"
}

// graphQLStatuses are what REST answers in place of each type of error.
var graphQLStatuses = map[string]int{
	"NOT_FOUND": http.StatusNotFound, "FORBIDDEN": http.StatusForbidden, "UNPROCESSABLE": http.StatusUnprocessableEntity,
	graphQLRateLimited: http.StatusTooManyRequests,
}

const graphQLRateLimited = "RATE_LIMITED"

// readGraphQLErrors gives an answer the status that its errors stand for: they come with 200, a rate limit
// among them. It returns those of a type that has no such status.
func (a *answer) readGraphQLErrors() error {
	var body struct {
		Errors []struct{ Type, Message string }
	}
	if a.status != http.StatusOK {
		return nil
	}
	if err := json.Unmarshal(a.body, &body); err != nil {
		return fmt.Errorf("the answer is not the JSON expected: %w", err)
	}
	if len(body.Errors) == 0 {
		return nil
	}
	var messages []string
	for _, e := range body.Errors {
		messages, a.codes = append(messages, e.Message), append(a.codes, e.Type)
	}
	a.message = strings.Join(messages, "; ")
	switch status, known := graphQLStatuses[a.codes[0]]; {
	case mentions(a.message, "rate limit", "submitted too quickly"):
		a.status = http.StatusTooManyRequests
	case known:
		a.status = status
	default:
		return errors.New(a.message)
	}
	return nil
}

// lacksPermissionInGraphQL leaves the answer as it came.
func (a *answer) lacksPermissionInGraphQL() bool {
	read := *a
	return read.readGraphQLErrors() == nil && read.lacksPermission()
}

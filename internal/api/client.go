// Package api is the JSON API under /api/v1/: its types, and a client.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Prefix starts the path of every route.
const Prefix = "/api/v1/"

const maxAnswerBytes = 64 << 20

// Error is the body of every answer that is not a success.
type Error struct {
	Status int `json:"-"`
	// Message names the cause, and where it can the next step.
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error with an HTTP status.
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Page is part of a list.
type Page[T any] struct {
	Items []T `json:"items"`
	// Next is the "after" parameter that gives the following page. The last page has none.
	Next string `json:"next,omitempty"`
}

// Client calls one server.
type Client struct {
	base, token string
	http        *http.Client
}

// NewClient returns a client for the server at a root URL. The token may be empty.
func NewClient(server, token string, transport http.RoundTripper) *Client {
	return &Client{base: strings.TrimRight(server, "/") + Prefix, token: token, http: &http.Client{
		Transport: transport,
		// The token goes to the address that was named, and nowhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Body is a request that is not JSON.
type Body struct {
	ContentType string
	io.Reader
}

// Open makes a request to a path below Prefix, with request as its JSON body
// unless that is nil or a Body, and returns a successful answer.
func (c *Client) Open(ctx context.Context, method, path string, request any) (*http.Response, error) {
	var encoded bytes.Buffer
	body, isRaw := request.(Body)
	if !isRaw {
		body = Body{"application/json", &encoded}
	}
	if request != nil && !isRaw {
		if err := json.NewEncoder(&encoded).Encode(request); err != nil {
			return nil, err
		}
	}
	r, err := http.NewRequestWithContext(ctx, method, c.base+path, body.Reader)
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", body.ContentType)
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(r)
	if err != nil {
		return nil, fmt.Errorf("the server cannot be reached: %w", err)
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	refusal := &Error{Status: response.StatusCode}
	if json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(refusal) != nil || refusal.Message == "" {
		refusal.Message = fmt.Sprintf("%s answered %s; is it a pleasetest server?", r.URL.Host, response.Status)
	}
	return nil, refusal
}

// Call is Open for a route that answers with JSON.
func Call[T any](ctx context.Context, c *Client, method, path string, request any) (answer T, err error) {
	response, err := c.Open(ctx, method, path, request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer); err != nil {
		return answer, fmt.Errorf("the answer is not that of a pleasetest server: %w", err)
	}
	return answer, nil
}

package jenkins

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/queue"
)

const maxAnswerBytes = 32 << 20

// Refusal is an answer that trying again will not change. It names no address, so it is safe to show.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

func isNotFound(err error) bool {
	refusal, refused := errors.AsType[*Refusal](err)
	return refused && refusal.Status == http.StatusNotFound
}

// errNoToken means that the API token cannot be read on this machine.
var errNoToken = errors.New("the Jenkins token cannot be read")

// Client calls one Jenkins's remote API. An API token needs no crumb.
type Client struct {
	root, user, token string
	http              *http.Client
}

// NewClient reads the token afresh, so that a new one takes effect without a restart.
func NewClient(settings *config.Jenkins) (*Client, error) {
	token, err := queue.ReadSecret(settings.Token)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoToken, err)
	}
	return &Client{root: settings.URL, user: settings.User, token: token, http: &http.Client{
		// The token goes to the configured address, and nowhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// jobPath turns "folder/name" into "/job/folder/job/name".
func jobPath(job string) (path string) {
	for part := range strings.SplitSeq(job, "/") {
		path += "/job/" + url.PathEscape(part)
	}
	return path
}

type answer struct {
	status   int
	location string
	body     []byte
}

func (c *Client) call(ctx context.Context, method, path string, form url.Values) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.root+path, strings.NewReader(form.Encode()))
	if err != nil {
		return answer{}, err
	}
	request.SetBasicAuth(c.user, c.token)
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return answer{response.StatusCode, response.Header.Get("Location"), body}, err
}

// get reads the fields that tree names of the object at a path.
func get[T any](ctx context.Context, c *Client, what, path, tree string) (value T, err error) {
	got, err := c.call(ctx, http.MethodGet, path+"/api/json?tree="+url.QueryEscape(tree), nil)
	if err != nil {
		return value, err
	}
	if got.status != http.StatusOK {
		return value, got.failure(what)
	}
	if err := json.Unmarshal(got.body, &value); err != nil {
		return value, fmt.Errorf("the answer about %s is not that of a Jenkins: %w", what, err)
	}
	return value, nil
}

// failure never quotes the body, which may repeat the request.
func (a answer) failure(what string) error {
	said := fmt.Sprintf("Jenkins answered %d %s for %s", a.status, http.StatusText(a.status), what)
	var hint string
	switch {
	case a.status >= http.StatusInternalServerError || a.status == http.StatusTooManyRequests || a.status == http.StatusRequestTimeout:
		return errors.New(said)
	case a.status == http.StatusUnauthorized:
		hint = "it does not accept the user and token"
	case a.status == http.StatusForbidden && strings.Contains(string(a.body), "No valid crumb"):
		hint = "it takes the token for a password, and needs an API token"
	case a.status == http.StatusForbidden:
		hint = "the user lacks the permission"
	case a.status == http.StatusNotFound:
		hint = "it does not exist, or the user may not see it"
	case a.status == http.StatusConflict:
		hint = "it is disabled"
	case a.status < http.StatusBadRequest:
		hint = "nothing was queued, and a redirect is never followed"
	default:
		hint = "it does not take the request"
	}
	return &Refusal{Status: a.status, Reason: said + ": " + hint}
}

package jenkins

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"github.com/pleasetest/pleasetest/config"
)

const maxAnswerBytes = 32 << 20

// Refusal is an answer that trying again will not change. It names no address, so it is safe to show.
type Refusal struct {
	Status int
	Reason string
	// Redirect is where Jenkins pointed, without the query. It is no part of the error's text.
	Redirect string
}

func (r *Refusal) Error() string { return r.Reason }

func isNotFound(err error) bool {
	refusal, refused := errors.AsType[*Refusal](err)
	return refused && refusal.Status == http.StatusNotFound
}

// ErrWebPage means that a page for people came in place of the API's answer. A sign-on does that, but so does an outage.
var ErrWebPage = errors.New("a web page came in place of Jenkins's answer")

// Client calls one Jenkins's remote API.
type Client struct {
	root        string
	credentials credentials
	http        *http.Client
}

// NewClient reads the secrets afresh, so that new ones take effect without a restart.
func NewClient(settings *config.Jenkins) (*Client, error) {
	credentials, err := readCredentials(settings)
	if err != nil {
		return nil, err
	}
	// A crumb holds only in the session that it was issued to.
	session, _ := cookiejar.New(nil) // it never fails
	return &Client{root: settings.URL, credentials: credentials, http: &http.Client{
		Jar: session,
		// The secrets go to the configured address, and nowhere else.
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
	// signedInWith words the credentials that were sent.
	signedInWith string
}

func (c *Client) call(ctx context.Context, method, path string, form url.Values) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.root+path, strings.NewReader(form.Encode()))
	if err != nil {
		return answer{}, err
	}
	c.credentials.addTo(request)
	if method == http.MethodPost {
		if err := c.addCrumb(request); err != nil {
			return answer{}, err
		}
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return answer{response.StatusCode, response.Header.Get("Location"), body, c.credentials.String()}, err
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
	if bytes.HasPrefix(bytes.TrimSpace(got.body), []byte("<")) {
		return value, fmt.Errorf("%w about %s", ErrWebPage, what)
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
		hint = "it does not accept " + a.signedInWith
	case a.status == http.StatusForbidden && strings.Contains(string(a.body), "Authentication required"):
		hint = "it ignores " + a.signedInWith + ", and asks for a sign-in"
	case a.status == http.StatusForbidden && strings.Contains(string(a.body), "No valid crumb"):
		hint = "it takes the token for a password, and needs an API token"
	case a.status == http.StatusForbidden:
		hint = "the user lacks the permission"
	case a.status == http.StatusNotFound:
		hint = "it does not exist, or the user may not see it"
	case a.status == http.StatusConflict:
		hint = "it is disabled"
	case a.status < http.StatusMultipleChoices:
		hint = "nothing was queued, and a sign-on may have answered in its place"
	case a.status < http.StatusBadRequest:
		hint = "it may lead to a sign-on page, and a redirect is never followed"
	default:
		hint = "it does not take the request"
	}
	refusal := &Refusal{Status: a.status, Reason: said + ": " + hint}
	if to, err := url.Parse(a.location); err == nil {
		refusal.Redirect = (&url.URL{Scheme: to.Scheme, Host: to.Host, Path: to.Path}).String()
	}
	return refusal
}

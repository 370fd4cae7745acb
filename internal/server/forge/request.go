package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-github/v60/github"
)

const (
	maxRedirects   = 3
	maxAnswerBytes = 64 << 20
)

var errBrokenOff = errors.New("the answer is longer than was wanted")

// call is one request to the API.
type call struct {
	operation string
	method    string
	path      string // escaped, with its query
	body      any
	polled    bool // keep the answer, and ask next time whether it changed
	queued    bool // 202 is its success, not "ask again"
	graphQL   bool // it goes to the GraphQL API, and has no path
	etag      string
	maxBytes  int // if not 0, a longer answer is errBrokenOff
	// mayFollow, if set, vets a redirect by its path below the API root.
	mayFollow func(path string) bool
}

func get(operation, path string, args ...any) call {
	return write(operation, http.MethodGet, nil, path, args...)
}

func polled(operation, path string) call {
	return call{operation: operation, method: http.MethodGet, path: path, polled: true}
}

func write(operation, method string, body any, path string, args ...any) call {
	return call{operation: operation, method: method, body: body, path: fmt.Sprintf(path, args...)}
}

// segment escapes a name so that it stays one part of a path.
func segment(name string) string {
	if name == "." || name == ".." {
		return strings.Repeat("%2E", len(name))
	}
	return url.PathEscape(name)
}

// refPath escapes a branch name, whose slashes GitHub wants as they are.
func refPath(ref string) string {
	return strings.Join(convert(strings.Split(ref, "/"), segment), "/")
}

// answer is what GitHub said, successful or not.
type answer struct {
	status   int
	header   http.Header
	body     []byte
	message  string
	codes    []string
	hasNext  bool
	cursor   string // of the next page, in a list that has them
	budget   Budget
	date     time.Time // on GitHub's clock
	received time.Time // on ours
}

// caller is a session, or a Repo, which puts its own path before the call's.
type caller interface {
	do(ctx context.Context, c call, result any) (*answer, error)
}

// do makes a call and decodes a successful answer into result, unless that is nil.
func (s *session) do(ctx context.Context, c call, result any) (*answer, error) {
	ctx, cancel := context.WithTimeout(ctx, s.app.timeout)
	defer cancel()
	fetch := s.fetch
	if c.polled {
		fetch = s.fetchIfChanged
	}
	got, err := fetch(ctx, c, result)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.operation, err)
	}
	return got, nil
}

func (s *session) fetch(ctx context.Context, c call, result any) (*answer, error) {
	if err := s.checkLimits(ctx); err != nil {
		return nil, err
	}
	got, err := s.authenticated(ctx, c)
	for s.app.awaitTokens && errors.Is(err, errTokenTooNew) {
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(time.Second):
			got, err = s.authenticated(ctx, c)
		}
	}
	if err != nil {
		return nil, err
	}
	if c.graphQL {
		if err := got.readGraphQLErrors(); err != nil {
			return nil, err
		}
	}
	s.observeLimits(ctx, c, got)
	if got.status == http.StatusNotModified && c.etag != "" {
		return got, nil
	}
	if got.status/100 != 2 || got.status == http.StatusAccepted && !c.queued {
		return nil, got.failure()
	}
	if result != nil {
		if err := json.Unmarshal(got.body, result); err != nil {
			return nil, fmt.Errorf("the answer is not the JSON expected: %w", err)
		}
	}
	return got, nil
}

func (s *session) authenticated(ctx context.Context, c call) (*answer, error) {
	if s.id == asApp {
		return s.asApp(ctx, c)
	}
	token, err := s.currentToken(ctx, "")
	if err != nil {
		return nil, err
	}
	got, err := s.followWith(ctx, c, token)
	if err != nil {
		return nil, err
	}
	switch {
	case got.status == http.StatusUnauthorized:
		if token, err = s.currentToken(ctx, token.value); err != nil {
			return nil, err
		}
		return s.followWith(ctx, c, token)
	case got.lacksPermission(), c.graphQL && got.lacksPermissionInGraphQL():
		wider, err := s.widerToken(ctx, token.value)
		if err != nil {
			return nil, err
		}
		if wider.value != token.value {
			return s.followWith(ctx, c, wider)
		}
	}
	return got, nil
}

// follow repeats a redirected call with the same method and body, and only
// within the API root, so that credentials never leave it.
func (s *session) follow(ctx context.Context, c call, token string) (*answer, error) {
	root := s.app.root
	target := root.String() + c.path
	if c.graphQL {
		target = s.app.graphQLURL()
	}
	for range maxRedirects + 1 {
		got, err := s.exchange(ctx, c, target, token)
		if err != nil || !isRedirect(got.status) {
			return got, err
		}
		from, err := url.Parse(target)
		if err != nil {
			return nil, err
		}
		to, err := from.Parse(got.header.Get("Location"))
		if err != nil || !strings.HasPrefix(to.String(), root.String()) {
			return nil, &RefusedError{Status: got.status, Message: "redirected outside " + root.String()}
		}
		target = to.String()
		if c.mayFollow != nil && !c.mayFollow(strings.TrimPrefix(target, root.String())) {
			return nil, &RefusedError{Status: http.StatusGone, Message: "moved to another repository"}
		}
	}
	return nil, errors.New("too many redirects")
}

func isRedirect(status int) bool {
	return status == http.StatusMovedPermanently || status == http.StatusFound ||
		status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

// exchange sends one HTTP request. It fails only when no whole answer came.
func (s *session) exchange(ctx context.Context, c call, target, token string) (*answer, error) {
	transport := s.app.plain
	if s.id == asApp {
		transport = s.app.signing
	}
	// A go-github client remembers rate limits by the real clock, and some for
	// far too long. Sessions keep the limits, so each request gets a new client.
	client := github.NewClient(transport)
	client.UserAgent = "pleasetest"
	request, err := client.NewRequest(c.method, target, c.body)
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if c.etag != "" {
		request.Header.Set("If-None-Match", c.etag)
	}

	info := RequestInfo{InstallationID: max(s.id, 0), Operation: c.operation, Method: c.method}
	started := time.Now()
	response, err := client.BareDo(ctx, request)
	got, err := s.app.receive(response, err, c.maxBytes)
	if got != nil {
		info.Status = got.status
	}
	if s.app.onRequest != nil {
		info.Duration = time.Since(started)
		s.app.onRequest(info)
	}
	return got, err
}

func (a *App) receive(response *github.Response, failure error, maxBytes int) (*answer, error) {
	if response == nil {
		return nil, failure
	}
	defer response.Body.Close()
	got := &answer{
		status:   response.StatusCode,
		header:   response.Header,
		hasNext:  response.NextPage != 0,
		cursor:   response.Cursor,
		budget:   Budget{Limit: response.Rate.Limit, Remaining: response.Rate.Remaining, Reset: response.Rate.Reset.Time},
		received: a.now(),
	}
	var err error
	if got.date, err = http.ParseTime(response.Header.Get("Date")); err != nil {
		got.date = got.received
	}
	if accepted, ok := errors.AsType[*github.AcceptedError](failure); ok {
		got.body = accepted.Raw
	}
	if failure != nil {
		if got.message, got.codes = explain(failure); got.message == "" {
			got.message = http.StatusText(got.status)
		}
		return got, nil
	}
	if got.body, err = io.ReadAll(io.LimitReader(response.Body, int64(cmp.Or(maxBytes, maxAnswerBytes))+1)); err != nil {
		return nil, fmt.Errorf("the answer was cut short: %w", err)
	}
	if maxBytes > 0 && len(got.body) > maxBytes {
		return got, errBrokenOff
	}
	if len(got.body) > maxAnswerBytes {
		return nil, invalid("the answer is larger than %d MB", maxAnswerBytes>>20)
	}
	return got, nil
}

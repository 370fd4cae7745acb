package checkout

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci/gitmodules"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/digest"
)

const (
	maxRedirects = 5
	// answerTimeout bounds the wait for an answer, or for more of a file.
	answerTimeout = 2 * time.Minute
)

// remote is a repository to fetch from.
type remote struct {
	// name is for people.
	name string
	// token is for url alone.
	url, token string
	// public says that the token opens nothing private.
	public bool
	// onGitHub is false of the other hosts that a commit can name, whose outages are not waited for.
	onGitHub bool
	// tokenPause is the first wait after the token was refused.
	tokenPause time.Duration
	// unconfirmed says that only a committed file speaks for it, and not the server.
	// It has no token but a public one. It may not exist, or may redirect to one of hosts.
	unconfirmed bool
	hosts       gitmodules.Hosts
	// whyUnreadable is the reason to give if it does not let us in.
	whyUnreadable string
	watcher       FetchWatcher
}

// cacheKey keeps what anyone could fetch apart from what the server allowed, and from what
// needed a token: a public repository may take over the name of a private one.
func (r remote) cacheKey() string {
	switch {
	case r.unconfirmed:
		return digest.Of(r.url, "unconfirmed")
	case r.token != "" && !r.public:
		return digest.Of(r.url, "private")
	}
	return digest.Of(r.url)
}

// web leaves redirects to its callers, who check where they lead.
var web = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// fetch has git follow no redirect, as it would follow one to anywhere.
func (r remote) fetch(ctx context.Context, dir string, refspecs ...string) error {
	defer r.watcher.begin(dir)()
	for range maxRedirects + 1 {
		failure := r.withSettledToken(ctx, func(r remote) (int, error) {
			args := []string{"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--", r.url}
			err := git{dir: dir, token: r.token}.run(ctx, slices.Concat(args, refspecs)...)
			return refusalOf(err), err
		})
		said, ran := errors.AsType[*gitError](failure)
		if !ran {
			return failure
		}
		if outage := protocol.IsOutage(said.output); outage || !r.unconfirmed {
			return r.failed(failure, outage || r.awaitsToken(refusalOf(failure)))
		}
		next, err := r.probe(ctx)
		if err != nil {
			return err
		} else if next == "" {
			return r.failed(failure, false)
		}
		r = r.movedTo(next)
	}
	return &refusalError{r.name + " redirects too often"}
}

// movedTo takes the token to no other host.
func (r remote) movedTo(address string) remote {
	if gitmodules.HostOf(address) != gitmodules.HostOf(r.url) {
		r.token, r.onGitHub = "", false
	}
	r.url = address
	return r
}

// probe asks what git asks first. It returns an allowed address that the remote redirects to,
// or a refusal or an outage, or nothing if the answer explains no failure.
func (r remote) probe(ctx context.Context) (next string, err error) {
	const refs = "/info/refs"
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	response, err := r.send(ctx, func() (*http.Request, error) {
		return http.NewRequestWithContext(ctx, http.MethodGet, r.url+refs+"?service=git-upload-pack", nil)
	})
	if err != nil {
		return "", r.failed(fmt.Errorf("%s cannot be reached: %w", r.name, err), true)
	}
	response.Body.Close()
	if r.isDown(response.StatusCode) {
		return "", r.failed(fmt.Errorf("%s answered HTTP %d", r.name, response.StatusCode), true)
	}
	return r.redirection(response, refs)
}

// send makes a request under the remote's address, with its token.
func (r remote) send(ctx context.Context, newRequest func() (*http.Request, error)) (response *http.Response, err error) {
	err = r.withSettledToken(ctx, func(r remote) (int, error) {
		if response != nil {
			response.Body.Close()
		}
		request, err := newRequest()
		if err != nil {
			return 0, err
		}
		r.authorize(request)
		if response, err = web.Do(request); err != nil { //nolint:bodyclose // the next try or the caller does
			return 0, err
		}
		return response.StatusCode, nil
	})
	return response, err
}

// redirection judges the answer of an unconfirmed remote to a request for its address and a suffix.
func (r remote) redirection(response *http.Response, suffix string) (next string, err error) {
	unreadable := &refusalError{r.whyUnreadable}
	if slices.Contains([]int{http.StatusUnauthorized, http.StatusNotFound, http.StatusGone}, response.StatusCode) {
		return "", unreadable
	}
	location, _ := response.Location()
	if location == nil || response.StatusCode/100 != 3 {
		return "", nil
	}
	location.RawQuery = ""
	target, same := strings.CutSuffix(location.String(), suffix)
	address, err := r.hosts.Resolve(target, "")
	switch {
	case err != nil:
		return "", &refusalError{fmt.Sprintf("%s redirects elsewhere: %v", r.name, err)}
	case !same: // a page for signing in
		return "", unreadable
	}
	return address.URL, nil
}

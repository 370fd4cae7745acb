package checkout

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci/gitmodules"
)

// FetchError says that a remote did not give what was asked of it.
type FetchError struct {
	// Outage says that the remote is GitHub, and was down, busy or out of this machine's reach.
	Outage bool
	err    error
}

func (e *FetchError) Error() string {
	if e.Outage {
		return "GitHub is unavailable: " + e.err.Error()
	}
	return e.err.Error()
}

func (e *FetchError) Unwrap() error { return e.err }

// IsOutage tells whether err is a FetchError for an outage.
func IsOutage(err error) bool {
	failure, ok := errors.AsType[*FetchError](err)
	return ok && failure.Outage
}

func (r remote) failed(err error, down bool) error {
	return &FetchError{Outage: down && r.onGitHub, err: err}
}

func (r remote) isDown(status int) bool {
	return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || r.awaitsToken(status)
}

// awaitsToken is true of a token that is too new, or has expired. The server replaces it within half an hour at most.
func (r remote) awaitsToken(status int) bool {
	return r.token != "" && status == http.StatusUnauthorized
}

// refusalOf gives the HTTP status with which git was turned away, or 0.
func refusalOf(err error) int {
	switch {
	case gitSaid(err, "could not read Username"), gitSaid(err, "Authentication failed"):
		return http.StatusUnauthorized
	case gitSaid(err, "returned error: 403") && !gitSaid(err, "rate limit"):
		return http.StatusForbidden
	case gitSaid(err, "' not found"):
		return http.StatusNotFound
	}
	return 0
}

// withSettledToken tries again for a few seconds while the token is refused, as GitHub does to one that is new.
func (r remote) withSettledToken(ctx context.Context, try func(remote) (status int, err error)) error {
	status, err := try(r)
	for i := range 4 {
		// Any token finds a public repository.
		refused := status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound && !r.public
		if r.token == "" || !refused {
			return err
		}
		select {
		case <-time.After(r.tokenPause << i):
		case <-ctx.Done():
			return err
		}
		status, err = try(r)
	}
	if r.public && status == http.StatusForbidden {
		// An owner with a list of allowed addresses refuses tokens from elsewhere, though anyone may fetch.
		r.token = ""
		_, err = try(r)
	}
	return err
}

// stallProbeLimit is how long GitHub has to answer after a checkout ran out of time.
const stallProbeLimit = 10 * time.Second

// explainTimeout returns an outage if that, and not the size of the checkout, is what used up the time. Otherwise it returns err.
func (r remote) explainTimeout(ctx context.Context, err error) error {
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) || gitmodules.HostOf(r.url) == "" {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stallProbeLimit)
	defer cancel()
	if _, failure := r.probe(ctx); IsOutage(failure) {
		return failure
	}
	return err
}

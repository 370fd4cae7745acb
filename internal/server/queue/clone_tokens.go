package queue

import (
	"context"
	"net/url"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/weburl"
)

// githubLimit bounds the wait for a token, during which a card is idle.
const githubLimit = 10 * time.Second

// cloneToken gives all that is public the one token of the run's own repository, as the App may not be installed on the others.
func (q *Queue) cloneToken(ctx context.Context, run ci.RunSpec, checkout ci.Checkout) (token string, public bool, err error) {
	if q.options.CloneToken == nil {
		return "", false, nil
	}
	if !checkout.Private {
		// A runner refuses to send a token in the clear, and these can do without.
		if u, err := url.Parse(run.Checkouts[0].CloneURL); err != nil || weburl.Exposed(u) {
			return "", false, nil
		}
		checkout = ci.Checkout{Repository: run.Repository}
	}
	ctx, cancel := context.WithTimeout(ctx, githubLimit)
	defer cancel()
	token, err = q.options.CloneToken(ctx, checkout)
	return token, !checkout.Private, err
}

func noTokenFor(repository string) string {
	return "the server could not get a token to clone " + repository
}

func (q *Queue) addCloneTokens(ctx context.Context, run ci.RunSpec, assignment *protocol.Assignment) (err error) {
	for i, checkout := range run.Checkouts {
		wire := &assignment.Checkouts[i]
		if wire.CloneToken, wire.Public, err = q.cloneToken(ctx, run, checkout); err != nil {
			return &githubError{noTokenFor(checkout.Repository.Name), err}
		}
	}
	return nil
}

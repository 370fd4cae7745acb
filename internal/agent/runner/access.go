package runner

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

// accessAnswers are what the server said of the repositories that a job's checkouts name, without the tokens.
type accessAnswers struct {
	mu      sync.Mutex
	answers map[protocol.AccessRequest]protocol.Access
}

func (s *accessAnswers) add(request protocol.AccessRequest, access protocol.Access) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.answers == nil {
		s.answers = map[protocol.AccessRequest]protocol.Access{}
	}
	access.CloneToken = ""
	s.answers[request] = access
}

func (a *attempt) askAccess(ctx context.Context, request protocol.AccessRequest) (access protocol.Access, err error) {
	// The server may be restarting, or may itself be waiting for GitHub, which is no reason to hold a card for long.
	ctx, cancel := context.WithTimeout(ctx, 2*a.runner.timing.call)
	defer cancel()
	err = a.retryCall(ctx, "asking for a repository", func(ctx context.Context) (err error) {
		access, err = a.runner.client.Access(ctx, a.Lease, request)
		return err
	})
	if err == nil && access.CloneToken != "" {
		// One for a repository that the server does not name goes only to the host of the job's own.
		err = a.runner.options.checkEncrypted(cmp.Or(access.CloneURL, a.Checkouts[0].CloneURL))
	} else if err != nil && !protocol.Permanent(err) {
		err = &handBackError{protocol.ReasonOutage, "the server is unavailable: " + err.Error()}
	}
	a.access.add(request, access)
	return access, err
}

// hasSameAccess asks again, since a right may be given or withdrawn while a job is queued.
func (a *attempt) hasSameAccess(ctx context.Context, earlier *accessAnswers) bool {
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(8)
	for request, was := range earlier.answers {
		asking.Go(func() error {
			is, err := a.askAccess(ctx, request)
			if is.CloneToken = ""; is != was {
				return errNotPrepared
			}
			return err
		})
	}
	return asking.Wait() == nil
}

package runner

import (
	"context"
	"io"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
)

func (a *attempt) checkOut(ctx context.Context, log io.Writer) (dir string, err error) {
	checkouts := slices.Clone(a.Checkouts)
	for i := 0; i < len(checkouts) && a.runner.options.Local != nil; i++ {
		checkouts[i].Local = a.runner.options.Local(checkouts[i])
	}
	request := checkout.Request{Workspace: a.workspace(), Checkouts: checkouts, Run: a.Run, Access: a.askAccess, Log: log}
	if a.disk != nil {
		request.Fetching = a.disk.followFetch
	}
	a.tree, err = a.runner.cache.Prepare(ctx, request)
	return a.tree.Dir, err
}

// tidyMirrors works in the background until stop is called.
func (r *Runner) tidyMirrors(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var tidying sync.WaitGroup
	tidying.Go(func() {
		r.cache.Tidy(ctx, func(err error) { r.log.Warn("the mirrors could not be tidied", zap.Error(err)) })
	})
	return func() { cancel(); tidying.Wait() }
}

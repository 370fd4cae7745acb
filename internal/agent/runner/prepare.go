package runner

import (
	"context"

	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
	"github.com/pleasetest/pleasetest/internal/agent/runner/network"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// jobFiles are a job's files, and all that is known of them. They may be made while the job is queued, and then pass
// to its attempt. Nothing else of a preparation does.
type jobFiles struct {
	dir attemptDir
	// scriptDir is in the workspace.
	scriptDir string
	tree      checkout.Tree
	access    accessAnswers
	// outsideLinks are the absolute links of the inputs.
	outsideLinks []string
	// baseline is the place of the baseline's artifacts in the job's home, if it has any.
	baseline   string
	storage    sandbox.Storage
	times      fileTimes
	stageCache stageCache
	// network is started with the files, so that the script need not wait for it.
	network *network.Network
}

// obtainFiles takes the files that were prepared for the job, or else makes them.
func (a *attempt) obtainFiles(ctx context.Context, output *spool) error {
	adopted, err := a.adoptFiles(ctx, output)
	switch {
	case err != nil:
		return err
	case a.ReportOnly:
		return errNotPrepared
	case adopted:
		return nil
	}
	return a.prepareFiles(ctx, output)
}

// prepareFiles makes the checkouts and unpacks the inputs and the seed. It uses no card, secret or kept cache, and what
// it makes may be thrown away unused.
func (a *attempt) prepareFiles(ctx context.Context, output *spool) (err error) {
	a.network = a.runner.sandbox.StartNetwork(a.Image)
	if a.scriptDir, err = a.checkOutWithInputs(ctx, output); err != nil {
		return err
	}
	a.times.sources = a.tree.Sources()
	a.prepareCache(ctx)
	a.baseline, err = a.unpackBaseline(ctx, output)
	return err
}

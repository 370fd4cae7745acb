package runner

import "context"

// prepareFiles makes the checkouts and unpacks the inputs. It returns the script's directory in the workspace.
// It uses no card, secret or cache, and what it makes may be thrown away unused.
func (a *attempt) prepareFiles(ctx context.Context, output *spool) (dir string, err error) {
	if dir, err = a.runner.cache.Prepare(ctx, a.workspace(), a.Checkouts, output); err != nil {
		return "", err
	}
	if err := a.unpackInputs(ctx, output); err != nil {
		return "", err
	}
	a.baseline, err = a.unpackBaseline(ctx, output)
	return dir, err
}

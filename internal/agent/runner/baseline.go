package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
)

// unpackBaseline returns the baseline's equivalent of the script's directory, relative to the job's home. It is ""
// without a baseline.
func (a *attempt) unpackBaseline(ctx context.Context, output *spool) (string, error) {
	baseline := a.Baseline
	if baseline == nil {
		return "", nil
	}
	if len(baseline.Inputs) == 0 {
		output.note("No baseline: this job can get the artifacts of %s from no integration build, so PLEASETEST_BASELINE is empty",
			strings.Join(baseline.Stages, ", "))
		return "", nil
	}
	dir, err := a.baselineCheckout()
	if err == nil {
		err = os.MkdirAll(filepath.Join(a.dir.home(), baselineDir, dir), 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("preparing the baseline: %w", err)
	}
	defer os.Remove(a.dir.archive())
	for _, input := range baseline.Inputs {
		contents, err := a.unpackInput(ctx, input, filepath.Join(a.dir.home(), baselineDir))
		if err != nil {
			return "", fmt.Errorf("fetching the baseline's artifacts of %s: %w", input.Stage, err)
		}
		a.times.baseline = append(a.times.baseline, contents)
		caveat := ""
		if input.Failed {
			caveat = "; that job did not pass"
		}
		output.note("Baseline: unpacked the artifacts of %s from %s (run %d, %d bytes)%s", input.Stage, baseline.Name, baseline.Run, input.Size, caveat)
	}
	return filepath.Join(baselineDir, dir), nil
}

// baselineCheckout is the directory in which the baseline ran its scripts, which
// is where its artifacts' patterns started.
func (a *attempt) baselineCheckout() (string, error) {
	if a.Baseline.Repository == "" {
		return ".", nil
	}
	return checkout.FirstDirectory(a.Baseline.Repository)
}

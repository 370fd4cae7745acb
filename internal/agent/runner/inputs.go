package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

// fetched is an input that is unpacked and checked, but not yet in its place.
type fetched struct {
	protocol.Input
	archive.Contents
	// dir holds its files. It is a name in the directory that they are for, and so on the same file system.
	dir string
}

// checkOutWithInputs makes the checkouts while it fetches the inputs, and then lays those over them.
// It returns the script's directory.
func (a *attempt) checkOutWithInputs(ctx context.Context, output *spool) (dir string, err error) {
	var inputs []fetched
	workspace, _ := a.pathsInside()
	both, working := errgroup.WithContext(ctx)
	both.Go(func() error {
		for _, input := range a.Inputs {
			got, err := a.fetch(working, input, a.workspace(), workspace)
			if err != nil {
				return fmt.Errorf("fetching the artifacts of %s: %w", input.Stage, err)
			}
			inputs = append(inputs, got)
		}
		return nil
	})
	both.Go(func() (err error) {
		dir, err = a.checkOut(working, output)
		return err
	})
	if err := both.Wait(); err != nil {
		return "", err
	}
	if err := dropClashes(a.workspace(), inputs, output); err != nil {
		return "", err
	}
	for _, input := range inputs {
		if err := archive.Move(ctx, a.workspace(), input.dir, input.Contents); err != nil {
			return "", fmt.Errorf("the artifacts of %s: %w", input.Stage, err)
		}
		a.times.inputs, a.outsideLinks = append(a.times.inputs, input.Contents), append(a.outsideLinks, input.Outside...)
		output.note("Unpacked the artifacts of %s (%d bytes)", strings.TrimSpace(input.Stage+" "+input.Part), input.Size)
		input.noteLacks(output)
	}
	return dir, nil
}

func (f fetched) noteLacks(output *spool) {
	for _, sentence := range f.Lacks {
		output.note("Missing from the artifacts of %s: %s", f.Stage, sentence)
	}
}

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
	// The baseline's scripts ran in this directory, so its artifacts' patterns started there.
	root := filepath.Join(a.dir.home(), baselineDir)
	dir, err := checkout.FirstDirectory(baseline.Repository)
	if err == nil {
		err = os.MkdirAll(filepath.Join(root, dir), 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("preparing the baseline: %w", err)
	}
	inputs := make([]fetched, len(baseline.Inputs))
	_, home := a.pathsInside()
	for i, input := range baseline.Inputs {
		if inputs[i], err = a.fetch(ctx, input, root, filepath.Join(home, baselineDir)); err != nil {
			return "", fmt.Errorf("fetching the baseline's artifacts of %s: %w", input.Stage, err)
		}
	}
	if err := dropClashes(root, inputs, output); err != nil {
		return "", err
	}
	for _, input := range inputs {
		if err := archive.Move(ctx, root, input.dir, input.Contents); err != nil {
			return "", fmt.Errorf("the baseline's artifacts of %s: %w", input.Stage, err)
		}
		a.times.baseline = append(a.times.baseline, input.Contents)
		caveat := ""
		if input.Failed {
			caveat = "; that job did not pass"
		}
		output.note("Baseline: unpacked the artifacts of %s from %s (run %d, %d bytes)%s", input.Stage, baseline.Name, baseline.Run, input.Size, caveat)
		input.noteLacks(output)
	}
	return filepath.Join(baselineDir, dir), nil
}

// fetch unpacks an input as it arrives, in a new directory of root. The job sees root at inside.
func (a *attempt) fetch(ctx context.Context, input protocol.Input, root, inside string) (fetched, error) {
	into, err := os.MkdirTemp(root, ".pleasetest-input-")
	if err != nil {
		return fetched{}, err
	}
	got := fetched{Input: input, dir: filepath.Base(into)}
	// final is a fault that another try would meet too.
	var final error
	err = a.transfer(ctx, "fetching artifacts", func(ctx context.Context, progress io.Writer) error {
		if err := emptyDirectory(into); err != nil {
			return err
		}
		body, err := a.runner.client.OpenInput(ctx, a.Lease, input)
		if err != nil {
			return err
		}
		defer body.Close()
		hash := sha256.New()
		stream := &stickyReader{Reader: io.TeeReader(io.LimitReader(body, input.Size+1), io.MultiWriter(hash, progress))}
		got.Contents, final = archive.Unpack(ctx, stream, into, archive.Limits{Bytes: a.MaxUnpackedBytes})
		// Only the whole tells a broken transfer from a broken archive.
		if _, err := io.Copy(io.Discard, stream); err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if digest := hex.EncodeToString(hash.Sum(nil)); digest != input.SHA256 {
			final = fmt.Errorf("they are damaged: their SHA-256 is %s, not %s", digest, input.SHA256)
		}
		return nil
	})
	if err = cmp.Or(err, final); err != nil {
		return fetched{}, err
	}
	return got, relocateEnvironments(into, inside, got.Files)
}

// stickyReader repeats its first error, which a response's body does not.
type stickyReader struct {
	io.Reader
	err error
}

func (r *stickyReader) Read(p []byte) (n int, _ error) {
	if r.err == nil {
		n, r.err = r.Reader.Read(p)
	}
	return n, r.err
}

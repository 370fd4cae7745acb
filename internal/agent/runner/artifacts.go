package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
	"github.com/pleasetest/pleasetest/internal/agent/runner/mask"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

// Archives pass through a file in both directions: a transfer can then start
// again, and nothing is unpacked before its digest is checked.

func (a *attempt) unpackInputs(ctx context.Context, output *spool) error {
	for _, input := range a.Inputs {
		contents, err := a.unpackInput(ctx, input, a.workspace())
		if err != nil {
			return fmt.Errorf("fetching the artifacts of %s: %w", input.Stage, err)
		}
		a.times.inputs = append(a.times.inputs, contents)
		output.note("Unpacked the artifacts of %s (%d bytes)", input.Stage, input.Size)
	}
	return nil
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
	dir, err := checkout.FirstDirectory(baseline.Repository)
	if err == nil {
		err = os.MkdirAll(filepath.Join(a.dir.home(), baselineDir, dir), 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("preparing the baseline: %w", err)
	}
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

func (a *attempt) unpackInput(ctx context.Context, input protocol.Input, into string) (archive.Contents, error) {
	defer os.Remove(a.dir.archive())
	var digest string
	err := a.transfer(ctx, "fetching artifacts", func(ctx context.Context, progress io.Writer) (err error) {
		digest, err = a.download(ctx, input, progress)
		return err
	})
	if err != nil {
		return archive.Contents{}, err
	}
	if digest != input.SHA256 {
		return archive.Contents{}, fmt.Errorf("they are damaged: their SHA-256 is %s, not %s", digest, input.SHA256)
	}
	file, err := os.Open(a.dir.archive())
	if err != nil {
		return archive.Contents{}, err
	}
	defer file.Close()
	return archive.Unpack(ctx, file, into, archive.Limits{Bytes: a.MaxUnpackedBytes})
}

func (a *attempt) download(ctx context.Context, input protocol.Input, progress io.Writer) (digest string, err error) {
	body, err := a.runner.client.OpenInput(ctx, a.Lease, input)
	if err != nil {
		return "", err
	}
	defer body.Close()
	file, err := os.Create(a.dir.archive())
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash, progress), io.LimitReader(body, input.Size+1))
	return hex.EncodeToString(hash.Sum(nil)), errors.Join(err, file.Close())
}

// keepArtifacts uploads what a script left, even a failed one, whose reports say
// why. A job whose artifacts do not arrive has not passed.
func (a *attempt) keepArtifacts(ctx context.Context, dir string, result protocol.Result, output *spool) protocol.Result {
	if len(a.Artifacts) == 0 || (result.Outcome != protocol.OutcomePassed && result.Outcome != protocol.OutcomeFailed) {
		return result
	}
	// Nothing is sent until all is packed, so a secret in the last file keeps the first one back too.
	defer os.Remove(a.dir.archive())
	err := a.pack(ctx, dir, output)
	if err == nil {
		err = a.transfer(ctx, "sending the artifacts", a.uploadArchive)
	}
	return afterUpload(ctx, result, "the artifacts were not kept", err)
}

// afterUpload turns a pass into a failure or an infrastructure error if an upload has failed.
func afterUpload(ctx context.Context, result protocol.Result, loss string, err error) protocol.Result {
	if err == nil {
		return result
	}
	result.Detail = joinDetail(result.Detail, loss+": "+err.Error())
	_, leaked := errors.AsType[*mask.FoundError](err)
	switch {
	case result.Outcome != protocol.OutcomePassed:
	case ctx.Err() != nil:
		return stopped(ctx)
	case leaked, errors.Is(err, archive.ErrTooLarge), errors.Is(err, archive.ErrUnsafe), errors.Is(err, protocol.ErrTooLarge):
		result.Outcome = protocol.OutcomeFailed // another try would end the same way
	default:
		result.Outcome = protocol.OutcomeInfraError
	}
	return result
}

func (a *attempt) pack(ctx context.Context, dir string, output *spool) error {
	file, err := os.Create(a.dir.archive())
	if err != nil {
		return err
	}
	workspace, _ := a.pathsInside()
	selection := archive.Selection{Dir: dir, Patterns: a.Artifacts, Workspace: workspace, Note: a.times.job.Note()}
	if len(a.Secrets) > 0 {
		selection.Inspector = func() io.Writer { return a.secrets.NewDetector() }
	}
	report, err := archive.Pack(ctx, limitWriter(file, cmp.Or(a.MaxArtifactBytes, archive.DefaultBytes)), a.workspace(),
		selection, archive.Limits{Bytes: a.MaxUnpackedBytes})
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	for _, pattern := range report.Unmatched {
		output.note("No artifact matches %s", pattern)
	}
	for _, sentence := range report.LeftOut {
		output.note("Left out of the artifacts: %s", a.secrets.String(sentence))
	}
	output.note("Artifacts: %d entries, %d bytes, %d left out", report.Entries, report.Bytes, report.LeftOutCount)
	return nil
}

func (a *attempt) uploadArchive(ctx context.Context, progress io.Writer) error {
	file, err := os.Open(a.dir.archive())
	if err != nil {
		return err
	}
	defer file.Close()
	return a.runner.client.UploadArtifacts(ctx, a.Lease, io.TeeReader(file, progress))
}

// transfer retries a call of any length. A try times out only when it stalls, which is when it writes nothing to progress.
func (a *attempt) transfer(ctx context.Context, what string, call func(ctx context.Context, progress io.Writer) error) error {
	timing := a.runner.timing
	giveUp := time.Now().Add(timing.transfer)
	final := func(err error) bool {
		_, local := errors.AsType[*fs.PathError](err)
		return local || protocol.Permanent(err) || time.Now().After(giveUp)
	}
	return a.retry(ctx, what, final, func() error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stall := time.AfterFunc(timing.stall, cancel)
		defer stall.Stop()
		return call(ctx, writerFunc(func(p []byte) (int, error) {
			stall.Reset(timing.stall)
			return len(p), nil
		}))
	})
}

func limitWriter(out io.Writer, limit int64) writerFunc {
	var written int64
	return func(p []byte) (int, error) {
		if written += int64(len(p)); written > limit {
			return 0, fmt.Errorf("%w: the limit is %d bytes, compressed", archive.ErrTooLarge, limit)
		}
		return out.Write(p)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

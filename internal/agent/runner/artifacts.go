package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
	"github.com/pleasetest/pleasetest/internal/agent/runner/disk"
	"github.com/pleasetest/pleasetest/internal/agent/runner/mask"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/protocol/tarball"
)

// keepArtifacts uploads what a script left, even a failed one, whose reports say
// why. A job whose artifacts do not arrive has not passed.
func (a *attempt) keepArtifacts(ctx context.Context, dir string, result protocol.Result, output *spool) protocol.Result {
	if len(a.Artifacts) == 0 || (result.Outcome != protocol.OutcomePassed && result.Outcome != protocol.OutcomeFailed) {
		return result
	}
	return afterUpload(ctx, result, "the artifacts were not kept", a.sendArtifacts(ctx, dir, output))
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
	case disk.IsFull(err):
		return protocol.HandBack(protocol.ReasonDiskWasFull, result.Detail)
	default:
		result.Outcome = protocol.OutcomeInfraError
	}
	return result
}

func (a *attempt) sendArtifacts(ctx context.Context, dir string, output *spool) error {
	workspace, others := a.directories()
	selection := archive.Selection{
		Dir: dir, Patterns: a.Artifacts, Workspace: workspace.Inside, Mounts: others,
		CheckedOut: a.times.job.CheckedOut(), Note: a.times.job.Note(),
	}
	if !a.Zstd {
		selection.Format = tarball.Gzip
	}
	upload := a.uploadWhilePacking
	if len(a.Secrets) > 0 {
		selection.Inspector = func() io.Writer { return a.secrets.NewDetector() }
		upload = a.uploadAfterPacking
	}
	plan, err := archive.Select(ctx, workspace.Host, selection, archive.Limits{Bytes: a.MaxUnpackedBytes})
	if err != nil {
		return err
	}
	defer plan.Close()
	for _, pattern := range plan.Unmatched {
		output.note("No artifact matches %s", pattern)
	}
	for _, sentence := range plan.LeftOut {
		output.note("Left out of the artifacts: %s", a.secrets.String(sentence))
	}
	output.note("Artifacts: %d entries, %d bytes, %d left out", plan.Entries, plan.Bytes, plan.LeftOutCount)
	return upload(ctx, func(ctx context.Context, w io.Writer) error {
		return plan.Write(ctx, limitWriter(w, cmp.Or(a.MaxArtifactBytes, archive.DefaultBytes)))
	})
}

// directories are the job's own, in which its links are followed.
func (a *attempt) directories() (workspace archive.Mount, others []archive.Mount) {
	return a.runner.sandbox.Directories(a.sandboxJob("", nil))
}

// uploadWhilePacking packs again for each try. The server keeps nothing of an upload that breaks off.
func (a *attempt) uploadWhilePacking(ctx context.Context, pack func(context.Context, io.Writer) error) error {
	// final is a fault that another try would meet too.
	var final error
	err := a.transfer(ctx, "sending the artifacts", func(ctx context.Context, progress io.Writer) error {
		r, w := io.Pipe()
		packed := make(chan error, 1)
		go func() {
			err := pack(ctx, w)
			packed <- err
			w.CloseWithError(err)
		}()
		err := a.runner.client.UploadArtifacts(ctx, a.Lease, io.TeeReader(r, progress))
		r.Close()
		switch packErr := <-packed; {
		case packErr == nil:
			return err
		case errors.Is(packErr, io.ErrClosedPipe), ctx.Err() != nil:
			return cmp.Or(err, fmt.Errorf("%w: it answered before the upload was over", protocol.ErrUnavailable))
		default:
			final = packErr
			return nil
		}
	})
	return cmp.Or(err, final)
}

// uploadAfterPacking sends nothing until all is packed, so that a secret in the last file keeps the first one back too.
func (a *attempt) uploadAfterPacking(ctx context.Context, pack func(context.Context, io.Writer) error) error {
	file, err := os.Create(a.dir.archive())
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := pack(ctx, file); err != nil {
		return err
	}
	return a.transfer(ctx, "sending the artifacts", func(ctx context.Context, progress io.Writer) error {
		return a.runner.client.UploadArtifacts(ctx, a.Lease, io.TeeReader(io.NewSectionReader(file, 0, math.MaxInt64), progress))
	})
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

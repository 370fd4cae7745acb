package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

// minLogChunkBytes is as small as chunks get for a proxy that refuses large bodies.
const minLogChunkBytes = 4 << 10

// uploadLog sends the spool as it grows, until the server has all that it takes.
func (a *attempt) uploadLog(ctx context.Context, output *spool) error {
	defer output.dropRest()
	buffer := make([]byte, protocol.MaxLogChunkBytes)
	var offset int64
	for ctx.Err() == nil {
		chunk, last, err := output.read(buffer, offset)
		if err != nil {
			return err
		}
		if len(chunk) == 0 {
			if last {
				return nil
			}
			select {
			case <-output.grown:
			case <-output.ended:
			case <-ctx.Done():
			}
			continue
		}
		state, err := a.appendLog(ctx, offset, chunk)
		switch {
		case errors.Is(err, protocol.ErrTooLarge) && len(buffer) > minLogChunkBytes:
			buffer = buffer[:len(buffer)/2]
			continue
		case err != nil:
			return err
		case state.Full:
			return nil
		}
		// Continue from the server's size, even if it has shrunk.
		offset = state.Size
		if len(chunk) < len(buffer) {
			// Let output collect, so that a job does not cost a request for each line.
			select {
			case <-time.After(a.runner.timing.pace):
			case <-output.ended:
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err()
}

func (a *attempt) appendLog(ctx context.Context, offset int64, chunk []byte) (state protocol.LogState, err error) {
	err = a.retryCall(ctx, "sending the log", func(ctx context.Context) error {
		state, err = a.runner.client.AppendLog(ctx, a.Lease, offset, chunk)
		if err == nil && !state.Full && (state.Size == offset || state.Size < 0) {
			return fmt.Errorf("%w: it kept nothing of the log at offset %d", protocol.ErrUnavailable, offset)
		}
		return err
	})
	return state, err
}

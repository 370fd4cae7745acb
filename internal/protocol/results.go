package protocol

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/pleasetest/pleasetest/internal/ci/report"
)

// SendResults tells what the attempt's reports came to. It goes before Finish.
func (c *Client) SendResults(ctx context.Context, lease Lease, results report.Results) error {
	return c.StreamResults(ctx, lease, results, io.Discard)
}

// StreamResults is SendResults that copies the body to progress as it leaves.
func (c *Client) StreamResults(ctx context.Context, lease Lease, results report.Results, progress io.Writer) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	// Escaped, each < of a C++ template would take six bytes.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(results); err != nil {
		return fmt.Errorf("%w: %w", ErrBadRequest, err)
	}
	if body.Len() > MaxResultsBytes {
		return fmt.Errorf("%w: the limit for a job's results is %d bytes", ErrTooLarge, MaxResultsBytes)
	}
	_, err := c.call(ctx, http.MethodPut, attemptPath(lease, "results"), "application/json", io.TeeReader(&body, progress))
	return err
}

// ReadResults decodes the body of a request on RouteResults, and cuts it to the limits of results.
func ReadResults(r *http.Request) (report.Results, error) {
	results, err := readJSON[report.Results](r.Body, MaxResultsBytes)
	return results.Clean(nil), err
}

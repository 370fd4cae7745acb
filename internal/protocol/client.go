package protocol

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Client makes one request per call. Retries and time-outs are the caller's.
type Client struct {
	base  string
	token string
	http  *http.Client
}

// NewClient returns a client for the server at the given root URL. A nil
// transport means http.DefaultTransport.
func NewClient(server, token string, transport http.RoundTripper) *Client {
	return &Client{
		base:  strings.TrimRight(server, "/") + Prefix,
		token: token,
		http: &http.Client{
			Transport: transport,
			// The token goes to the address that the operator named, and nowhere else.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// Claim is Poll for a runner that prepares nothing. It returns nil if no job came.
func (c *Client) Claim(ctx context.Context, claim Claim) (*Assignment, error) {
	answer, err := c.Poll(ctx, claim)
	return answer.Assignment, err
}

// Renew extends the lease, and waits up to renew.Wait for a cancellation.
func (c *Client) Renew(ctx context.Context, lease Lease, renew Renew) (Renewal, error) {
	return decodeAnswer[Renewal](c.postJSON(ctx, attemptPath(lease, "renew"), renew))
}

// AppendLog sends the bytes of the attempt's log that start at offset.
func (c *Client) AppendLog(ctx context.Context, lease Lease, offset int64, chunk []byte) (LogState, error) {
	path := fmt.Sprintf("%s&%s=%d", attemptPath(lease, "log"), ParamOffset, offset)
	// The transport may go on reading a body after a failed call has returned.
	return decodeAnswer[LogState](c.call(ctx, http.MethodPost, path, "application/octet-stream", bytes.NewReader(bytes.Clone(chunk))))
}

// Finish reports how the attempt ended.
func (c *Client) Finish(ctx context.Context, lease Lease, result Result) error {
	_, err := c.postJSON(ctx, attemptPath(lease, "finish"), result)
	return err
}

// UploadArtifacts streams the attempt's archive to the server.
func (c *Client) UploadArtifacts(ctx context.Context, lease Lease, archive io.Reader) error {
	_, err := c.call(ctx, http.MethodPut, attemptPath(lease, "artifacts"), "application/octet-stream", archive)
	return err
}

// OpenInput streams the archive of one of the attempt's inputs.
func (c *Client) OpenInput(ctx context.Context, lease Lease, input Input) (io.ReadCloser, error) {
	path := attemptPath(lease, fmt.Sprintf("inputs/%d", input.Attempt))
	return c.open(ctx, http.MethodGet, path+"&"+ParamSHA256+"="+url.QueryEscape(input.SHA256), "", nil)
}

func attemptPath(lease Lease, verb string) string {
	if lease.PreparedJob != 0 {
		return fmt.Sprintf("upcoming/%d/%s?", lease.PreparedJob, verb)
	}
	return fmt.Sprintf("attempts/%d/%s?%s=%d", lease.Attempt, verb, ParamEpoch, lease.Epoch)
}

func (c *Client) postJSON(ctx context.Context, path string, message any) ([]byte, error) {
	body, err := json.Marshal(message)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadRequest, err)
	}
	return c.call(ctx, http.MethodPost, path, "application/json", bytes.NewReader(body))
}

func (c *Client) call(ctx context.Context, method, path, contentType string, body io.Reader) ([]byte, error) {
	stream, err := c.open(ctx, method, path, contentType, body)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	answer, err := readAtMost(stream, MaxMessageBytes)
	if err != nil {
		// Not wrapped: a faulty answer is no refusal of the request.
		return nil, fmt.Errorf("%w: its answer: %s", ErrUnavailable, err.Error())
	}
	return answer, nil
}

// open returns the body of a successful answer.
func (c *Client) open(ctx context.Context, method, path, contentType string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadRequest, err)
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	// The status alone says enough if the rest cannot be read.
	answer, _ := readAtMost(response.Body, MaxMessageBytes)
	return nil, decodeError(response.StatusCode, answer)
}

// decodeAnswer takes the results of a call.
func decodeAnswer[M Access | Answer | Renewal | LogState | Demand | Ticket](answer []byte, err error) (message M, _ error) {
	if err != nil {
		return message, err
	}
	if err := json.Unmarshal(answer, &message); err != nil {
		return message, fmt.Errorf("%w: its answer is not the runner protocol: %w", ErrUnavailable, err)
	}
	return message, nil
}

// Package protocol is the wire format between runners and the server, described
// in docs/reference/runner-protocol.md. Within a version it only grows: both sides ignore
// fields that they do not know.
package protocol

import (
	"encoding/json"
	"fmt"
	"math"
	"time"
)

// Prefix starts the path of every route of this version.
const Prefix = "/runner/v1/"

// The routes, as http.ServeMux patterns.
const (
	RouteClaim  = "POST " + Prefix + "claim"
	RouteRenew  = "POST " + Prefix + "attempts/{attempt}/renew"
	RouteLog    = "POST " + Prefix + "attempts/{attempt}/log"
	RouteFinish = "POST " + Prefix + "attempts/{attempt}/finish"
	// RouteArtifacts takes the attempt's one archive, which replaces any sent before.
	RouteArtifacts = "PUT " + Prefix + "attempts/{attempt}/artifacts"
	// RouteResults takes what the attempt's reports came to, which replaces any sent before.
	RouteResults = "PUT " + Prefix + "attempts/{attempt}/results"
	// RouteInput gives the archive of one of the attempt's inputs.
	RouteInput = "GET " + Prefix + "attempts/{attempt}/inputs/{input}"
	// RouteAccess decides about a repository that the attempt's checkouts name.
	RouteAccess = "POST " + Prefix + "attempts/{attempt}/access"
)

// The names of path and query parameters. Every route of an attempt takes the
// epoch in its query, and RouteLog the offset too.
const (
	ParamAttempt = "attempt"
	ParamEpoch   = "epoch"
	ParamOffset  = "offset"
	ParamInput   = "input"
	// ParamSHA256 is the digest that the assignment gave for an input. Without it RouteInput gives gzip.
	ParamSHA256 = "sha256"
)

// Limits that both sides keep to.
const (
	// MaxMessageBytes bounds a JSON body in either direction.
	MaxMessageBytes = 1 << 20
	// MaxResultsBytes bounds the body on RouteResults instead.
	MaxResultsBytes = 32 << 20
	// MaxLogChunkBytes bounds the body of one log request.
	MaxLogChunkBytes = 256 << 10
	// MaxDetailBytes bounds Result.Detail.
	MaxDetailBytes = 1000
	// MaxConflictFiles bounds Conflict.Files.
	MaxConflictFiles = 100
	// MaxOmissions bounds Result.Omissions.
	MaxOmissions = 50
	// MaxWait is the longest that the server holds a claim or a renewal. It is
	// below the idle timeout of common proxies.
	MaxWait = 25 * time.Second
)

// Duration travels as whole milliseconds.
type Duration time.Duration

// MarshalJSON writes the number of milliseconds.
func (d Duration) MarshalJSON() ([]byte, error) {
	return json.Marshal(time.Duration(d).Milliseconds())
}

// UnmarshalJSON reads a number of milliseconds that is not negative.
func (d *Duration) UnmarshalJSON(data []byte) error {
	var ms int64
	if err := json.Unmarshal(data, &ms); err != nil {
		return fmt.Errorf("a duration is a whole number of milliseconds: %w", err)
	}
	if ms < 0 || ms > math.MaxInt64/int64(time.Millisecond) {
		return fmt.Errorf("a duration of %d ms is out of range", ms)
	}
	*d = Duration(time.Duration(ms) * time.Millisecond)
	return nil
}

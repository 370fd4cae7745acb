package protocol

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

// The routes of a stage's cache.
const (
	// RouteCache takes what an integration build's job left in its cache.
	RouteCache = "PUT " + Prefix + "attempts/{attempt}/cache"
	// RouteSeed gives the newest archive of a seed that the attempt may read.
	RouteSeed = "GET " + Prefix + "attempts/{attempt}/seeds/{seed}"
	// RouteUpcomingSeed does so for a job that the runner was told to prepare.
	RouteUpcomingSeed = "GET " + Prefix + "upcoming/{job}/seeds/{seed}"
	ParamSeed         = "seed"
)

// Cache is the directories that a stage keeps from one job to the next.
type Cache struct {
	// Paths start with "~/" in the job's home, or else at the script's directory.
	Paths []string `json:"paths"`
	// Key is the same for the jobs that build the same thing, whoever started them.
	Key string `json:"key"`
	// Name is the same only for the jobs that may have what the others wrote.
	Name string `json:"name"`
	// Recipe changes with the script and its variables, which no file's time would show.
	Recipe string `json:"recipe"`
	// Asked are the variables that say what the request asked for, which only some builds depend on.
	Asked map[string]string `json:"asked,omitempty"`
	// Seed is what to start from if the runner has nothing under Name.
	Seed *Seed `json:"seed,omitempty"`
	// NoSeed, if set, is a sentence on why an integration build's cache is not offered.
	NoSeed string `json:"no_seed,omitempty"`
	// MaxUploadBytes, if not zero, asks for the cache after the script, and bounds its archive.
	MaxUploadBytes int64 `json:"max_upload_bytes,omitempty"`
}

// Seed is the cache that a job of an integration build left on the server.
type Seed struct {
	// ID stays the same when a later build replaces the archive, and Version does not.
	ID      string `json:"id"`
	Version string `json:"version"`
	// Build is the integration build's name.
	Build string `json:"build"`
	Size  int64  `json:"size"`
}

// UploadCache streams the archive of the attempt's cache to the server.
func (c *Client) UploadCache(ctx context.Context, lease Lease, archive io.Reader) error {
	_, err := c.call(ctx, http.MethodPut, attemptPath(lease, "cache"), "application/octet-stream", archive)
	return err
}

// OpenSeed streams the archive of a seed.
func (c *Client) OpenSeed(ctx context.Context, lease Lease, seed Seed) (io.ReadCloser, error) {
	return c.open(ctx, http.MethodGet, attemptPath(lease, "seeds/"+url.PathEscape(seed.ID)), "", nil)
}

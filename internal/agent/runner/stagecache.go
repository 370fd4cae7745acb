package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
	"github.com/pleasetest/pleasetest/internal/agent/runner/caches"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/text/digest"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// uploadAllowance is how long past its time limit a job may still send its cache. The server allows twice that.
const uploadAllowance = 5 * time.Minute

// stageCache is an attempt's use of the directories that its stage names.
type stageCache struct {
	// Cache is nil until the job has it. Its directory is dir.
	*caches.Cache
	dir string
	// deadline is for its upload.
	deadline time.Time
}

func (a *attempt) cacheName() string { return "stage " + a.Cache.Name }
func (a *attempt) seedDir() string   { return filepath.Join(string(a.dir), "seed") }

// copySeed unpacks the integration build's cache, unless it has done so already.
func (a *attempt) copySeed(ctx context.Context) error {
	if _, err := os.Stat(a.seedDir()); err == nil {
		return nil
	}
	partial, err := os.MkdirTemp(string(a.dir), "seed-")
	if err != nil {
		return err
	}
	if err := a.unpackSeed(ctx, partial); err != nil {
		return errors.Join(err, sandbox.RemoveTree(partial))
	}
	return os.Rename(partial, a.seedDir())
}

func (a *attempt) unpackSeed(ctx context.Context, into string) error {
	// Most of the time limit is left to the script, so that a slow server is not blamed on it.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(a.TimeLimit)/4)
	defer cancel()
	seed, limit := *a.Cache.Seed, a.runner.caches.Limit()
	if seed.Size > limit {
		return fmt.Errorf("its %d bytes are over the runner's limit of %d (--cache-size)", seed.Size, limit)
	}
	file, err := a.runner.caches.File(ctx, "seed "+a.Cache.Key+seed.ID, seed.Version, func(path string) error {
		return a.transfer(ctx, "fetching a cache", func(ctx context.Context, progress io.Writer) error {
			return a.downloadSeed(ctx, path, progress)
		})
	})
	if err != nil {
		return err
	}
	defer file.Close()
	if err = archive.UnpackVerbatim(ctx, file, into, archive.Limits{Bytes: limit}); err != nil && ctx.Err() == nil && !errors.Is(err, archive.ErrTooLarge) {
		_ = os.Remove(file.Name()) // it may be damaged, so the next job fetches it again
	}
	return err
}

func (a *attempt) downloadSeed(ctx context.Context, path string, progress io.Writer) error {
	body, err := a.runner.client.OpenSeed(ctx, a.Lease, *a.Cache.Seed)
	if err != nil {
		return err
	}
	defer body.Close()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.MultiWriter(file, progress), io.LimitReader(body, a.runner.caches.Limit()))
	return errors.Join(err, file.Close())
}

// prepareCache copies the seed for a job that is likely to need it. That takes nothing from other jobs.
func (a *attempt) prepareCache(ctx context.Context) {
	if a.Cache != nil && a.Cache.Seed != nil && !a.runner.caches.Has(a.cacheName()) {
		_ = a.copySeed(ctx) // chooseCache tries again, and says what is wrong
	}
}

// chooseCache returns what the last such job left on this runner, or else the seed, and says which.
func (a *attempt) chooseCache(ctx context.Context) (dir, origin string) {
	// The dates of a job that could not be killed stay in use under this name, and its directory's may come again.
	dir, seed := filepath.Join(string(a.dir), "cache-"+rand.Text()), a.Cache.Seed
	switch {
	case a.runner.caches.Take(a.cacheName(), dir):
		return dir, "is as the last job on this runner left it"
	case a.Cache.NoSeed != "":
		return dir, "starts empty, as " + a.Cache.NoSeed
	case seed == nil:
		return dir, "starts empty"
	}
	err := a.copySeed(ctx)
	if err == nil {
		err = os.Rename(a.seedDir(), dir)
	}
	if err != nil {
		return dir, fmt.Sprintf("starts empty, as that of integration build %s could not be copied: %v", seed.Build, err)
	}
	return dir, "is a copy of what integration build " + seed.Build + " left"
}

// takeCache gets the stage's cache for this job alone.
func (a *attempt) takeCache(ctx context.Context, output *spool) (sandbox.Storage, error) {
	if a.Cache == nil {
		return sandbox.Storage{}, nil
	}
	c := &a.stageCache
	var origin string
	c.dir, origin = a.chooseCache(ctx)
	cache, err := caches.Load(c.dir, a.Cache.Paths, caches.Site{Workspace: a.workspace(), Home: a.dir.home(), Dir: a.scriptDir})
	if err != nil {
		return sandbox.Storage{}, err
	}
	output.note("Cache: %s %s", strings.Join(a.Cache.Paths, ", "), origin)
	setting := caches.Setting{Recipe: digest.Of(a.Cache.Recipe, a.scriptDir), System: a.system(), Asked: a.Cache.Asked, Sources: a.times.sources}
	setting.Workspace, setting.Home = a.pathsInside()
	reason, err := cache.Adapt(setting)
	if reason != "" {
		output.note("Cache: a build tree in it starts afresh, as %s", safetext.Printable(reason))
	}
	c.Cache = cache
	return cache.Storage(), err
}

// system tells machines apart whose object files would not mix. The image is part of the cache's name.
func (a *attempt) system() string {
	var release []byte
	if a.Image == "" {
		release, _ = os.ReadFile("/etc/os-release") // macOS has none
	}
	return digest.Of(runtime.GOOS, runtime.GOARCH, string(release))
}

func (a *attempt) placeCache(output *spool) error {
	c := &a.stageCache
	if c.Cache == nil {
		return nil
	}
	if err := c.Place(output.note); err != nil {
		c.Cache = nil // it may be what is wrong, so the next try does without it
		return fmt.Errorf("putting the stage's cache in its place: %w", err)
	}
	return nil
}

// collectCache tells whether there is one to keep.
func (a *attempt) collectCache(output *spool) bool {
	if a.stageCache.Cache == nil {
		return false
	}
	err := a.stageCache.Collect(output.note)
	if err != nil {
		output.note("Cache: not kept: %s", a.secrets.String(err.Error()))
	}
	return err == nil
}

// keepCache stores what was collected, and gives an integration build's to the server. It fails nothing.
func (a *attempt) keepCache(ctx context.Context, output *spool) {
	if a.Cache.MaxUploadBytes > 0 && a.times.finished {
		if size, err := a.uploadCache(ctx); err != nil {
			output.note("Cache: not left for pull requests: %s", a.secrets.String(err.Error()))
		} else {
			output.note("Cache: left on the server for pull requests (%d bytes)", size)
		}
	}
	if err := a.runner.caches.Put(a.cacheName(), a.stageCache.dir); err != nil {
		output.note("Cache: not kept on this runner: %v", err)
	}
}

func (a *attempt) uploadCache(ctx context.Context) (size int64, err error) {
	ctx, cancel := context.WithDeadline(ctx, a.stageCache.deadline)
	defer cancel()
	file, err := os.Create(filepath.Join(string(a.dir), "cache-archive"))
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	var inspector func() io.Writer
	if len(a.Secrets) > 0 {
		inspector = func() io.Writer { return a.secrets.NewDetector() }
	}
	limits := archive.Limits{Bytes: a.runner.caches.Limit()}
	if err := archive.PackVerbatim(ctx, limitWriter(file, a.Cache.MaxUploadBytes), a.stageCache.dir, inspector, limits); errors.Is(err, archive.ErrTooLarge) {
		return 0, fmt.Errorf("it is over the runner's limit of %d bytes (--cache-size), or the server's of %d (storage.max_caches)", limits.Bytes, a.Cache.MaxUploadBytes)
	} else if err != nil {
		return 0, err
	}
	if size, err = file.Seek(0, io.SeekCurrent); err != nil {
		return 0, err
	}
	return size, a.transfer(ctx, "sending the cache", func(ctx context.Context, progress io.Writer) error {
		return a.runner.client.UploadCache(ctx, a.Lease, io.TeeReader(io.NewSectionReader(file, 0, size), progress))
	})
}

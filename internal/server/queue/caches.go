package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/digest"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// cachingJob is a job, as far as it decides which caches it may read and where its own go.
type cachingJob struct {
	run  ci.Run
	key  ci.JobKey
	spec jobSpec
	// secrets are the sorted names of those that it gets.
	secrets []string
}

func (q *Queue) cachingJob(run ci.Run, key ci.JobKey, spec jobSpec) cachingJob {
	secrets := lists.Filter(spec.Secrets, func(name string) bool {
		forPullRequests := func(s config.Secret) bool { return s.Name == name && s.PullRequests }
		return run.Secrets() == ci.AllSecrets || slices.ContainsFunc(q.config().Secrets, forPullRequests)
	})
	return cachingJob{run, key, spec, secrets}
}

func (j cachingJob) hasCache() bool {
	return len(j.spec.Cache) > 0 && j.run.CacheScope() != "" && len(j.run.Checkouts) > 0
}

// product is the same for the jobs of any run that build the same thing.
func (j cachingJob) product() string {
	return digest.Of(fmt.Sprint(j.run.Repository.ID), j.run.Checkouts[0].BaseBranch, encode(j.run.Target), encode(j.key.Unsharded()), j.spec.Image)
}

// access names all that the job can read and another may not. A cache may hold any of it, in any form.
func (j cachingJob) access() string {
	var private []int64
	for _, checkout := range j.run.Checkouts {
		if checkout.Private {
			private = append(private, checkout.Repository.ID)
		}
	}
	slices.Sort(private)
	return digest.Of(encode(private), encode(j.secrets))
}

// pullRequests names all whose code the job runs. What a companion wrote must not reach a run without it.
func (j cachingJob) pullRequests() string {
	var names []string
	for _, checkout := range j.run.Checkouts {
		for _, head := range checkout.Heads {
			names = append(names, fmt.Sprint(checkout.Repository.ID, head.PullRequest))
		}
	}
	slices.Sort(names)
	return encode(names)
}

// askedVariables say what a request asked for. An integration build asks for everything, and most builds do not depend on it.
var askedVariables = []string{"PLEASETEST_GPU_ARCHS", "PLEASETEST_FLAVOURS", "PLEASETEST_ENABLED", "PLEASETEST_WORKFLOWS", "PLEASETEST_WITH"}

func (j cachingJob) variables() map[string]string {
	return plan.Environment(j.run, ci.Job{JobKey: j.key}, j.spec.Env)
}

func (j cachingJob) asked() map[string]string {
	env := j.variables()
	maps.DeleteFunc(env, func(name, _ string) bool { return !slices.Contains(askedVariables, name) })
	return env
}

// recipe leaves out the variables that describe the run, except what was asked for if the script names it.
// It has the shard, since one may have noted tests as done that are now another's.
func (j cachingJob) recipe() string {
	env := j.variables()
	maps.DeleteFunc(env, func(name, _ string) bool {
		return strings.HasPrefix(name, "PLEASETEST_") && (!slices.Contains(askedVariables, name) || !strings.Contains(j.spec.Script, name))
	})
	return digest.Of(j.spec.Script, encode(env))
}

// seedID keeps apart the integration builds of one product that could not stand in for each other.
func (j cachingJob) seedID() string {
	return digest.Of(j.run.PipelineName, strconv.Itoa(j.key.Shard), j.recipe(), j.access())
}

// refusal says why the job may not read a seed, or is empty.
func (j cachingJob) refusal(s seed) string {
	if !j.run.MaySee(s.Run) {
		return "its integration build has a private repository that this run has not"
	}
	if name, lacks := lists.Find(s.Secrets, func(name string) bool { return !slices.Contains(j.secrets, name) }); lacks {
		return "its integration build's job had the secret " + name + ", which this job has not; use that in a stage of its own"
	}
	return ""
}

// compare prefers the seed of a job that was more like this one, and then the later build's.
func (j cachingJob) compare(a, b seed) int {
	recipe := j.recipe()
	likeness := func(s seed) (points int) {
		for _, same := range []bool{s.Recipe == recipe, s.Run.PipelineName == j.run.PipelineName, s.Shard == j.key.Shard} {
			if points *= 2; same {
				points++
			}
		}
		return points
	}
	return cmp.Or(cmp.Compare(likeness(a), likeness(b)), a.Started.Compare(b.Started))
}

// cacheFor returns nil for a job without a cache. A seed that cannot be read only makes the job slower.
func (q *Queue) cacheFor(j cachingJob) *protocol.Cache {
	if !j.hasCache() {
		return nil
	}
	key := digest.Of(j.product(), strconv.Itoa(j.key.Shard))
	name := digest.Of(j.run.CacheScope(), j.run.PipelineName, key, j.access(), j.pullRequests())
	cache := &protocol.Cache{Paths: j.spec.Cache, Key: key, Name: name, Recipe: j.recipe(), Asked: j.asked()}
	if q.options.DataDir == "" {
		return cache
	}
	if j.run.LeavesCache() {
		cache.MaxUploadBytes = q.storage().MaxCacheBytes
	}
	all, err := q.seeds().list(j.product())
	if err != nil {
		q.log.Warn("cannot read the caches of an integration build", zap.String("stage", j.key.Stage), zap.Error(err))
	}
	if readable := slices.DeleteFunc(slices.Clone(all), func(s seed) bool { return j.refusal(s) != "" }); len(readable) > 0 {
		best := slices.MaxFunc(readable, j.compare)
		q.seeds().touch(j.product(), best.id)
		cache.Seed = &protocol.Seed{ID: best.id, Version: best.Version, Build: best.Run.Variables[ci.VariableIB], Size: best.size}
	} else if len(all) > 0 {
		cache.NoSeed = j.refusal(slices.MaxFunc(all, j.compare))
	}
	return cache
}

// loadCachingJob refuses a job without a cache.
func (q *Queue) loadCachingJob(ctx context.Context, jobID int64) (cachingJob, error) {
	if q.options.DataDir == "" {
		return cachingJob{}, errNoDataDir
	}
	j, err := store.Get(ctx, q.store, func(tx *store.Tx) (cachingJob, error) {
		row, err := tx.JobByID(jobID)
		if err != nil {
			return cachingJob{}, err
		}
		run, runErr := q.RunWithoutJobs(tx, row.RunID)
		spec, specErr := decode[jobSpec](row.Spec)
		return q.cachingJob(run, row.JobKey, spec), errors.Join(runErr, specErr)
	})
	if err == nil && !j.hasCache() {
		err = fmt.Errorf("%w: this job has no cache", protocol.ErrBadRequest)
	}
	return j, err
}

func (q *Queue) serveCache(w http.ResponseWriter, r *http.Request, from caller, lease protocol.Lease) error {
	attempt, err := q.readHeldAttempt(r.Context(), from, lease)
	if err != nil {
		return err
	}
	j, err := q.loadCachingJob(r.Context(), attempt.JobID)
	if err != nil {
		return err
	}
	if !j.run.LeavesCache() {
		return fmt.Errorf("%w: only an integration build leaves its cache to others", protocol.ErrBadRequest)
	}
	s := seed{
		id: j.seedID(), Version: rand.Text(), Started: j.run.CreatedAt, Run: j.run.RunSpec,
		Secrets: j.secrets, Recipe: j.recipe(), Shard: j.key.Shard,
	}
	file, err := q.newPartialFile(r.Context(), lease.Attempt, needOfCache)
	if err != nil {
		return err
	}
	defer file.discard()
	if err := q.seeds().save(j.product(), s, r.Body, r.ContentLength, file); err != nil {
		q.noteRefusal(r.Context(), "cache", err)
		return err
	}
	if err := q.trimSeeds(r.Context()); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (q *Queue) serveSeed(w http.ResponseWriter, r *http.Request, from caller, lease protocol.Lease) error {
	attempt, err := q.readHeldAttempt(r.Context(), from, lease)
	if err != nil {
		return err
	}
	return q.sendSeed(w, r, from, attempt.JobID)
}

func (q *Queue) serveUpcomingSeed(w http.ResponseWriter, r *http.Request, from caller) error {
	jobID, _, err := q.readPreparedJob(r, from)
	if err != nil {
		return err
	}
	return q.sendSeed(w, r, from, jobID)
}

func (q *Queue) sendSeed(w http.ResponseWriter, r *http.Request, from caller, jobID int64) error {
	j, err := q.loadCachingJob(r.Context(), jobID)
	if err != nil {
		return err
	}
	s, file, err := q.seeds().open(j.product(), r.PathValue(protocol.ParamSeed))
	if err != nil {
		return fmt.Errorf("%w: the server no longer has that cache", protocol.ErrBadRequest)
	}
	defer file.Close()
	if refusal := j.refusal(s); refusal != "" {
		return fmt.Errorf("%w: %s", protocol.ErrBadRequest, refusal)
	}
	if err := q.inheritSubmodules(r.Context(), from, jobID, s.Run); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, io.NewSectionReader(file, s.offset, s.size))
	return nil
}

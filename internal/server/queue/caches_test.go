package queue

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// cacheWorld starts runs of one stage with a cache, and takes their jobs.
type cacheWorld struct {
	*world
	r    *testRunner
	runs int
}

func eachCacheWorld(t *testing.T, test func(*testing.T, *cacheWorld)) {
	eachWorld(t, func(t *testing.T, w *world) {
		test(t, &cacheWorld{world: w, r: w.runner("cpu", Scope{Untrusted: true})})
	})
}

func (w *cacheWorld) job(changes ...func(*ci.RunSpec)) *protocol.Assignment {
	w.t.Helper()
	w.runs++
	w.clock.Advance(time.Second)
	spec := request(w.runs, stage("build"))
	spec.Pipeline.Stages[0].Cache, spec.Flavours = []string{"~/.cache"}, nil
	for _, change := range changes {
		change(&spec)
	}
	w.start(spec)
	return w.r.take()
}

func asIB(r *ci.RunSpec) {
	r.Owner.Origin, r.Checkouts[0].Heads, r.Variables = ci.OriginIB, nil, map[string]string{ci.VariableIB: "main_1"}
}

func onBranch(name string) func(*ci.RunSpec) {
	return func(r *ci.RunSpec) { r.Checkouts[0].BaseBranch = name }
}

func (w *cacheWorld) upload(job *protocol.Assignment, content string) error {
	return w.r.UploadCache(w.t.Context(), job.Lease, strings.NewReader(content))
}

// seedOf returns "" for a job that is offered none.
func (w *cacheWorld) seedOf(job *protocol.Assignment) string {
	w.t.Helper()
	if job.Cache == nil || job.Cache.Seed == nil {
		return ""
	}
	body := must.Get(w.r.OpenSeed(w.t.Context(), job.Lease, *job.Cache.Seed))
	defer body.Close()
	content := must.Get(io.ReadAll(body))
	must.Equal(w.t, int64(len(content)), job.Cache.Seed.Size)
	return string(content)
}

func TestASeedIsForTheJobsThatBuildTheSame(t *testing.T) {
	eachCacheWorld(t, func(t *testing.T, w *cacheWorld) {
		ib := w.job(asIB)
		must.OK(t, w.upload(ib, "objects"))
		first, second := w.job(), w.job()
		must.Equal(t, w.seedOf(first), "objects")
		must.Equal(t, first.Cache.Seed.Build, "main_1")
		must.Equal(t, first.Cache.Recipe, ib.Cache.Recipe)
		must.Equal(t, len(map[string]bool{ib.Cache.Name: true, first.Cache.Name: true, second.Cache.Name: true}), 3)
		for name, change := range map[string]func(*ci.RunSpec){
			"branch":     onBranch("release"),
			"repository": func(r *ci.RunSpec) { r.Repository.ID, r.Owner.RepositoryID = 2, 2 },
			"target":     func(r *ci.RunSpec) { r.Target.Arch = "arm64" },
			"stage":      func(r *ci.RunSpec) { r.Pipeline.Stages[0].Name = "docs" },
			"pre-check":  func(r *ci.RunSpec) { r.Kind, r.Untrusted = ci.KindPrecheck, true },
		} {
			job := w.job(change)
			must.Equal(t, name+w.seedOf(job), name)
			_, err := w.r.OpenSeed(t.Context(), job.Lease, *first.Cache.Seed)
			must.FailWith(t, err, protocol.ErrBadRequest)
		}
		other := w.job(func(r *ci.RunSpec) { r.Variables = map[string]string{"CXX": "clang"} })
		must.Equal(t, w.seedOf(other), "objects")
		must.Equal(t, other.Cache.Recipe == ib.Cache.Recipe, false)
		_, err := w.r.OpenSeed(t.Context(), first.Lease, protocol.Seed{ID: "../../logs"})
		must.FailWith(t, err, protocol.ErrBadRequest)
	})
}

func TestCellsFlavoursAndShardsHaveCachesOfTheirOwn(t *testing.T) {
	q, run := New(Options{}), ci.Run{RunSpec: request(1)}
	names := map[string]bool{}
	keys := []ci.JobKey{{}, {Cell: "CXX=gcc"}, {Cell: "CXX=clang"}, {Flavour: "nvidia_h100"}, {Shard: 1, Shards: 2}}
	for _, key := range keys {
		names[q.cacheFor(q.cachingJob(run, key, jobSpec{Cache: []string{"build"}})).Name] = true
	}
	must.Equal(t, len(names), len(keys))
}

func TestOnlyAnIntegrationBuildLeavesASeed(t *testing.T) {
	eachCacheWorld(t, func(t *testing.T, w *cacheWorld) {
		for _, change := range []func(*ci.RunSpec){
			func(*ci.RunSpec) {},
			func(r *ci.RunSpec) { r.Owner.Origin, r.Checkouts[0].Heads = ci.OriginAdmin, nil },
			func(r *ci.RunSpec) { r.Owner.Origin = ci.OriginIB }, // it merges a pull request
		} {
			must.FailWith(t, w.upload(w.job(change), "poison"), protocol.ErrBadRequest)
		}
		earlier, later, ended := w.job(asIB), w.job(asIB), w.job(asIB)
		must.OK(t, w.upload(later, "later"))
		must.OK(t, w.upload(earlier, "earlier"))
		must.OK(t, w.r.report(ended, ci.OutcomePassed))
		must.FailWith(t, w.upload(ended, "ended"), protocol.ErrLeaseLost)
		must.Equal(t, w.seedOf(w.job()), "later")
	})
}

func TestASeedIsKeptFromJobsThatLackWhatItsJobHad(t *testing.T) {
	eachCacheWorld(t, func(t *testing.T, w *cacheWorld) {
		w.configure(config.Config{Secrets: []config.Secret{
			{Name: "DEPLOY", File: secretFile(t, "value-1")}, {Name: "LICENCE", File: secretFile(t, "value-2"), PullRequests: true},
		}})
		secret := func(name string) func(*ci.RunSpec) {
			return func(r *ci.RunSpec) { r.Pipeline.Stages[0].Secrets, r.Checkouts[0].BaseBranch = []string{name}, name }
		}
		private := func(r *ci.RunSpec) {
			r.Checkouts = append(r.Checkouts, ci.Checkout{Repository: ci.Repository{ID: 2, Name: "Example/data"}, Private: true, BaseSHA: baseSHA})
		}
		for _, change := range []func(*ci.RunSpec){secret("DEPLOY"), secret("LICENCE"), private} {
			must.OK(t, w.upload(w.job(asIB, change), "objects"))
		}
		must.Equal(t, w.seedOf(w.job(secret("LICENCE"))), "objects")
		must.Equal(t, w.seedOf(w.job(private)), "objects")
		for want, c := range map[string][2]func(*ci.RunSpec){
			"the secret DEPLOY": {secret("DEPLOY"), secret("DEPLOY")}, "private repository": {private, onBranch("main")},
		} {
			ib, refused := w.job(asIB, c[0]), w.job(c[1])
			must.Equal(t, w.seedOf(ib), "objects")
			must.Equal(t, refused.Cache.Seed, nil)
			must.Contain(t, refused.Cache.NoSeed, want)
			_, err := w.r.OpenSeed(t.Context(), refused.Lease, *ib.Cache.Seed)
			must.Fail(t, err, want)
		}
		// Nor does it come through a later build that goes without.
		with, without := w.job(asIB, private), w.job(asIB)
		must.Equal(t, without.Cache.Name == with.Cache.Name || without.Cache.Seed != nil, false)
	})
}

func TestTheLeastRecentlyUsedSeedsGoFirst(t *testing.T) {
	eachCacheWorld(t, func(t *testing.T, w *cacheWorld) {
		w.configure(config.Config{Storage: config.Storage{MaxCacheBytes: 25000}})
		content := strings.Repeat("x", 10000)
		must.OK(t, w.upload(w.job(asIB, onBranch("a")), content))
		must.OK(t, w.upload(w.job(asIB, onBranch("b")), content))
		w.job(onBranch("a"))
		must.OK(t, w.upload(w.job(asIB, onBranch("c")), content))
		must.Fail(t, w.upload(w.job(asIB, onBranch("c")), content+content+content), "storage.max_caches")
		for branch, want := range map[string]int{"a": 10000, "b": 0, "c": 10000} {
			must.Equal(t, len(w.seedOf(w.job(onBranch(branch)))), want)
		}
	})
}

func TestWhatWasAskedForIsPartOfARecipeThatNamesIt(t *testing.T) {
	with, without := ci.Run{RunSpec: request(1)}, ci.Run{RunSpec: request(2)}
	without.Flavours = nil
	for script, same := range map[string]bool{"make $PLEASETEST_PULL_REQUEST": true, `make ARCHS="$PLEASETEST_GPU_ARCHS"`: false} {
		spec := jobSpec{Script: script}
		must.Equal(t, cachingJob{run: with, spec: spec}.recipe() == cachingJob{run: without, spec: spec}.recipe(), same)
	}
}

func TestARunnerFetchesTheSeedOfAJobThatItPrepares(t *testing.T) {
	eachCacheWorld(t, func(t *testing.T, w *cacheWorld) {
		kernels, r := gpuStage("kernels"), w.busyRunner("box", Scope{}, 1)
		kernels.Cache = []string{"~/.nv"}
		build := onH100(1, kernels)
		asIB(&build)
		w.start(build)
		must.OK(t, r.UploadCache(t.Context(), r.next().Lease, strings.NewReader("kernels")))
		w.start(onH100(2, kernels))
		r.prepares("kernels")
		files := r.files[r.offer.Prepared[0].Job]
		must.Equal(t, files.Cache.Asked["PLEASETEST_GPU_ARCHS"], "sm_90")
		files.PreparedJob = files.Job
		_, err := w.r.OpenSeed(t.Context(), files.Lease, *files.Cache.Seed)
		must.FailWith(t, err, protocol.ErrLeaseLost)
		w.r = r.testRunner
		must.Equal(t, w.seedOf(files), "kernels")
	})
}

func TestWhatACompanionOrAnotherPipelineWroteIsKeptApart(t *testing.T) {
	name := func(change func(*ci.RunSpec)) string {
		q, run := New(Options{}), ci.Run{RunSpec: request(1)}
		change(&run.RunSpec)
		return q.cacheFor(q.cachingJob(run, ci.JobKey{}, jobSpec{Cache: []string{"build"}})).Name
	}
	alone := name(func(*ci.RunSpec) {})
	must.Equal(t, name(func(r *ci.RunSpec) { r.Checkouts[0].Heads[0].SHA = baseSHA }), alone)
	for _, change := range []func(*ci.RunSpec){
		func(r *ci.RunSpec) { r.Checkouts[0].Heads = append(r.Checkouts[0].Heads, ci.Head{PullRequest: 13}) },
		func(r *ci.RunSpec) {
			r.Checkouts = append(r.Checkouts, ci.Checkout{Heads: []ci.Head{{PullRequest: 13}}})
		},
		func(r *ci.RunSpec) { r.PipelineName = "nightly" },
	} {
		must.Equal(t, name(change) == alone, false)
	}
}

func TestEachShardOfEachNumberHasARecipeOfItsOwn(t *testing.T) {
	recipes, keys := map[string]bool{}, []ci.JobKey{{}, {Shards: 2}, {Shard: 1, Shards: 2}, {Shard: 1, Shards: 3}}
	for _, key := range keys {
		recipes[cachingJob{key: key}.recipe()] = true
	}
	must.Equal(t, len(recipes), len(keys))
}

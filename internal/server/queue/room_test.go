package queue

import (
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const mib = 1 << 20

// roomWorld has a disk of 16 MiB, and so by default room for 12.
type roomWorld struct {
	*cacheWorld
	// ballast is what others keep on the disk.
	ballast   atomic.Int64
	baselines *listedBaselines
}

func eachRoomWorld(t *testing.T, test func(*testing.T, *roomWorld)) {
	eachCacheWorld(t, func(t *testing.T, base *cacheWorld) {
		w := &roomWorld{cacheWorld: base, baselines: &listedBaselines{queue: base.Queue}}
		w.UseBaselines(w.baselines)
		w.options.Disk = func(dir string) (Disk, error) {
			return Disk{Size: 16 * mib, Free: 16*mib - sizeOf(dir) - w.ballast.Load()}, nil
		}
		test(t, w)
	})
}

func ofSize(bytes int) string { return strings.Repeat("x", bytes) }

// stream uploads as a runner does: without a size, and again if it is asked to.
func (r *testRunner) stream(job *protocol.Assignment, archive string) (err error) {
	for range 5 {
		if err = r.UploadArtifacts(r.t.Context(), job.Lease, io.MultiReader(strings.NewReader(archive))); err == nil || protocol.Permanent(err) {
			break
		}
	}
	return err
}

// finished makes a run with artifacts of some size and a short log.
func (w *roomWorld) finished(bytes int, changes ...func(*ci.RunSpec)) *protocol.Assignment {
	w.t.Helper()
	job := w.job(changes...)
	must.Get(w.r.AppendLog(w.t.Context(), job.Lease, 0, []byte("log")))
	must.OK(w.t, errors.Join(w.r.stream(job, ofSize(bytes)), w.r.report(job, ci.OutcomePassed)))
	return job
}

func (w *roomWorld) baseline(bytes int) *protocol.Assignment {
	job := w.finished(bytes, asIB)
	w.baselines.runs, w.baselines.spared = []int64{job.Run}, job.Run
	return job
}

func (w *roomWorld) archives() string {
	var names []string
	for _, name := range w.storedFiles() {
		if id, is := strings.CutSuffix(name, ".archive"); is {
			names = append(names, id)
		}
	}
	return strings.Join(names, " ")
}

func (w *roomWorld) attemptOf(job *protocol.Assignment) Attempt {
	return must.Get(store.Get(w.t.Context(), w.store, func(tx *store.Tx) ([]Attempt, error) { return w.Attempts(tx, job.Job) }))[0]
}

func (w *roomWorld) jobOf(job *protocol.Assignment) ci.Job {
	return must.Get(store.Get(w.t.Context(), w.store, func(tx *store.Tx) (ci.Run, error) { return w.RunByID(tx, job.Run) })).Jobs[0]
}

func comparing(r *ci.RunSpec) { r.Pipeline.Stages[0].BaselineArtifacts = []string{"build"} }

func TestTheDefaultLimitsSuitTheDisk(t *testing.T) {
	for size, want := range map[int64][2]int64{40 * mib: {32 * mib, 10 * mib}, 10 << 40: {8 << 40, 2 << 30}} {
		s := SpaceOf(config.Storage{}, Disk{Size: size, Free: size}, store.Storage{})
		must.Equal(t, [2]int64{s.Quota, s.Reserve}, want)
	}
	must.Equal(t, SpaceOf(config.Storage{}, Disk{}, store.Storage{}).Left() > 1<<50, true)
	must.Equal(t, must.Get(DiskOf(filepath.Join(t.TempDir(), "not", "made"))).Size > 0, true)
}

func TestTheOldestAreEvictedFirstAndBaselinesLast(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		baseline, first := w.baseline(3*mib), w.finished(3*mib)
		seeding := w.job(asIB)
		must.OK(t, errors.Join(w.upload(seeding, ofSize(mib)), w.r.report(seeding, ci.OutcomePassed)))
		w.finished(3 * mib)
		w.finished(3 * mib)
		must.Equal(t, w.archives(), "1 4 5")
		a := w.attemptOf(first)
		must.Equal(t, []bool{a.ArtifactsPruned, a.ArtifactsEvicted, a.LogPruned}, []bool{true, true, false})

		w.finished(8*mib + mib/2)
		must.Equal(t, w.storedFiles(), []string{"1.archive", "6.archive", "1.log", "2.log", "4.log", "5.log", "6.log"})
		w.finished(10 * mib)
		must.Equal(t, w.storedFiles(), []string{"7.archive", "1.log", "7.log"})
		must.Equal(t, []bool{w.attemptOf(first).LogEvicted, w.attemptOf(baseline).ArtifactsEvicted}, []bool{true, true})
		must.Equal(t, must.Get(w.sharedSpace(t.Context())).Used, sizeOf(w.options.DataDir))
	})
}

func TestAnUploadThatCannotFitEvictsNothingAndIsNotRepeated(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		w.baseline(2 * mib)
		w.finished(2 * mib)
		for _, upload := range []func(*protocol.Assignment, string) error{w.r.upload, w.r.stream} {
			// A runner that says it passed is not believed.
			for _, outcome := range []ci.Outcome{ci.OutcomeInfraError, ci.OutcomePassed} {
				job := w.job()
				err := upload(job, ofSize(13*mib))
				if !protocol.Permanent(err) {
					// An answer that comes while the body is being sent can be lost.
					err = w.r.stream(job, ofSize(13*mib))
				}
				must.Fail(t, err, "the server has no room", "4.0 MiB", "storage.reserve")
				must.FailWith(t, err, protocol.ErrBadRequest)
				must.OK(t, w.r.report(job, outcome))
				must.Equal(t, w.jobOf(job).Outcome, ci.OutcomeInfraError)
				must.Contain(t, w.jobOf(job).Detail, "the artifacts were not kept: the server has no room")
			}
		}
		failing := w.job()
		must.Fail(t, w.r.stream(failing, ofSize(13*mib)), "no room")
		must.OK(t, w.r.report(failing, ci.OutcomeFailed))
		must.Equal(t, w.jobOf(failing).Outcome, ci.OutcomeFailed)
		must.Fail(t, w.upload(w.job(asIB), ofSize(11*mib)), "")
		must.Equal(t, w.storedFiles(), []string{"1.archive", "2.archive", "1.log", "2.log"})
	})
}

func TestAnUploadOfUnknownSizeEvictsAsItComesOnlyIfItIsSureToFit(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		for range 4 {
			w.finished(3*mib - 10)
		}
		must.Fail(t, w.r.stream(w.job(), ofSize(13*mib)), "no room")
		must.Equal(t, w.archives(), "1 2 3 4")

		w.configure(config.Config{Storage: config.Storage{MaxArtifactBytes: 5 * mib}})
		must.OK(t, w.r.UploadArtifacts(t.Context(), w.job().Lease, io.MultiReader(strings.NewReader(ofSize(2*mib)))))
		must.Equal(t, w.archives(), "2 3 4 6")
	})
}

func TestAJobTakesNoCardWhileThereIsNoRoomForItsArtifacts(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		w.finished(8 * mib)
		storetest.MarkUpgraded(t, w.location)
		w.ballast.Store(5 * mib)
		must.OK(t, w.measure(t.Context()))
		must.Fail(t, w.restoreLimits(t.Context()), "no room")
		profile := gpuStage("profile")
		profile.Artifacts = []string{"out"}
		owner, gpu := w.start(request(100, profile, gpuStage("unit"))), w.runner("gpu", Scope{}, h100)
		job := gpu.take()
		must.Equal(t, job.Stage, "unit")
		must.OK(t, gpu.report(job, ci.OutcomePassed))
		gpu.findNothing()
		must.Contain(t, w.run(owner).Jobs[1].Detail, "the server has no room", "storage.reserve")

		w.ballast.Store(0)
		must.OK(t, w.restoreLimits(t.Context()))
		w.pass(waitForRoomEvery)
		must.Equal(t, gpu.take().Stage, "profile")
	})
}

func TestAnEvictionDoesNotStopAJobThatNeverHadABaseline(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		onH100, onMI300X := w.runner("h100", Scope{}, h100), w.runner("mi300x", Scope{}, mi300x)
		build := request(100, gpuStage("build"))
		asIB(&build)
		build.Flavours = []config.Flavour{h100}
		w.start(build)
		job := onH100.take()
		must.OK(t, errors.Join(onH100.stream(job, ofSize(4*mib)), onH100.report(job, ci.OutcomePassed)))
		w.baselines.runs, w.baselines.spared = []int64{job.Run}, job.Run
		w.finished(10 * mib)

		// The build had no other flavour, and no other stage.
		both := gpuStage("both")
		both.BaselineArtifacts = []string{"build", "both"}
		spec := request(101, gpuStage("build"), both)
		comparing(&spec)
		owner := w.start(spec)
		onH100.findNothing()
		onH100.take()
		onMI300X.take()
		w.expect(owner, "", "build/amd_mi300x running", "build/nvidia_h100 infrastructure_error", "both/amd_mi300x queued", "both/nvidia_h100 running")
	})
}

func TestWhatAnUnfinishedRunNeedsIsNeverEvicted(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		w.baseline(4 * mib)
		compare := gpuStage("compare", "build")
		compare.BaselineArtifacts = []string{"build"}
		waiting := w.start(request(100, stage("build"), compare))
		build := w.r.take()
		must.OK(t, errors.Join(w.r.stream(build, ofSize(4*mib)), w.r.report(build, ci.OutcomePassed)))
		job := w.job()
		must.Fail(t, w.r.stream(job, ofSize(5*mib)), "no room")
		must.Equal(t, w.archives(), "1 2")

		w.cancel(waiting)
		must.OK(t, errors.Join(w.r.stream(job, ofSize(5*mib)), w.r.report(job, ci.OutcomePassed)))
		must.Equal(t, w.jobOf(job).Outcome, ci.OutcomePassed)
		must.Equal(t, w.archives(), "1 3")
		must.OK(t, w.retest(waiting))
		w.expect(waiting, "", "build queued", "compare/amd_mi300x waiting", "compare/nvidia_h100 waiting")
	})
}

func TestAJobDoesNotPassWithoutItsEvictedBaseline(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		w.baseline(4 * mib)
		w.finished(10 * mib)
		spec := request(100, stage("compare"))
		comparing(&spec)
		owner := w.start(spec)
		w.r.findNothing()
		w.expect(owner, ci.OutcomeInfraError, "compare infrastructure_error")
		must.Contain(t, w.run(owner).Jobs[0].Detail, "the baseline's artifacts of build were removed to make room")

		next := w.finished(mib, asIB, comparing)
		w.baselines.runs = append([]int64{next.Run}, w.baselines.runs...)
		must.OK(t, w.retest(owner))
		must.Equal(t, w.r.take().Baseline.Run, next.Run)
	})
}

func TestOfUploadsThatDoNotFitTogetherSomeAreKept(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		var uploads sync.WaitGroup
		for _, job := range []*protocol.Assignment{w.job(), w.job(), w.job(), w.job()} {
			uploads.Go(func() { _ = w.r.stream(job, ofSize(5*mib)) })
		}
		uploads.Wait()
		must.Eventually(t, "two archives and nothing else", func() bool { return sizeOf(w.options.DataDir) == 10*mib })
	})
}

func TestReplicasShareTheQuota(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		w.configure(config.Config{Storage: config.Storage{MaxTotalBytes: 2500}})
		server := httptest.NewServer(New(w.options).Handler())
		defer server.Close()
		clients := []*protocol.Client{w.r.Client, protocol.NewClient(server.URL, w.r.secret, nil)}
		for i := range 5 {
			w.r.Client = clients[i%2]
			w.finished(1000)
		}
		must.Equal(t, w.archives(), "4 5")
		must.Fail(t, w.r.stream(w.job(), ofSize(2501)), "storage.max_total")
	})
}

func TestALogWithoutRoomIsCut(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		w.configure(config.Config{Storage: config.Storage{MaxTotalBytes: 800}})
		for checks, want := range map[bool]ci.Outcome{true: ci.OutcomePassed, false: ci.OutcomeInfraError} {
			w.r.offer.ChecksLog = checks
			job := w.job()
			must.Equal(t, must.Get(w.r.AppendLog(t.Context(), job.Lease, 0, []byte(ofSize(850)))), protocol.LogState{Size: 850})
			for range 2 {
				must.Equal(t, must.Get(w.r.AppendLog(t.Context(), job.Lease, 850, []byte(ofSize(200)))).Full, true)
			}
			must.Equal(t, string(must.Get(os.ReadFile(w.logPath(job.Attempt)))), ofSize(850)+logCutForRoom)
			must.OK(t, w.r.report(job, ci.OutcomePassed))
			must.Equal(t, w.jobOf(job).Outcome, want)
		}
		_, err := w.SpoolLog(t.Context(), strings.NewReader(ofSize(1000)))
		must.Equal(t, []bool{IsNoRoom(err), IsNoRoom(w.KeepLog(t.Context(), 99, strings.NewReader(ofSize(1000))))}, []bool{true, true})
	})
}

func TestADiskThatOthersFillCostsOnlyWhatHelps(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		w.baseline(mib)
		w.finished(mib)
		w.finished(mib)
		job := w.job()
		w.ballast.Store(9*mib + mib/2)
		must.OK(t, w.restoreLimits(t.Context()))
		must.Equal(t, w.archives(), "1 3")

		w.ballast.Store(14 * mib)
		must.Fail(t, w.restoreLimits(t.Context()), "no room")
		must.Equal(t, w.storedFiles(), []string{"1.archive", "1.log", "2.log", "3.log"})
		must.FailWith(t, w.r.upload(job, "later"), protocol.ErrUnavailable)
		w.room.mu.Lock()
		w.room.filledSince = time.Now().Add(-filledGrace)
		w.room.mu.Unlock()
		must.FailWith(t, w.r.upload(job, "never"), protocol.ErrBadRequest)
	})
}

func TestWhatGoesFromAFullDiskIsLoggedOnceEvenIfTheDatabaseCannotNoteIt(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		w.finished(mib)
		w.finished(mib)
		w.ballast.Store(14 * mib)
		found, _, err := w.findVictims(t.Context(), Space{}, 2*mib, oldArtifacts)
		must.OK(t, err)
		core, logged := observer.New(zap.InfoLevel)
		w.log = zap.New(core)
		found[1].run.Round++
		must.FailWith(t, w.evict(t.Context(), found), errRetestedMeanwhile)
		must.Equal(t, w.archives(), "")
		must.Equal(t, logged.FilterMessage("files evicted to make room").Len(), 2)
	})
}

func TestFilesFromBeforeAnUpgradeAreEvictedOnlyOnceALimitIsSet(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		w.finished(4 * mib)
		storetest.MarkUpgraded(t, w.location)
		w.finished(4 * mib)
		w.ballast.Store(9 * mib)
		must.OK(t, w.measure(t.Context()))
		must.Fail(t, w.restoreLimits(t.Context()), "no room")
		must.Equal(t, w.archives(), "1")
		must.Equal(t, must.Get(w.sharedSpace(t.Context())).Quota, int64(16*mib/5*4+4*mib))

		w.configure(config.Config{Storage: config.Storage{ReserveBytes: 4 * mib}})
		must.OK(t, w.restoreLimits(t.Context()))
		must.Equal(t, w.archives(), "")
	})
}

func TestMeasuringRemovesWhatACrashLeft(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		deleted := w.finished(1000)
		must.OK(t, os.Remove(w.artifactsPath(deleted.Attempt)))
		live := must.Get(w.newPartialFile(t.Context(), 7, needOfArtifacts))
		defer live.discard()
		must.Get(live.Write([]byte("arriving")))
		must.WriteFile(t, filepath.Join(w.uploadsPath(7), "left"), "by a crash")
		must.OK(t, w.measure(t.Context()))
		must.Equal(t, w.storedFiles(), []string{filepath.Base(live.file.Name()), "1.log"})
		must.Equal(t, must.Get(w.sharedSpace(t.Context())).Used, int64(len("arriving")+len("log")))
	})
}

func TestOldFilesThatNoRunHasAreRemoved(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		w.configure(config.Config{Storage: config.Storage{KeepLogs: time.Hour, KeepArtifacts: 3 * time.Hour}})
		known := w.finished(10)
		storetest.MarkUpgraded(t, w.location)
		for _, path := range []string{w.logPath(known.Attempt), w.logPath(7), w.artifactsPath(7), filepath.Join(w.options.DataDir, "logs", "notes", "8.txt")} {
			must.OK(t, os.Chtimes(must.WriteFile(t, path, "old"), never, w.clock.Now().Add(-2*time.Hour)))
		}
		must.OK(t, w.measure(t.Context()))
		must.Equal(t, w.storedFiles(), []string{"1.archive", "7.archive", "1.log", "7.log", "8.txt"})
		w.configure(config.Config{Storage: config.Storage{KeepLogs: time.Hour, KeepArtifacts: 3 * time.Hour, ReserveBytes: mib}})
		must.OK(t, w.measure(t.Context()))
		must.Equal(t, w.storedFiles(), []string{"1.archive", "7.archive", "1.log", "8.txt"})
	})
}

// This machine's clock is months ahead of the world's.
func TestACacheAgesByTheServersTime(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		for name, age := range map[string]time.Duration{"old": seedLife + time.Hour, "used": time.Hour} {
			must.OK(t, os.Chtimes(must.WriteFile(t, filepath.Join(w.seeds().dir, "product", name), "cache"), never, w.clock.Now().Add(-age)))
		}
		must.OK(t, w.trimSeeds(t.Context()))
		must.Equal(t, w.storedFiles(), []string{"used"})
	})
}

func TestAGzipCopyNeedsRoomToo(t *testing.T) {
	eachRoomWorld(t, func(t *testing.T, w *roomWorld) {
		archive := zstdArchive()
		w.configure(config.Config{Storage: config.Storage{MaxTotalBytes: int64(len(archive)) + 10}})
		owner := w.start(request(1, stage("build"), stage("unit", "build")))
		build := w.r.take()
		must.OK(t, errors.Join(w.r.upload(build, archive), w.r.report(build, ci.OutcomePassed)))
		_, err := w.OpenGzip(t.Context(), build.Attempt)
		must.Equal(t, IsNoRoom(err), true)
		w.r.findNothing()
		w.expect(owner, ci.OutcomeInfraError, "build passed", "unit infrastructure_error")
		must.Equal(t, w.storedFiles(), []string{"1.archive"})
	})
}

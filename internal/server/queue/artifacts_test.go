package queue

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func (w *world) configure(c config.Config) { w.options.Config = func() *config.Config { return &c } }

func (w *world) storedFiles() (names []string) {
	must.OK(w.t, filepath.WalkDir(w.options.DataDir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, entry.Name())
		}
		return err
	}))
	return names
}

func (r *testRunner) upload(job *protocol.Assignment, archive string) error {
	return r.UploadArtifacts(r.t.Context(), job.Lease, strings.NewReader(archive))
}

// produce does a job whose log and artifacts are its own name.
func (r *testRunner) produce(outcome ci.Outcome) *protocol.Assignment {
	r.t.Helper()
	job := r.take()
	name := strings.TrimSuffix(job.Stage+"/"+job.Flavour, "/")
	_, err := r.AppendLog(r.t.Context(), job.Lease, 0, []byte(name))
	must.OK(r.t, errors.Join(err, r.upload(job, name), r.report(job, outcome)))
	return job
}

func (r *testRunner) fetch(job *protocol.Assignment) (archives []string) {
	r.t.Helper()
	for _, input := range job.Inputs {
		stream, err := r.OpenInput(r.t.Context(), job.Lease, input)
		must.OK(r.t, err)
		data, err := io.ReadAll(stream)
		must.OK(r.t, errors.Join(err, stream.Close()))
		must.Equal(r.t, fmt.Sprintf("%d %x", len(data), sha256.Sum256(data)), fmt.Sprint(input.Size, " ", input.SHA256))
		archives = append(archives, string(data))
	}
	return archives
}

func TestAJobGetsTheArtifactsOfAllThatItNeeds(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		build, profile := stage("build"), stage("profile")
		build.Artifacts, profile.Optional = []string{"out/"}, true
		owner := w.start(request(1, build, profile, stage("lint"), gpuStage("kernels", "build"),
			stage("link", "kernels", "profile"), gpuStage("gpu", "link"), stage("sum", "gpu")))
		r := w.runner("all", Scope{}, h100, mi300x)
		must.Equal(t, r.produce(ci.OutcomePassed).Artifacts, []string{"out/"})
		r.produce(ci.OutcomeFailed)
		lint := r.produce(ci.OutcomePassed)
		r.produce(ci.OutcomePassed)
		r.produce(ci.OutcomePassed)
		r.work(ci.OutcomePassed)

		amd := r.take()
		must.Equal(t, r.fetch(amd), []string{"build", "kernels/amd_mi300x"})
		_, err := r.OpenInput(t.Context(), amd.Lease, protocol.Input{Attempt: lint.Attempt})
		must.FailWith(t, err, protocol.ErrBadRequest)
		_, err = w.runner("other", Scope{}).OpenInput(t.Context(), amd.Lease, amd.Inputs[0])
		must.FailWith(t, err, protocol.ErrLeaseLost)
		must.OK(t, r.report(amd, ci.OutcomePassed))
		_, err = r.OpenInput(t.Context(), amd.Lease, amd.Inputs[0])
		must.FailWith(t, err, protocol.ErrLeaseLost)

		r.work(ci.OutcomePassed)
		must.Equal(t, r.fetch(r.take()), []string{"build", "kernels/amd_mi300x", "kernels/nvidia_h100"})
		must.Equal(t, w.run(owner).Jobs[0].ArtifactBytes, int64(len("build")))
	})
}

func TestAnUploadIsWholeOrAbsent(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.configure(config.Config{Storage: config.Storage{MaxArtifactBytes: 6, MaxLogBytes: 2}})
		w.start(request(1, stage("build")))
		r := w.runner("cpu", Scope{})
		job := r.take()
		must.Equal(t, []int64{job.MaxArtifactBytes, job.MaxUnpackedBytes}, []int64{6, 60})
		_, err := w.OpenArtifacts(job.Attempt)
		must.FailWith(t, err, store.ErrNotFound)
		must.OK(t, errors.Join(r.upload(job, "first"), r.upload(job, "second")))

		must.FailWith(t, r.upload(job, "too long"), protocol.ErrTooLarge)
		must.FailWith(t, r.UploadArtifacts(t.Context(), job.Lease, io.MultiReader(strings.NewReader("of no stated length"))), protocol.ErrTooLarge)
		broken := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrClosedPipe))
		must.FailWith(t, r.UploadArtifacts(t.Context(), job.Lease, broken), io.ErrClosedPipe)
		must.FailWith(t, w.runner("other", Scope{}).upload(job, "other"), protocol.ErrLeaseLost)
		must.Eventually(t, "no partial file", func() bool {
			partial, _ := os.ReadDir(w.uploadsPath(job.Attempt))
			return len(partial) == 0
		})
		state, err := r.AppendLog(t.Context(), job.Lease, 0, []byte("log"))
		must.OK(t, errors.Join(err, r.report(job, ci.OutcomePassed)))
		must.Equal(t, state, protocol.LogState{Size: 2, Full: true})
		must.FailWith(t, r.upload(job, "late"), protocol.ErrLeaseLost)

		file, err := w.OpenArtifacts(job.Attempt)
		must.OK(t, err)
		data, err := io.ReadAll(file)
		must.OK(t, errors.Join(err, file.Close()))
		must.Equal(t, string(data), "second")
	})
}

func TestAPrecheckHasNoArtifacts(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		spec := request(1, stage("check"))
		spec.Kind, spec.Untrusted, spec.Pipeline.Stages[0].Artifacts = ci.KindPrecheck, true, []string{"out/"}
		w.start(spec)
		r := w.runner("cpu", Scope{Untrusted: true})
		job := r.take()
		must.Equal(t, job.Artifacts, nil)
		must.FailWith(t, r.upload(job, "out"), protocol.ErrBadRequest)
	})
}

func TestRetestReusesTheBuildUntilItIsPruned(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		const day = 24 * time.Hour
		w.configure(config.Config{Storage: config.Storage{KeepArtifacts: day, KeepLogs: 3 * day}})
		owner := w.start(request(1, stage("build"), stage("lint"), stage("check", "build"), stage("unit", "check")))
		r := w.runner("cpu", Scope{})
		r.produce(ci.OutcomePassed)
		r.produce(ci.OutcomePassed)
		r.work(ci.OutcomePassed, ci.OutcomeFailed)

		w.pass(day - time.Second)
		must.OK(t, w.retest(owner))
		unit := r.take()
		w.pass(time.Second)
		must.Equal(t, r.fetch(unit), []string{"build"})
		must.OK(t, r.report(unit, ci.OutcomeFailed))

		w.pass(day)
		must.Equal(t, w.storedFiles(), []string{"1.log", "2.log"})
		must.Equal(t, w.run(owner).Jobs[0].ArtifactBytes, 0)
		must.OK(t, w.retest(owner))
		w.expect(owner, "", "build queued", "lint passed", "check waiting", "unit waiting")
		r.produce(ci.OutcomePassed)
		r.work(ci.OutcomePassed)
		unit = r.take()
		must.Equal(t, r.fetch(unit), []string{"build"})
		must.OK(t, r.report(unit, ci.OutcomePassed))
		w.pass(3 * day)
		must.Equal(t, w.storedFiles(), nil)
	})
}

func TestRetestRedoesABuildWhoseFileIsLost(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner := w.start(request(1, stage("build"), stage("unit", "build")))
		r := w.runner("cpu", Scope{})
		must.OK(t, os.Remove(w.artifactsPath(r.produce(ci.OutcomePassed).Attempt)))
		unit := r.take()
		_, err := r.OpenInput(t.Context(), unit.Lease, unit.Inputs[0])
		must.FailWith(t, err, protocol.ErrBadRequest)
		w.cancel(owner)
		must.OK(t, w.retest(owner))
		w.expect(owner, "", "build queued", "unit waiting")
	})
}

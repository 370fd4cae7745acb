package queue

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol/tarball"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

var archiveTime = time.Unix(1e9, 123456789)

// zstdArchive holds a file and two links, one of them absolute.
func zstdArchive() string {
	var packed bytes.Buffer
	compressed := must.Get(tarball.NewWriter(&packed, tarball.Zstd, tarball.Header{Note: []byte("note")}))
	out := tar.NewWriter(compressed)
	must.Get(0, out.WriteHeader(&tar.Header{Name: "app/lib.so", Size: 100, ModTime: archiveTime, Format: tar.FormatPAX}))
	must.Get(out.Write(make([]byte, 100)))
	must.Get(0, errors.Join(out.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "app/python", Linkname: "python 3"}),
		out.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "app/python 3", Linkname: "/usr/bin/python 3"}), out.Close(), compressed.Close()))
	return packed.String()
}

// gzipLinks checks what a released runner needs of a converted zstdArchive, and returns the targets of its links.
func gzipLinks(t *testing.T, archive string) (targets []string) {
	plain := must.Get(gzip.NewReader(strings.NewReader(archive)))
	must.Equal(t, string(plain.Extra), "PT\x04\x00note")
	entries := tar.NewReader(plain)
	must.Equal(t, must.Get(entries.Next()).ModTime, archiveTime)
	for range 2 {
		targets = append(targets, must.Get(entries.Next()).Linkname)
	}
	must.Get(io.Copy(io.Discard, plain))
	return targets
}

func TestEachRunnerGetsAnArchiveThatItCanUnpack(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.configure(config.Config{Storage: config.Storage{KeepArtifacts: time.Hour}})
		w.start(request(1, stage("build"), stage("first", "build"), stage("second", "build")))
		current, released := w.runner("current", Scope{}), w.runner("released", Scope{})
		current.offer.Zstd = true
		build := current.take()
		must.Equal(t, build.Zstd, true)
		must.OK(t, errors.Join(current.upload(build, zstdArchive()), current.report(build, ci.OutcomePassed)))

		first, second := current.take(), released.take()
		must.Equal(t, current.fetch(first), []string{zstdArchive()})
		must.Equal(t, first.Script, "make first")
		converted := released.fetch(second)[0]
		must.Equal(t, gzipLinks(t, converted), []string{"python 3", outsideMark + "/usr/bin/python 3"})
		must.Equal(t, second.Script, restoreLinks+"make second")
		second.Inputs[0].SHA256 = "" // a released runner does not send it
		body := must.Get(released.OpenInput(t.Context(), second.Lease, second.Inputs[0]))
		must.Equal(t, string(must.Get(io.ReadAll(body))), converted)

		var streamed strings.Builder
		must.OK(t, w.WriteGzip(t.Context(), &streamed, strings.NewReader(zstdArchive())))
		must.Equal(t, gzipLinks(t, streamed.String()), []string{"python 3", "/usr/bin/python 3"})
		file := must.Get(w.OpenGzip(t.Context(), build.Attempt))
		must.Equal(t, string(must.Get(io.ReadAll(file))), streamed.String())

		must.OK(t, errors.Join(body.Close(), file.Close(), current.report(first, ci.OutcomePassed), released.report(second, ci.OutcomePassed)))
		w.pass(2 * time.Hour)
		must.Equal(t, len(w.storedFiles()), 0)
	})
}

func TestAClaimKeepsItsJobThroughALongConversion(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.options.Lease = 30 * time.Millisecond
		owner, r := w.start(request(1, stage("build"), stage("test", "build"))), w.runner("released", Scope{})
		build := r.take()
		must.OK(t, errors.Join(r.upload(build, zstdArchive()), r.report(build, ci.OutcomePassed)))
		must.OK(t, w.conversions.cores.Acquire(t.Context(), maxCompressing))
		ctx, hangUp := context.WithCancel(t.Context())
		var asking sync.WaitGroup
		asking.Go(func() { _, _ = r.ask(ctx, "key", 0) })
		for range 3 {
			must.Eventually(t, "a fresh lease", func() bool {
				return must.Get(store.Get(t.Context(), w.store, func(tx *store.Tx) (bool, error) {
					attempt, err := tx.AttemptByID(build.Attempt + 1)
					return attempt.ExpiresAt.Equal(tx.Now().Add(w.options.Lease)), store.IgnoreNotFound(err)
				}))
			})
			w.pass(20 * time.Millisecond)
		}
		hangUp()
		asking.Wait()
		w.conversions.cores.Release(maxCompressing)
		job := must.Get(r.ask(t.Context(), "key", 0))
		must.Equal(t, job.Attempt, build.Attempt+1)
		gzipLinks(t, r.fetch(job)[0])
		w.expect(owner, "", "build passed", "test running")
	})
}

func TestAnArchiveThatCannotBeConvertedEndsTheJob(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r, whole := w.runner("released", Scope{}), zstdArchive()
		for number, detail := range []string{"unexpected EOF", "storage.max_artifacts"} {
			owner := w.start(request(number+1, stage("build"), stage("test", "build")))
			build := r.take()
			must.OK(t, errors.Join(r.upload(build, whole[:len(whole)-1+number]), r.report(build, ci.OutcomePassed)))
			if number == 1 {
				w.configure(config.Config{Storage: config.Storage{MaxArtifactBytes: 9}})
			}
			r.findNothing()
			w.expect(owner, ci.OutcomeInfraError, "build passed", "test infrastructure_error")
			must.Contain(t, w.run(owner).Jobs[1].Detail, "the artifacts of build: the archive is damaged", detail)
		}
	})
}

func TestAReleasedRunnersScriptRestoresAbsoluteLinks(t *testing.T) {
	dir := t.TempDir()
	must.OK(t, os.Mkdir(filepath.Join(dir, ".pleasetest"), 0o700))
	for name, target := range map[string]string{"a b": outsideMark + "/usr/bin/python 3", "root": outsideMark, "relative": "a b"} {
		must.OK(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	cmd := exec.Command("sh", "-ec", restoreLinks+`for each in "a b" root relative; do readlink "$each"; done`)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "PLEASETEST_WORKSPACE=" + dir}
	must.Equal(t, string(must.Get(cmd.CombinedOutput())), "/usr/bin/python 3\n/\na b\n")
}

package web

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/pleasetest/pleasetest/internal/protocol/tarball"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAZstdArchiveDownloadsAsGzip(t *testing.T) {
	eachRunsWorld(t, func(t *testing.T, w *runsWorld) {
		var packed bytes.Buffer
		compressed := must.Get(tarball.NewWriter(&packed, tarball.Zstd, tarball.Header{}))
		out := tar.NewWriter(compressed)
		must.OK(t, errors.Join(out.WriteHeader(&tar.Header{Name: "app/out"}), out.Close(), compressed.Close()))
		w.start(w.request(openRepo))
		must.OK(t, w.runner.UploadArtifacts(t.Context(), w.take().Lease, &packed))

		file := w.get(w.visitor, "/api/v1/jobs/1/artifacts", http.StatusOK)
		must.Equal(t, file.Header().Get("Content-Type"), "application/gzip")
		plain := must.Get(gzip.NewReader(bytes.NewReader(file.Body.Bytes())))
		must.Equal(t, must.Get(tar.NewReader(plain).Next()).Name, "app/out")
		must.Get(io.Copy(io.Discard, plain))
	})
}

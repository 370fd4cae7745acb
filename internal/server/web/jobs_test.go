package web

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestALogIsReadWhileItGrowsAndAfterARetry(t *testing.T) {
	eachRunsWorld(t, func(_ *testing.T, w *runsWorld) {
		raw := func(query string) string {
			return w.get(w.visitor, "/api/v1/jobs/1/log"+query, http.StatusOK).Body.String()
		}
		w.start(w.request(openRepo))
		w.shows("/jobs/1", "number 1 in its queue", "No runner that could take it")
		must.Equal(w.t, raw(""), "")
		must.Equal(w.t, visitorGets[api.LogLines](w, "jobs/1/log/lines"), api.LogLines{Lines: []api.LogLine{}, Live: true})

		job := w.take()
		w.log(job, 0, "<html>\n\x1b[31mre")
		must.Equal(w.t, visitorGets[api.LogLines](w, "jobs/1/log/lines").Total, 2)
		w.log(job, 14, "d\nlast\n")
		must.Equal(w.t, visitorGets[api.LogLines](w, "jobs/1/log/lines?from=2&limit=1"), api.LogLines{
			Lines: []api.LogLine{{Number: 2, Spans: []api.LogSpan{{Text: "red", Style: "fg-red"}}}}, Total: 3, Bytes: 21, Live: true,
		})
		must.Equal(w.t, visitorGets[api.LogMatch](w, "jobs/1/log/find?text=L&before=1"), api.LogMatch{Line: 3, Position: 2, Total: 2})
		must.Equal(w.t, []string{raw("?offset=16"), raw("?offset=21"), raw("?offset=99")}, []string{"last\n", "", ""})
		part := w.get(w.visitor, "/api/v1/jobs/1/log", http.StatusPartialContent, "Range", "bytes=0-5")
		must.Equal(w.t, []string{part.Body.String(), part.Header().Get("Content-Type")}, []string{"<html>", "text/plain; charset=utf-8"})

		must.OK(w.t, w.runner.Finish(w.t.Context(), job.Lease, protocol.Result{Outcome: protocol.OutcomeInfraError, Detail: "the disk is full"}))
		w.finish(w.take(), "again\n", "")
		must.Equal(w.t, []string{raw(""), raw("?attempt=1&offset=16")}, []string{"again\n", "last\n"})
		must.Equal(w.t, visitorGets[api.LogLines](w, "jobs/1/log/lines").Live, false)
		must.Equal(w.t, visitorGets[api.Job](w, "jobs/1").Attempt, 2)
		w.shows("/jobs/1?attempt=1", "This is the log of attempt 1", "the disk is full", `data-attempt="1"`)
		w.get(w.visitor, "/jobs/1?attempt=3", http.StatusNotFound)
		for _, path := range []string{"?offset=-1", "?attempt=x", "/lines?limit=501", "/lines?from=1.5", "/find", "/find?text=a&after=x"} {
			w.get(w.visitor, "/api/v1/jobs/1/log"+path, http.StatusBadRequest)
		}
	})
}

func TestArtifactsDownloadUntilTheyArePruned(t *testing.T) {
	eachRunsWorld(t, func(t *testing.T, w *runsWorld) {
		spec := w.request(openRepo)
		spec.Pipeline.Stages[0].Artifacts = []string{"out"}
		w.start(spec)
		job := w.take()
		w.get(w.visitor, "/api/v1/jobs/1/artifacts", http.StatusNotFound)
		must.OK(w.t, w.runner.UploadArtifacts(t.Context(), job.Lease, strings.NewReader("<html>")))
		w.finish(job, "done\n", "")
		w.shows("/jobs/1", "Download artifacts (6 B)")
		file := w.get(w.visitor, "/api/v1/jobs/1/artifacts", http.StatusOK)
		must.Equal(w.t, []string{file.Body.String(), file.Header().Get("Content-Type"), file.Header().Get("Content-Disposition")},
			[]string{"<html>", "application/gzip", `attachment; filename="job-1-attempt-1.tar.gz"`})

		w.clock.Advance(1000 * 24 * time.Hour)
		must.OK(w.t, w.queue.Tick(t.Context()))
		w.shows("/jobs/1", "The log has been removed", "Its artifacts have been removed")
		for _, path := range []string{"artifacts", "log", "log/lines"} {
			w.get(w.visitor, "/api/v1/jobs/1/"+path, http.StatusGone)
		}
	})
}

package harness

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// Queue is the bot's job queue.
func (w *World) Queue() *queue.Queue { return w.Bot.Parts().Queue }

// Tick lets the job queue notice deadlines and expired leases.
func (w *World) Tick() { w.OK(w.Queue().Tick(w.Context())) }

// NewToken returns the token's secret.
func (w *World) NewToken(spec queue.TokenSpec) string {
	return must.Get(w.Queue().CreateToken(w.Context(), spec))
}

// TakeJob returns the next job, or nil.
func (w *World) TakeJob() *protocol.Assignment {
	id := fmt.Sprint(w.Serial.Add(1))
	return must.Get(w.Runner.Claim(w.Context(), protocol.Claim{Runner: "runner", Session: id, Key: id, CPUSlotFree: true}))
}

// ExpectNoJob checks that no job waits.
func (w *World) ExpectNoJob() {
	w.Helper()
	if job := w.TakeJob(); job != nil {
		w.Fatalf("a job has started: %+v", job)
	}
}

// EndJob ends the next job. With a detail it fails.
func (w *World) EndJob(detail string) {
	w.Helper()
	job := w.TakeJob()
	if job == nil {
		w.Fatal("no job waits")
	}
	w.Finish(job, detail)
}

// Finish ends a job. With a detail it fails.
func (w *World) Finish(job *protocol.Assignment, detail string) {
	w.Helper()
	result := protocol.Result{Outcome: protocol.OutcomePassed, ExitCode: new(0)}
	if detail != "" {
		result = protocol.Result{Outcome: protocol.OutcomeFailed, ExitCode: new(1), Detail: detail}
	}
	w.OK(w.Runner.Finish(w.Context(), job.Lease, result))
}

// SortFailure is how the test sort fails.
func SortFailure() report.Finding {
	const line = "Assertion `sorted' failed"
	return report.Finding{Headline: line, Excerpt: "sorting 4 items\n" + line, Line: 2, Causes: []report.Cause{{Text: line}}}
}

// FailSort ends the next job with one failed test.
func (w *World) FailSort() {
	w.Helper()
	job := w.TakeJob()
	w.OK(w.Runner.SendResults(w.Context(), job.Lease, report.Results{
		Counts: report.Counts{Failed: 1}, FromLog: true, Numbers: map[string]float64{"memory": 4321},
		Failures: []report.Case{{Test: "sort", Status: report.Failed, Finding: SortFailure()}},
	}))
	w.Finish(job, "1 test failed")
	w.RunUntilIdle()
}

// FailAll fails every job that waits, leaving traces.
func (w *World) FailAll(name func(what string) string) {
	w.Helper()
	w.RunUntilIdle()
	for job := w.TakeJob(); job != nil; job = w.TakeJob() {
		w.LeaveTraces(job, name)
		w.Finish(job, name("detail"))
		w.RunUntilIdle()
	}
}

// LeaveTraces has a job write a log, results and an artifact, whose texts come from name.
func (w *World) LeaveTraces(job *protocol.Assignment, name func(what string) string) {
	w.Helper()
	must.Get(w.Runner.AppendLog(w.Context(), job.Lease, 0, []byte(name("log")+"\n\x1b[31merror: "+name("log")+"\x1b[0m\n")))
	finding := report.Finding{Headline: name("headline"), Excerpt: name("excerpt"), Line: 2, Causes: []report.Cause{{Text: name("cause")}}}
	w.OK(w.Runner.SendResults(w.Context(), job.Lease, report.Results{
		Counts: report.Counts{Failed: 2}, FromLog: true, Failures: []report.Case{
			{Test: name("test"), Within: name("entry"), Status: report.Failed, Finding: finding},
			// Triage sets this one beside its failure in the baseline.
			{Test: "everywhere", Status: report.Failed, Finding: finding},
		},
		Retried: []report.Case{{Test: name("retried")}},
	}))
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files, content := tar.NewWriter(zipped), name("content")
	w.OK(files.WriteHeader(&tar.Header{Name: strings.ReplaceAll(name("artifact"), "/", "") + ".html", Mode: 0o644, Size: int64(len(content))}))
	must.Get(files.Write([]byte(content)))
	w.OK(files.Close())
	w.OK(zipped.Close())
	w.OK(w.Runner.UploadArtifacts(w.Context(), job.Lease, &archive))
}

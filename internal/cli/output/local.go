package output

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/cli/localrun"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// maxFailuresShown is for each job.
const maxFailuresShown = 20

// LocalRun prints the jobs, failed tests and verdict of `run local`.
func LocalRun(out io.Writer, result localrun.Result) error {
	var jobs, failures, retried [][]string
	for _, job := range result.Jobs {
		found, state := result.Reports[job.ID], onRetry(string(job.Outcome), len(job.FailedAttempts))
		if job.Outcome == ci.OutcomeNoRunner {
			state = "NOT RUN"
		}
		jobs = append(jobs, []string{
			job.Label(), job.Flavour, jobState(state, job.Optional, job.Simulated && job.UsesGPU()),
			testCounts(found.Counts.Passed, found.Counts.Failed+found.Counts.Errored, found.Counts.Skipped), timeTaken(job.StartedAt, job.EndedAt), job.Detail,
		})
		name := localrun.JobName(job)
		for _, a := range job.FailedAttempts {
			retried = append(retried, []string{name, strconv.Itoa(a.Number), string(a.Outcome), whatFailed(a.Tests, a.MoreTests, a.Detail)})
		}
		for _, failure := range found.Failures[:min(len(found.Failures), maxFailuresShown)] {
			failures = append(failures, []string{name, failure.Test, failure.Headline})
		}
		if more := len(found.Failures) - maxFailuresShown; more > 0 {
			failures = append(failures, []string{name, fmt.Sprintf("and %d more", more), ""})
		}
		if len(found.Failures) == 0 && found.Log.Headline != "" && job.Outcome != ci.OutcomePassed {
			failures = append(failures, []string{name, "", found.Log.Headline})
		}
	}
	for _, stage := range result.LeftOut {
		jobs = append(jobs, []string{stage.Name, "", "left out", "", "", whyLeftOut(stage, result.Run)})
	}
	err := cmp.Or(
		printSection(out, jobs, "STAGE", "FLAVOUR", "STATE", "TESTS", "TIME", "DETAIL"),
		printSection(out, failures, "FAILED IN", "TEST", "HEADLINE"),
		printSection(out, retried, "RETRIED JOB", "ATTEMPT", "STATE", "WHAT FAILED"),
		printSection(out, lists.Map(result.Omissions(), func(o ci.Omission) []string { return []string{o.Path, o.Reason} }), "LEFT OUT OF THE CHECKOUT", "REASON"),
	)
	verdict := result.Verdict().State()
	if result.Outcome == ci.OutcomeNoRunner {
		verdict = "incomplete, as not every required job could run on this machine"
	}
	fmt.Fprintf(out, "\nResult: %s\n", safetext.Printable(Join("; ", verdict, result.Detail)))
	return err
}

func whyLeftOut(stage *config.Stage, run ci.Run) string {
	switch tests := stage.When.Enabled; {
	case stage.GPU != nil && len(run.Flavours) == 0:
		return "the GPU tests are off, or on for no flavour"
	case stage.GPU != nil && !slices.ContainsFunc(run.Flavours, stage.GPU.Takes):
		return "it takes none of this run's flavours"
	case len(tests) > 0 && !slices.ContainsFunc(tests, func(test string) bool { return slices.Contains(run.Enabled, test) }):
		return "it needs --enable " + strings.Join(tests, " or ")
	}
	return "it is for another release or architecture"
}

// maxHeldLine bounds what labelledLog keeps back for want of a line end.
const maxHeldLine = 16 << 10

// labelledLog writes whole lines after a label, so that the logs of several jobs can share a terminal.
type labelledLog struct {
	out   *termtext.Writer
	label string
	held  []byte
}

// LabelledLog returns a writer that puts a label before each line.
func LabelledLog(out *termtext.Writer, label string) io.WriteCloser {
	return &labelledLog{out: out, label: label}
}

func (l *labelledLog) Write(data []byte) (int, error) {
	var whole []byte
	for line := range bytes.Lines(append(l.held, data...)) {
		if l.held = nil; line[len(line)-1] != '\n' && len(line) < maxHeldLine {
			l.held = line
			break
		}
		// Of a progress bar, only what a terminal would have left.
		line = bytes.TrimRight(line, "\r\n")
		whole = fmt.Appendf(whole, "%s%s\n", l.label, line[bytes.LastIndexByte(line, '\r')+1:])
	}
	_, err := l.out.Write(whole)
	return len(data), err
}

func (l *labelledLog) Close() (err error) {
	if len(l.held) > 0 {
		_, err = l.Write([]byte("\n"))
	}
	return errors.Join(err, l.out.Close())
}

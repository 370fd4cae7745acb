package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
	"github.com/pleasetest/pleasetest/internal/agent/runner/mask"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

// Places in the job's home, which every kind of sandbox shares with the runner,
// and which no clean-up of the checkout or of /tmp touches.
const (
	exchangeDir = ".pleasetest"
	numbersFile = exchangeDir + "/numbers"
	summaryFile = exchangeDir + "/summary"
	baselineDir = exchangeDir + "/baseline"
)

// readingLimit is well within the time that the server allows past a job's limit.
const readingLimit = 3 * time.Minute

// findings gathers what a script's output and files say.
type findings struct {
	collector *report.Collector
	view      *archive.View
	// home is the job's, as it sees it.
	home    string
	reports *reportFiles
	// log is what the script's output alone says.
	log report.Results
	// logProblems counts the first problems, which are those of the log.
	logProblems int
	sharded     bool
}

// newFindings is called before the script starts, which could move the directories.
func (a *attempt) newFindings(ctx context.Context, dir string) (*findings, error) {
	reader, err := report.NewReader(a.LogPatterns)
	if err != nil {
		return nil, fmt.Errorf("the server's log patterns: %w", err)
	}
	if err := os.MkdirAll(filepath.Join(a.dir.home(), exchangeDir), 0o700); err != nil {
		return nil, err
	}
	f := &findings{collector: reader.WithBaseline(a.BaselineLines).ForScript(a.Script).Collect()}
	if f.sharded = a.Sharded; f.sharded {
		f.collector.ForShard()
	}
	_, f.home = a.pathsInside()
	workspace, others := a.directories()
	if f.view, err = archive.OpenView(workspace, others...); err != nil {
		return nil, err
	}
	if f.reports, err = watchReports(ctx, f.view, a.dir.home(), dir, a.Reports); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *findings) close() { f.view.Close() }

// follow reads the script's output as it comes, so that what a full log drops is
// read too. Blank lines stand for those before it, to keep the log's numbering.
func (f *findings) follow(linesBefore int) (output io.Writer, end func()) {
	r, w := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		f.log = f.collector.AddLog(io.MultiReader(strings.NewReader(strings.Repeat("\n", linesBefore)), r), len(f.reports.patterns) == 0)
		f.logProblems = len(f.collector.Results().Problems)
		_, _ = io.Copy(io.Discard, r) // a reader that gives up must not hold the script up
	}()
	return w, func() { w.Close(); <-done }
}

// gather reads the files that the script left. failed tells whether the job has failed whatever its log shows.
func (f *findings) gather(ctx context.Context, secrets *mask.Secrets, failed func(report.Results) bool) report.Results {
	ctx, cancel := context.WithTimeout(ctx, readingLimit)
	defer cancel()
	f.reports.read(ctx, f.collector)
	if f.sharded {
		f.reports.readLastTests(ctx, f.collector)
	}
	if len(f.reports.patterns) > 0 && failed(f.collector.Results()) {
		f.collector.AddLostTests()
	}
	f.readOptional(ctx, numbersFile, "PLEASETEST_NUMBERS", f.collector.AddNumbers)
	f.readOptional(ctx, summaryFile, "PLEASETEST_SUMMARY", f.collector.AddSummary)
	f.log = f.log.Clean(secrets.Cut)
	return f.collector.Results().Clean(secrets.Cut)
}

func (f *findings) readOptional(ctx context.Context, name, variable string, add func(io.Reader)) {
	if err := readJobFile(ctx, f.view, filepath.Join(f.home, name), add); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.collector.AddProblem(fmt.Sprintf("$%s cannot be read: %v", variable, err))
	}
}

// reportResults reads and sends the results of a script that ran, and fails a pass that they contradict. A job whose
// results do not arrive has not passed.
func (a *attempt) reportResults(ctx context.Context, f *findings, result protocol.Result, output *spool) protocol.Result {
	if result.Outcome != protocol.OutcomePassed && result.Outcome != protocol.OutcomeFailed && result.Outcome != protocol.OutcomeTimedOut {
		return result
	}
	failed := func(reported report.Results) bool {
		return result.Outcome != protocol.OutcomePassed || !a.IgnoreLogFailures && reported.Fault(false) != ""
	}
	results := a.withoutSecretNumbers(f.gather(ctx, a.secrets, failed), output)
	if ctx.Err() != nil {
		return stopped(ctx)
	}
	if a.IgnoreLogFailures {
		results.Unreported = nil
	}
	var logFault string
	if result.Outcome == protocol.OutcomePassed {
		results, logFault = a.checkLog(f, results, output)
	}
	noteResults(results, output)
	switch fault := cmp.Or(logFault, results.Fault(len(a.Cards) > 0)); {
	case result.Outcome == protocol.OutcomePassed && fault != "":
		result.Outcome, result.Detail = protocol.OutcomeFailed, fault
	case result.Outcome == protocol.OutcomeFailed && headline(results) != "":
		result.Detail += ": " + headline(results)
	}
	if isEmpty(results) {
		return result
	}
	err := a.transfer(ctx, "sending the results", func(ctx context.Context, progress io.Writer) error {
		return a.runner.client.StreamResults(ctx, a.Lease, results, progress)
	})
	return afterUpload(ctx, result, "the results were not kept", err)
}

// checkLog returns the results of a script that exited 0, and why its log fails it all the same, or "".
func (a *attempt) checkLog(f *findings, results report.Results, output *spool) (_ report.Results, fault string) {
	results.Log, results.Problems = report.Finding{}, results.Problems[f.logProblems:]
	if len(f.reports.patterns) == 0 {
		results.Failures, results.Counts.Failed, results.Counts.Errored = nil, 0, 0
	}
	checked, fault := results.CheckLog(f.log)
	if !a.IgnoreLogFailures {
		return checked, fault
	}
	if fault != "" {
		output.note("The log shows a failure, which does not count: the stage has ignore_log_failures.")
	}
	return results, ""
}

func noteResults(results report.Results, output *spool) {
	if c := results.Counts; c.Tests() > 0 {
		output.note("Tests: %d passed, %d failed, %d errored, %d skipped", c.Passed, c.Failed, c.Errored, c.Skipped)
	}
	for _, problem := range results.Problems {
		output.note("Problem: %s", problem)
	}
}

// headline is the first failed test's, or else the log's.
func headline(results report.Results) string {
	if len(results.Failures) == 0 {
		return results.Log.Headline
	}
	return cmp.Or(results.Failures[0].Headline, results.Log.Headline)
}

func isEmpty(r report.Results) bool {
	return r.Counts.Tests()+len(r.Problems)+len(r.Numbers) == 0 && r.Summary == "" && r.Log.IsZero() && !r.EmptyReport && r.PartlyRun == nil
}

// withoutSecretNumbers leaves out the numbers that give a secret away, since a number cannot be masked.
func (a *attempt) withoutSecretNumbers(results report.Results, output *spool) report.Results {
	for _, name := range slices.Sorted(maps.Keys(results.Numbers)) {
		if a.isSecret(results.Numbers[name]) {
			delete(results.Numbers, name)
			output.note("Left out the number %s, whose value is a secret", name)
		}
	}
	return results
}

// isSecret also compares as numbers, since parsing drops leading zeros and rounds a long secret's last digits.
func (a *attempt) isSecret(number float64) bool {
	for _, secret := range a.Secrets {
		if value, err := strconv.ParseFloat(secret, 64); err == nil && value == number {
			return true
		}
	}
	_, err := io.WriteString(a.secrets.NewDetector(), strconv.FormatFloat(number, 'f', -1, 64))
	return err != nil
}

package output

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Report is a line of `pleasetest report --json`.
type Report struct {
	File  string `json:"file"`
	Tests int    `json:"tests"`
	report.Counts
	OK       bool              `json:"ok"`
	Headline string            `json:"headline"`
	Failures []reportedFailure `json:"failures"`
	Retried  []string          `json:"retried,omitempty"`
	Error    string            `json:"error"`
}

type reportedFailure struct {
	Test     string `json:"test"`
	Within   string `json:"within,omitempty"`
	Headline string `json:"headline"`
}

// ReadReport reads a test report or a log. The path "-" stands for input.
func ReadReport(reader *report.Reader, path string, input io.Reader) Report {
	file := Report{File: path, Failures: []reportedFailure{}}
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			file.Error = err.Error()
			return file
		}
		defer opened.Close()
		input = opened
	}
	summary, err := reader.Read(input, func(c report.Case) {
		if c.Status == report.Failed || c.Status == report.Errored {
			file.Failures = append(file.Failures, reportedFailure{c.Test, c.Within, c.Headline})
		}
	})
	file.Tests, file.Counts, file.Headline = summary.Tests(), summary.Counts, summary.Headline
	file.OK, file.Error = err == nil && summary.OK(), summary.Problem()
	file.Retried = lists.Map(summary.Retried, func(c report.Case) string { return c.Test })
	if err != nil {
		file.Error = err.Error()
	}
	return file
}

// Print writes the report as text, or as a line of JSON.
func (f Report) Print(out io.Writer, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(f)
	}
	verdict, counts := "not ok", "no tests"
	if f.OK {
		verdict = "ok"
	}
	if f.Tests > 0 {
		counts = fmt.Sprintf("%d passed, %d failed, %d errored, %d skipped", f.Passed, f.Failed, f.Errored, f.Skipped)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s: %s\n", f.File, verdict, counts)
	if f.Error != "" {
		fmt.Fprintf(&text, "  %s\n", f.Error)
	}
	if len(f.Failures) == 0 && f.Headline != "" {
		fmt.Fprintf(&text, "  first error: %s\n", f.Headline)
	}
	for _, failure := range f.Failures {
		fmt.Fprintf(&text, "  %s\n", failure.Test)
		if failure.Headline != "" {
			fmt.Fprintf(&text, "    %s\n", failure.Headline)
		}
	}
	for _, test := range f.Retried {
		fmt.Fprintf(&text, "  passed on a retry: %s\n", test)
	}
	_, err := io.WriteString(out, text.String())
	return err
}

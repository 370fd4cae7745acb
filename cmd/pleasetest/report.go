package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci/report"
)

// reportedFile is a line of `pleasetest report --json`.
type reportedFile struct {
	File  string `json:"file"`
	Tests int    `json:"tests"`
	report.Counts
	OK       bool              `json:"ok"`
	Headline string            `json:"headline"`
	Failures []reportedFailure `json:"failures"`
	Error    string            `json:"error"`
}

type reportedFailure struct {
	Test     string `json:"test"`
	Headline string `json:"headline"`
}

func newReportCommand() *cobra.Command {
	var asJSON bool
	var configPath string
	cmd := &cobra.Command{
		Use:   "report [--json] [--config FILE] FILE...",
		Short: "Show what the bot would read in test reports and logs",
		Long: "Show what the bot would read in JUnit XML, TAP, `go test -json` output or a log. The file - is standard input.\n" +
			"The exit code is 0 only if every file is a pass.",
		Example: "  pleasetest report build/junit.xml\n  go test -json ./... | pleasetest report --json -",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a file, or - for standard input, as in `pleasetest report junit.xml`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			reader, err := newReportReader(configPath)
			if err != nil {
				return err
			}
			var verdict error
			for _, path := range paths {
				file := readReportedFile(reader, path, cmd.InOrStdin())
				if err := file.print(cmd.OutOrStdout(), asJSON); err != nil {
					return err
				}
				if !file.OK {
					verdict = errReported
				}
			}
			return verdict
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each file")
	cmd.Flags().StringVar(&configPath, "config", "", "also use the log_patterns of this configuration `file`")
	return cmd
}

func newReportReader(configPath string) (*report.Reader, error) {
	if configPath == "" {
		return report.NewReader(report.Patterns{})
	}
	loaded, err := config.Load(configPath)
	if err != nil {
		return nil, err
	}
	return report.NewReader(report.Patterns(loaded.LogPatterns))
}

func readReportedFile(reader *report.Reader, path string, input io.Reader) reportedFile {
	file := reportedFile{File: path, Failures: []reportedFailure{}}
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
			file.Failures = append(file.Failures, reportedFailure{c.Test, c.Headline})
		}
	})
	file.Tests, file.Counts, file.Headline = summary.Tests(), summary.Counts, summary.Headline
	file.OK, file.Error = err == nil && summary.OK(), summary.Problem()
	if err != nil {
		file.Error = err.Error()
	}
	return file
}

func (f reportedFile) print(out io.Writer, asJSON bool) error {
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
	_, err := io.WriteString(out, text.String())
	return err
}

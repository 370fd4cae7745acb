package main

import (
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/cli/output"
)

func newReportCommand() *cobra.Command {
	var asJSON bool
	var configPath, baselinePath string
	cmd := &cobra.Command{
		Use:   "report [--json] [--config FILE] [--baseline LOG] FILE...",
		Short: "Show what the bot would read in test reports and logs",
		Long: "Show what the bot would read in a test report or a log. The file - is standard input.\n" +
			"The exit code is 0 only if every file is a pass.",
		Example: "  pleasetest report build/junit.xml\n  pleasetest report --baseline passed.log failed.log\n  go test -json ./... | pleasetest report --json -",
		Args:    arguments(1, math.MaxInt, "name a file, or - for standard input"),
		RunE: func(cmd *cobra.Command, paths []string) error {
			reader, err := newReportReader(configPath)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("baseline") {
				if reader, err = withBaselineLog(reader, baselinePath); err != nil {
					return fmt.Errorf("the baseline %q: %w", baselinePath, err)
				}
			}
			var verdict error
			for _, path := range paths {
				file := output.ReadReport(reader, path, cmd.InOrStdin())
				if err := file.Print(cmd.OutOrStdout(), asJSON); err != nil {
					return err
				}
				if !file.OK {
					verdict = exitFailed
				}
			}
			return verdict
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each file")
	cmd.Flags().StringVar(&configPath, "config", "", "also use the log_patterns of this configuration `file`")
	cmd.Flags().StringVar(&baselinePath, "baseline", "", "prefer headlines that this `log` of a passing run lacks")
	return cmd
}

func withBaselineLog(reader *report.Reader, path string) (*report.Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	defer file.Close()
	baseline, err := reader.ReadBaseline(file)
	return reader.WithBaseline(baseline), err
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

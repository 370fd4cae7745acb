package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/cli/starter"
)

func newConfigCommand() *cobra.Command {
	var checkout string
	check := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Report every problem in a configuration file",
		Long: "Report every problem in a configuration file.\n\n" +
			"With a checkout of one of its repositories, it also warns of each path pattern that matches no file there.",
		Example: "  pleasetest config check pleasetest.yaml\n  pleasetest config check /etc/pleasetest/pleasetest.yaml --checkout ~/src/project",
		Args:    arguments(0, 1, "name one file"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return checkConfig(cmd, append(args, usualConfigFile)[0], checkout)
		},
	}
	check.Flags().StringVar(&checkout, "checkout", "", "the git checkout, a `directory`, in which to try the path patterns (default: the one that holds the current directory or the file)")
	schema := &cobra.Command{
		Use:     "schema",
		Short:   "Print a JSON Schema of the configuration, for editors",
		Example: "  pleasetest config schema > pleasetest.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(config.Schema())
			return err
		},
	}
	return commandGroup("config", "Work with a configuration file", check, schema)
}

// loadReportingProblems prints each problem of a configuration on a line of its own.
func loadReportingProblems(cmd *cobra.Command, path string) (*config.Config, error) {
	loaded, err := config.Load(path)
	if problems, ok := errors.AsType[config.Problems](err); ok {
		cmd.PrintErrln(problems)
		return nil, exitFailed
	}
	return loaded, err
}

func checkConfig(cmd *cobra.Command, path, checkout string) error {
	loaded, err := loadReportingProblems(cmd, path)
	if err != nil {
		return err
	}
	if err := starter.WarnUnmatched(cmd.Context(), cmd.ErrOrStderr(), loaded, path, checkout); err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is valid: %s\n", path, output.ConfigSummary(loaded))
	return err
}

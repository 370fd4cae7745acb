package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/cli/localrun"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/cli/starter"
)

func newConfigCommand() *cobra.Command {
	var checkout string
	check := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Report every problem in a configuration file",
		Long: "Report every problem in a configuration file.\n\n" +
			"With a checkout of one of its repositories, it also warns of each path pattern that matches no file there,\n" +
			"and checks the repository's pipeline file.",
		Example: "  pleasetest config check pleasetest.yaml\n  pleasetest config check /etc/pleasetest/pleasetest.yaml --checkout ~/src/project",
		Args:    arguments(0, 1, "name one file"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return checkConfig(cmd, append(args, usualConfigFile)[0], checkout)
		},
	}
	check.Flags().StringVar(&checkout, "checkout", "", "the git checkout, a `directory`, with the pipeline file and the paths to check (default: the one that holds the current directory or the file)")
	var ofPipelineFile bool
	schema := &cobra.Command{
		Use:     "schema",
		Short:   "Print a JSON Schema of the configuration, for editors",
		Example: "  pleasetest config schema > pleasetest.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			schemaOf := config.Schema
			if ofPipelineFile {
				schemaOf = config.PipelineFileSchema
			}
			_, err := cmd.OutOrStdout().Write(schemaOf())
			return err
		},
	}
	schema.Flags().BoolVar(&ofPipelineFile, "pipeline-file", false, "print that of a repository's pipeline file instead")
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
	root, files, err := starter.FindCheckout(cmd.Context(), loaded, path, checkout)
	if err != nil {
		return err
	}
	if root != "" {
		printWarnings(cmd, loaded.Unmatched(files))
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is valid: %s\n", path, output.ConfigSummary(loaded))
	switch {
	case err != nil:
	case root != "" && files.Repository.PipelineFile != nil:
		err = checkPipelineFile(cmd, root, files)
	case root == "" && slices.ContainsFunc(loaded.Repositories, func(r *config.Repository) bool { return r.PipelineFile != nil }):
		cmd.PrintErrln("No pipeline file was checked. Name a checkout of its repository with --checkout.")
	}
	return err
}

func printWarnings(cmd *cobra.Command, warnings config.Problems) {
	for _, warning := range warnings {
		warning.Cause = "warning: " + warning.Cause
		cmd.PrintErrln(warning)
	}
}

func checkPipelineFile(cmd *cobra.Command, root string, files config.Files) error {
	policy := files.Repository.PipelineFile
	version, err := localrun.ReadPipelineFile(root, policy)
	if err != nil {
		return err
	}
	own, err := plan.OwnPipelines(policy, version)
	if err != nil {
		cmd.PrintErrln(err)
		return exitFailed
	}
	printWarnings(cmd, policy.Unmatched(own.Pipelines, files))
	_, err = fmt.Fprintln(cmd.OutOrStdout(), plan.DescribeFile(policy.Path, version, own))
	return err
}

package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/config"
)

func newConfigCommand() *cobra.Command {
	cmd := commandGroup("config", "Work with a configuration file")
	var checkout string
	check := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Report every problem in a configuration file",
		Long: "Report every problem in a configuration file.\n\n" +
			"With a checkout of one of its repositories, it also warns of each path pattern that matches no file there.",
		Example: "  pleasetest config check pleasetest.yaml\n  pleasetest config check /etc/pleasetest/pleasetest.yaml --checkout ~/src/project",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("name one file, as in `pleasetest config check pleasetest.yaml`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return checkConfig(cmd, append(args, usualConfigFile)[0], checkout)
		},
	}
	check.Flags().StringVar(&checkout, "checkout", "", "the git checkout, a `directory`, in which to try the path patterns (default: the one that holds the current directory or the file)")
	cmd.AddCommand(check)
	cmd.AddCommand(&cobra.Command{
		Use:     "schema",
		Short:   "Print a JSON Schema of the configuration, for editors",
		Example: "  pleasetest config schema > pleasetest.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(config.Schema())
			return err
		},
	})
	return cmd
}

func checkConfig(cmd *cobra.Command, path, checkout string) error {
	loaded, err := config.Load(path)
	if problems, ok := errors.AsType[config.Problems](err); ok {
		fmt.Fprintln(cmd.ErrOrStderr(), problems)
		return errReported
	}
	if err != nil {
		return err
	}
	if err := warnOfUnmatched(cmd, loaded, path, checkout); err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is valid: %s\n", path, summarizeConfig(loaded))
	return err
}

func summarizeConfig(c *config.Config) string {
	categories, pipelines := map[string]bool{}, map[*config.Pipeline]bool{}
	for _, repository := range c.Repositories {
		for _, category := range repository.Categories {
			categories[category.Name] = true
		}
		for _, branch := range repository.Branches {
			pipelines[branch.Pipeline], pipelines[branch.Precheck] = true, true
		}
	}
	delete(pipelines, nil)
	count := func(n int, one, many string) string {
		if n == 1 {
			return "1 " + one
		}
		return fmt.Sprintf("%d %s", n, many)
	}
	return fmt.Sprintf("%s, %s, %s, %s, %s",
		count(len(c.Repositories), "repository", "repositories"),
		count(len(categories), "category", "categories"),
		count(len(c.Logins()), "login", "logins"),
		count(len(pipelines), "pipeline in use", "pipelines in use"),
		count(len(c.GPUs.Flavours), "GPU flavour", "GPU flavours"))
}

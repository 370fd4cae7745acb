package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cli/setup"
	"github.com/pleasetest/pleasetest/internal/cli/starter"
)

func newInitCommand() *cobra.Command {
	var project starter.Project
	var path string
	cmd := &cobra.Command{
		Use:   "init [CHECKOUT]",
		Short: "Write a first configuration for a git checkout",
		Long: "Write a first configuration for a git checkout, by default the current directory.\n\n" +
			"A CODEOWNERS file becomes categories with the same meaning. No file is overwritten.",
		Example: "  pleasetest init\n  pleasetest init ~/src/project --test 'make check'\n  pleasetest init --repository example/project --signer example/maintainers",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := os.Lstat(path); err == nil && path != "-" {
				return fmt.Errorf("%s exists, and is left as it is; name another file with --output, or - to print", path)
			}
			if err := project.Complete(cmd.Context(), append(args, ".")[0], cmd.ErrOrStderr()); err != nil {
				return err
			}
			text, err := project.Configuration()
			if err != nil {
				return err
			}
			return writeConfiguration(cmd, path, text)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&path, "output", "o", usualConfigFile, "the `file` to write, or - to print")
	flags.StringVar(&project.Repository, "repository", "", "the repository, as `owner/name` (default: that of the remote upstream, or origin)")
	flags.StringVar(&project.Branch, "branch", "", "the `branch` that pull requests are for (default: the remote's default)")
	flags.StringVar(&project.Test, "test", "", "the shell `command` that tests it (default: guessed from its build files)")
	flags.StringSliceVar(&project.Signers, "signer", nil, "a `login` or org/team that approves everything, in place of CODEOWNERS; repeatable")
	return cmd
}

func writeConfiguration(cmd *cobra.Command, path string, text []byte) error {
	if path == "-" {
		_, err := cmd.OutOrStdout().Write(text)
		return err
	}
	if err := setup.WriteNew(path, text, 0o644); err != nil {
		return err
	}
	err := setup.WriteNew(filepath.Join(filepath.Dir(path), starter.SchemaFile), config.Schema(), 0o644)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("wrote %s, but not its schema: %w", path, err)
	}
	cmd.PrintErrf("Wrote %s. Read it, and then register the App with `pleasetest setup`.\n", path)
	return nil
}

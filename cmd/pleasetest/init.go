package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cli/codeowners"
	"github.com/pleasetest/pleasetest/internal/cli/setup"
	"github.com/pleasetest/pleasetest/internal/cli/starter"
)

func newInitCommand() *cobra.Command {
	var project starter.Project
	var output string
	cmd := &cobra.Command{
		Use:   "init [CHECKOUT]",
		Short: "Write a first configuration for a git checkout",
		Long: "Write a first configuration for a git checkout, by default the current directory.\n\n" +
			"A CODEOWNERS file becomes categories with the same meaning. No file is overwritten.",
		Example: "  pleasetest init\n  pleasetest init ~/src/project --test 'make check'\n  pleasetest init --repository example/project --signer example/maintainers",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := os.Lstat(output); err == nil && output != "-" {
				return fmt.Errorf("%s exists, and is left as it is; name another file with --output, or - to print", output)
			}
			dir := "."
			if len(args) > 0 {
				dir = args[0]
			}
			if err := completeProject(cmd, &project, dir); err != nil {
				return err
			}
			text, err := project.Configuration()
			if err != nil {
				return err
			}
			return writeConfiguration(cmd, output, text)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", usualConfigFile, "the `file` to write, or - to print")
	flags.StringVar(&project.Repository, "repository", "", "the repository, as `owner/name` (default: that of the remote upstream, or origin)")
	flags.StringVar(&project.Branch, "branch", "", "the `branch` that pull requests are for (default: the remote's default)")
	flags.StringVar(&project.Test, "test", "", "the shell `command` that tests it (default: guessed from its build files)")
	flags.StringSliceVar(&project.Signers, "signer", nil, "a `login` or org/team that approves everything, in place of CODEOWNERS; repeatable")
	return cmd
}

// completeProject fills in from the checkout what the flags left out, and says what it guessed.
func completeProject(cmd *cobra.Command, project *starter.Project, dir string) (err error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a directory; name a checkout, or give --repository owner/name", dir)
	}
	checkout := starter.Inspect(cmd.Context(), dir)
	files := os.DirFS(cmp.Or(checkout.Root, dir))
	project.Repository = strings.TrimPrefix(strings.TrimSpace(cmp.Or(project.Repository, checkout.Repository)), "https://github.com/")
	project.Branch = cmp.Or(project.Branch, checkout.Branch, "main")
	account, _, named := strings.Cut(project.Repository, "/")
	if !named {
		return errors.New("no repository: run this in a git checkout with a GitHub remote, or give --repository owner/name")
	}
	cmd.PrintErrf("Repository: %s, branch %s\n", project.Repository, project.Branch)
	if project.Test == "" {
		var file string
		if project.Test, file = starter.GuessTest(files); file != "" {
			cmd.PrintErrf("Tests: `%s`, guessed from %s\n", project.Test, file)
		} else {
			cmd.PrintErrln("Tests: no build file suggests a command, so the stage fails until you write one")
		}
	}
	if len(project.Signers) > 0 {
		return nil
	}
	if project.Owners, err = codeowners.Read(files, account); err != nil {
		return err
	}
	if owners := project.Owners; owners != nil {
		for _, problem := range owners.Problems {
			cmd.PrintErrf("%s:%d: %s\n", owners.Name, problem.Line, problem.Text)
		}
		if len(owners.Rules) > 0 {
			cmd.PrintErrf("Signers: from %s\n", owners.Name)
			return nil
		}
		if len(owners.Problems) > 0 {
			return fmt.Errorf("%s has no valid line; mend it, or give --signer", owners.Name)
		}
	}
	project.Signers = []string{account}
	cmd.PrintErrf("Signers: %s, the repository's owner. If that is an organisation, put people or a team in its place\n", account)
	return nil
}

func writeConfiguration(cmd *cobra.Command, output string, text []byte) error {
	if output == "-" {
		_, err := cmd.OutOrStdout().Write(text)
		return err
	}
	if err := setup.WriteNew(output, text, 0o644); err != nil {
		return err
	}
	err := setup.WriteNew(filepath.Join(filepath.Dir(output), starter.SchemaFile), config.Schema(), 0o644)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("wrote %s, but not its schema: %w", output, err)
	}
	cmd.PrintErrf("Wrote %s. Read it, and then register the App with `pleasetest setup`.\n", output)
	return nil
}
